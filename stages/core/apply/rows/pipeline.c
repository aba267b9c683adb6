#include "pipeline.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/mem.h"
#include "format/receipt.h"
#include "pg/error.h"

/* libpq keeps both unsent queries and unread answers in memory. */
enum {
    MOST_QUEUED = 2048,
    MOST_QUEUED_BYTES = 4 << 20,
};

static void require_sent(const Pipeline *pipeline, int status)
{
    if (status != 1)
        error_die(pipeline->conn, NULL, "apply changes");
}

static bool make_room(Pipeline *pipeline)
{
    if (pipeline->copying || pipeline->queued >= MOST_QUEUED ||
        pipeline->queued_bytes >= MOST_QUEUED_BYTES)
        pipeline_finish(pipeline);
    if (!pipeline->failed && pipeline->queued == 0)
        require_sent(pipeline, PQenterPipelineMode(pipeline->conn->pg));
    return !pipeline->failed;
}

static void expect(Pipeline *pipeline, int status, Expectation expectation)
{
    require_sent(pipeline, status);
    if (!pipeline->queue)
        pipeline->queue = xcalloc(MOST_QUEUED + 1, sizeof *pipeline->queue);
    pipeline->queue[pipeline->queued++] = expectation;
}

void pipeline_send(Pipeline *pipeline, const char *sql, Params params, int64_t rows)
{
    if (make_room(pipeline))
        expect(pipeline,
               PQsendQueryParams(pipeline->conn->pg, sql, params.count, NULL, params.values, NULL,
                                 NULL, 0),
               (Expectation){.rows = rows});
}

void pipeline_send_query(Pipeline *pipeline, const char *sql, Expectation expectation)
{
    if (make_room(pipeline))
        expect(pipeline, PQsendQueryParams(pipeline->conn->pg, sql, 0, NULL, NULL, NULL, NULL, 0),
               expectation);
}

void pipeline_send_form(Pipeline *pipeline, Form *form, Params params, const int *lengths,
                        Expectation expectation)
{
    static uint64_t serial;
    static int is_binary[2 * MAX_COLUMNS];
    PGconn *pg = pipeline->conn->pg;

    if (!make_room(pipeline))
        return;
    if (!form->name[0]) {
        (void) snprintf(form->name, sizeof form->name, "s%" PRIu64, ++serial);
        pipeline->prepared++;
        log_debug("preparing %s", form->sql);
        expect(pipeline, PQsendPrepare(pg, form->name, form->sql, 0, NULL),
               (Expectation){.rows = ANY_COUNT,
                             .statement = expectation.statement,
                             .frame = expectation.frame,
                             .prepares = form});
    }

    for (int i = 0; lengths && i < params.count; i++) {
        is_binary[i] = lengths[i] > 0;
        pipeline->queued_bytes += (size_t) lengths[i];
    }
    expect(pipeline,
           PQsendQueryPrepared(pg, form->name, params.count, params.values, lengths,
                               lengths ? is_binary : NULL, 0),
           expectation);
}

void pipeline_send_commit(Pipeline *pipeline, Lsn position)
{
    pipeline_send(pipeline, "COMMIT", NO_PARAMS, ANY_COUNT);
    pipeline->queue[pipeline->queued - 1].is_commit = true;
    pipeline->queue[pipeline->queued - 1].receipt = position;
    require_sent(pipeline, PQsendFlushRequest(pipeline->conn->pg));
    pipeline_flush(pipeline);
}

void pipeline_expect_copy(Pipeline *pipeline, Expectation expectation)
{
    expect(pipeline, 1, expectation);
    pipeline->copying = true;
}

void pipeline_flush(Pipeline *pipeline)
{
    require_sent(pipeline, PQflush(pipeline->conn->pg) == 0);
}

void pipeline_check(Pipeline *pipeline, PGresult *result, Expectation expectation)
{
    const bool ok = result_is_ok(result);
    const int64_t rows = pipeline->found > 0 ? pipeline->found : ok ? result_count(result) : 0;

    /* The next statement may have to be prepared first. */
    if (expectation.rows != ANY_COUNT)
        pipeline->found = expectation.rows == COUNT_FOR_NEXT ? rows : 0;
    if (expectation.finds_none)
        *expectation.finds_none = rows == 0;
    if (expectation.prepares && !ok)
        expectation.prepares->name[0] = '\0';
    if (expectation.is_commit && (!ok || pipeline->failed))
        error_die(pipeline->conn, result, "commit");
    if (expectation.receipt != LSN_NONE)
        receipt_write(expectation.receipt);
    if (pipeline->failed || (ok && (expectation.rows < 0 || expectation.rows == rows))) {
        PQclear(result);
        return;
    }
    if (!ok && error_is_transient(pipeline->conn, result) &&
        !(pipeline->divisible && error_is(result, OUT_OF_MEMORY)))
        error_die(pipeline->conn, result, "apply changes");

    pipeline->failed = true;
    pipeline->unmet = expectation;
    pipeline->rows = rows;
    if (ok)
        PQclear(result);
    else
        pipeline->error = result;
}

static PGresult *await_result(Pipeline *pipeline)
{
    PGconn *pg = pipeline->conn->pg;
    Meanwhile *meanwhile = &pipeline->meanwhile;

    while (meanwhile->work && PQisBusy(pg)) {
        if (!meanwhile->work(meanwhile->context, PQsocket(pg)) || !PQconsumeInput(pg))
            meanwhile->work = NULL;
    }
    return PQgetResult(pg);
}

bool pipeline_finish(Pipeline *pipeline)
{
    PGconn *pg = pipeline->conn->pg;

    if (pipeline->queued == 0)
        return !pipeline->failed;

    if (!pipeline->copying)
        require_sent(pipeline, PQpipelineSync(pg));
    for (size_t i = 0; i < pipeline->queued; i++) {
        pipeline_check(pipeline, await_result(pipeline), pipeline->queue[i]);
        PQclear(PQgetResult(pg)); /* the NULL after each statement's result */
    }
    if (!pipeline->copying) {
        PGresult *sync = PQgetResult(pg);

        if (PQresultStatus(sync) != PGRES_PIPELINE_SYNC)
            error_die(pipeline->conn, NULL, "apply changes");
        PQclear(sync);
        require_sent(pipeline, PQexitPipelineMode(pg));
    }
    pipeline->queued = pipeline->queued_bytes = 0;
    pipeline->copying = false;
    return !pipeline->failed;
}

bool pipeline_was_too_large(const Pipeline *pipeline)
{
    return error_is(pipeline->error, OUT_OF_MEMORY);
}

void pipeline_reset(Pipeline *pipeline)
{
    PQclear(pipeline->error);
    pipeline->error = NULL;
    pipeline->found = 0;
    pipeline->failed = false;
}
