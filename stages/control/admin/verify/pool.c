#include "pool.h"

#include <stdlib.h>

#include "base/io.h"
#include "base/mem.h"
#include "job/control.h"
#include "pg/connect.h"
#include "pg/error.h"
#include "pg/query.h"
#include "source/export.h"
#include "source/source.h"
#include "store/position.h"

#define SQL_READY "SET timezone = 'UTC'; SAVEPOINT unlocked"

/* Returns the position that the session sees. */
static Lsn begin(const Lane *lane, const Export *export)
{
    Lsn position = export->lsn;

    if (lane->side == SOURCE) {
        export_begin(export, lane->conn);
    } else {
        query_run(lane->conn, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", NO_PARAMS);
        position = position_read(lane->conn);
    }
    query_run(lane->conn, SQL_READY, NO_PARAMS);
    return position;
}

/* The planner expands such functions. Both sides get the same path, so that names print alike. */
static bool indexes_call_sql(Conn *source)
{
    return query_is_true(
        source,
        "SELECT true FROM pg_proc p JOIN pg_depend ON refobjid = p.oid"
        " WHERE p.oid >= 16384 AND prolang = 14 AND refclassid = p.tableoid"
        "  AND classid IN ('pg_class'::regclass, 'pg_statistic_ext'::regclass) LIMIT 1",
        NO_PARAMS);
}

static void open_lanes(Pool *pool, Conn *source, size_t width)
{
    char *path = indexes_call_sql(source) ? source_read_path(source) : NULL;

    *pool = (Pool){.settings = source->settings};
    for (size_t i = 0; i < width * SIDES; i++) {
        const Side side = (Side) (i % SIDES);
        Conn *conn = conn_open(pool->settings, side == SOURCE ? CONN_SOURCE : CONN_TARGET);

        if (side == TARGET)
            conn_pair(source, conn);
        if (path)
            query_run(conn,
                      "SELECT set_config('search_path', concat('pg_catalog, ', $1::text), false)",
                      PARAMS(path));
        *APPEND(pool->lanes, pool->count) = (Lane){conn, side, NULL};
    }
    free(path);
}

void pool_open_as_they_stand(Pool *pool, Conn *source, size_t width)
{
    open_lanes(pool, source, width);
    pool->position = query_lsn(source, "SELECT " SQL_END_OF_LOG, NO_PARAMS);
    for (size_t i = 0; i < pool->count; i++)
        query_run(pool->lanes[i].conn,
                  "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT;" SQL_READY, NO_PARAMS);
}

/*
 * Only a new slot gives a snapshot whose position is known, and only afterwards. So the job is held
 * where it is while the slot is made, then let on as far as the snapshot. It catches up first, so
 * that the hold is short.
 */
bool pool_open(Pool *pool, Conn *source, Conn *target, size_t width)
{
    char *encoding = xstrdup(PQparameterStatus(source->pg, "client_encoding"));
    bool stuck = !job_try_reach(target, source_mark_now(source));
    Lsn astray = LSN_NONE; /* what a session sees in place of the snapshot's position */

    open_lanes(pool, source, width);
    job_hold(target, source_mark_now(source));
    Export export = export_create(source, false);
    conn_set_encoding(source, encoding);
    job_hold(target, export.lsn);
    source_mark_now(source); /* has the stream tell of its position at once */
    stuck = stuck || !job_try_reach(target, export.lsn);

    for (size_t i = 0; i < pool->count; i++) {
        const Lsn seen = begin(&pool->lanes[i], &export);

        if (seen != export.lsn)
            astray = seen;
    }
    job_release(target);

    pool->position = export.lsn;
    pool->stuck_at = stuck ? astray : LSN_NONE;
    export_close(&export);
    free(encoding);
    return stuck || astray == LSN_NONE;
}

void pool_close(Pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        conn_close(pool->lanes[i].conn);
    free(pool->lanes);
}

static void start(Lane *lane, Task *task)
{
    char *sql = xsprintf("SET LOCAL max_parallel_workers_per_gather = %d; %s; ROLLBACK TO unlocked",
                         task->workers, task->sql);

    lane->task = task;
    if (!PQsendQuery(lane->conn->pg, sql))
        error_die(lane->conn, NULL, "compare rows");
    free(sql);
}

static void collect(Lane *lane)
{
    PGconn *pg = lane->conn->pg;

    if (!PQconsumeInput(pg))
        error_die(lane->conn, NULL, "compare rows");

    while (lane->task && !PQisBusy(pg)) {
        PGresult *result = PQgetResult(pg);

        if (!result)
            lane->task = NULL;
        else if (PQresultStatus(result) == PGRES_TUPLES_OK)
            lane->task->result = result;
        else if (result_is_ok(result) || error_is(result, "42P01") || error_is(result, "42703"))
            PQclear(result);
        else
            error_die(lane->conn, result, "compare rows");
    }
    if (!lane->task && PQtransactionStatus(pg) == PQTRANS_INERROR)
        query_run(lane->conn, "ROLLBACK TO unlocked", NO_PARAMS);
}

void pool_run(Pool *pool, Task *tasks, size_t count)
{
    struct pollfd *fds = xcalloc(pool->count, sizeof *fds);
    size_t next[SIDES] = {0};

    for (bool busy = true; busy;) {
        busy = false;
        for (size_t i = 0; i < pool->count; i++) {
            Lane *lane = &pool->lanes[i];

            if (fds[i].revents)
                collect(lane);
            for (size_t *at = &next[lane->side]; !lane->task && *at < count; ++*at) {
                if (tasks[*at].side == lane->side)
                    start(lane, &tasks[*at]);
            }
            fds[i] = (struct pollfd){lane->task ? PQsocket(lane->conn->pg) : -1, POLLIN, 0};
            busy |= lane->task != NULL;
        }
        if (busy)
            io_poll(fds, pool->count, -1);
    }
    free(fds);
}

void task_free(Task *task)
{
    free(task->sql);
    PQclear(task->result);
}
