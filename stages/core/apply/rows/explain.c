#include "explain.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/hint.h"
#include "base/mem.h"
#include "inspect.h"
#include "pg/error.h"

#define OR_RESYNC ", then run again; or copy the table again with \"pgs resync\" and its name."

enum {
    LONGEST_KEY_SHOWN = 80
};

/* An insert needs all its values, and any other change its whole key. */
static bool has_its_values(const Item *item, Problem *problem)
{
    const Relation *relation = item->table->relation;

    if (item->kind != FRAME_INSERT && !relation_has_key(relation)) {
        problem_set(
            problem,
            xsprintf("the source sent no key for a change to table \"%s\"", item->table->label),
            for_job("Give the table a replica identity, then copy it again with \"pgs resync\"."));
        return false;
    }
    if (item->plain)
        return true;

    const Change change = item_change(item);
    const Row row = row_of(item->table, &change, &change);
    for (size_t i = 0; i < relation->column_count; i++) {
        if (row.old_row[i].len == VALUE_UNCHANGED &&
            (change.kind == FRAME_INSERT || relation->columns[i].is_key)) {
            problem_set(
                problem,
                xsprintf("the source left out the large value in column \"%s\" of table "
                         "\"%s\", as it does when an update brings a row into a row filter",
                         relation->columns[i].name, item->table->label),
                for_job("Set REPLICA IDENTITY FULL on the source's table, then copy it again with "
                        "\"pgs resync\"."));
            return false;
        }
    }
    return true;
}

bool item_is_applicable(const Item *item, Pipeline *pipeline, Problem *problem)
{
    for (size_t i = 0; i < item->table_count; i++) {
        Table *table = item_table(item, i);

        if (table->copied_at == LSN_NONE) {
            problem_set(
                problem, xsprintf("table \"%s\" is new to the job", table->label),
                for_job("Create and copy it with \"pgs resync\" and its name, then run again."));
            return false;
        }
        if (!table->target)
            pipeline_finish(pipeline); /* the last batch's commit */
        if (!table_describe(table, pipeline->conn, problem))
            return false;
    }
    return !item->table || has_its_values(item, problem);
}

uint64_t item_digest(const Item *item)
{
    const Change change = item_change(item);
    const uint64_t seed = (uint64_t) change.relation << 8 | change.kind;

    return XXH3_64bits_withSeed(
               change.new_row.data, change.new_row.len,
               XXH3_64bits_withSeed(change.old_row.data, change.old_row.len, seed)) |
           1;
}

/* " with key (a, b)=(1, 2)", or nothing if the key is the whole row. */
static char *describe_key(const Item *item)
{
    const Relation *relation = item->table->relation;
    const Change change = item_change(item);
    const Row row = row_of(item->table, &change, &change);
    Buf names = {0};
    Buf values = {0};

    for (size_t i = 0; i < relation->column_count && relation->identity != IDENTITY_FULL; i++) {
        const char *comma = names.len > 0 ? ", " : "";

        if (!relation->columns[i].is_key || row.old_row[i].len < 0)
            continue;
        buf_printf(&names, "%s%s", comma, relation->columns[i].name);
        buf_printf(&values, "%s%.*s", comma, MIN(row.old_row[i].len, LONGEST_KEY_SHOWN),
                   (const char *) row.old_row[i].data);
    }

    char *text = names.len > 0 ? xsprintf(" with key (%s)=(%s)", buf_str(&names), buf_str(&values))
                               : xstrdup("");
    buf_free(&names);
    buf_free(&values);
    return text;
}

static bool omits_a_value(const Statement *statement)
{
    const Relation *relation = statement->table->relation;
    bool any = false;

    for (size_t i = 0; i < relation->column_count; i++)
        any |= statement->omitted[i] && !relation->columns[i].is_key;
    return any;
}

static void explain_row(const Pipeline *pipeline, const Item *item, Problem *problem)
{
    static const char *const verbs[] = {"delete from", "update", "insert into",
                                        "read",        "read",   "write to"};
    const Action action = pipeline->unmet.statement->action;
    const char *reason = "the target has no such row";
    const char *hint = "Put the row back on the target" OR_RESYNC;
    char *key = describe_key(item);

    if (pipeline->error) {
        reason = error_text_of_rows(pipeline->error);
        hint = error_is(pipeline->error, "23505")
                   ? "Remove the row that is in the way on the target" OR_RESYNC
                   : "Alter the target so that it takes this row" OR_RESYNC;
    } else if (action == ACTION_FIND_CONFLICT) {
        const TargetTable *target = item->table->target;

        reason = target->lax_count == 1
                     ? target->lax->breach
                     : "duplicate or conflicting key value violates a deferrable constraint";
        hint = "Remove the row that is in the way on the target" OR_RESYNC;
    } else if (pipeline->rows > 1) {
        reason = "the target has more than one such row";
        hint =
            "If the source has too, give all its partitions a replica identity that includes the "
            "partition key. Then copy the table again with \"pgs resync\" and its name.";
    } else if (action == ACTION_UPDATE && omits_a_value(pipeline->unmet.statement)) {
        reason = "the target has no such row, and the source did not send its large value";
    }
    problem_set(
        problem,
        xsprintf("could not %s table \"%s\"%s: %s", verbs[action], item->table->label, key, reason),
        for_job(hint));
    if (action != ACTION_FIND_CONFLICT)
        problem->change = item_digest(item);
    free(key);
}

/* A bad value, a NULL, or a failed check. */
static bool is_refused_value(const PGresult *error)
{
    return error && (error_is(error, "22") || error_is(error, "23502") || error_is(error, "23514"));
}

void explain_failure(const Pipeline *pipeline, const Item *items, size_t count, Problem *problem)
{
    const LaxConstraint *lax = pipeline->unmet.lax;
    const char *reason = pipeline->error ? error_text_of_rows(pipeline->error)
                         : lax           ? lax->breach
                                         : "a row count was wrong";
    const Statement *statement = pipeline->unmet.statement;
    const Item *item = items;

    while (item < items + count && item->frame != pipeline->unmet.frame)
        item++;

    if (item < items + count && item->table) {
        explain_row(pipeline, item, problem);
        if (is_refused_value(pipeline->error))
            problem->refusing = item->table->relation->oid;
    } else if (item < items + count)
        problem_set(problem,
                    xsprintf("could not truncate table \"%s\": %s", item->tables[0]->label, reason),
                    "Mend that on the target, then run again.");
    else if (statement)
        problem_set(problem,
                    xsprintf("could not change table \"%s\": %s", statement->table->label, reason),
                    "Mend that on the target" OR_RESYNC);
    else
        problem_set(problem, xsprintf("could not commit on the target: %s", reason),
                    "Mend that on the target, then run again.");
}
