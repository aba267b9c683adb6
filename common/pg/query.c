#include "pg/query.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "pg/error.h"

NumberText number_text(uint64_t number)
{
    NumberText out;
    (void) snprintf(out.text, sizeof out.text, "%" PRIu64, number);
    return out;
}

PGresult *query_try(Conn *conn, const char *sql, Params params)
{
    const int64_t start = clock_us();
    PGresult *result = params.count == 0 ? PQexec(conn->pg, sql)
                                         : PQexecParams(conn->pg, sql, params.count, NULL,
                                                        params.values, NULL, NULL, 0);
    const int64_t took = clock_us() - start;

    conn->round_trip_us = MIN(conn->round_trip_us, took);
    return result;
}

/* A statement's name is its place in the list. Returns NULL, or else why it was refused. */
static PGresult *prepare_once(Conn *conn, const char *sql, NumberText *name)
{
    size_t index = 0;

    while (index < conn->prepared_count && conn->prepared[index] != sql)
        index++;
    *name = number_text(index);
    if (index < conn->prepared_count)
        return NULL;

    PGresult *result = PQprepare(conn->pg, name->text, sql, 0, NULL);
    if (!result_is_ok(result))
        return result ? result : PQmakeEmptyPGresult(conn->pg, PGRES_FATAL_ERROR);
    PQclear(result);
    *APPEND(conn->prepared, conn->prepared_count) = sql;
    return NULL;
}

PGresult *query_try_often(Conn *conn, const char *sql, Params params)
{
    NumberText name;
    PGresult *refusal = prepare_once(conn, sql, &name);

    return refusal
               ? refusal
               : PQexecPrepared(conn->pg, name.text, params.count, params.values, NULL, NULL, 0);
}

static PGresult *require_ok(const Conn *conn, const char *sql, PGresult *result)
{
    if (!result_is_ok(result)) {
        log_debug("failed query: %s", sql);
        error_die(conn, result, "run a query");
    }
    return result;
}

PGresult *query_rehearse(Conn *conn, const char *sql)
{
    query_run(conn, "BEGIN", NO_PARAMS);

    PGresult *result = query_try(conn, sql, NO_PARAMS);
    if (!result_is_ok(result) && error_is_transient(conn, result) && !error_is(result, "25006"))
        error_die(conn, result, "try a statement");
    query_run(conn, "ROLLBACK", NO_PARAMS);
    return result;
}

PGresult *query(Conn *conn, const char *sql, Params params)
{
    return require_ok(conn, sql, query_try(conn, sql, params));
}

PGresult *query_often(Conn *conn, const char *sql, Params params)
{
    return require_ok(conn, sql, query_try_often(conn, sql, params));
}

void query_together(Conn *conn, const char *const *sqls, PGresult **results, size_t count,
                    Params params)
{
    NumberText *names = xcalloc(count, sizeof *names);

    for (size_t i = 0; i < count; i++) {
        PGresult *refusal = prepare_once(conn, sqls[i], &names[i]);
        if (refusal)
            require_ok(conn, sqls[i], refusal);
    }

    bool sent = PQenterPipelineMode(conn->pg);
    for (size_t i = 0; i < count && sent; i++)
        sent = PQsendQueryPrepared(conn->pg, names[i].text, params.count, params.values, NULL, NULL,
                                   0);
    if (!sent || !PQpipelineSync(conn->pg))
        error_die(conn, NULL, "run a query");

    for (size_t i = 0; i < count; i++) {
        results[i] = require_ok(conn, sqls[i], PQgetResult(conn->pg));
        PQclear(PQgetResult(conn->pg)); /* the NULL after each statement's result */
    }
    PQclear(PQgetResult(conn->pg)); /* the sync's */
    if (!PQexitPipelineMode(conn->pg))
        error_die(conn, NULL, "run a query");
    free(names);
}

void query_deallocate(Conn *conn)
{
    query_run(conn, "DEALLOCATE ALL", NO_PARAMS);
    conn->prepared_count = 0;
}

static int64_t take_count(PGresult *result)
{
    const int64_t count = result_count(result);

    PQclear(result);
    return count;
}

int64_t query_run(Conn *conn, const char *sql, Params params)
{
    return take_count(query(conn, sql, params));
}

int64_t query_run_often(Conn *conn, const char *sql, Params params)
{
    return take_count(query_often(conn, sql, params));
}

char *query_text(Conn *conn, const char *sql, Params params)
{
    PGresult *result = query(conn, sql, params);
    const bool present = PQntuples(result) > 0 && !PQgetisnull(result, 0, 0);
    char *text = present ? result_copy(result, 0, 0) : NULL;

    PQclear(result);
    return text;
}

bool query_is_true(Conn *conn, const char *sql, Params params)
{
    PGresult *result = query(conn, sql, params);
    const bool answer = PQntuples(result) > 0 && result_bool(result, 0, 0);

    PQclear(result);
    return answer;
}

Lsn query_lsn(Conn *conn, const char *sql, Params params)
{
    PGresult *result = query(conn, sql, params);
    const Lsn lsn = PQntuples(result) > 0 ? result_lsn(result, 0, 0) : LSN_NONE;

    PQclear(result);
    return lsn;
}

bool result_is_ok(const PGresult *result)
{
    const ExecStatusType status = PQresultStatus(result);
    return status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK;
}

int64_t result_count(PGresult *result)
{
    return strtoll(PQcmdTuples(result), NULL, 10);
}

bool result_bool(const PGresult *result, int row, int column)
{
    return PQgetvalue(result, row, column)[0] == 't';
}

uint64_t result_number(const PGresult *result, int row, int column)
{
    return strtoull(PQgetvalue(result, row, column), NULL, 10);
}

uint32_t result_oid(const PGresult *result, int row, int column)
{
    return (uint32_t) result_number(result, row, column);
}

Lsn result_lsn(const PGresult *result, int row, int column)
{
    Lsn lsn = LSN_NONE;
    return lsn_parse(PQgetvalue(result, row, column), &lsn) ? lsn : LSN_NONE;
}

char *result_copy(const PGresult *result, int row, int column)
{
    return xstrdup(PQgetvalue(result, row, column));
}

static void put_quoted(Buf *sql, const char *text, uint8_t quote)
{
    buf_put_u8(sql, quote);
    for (const uint8_t *c = (const uint8_t *) text; *c; c++) {
        if (*c == quote)
            buf_put_u8(sql, quote);
        buf_put_u8(sql, *c);
    }
    buf_put_u8(sql, quote);
}

void sql_put_name(Buf *sql, const char *name)
{
    put_quoted(sql, name, '"');
}

void sql_put_literal(Buf *sql, const char *text)
{
    put_quoted(sql, text, '\''); /* standard_conforming_strings is pinned */
}

char *sql_table_name(const char *schema, const char *name)
{
    Buf sql = {0};

    sql_put_name(&sql, schema);
    buf_put_u8(&sql, '.');
    sql_put_name(&sql, name);

    char *text = xstrdup(buf_str(&sql));
    buf_free(&sql);
    return text;
}

void sql_list_oid(Buf *list, uint32_t oid)
{
    buf_printf(list, "%s%" PRIu32, list->len > 0 ? "," : "", oid);
}

bool sql_lists_oid(const char *list, uint32_t oid)
{
    for (char *end = NULL; *list; list = end + (*end == ',')) {
        if (strtoul(list, &end, 10) == oid)
            return true;
    }
    return false;
}
