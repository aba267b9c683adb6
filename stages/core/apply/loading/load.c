#include "load.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/mem.h"
#include "cli/stage.h"
#include "cli/supervision.h"
#include "core/apply/rows/inspect.h"
#include "core/apply/rows/lax.h"
#include "core/apply/schema/follow.h"
#include "core/apply/schema/keep.h"
#include "format/receipt.h"
#include "pg/error.h"
#include "pg/query.h"
#include "pg/usercode.h"
#include "store/copies.h"
#include "store/steps.h"

enum {
    SMALLEST_TO_FREEZE = 1 << 20, /* below this, a new file costs more than it saves */
};

static const char *advice_for(const PGresult *result)
{
    if (error_is(result, "42501"))
        return "Grant the job's role that right on the target, then run again.";
    if (error_is(result, "42883") || error_is(result, "42P01") || error_is(result, "42704"))
        return "If the table uses a function that needs another search_path than the source's, "
               "give "
               "it that on the target with ALTER FUNCTION ... SET search_path, then run again.";
    return "Alter the table on the target so that it takes the source's rows, then run again.";
}

static void require_ok(Conn *target, PGresult *result, const Table *table)
{
    if (!result_is_ok(result))
        die_hint(error_exit_code(target, result, PGS_EXIT_CONFLICT), advice_for(result),
                 "could not copy into table \"%s\": %s", table->label,
                 result ? error_text_of_rows(result) : error_message(target, NULL));
}

/*
 * A table that has been in use is emptied with DELETE, so that its readers see the old rows until
 * the new ones commit. Returns true if the rows may be frozen.
 */
static bool make_way(Conn *target, const Table *table, bool filled, uint64_t size)
{
    if (filled)
        keep_table(target, table);

    const bool freeze = table->target->freezable && !filled && size >= SMALLEST_TO_FREEZE;
    char *sql = xsprintf("TRUNCATE %s", table->target->scan);
    PGresult *result = freeze ? usercode_try(target, sql) : delete_rows(target, table);

    require_ok(target, result, table);
    PQclear(result);
    free(sql);
    return freeze;
}

static void begin_piece(Loader *loader, const Frame *frame)
{
    Conn *target = loader->applier->target;
    const CopyBegin piece = loader->piece = copy_begin_parse(frame);
    Table *table = relation_lookup(&loader->applier->tables, piece.relation);
    const PieceOrder order = copies_find_piece(target, &piece);

    if (!order.wanted && piece.snapshot >= loader->applier->reading.position &&
        !tables_has(target, piece.relation))
        die_hint(PGS_EXIT_CONTINUITY, "Apply the snapshot's schema part first.",
                 "there is a gap: the rows of table \"%s\" came before its schema", table->label);

    loader->copying = order.wanted;
    if (loader->copying) {
        Problem problem = {0};
        if (!table_describe(table, target, &problem))
            die_hint(PGS_EXIT_CONFLICT, follow_advice(loader->applier, &problem), "%s",
                     problem.message);

        query_run(target, "BEGIN; SET LOCAL synchronous_commit = off", NO_PARAMS);
        if (table->target->may_run_usercode)
            query_run(target, usercode_enter_sql(target), NO_PARAMS);

        const bool freeze =
            order.pieces == 1 && make_way(target, table, order.filled, order.source_bytes);
        loader->stage = keep_open_stage(target, table);
        loader->copy = copyin_start_into(
            target, table, loader->stage ? loader->stage : table->target->name,
            (table->relation->binary ? COPY_BINARY : 0) | (freeze ? COPY_FREEZE : 0));
    }
}

static void require_no_conflicts(Conn *target, const Table *table)
{
    for (size_t i = 0; i < table->target->lax_count; i++) {
        char *sql = lax_find_any(&table->target->lax[i]);

        if (query_run(target, sql, NO_PARAMS) > 0)
            die_hint(PGS_EXIT_CONFLICT, advice_for(NULL), "could not copy into table \"%s\": %s",
                     table->label, table->target->lax[i].breach);
        free(sql);
    }
}

static void end_piece(Loader *loader, uint64_t rows)
{
    Conn *target = loader->applier->target;
    const Table *table = loader->copy.table;
    PGresult *result = copyin_finish(&loader->copy);

    require_ok(target, result, table);
    if ((uint64_t) result_count(result) != rows && !table->target->has_triggers)
        die(PGS_EXIT_DAMAGED, "table \"%s\" should have had %" PRIu64 " rows, and got %" PRId64,
            table->label, rows, result_count(result));
    PQclear(result);

    if (loader->stage) {
        result = keep_close_stage(target, table, loader->stage);
        require_ok(target, result, table);
        PQclear(result);
    }

    const PieceResult done = copies_finish_piece(target, &loader->piece, rows);
    if (done.completes) {
        require_no_conflicts(target, table);
        keep_release(target, table);
    }

    query_run(target, done.wanted ? "COMMIT" : "ROLLBACK", NO_PARAMS);
    if (done.completes) {
        log_debug("copied table \"%s\": %" PRIu64 " rows", table->label, done.table_rows);
        supervision_report(REPORT_COPY_DONE, 1, 0, NULL);
    }
}

static void leave_piece(Loader *loader, const Frame *frame)
{
    if (loader->copying && frame->kind == FRAME_COPY_END) {
        end_piece(loader, copy_end_parse(frame));
    } else if (loader->copying) {
        PQclear(copyin_finish(&loader->copy));
        query_run(loader->applier->target, "ROLLBACK", NO_PARAMS);
    }
    table_forget_target(relation_lookup(&loader->applier->tables, loader->piece.relation));
    free(loader->stage);
    loader->stage = NULL;
    loader->copying = false;
}

void loader_take(Loader *loader, const Frame *frame, FrameKind unit)
{
    if (frame->kind == FRAME_RELATION && unit != FRAME_COPY_BEGIN) {
        Table *replaced = applier_add_table(loader->applier, frame, LSN_NEVER);
        if (replaced && unit)
            die(PGS_EXIT_DAMAGED, "malformed stream: a schema describes a table twice");
        table_free(replaced);
    } else if (frame->kind == FRAME_SCHEMA_BEGIN || unit == FRAME_SCHEMA_BEGIN) {
        loader->saw_schema = true;
        definer_take(&loader->definer, loader->applier, frame);
    } else if (frame->kind == FRAME_COPY_BEGIN) {
        begin_piece(loader, frame);
    } else if (frame->kind == FRAME_ROWS) {
        if (loader->copying)
            copyin_tuples(&loader->copy, frame->payload);
    } else if (frame->kind == FRAME_COPY_END || (frame->kind == FRAME_ABORT && unit)) {
        leave_piece(loader, frame);
    } else if (!(frame_flags(frame->whole.data) & FRAME_OPTIONAL)) {
        die(PGS_EXIT_DAMAGED, "malformed stream: a snapshot holds a frame of kind 0x%02x",
            (unsigned) frame->kind);
    }
}

void loader_finish(Loader *loader)
{
    Conn *target = loader->applier->target;

    if (loader->saw_schema && !stop_is_requested())
        steps_run_due(target);

    /* Pieces commit without waiting for the disk. This commit waits for them all. */
    const Lsn position = job_flush(target);
    if (position != LSN_NONE)
        receipt_write(position);
    loader->saw_schema = false;
}
