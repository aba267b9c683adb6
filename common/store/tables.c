#include "store/tables.h"

#include <stdlib.h>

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
                     " FROM pgs.relation WHERE job = $1 AND (state = 'current' OR NOT EXISTS ("
                     "  SELECT FROM pgs.object WHERE id = 'pg_class/' || source_oid AND job = $1"
                     "   AND wanted IS NULL AND applied IS NOT NULL))",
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

bool tables_have_all_rows_of(Conn *target, const char *root)
{
    char *sql =
        xsprintf("SELECT FROM %s WHERE NOT tableoid = ANY (ARRAY(SELECT found::oid"
                 " FROM pgs.relation, to_regclass(format('%%I.%%I', schema_name, table_name))"
                 "  found WHERE job = $1 AND ours AND found IS NOT NULL)) LIMIT 1",
                 root);
    const bool all = query_run(target, sql, PARAMS(conn_job(target))) == 0;

    free(sql);
    return all;
}

bool tables_has(Conn *target, uint32_t oid)
{
    return query_run(target, "SELECT FROM pgs.relation WHERE job = $1 AND source_oid = $2",
                     PARAMS(conn_job(target), number_text(oid).text)) > 0;
}

void tables_mark_current(Conn *target, uint32_t oid, Lsn position)
{
    query_run(target,
              "UPDATE pgs.relation SET state = 'current', copied_at = $3"
              " WHERE job = $1 AND source_oid = $2",
              PARAMS(conn_job(target), number_text(oid).text, lsn_text(position).text));
}

void tables_displace_namesakes(Conn *target, const Relation *relation)
{
    query_run(target,
              "UPDATE pgs.relation SET " SQL_WAITS " WHERE job = $1"
              " AND source_oid <> $2 AND schema_name = $3 AND table_name = $4",
              PARAMS(conn_job(target), number_text(relation->oid).text, relation->schema,
                     relation->name));
}

void tables_remove(Conn *target, uint32_t oid)
{
    query_run(target, "DELETE FROM pgs.relation WHERE job = $1 AND source_oid = $2",
              PARAMS(conn_job(target), number_text(oid).text));
}

char *tables_read_patterns(Conn *target)
{
    return query_text(target, "SELECT tables FROM pgs.job WHERE name = $1",
                      PARAMS(conn_job(target)));
}

char *tables_list_oids(Conn *target)
{
    return query_text(
        target,
        "SELECT coalesce(string_agg(source_oid::text, ','), '') FROM pgs.relation WHERE job = $1",
        PARAMS(conn_job(target)));
}

PGresult *tables_list_on_target(Conn *target)
{
    return query(
        target,
        "SELECT source_oid, schema_name || '.' || table_name,"
        "  CASE relkind WHEN 'p' THEN '' WHEN 'r' THEN 'ONLY ' END || c.oid::regclass FROM "
        "pgs.relation"
        " LEFT JOIN pg_class c ON c.oid = to_regclass(format('%I.%I', schema_name, table_name))"
        " WHERE job = $1 ORDER BY 2",
        PARAMS(conn_job(target)));
}

PGresult *tables_list_stale_below(Conn *target, const char *handle, const json_t *above)
{
    char *roots = description_text(above);
    PGresult *tables =
        query(target,
              "WITH RECURSIVE below (t) AS (SELECT to_regclass($2)::oid"
              "  UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = t)"
              "SELECT t::regclass, source_oid FROM below JOIN pg_class c ON c.oid = t, LATERAL ("
              "  SELECT source_oid"
              "  FROM pgs.relation, to_regclass(format('%I.%I', schema_name, table_name)) stale"
              "  WHERE job = $1 AND state <> 'current'"
              "   AND (stale = t OR stale IN (SELECT pg_partition_ancestors(t))"
              "    OR $3::jsonb ? ('pg_class/' || source_oid)) ORDER BY stale = t LIMIT 1) copy"
              " WHERE relkind = 'r'",
              PARAMS(conn_job(target), handle, roots));

    free(roots);
    return tables;
}
