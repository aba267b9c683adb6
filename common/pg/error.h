/*
 * What a server's error means for the job, and how to show it without the values in it. Both go by
 * the error's fields alone, since its text may be in any language.
 */
#ifndef PGS_PG_ERROR_H
#define PGS_PG_ERROR_H

#include "pg/conn.h"

/* True if the result's SQLSTATE starts with `prefix`, which may be a whole code or a class. */
bool error_is(const PGresult *result, const char *prefix);

/* True if an error with this SQLSTATE may be gone later. */
bool error_state_is_transient(const char *state);

/* True if trying again later could succeed. `result` may be NULL. */
bool error_is_transient(const Conn *conn, const PGresult *result);

/* PGS_EXIT_TRANSIENT for a passing fault, and `otherwise` for the rest. */
ExitCode error_exit_code(const Conn *conn, const PGresult *result, ExitCode otherwise);

/* The primary message, or its SQLSTATE if it may hold a value. Valid until the next such call. */
const char *error_text(const PGresult *result);

/* The same for a statement that was given rows, where far more messages may hold one. */
const char *error_text_of_rows(const PGresult *result);

/* As error_text(), or libpq's message if the server sent none. `result` may be NULL. */
const char *error_message(const Conn *conn, const PGresult *result);

/*
 * Exits with "could not <what> on the <side>: <reason>". A missing privilege, or a limit that is
 * set too low, is a prerequisite.
 */
_Noreturn void error_die(const Conn *conn, const PGresult *result, const char *what, ...)
    PRINTF(3, 4);

#endif
