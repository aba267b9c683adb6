#include "filter/vet.h"

#include <jansson.h>
#include <stdlib.h>

#include "filter/keyed.h"
#include "filter/mask.h"
#include "mem.h"
#include "pattern.h"
#include "pg/patterns.h"
#include "pg/publication.h"
#include "pg/query.h"

static bool is_plain_name(const char *like)
{
    char *name = pattern_only_match(like);
    const bool plain = name != NULL;

    free(name);
    return plain;
}

/*
 * A typo can leak nothing from a table whose columns all have rules. So there a rule may be for a
 * column that the catalog lacks and the stream has.
 */
static bool matches(const Rule *rule, const Relation *relation)
{
    if (!rule_reaches(rule, relation->schema, relation->name))
        return false;
    return !rule->column || relation_column(relation, rule->column) >= 0 ||
           (is_plain_name(rule->schema) && is_plain_name(rule->table) &&
            rules_count_covered(relation) == relation->column_count);
}

const Rule *vet_find_idle_rule(const OidMap *catalog)
{
    const Rules *rules = rules_all();

    for (size_t i = 0; i < rules->count; i++) {
        bool used = false;

        for (size_t k = 0; k < catalog->count && !used; k++)
            used = matches(&rules->items[i], catalog->entries[k].value);
        if (!used)
            return &rules->items[i];
    }
    return NULL;
}

/* `taken` is a set of the names that tables have on the target. */
static void vet_table(const Relation *relation, json_t *taken)
{
    const Landing landing = rules_landing(relation->schema, relation->name);
    char *name = sql_table_name(landing.schema, landing.table);
    size_t omitted = 0;

    if (json_object_get(taken, name))
        die_hint(PGS_EXIT_USAGE, "Rename or leave out one of them.",
                 "the rules give two tables the name \"%s.%s\"", landing.schema, landing.table);
    json_object_set_new_nocheck(taken, name, json_true());
    free(name);

    for (size_t i = 0; i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        const Rule *rule = rules_for_column(relation->schema, relation->name, column->name);

        mask_for(rule, relation, column);
        omitted += rule && rule->action == RULE_OMIT;
    }
    if (omitted > 0 && omitted == relation->column_count)
        die_hint(PGS_EXIT_USAGE, "Leave out the table instead.",
                 "the rules leave out every column of table \"%s.%s\"", relation->schema,
                 relation->name);
}

static void require_all_named(const Relation *relation)
{
    if (rules_count_covered(relation) == 0)
        return;
    for (size_t i = 0; i < relation->column_count; i++) {
        if (!rules_cover_column(relation->schema, relation->name, relation->columns[i].name))
            vet_refuse_unnamed_column(relation->schema, relation->name, relation->columns[i].name);
    }
}

void vet_rules(const OidMap *catalog)
{
    const Rule *idle = vet_find_idle_rule(catalog);

    if (idle)
        die_hint(PGS_EXIT_USAGE,
                 "Check the spelling; capitals need double quotes. Partitions are published under "
                 "their own names, so cover them with a wildcard, as in \"public.events*\".",
                 "rule \"%s\" matches no %s of the job", idle->text,
                 idle->scope == SCOPE_COLUMN  ? "column"
                 : idle->scope == SCOPE_TABLE ? "table"
                                              : "schema");

    json_t *taken = json_object();
    for (size_t i = 0; i < catalog->count; i++) {
        const Relation *relation = catalog->entries[i].value;

        if (rules_omit_table(relation->schema, relation->name))
            continue;
        vet_table(relation, taken);
        if (setting_is_on(SET_STRICT))
            require_all_named(relation);
    }
    json_decref(taken);
    keyed_filter_mark(); /* it needs the key, if any rule does */
}

/* The job's own publication lacks what the rules leave out, so all that it might have is listed. */
static char *omitted_tables(Conn *source, const char *publication)
{
    PGresult *result = query(
        source,
        "SELECT c.oid, nspname, relname FROM pg_class c JOIN pg_namespace n"
        " ON n.oid = relnamespace WHERE " SQL_IS_USER_TABLE " AND CASE WHEN (SELECT pubviaroot"
        "  FROM pg_publication WHERE pubname = $1) THEN NOT relispartition ELSE relkind = 'r' END",
        PARAMS(publication));
    Buf oids = {0};

    for (int row = 0; row < PQntuples(result); row++) {
        if (rules_omit_table(PQgetvalue(result, row, 1), PQgetvalue(result, row, 2)))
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
    char *omitted = omitted_tables(source, publication);
    OidMap catalog = {0};

    add_tables(&catalog, source, publication, tables);
    add_tables(&catalog, source, NULL, omitted);
    free(omitted);
    return catalog;
}

void vet_rules_on_source(Conn *source, const char *publication, const char *tables)
{
    if (rules_all()->count == 0)
        return;

    OidMap catalog = vet_read_catalog(source, publication, tables);
    vet_rules(&catalog);
    oidmap_clear(&catalog, relation_free);
}

void vet_refuse_new_column(const char *schema, const char *table, const char *column)
{
    die_hint(PGS_EXIT_CONFLICT, "Name it under \"mask\", \"omit\" or \"keep\", then run again.",
             "column \"%s\" is new in table \"%s.%s\", which is filtered, and no rule covers it",
             column, schema, table);
}

void vet_refuse_unnamed_column(const char *schema, const char *table, const char *column)
{
    die_hint(
        PGS_EXIT_CONFLICT,
        "Name it and every other column of the table under \"mask\", \"omit\" or \"keep\", "
        "then run again.",
        "column \"%s\" may be new in table \"%s.%s\", which is filtered, and no rule covers it",
        column, schema, table);
}
