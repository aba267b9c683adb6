/* What `status` is told of a job on a target. Columns that a version lacks are read through JSON.
 */
#include "cli/output.h"
#include "pg/query.h"
#include "store/backend.h"
#include "store/tables.h"

#define ISO_TIME "'YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"'"

static const char job_sql[] =
    "SELECT json_build_object('last_commit_at', to_char(commit_time, " ISO_TIME "),"
    "  'cutover_at', to_char(cutover_at, " ISO_TIME "),"
    "  'lag_seconds',"
    "   greatest(round(extract(epoch FROM now() - coalesce(current_at, created_at)), 3), 0),"
    "  'steps_left', (SELECT count(*) FROM pgs.step WHERE job = name),"
    "  'waits_for', j->'waits_for',"
    "  'cut_short', j->>'cutover_step' IS NOT NULL AND NOT EXISTS (" SQL_CUTOVERS "),"
    "  'last_error', CASE WHEN error IS NOT NULL THEN json_build_object("
    "    'at', to_char(error_at, " ISO_TIME "), 'exit_code', error_code, 'message', error,"
    "    'commit_lsn', CASE WHEN position <= failed_lsn THEN failed_lsn END,"
    "    'hint', j->'error_hint') END,"
    "  'stopped_by', CASE WHEN error_at >= updated_at AND error_code <> 75 THEN error_code END)"
    " FROM pgs.job r, to_jsonb(r) j WHERE name = $1";

/* Rows on their way in show only to the role that copies them, and to pg_read_all_stats. */
static const char tables_sql[] =
    "SELECT json_build_object('tables', coalesce(json_agg(json_build_object("
    "  'oid', source_oid::int8, 'schema', schema_name, 'table', table_name, 'state',"
    "  CASE WHEN state = 'current' THEN 'copied' WHEN state = 'catching up' OR arriving IS NOT NULL"
    "   OR (copied_rows > 0 AND copying_at IS NOT NULL) THEN 'copying' ELSE 'waiting' END,"
    "  'copied_rows', CASE WHEN copying_at IS NULL AND state <> 'current' THEN 0"
    "   ELSE copied_rows + coalesce(arriving, 0) END, 'source_bytes', source_bytes)"
    "  ORDER BY schema_name, table_name), '[]'))"
    " FROM " SQL_TABLES " LEFT JOIN (SELECT nspname, relname, sum(tuples_processed)"
    "   FROM pg_stat_progress_copy JOIN pg_class c ON c.oid = relid"
    "    JOIN pg_namespace n ON n.oid = relnamespace"
    "   WHERE datname = current_database() AND command = 'COPY FROM' GROUP BY 1, 2)"
    "  AS p (nspname, relname, arriving)"
    "  ON (nspname, relname) = (schema_name, table_name) AND copied_at IS NULL"
    " WHERE job = $1";

/* Whoever waits for a row holds a lock on its tuple. A prepared transaction has the process id 0.
 */
static const char blocked_sql[] =
    "WITH locks AS MATERIALIZED (TABLE pg_locks)"
    "SELECT json_build_object('blocked', json_build_object("
    "  'seconds', floor(extract(epoch FROM now() - waitstart)),"
    "  'table', coalesce(relation, (SELECT min(t.relation) FROM locks t"
    "    WHERE t.pid = w.pid AND t.locktype = 'tuple'))::regclass,"
    "  'by', ARRAY(SELECT json_build_object('pid', b, 'role', usename)"
    "    FROM unnest(pg_blocking_pids(w.pid)) b LEFT JOIN pg_stat_activity a ON a.pid = b)))"
    " FROM locks w WHERE waitstart < now() - interval '3 s' AND pid IN (" SQL_APPLIERS ")"
    " ORDER BY waitstart LIMIT 1";

static const char omissions_sql[] =
    "SELECT json_build_object('left_undone', coalesce(json_agg(json_build_object('object', object,"
    "  'reason', reason, 'repair', rtrim(sql, E'; \\n')) ORDER BY object, sql), '[]'))"
    " FROM pgs.omission WHERE job = $1";

static const char conflicts_sql[] =
    "SELECT json_build_object('conflicts', count(*) FILTER (WHERE resolution <> 'skipped'),"
    "  'skipped_changes', count(*) FILTER (WHERE resolution = 'skipped'))"
    " FROM pgs.conflict WHERE job = $1";

json_t *target_backend_report(Store *store, const Job *job)
{
    static const struct {
        const char *sql;
        const char *needs; /* a table that older versions lack */
    } parts[] = {{job_sql, NULL},
                 {tables_sql, NULL},
                 {blocked_sql, NULL},
                 {omissions_sql, "pgs.omission"},
                 {conflicts_sql, "pgs.conflict"}};
    json_t *report = json_pack("{so s[] si si}", "skipped", store->backend->read_skips(store),
                               "left_undone", "conflicts", 0, "skipped_changes", 0);

    (void) job;
    for (size_t i = 0; i < LENGTH(parts); i++) {
        if (parts[i].needs && !query_is_true(store->conn, "SELECT to_regclass($1) IS NOT NULL",
                                             PARAMS(parts[i].needs)))
            continue;

        PGresult *result =
            query(store->conn, parts[i].sql, PARAMS(setting_text(store->settings, SET_JOB)));

        if (PQntuples(result) > 0) {
            json_t *text = output_text(PQgetvalue(result, 0, 0));

            json_object_update_new(report, json_loads(json_string_value(text), 0, NULL));
            json_decref(text);
        }
        PQclear(result);
    }
    return report;
}
