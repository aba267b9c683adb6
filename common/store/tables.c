#include "store/tables.h"

#include "base/mem.h"
#include "pg/query.h"
#include "store/state.h"

#define LISTED "source_oid = ANY (string_to_array($2, ',')::oid[])"

/* Both streams lock these rows, and do so in one order. */
#define CATCHING_UP(condition)                                                                     \
    "job = $1 AND source_oid IN (SELECT source_oid FROM pgs.relation WHERE job = $1"               \
    " AND state = 'catching up' AND " condition " ORDER BY 1 FOR UPDATE)"

char tables_advance_sql[] = "UPDATE pgs.relation SET copied_at = $4 WHERE " CATCHING_UP(
    "copying_at = $2 AND copied_at = $3") " RETURNING pg_notify('" JOB_CHANNEL "', job)";

OidMap tables_read_positions(Conn *target, Lsn beside)
{
    PGresult *result =
        query(target,
              "SELECT source_oid, copied_at, CASE $2::pg_lsn WHEN '0/0'"
              "  THEN state = 'current' ELSE state = 'catching up' AND copying_at = $2"
              "  END FROM " SQL_TABLES " WHERE job = $1 AND ours ORDER BY 1",
              PARAMS(conn_job(target), lsn_text(beside).text));
    OidMap tables = {0};

    for (int row = 0; row < PQntuples(result); row++) {
        Lsn *position = xcalloc(1, sizeof *position);

        *position = result_bool(result, row, 2) ? result_lsn(result, row, 1) : LSN_NEVER;
        oidmap_put(&tables, result_oid(result, row, 0), position);
    }
    PQclear(result);
    return tables;
}

char *tables_find_unfinished(Conn *target)
{
    return query_text(target,
                      "SELECT schema_name || '.' || table_name FROM " SQL_TABLES
                      " WHERE job = $1 AND state <> 'current' ORDER BY state LIMIT 1",
                      PARAMS(conn_job(target)));
}

Lsn tables_whole_at(Conn *target)
{
    return query_lsn(target,
                     "SELECT max(CASE state WHEN 'current' THEN copied_at ELSE $2 END)"
                     " FROM pgs.relation WHERE job = $1",
                     PARAMS(conn_job(target), lsn_text(LSN_NEVER).text));
}

void tables_mark_waiting(Conn *target, const char *oids)
{
    query_run(target, "UPDATE pgs.relation SET " SQL_WAITS " WHERE job = $1 AND " LISTED,
              PARAMS(conn_job(target), oids));
}

void tables_give_up(Conn *target, const char *oids, Lsn position)
{
    query_run(target,
              "WITH unbegun AS (DELETE FROM pgs.relation WHERE job = $1 AND NOT ours AND " LISTED
              ")"
              "UPDATE pgs.relation SET state = 'current', copied_at = $3, beside = false"
              " WHERE job = $1 AND ours AND " LISTED,
              PARAMS(conn_job(target), oids, lsn_text(position).text));
}

bool tables_call_off(Conn *target, const char *oids, Lsn commit_lsn)
{
    return query_run(target,
                     "WITH astray AS (SELECT source_oid FROM pgs.relation WHERE job = $1 AND beside"
                     "  AND (state <> 'current' OR copied_at > $3))"
                     "UPDATE pgs.relation SET " SQL_WAITS " WHERE job = $1"
                     " AND source_oid IN (TABLE astray)"
                     " AND EXISTS (SELECT FROM astray WHERE $2::text IS NULL OR " LISTED ")",
                     PARAMS(conn_job(target), oids, lsn_text(commit_lsn).text)) > 0;
}

Handover tables_hand_over(Conn *target, Lsn position)
{
    static const char sql[] =
        "WITH taken AS (UPDATE pgs.relation SET state = 'current'"
        "  WHERE " CATCHING_UP(
            "copied_at >= $2") " RETURNING source_oid),"
                               " let_go AS (UPDATE pgs.relation SET copied_at = NULL"
                               "  WHERE job = $1 AND state = 'waiting' AND copied_at IS NOT NULL "
                               "RETURNING source_oid)"
                               "SELECT EXISTS (TABLE taken) OR EXISTS (TABLE let_go), "
                               "bool_or(state = 'waiting'),"
                               "  min(copied_at) FILTER (WHERE state = 'catching up' AND NOT "
                               "EXISTS (TABLE taken))"
                               " FROM pgs.relation WHERE job = $1";
    PGresult *result = query(target, sql, PARAMS(conn_job(target), lsn_text(position).text));
    const Handover handover = {result_bool(result, 0, 0), result_bool(result, 0, 1),
                               result_lsn(result, 0, 2)};

    PQclear(result);
    return handover;
}
