/* The other jobs that feed a database, which may be this job's source or its target. */
#ifndef PGS_STORE_NEIGHBOURS_H
#define PGS_STORE_NEIGHBOURS_H

#include "pg/conn.h"

/* The tables that $1 and $2 name, with every table that has some of the same rows. */
#define SQL_KIN                                                                                    \
    "WITH given AS (SELECT * FROM unnest($1::text[], $2::text[]) WITH ORDINALITY g (s, t, "        \
    "place)),"                                                                                     \
    " kin AS (SELECT place, s || '.' || t AS label, k.* FROM given, LATERAL (SELECT s, t"          \
    "  UNION SELECT s2.nspname, c2.relname FROM pg_namespace n JOIN pg_class c"                    \
    "    ON c.relnamespace = n.oid AND n.nspname = s::name AND c.relname = t::name,"               \
    "   LATERAL (SELECT relid FROM pg_partition_tree(c.oid)"                                       \
    "    UNION SELECT pg_partition_ancestors(c.oid)) r"                                            \
    "   JOIN pg_class c2 ON c2.oid = relid JOIN pg_namespace s2 ON s2.oid = c2.relnamespace)"      \
    "  k (schema_name, table_name)) "

typedef enum {
    ACCESS_ABSENT,
    ACCESS_HIDDEN,
    ACCESS_READABLE,
} Access;

/* Whether the database has jobs, and the role may see them. */
Access neighbours_access(Conn *conn);

/* The statements that would let it, newly allocated. */
char *neighbours_grant_sql(Conn *conn);

/* This one included. */
int64_t neighbours_count_jobs(Conn *target);

/* True if one of them has the table of this name. */
bool neighbours_feed(Conn *target, const char *schema, const char *table);

/* Keeps them from taking on tables until the transaction ends. False if there are none. */
bool neighbours_lock(Conn *target);

/* Rows of (table, the other job that feeds it, whether that is cut over). It takes two arrays.
 * Another shard of the same column is no rival. */
PGresult *neighbours_list_rivals(Conn *target, const char *schemas, const char *tables);

/* For the tables at these places in the arrays, rows of (table, job, its origin's system,
 * database). */
PGresult *neighbours_list_origins(Conn *source, const char *schemas, const char *tables,
                                  const char *places);

/* An array of the databases whose changes reach this one, newly allocated; or NULL. */
char *neighbours_read_upstream(Conn *source);

/* Keeps that array with the job. */
void neighbours_note_upstream(Conn *target, const char *origins);

#endif
