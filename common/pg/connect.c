#include "pg/connect.h"

#include <stdlib.h>

#include "base/buf.h"
#include "base/mem.h"
#include "pg/dial.h"
#include "pg/error.h"
#include "pg/pooler.h"
#include "pg/query.h"

static const char pinned_settings[] =
    "SET statement_timeout = 0; SET lock_timeout = 0; SET idle_session_timeout = 0;"
    "SET idle_in_transaction_session_timeout = 0; SET search_path = '';"
    "SET default_transaction_read_only = off; SET default_transaction_deferrable = off;"
    "SET default_transaction_isolation = 'read committed';"
    "SET datestyle = 'ISO, MDY'; SET intervalstyle = postgres; SET timezone = 'UTC';"
    "SET extra_float_digits = 3; SET bytea_output = hex; SET lc_monetary = 'C';"
    "SET array_nulls = on; SET xmloption = content; SET standard_conforming_strings = on;"
    "SET quote_all_identifiers = off; SET transform_null_equals = off; SET row_security = off;"
    "SET client_min_messages = warning; SET jit = off; SET exit_on_error = off;";

/* libpq's own complaint is not shown, since it quotes the string. */
void conn_check_string(const Settings *settings, ConnKind kind)
{
    const Setting setting = conn_setting(kind);
    const char *text = setting_required(settings, setting);

    if (!strpbrk(text, "=:"))
        return; /* a database's name; a mistyped URI taken for one would be quoted in errors */

    PQconninfoOption *parsed = PQconninfoParse(text, NULL);
    if (!parsed)
        die_hint(PGS_EXIT_USAGE,
                 "Write it as \"host=H dbname=D user=U\" or \"postgresql://U@H/D\". In a URI, "
                 "special characters need percent-encoding.",
                 "invalid connection string for \"%s\"", setting_info(setting)->name);
    PQconninfoFree(parsed);
}

static void log_notice(void *context, const PGresult *notice)
{
    Conn *conn = context;

    conn->ignored_grant |= error_is(notice, "01006") || error_is(notice, "01007");
    log_warning("the %s says: %s", conn_side(conn), error_text(notice));
}

static void set_time_zone(Conn *conn, const char *zone)
{
    Buf sql = {0};

    buf_puts(&sql, "SET timezone = ");
    sql_put_literal(&sql, zone);

    PGresult *result = query_try(conn, buf_str(&sql), NO_PARAMS);
    if (error_is(result, "22023"))
        die_hint(PGS_EXIT_USAGE, "Give a name from pg_timezone_names, such as Europe/Paris.",
                 "the source does not know time zone \"%s\"", zone);
    if (!result_is_ok(result))
        error_die(conn, result, "set the time zone");
    PQclear(result);
    buf_free(&sql);
}

/* The server must notice a dead client too, or its locks and slot would outlive the job. */
static void pin_settings(Conn *conn)
{
    const NumberText interval = number_text((uint64_t) dial_probe_seconds(conn->settings));
    const NumberText timeout = number_text((uint64_t) setting_number(conn->settings, SET_TIMEOUT));
    Buf sql = {0};

    buf_puts(&sql, pinned_settings);
    buf_printf(&sql,
               "SET tcp_keepalives_idle = %s; SET tcp_keepalives_interval = %s;"
               "SET tcp_keepalives_count = %d;",
               interval.text, interval.text, KEEPALIVE_PROBES);
    if (conn->version >= 170000)
        buf_puts(&sql, "SET transaction_timeout = 0;");
    if (conn->kind == CONN_WALSENDER)
        buf_printf(&sql, "SET wal_sender_timeout = %s;", timeout.text);
    if (conn->kind == CONN_TARGET)
        buf_printf(&sql,
                   "SET tcp_user_timeout = %s;"
                   "SELECT set_config('synchronous_commit', 'on', false)"
                   " WHERE current_setting('synchronous_commit') = 'off';",
                   timeout.text);
    if (strcmp(conn_server_encoding(conn), "SQL_ASCII") != 0 &&
        strcmp(conn_server_encoding(conn), "MULE_INTERNAL") != 0)
        buf_puts(&sql, "SET client_encoding = 'UTF8';");

    const size_t portable = sql.len; /* not every platform has the next */
    buf_puts(&sql, "SET client_connection_check_interval = '1s'");

    PGresult *result = query_try(conn, buf_str(&sql), NO_PARAMS);
    sql.len = portable;
    if (!result_is_ok(result) && error_is_transient(conn, result))
        error_die(conn, result, "set up the session");
    if (!result_is_ok(result))
        query_run(conn, buf_str(&sql), NO_PARAMS);
    PQclear(result);
    buf_free(&sql);

    if (conn->kind != CONN_TARGET && setting_given(conn->settings, SET_TIME_ZONE))
        set_time_zone(conn, setting_text(conn->settings, SET_TIME_ZONE));
}

Conn *conn_try_open(const Settings *settings, ConnKind kind, Failure *why)
{
    conn_check_string(settings, kind);

    Conn *conn = xcalloc(1, sizeof *conn);
    conn->settings = settings;
    conn->kind = kind;
    conn->round_trip_us = INT64_MAX;

    const bool connected = dial(conn, why);
    conn->version = PQserverVersion(conn->pg);

    if (!connected) {
        if (why && why->code == PGS_EXIT_USAGE)
            die_of(why);
    } else if (conn->version < 140000) {
        if (why)
            *why = (Failure){.code = PGS_EXIT_PREREQUISITE,
                             .message =
                                 xsprintf("the %s runs PostgreSQL %d, and pgs needs 14 or later",
                                          conn_side(conn), conn->version / 10000)};
    } else {
        PQsetNoticeReceiver(conn->pg, log_notice, conn);
        pooler_refuse(conn);
        pin_settings(conn);
        return conn;
    }
    conn_close(conn);
    return NULL;
}

Conn *conn_open(const Settings *settings, ConnKind kind)
{
    Failure why;
    Conn *conn = conn_try_open(settings, kind, &why);

    if (!conn)
        die_of(&why);
    return conn;
}

void conn_set_encoding(Conn *conn, const char *encoding)
{
    Buf sql = {0};

    buf_puts(&sql, "SET client_encoding = ");
    sql_put_literal(&sql, encoding);

    PGresult *result = query_try(conn, buf_str(&sql), NO_PARAMS);
    if (!result_is_ok(result))
        die_of(&(Failure){
            .code = error_exit_code(conn, result, PGS_EXIT_PREREQUISITE),
            .message = xsprintf("could not use encoding \"%s\" with the %s: %s", encoding,
                                conn_side(conn), error_message(conn, result)),
            .hint = "Take the stream from the source with --encoding UTF8.",
        });
    PQclear(result);
    buf_free(&sql);
    log_set_encoding(encoding);
}

void conn_pair(const Conn *source, Conn *target)
{
    if (strcmp(conn_server_encoding(source), "SQL_ASCII") == 0)
        conn_set_encoding(target, "SQL_ASCII");
}
