#include "pg/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"
#include "base/prefix.h"

#define LIMIT_EXCEEDED "53400" /* one that is configured, such as temp_file_limit */

static const char *const transient_states[] = {
    "080",   /* the connection failed */
    "25006", /* read-only, as a standby is until it is promoted */
    "40",    /* deadlock, serialization failure, conflict with recovery */
    "53",    /* disk, memory or connections ran out */
    "55006", /* in use, as a slot is by a dying walsender */
    "55P03", /* a lock was not granted in time */
    "57",    /* cancelled, terminated, shutting down or starting up */
    "58030", /* an I/O error */
};

/* In these the server names constraints, rights, sessions and resources, whatever it was doing. */
static const char *const valueless_states[] = {"08",    "23",    "25", "28", "2B", "40",
                                               "42501", "428C9", "53", "55", "57", "58"};

/* These come of a value, whatever the statement was. Extensions often use the last for that. */
static const char *const value_states[] = {"22", "P0", "XX000"};

/* What to say in place of a message. The first match counts. */
static const struct {
    const char *state;
    const char *meaning;
} meanings[] = {
    {"22001", "a value is too long for its type"},
    {"22003", "a number is out of range"},
    {"22007", "a date or time is not valid"},
    {"22008", "a date or time is out of range"},
    {"22012", "division by zero"},
    {"22021", "a byte sequence is not valid in the encoding"},
    {"22P02", "a value is not valid for its type"},
    {"22P05", "a character has no equivalent in the encoding"},
    {"22", "a value was refused"},
    {"23", "a constraint was violated"},
    {"42703", "a column does not exist"},
    {"42P01", "a relation does not exist"},
    {"42704", "an object does not exist"},
    {"54", "a limit was exceeded"},
};

static char shown[1024];

static const char *field(const PGresult *result, int code)
{
    const char *text = PQresultErrorField(result, code);
    return text ? text : "";
}

static bool is_among(const char *state, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (starts_with(state, prefixes[i]))
            return true;
    }
    return false;
}

bool error_is(const PGresult *result, const char *prefix)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    return state && starts_with(state, prefix);
}

bool error_state_is_transient(const char *state)
{
    return is_among(state, transient_states, LENGTH(transient_states)) &&
           !starts_with(state, LIMIT_EXCEEDED);
}

/* An error without a SQLSTATE is libpq's own, about the connection. */
bool error_is_transient(const Conn *conn, const PGresult *result)
{
    return !error_is(result, "") || error_state_is_transient(field(result, PG_DIAG_SQLSTATE)) ||
           (PQstatus(conn->pg) != CONNECTION_OK && !error_is(result, LIMIT_EXCEEDED));
}

ExitCode error_exit_code(const Conn *conn, const PGresult *result, ExitCode otherwise)
{
    return error_is_transient(conn, result) ? PGS_EXIT_TRANSIENT : otherwise;
}

static const char *first_line(const char *text)
{
    (void) snprintf(shown, sizeof shown, "%.*s", (int) strcspn(text, "\n"), text);
    return shown;
}

/* The file is pl_exec.c, plperl.c, plpy_elog.c or the like. A function may say anything. */
static bool is_raised_by_function(const PGresult *result)
{
    const char *file = field(result, PG_DIAG_SOURCE_FILE);
    return starts_with(file, "pl") && !starts_with(file, "plan");
}

/* Quotation marks differ by language and some values have none, so no part of the text is safe. */
static bool may_hold_value(const PGresult *result, bool given_rows)
{
    const char *state = field(result, PG_DIAG_SQLSTATE);
    const char *file = field(result, PG_DIAG_SOURCE_FILE);

    if (is_raised_by_function(result))
        return true;
    if (is_among(state, valueless_states, LENGTH(valueless_states)))
        return false;

    /* These have a context, but speak of a call in a function's code, or of a publication. */
    if ((error_is(result, "42883") && *field(result, PG_DIAG_INTERNAL_POSITION)) ||
        strcasestr(field(result, PG_DIAG_SOURCE_FUNCTION), "publication") ||
        strcmp(file, "pgoutput.c") == 0)
        return false;

    /* A context shows that the server was reading a value or running a function. */
    if (*field(result, PG_DIAG_CONTEXT))
        return true;
    if (given_rows)
        return !*field(result, PG_DIAG_STATEMENT_POSITION);
    return is_among(state, value_states, LENGTH(value_states)) && strcmp(file, "guc.c") != 0;
}

static const char *meaning_of(const PGresult *result)
{
    for (size_t i = 0; i < LENGTH(meanings); i++) {
        if (error_is(result, meanings[i].state))
            return meanings[i].meaning;
    }
    return "a message that may hold a value";
}

static const char *text_of(const PGresult *result, bool given_rows)
{
    if (!error_is(result, ""))
        return first_line(PQresultErrorMessage(result));
    if (!may_hold_value(result, given_rows))
        return first_line(field(result, PG_DIAG_MESSAGE_PRIMARY));

    /* The context of a RAISE starts with the function's name and line. */
    const char *routine = field(result, PG_DIAG_SOURCE_FUNCTION);
    const char *place =
        strcmp(routine, "exec_stmt_raise") == 0 ? field(result, PG_DIAG_CONTEXT) : routine;

    (void) snprintf(shown, sizeof shown,
                    "%s (SQLSTATE %s from %.*s; the server's log has the text)", meaning_of(result),
                    field(result, PG_DIAG_SQLSTATE), (int) strcspn(place, "\n"), place);
    return shown;
}

const char *error_text(const PGresult *result)
{
    return text_of(result, false);
}

const char *error_text_of_rows(const PGresult *result)
{
    return text_of(result, true);
}

const char *error_message(const Conn *conn, const PGresult *result)
{
    const char *own = PQerrorMessage(conn->pg);

    if (*PQresultErrorMessage(result))
        return error_text(result);
    return *own ? first_line(own) : "the server ended the exchange";
}

void error_die(const Conn *conn, const PGresult *result, const char *what, ...)
{
    va_list args;
    va_start(args, what);
    const char *doing = xvsprintf(what, args);
    va_end(args);

    const bool lacks = error_is(result, "42501") || error_is(result, LIMIT_EXCEEDED);
    die_hint(error_exit_code(conn, result, lacks ? PGS_EXIT_PREREQUISITE : PGS_EXIT_FAILURE),
             may_hold_value(result, false) ? NULL
                                           : PQresultErrorField(result, PG_DIAG_MESSAGE_HINT),
             "could not %s on the %s: %s", doing, conn_side(conn), error_message(conn, result));
}
