#include "keep.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/mem.h"
#include "core/apply/rows/sqlgen.h"
#include "pg/query.h"
#include "store/kept.h"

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
    kept_save(target, table->target->name, table->target->scan,
              key_is_filled ? buf_str(&unneeded) : "");
    buf_free(&unneeded);
}

void keep_part(Conn *target, const char *part, const char *source_oid)
{
    char *bound_to = kept_find_table(target, source_oid);
    char *scan = xsprintf("ONLY %s", part);

    if (bound_to)
        kept_save(target, bound_to, scan, "");
    free(scan);
    free(bound_to);
}

char *keep_open_stage(Conn *target, const Table *table)
{
    Buf columns = {0};
    char *stage = NULL;

    if (table->target->other_columns.len > 0 && sqlgen_insert_columns(&columns, table) > 0 &&
        kept_has_rows(target, table->target->name)) {
        stage = kept_stage_name(target);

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
    return !column->generated && kept_has_values(target, table->target->name, column->number);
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

    char *sql = kept_pairing_sql(stage, buf_str(&new_key), buf_str(&old_key));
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

    PGresult *result =
        query_try(target, buf_str(&sql), PARAMS(conn_job(target), table->target->name));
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

    PGresult *own = kept_own_columns(target, table->target->name, buf_str(&streamed));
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
    kept_release(target, table->target->name);
}
