/* Questions about tables that rows are to be written to. */
#ifndef PGS_SINK_TARGET_H
#define PGS_SINK_TARGET_H

#include "pg/conn.h"

/* A subquery for the `oid` and `typmod` of what lies under the domains of `atttypid`. */
#define SQL_BASE_TYPE                                                                              \
    "(WITH RECURSIVE chain (oid, typmod, depth) AS (SELECT atttypid, atttypmod, 0 UNION ALL"       \
    "  SELECT typbasetype, typtypmod, depth + 1 FROM chain, LATERAL (SELECT typbasetype, "         \
    "typtypmod"                                                                                    \
    "   FROM pg_type t WHERE t.oid = chain.oid AND typtype = 'd' OFFSET 0) t)"                     \
    " SELECT * FROM chain ORDER BY depth DESC LIMIT 1)"

/* Runs a query on table `rel` for each name in $1. Its rows end with that name's place, from 1. */
#define SQL_FOR_EACH_TABLE(query)                                                                  \
    "SELECT answer.*, place FROM unnest($1::text[]) WITH ORDINALITY AS asked (name, place),"       \
    " CAST(to_regclass(asked.name) AS oid) rel, LATERAL (" query " OFFSET 0) answer"

#define HINT_NOT_EMPTY "Empty it, or let the job do so with --replace."

bool target_has_table(Conn *target, const char *schema, const char *name);

/* `scan` is SQL, such as ONLY "s"."t". No lock is kept, even inside a transaction. */
bool target_has_rows(Conn *target, const char *scan);

/* Binary COPY wants an input function for each of a table's columns, even one that it omits. */
bool table_takes_binary(Conn *conn, const char *schema, const char *name);

/* The same of one row of pg_attribute. */
#define SQL_COLUMN_TAKES_BINARY "(SELECT typreceive <> 0 FROM pg_type WHERE oid = atttypid)"

#endif
