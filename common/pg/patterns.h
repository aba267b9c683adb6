/* The tables on a server that match patterns, which are read as pattern.h says. */
#ifndef PGS_PG_PATTERNS_H
#define PGS_PG_PATTERNS_H

#include "pg/conn.h"

/*
 * The OIDs, between commas, of the logged tables that match; a partitioned table brings its
 * partitions. A pattern that matches nothing exits with `code`, unless that is PGS_EXIT_OK.
 */
char *patterns_match(Conn *conn, const char *patterns, ExitCode code);

/* SQL conditions: this row of a catalog is no part of an extension. */
#define SQL_IS_NO_MEMBER(row)                                                                      \
    "NOT EXISTS (SELECT FROM pg_depend WHERE classid = " row ".tableoid AND objid = " row ".oid"   \
    " AND objsubid = 0 AND deptype = 'e')"

/* An extension makes and fills its own tables, so `c` is a user's only if published by name. */
#define SQL_IS_USERS_OWN                                                                           \
    "(" SQL_IS_NO_MEMBER("c") " OR c.oid IN (SELECT prrelid FROM pg_publication_rel))"

/* It is not, but the extension lets users add rows to it. */
#define SQL_IS_EXTENSION_CONFIG                                                                    \
    "c.oid IN (SELECT unnest(extconfig) FROM pg_extension) AND NOT " SQL_IS_USERS_OWN

/* The schema `n` is a user's own, and so is the logged table `c` in it. */
#define SQL_IS_USER_SCHEMA "n.nspname !~ '^(pg_|information_schema$|pgs(_ddl)?$)'"
#define SQL_IS_USER_TABLE                                                                          \
    "c.relkind IN ('r', 'p') AND c.relpersistence = 'p' AND " SQL_IS_USER_SCHEMA                   \
    " AND " SQL_IS_USERS_OWN

#endif
