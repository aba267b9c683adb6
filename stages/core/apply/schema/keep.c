#include "keep.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/mem.h"
#include "core/apply/rows/sqlgen.h"
#include "pg/query.h"

/* $1 and $2 are the job and the table. */
#define WAITING " FROM pgs.kept WHERE job = $1 AND home = to_regclass($2)"
#define WAITING_PARAMS(table) PARAMS(conn_job(target), (table)->target->name)

/* A format for SQL's format(): column %1$I as its type prints it, which a cast may not do. */
#define AS_TEXT "CASE WHEN num_nulls(%1$I) = 0 THEN concat(%1$I) END COLLATE \"C\""

/*
 * Writes the statements that save the rows of $3 as rows of table $2, less the columns listed in
 * $4. The lock keeps a later write to those rows from being lost, and lets readers be.
 */
static const char saving_sql[] =
    "SELECT format('LOCK %3$s IN SHARE ROW EXCLUSIVE MODE; INSERT INTO pgs.kept (job, home, fields)"
    "  SELECT %1$L, %2$L, ARRAY[%4$s]::text[] FROM %3$s', $1::text, $2::text, $3::text,"
    "  string_agg(CASE WHEN b.attname IS NULL OR a.attnum = ANY (string_to_array($4, ',')::int[])"
    "   THEN 'NULL' ELSE format('" AS_TEXT "', a.attname) END, ', ' ORDER BY a.attnum))"
    " FROM pg_attribute a LEFT JOIN pg_attribute b ON b.attname = a.attname AND NOT b.attisdropped"
    "  AND b.attrelid = to_regclass(regexp_replace($3, '^ONLY ', ''))"
    " WHERE a.attrelid = to_regclass($2) AND a.attnum > 0";

static void save(Conn *target, const char *bound_to, const char *scan, const char *unneeded)
{
    char *sql = query_text(target, saving_sql, PARAMS(conn_job(target), bound_to, scan, unneeded));

    query_run(target, sql, NO_PARAMS);
    free(sql);
}

/* Under FULL the whole row is the key, unless the target knows a better one. */
static bool is_in_key(const Table *table, size_t column)
{
    if (table->relation->identity != IDENTITY_FULL && relation_has_key(table->relation))
        return table->relation->columns[column].is_key;
    return !table->target->index_is_unique || table->target->columns[column].equals;
}

void keep_table(Conn *target, const Table *table)
{
    bool key_is_filled = true;
    Buf unneeded = {0};

    if (table->target->other_columns.len == 0)
        return;
    for (size_t i = 0; i < table->relation->column_count; i++) {
        const TargetColumn *column = &table->target->columns[i];

        if (is_in_key(table, i))
            key_is_filled &= column->not_null && !column->generated;
        else
            sql_list_oid(&unneeded, column->number);
    }
    save(target, table->target->name, table->target->scan, key_is_filled ? buf_str(&unneeded) : "");
    buf_free(&unneeded);
}

/* With no copy at hand, the schema's description tells whether any column is the target's own. */
void keep_part(Conn *target, const char *part, const char *source_oid)
{
    char *bound_to = query_text(
        target,
        "SELECT attrelid::regclass FROM pgs.relation JOIN pg_attribute"
        "  ON attrelid = to_regclass(format('%I.%I', schema_name, table_name))"
        " WHERE job = $1 AND source_oid = $2 AND attnum > 0 AND NOT attisdropped"
        "  AND attgenerated = '' AND NOT EXISTS (SELECT FROM pgs.object o"
        "   WHERE family = 'pg_class/' || source_oid AND o.job = $1 AND NOT wanted ? 'unlisted'"
        "    AND applied->>'kind' = 'COLUMN' AND applied->>'name' = attname) LIMIT 1",
        PARAMS(conn_job(target), source_oid));
    char *scan = xsprintf("ONLY %s", part);

    if (bound_to)
        save(target, bound_to, scan, "");
    free(scan);
    free(bound_to);
}

char *keep_open_stage(Conn *target, const Table *table)
{
    Buf columns = {0};
    char *stage = NULL;

    if (table->target->other_columns.len > 0 && sqlgen_insert_columns(&columns, table) > 0 &&
        query_run(target, "SELECT" WAITING " LIMIT 1", WAITING_PARAMS(table)) > 0) {
        stage = xsprintf("pgs.stage_%d", PQbackendPID(target->pg));

        char *sql = xsprintf("CREATE UNLOGGED TABLE %s AS SELECT %s FROM %s WITH NO DATA", stage,
                             buf_str(&columns), table->target->scan);
        query_run(target, sql, NO_PARAMS);
        free(sql);
    }
    buf_free(&columns);
    return stage;
}

/* A column that was added after the rows were saved has no values, and so identifies none. */
static bool was_filled(Conn *target, const Table *table, const TargetColumn *column)
{
    return !column->generated &&
           query_run(
               target, "SELECT" WAITING " AND fields[$3] IS NOT NULL LIMIT 1",
               PARAMS(conn_job(target), table->target->name, number_text(column->number).text)) > 0;
}

/*
 * Pairs the new rows `a` with the old rows `k`: by key or, if the old rows lack that, by all the
 * columns that they have. Rows with equal keys are numbered on both sides, and paired by number.
 */
static char *pairing_sql(Conn *target, const Table *table, const char *stage)
{
    const TargetColumn *columns = table->target->columns;
    bool by_key = true;
    Buf old_key = {0};
    Buf new_key = {0};

    for (size_t i = 0; i < table->relation->column_count; i++)
        by_key &= !is_in_key(table, i) || was_filled(target, table, &columns[i]);
    for (size_t i = 0; i < table->relation->column_count; i++) {
        if (by_key ? !is_in_key(table, i) : !was_filled(target, table, &columns[i]))
            continue;
        buf_printf(&old_key, ", fields[%" PRIu32 "]", columns[i].number);
        buf_printf(&new_key, ", CASE WHEN num_nulls(s.%s) = 0 THEN concat(s.%s) END COLLATE \"C\"",
                   columns[i].name, columns[i].name);
    }

    /* With nothing to go by, no rows pair. */
    char *sql = xsprintf(
        "(SELECT *, row_number() OVER (PARTITION BY key ORDER BY tid) AS n FROM"
        "  (SELECT (s.*)::%s AS new, s.ctid AS tid, ARRAY[''%s] COLLATE \"C\" AS key FROM %s s) s) "
        "a"
        " LEFT JOIN (SELECT *, row_number() OVER (PARTITION BY key ORDER BY saved_at DESC) AS n"
        "  FROM (SELECT *, ARRAY[%s%s] COLLATE \"C\" AS key" WAITING ") k) k USING (key, n)",
        stage, buf_str(&new_key), stage, old_key.len > 0 ? "''" : "NULL::text", buf_str(&old_key));
    buf_free(&new_key);
    buf_free(&old_key);
    return sql;
}

/* `names` and `values` each have a comma before every own column. */
static PGresult *insert(Conn *target, const Table *table, const char *pairing, const char *names,
                        const char *values, bool paired)
{
    Buf sql = {0};

    buf_printf(&sql, "INSERT INTO %s (", table->target->name);
    sqlgen_insert_columns(&sql, table);
    buf_printf(&sql, "%s) OVERRIDING SYSTEM VALUE SELECT (a.new).*%s FROM %s WHERE k.job IS %s",
               names, values, pairing, paired ? "NOT NULL" : "NULL");

    PGresult *result = query_try(target, buf_str(&sql), WAITING_PARAMS(table));
    buf_free(&sql);
    return result;
}

PGresult *keep_close_stage(Conn *target, const Table *table, const char *stage)
{
    Buf streamed = {0};

    for (size_t i = 0; i < table->relation->column_count; i++)
        sql_list_oid(&streamed, table->target->columns[i].number);

    /* Neither side has statistics, and a loop over both would never end. */
    query_run(target, "SET LOCAL enable_nestloop = off; SET LOCAL enable_seqscan = on", NO_PARAMS);

    PGresult *own =
        query(target,
              "SELECT string_agg(format(', %I', attname), '' ORDER BY attnum), string_agg(format("
              "  ', k.fields[%s]::%s', attnum, format_type(base.oid, -1)), '' ORDER BY attnum)"
              " FROM pg_attribute, LATERAL " SQL_BASE_TYPE " base"
              " WHERE attrelid = to_regclass($2) AND NOT attisdropped AND attgenerated = ''"
              "  AND attnum BETWEEN 1 AND (SELECT max(cardinality(fields))" WAITING ")"
              "  AND attnum <> ALL (string_to_array($3, ',')::int[])",
              PARAMS(conn_job(target), table->target->name, buf_str(&streamed)));
    char *pairing = pairing_sql(target, table, stage);
    char *drop = xsprintf(
        "DROP TABLE %s; SET LOCAL enable_nestloop = on; SET LOCAL enable_seqscan = off", stage);
    PGresult *result =
        insert(target, table, pairing, PQgetvalue(own, 0, 0), PQgetvalue(own, 0, 1), true);

    if (result_is_ok(result)) {
        PQclear(result);
        result = insert(target, table, pairing, "", "", false);
    }
    if (result_is_ok(result))
        query_run(target, drop, NO_PARAMS);
    free(drop);
    free(pairing);
    PQclear(own);
    buf_free(&streamed);
    return result;
}

void keep_release(Conn *target, const Table *table)
{
    PQclear(query_often(target, "DELETE" WAITING, WAITING_PARAMS(table)));
}
