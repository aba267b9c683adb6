#include "job/ruled.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/patterns.h"
#include "pg/query.h"
#include "schema/description.h"
#include "schema/families.h"
#include "schema/roster.h"
#include "source/fingerprints.h"
#include "source/publication.h"
#include "source/source.h"
#include "source/ties.h"
#include "source/vet.h"
#include "store/state.h"

/* A row for each column of each table, and one for a table that has none. */
static const char columns_sql[] =
    "SELECT c.oid, nspname, relname, attname, attnum"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    "  LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped"
    " WHERE c.relkind IN ('r', 'p') AND " SQL_IS_USER_SCHEMA " ORDER BY 1, 5";

typedef struct {
    const Settings *settings;
    json_t *reading; /* NULL for a trial */
    json_t *before;  /* the last roster */
    json_t *roster;
    bool takes_all; /* the job is new */
    bool knows;     /* false if the job has lost its roster, or could not keep one */
    OidMap numbers; /* for each table of the source, JSON with each column's number */
} Review;

/* A table in review. One that is not `published` has no rows of its own in the stream. */
typedef struct {
    const Relation *relation;
    bool published;
    const json_t *was;
    json_t *entry;
    bool moved; /* it has another name or other ancestors than it had */
} Subject;

static void free_json(void *value)
{
    json_decref(value);
}

/*
 * A reading of the first version lists the ids of what had rules, and its fingerprints count the
 * columns. `row` is one of columns_sql.
 */
static void convert_column(const Rules *rules, json_t *roster, const json_t *last,
                           const OidMap *fingerprints, const PGresult *columns, int row)
{
    const Relation table = {.oid = result_oid(columns, row, 0),
                            .schema = PQgetvalue(columns, row, 1),
                            .name = PQgetvalue(columns, row, 2),
                            .columns = &(Column){.name = PQgetvalue(columns, row, 3)},
                            .column_count = 1};
    const uint32_t number = result_oid(columns, row, 4);
    const Fingerprint *fingerprint = oidmap_get(fingerprints, table.oid);
    char *id = xsprintf("pg_class/%s", number_text(table.oid).text);
    char *column_id = xsprintf("%s/%s", id, number_text(number).text);

    if (field_lists(last, "ruled", id)) {
        roster_enter_former(roster, table.oid, NULL, 0, SOME_RULE);
    } else if (fingerprint && fingerprint->root != 0 && number <= fingerprint->columns) {
        roster_enter_above(rules, roster, &table);
        roster_enter_former(roster, table.oid, table.columns->name, number,
                            field_lists(last, "ruled", column_id) ? SOME_RULE : "");
    }
    free(column_id);
    free(id);
}

static Review review_begin(json_t *reading, const json_t *last, Conn *source)
{
    PGresult *columns = query(source, columns_sql, NO_PARAMS);
    const bool converting = json_is_array(json_object_get(last, "ruled"));
    const bool strict = setting_is_on(source->settings, SET_STRICT);
    OidMap fingerprints = fingerprints_parse(converting ? field_text(last, KEY_FINGERPRINTS) : "");
    Review review = {.settings = source->settings,
                     .reading = reading,
                     .before = roster_of(last) ? json_incref(roster_of(last))
                                               : roster_new(rules_of(source->settings), NULL),
                     .takes_all = !last && !strict,
                     .knows = last ? converting || roster_of(last) : !strict};

    lineage_read(source);
    for (int row = 0; row < PQntuples(columns); row++) {
        const uint32_t oid = result_oid(columns, row, 0);

        if (!oidmap_get(&review.numbers, oid))
            oidmap_put(&review.numbers, oid, json_object());
        json_object_set_new_nocheck(oidmap_get(&review.numbers, oid), PQgetvalue(columns, row, 3),
                                    json_integer(result_oid(columns, row, 4)));
        if (converting)
            convert_column(rules_of(source->settings), review.before, last, &fingerprints, columns,
                           row);
    }
    review.roster = roster_new(rules_of(source->settings), review.before);
    oidmap_clear(&fingerprints, free);
    PQclear(columns);
    return review;
}

static void review_end(Review *review)
{
    oidmap_clear(&review->numbers, free_json);
    json_decref(review->roster);
    json_decref(review->before);
}

static void copy_again(const Review *review, const Subject *subject)
{
    static const char *const lists[] = {"changed", "copied"};
    json_t *id = table_id(subject->relation->oid);

    for (size_t i = 0; i < LENGTH(lists) && review->reading; i++) {
        if (!field_lists(review->reading, lists[i], json_string_value(id)))
            json_array_append(json_object_get(review->reading, lists[i]), id);
    }
    json_decref(id);
}

/* With `column` NULL, the whole table. */
static void withdraw(const Review *review, const Subject *subject, const char *column)
{
    const Landing landing = rules_landing(rules_of(review->settings), subject->relation->schema,
                                          subject->relation->name);
    json_t *item = json_object();

    field_set(item, "schema", landing.schema);
    field_set(item, "table", landing.table);
    field_set(item, "column", column ? column : "");
    json_array_append_new(json_object_get(review->reading, "withdrawn"), item);
}

static void follow_verdict(const Review *review, const Subject *subject, const char *column,
                           const char *verdict)
{
    const Rule *rule = rules_for_column(rules_of(review->settings), subject->relation->schema,
                                        subject->relation->name, column);
    const json_int_t was_unique = json_integer_value(json_object_get(review->before, "unique"));

    if (rule && rule->unique & ~was_unique)
        copy_again(review, subject);
    if (verdict ? rule_has_effect_of(rule, verdict) : !rule || rule->action == RULE_OMIT)
        return;
    if (rule && rule->action == RULE_OMIT)
        withdraw(review, subject, column);
    else
        copy_again(review, subject);
}

static void review_column(const Review *review, const Subject *subject, const char *column)
{
    const Relation *table = subject->relation;
    const uint32_t number = (uint32_t) json_integer_value(
        json_object_get(oidmap_get(&review->numbers, table->oid), column));
    const bool is_new_table = !subject->was;
    const bool renamed = !roster_has_same_name(subject->was, column, number);
    const char *verdict =
        is_new_table ? roster_verdict_above(review->before, table->schema, table->name, column)
                     : roster_verdict_by_number(subject->was, column, number);

    /* A rule that is merely taken out of the file uncovers its column, as is meant. */
    const bool uncovered = (verdict_hides(verdict) && (renamed || subject->moved)) ||
                           (renamed && verdict_hides(roster_verdict(subject->was, column)));
    const bool unknown = !verdict && !review->takes_all &&
                         !rules_admit_column(rules_of(review->settings), table->schema, table->name,
                                             column, is_new_table && review->knows);

    if ((uncovered || unknown) &&
        !rules_name_column(rules_of(review->settings), table->schema, table->name, column)) {
        if (!subject->published)
            return;
        if (uncovered)
            roster_refuse_uncovered(table->schema, table->name, column);
        if (!review->knows)
            roster_refuse_unnamed(table->schema, table->name, column);
        roster_refuse_new(table->schema, table->name, is_new_table ? NULL : column);
    }
    roster_enter_column(rules_of(review->settings), subject->entry, table, column, number);
    if (subject->published && !is_new_table)
        follow_verdict(review, subject, column, verdict);
}

static void review_table(const Review *review, const Relation *table, bool published)
{
    const json_t *was = roster_entry(review->before, table->oid);
    const bool was_omitted = json_object_get(was, "omitted") != NULL;
    const bool omitted = rules_omit_table(rules_of(review->settings), table->schema, table->name);

    if (was_omitted && !omitted && !published)
        return;

    json_t *entry = roster_enter(rules_of(review->settings), review->roster, table->oid,
                                 table->schema, table->name);
    const Subject subject = {table, published, json_object_get(was, "columns") ? was : NULL, entry,
                             !field_is(was, "name", field_text(entry, "name"))};

    if (omitted) {
        if (json_object_get(was, "columns"))
            withdraw(review, &subject, NULL);
        return;
    }

    const bool was_emptied = json_object_get(was, "emptied") != NULL;
    const bool emptied = json_object_get(entry, "emptied") != NULL;

    if ((was_omitted || (was_emptied && published)) && subject.moved &&
        !rules_name_table(rules_of(review->settings), table->schema, table->name))
        roster_refuse_uncovered(table->schema, table->name, NULL);
    if (was_omitted || (subject.was && published && emptied != was_emptied))
        copy_again(review, &subject);
    for (size_t i = 0; i < table->column_count; i++)
        review_column(review, &subject, table->columns[i].name);
    if (published)
        roster_enter_above(rules_of(review->settings), review->roster, table);
}

/* With `publication` NULL, as the job's own would have them. */
static void review_tables(const Review *review, Conn *source, const char *publication,
                          const char *oids, bool published)
{
    OidMap tables = publication_describe(source, publication, oids);

    for (size_t i = 0; i < tables.count; i++)
        review_table(review, ((PublishedTable *) tables.entries[i].value)->relation, published);
    oidmap_clear(&tables, published_table_free);
}

/* A dropped table's changes may still be on their way. */
static void forget_dropped(const Review *review, Conn *source)
{
    json_t *tables = json_object_get(review->roster, "tables");
    const Lsn confirmed = slot_read(source, conn_job(source)).confirmed;
    const char *oid = NULL;
    json_t *entry = NULL;
    void *spare = NULL;

    json_object_foreach_safe(tables, spare, oid, entry)
    {
        if (oidmap_get(&review->numbers, (uint32_t) strtoul(oid, NULL, 10)))
            continue;
        if (field_lsn(entry, "gone") == LSN_NONE)
            field_set(entry, "gone", lsn_text(source_mark_now(source)).text);
        else if (field_lsn(entry, "gone") < confirmed)
            json_object_del(tables, oid);
    }
}

void ruled_review(json_t *reading, const json_t *last, Conn *source, const OidMap *fingerprints)
{
    json_object_set_new(reading, "ruled", json_array());
    if (rules_of(source->settings)->count == 0)
        return;

    char *tables = publication_tables(source, publication_name(source->settings));

    ties_keep_unique(source, tables);

    Review review = review_begin(reading, last, source);
    char *bystanders = vet_list_bystanders(source, publication_name(source->settings));
    Buf others = {0};

    buf_puts(&others, bystanders);
    for (size_t i = 0; i < fingerprints->count; i++) {
        const Fingerprint *fingerprint = fingerprints->entries[i].value;

        if (fingerprint->root != 0 && fingerprint->root != fingerprint->oid)
            sql_list_oid(&others, fingerprint->oid);
    }

    json_object_set_new(reading, "withdrawn", json_array());
    review_tables(&review, source, publication_name(source->settings), tables, true);
    review_tables(&review, source, NULL, buf_str(&others), false);
    forget_dropped(&review, source);
    if (last)
        vet_excuse_rules(rules_of(source->settings), roster_of(last));
    vet_rules_on_source(source, publication_name(source->settings), tables);
    json_object_set(reading, "ruled", review.roster);

    buf_free(&others);
    free(bystanders);
    free(tables);
    review_end(&review);
}

void ruled_review_newcomer(const json_t *last, Conn *source, uint32_t oid)
{
    if (rules_of(source->settings)->count == 0)
        return;

    Review review = review_begin(NULL, last, source);
    review_tables(&review, source, NULL, number_text(oid).text, true);
    review_end(&review);
}

bool ruled_was_omitted(const json_t *last, uint32_t oid)
{
    return json_object_get(roster_entry(roster_of(last), oid), "omitted") != NULL;
}

void ruled_require_in_force(Conn *target)
{
    json_t *reading = setting_given(target->settings, SET_FILTER) ? job_load_reading(target) : NULL;

    if (reading && !roster_has_current_rules(rules_of(target->settings), roster_of(reading)))
        die_hint(PGS_EXIT_USAGE, "Restart it with this filter, or give the one that it has.",
                 "job \"%s\" is not running under the rules in \"%s\"", conn_job(target),
                 setting_text(target->settings, SET_FILTER));
    json_decref(reading);
}

/* The SQL that takes the item off the target, newly allocated; NULL if it has no values there. */
static char *find_purge(Conn *target, const json_t *item)
{
    PGresult *found = query(
        target,
        "SELECT format('SELECT FROM %s WHERE %s LIMIT 1', t, coalesce("
        "   'num_nonnulls(' || quote_ident(attname) || ') > 0', 'true')),"
        "  CASE $3 WHEN '' THEN format('DROP TABLE %s', t)"
        "   ELSE format('ALTER TABLE %s DROP COLUMN %I', coalesce(pg_partition_root(t), t), $3) END"
        " FROM to_regclass(format('%I.%I', $1::text, $2::text)) t"
        "  LEFT JOIN pg_attribute ON attrelid = t AND attname::text = $3"
        " WHERE t IS NOT NULL AND ($3 = '' OR attname IS NOT NULL)",
        PARAMS(field_text(item, "schema"), field_text(item, "table"), field_text(item, "column")));
    char *sql = PQntuples(found) > 0 && query_run(target, PQgetvalue(found, 0, 0), NO_PARAMS) > 0
                    ? result_copy(found, 0, 1)
                    : NULL;

    PQclear(found);
    return sql;
}

void ruled_require_purged(const json_t *reading, Conn *target)
{
    const json_t *withdrawn = json_object_get(reading, "withdrawn");

    for (size_t i = 0; i < json_array_size(withdrawn); i++) {
        const json_t *item = json_array_get(withdrawn, i);
        const char *column = field_text(item, "column");
        const char *sql = find_purge(target, item);

        if (sql)
            die_hint(PGS_EXIT_CONFLICT,
                     xsprintf("Run %s on the target, or remove the values; then run again.", sql),
                     "the rules now leave out \"%s.%s%s%s\", and the target still has its values",
                     field_text(item, "schema"), field_text(item, "table"), *column ? "." : "",
                     column);
    }
}
