/* What a server's error means for the job, and how to show it without the values in it. */
#ifndef PGS_PG_ERROR_H
#define PGS_PG_ERROR_H

#include "pg/conn.h"

/* True if the result's SQLSTATE starts with `prefix`, which may be a whole code or a class. */
bool error_is(const PGresult *result, const char *prefix);

/* True if trying again later could succeed. `result` may be NULL. */
bool error_is_transient(const Conn *conn, const PGresult *result);

/* PGS_EXIT_TRANSIENT for a passing fault, and `otherwise` for the rest. */
ExitCode error_exit_code(const Conn *conn, const PGresult *result, ExitCode otherwise);

/* The primary message, less any value that it quotes. Valid until the next such call. */
const char *error_text(const PGresult *result);

/* As error_text(), or libpq's message if the server sent none. `result` may be NULL. */
const char *error_message(const Conn *conn, const PGresult *result);

/* True if a message of libpq's blames the credentials or the settings, so no retry can help. */
bool error_is_refusal(const char *text);

Failure error_of_connecting(const Conn *conn);

/* Exits with "could not <what> on the <side>: <reason>". A missing privilege is a prerequisite. */
_Noreturn void error_die(const Conn *conn, const PGresult *result, const char *what, ...)
    PRINTF(3, 4);

#endif
