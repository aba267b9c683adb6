#include "source/links.h"

#include <stdlib.h>

#include "pg/error.h"
#include "pg/query.h"
#include "rules/rules.h"

/* clang-format off */
#define END_OF(table) \
    "(SELECT CASE relkind WHEN 'p' THEN '' ELSE 'ONLY ' END || oid::regclass FROM pg_class" \
    " WHERE oid = " table " AND relkind IN ('r', 'p')), (SELECT concat_ws(',', " table "::oid," \
    " string_agg(relid::oid::text, ',')) FROM pg_partition_tree(" table "))"

/* A key compares with its own operators, and in the parent's collation. */
static const char keys_sql[] =
    "SELECT " END_OF("conrelid") ", " END_OF("confrelid") ", pairs.* FROM pg_constraint,"
    " LATERAL (SELECT string_agg(format('p.%I OPERATOR(%s.%s) c.%I', p.attname,"
    "    oprnamespace::regnamespace, oprname, c.attname)"
    "    || CASE WHEN p.attcollation IN (0, c.attcollation) OR c.attcollation = 0 THEN ''"
    "     ELSE ' COLLATE ' || p.attcollation::regcollation END, ' AND '),"
    "   string_agg(DISTINCT quote_ident(c.attname), ', '),"
    "   string_agg(DISTINCT quote_ident(p.attname), ', ')"
    "  FROM unnest(conkey, confkey, conpfeqop) AS pair (own, other, op)"
    "   JOIN pg_attribute c ON (c.attrelid, c.attnum) = (conrelid, own)"
    "   JOIN pg_attribute p ON (p.attrelid, p.attnum) = (confrelid, other)"
    "   JOIN pg_operator o ON o.oid = op) pairs"
    " WHERE contype = 'f' AND conparentid = 0";

static const char reference_sql[] =
    "SELECT " END_OF("to_regclass($1)") ", " END_OF("to_regclass($2)") ","
    " $3::text, $4::text, $5::text";
/* clang-format on */

/* From a row of either query. */
static void add_link(Links *links, const PGresult *result, int row, const OidMap *tables)
{
    Link *link = APPEND(links->items, links->count);

    for (int end = LINK_CHILD; end <= LINK_PARENT; end++) {
        link->from[end] = result_copy(result, row, 2 * end);
        link->columns[end] = result_copy(result, row, 5 + end);
        for (char *at = PQgetvalue(result, row, 2 * end + 1); *at; at += *at == ',') {
            const uint32_t oid = (uint32_t) strtoul(at, &at, 10);

            if (oidmap_get(tables, oid))
                oidmap_put(&link->tables[end], oid, oidmap_get(tables, oid));
        }
    }
    link->match = result_copy(result, row, 4);
}

static void vet_reference(Conn *source, const Rule *rule, const PGresult *found)
{
    static const char hint[] = "Check the spelling; capitals need double quotes.";

    if (PQgetisnull(found, 0, 0) || PQgetisnull(found, 0, 2))
        die_hint(PGS_EXIT_USAGE, hint, "invalid reference \"%s\": there is no such table",
                 rule->constant);

    char *sql = xsprintf("SELECT FROM %s c, %s p WHERE %s LIMIT 0", PQgetvalue(found, 0, 0),
                         PQgetvalue(found, 0, 2), PQgetvalue(found, 0, 4));
    PGresult *result = query_try(source, sql, NO_PARAMS);

    if (!result_is_ok(result))
        die_hint(error_exit_code(source, result, PGS_EXIT_USAGE), hint,
                 "invalid reference \"%s\": %s", rule->constant, error_message(source, result));
    PQclear(result);
    free(sql);
}

static char *list_columns(const KeyName *key)
{
    Buf list = {0};

    for (size_t i = 0; i < key->column_count; i++) {
        buf_puts(&list, i > 0 ? ", " : "");
        sql_put_name(&list, key->columns[i]);
    }
    return buf_str(&list);
}

static void add_reference(Links *links, Conn *source, const Rule *rule, const OidMap *tables)
{
    char *child = sql_table_name(rule->from.schema, rule->from.table);
    char *parent = sql_table_name(rule->to.schema, rule->to.table);
    char *own = list_columns(&rule->from);
    char *other = list_columns(&rule->to);
    Buf match = {0};

    for (size_t i = 0; i < rule->from.column_count; i++) {
        buf_puts(&match, i > 0 ? " AND p." : "p.");
        sql_put_name(&match, rule->to.columns[i]);
        buf_puts(&match, " = c.");
        sql_put_name(&match, rule->from.columns[i]);
    }

    PGresult *found =
        query(source, reference_sql, PARAMS(child, parent, buf_str(&match), own, other));
    vet_reference(source, rule, found);
    add_link(links, found, 0, tables);
    PQclear(found);
    buf_free(&match);
    free(other);
    free(own);
    free(parent);
    free(child);
}

Links links_read(Conn *source, const OidMap *tables)
{
    const Rules *rules = rules_of(source->settings);
    PGresult *keys = query(source, keys_sql, NO_PARAMS);
    Links links = {0};

    for (int row = 0; row < PQntuples(keys); row++)
        add_link(&links, keys, row, tables);
    for (size_t i = 0; i < rules->count; i++) {
        if (rules->items[i].action == RULE_REFERENCE)
            add_reference(&links, source, &rules->items[i], tables);
    }
    PQclear(keys);
    return links;
}

void links_free(Links *links)
{
    for (Link *link = links->items; link < links->items + links->count; link++) {
        for (int end = LINK_CHILD; end <= LINK_PARENT; end++) {
            oidmap_clear(&link->tables[end], NULL);
            free(link->columns[end]);
            free(link->from[end]);
        }
        free(link->match);
    }
    free(links->items);
}
