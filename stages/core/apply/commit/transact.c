#include "transact.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/mem.h"
#include "core/apply/ahead/readahead.h"
#include "core/apply/rows/advance.h"
#include "core/apply/rows/breadth.h"
#include "core/apply/rows/explain.h"
#include "core/apply/rows/inspect.h"
#include "core/apply/rows/packed.h"
#include "core/apply/rows/resolve.h"
#include "core/apply/schema/follow.h"
#include "core/apply/schema/undone.h"
#include "core/apply/start.h"
#include "early.h"
#include "format/receipt.h"
#include "halt.h"
#include "handover.h"
#include "hold.h"
#include "pg/error.h"
#include "pg/usercode.h"
#include "recheck.h"
#include "store/position.h"
#include "traces.h"

enum {
    BACKLOG_BATCH_SIZE = 512 * 1024, /* a batch this large is a sign that more are waiting */
    LONGEST_UNFLUSHED_MS = 200,
    LONGEST_UNFLUSHED_IN_BACKLOG_MS = 1000,
    MOST_STATEMENTS_A_TABLE = 64, /* each set of omitted values has its own */
};

struct Transactor {
    Applier *applier;
    Batch batch;
    Pipeline pipeline;
    ReadAhead ahead;
    Breadth breadth;
    Problem problem;
    bool open; /* the target's transaction holds earlier pieces */
    bool may_refuse_commit;
    bool may_run_usercode;
    bool resolving; /* this attempt settles the changes that fail */
    bool in_backlog;
    bool unflushed; /* the last commit did not wait for the disk, and so has no receipt */
    int64_t unflushed_since_ms;
    Rechecks rechecks;
    Early early;
    uint64_t attempt_serial;
    Form store_position;
};

Transactor *transactor_new(Applier *applier)
{
    Transactor *t = xcalloc(1, sizeof *t);

    t->applier = applier;
    t->pipeline.conn = applier->target;
    t->store_position.sql = applier->beside == LSN_NONE ? position_advance_sql : tables_advance_sql;
    t->ahead = readahead_new(applier->settings);
    t->rechecks = rechecks_new();
    return t;
}

static void close_transaction(Transactor *t)
{
    rechecks_clear(&t->rechecks);
    t->open = t->may_refuse_commit = t->may_run_usercode = false;
}

void transactor_free(Transactor *t)
{
    close_transaction(t);
    readahead_free(&t->ahead);
    batch_free(&t->batch);
    problem_set(&t->problem, NULL, NULL);
    free(t->pipeline.queue);
    free(t);
}

void transactor_settle(Transactor *t)
{
    pipeline_finish(&t->pipeline);
    if (t->unflushed && !t->open) {
        job_flush(t->applier->target);
        receipt_write(t->applier->job.bookmark.position);
        t->unflushed = false;
    }
}

static int64_t time_to_flush(const Transactor *t)
{
    return t->unflushed_since_ms - clock_ms() +
           (t->in_backlog ? LONGEST_UNFLUSHED_IN_BACKLOG_MS : LONGEST_UNFLUSHED_MS);
}

int64_t transactor_rest(Transactor *t)
{
    pipeline_finish(&t->pipeline);
    if (t->unflushed && (t->in_backlog || time_to_flush(t) <= 0))
        transactor_settle(t);
    return t->unflushed && !t->open ? MAX(time_to_flush(t), 0) : INT64_MAX;
}

static void roll_back_pieces(Transactor *t)
{
    transactor_settle(t);
    if (t->open) {
        query_run(t->applier->target, "ROLLBACK", NO_PARAMS);
        applier_read_copies(t->applier);
    }
    close_transaction(t);
    t->batch.open = (Begin){0};
}

/* Forgets all that was learnt of the target, which may be why something failed. */
static void forget_target(Transactor *t)
{
    const OidMap *tables = &t->applier->tables;

    transactor_settle(t);
    for (size_t i = 0; i < tables->count; i++)
        table_forget_target(tables->entries[i].value);
    for (size_t i = 0; i < t->batch.replaced_count; i++)
        table_forget_target(t->batch.replaced[i]);
    t->store_position.name[0] = t->rechecks.fingerprint.name[0] = '\0';
    query_deallocate(t->applier->target);
}

/* Its tables will be described again, and their counters may have seen rows that never came. */
static void let_go_of_early(Transactor *t)
{
    roll_back_pieces(t);
    if (early_is_open(&t->early) && !t->early.declined)
        forget_target(t);
    t->early.declined = true;
}

void transactor_abort(Transactor *t)
{
    let_go_of_early(t);
    t->early = (Early){0};
}

void transactor_reconnect(Transactor *t)
{
    forget_target(t);
    start_session_anew(t->applier);
    t->pipeline.conn = t->applier->target;
}

static bool list_tables(Transactor *t, Range *range)
{
    t->attempt_serial++;
    range_describe(range, &t->pipeline);
    for (const Item *item = range->items; item < range->items + range->item_count; item++) {
        if (!item_is_applicable(item, &t->pipeline, &t->problem))
            return false;

        for (size_t i = 0; i < item->table_count; i++) {
            Table *table = item_table(item, i);
            if (table->last_attempt != t->attempt_serial) {
                *APPEND(range->tables, range->table_count) = table;
                table->truncated = false;
            }
            table->truncated |= !item->table;
            table->last_attempt = t->attempt_serial;
            t->may_refuse_commit |= table->target->has_deferred_triggers;
            t->may_run_usercode |= table->target->may_run_usercode;
        }
    }
    return true;
}

static void send_position(Transactor *t, const Range *range, Lsn position)
{
    const Applier *applier = t->applier;
    const Transaction *last = NULL;

    if (applier->beside != LSN_NONE) {
        pipeline_send_form(
            &t->pipeline, &t->store_position,
            PARAMS(setting_text(applier->settings, SET_JOB), lsn_text(applier->beside).text,
                   lsn_text(applier->job.bookmark.position).text, lsn_text(position).text),
            NULL, (Expectation){.rows = (int64_t) applier->beside_count});
        return;
    }
    for (size_t i = 0; i < range->transaction_count; i++) {
        if (range->transactions[i].commit_lsn >= applier->job.bookmark.position)
            last = &range->transactions[i];
    }
    pipeline_send_form(&t->pipeline, &t->store_position,
                       PARAMS(setting_text(applier->settings, SET_JOB), lsn_text(position).text,
                              number_text(applier->header.timeline).text,
                              last ? timestamp_text(last->time).text : NULL,
                              lsn_text(applier->job.bookmark.position).text,
                              number_text(applier->job.generation).text,
                              last ? lsn_text(last->commit_lsn).text : NULL),
                       NULL, (Expectation){.rows = 1});
}

_Noreturn static void give_up(Transactor *t, const Transaction *transaction)
{
    roll_back_pieces(t);
    halt(t->applier, &t->problem, transaction->commit_lsn);
}

static bool commit(Transactor *t, const Range *range, Lsn position)
{
    Applier *applier = t->applier;

    if (!rechecks_pass(&t->rechecks, applier->target, &t->problem))
        give_up(t, range->last);

    /* Only a deferred trigger can refuse a commit, and then the answer decides what comes next. */
    if (!t->may_refuse_commit) {
        if (!t->unflushed)
            t->unflushed_since_ms = clock_ms();

        /* Rows are seen without waiting for the disk. A bare position is only for its receipt. */
        t->unflushed = (range->item_count > 0 || t->open) && time_to_flush(t) > 0;
        if (t->unflushed)
            pipeline_send(&t->pipeline, "SET LOCAL synchronous_commit = off", NO_PARAMS, ANY_COUNT);
        pipeline_send_commit(&t->pipeline, t->unflushed ? LSN_NONE : position);
    } else {
        pipeline_check(&t->pipeline, query_try(applier->target, "COMMIT", NO_PARAMS),
                       (Expectation){.rows = ANY_COUNT});
        if (t->pipeline.failed)
            return false;
        receipt_write(position);
    }

    Bookmark *bookmark = &applier->job.bookmark;
    for (size_t i = 0; i < range->transaction_count; i++) {
        if (range->transactions[i].commit_lsn >= bookmark->position) {
            applier->applied.transactions++;
            bookmark->last_commit = range->transactions[i].commit_lsn;
            bookmark->last_time = range->transactions[i].time;
        }
    }
    bookmark->position = position;
    close_transaction(t);
    if (position >= applier->work_due_at) {
        transactor_settle(t);
        follow_do_due_work(applier);
    }
    return true;
}

static void roll_back(Transactor *t, const Range *range)
{
    Conn *target = t->applier->target;
    const bool ended = PQtransactionStatus(target->pg) == PQTRANS_IDLE; /* by a failed COMMIT */

    packed_undo(range);
    explain_failure(&t->pipeline, range->items, range->item_count, &t->problem);
    log_debug("%s", t->problem.message);
    if (pipeline_was_too_large(&t->pipeline))
        breadth_narrow(&t->breadth, range);
    pipeline_reset(&t->pipeline);

    if (ended && t->open) {
        t->open = false;
        give_up(t, range->last);
    }
    if (!ended)
        query_run(target, t->open ? "ROLLBACK TO piece; RELEASE piece" : "ROLLBACK", NO_PARAMS);
    applier_check_job(t->applier);
    forget_target(t);
}

static bool write_range(Transactor *t, const Range *range, const Plan *plan, Lsn position)
{
    Pipeline *pipeline = &t->pipeline;
    const bool whole = range_is_whole(range);

    /* The first call asks the target, which no pipeline allows. */
    if (t->may_run_usercode && !pipeline->conn->enter_sql)
        pipeline_finish(pipeline);

    const char *enter_sql = t->may_run_usercode ? usercode_enter_sql(pipeline->conn) : NULL;

    pipeline->divisible = range->transaction_count > 1;
    pipeline_send(pipeline, t->open ? "SAVEPOINT piece" : "BEGIN", NO_PARAMS, ANY_COUNT);
    if (enter_sql)
        pipeline_send(pipeline, enter_sql, NO_PARAMS, ANY_COUNT);
    rechecks_send_early(&t->rechecks, pipeline, range);
    if (t->resolving)
        resolve_send(t->applier, pipeline, range);
    else
        readahead_write(&t->ahead, pipeline, range, plan);
    if (early_is_open(&t->early))
        early_advance(&t->early, t->applier, pipeline, range);
    else
        advance_send(pipeline, range);
    rechecks_send(&t->rechecks, pipeline, range);
    if (whole)
        send_position(t, range, position);
    else if (t->may_run_usercode)
        pipeline_send(pipeline, USERCODE_LEAVE, NO_PARAMS, ANY_COUNT);

    /* A wrong count is no error to the server, so nothing final may be queued behind it. */
    if (!rechecks_finish(&t->rechecks, pipeline, range) || (whole && !commit(t, range, position))) {
        roll_back(t, range);
        return false;
    }
    if (!whole) {
        if (t->open)
            pipeline_send(pipeline, "RELEASE piece", NO_PARAMS, ANY_COUNT);
        t->open = true;
    }

    for (size_t i = 0; i < range->item_count; i++) {
        uint64_t *count = plan ? &t->applier->applied.set_wise : &t->applier->applied.in_order;
        *count += range->items[i].table_count > 0;
    }
    return true;
}

/* Triggers must see every change in its turn, and deferred ones every commit. */
static bool triggers_allow(const Range *range, const Plan *plan)
{
    for (size_t i = 0; i < range->table_count; i++) {
        const TargetTable *target = range->tables[i]->target;

        if ((plan && target->has_triggers) ||
            (range->transaction_count > 1 && target->has_deferred_triggers))
            return false;
    }
    return true;
}

/* Tries transactions `from` up to `to`. On failure the target is as it was. */
static bool attempt(Transactor *t, size_t from, size_t to, const Plan *plan)
{
    const Lsn stored = t->applier->job.bookmark.position;
    Range range = batch_range(&t->batch, from, to);
    Lsn position = stored;

    for (size_t i = 0; i < range.transaction_count; i++)
        position = MAX(position, range.transactions[i].end_lsn);
    if (position == stored && range.last->commit_lsn < stored)
        return true;
    if (t->applier->outdated_timeline)
        die(PGS_EXIT_CONTINUITY, "the stream is from a timeline that the job has left behind");

    const bool done = list_tables(t, &range) && breadth_allows(&t->breadth, &range) &&
                      triggers_allow(&range, plan) && early_allows(&t->early, &t->batch, &range) &&
                      write_range(t, &range, plan, position);

    for (size_t i = 0; done && i < range.table_count; i++) {
        const TargetTable *target = range.tables[i]->target;
        if (target && target->statement_count > MOST_STATEMENTS_A_TABLE) {
            forget_target(t);
            t->early.spoilt = true;
        }
    }
    free(range.tables);
    return done;
}

/* The try before may have met a conflict, or only have had an outdated description of a table. */
static bool attempt_again(Transactor *t, size_t from, size_t to)
{
    pipeline_finish(&t->pipeline);
    t->resolving = resolve_is_wanted(t->applier);

    const bool done = (t->resolving || to - from == 1) && attempt(t, from, to, NULL);
    t->resolving = false;
    return done;
}

static void apply_in_order(Transactor *t, size_t first, size_t count)
{
    size_t width = count;

    for (size_t from = first; from < count;) {
        const size_t to = MIN(from + width, count);

        if (attempt(t, from, to, NULL) || attempt_again(t, from, to))
            from = to;
        else if (to - from > 1)
            width = (to - from) / 2;
        else
            give_up(t, &batch_transactions(&t->batch)[from]);
    }
}

/* The piece before it has opened the transaction. Whatever was known of the tables may change. */
static void apply_ddl(Transactor *t, const Transaction *transaction)
{
    const Frame frame = frame_at(t->batch.ddl);

    forget_target(t);
    rechecks_clear(&t->rechecks);
    if (!follow_ddl(t->applier, &frame, transaction->commit_lsn, &t->problem))
        give_up(t, transaction);
    if (t->applier->reading.unsettled)
        t->applier->work_due_at = LSN_NONE;
}

/* Reading the answers may bring in another notification, which no poll would then show. */
void transactor_heed_others(Transactor *t)
{
    const bool between = t->batch.open.commit_lsn == LSN_NONE;

    if (between && !t->open && undone_is_due(t->applier)) {
        transactor_settle(t);
        follow_do_due_work(t->applier);
    }
    while (applier_is_notified(t->applier) || (between && handover_is_due(t->applier))) {
        transactor_settle(t);
        applier_check_job(t->applier);
        if (between && handover_is_due(t->applier))
            handover_make(t->applier);
        if (io_ready(STDIN_FILENO, POLLIN))
            break;
    }
}

/* Returns the plan, unless it is not for these frames after all. */
static const Plan *read_batch(Transactor *t, Bytes frames, const Plan *plan)
{
    batch_read(&t->batch, t->applier, frames);
    if (traces_are_possible(t->applier, &t->batch)) {
        transactor_settle(t);
        traces_heed(t->applier, &t->batch);
    }
    t->in_backlog = frames.len >= BACKLOG_BATCH_SIZE;
    return plan && plan->count == batch_item_count(&t->batch) ? plan : NULL;
}

static void apply_early(Transactor *t, Bytes frames, const Plan *plan)
{
    Commit commit = {0};
    const bool commits = early_find_commit(frames, &commit);
    bool applied =
        !t->early.declined && early_holds(&t->early, t->applier, commits ? &commit : NULL);

    if (applied) {
        plan = read_batch(t, frames, plan);
        applied = !t->batch.ddl && attempt(t, 0, 1, plan);
        batch_clear(&t->batch);
    }
    if (!applied)
        let_go_of_early(t);
    if (commits) {
        log_debug("%s the early transaction committed at %s", applied ? "applied" : "declined",
                  lsn_text(commit.commit_lsn).text);
        transactor_abort(t);
        if (!applied)
            receipt_write_again(commit.end_lsn);
    }
}

static void apply_committed(Transactor *t, Bytes frames, const Plan *plan)
{
    plan = read_batch(t, frames, plan);

    const size_t count = batch_transaction_count(&t->batch);
    size_t from = 0;

    /* A transaction that is under way is finished first, hold or no hold. */
    for (size_t held = 0; (held = hold_find(t->applier, &t->batch, from + t->open)) < count;
         from = held) {
        apply_in_order(t, from, held);
        transactor_settle(t);
        hold_wait(t->applier);
    }
    if (count > 0 && !(plan && from == 0 && attempt(t, 0, count, plan)))
        apply_in_order(t, from, count);
    if (t->batch.ddl)
        apply_ddl(t, &batch_transactions(&t->batch)[count - 1]);
    batch_clear(&t->batch);
}

void transactor_apply(Transactor *t, Bytes frames, const Plan *plan, Meanwhile meanwhile)
{
    const Frame first = frame_at(frames.data);

    transactor_heed_others(t);
    if (first.kind == FRAME_EARLY_BEGIN) {
        transactor_settle(t);
        t->batch.open = begin_parse(&first);
        t->early =
            (Early){.assumed = t->batch.open.commit_lsn, .first_attempt = t->attempt_serial + 1};
    }
    t->pipeline.meanwhile = meanwhile;
    if (early_is_open(&t->early))
        apply_early(t, frames, plan);
    else
        apply_committed(t, frames, plan);
    t->pipeline.meanwhile = (Meanwhile){0};
}
