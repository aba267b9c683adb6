#include "pg/usercode.h"

#include <stdlib.h>

#include "base/mem.h"
#include "pg/error.h"
#include "pg/patterns.h"

/*
 * The source's path may have come in a file, so each of its names is quoted anew. The view
 * pg_settings would need a temporary file under a small work_mem.
 */
static const char enter_sql[] =
    "SELECT concat_ws(', ', 'SET LOCAL search_path = pg_catalog',"
    "  string_agg(quote_ident(name), ', ' ORDER BY place), 'pg_temp') FROM ("
    " SELECT CASE WHEN word[1] IS NULL THEN lower(word[2]) ELSE replace(word[1], '\"\"', '\"') END,"
    "  min(place) FROM regexp_matches(concat_ws(',', $1::text,"
    "   (SELECT (s).reset_val FROM (SELECT pg_show_all_settings()) AS all_settings (s)"
    "    WHERE (s).name = 'search_path')),"
    "  '\"((?:[^\"]|\"\")*)\"|([^\\s,\"]+)', 'g') WITH ORDINALITY AS words (word, place)"
    " GROUP BY 1) AS schemas (name, place) WHERE name NOT IN ('', 'pg_catalog', 'pg_temp')";

/* The SQL that gives the path to each function that has none, and the SQL that takes it back. */
static const char lending_sql[] =
    "SELECT string_agg(format('ALTER ROUTINE %s SET search_path FROM CURRENT;', name), ''),"
    "  string_agg(format('ALTER ROUTINE %s RESET search_path;', name), '')"
    " FROM (SELECT p.oid::regprocedure FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace"
    "  WHERE prokind = 'f' AND prolang NOT IN (12, 13) AND prosqlbody IS NULL"
    "   AND " SQL_IS_USER_SCHEMA " AND " SQL_IS_NO_MEMBER(
        "p") "   AND pg_has_role(proowner, 'USAGE') AND has_schema_privilege(n.oid, 'USAGE')"
             "   AND NOT EXISTS (SELECT FROM unnest(proconfig) c WHERE c ^@ 'search_path=')"
             "  ORDER BY p.oid) AS bare (name)";

void usercode_adopt_path(Conn *conn, const char *path)
{
    if (!path || (conn->source_path && strcmp(conn->source_path, path) == 0))
        return;
    free(conn->source_path);
    free(conn->enter_sql);
    conn->source_path = xstrdup(path);
    conn->enter_sql = NULL;
}

const char *usercode_enter_sql(Conn *conn)
{
    if (!conn->enter_sql)
        conn->enter_sql = query_text(conn, enter_sql, PARAMS(conn->source_path));
    return conn->enter_sql;
}

void usercode_prime(Conn *conn, const char *table)
{
    char *sql =
        xsprintf("%s; SELECT FROM %s LIMIT 0; " USERCODE_LEAVE, usercode_enter_sql(conn), table);

    query_run(conn, sql, NO_PARAMS);
    free(sql);
}

/* The savepoint goes ahead, since none of a script is run if any of it is past this server's
 * syntax. */
static PGresult *try_between(Conn *target, const char *before, const char *sql, const char *after)
{
    char *script =
        xsprintf("%s; %s\n; %s; " USERCODE_LEAVE "; RELEASE usercode", before, sql, after);

    query_run(target, "SAVEPOINT usercode", NO_PARAMS);

    PGresult *result = query_try(target, script, NO_PARAMS);

    if (!result_is_ok(result) && !error_is_transient(target, result))
        query_run(target, "ROLLBACK TO usercode; RELEASE usercode", NO_PARAMS);
    free(script);
    return result;
}

/* Some name meant nothing to a function that the statement called. */
static bool wants_path(const PGresult *result)
{
    return !result_is_ok(result) && PQresultErrorField(result, PG_DIAG_CONTEXT) &&
           (error_is(result, "42883") || error_is(result, "42P01") || error_is(result, "42704"));
}

/*
 * From PostgreSQL 17, building an index, analyzing a table and refreshing a view ignore the
 * session's path, but not a function's own. No other session sees the functions changed.
 */
static PGresult *try_lending(Conn *target, const char *sql)
{
    query_run(target, "SELECT pg_advisory_xact_lock(hashtext('pgs search_path'), 0)", NO_PARAMS);

    PGresult *scripts = query(target, lending_sql, NO_PARAMS);
    char *before = xsprintf("%s; %s", usercode_enter_sql(target), PQgetvalue(scripts, 0, 0));
    PGresult *result = try_between(target, before, sql, PQgetvalue(scripts, 0, 1));

    free(before);
    PQclear(scripts);
    return result;
}

PGresult *usercode_try(Conn *target, const char *sql)
{
    PGresult *result = try_between(target, usercode_enter_sql(target), sql, "");

    if (target->version < 170000 || !wants_path(result))
        return result;
    PQclear(result);
    return try_lending(target, sql);
}

PGresult *usercode_try_defining(Conn *target, const char *sql)
{
    PGresult *result = try_between(target, "", sql, "");

    if (!wants_path(result))
        return result;
    PQclear(result);
    return usercode_try(target, sql);
}
