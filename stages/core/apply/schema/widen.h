/* Puts a shard's column into the SQL that makes a table, a key or a unique index. */
#ifndef PGS_APPLY_WIDEN_H
#define PGS_APPLY_WIDEN_H

#include "pg/conn.h"

/*
 * `sql` is as a server prints it, for a table or a part of one; `kind` is a step's or an object's.
 * The result is newly allocated, and is the same SQL unless the job is a shard.
 */
char *widen_sql(const Conn *target, const char *kind, const char *sql);

#endif
