#include "source/vet.h"

#include <locale.h>
#include <stdlib.h>
#include <wctype.h>

#include "base/cursor.h"
#include "base/mem.h"
#include "base/pattern.h"
#include "pg/patterns.h"
#include "pg/query.h"
#include "rules/keyed.h"
#include "rules/lineage.h"
#include "rules/mask.h"
#include "schema/families.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/ties.h"

static bool names_all_columns(const Rules *rules, const Relation *relation)
{
    for (size_t i = 0; i < relation->column_count; i++) {
        if (!rules_name_column(rules, relation->schema, relation->name, relation->columns[i].name))
            return false;
    }
    return true;
}

/* A typo can leak nothing from a table whose columns all have rules. */
static bool matches(const Rules *rules, const Rule *rule, const Relation *relation)
{
    if (!rule_reaches(rule, relation->schema, relation->name))
        return false;
    for (size_t i = 0; i < relation->column_count && rule->column; i++) {
        if (pattern_matches(rule->column, relation->columns[i].name))
            return true;
    }
    return !rule->column || (rule->is_exact && names_all_columns(rules, relation));
}

static bool is_for_later(const Rules *rules, const Rule *rule)
{
    for (const Rule *later = rules->items; later < rules->items + rules->count; later++) {
        if (later->action == RULE_LATER && rule->table &&
            strcmp(later->schema, rule->schema) == 0 && strcmp(later->table, rule->table) == 0 &&
            (!later->column || (rule->column && strcmp(later->column, rule->column) == 0)))
            return true;
    }
    return false;
}

void vet_excuse_rules(const Rules *rules, const json_t *roster)
{
    for (Rule *rule = rules->items; rule < rules->items + rules->count; rule++)
        rule->excused |= rule->action == RULE_KEEP ||
                         json_object_get(json_object_get(roster, "rules"), rule->id);
}

static void excuse_matching(const Rules *rules, const Relation *relation)
{
    for (Rule *rule = rules->items; rule < rules->items + rules->count; rule++)
        rule->excused = rule->excused || matches(rules, rule, relation);
}

const Rule *vet_find_idle_rule(const Rules *rules, const OidMap *catalog)
{
    for (size_t i = 0; i < catalog->count; i++)
        excuse_matching(rules, catalog->entries[i].value);
    for (const Rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (!rule->excused && !is_for_later(rules, rule) &&
            (rule->action != RULE_KEEP || rule->is_exact))
            return rule;
    }
    return NULL;
}

/* Takes the names from one of pgoutput's Relation messages. */
static void excuse_for_message(const Rules *rules, Bytes message)
{
    Cursor c = cursor_over(message);
    Relation *relation = xcalloc(1, sizeof *relation);

    cursor_take(&c, 1 + sizeof(uint32_t), "a table's OID");
    relation->schema = xstrdup(cursor_string(&c, "a table's schema"));
    relation->name = xstrdup(cursor_string(&c, "a table's name"));
    cursor_u8(&c, "a replica identity");
    for (uint16_t left = cursor_u16(&c, "a table's column count"); left > 0; left--) {
        Column *column = APPEND(relation->columns, relation->column_count);

        cursor_u8(&c, "a column's key flag");
        column->name = xstrdup(cursor_string(&c, "a column's name"));
        cursor_take(&c, 2 * sizeof(uint32_t), "a column's type");
    }
    excuse_matching(rules, relation);
    relation_free(relation);
}

/* A job stops at the change that needs a rule, so that is among the first in its slot. */
void vet_excuse_for_waiting_changes(Conn *source, const char *publication)
{
    if (!publication || !*publication)
        return;

    const Slot slot = slot_read(source, conn_job(source));
    if (!slot.ours || slot.lost || slot.confirmed == LSN_NONE)
        return;

    char *copy = xsprintf("pgs_vet_%d", PQbackendPID(source->pg));
    slot_copy(source, conn_job(source), copy, true);

    PGresult *result = query(source,
                             "SELECT DISTINCT data FROM pg_logical_slot_peek_binary_changes($1,"
                             "  NULL, 100000, 'proto_version', '1', 'publication_names',"
                             "  quote_ident($2)) WHERE get_byte(data, 0) = ascii('R')",
                             PARAMS(copy, publication));
    for (int row = 0; row < PQntuples(result); row++) {
        size_t len = 0;
        uint8_t *message = PQunescapeBytea((const uint8_t *) PQgetvalue(result, row, 0), &len);

        excuse_for_message(rules_of(source->settings), (Bytes){message, len});
        PQfreemem(message);
    }
    query_run(source, "SELECT pg_drop_replication_slot($1)", PARAMS(copy));
    PQclear(result);
    free(copy);
}

/* In lowercase, newly allocated. Text that is not UTF-8 stays as it is. */
static char *folded(const char *text)
{
    static locale_t utf8;
    const size_t room = strlen(text) + 1;
    wchar_t *wide = xcalloc(room, sizeof *wide);
    char *result = xcalloc(room, sizeof *wide);

    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

    const locale_t usual = uselocale(utf8);
    if (mbstowcs(wide, text, room) == (size_t) -1) {
        memcpy(result, text, room);
    } else {
        for (wchar_t *c = wide; *c; c++)
            *c = (wchar_t) towlower((wint_t) *c);
        (void) wcstombs(result, wide, room * sizeof *wide);
    }
    uselocale(usual);
    free(wide);
    return result;
}

static bool matches_in_any_case(const char *like, const char *name)
{
    char *pattern = folded(like);
    char *text = folded(name);
    const bool result = pattern_matches(pattern, text);

    free(text);
    free(pattern);
    return result;
}

static bool reaches_in_any_case(const Rule *rule, const Relation *relation)
{
    const Ancestors above = lineage_above(relation->schema, relation->name);
    bool reaches = matches_in_any_case(rule->table, relation->name) &&
                   matches_in_any_case(rule->schema, relation->schema);

    for (size_t i = 0; i < above.count && !reaches; i++)
        reaches = matches_in_any_case(rule->table, above.items[i]->name) &&
                  matches_in_any_case(rule->schema, above.items[i]->schema);
    free((void *) above.items);
    return reaches;
}

_Noreturn static void refuse_near_miss(const Rule *rule, const Relation *relation,
                                       const char *column)
{
    die_hint(PGS_EXIT_USAGE,
             "Give it a rule of its own, with capitals in double quotes; to let it pass, name it "
             "under \"keep\" without wildcards.",
             "rule \"%s\" misses \"%s.%s%s%s\" only by letter case", rule->text, relation->schema,
             relation->name, column ? "." : "", column ? column : "");
}

void vet_spelling(const Rules *rules, const Relation *relation)
{
    for (const Rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (!(rule_hides(rule) || rule->action == RULE_EMPTY) ||
            !reaches_in_any_case(rule, relation))
            continue;
        if (!rule->column && !rules_name_table(rules, relation->schema, relation->name))
            refuse_near_miss(rule, relation, NULL);
        for (size_t i = 0; i < relation->column_count && rule->column; i++) {
            const char *column = relation->columns[i].name;

            if (matches_in_any_case(rule->column, column) &&
                !rules_name_column(rules, relation->schema, relation->name, column))
                refuse_near_miss(rule, relation, column);
        }
    }
}

/* `taken` is a set of the names that tables have on the target. */
static void vet_table(const Rules *rules, const Relation *relation, json_t *taken)
{
    const Landing landing = rules_landing(rules, relation->schema, relation->name);
    char *name = sql_table_name(landing.schema, landing.table);
    size_t omitted = 0;

    if (json_object_get(taken, name))
        die_hint(PGS_EXIT_USAGE, "Rename or leave out one of them.",
                 "the rules give two tables the name \"%s.%s\"", landing.schema, landing.table);
    json_object_set_new_nocheck(taken, name, json_true());
    free(name);

    for (size_t i = 0; i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        const Rule *rule = rules_for_column(rules, relation->schema, relation->name, column->name);

        mask_for(rule, relation, column);
        omitted += rule && rule->action == RULE_OMIT;
    }
    if (omitted > 0 && omitted == relation->column_count)
        die_hint(PGS_EXIT_USAGE, "Leave out the table instead.",
                 "the rules leave out every column of table \"%s.%s\"", relation->schema,
                 relation->name);
}

/* The rows of a partition that is published through a table above it come under that one's rules.
 */
static void vet_partition(const Rules *rules, const Kin *partition, const OidMap *catalog)
{
    const Ancestors above = lineage_above_partition(partition->schema, partition->name);
    const Rule *omitting = rules_for_table(rules, partition->schema, partition->name);

    for (size_t i = 0; i < above.count; i++) {
        const Relation *root = oidmap_get(catalog, above.items[i]->oid);
        const Rule *missed = omitting;

        if (!root || rules_omit_table(rules, root->schema, root->name))
            continue;
        if (!missed && !rules_emptying(rules, root->schema, root->name))
            missed = rules_emptying(rules, partition->schema, partition->name);
        for (size_t k = 0; k < root->column_count && !missed; k++) {
            if (!rules_for_column(rules, root->schema, root->name, root->columns[k].name))
                missed = rules_for_column(rules, partition->schema, partition->name,
                                          root->columns[k].name);
        }
        if (missed)
            die_hint(PGS_EXIT_USAGE, "Give that table the rule instead.",
                     "rule \"%s\" cannot cover partition \"%s.%s\", whose rows are published as "
                     "those of \"%s.%s\"",
                     missed->text, partition->schema, partition->name, root->schema, root->name);
    }
    free((void *) above.items);
}

void vet_rules(const Rules *rules, const OidMap *catalog)
{
    const OidMap *kin = lineage_all();
    json_t *taken = json_object();

    for (size_t i = 0; i < catalog->count; i++) {
        const Relation *relation = catalog->entries[i].value;

        if (!rules_omit_table(rules, relation->schema, relation->name)) {
            vet_spelling(rules, relation);
            vet_table(rules, relation, taken);
        }
    }
    json_decref(taken);
    for (size_t i = 0; i < kin->count; i++)
        vet_partition(rules, kin->entries[i].value, catalog);

    const Rule *idle = vet_find_idle_rule(rules, catalog);
    if (idle)
        die_hint(PGS_EXIT_USAGE,
                 "Check the spelling; capitals need double quotes. If it is yet to be made, name "
                 "it under \"later\" too.",
                 "rule \"%s\" matches no %s of the job", idle->text,
                 idle->scope == SCOPE_COLUMN  ? "column"
                 : idle->scope == SCOPE_TABLE ? "table"
                                              : "schema");
    keyed_filter_mark(rules); /* it needs the key, if any rule does */
}

/*
 * The job's own publication lacks what the rules leave out, and has nothing of a partitioned table
 * until that has a partition.
 */
char *vet_list_bystanders(Conn *source, const char *publication)
{
    PGresult *result = query(
        source,
        "SELECT c.oid, nspname, relname, relkind = 'p' AND NOT EXISTS (SELECT FROM pg_inherits"
        "  WHERE inhparent = c.oid) AND NOT EXISTS (SELECT FROM pg_publication"
        "  WHERE pubname = $1 AND pubviaroot)"
        " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE " SQL_IS_USER_TABLE,
        PARAMS(publication));
    Buf oids = {0};

    lineage_read(source);
    for (int row = 0; row < PQntuples(result); row++) {
        if (result_bool(result, row, 3) ||
            rules_omit_table(rules_of(source->settings), PQgetvalue(result, row, 1),
                             PQgetvalue(result, row, 2)))
            sql_list_oid(&oids, result_oid(result, row, 0));
    }
    PQclear(result);
    return buf_str(&oids);
}

static void add_tables(OidMap *catalog, Conn *source, const char *publication, const char *tables)
{
    OidMap described = publication_describe(source, publication, tables);

    for (size_t i = 0; i < described.count; i++) {
        PublishedTable *table = described.entries[i].value;

        relation_free(oidmap_put(catalog, table->relation->oid, table->relation));
        table->relation = NULL;
    }
    oidmap_clear(&described, published_table_free);
}

OidMap vet_read_catalog(Conn *source, const char *publication, const char *tables)
{
    char *bystanders = vet_list_bystanders(source, publication);
    OidMap catalog = {0};

    add_tables(&catalog, source, publication, tables);
    add_tables(&catalog, source, publication && !*publication ? NO_PUBLICATION : NULL, bystanders);
    free(bystanders);
    return catalog;
}

void vet_rules_on_source(Conn *source, const char *publication, const char *tables)
{
    if (rules_of(source->settings)->count == 0)
        return;

    OidMap catalog = vet_read_catalog(source, publication, tables);
    if (vet_find_idle_rule(rules_of(source->settings), &catalog))
        vet_excuse_for_waiting_changes(source, publication);
    vet_rules(rules_of(source->settings), &catalog);
    ties_vet(source, tables);
    oidmap_clear(&catalog, relation_free);
}
