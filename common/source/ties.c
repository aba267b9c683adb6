#include "source/ties.h"

#include "pg/query.h"
#include "rules/fake.h"
#include "rules/rules.h"
#include "schema/families.h"

/* The tables in $1, with those above and below them; and their columns. */
#define COLUMNS                                                                                    \
    "WITH RECURSIVE member (oid) AS (SELECT DISTINCT r FROM unnest(string_to_array($1, "           \
    "',')::oid[]) t,"                                                                              \
    "  LATERAL (SELECT t UNION SELECT relid FROM pg_partition_tree(t)"                             \
    "   UNION SELECT pg_partition_ancestors(t)) AS related (r)),"                                  \
    " domain (oid, width) AS (SELECT oid, typtypmod - 4 FROM pg_type WHERE typtypmod >= 4"         \
    "  UNION SELECT t.oid, width FROM pg_type t JOIN domain d ON typbasetype = d.oid),"            \
    " col AS NOT MATERIALIZED (SELECT attrelid, attnum, nspname, relname, attname, d.width AS "    \
    "hidden,"                                                                                      \
    "   coalesce(d.width, nullif(atttypmod, -1) - 4, 2147483647) AS width"                         \
    "  FROM member JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace"        \
    "   JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped"                 \
    "   LEFT JOIN domain d ON d.oid = atttypid) "

/* An index depends on the columns in its expressions, and a table on those of its partition key. */
static const char columns_sql[] = COLUMNS
    "SELECT nspname, relname, attname, width, hidden, is_unique, divides FROM col, LATERAL (SELECT"
    "  EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND (indisunique OR indisexclusion)"
    "   AND (attnum = ANY ((indkey::int2[])[:indnkeyatts - 1]) OR indexprs IS NOT NULL AND EXISTS ("
    "    SELECT FROM pg_depend WHERE (classid, objid, refobjid, refobjsubid)"
    "     = ('pg_class'::regclass, indexrelid, attrelid, attnum)))),"
    "  EXISTS (SELECT FROM pg_depend WHERE (classid, objid, objsubid, refobjid, deptype)"
    "   = ('pg_class'::regclass, attrelid, attnum, attrelid, 'i'))) AS ties (is_unique, divides)"
    " WHERE is_unique OR divides OR hidden IS NOT NULL";

/* A row for each pair of columns. */
static const char keys_sql[] = COLUMNS
    "SELECT c.nspname, c.relname, c.attname, c.width, p.nspname, p.relname, p.attname, p.width,"
    "  conname, k.oid FROM pg_constraint k CROSS JOIN unnest(conkey, confkey) AS pair (own, other)"
    " JOIN col c ON (c.attrelid, c.attnum) = (conrelid, own)"
    " JOIN col p ON (p.attrelid, p.attnum) = (confrelid, other) WHERE contype = 'f' ORDER BY k.oid";

enum {
    WIDTH = 3,
    DOMAIN_WIDTH = 4, /* these three are of columns_sql */
    IS_UNIQUE,
    DIVIDES,
    PARENT = 4, /* and these of keys_sql */
    KEY_NAME = 8,
    KEY_OID,
};

static const Rule *rule_at(const Rules *rules, const PGresult *result, int row, int first)
{
    return rules_for_column(rules, PQgetvalue(result, row, first),
                            PQgetvalue(result, row, first + 1), PQgetvalue(result, row, first + 2));
}

/* A job's first copy finds a hash's faults. A clone must, before it drops the last one. */
static bool is_vetted(const Settings *settings, const Rule *rule)
{
    return rule &&
           (rule->fake || (rule->action == RULE_HASH && setting_is_on(settings, SET_CLONE)));
}

static bool has_ties(const Settings *settings)
{
    const Rules *rules = rules_of(settings);

    for (size_t i = 0; i < rules->count; i++) {
        if (is_vetted(settings, &rules->items[i]) || rules->items[i].action == RULE_EMPTY)
            return true;
    }
    return false;
}

uint32_t ties_keep_unique(Conn *source, const char *tables)
{
    const Rules *rules = rules_of(source->settings);
    uint32_t fakes = 0;

    if (!has_ties(source->settings))
        return 0;
    lineage_read(source);

    PGresult *columns = query(source, columns_sql, PARAMS(tables));
    for (int row = 0; row < PQntuples(columns); row++) {
        const Rule *rule = rule_at(rules, columns, row, 0);

        if (rule && rule_keeps_apart(rule) && result_bool(columns, row, IS_UNIQUE))
            fakes |= rule_repeating_fakes(rule);
    }
    PQclear(columns);
    return rules_make_unique(rules, fakes);
}

static void vet_column(const Rule *rule, const PGresult *columns, int row)
{
    const size_t width = result_number(columns, row, WIDTH);
    const char *hint = "Mask it with \"scramble\", which keeps its length.";
    const char *fault = NULL;

    if (result_bool(columns, row, DIVIDES)) {
        fault = "its rows would no longer belong to their partitions";
        hint = "Keep it as it is, or put the table under \"empty\".";
    } else if (!PQgetisnull(columns, row, DOMAIN_WIDTH) &&
               !fake_ignores_widths(rule->fake, width, SIZE_MAX)) {
        fault = "its domain takes fewer than 50 characters";
    } else if (result_bool(columns, row, IS_UNIQUE) && fake_repeats(rule->fake) &&
               width < fake_least_width(rule->fake, true)) {
        fault = "it is too short for the 14 characters that keep it unique";
    }
    if (fault)
        die_hint(PGS_EXIT_USAGE, hint, "cannot mask column \"%s\" of table \"%s.%s\": %s",
                 PQgetvalue(columns, row, 2), PQgetvalue(columns, row, 0),
                 PQgetvalue(columns, row, 1), fault);
}

static void vet_pair(const Settings *settings, const PGresult *keys, int row)
{
    const Rules *rules = rules_of(settings);
    const char *schema = PQgetvalue(keys, row, 0);
    const char *table = PQgetvalue(keys, row, 1);
    const char *name = PQgetvalue(keys, row, KEY_NAME);
    const Rule *own = rule_at(rules, keys, row, 0);
    const Rule *other = rule_at(rules, keys, row, PARENT);

    if (rules_emptying(rules, schema, table) || rules_omit_table(rules, schema, table))
        return;
    if (rules_emptying(rules, PQgetvalue(keys, row, PARENT), PQgetvalue(keys, row, PARENT + 1)))
        die_hint(PGS_EXIT_USAGE,
                 "Put both tables under \"empty\", or mask the key's columns with \"null\".",
                 "table \"%s.%s\" cannot be empty, since foreign key \"%s\" of table \"%s.%s\" "
                 "refers to it",
                 PQgetvalue(keys, row, PARENT), PQgetvalue(keys, row, PARENT + 1), name, schema,
                 table);
    if (!is_vetted(settings, own) && !is_vetted(settings, other))
        return;
    if (!own || !other || !rule_has_effect_of(own, other->id))
        die_hint(PGS_EXIT_USAGE, "Give both the same mask.",
                 "foreign key \"%s\" of table \"%s.%s\" joins columns that are not masked alike",
                 name, schema, table);
    if (!fake_ignores_widths(own->fake, result_number(keys, row, WIDTH),
                             result_number(keys, row, PARENT + WIDTH)))
        die_hint(PGS_EXIT_USAGE, "Mask both with \"scramble\", which keeps their length.",
                 "foreign key \"%s\" of table \"%s.%s\" joins columns whose lengths would cut its "
                 "mask differently",
                 name, schema, table);
}

/* The target does not get a key on a column that has lost its values. */
static bool drops_key(const Rule *rule)
{
    return rule && !rule_keeps_apart(rule);
}

void ties_vet(Conn *source, const char *tables)
{
    const Rules *rules = rules_of(source->settings);

    if (!has_ties(source->settings))
        return;

    PGresult *columns = query(source, columns_sql, PARAMS(tables));
    for (int row = 0; row < PQntuples(columns); row++) {
        const Rule *rule = rule_at(rules, columns, row, 0);

        if (is_vetted(source->settings, rule) &&
            !rules_emptying(rules, PQgetvalue(columns, row, 0), PQgetvalue(columns, row, 1)))
            vet_column(rule, columns, row);
    }
    PQclear(columns);

    PGresult *keys = query(source, keys_sql, PARAMS(tables));
    for (int first = 0, end = 0; first < PQntuples(keys); first = end) {
        bool dropped = false;

        for (; end < PQntuples(keys) &&
               result_oid(keys, end, KEY_OID) == result_oid(keys, first, KEY_OID);
             end++)
            dropped |= drops_key(rule_at(rules, keys, end, 0)) ||
                       drops_key(rule_at(rules, keys, end, PARENT));
        for (int row = first; row < end && !dropped; row++)
            vet_pair(source->settings, keys, row);
    }
    PQclear(keys);
}
