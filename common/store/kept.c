#include "store/kept.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/query.h"
#include "sink/target.h"
#include "store/shards.h"
#include "store/state.h"

/* $1 and $2 are the job and the table. */
#define WAITING " FROM pgs.kept WHERE job = $1 AND " SQL_BOUND_TO " = to_regclass($2)"

/* A format for SQL's format(): column %1$I as its type prints it, which a cast may not do. */
#define AS_TEXT "CASE WHEN num_nulls(%1$I) = 0 THEN concat(%1$I) END COLLATE \"C\""

/*
 * Writes the statements that save the rows of $3 as rows of table $2, less the columns listed in
 * $4. The lock keeps a later write to those rows from being lost, and lets readers be.
 */
static const char saving_sql[] =
    "SELECT format('LOCK %3$s IN SHARE ROW EXCLUSIVE MODE; INSERT INTO pgs.kept (job, " SQL_BOUND_TO
    ", fields)"
    "  SELECT %1$L, %2$L, ARRAY[%4$s]::text[] FROM %3$s WHERE %5$s', $1::text, $2::text, $3::text,"
    "  string_agg(CASE WHEN b.attname IS NULL OR a.attnum = ANY (string_to_array($4, ',')::int[])"
    "   THEN 'NULL' ELSE format('" AS_TEXT "', a.attname) END, ', ' ORDER BY a.attnum), $5::text)"
    " FROM pg_attribute a LEFT JOIN pg_attribute b ON b.attname = a.attname AND NOT b.attisdropped"
    "  AND b.attrelid = to_regclass(regexp_replace($3, '^ONLY ', ''))"
    " WHERE a.attrelid = to_regclass($2) AND a.attnum > 0";

void kept_save(Conn *target, const char *bound_to, const char *scan, const char *unneeded)
{
    char *own = shard_condition(target);
    char *sql =
        query_text(target, saving_sql, PARAMS(conn_job(target), bound_to, scan, unneeded, own));

    query_run(target, sql, NO_PARAMS);
    free(own);
    free(sql);
}

char *kept_find_table(Conn *target, const char *source_oid)
{
    return query_text(
        target,
        "SELECT attrelid::regclass FROM pgs.relation JOIN pg_attribute"
        "  ON attrelid = to_regclass(format('%I.%I', schema_name, table_name))"
        " WHERE job = $1 AND source_oid = $2 AND attnum > 0 AND NOT attisdropped"
        "  AND attgenerated = '' AND NOT EXISTS (SELECT FROM pgs.object o"
        "   WHERE family = 'pg_class/' || source_oid AND o.job = $1 AND NOT wanted ? 'unlisted'"
        "    AND applied->>'kind' = 'COLUMN' AND applied->>'name' = attname) LIMIT 1",
        PARAMS(conn_job(target), source_oid));
}

bool kept_has_rows(Conn *target, const char *bound_to)
{
    return query_run(target, "SELECT" WAITING " LIMIT 1", PARAMS(conn_job(target), bound_to)) > 0;
}

bool kept_has_values(Conn *target, const char *bound_to, uint32_t column)
{
    return query_run(target, "SELECT" WAITING " AND fields[$3] IS NOT NULL LIMIT 1",
                     PARAMS(conn_job(target), bound_to, number_text(column).text)) > 0;
}

char *kept_stage_name(const Conn *target)
{
    return xsprintf("pgs.stage_%d", PQbackendPID(target->pg));
}

char *kept_pairing_sql(const char *stage, const char *new_key, const char *old_key)
{
    /* With nothing to go by, no rows pair. */
    return xsprintf(
        "(SELECT *, row_number() OVER (PARTITION BY key ORDER BY tid) AS n FROM"
        "  (SELECT (s.*)::%s AS new, s.ctid AS tid, ARRAY[''%s] COLLATE \"C\" AS key FROM %s s) s)"
        " a"
        " LEFT JOIN (SELECT *, row_number() OVER (PARTITION BY key ORDER BY saved_at DESC) AS n"
        "  FROM (SELECT *, ARRAY[%s%s] COLLATE \"C\" AS key" WAITING ") k) k USING (key, n)",
        stage, new_key, stage, *old_key ? "''" : "NULL::text", old_key);
}

PGresult *kept_own_columns(Conn *target, const char *bound_to, const char *streamed)
{
    return query(
        target,
        "SELECT string_agg(format(', %I', attname), '' ORDER BY attnum), string_agg(format("
        "  ', k.fields[%s]::%s', attnum, format_type(base.oid, -1)), '' ORDER BY attnum)"
        " FROM pg_attribute, LATERAL " SQL_BASE_TYPE " base"
        " WHERE attrelid = to_regclass($2) AND NOT attisdropped AND attgenerated = ''"
        "  AND attnum BETWEEN 1 AND (SELECT max(cardinality(fields))" WAITING ")"
        "  AND attnum <> ALL (string_to_array($3, ',')::int[])",
        PARAMS(conn_job(target), bound_to, streamed));
}

void kept_release(Conn *target, const char *bound_to)
{
    query_run_often(target, "DELETE" WAITING, PARAMS(conn_job(target), bound_to));
}
