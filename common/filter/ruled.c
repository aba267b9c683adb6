#include "filter/ruled.h"

#include <stdlib.h>

#include "filter/vet.h"
#include "mem.h"
#include "pg/patterns.h"
#include "pg/query.h"
#include "pg/source.h"
#include "pg/stamps.h"
#include "schema/description.h"

#define DOUBT_MARK '@'

/* A row for each table, with number 0, and then for each column that it ever had. */
static const char names_sql[] =
    "SELECT c.oid, number, concat_ws('/', 'pg_class', c.oid, nullif(number, 0)), nspname, relname,"
    "  attname, dropped FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace,"
    "  LATERAL (SELECT 0, '', false UNION ALL SELECT attnum, attname, attisdropped"
    "   FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0) AS a (number, attname, dropped)"
    " WHERE " SQL_IS_USER_TABLE " ORDER BY 1, 2";

/* One of those rows. */
typedef struct {
    uint32_t oid;
    uint64_t number;
    const char *id;
    const char *schema;
    const char *table;
    const char *column;
    bool dropped;
} Name;

typedef struct {
    json_t *look;
    const json_t *last;
    Conn *source;
    PGresult *names;
    bool has_rules; /* for the old columns of the table in hand */
} Review;

static Name name_at(const PGresult *names, int row)
{
    return (Name){result_oid(names, row, 0), result_number(names, row, 1),
                  PQgetvalue(names, row, 2), PQgetvalue(names, row, 3),
                  PQgetvalue(names, row, 4), PQgetvalue(names, row, 5),
                  result_bool(names, row, 6)};
}

static bool find_table(const PGresult *names, uint32_t oid, Name *found)
{
    for (int row = 0; row < PQntuples(names); row++) {
        if (result_oid(names, row, 0) == oid) {
            *found = name_at(names, row);
            return true;
        }
    }
    return false;
}

/* The rule for a column of a table that is not left out; or NULL. */
static const Rule *rule_for(const Name *name)
{
    return name->dropped || rules_omit_table(name->schema, name->table)
               ? NULL
               : rules_for_column(name->schema, name->table, name->column);
}

static bool is_covered(const Name *table, const char *column)
{
    return rules_omit_table(table->schema, table->table) ||
           rules_cover_column(table->schema, table->table, column);
}

/* A partition's rows come under the rules of whichever table they are published as. */
static void review_move(const PGresult *names, const char *column, uint32_t old_root,
                        uint32_t new_root)
{
    Name was = {0};
    Name is = {0};

    if (!find_table(names, old_root, &was) || !find_table(names, new_root, &is))
        return;
    if ((rules_omit_table(was.schema, was.table) ||
         rules_for_column(was.schema, was.table, column)) &&
        !is_covered(&is, column))
        die_hint(PGS_EXIT_CONFLICT, "Give it a rule there too, then run again.",
                 "rows of table \"%s.%s\" are now in \"%s.%s\", where no rule covers column \"%s\"",
                 was.schema, was.table, is.schema, is.table, column);
}

static void add_doubt(const Review *review, uint32_t table)
{
    json_t *id = table_id(table);

    json_array_append_new(json_object_get(review->look, "ruled"),
                          json_sprintf("%s%c%s", json_string_value(id), DOUBT_MARK,
                                       lsn_text(source_mark_now(review->source)).text));
    json_decref(id);
}

/* For a table that has changed, and then for each of its columns in order. */
static void review_name(Review *review, const Name *name, const Stamp *before, const Stamp *stamp)
{
    const bool was_ruled = field_lists(review->last, "ruled", name->id);
    const bool is_new = name->number > before->columns && before->root == stamp->oid;

    if (name->dropped) {
        if (was_ruled || (is_new && review->has_rules))
            add_doubt(review, name->oid);
        review->has_rules |= was_ruled;
        return;
    }

    const Rule *rule = rule_for(name);
    const bool covered = is_covered(name, name->column);

    if (name->number > 0 && before->root != stamp->root)
        review_move(review->names, name->column, before->root, stamp->root);
    if (was_ruled && !covered)
        die_hint(PGS_EXIT_CONFLICT, "Give the rule the new name, then run again.",
                 "\"%s.%s%s%s\" was filtered under another name, and no rule covers it now",
                 name->schema, name->table, name->number > 0 ? "." : "", name->column);
    if (!is_new)
        review->has_rules |= rule != NULL;
    else if (review->has_rules && !covered)
        vet_refuse_new_column(name->schema, name->table, name->column);
    else if (rule && rule->action != RULE_OMIT)
        json_array_append_new(json_object_get(review->look, "copied"), table_id(name->oid));
}

/* LSN_NONE for an entry that is only an id. */
static Lsn doubted_until(const json_t *entry)
{
    const char *mark = json_is_string(entry) ? strchr(json_string_value(entry), DOUBT_MARK) : NULL;
    Lsn until = LSN_NONE;

    return mark && lsn_parse(mark + 1, &until) ? until : LSN_NONE;
}

void ruled_review(json_t *look, const json_t *last, Conn *source, const OidMap *then,
                  const OidMap *now)
{
    const json_t *earlier = json_object_get(last, "ruled");
    json_t *ruled = json_array();

    json_object_set_new(look, "ruled", ruled);
    if (rules_all()->count == 0)
        return;

    Review review = {look, last, source, query(source, names_sql, NO_PARAMS), false};
    for (int row = 0; row < PQntuples(review.names); row++) {
        const Name name = name_at(review.names, row);

        if (name.number == 0 ? rules_omit_table(name.schema, name.table) : rule_for(&name) != NULL)
            json_array_append_new(ruled, json_string(name.id));
    }
    for (size_t i = 0; i < json_array_size(earlier); i++) {
        if (doubted_until(json_array_get(earlier, i)) != LSN_NONE)
            json_array_append(ruled, json_array_get(earlier, i));
    }

    for (int row = 0; row < PQntuples(review.names); row++) {
        const Name name = name_at(review.names, row);
        const Stamp *before = oidmap_get(then, name.oid);
        const Stamp *stamp = oidmap_get(now, name.oid);

        review.has_rules &= name.number > 0;
        if (before && stamp && stamp_has_changed(before, stamp))
            review_name(&review, &name, before, stamp);
    }
    PQclear(review.names);
}

bool ruled_doubts(const json_t *look, uint32_t table, Lsn commit_lsn)
{
    const json_t *ruled = json_object_get(look, "ruled");

    for (size_t i = 0; i < json_array_size(ruled); i++) {
        const json_t *entry = json_array_get(ruled, i);

        if (commit_lsn < doubted_until(entry) && id_oid(json_string_value(entry)) == table)
            return true;
    }
    return false;
}
