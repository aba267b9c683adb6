/* Writes the SQL of statements. */
#ifndef PGS_APPLY_SQLGEN_H
#define PGS_APPLY_SQLGEN_H

#include "core/apply/table.h"

/* Fills in both forms from the statement's shape. */
void sqlgen_fill(Statement *statement);

/* Appends the columns that an insert gives values to, between commas, and counts them. */
size_t sqlgen_insert_columns(Buf *sql, const Table *table);

#define SQL_SHOWN_ROW "t.tableoid, t.ctid, to_jsonb(t.*)"

/* An INSERT into `part`, as `t`, of the row that an insert or an update would leave. */
Form sqlgen_offer(const Statement *statement, const char *part, const char *clause);

#endif
