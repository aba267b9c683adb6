/*
 * A session's search_path is empty, but users' functions may count on theirs. They get it only
 * while they may run: pg_catalog, then the source's path, then the target's own.
 */
#ifndef PGS_PG_USERCODE_H
#define PGS_PG_USERCODE_H

#include "pg/query.h"

#define USERCODE_LEAVE "SET LOCAL search_path = ''"

/* An SQL condition: the database has a function whose body may hold names. */
#define SQL_HAS_USERCODE                                                                           \
    "EXISTS (SELECT FROM pg_proc WHERE oid >= 16384 AND prolang NOT IN (12, 13))"

/* Tells the session the source's path, which may be NULL. */
void usercode_adopt_path(Conn *conn, const char *path);

/* The statement that sets the path for the rest of a transaction. It belongs to the session. */
const char *usercode_enter_sql(Conn *conn);

/*
 * The planner expands the SQL functions in a table's indexes when a session first reads it. This
 * has it do so under the path, for a query that is then to run without.
 */
void usercode_prime(Conn *conn, const char *table);

/*
 * Runs statements under the path, in a savepoint of the open transaction, which is rolled back if
 * they fail. The result says only whether they did.
 */
PGresult *usercode_try(Conn *target, const char *sql);

/* The same for statements that meet no rows. They get the path only if a function asks for it. */
PGresult *usercode_try_defining(Conn *target, const char *sql);

#endif
