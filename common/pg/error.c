#include "pg/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "mem.h"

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

/* In libpq's messages, what shows that the credentials or the settings are at fault. */
static const char *const lasting_refusals[] = {
    ":  28",       ":  3D000",        ":  42501",       ":  42704",    ":  22023",
    "certificate", "not support SSL", "authentication", "no password", "channel binding",
    "private key", "tlsv1",           "sslv3 alert",
};

static const char *const bad_options[] = {"invalid ", "definition of service", "service file"};

static char shown[1024];

bool error_is(const PGresult *result, const char *prefix)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    return state && strncmp(state, prefix, strlen(prefix)) == 0;
}

bool error_is_transient(const Conn *conn, const PGresult *result)
{
    for (size_t i = 0; i < LENGTH(transient_states); i++) {
        if (error_is(result, transient_states[i]))
            return true;
    }
    /* An error without a SQLSTATE is libpq's own, about the connection. */
    return PQstatus(conn->pg) != CONNECTION_OK || !error_is(result, "");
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

const char *error_text(const PGresult *result)
{
    const char *text = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *routine = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);
    const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);

    if (!text || !state)
        return first_line(PQresultErrorMessage(result));

    if (routine && strcmp(routine, "exec_stmt_raise") == 0) {
        (void) snprintf(shown, sizeof shown, "SQLSTATE %s from %.*s; the server's log has the text",
                        state, context ? (int) strcspn(context, "\n") : 0, context ? context : "");
        return shown;
    }

    /* Errors in reading a value quote it. Keep what comes before and after the quotations. */
    const bool about_input = error_is(result, "22") ||
                             (context && strstr(context, "parameter $")) ||
                             (context && strstr(context, ", column "));
    const char *open = about_input ? strchr(text, '"') : NULL;
    if (!open)
        return first_line(text);

    const char *close = strrchr(open + 1, '"');
    (void) snprintf(shown, sizeof shown, "%.*s\"...\"%s", (int) (open - text), text,
                    close ? close + 1 : "");
    return shown;
}

const char *error_message(const Conn *conn, const PGresult *result)
{
    const char *own = PQerrorMessage(conn->pg);

    if (*PQresultErrorMessage(result))
        return error_text(result);
    return *own ? first_line(own) : "the server ended the exchange";
}

static bool mentions(const char *text, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strstr(text, words[i]))
            return true;
    }
    return false;
}

bool error_is_refusal(const char *text)
{
    return mentions(text, lasting_refusals, LENGTH(lasting_refusals));
}

Failure error_of_connecting(const Conn *conn)
{
    const char *text = PQerrorMessage(conn->pg);
    Failure failure = {
        .code = PGS_EXIT_TRANSIENT,
        .message = xsprintf("could not connect to the %s: %s", conn_side(conn), first_line(text)),
    };

    if (error_is_refusal(text)) {
        failure.code = PGS_EXIT_PREREQUISITE;
        failure.hint = xsprintf("Check --%s, the password or certificates, and the server's "
                                "pg_hba.conf.",
                                conn_side(conn));
    } else if (!strstr(text, "FATAL") && mentions(text, bad_options, LENGTH(bad_options))) {
        failure.code = PGS_EXIT_USAGE;
    }
    return failure;
}

void error_die(const Conn *conn, const PGresult *result, const char *what, ...)
{
    va_list args;
    va_start(args, what);
    const char *doing = xvsprintf(what, args);
    va_end(args);

    const ExitCode lasting = error_is(result, "42501") ? PGS_EXIT_PREREQUISITE : PGS_EXIT_FAILURE;
    die_hint(error_exit_code(conn, result, lasting),
             PQresultErrorField(result, PG_DIAG_MESSAGE_HINT), "could not %s on the %s: %s", doing,
             conn_side(conn), error_message(conn, result));
}
