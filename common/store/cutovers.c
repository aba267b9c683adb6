#include "store/cutovers.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "pg/query.h"
#include "store/state.h"
#include "store/tables.h"

char *cutovers_find_commit_since(Conn *target, const char *time)
{
    return query_text(target,
                      "SELECT commit_time FROM pgs.job WHERE name = $1 AND commit_time >= $2",
                      PARAMS(conn_job(target), time));
}

PGresult *cutovers_list_skipped(Conn *target)
{
    return query(target, "SELECT commit_lsn FROM pgs.skipped WHERE job = $1 ORDER BY commit_lsn",
                 PARAMS(conn_job(target)));
}

bool cutovers_lock(Conn *target, int64_t wait_ms)
{
    PGresult *result = query_try(target,
                                 "SELECT pg_advisory_lock(" CUTOVER_LOCK ")"
                                 " FROM set_config('lock_timeout', $2, true)",
                                 PARAMS(conn_job(target), number_text((uint64_t) wait_ms).text));
    const bool locked = result_is_ok(result);

    if (!locked && !error_is(result, "55P03"))
        error_die(target, result, "lock the job");
    PQclear(result);
    return locked;
}

void cutovers_mark(Conn *target, const char *time)
{
    query_run(target,
              "UPDATE pgs.job SET cutover_at = $2, cutover_snapshot = pg_current_snapshot()"
              " WHERE name = $1 AND cutover_at IS NULL",
              PARAMS(conn_job(target), time));
}

bool cutovers_is_latest(Conn *target)
{
    return query_is_true(
        target,
        "SELECT cutover_at > coalesce(commit_time, '-infinity') FROM pgs.job WHERE name = $1",
        PARAMS(conn_job(target)));
}

char *cutovers_read_snapshot(Conn *target)
{
    return query_text(target, "SELECT cutover_snapshot FROM pgs.job WHERE name = $1",
                      PARAMS(conn_job(target)));
}

void cutovers_undo(Conn *target, const char *written)
{
    query_run(target,
              "WITH due AS (UPDATE pgs.relation SET " SQL_WAITS
              "  WHERE job = $1 AND source_oid = ANY (string_to_array($2, ',')::oid[]))"
              "UPDATE pgs.job SET cutover_at = NULL, cutover_snapshot = NULL, reverse_from = NULL,"
              " cutover_step = NULL WHERE name = $1",
              PARAMS(conn_job(target), written));
}

Carried cutovers_read_carried(Conn *target, const char *kind, const char *name)
{
    PGresult *result = query(target,
                             "SELECT source_digest, target_digest FROM pgs.carried"
                             " WHERE job = $1 AND kind = $2 AND name = $3",
                             PARAMS(conn_job(target), kind, name));
    Carried carried = {0};

    if (PQntuples(result) > 0)
        carried = (Carried){result_copy(result, 0, 0), result_copy(result, 0, 1)};
    PQclear(result);
    return carried;
}

void cutovers_note_carried(Conn *target, const char *kind, const char *name,
                           const char *source_digest, const char *target_digest)
{
    query_run(target,
              "INSERT INTO pgs.carried VALUES ($1, $2, $3, $4, $5) ON CONFLICT (job, kind, name)"
              " DO UPDATE SET source_digest = $4, target_digest = $5",
              PARAMS(conn_job(target), kind, name, source_digest, target_digest));
}

void cutovers_prune_carried(Conn *target, const char *kind, const char *kept, const char *removal)
{
    char *sql = xsprintf(
        "WITH gone AS (DELETE FROM pgs.carried WHERE job = $1 AND kind = $2"
        "  AND name NOT IN (SELECT string_to_table($3, ',')) RETURNING name, target_digest) %s",
        removal);

    query_run(target, sql, PARAMS(conn_job(target), kind, kept));
    free(sql);
}
