/* Questions about tables that rows are to be written to. */
#ifndef PGS_SINK_TARGET_H
#define PGS_SINK_TARGET_H

#include "pg/conn.h"

#define HINT_NOT_EMPTY "Empty it, or let the job do so with --replace."

bool target_has_table(Conn *target, const char *schema, const char *name);

/* `scan` is SQL, such as ONLY "s"."t". No lock is kept, even inside a transaction. */
bool target_has_rows(Conn *target, const char *scan);

/* Binary COPY wants an input function for each of a table's columns, even one that it omits. */
bool table_takes_binary(Conn *conn, const char *schema, const char *name);

/* The same of one row of pg_attribute. */
#define SQL_COLUMN_TAKES_BINARY "(SELECT typreceive <> 0 FROM pg_type WHERE oid = atttypid)"

#endif
