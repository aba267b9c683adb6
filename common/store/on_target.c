/* The backend of a job whose sink is a database: the schema "pgs" there. */
#include <stdlib.h>

#include "base/hint.h"
#include "base/mem.h"
#include "pg/query.h"
#include "store/backend.h"
#include "store/conflicts.h"
#include "store/state.h"
#include "store/store.h"
#include "store/tables.h"

static bool claim(Store *store, int64_t wait_ms)
{
    return job_lock(store->conn, wait_ms);
}

static bool is_claimed(Store *store)
{
    return job_is_locked(store->conn);
}

static Job read_job(Store *store)
{
    return job_read(store->conn);
}

static void begin(Store *store, const Header *header)
{
    job_register(store->conn, header);
}

static void forget(Store *store)
{
    job_forget(store->conn);
}

static json_t *load_reading(Store *store)
{
    return job_load_reading(store->conn);
}

/* The target's schema has not moved, so the position and the mode stay as they are. */
static void keep_reading(Store *store, const json_t *reading)
{
    query_run(
        store->conn, "UPDATE " SQL_READINGS " SET " SQL_FINGERPRINTS " = $2 WHERE job = $1",
        PARAMS(setting_text(store->settings, SET_JOB), field_text(reading, KEY_FINGERPRINTS)));
}

static OidMap read_tables(Store *store)
{
    PGresult *result = query(store->conn,
                             "SELECT source_oid, schema_name, table_name, state, ours, filled,"
                             " copied_at, copying_at FROM " SQL_TABLES " WHERE job = $1 ORDER BY 1",
                             PARAMS(setting_text(store->settings, SET_JOB)));
    OidMap tables = {0};

    for (int row = 0; row < PQntuples(result); row++) {
        StoredTable *table = xcalloc(1, sizeof *table);

        *table = (StoredTable){.schema = result_copy(result, row, 1),
                               .name = result_copy(result, row, 2),
                               .state = table_state_named(PQgetvalue(result, row, 3)),
                               .ours = result_bool(result, row, 4),
                               .filled = result_bool(result, row, 5),
                               .copied_at = result_lsn(result, row, 6),
                               .copying_at = result_lsn(result, row, 7)};
        oidmap_put(&tables, result_oid(result, row, 0), table);
    }
    PQclear(result);
    return tables;
}

/* A stream may be applying a table's changes, and says that it has stopped by clearing copied_at.
 */
static void request_copies(Store *store, const OidMap *tables)
{
    job_migrate(store->conn);
    query_run(store->conn, "BEGIN", NO_PARAMS);
    if (query_run(store->conn,
                  "SELECT FROM pgs.job WHERE name = $1 AND cutover_at IS NULL FOR SHARE",
                  PARAMS(setting_text(store->settings, SET_JOB))) == 0)
        die(PGS_EXIT_CONTINUITY, "job \"%s\" has been cut over or removed",
            setting_text(store->settings, SET_JOB));
    for (size_t i = 0; i < tables->count; i++) {
        const StoredTable *table = tables->entries[i].value;

        query_run(store->conn,
                  "INSERT INTO pgs.relation AS r (job, source_oid, schema_name, table_name, ours,"
                  "  filled) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (job, source_oid)"
                  " DO UPDATE SET state = 'waiting', copying_at = NULL, beside = false,"
                  "  ours = r.ours OR $5, filled = CASE WHEN r.ours THEN r.filled ELSE $6 END",
                  PARAMS(setting_text(store->settings, SET_JOB),
                         number_text(tables->entries[i].oid).text, table->schema, table->name,
                         table->ours ? "t" : "f", table->filled ? "t" : "f"));
    }
    job_notify(store->conn);
    query_run(store->conn, "COMMIT", NO_PARAMS);
}

static size_t move_tables(Store *store, const char *tables, TableState from, TableState to,
                          Lsn snapshot)
{
    const int64_t moved =
        query_run(store->conn,
                  "UPDATE pgs.relation SET state = $4, beside = $4 IN ('copying', 'catching up'),"
                  "  copied_at = CASE WHEN $4 IN ('catching up', 'current') THEN $5::pg_lsn END,"
                  "  copying_at = CASE $4 WHEN 'catching up' THEN copying_at END"
                  " WHERE job = $1 AND state = $3 AND (beside OR state = 'waiting')"
                  "  AND ($2::text IS NULL OR source_oid = ANY (string_to_array($2, ',')::oid[]))"
                  "  AND CASE $4 WHEN 'copying' THEN copied_at IS NULL"
                  "   WHEN 'catching up' THEN copying_at = $5 AND cardinality(pieces_done) = pieces"
                  "   ELSE true END",
                  PARAMS(setting_text(store->settings, SET_JOB), tables, table_state_names[from],
                         table_state_names[to], lsn_text(snapshot).text));

    if (moved > 0)
        job_notify(store->conn);
    return (size_t) moved;
}

static void note_failure(Store *store, const Failure *failure)
{
    job_migrate(store->conn);
    if (!job_note_failure(store->conn, failure, LSN_NONE))
        die(PGS_EXIT_TRANSIENT, "could not note the failure on the target");
}

static void note_wait(Store *store, const char *reason)
{
    query_run(store->conn,
              "UPDATE pgs.job SET waits_for = $2 WHERE name = $1 AND waits_for IS DISTINCT FROM $2",
              PARAMS(setting_text(store->settings, SET_JOB), reason));
}

static json_t *read_skips(Store *store)
{
    char *text = query_text(
        store->conn,
        "SELECT to_json(ARRAY(SELECT commit_lsn FROM pgs.skipped WHERE job = $1 ORDER BY 1))",
        PARAMS(setting_text(store->settings, SET_JOB)));
    json_t *skips = json_loads(text, 0, NULL);

    free(text);
    return skips;
}

/* Locks the job, in a transaction that the caller commits. */
static void require_stopped_by(Store *store, Lsn lsn)
{
    const char *job = setting_text(store->settings, SET_JOB);

    query_run(store->conn, "BEGIN", NO_PARAMS);
    const Lsn failed = query_lsn(
        store->conn,
        "SELECT failed_lsn FROM pgs.job WHERE name = $1 AND position <= failed_lsn FOR UPDATE",
        PARAMS(job));

    if (failed == LSN_NONE)
        die_hint(PGS_EXIT_USAGE, for_job("\"pgs status\" shows the job's state."),
                 "cannot skip %s: no transaction has stopped job \"%s\"", lsn_text(lsn).text, job);
    if (failed != lsn)
        die_hint(PGS_EXIT_USAGE, "Give the position that the error names.",
                 "cannot skip %s: job \"%s\" was stopped by the transaction at %s",
                 lsn_text(lsn).text, job, lsn_text(failed).text);
}

bool store_skip_change(Store *store, Lsn commit_lsn)
{
    require_stopped_by(store, commit_lsn);

    const bool is_new = conflicts_allow_skip(store->conn, commit_lsn);
    query_run(store->conn, "COMMIT", NO_PARAMS);
    return is_new;
}

/*
 * Everything before that transaction is on the target, and a stream leaves out whatever commits
 * before the job's position. So it is enough to move the position one byte past its commit.
 */
static void skip(Store *store, Lsn lsn)
{
    require_stopped_by(store, lsn);
    query_run(store->conn,
              "WITH moved AS (UPDATE pgs.job SET position = failed_lsn + 1, updated_at = now()"
              "  WHERE name = $1 RETURNING name, failed_lsn, error)"
              "INSERT INTO pgs.skipped (job, commit_lsn, error) TABLE moved",
              PARAMS(conn_job(store->conn)));
    query_run(store->conn, "COMMIT", NO_PARAMS);
}

const Backend target_backend = {
    .claim = claim,
    .is_claimed = is_claimed,
    .poll = backend_poll_session,
    .read = read_job,
    .begin = begin,
    .forget = forget,
    .load_reading = load_reading,
    .keep_reading = keep_reading,
    .read_tables = read_tables,
    .request_copies = request_copies,
    .move_tables = move_tables,
    .note_failure = note_failure,
    .note_wait = note_wait,
    .report = target_backend_report,
    .read_skips = read_skips,
    .skip = skip,
};
