#include "recheck.h"

#include <stdlib.h>

#include "base/mem.h"
#include "core/apply/rows/inspect.h"
#include "core/apply/rows/lax.h"
#include "core/apply/rows/ordered.h"

enum {
    RECHECKS_BEFORE_A_WITNESS = 4,
};

static char fingerprint_sql[] =
    "SELECT FROM (SELECT to_regclass($1)::oid, $2::oid[] OFFSET 0) AS f (rel, family)"
    " WHERE " FINGERPRINT_SQL " = $3";

Rechecks rechecks_new(void)
{
    return (Rechecks){.fingerprint.sql = fingerprint_sql};
}

void rechecks_clear(Rechecks *rechecks)
{
    for (size_t i = 0; i < rechecks->final_count; i++) {
        free(rechecks->finals[i].sql);
        free(rechecks->finals[i].complaint);
    }
    free(rechecks->finals);
    rechecks->finals = NULL;
    rechecks->final_count = 0;
}

static void keep_for_the_end(Rechecks *rechecks, const Table *table, const LaxConstraint *lax)
{
    char *sql = lax_find_any(lax);

    for (size_t i = 0; i < rechecks->final_count; i++) {
        if (strcmp(rechecks->finals[i].sql, sql) == 0) {
            free(sql);
            return;
        }
    }
    *APPEND(rechecks->finals, rechecks->final_count) = (FinalCheck){
        sql, xsprintf("could not write to table \"%s\": %s", table->label, lax->breach)};
}

/* Without a clue to the changed rows, the whole table has to be read. */
static void send_clueless_checks(Pipeline *pipeline, const Statement *statement)
{
    const TargetTable *target = statement->table->target;

    for (const LaxConstraint *lax = target->lax; lax < target->lax + target->lax_count; lax++) {
        if (lax->clue_count > 0)
            continue;

        char *sql = lax_find_any(lax);
        pipeline_send_query(pipeline, sql,
                            (Expectation){.rows = 0, .statement = statement, .lax = lax});
        free(sql);
    }
}

static void send_conflict_checks(Pipeline *pipeline, const Range *range)
{
    OidMap written = {0};

    for (const Item *item = range->items; item < range->items + range->item_count; item++) {
        if (!item->table || item->table->target->lax_count == 0)
            continue;

        const Change change = item_change(item);
        const Row row = row_of(item->table, &change, &change);
        if (change.kind == FRAME_DELETE)
            continue;

        Statement *statement = statement_for(item->table, ACTION_FIND_CONFLICT, &row);
        ordered_send_row(pipeline, statement, &row, item->frame);
        if (!oidmap_put(&written, item->table->relation->oid, statement))
            send_clueless_checks(pipeline, statement);
    }
    oidmap_clear(&written, NULL);
}

/* The table must be locked, so that if its description holds it will until the commit. */
static void send_fingerprint(Rechecks *rechecks, Pipeline *pipeline, const TargetTable *target)
{
    pipeline_send_form(pipeline, &rechecks->fingerprint,
                       PARAMS(target->name, target->family, target->fingerprint), NULL,
                       (Expectation){.rows = 1});
}

/*
 * A fingerprint takes longer than a small transaction does. But the server parses a statement again
 * after any change to a table that it names, and 'now' is the transaction in which it last did.
 */
static void send_witness(Pipeline *pipeline, TargetTable *target)
{
    if (!target->witness.sql)
        target->witness.sql = xsprintf("SELECT '%.*s'::regclass WHERE 'now'::timestamptz <> now()",
                                       (int) strlen(target->family) - 2, target->family + 1);
    pipeline_send_form(pipeline, &target->witness, NO_PARAMS, NULL,
                       (Expectation){.rows = ANY_COUNT, .finds_none = &target->in_doubt});
}

void rechecks_send_early(Rechecks *rechecks, Pipeline *pipeline, const Range *range)
{
    for (size_t i = 0; i < range->table_count; i++) {
        const TargetTable *target = range->tables[i]->target;

        if (!range->tables[i]->truncated)
            continue;

        char *lock = xsprintf("LOCK %s IN ROW EXCLUSIVE MODE", target->scan);
        pipeline_send(pipeline, lock, NO_PARAMS, ANY_COUNT);
        send_fingerprint(rechecks, pipeline, target);
        free(lock);
    }
}

void rechecks_send(Rechecks *rechecks, Pipeline *pipeline, const Range *range)
{
    const bool whole = range_is_whole(range);

    if (whole)
        send_conflict_checks(pipeline, range);

    for (size_t i = 0; i < range->table_count; i++) {
        TargetTable *target = range->tables[i]->target;

        /* These hold only between transactions, and by then a piece's rows are not at hand. */
        for (size_t k = 0; k < target->lax_count && !whole; k++)
            keep_for_the_end(rechecks, range->tables[i], &target->lax[k]);
        if (range->tables[i]->truncated)
            continue;
        if (target->partitioned || target->rechecks++ < RECHECKS_BEFORE_A_WITNESS)
            send_fingerprint(rechecks, pipeline, target);
        else
            send_witness(pipeline, target);
    }
}

bool rechecks_finish(Rechecks *rechecks, Pipeline *pipeline, const Range *range)
{
    pipeline_finish(pipeline);
    for (size_t i = 0; i < range->table_count; i++) {
        TargetTable *target = range->tables[i]->target;

        if (target->in_doubt)
            send_fingerprint(rechecks, pipeline, target);
        target->in_doubt = false;
    }
    return pipeline_finish(pipeline);
}

bool rechecks_pass(const Rechecks *rechecks, Conn *target, Problem *problem)
{
    for (size_t i = 0; i < rechecks->final_count; i++) {
        if (query_run(target, rechecks->finals[i].sql, NO_PARAMS) > 0) {
            problem_set(problem, xstrdup(rechecks->finals[i].complaint),
                        "Remove the row that is in the way on the target, then run again.");
            return false;
        }
    }
    return true;
}
