#include "obstacle.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "pg/query.h"
#include "sqlgen.h"

#define AT_ADDRESS " WHERE t.tableoid = $1 AND t.ctid = $2"

/*
 * Only the server can match expressions, predicates, collations and computed columns as an index
 * does. So it is offered the row again, and the condition of ON CONFLICT notes what that meets.
 */
static const char arbiter_sql[] =
    "SELECT indrelid::regclass, format('ON CONFLICT (%s) %s DO UPDATE SET %s = DEFAULT WHERE"
    "   set_config(''pgs.obstacle'', t.ctid::text, true) IS NULL',"
    "  (SELECT string_agg(pg_get_indexdef(indexrelid, n, false), ', ')"
    "   FROM generate_series(1, indnkeyatts) n),"
    "  'WHERE ' || pg_get_expr(indpred, indrelid), $3::text), indrelid"
    " FROM pg_index JOIN pg_class c ON c.oid = indexrelid"
    "  JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1 AND relname = $2";

/* NULL if it fails, after which the transaction is of no use until it is rolled back. */
static PGresult *try_form(Conn *target, const Form *form, const Row *row)
{
    char **values = xcalloc(form->argument_count, sizeof *values);

    for (size_t i = 0; i < form->argument_count; i++) {
        const Value value = argument_value(&form->arguments[i], row);

        values[i] = value.len < 0 ? NULL : xstrndup((const char *) value.data, (size_t) value.len);
    }

    PGresult *result = query_try(
        target, form->sql, (Params){(const char *const *) values, (int) form->argument_count});

    for (size_t i = 0; i < form->argument_count; i++)
        free(values[i]);
    free((void *) values);
    if (result_is_ok(result))
        return result;
    if (error_is_transient(target, result))
        error_die(target, result, "look for a conflicting row");
    PQclear(result);
    return NULL;
}

/* Takes the result. */
static Obstacle obstacle_in(PGresult *result)
{
    const Obstacle obstacle = PQntuples(result) == 1
                                  ? (Obstacle){result_copy(result, 0, 0), result_copy(result, 0, 1),
                                               result_copy(result, 0, 2)}
                                  : (Obstacle){0};

    PQclear(result);
    return obstacle;
}

Obstacle obstacle_by_key(Conn *target, Table *table, const Row *row)
{
    if (!relation_has_key(table->relation))
        return (Obstacle){0};
    query_run(target, "SAVEPOINT obstacle", NO_PARAMS);

    PGresult *result = try_form(target, &statement_for(table, ACTION_SHOW_ROW, row)->one, row);

    query_run(target, result ? "RELEASE obstacle" : "ROLLBACK TO obstacle; RELEASE obstacle",
              NO_PARAMS);
    return obstacle_in(result);
}

/* `arbiter` is a row of arbiter_sql. Returns a ctid, newly allocated, or NULL. */
static char *offer(Conn *target, Table *table, const Row *row, const PGresult *arbiter)
{
    const Form form = sqlgen_offer(statement_for(table, action_of(row->kind), row),
                                   PQgetvalue(arbiter, 0, 0), PQgetvalue(arbiter, 0, 1));

    query_run(target, "SAVEPOINT obstacle", NO_PARAMS);

    PGresult *result = try_form(target, &form, row);
    char *tid = result
                    ? query_text(target, "SELECT nullif(current_setting('pgs.obstacle', true), '')",
                                 NO_PARAMS)
                    : NULL;

    query_run(target, "ROLLBACK TO obstacle; RELEASE obstacle", NO_PARAMS);
    PQclear(result);
    free(form.arguments);
    free(form.sql);
    return tid;
}

Obstacle obstacle_by_index(Conn *target, Table *table, const Row *row, const PGresult *error)
{
    if (table->relation->column_count == 0)
        return (Obstacle){0};

    PGresult *arbiter = query(target, arbiter_sql,
                              PARAMS(PQresultErrorField(error, PG_DIAG_SCHEMA_NAME),
                                     PQresultErrorField(error, PG_DIAG_CONSTRAINT_NAME),
                                     table->target->columns[0].name));
    char *tid = PQntuples(arbiter) == 1 ? offer(target, table, row, arbiter) : NULL;
    char *sql = xsprintf("SELECT " SQL_SHOWN_ROW " FROM %s t" AT_ADDRESS " AND %s FOR UPDATE",
                         table->target->scan, table->target->own);
    const Obstacle obstacle =
        obstacle_in(tid ? query(target, sql, PARAMS(PQgetvalue(arbiter, 0, 2), tid)) : NULL);

    free(sql);
    free(tid);
    PQclear(arbiter);
    return obstacle;
}

bool obstacle_remove(Conn *target, const Table *table, const Obstacle *obstacle)
{
    char *sql = xsprintf("DELETE FROM %s t" AT_ADDRESS, table->target->scan);
    const bool removed = query_run(target, sql, PARAMS(obstacle->part, obstacle->tid)) == 1;

    free(sql);
    return removed;
}

void obstacle_free(Obstacle *obstacle)
{
    free(obstacle->part);
    free(obstacle->tid);
    free(obstacle->json);
    *obstacle = (Obstacle){0};
}
