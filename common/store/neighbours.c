#include "store/neighbours.h"

#include "pg/query.h"
#include "store/shards.h"

/* The databases whose changes the job `j` brings, each as "system/database". */
#define ORIGINS                                                                                    \
    "LATERAL (SELECT concat(source_system, '/', source_database)"                                  \
    " UNION SELECT jsonb_array_elements_text(nullif(to_jsonb(j)->'upstream', 'null'))) o (origin)"

/* It brings any: it has not been cut over, and does not wait for a cutover. */
#define IS_LIVE "cutover_at IS NULL AND to_jsonb(j)->>'dormant' IS DISTINCT FROM 'true'"

static const char rivals_sql[] = SQL_KIN
    "SELECT DISTINCT ON (place) label, job, cutover_at IS NOT NULL FROM kin"
    " JOIN pgs.relation USING (schema_name, table_name) JOIN pgs.job j ON name = job,"
    "  concat(to_jsonb(j)->>'shard') AS theirs WHERE job <> $3"
    "  AND (split_part(theirs, '=', 1) = split_part($4, '=', 1) AND theirs <> $4) IS NOT TRUE"
    " ORDER BY place, cutover_at";

static const char origins_sql[] = SQL_KIN
    "SELECT min(label), job, split_part(origin, '/', 1), split_part(origin, '/', 2) FROM kin"
    " JOIN pgs.relation USING (schema_name, table_name) JOIN pgs.job j ON name = job, " ORIGINS
    " WHERE " IS_LIVE " AND place = ANY ($3) GROUP BY job, origin ORDER BY 1";

Access neighbours_access(Conn *conn)
{
    PGresult *result = query(conn,
                             "SELECT has_schema_privilege(n.oid, 'USAGE')"
                             "  AND has_table_privilege(c.oid, 'SELECT')"
                             " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
                             " WHERE nspname = 'pgs' AND relname IN ('job', 'relation') ORDER BY 1",
                             NO_PARAMS);
    const Access access = PQntuples(result) < 2       ? ACCESS_ABSENT
                          : result_bool(result, 0, 0) ? ACCESS_READABLE
                                                      : ACCESS_HIDDEN;

    PQclear(result);
    return access;
}

char *neighbours_grant_sql(Conn *conn)
{
    return query_text(conn,
                      "SELECT format('GRANT USAGE ON SCHEMA pgs TO %1$I;"
                      " GRANT SELECT ON pgs.job, pgs.relation TO %1$I', current_user)",
                      NO_PARAMS);
}

int64_t neighbours_count_jobs(Conn *target)
{
    return query_run(target, "SELECT FROM pgs.job", NO_PARAMS);
}

bool neighbours_feed(Conn *target, const char *schema, const char *table)
{
    return query_run(
               target,
               "SELECT FROM pgs.relation WHERE job <> $1 AND schema_name = $2 AND table_name = $3",
               PARAMS(conn_job(target), schema, table)) > 0;
}

bool neighbours_lock(Conn *target)
{
    return query_is_true(target,
                         "SELECT EXISTS (SELECT FROM pgs.job WHERE name <> $1)"
                         " FROM pg_advisory_xact_lock(hashtextextended('pgs feeders', 0))",
                         PARAMS(conn_job(target)));
}

PGresult *neighbours_list_rivals(Conn *target, const char *schemas, const char *tables)
{
    return query(target, rivals_sql, PARAMS(schemas, tables, conn_job(target), shard_text(target)));
}

PGresult *neighbours_list_origins(Conn *source, const char *schemas, const char *tables,
                                  const char *places)
{
    return query(source, origins_sql, PARAMS(schemas, tables, places));
}

char *neighbours_read_upstream(Conn *source)
{
    return query_text(
        source, "SELECT array_agg(DISTINCT origin) FROM pgs.job j, " ORIGINS " WHERE " IS_LIVE,
        NO_PARAMS);
}

void neighbours_note_upstream(Conn *target, const char *origins)
{
    query_run(target,
              "UPDATE pgs.job SET upstream = $2 WHERE name = $1 AND upstream IS DISTINCT FROM $2",
              PARAMS(conn_job(target), origins));
}
