/* Whole-table work on the target: rows in through COPY, and tables emptied. */
#ifndef PGS_APPLY_COPYIN_H
#define PGS_APPLY_COPYIN_H

#include "core/apply/table.h"
#include "format/tuple.h"

typedef struct {
    Conn *conn;
    const Table *table;
    bool binary;
    size_t column_count; /* that take values */
    uint64_t rows;       /* counted only if no column does, since COPY cannot say that */
    PGresult *refusal;
    Buf data;
} CopyIn;

typedef enum {
    COPY_BINARY = 1, /* the values that it is given are in their binary form */
    COPY_FREEZE = 2,
} CopyFlag;

/* The table must be described. Any error is held until copyin_finish(). */
CopyIn copyin_start(Conn *conn, const Table *table, uint32_t flags);

/* The same into another table, which has the columns that take values. */
CopyIn copyin_start_into(Conn *conn, const Table *table, const char *into, uint32_t flags);

void copyin_row(CopyIn *copy, const Value *values);

/* Takes tuples that lie end to end. */
void copyin_tuples(CopyIn *copy, Bytes tuples);

/* Returns the result if that is known already, and else NULL: it is then the connection's next. */
PGresult *copyin_end(CopyIn *copy);

/* Returns the server's result, with its count of rows. */
PGresult *copyin_finish(CopyIn *copy);

/* Deletes all rows of a described table. Exits if a trigger or a rule keeps any. */
PGresult *delete_rows(Conn *conn, const Table *table);

/*
 * Empties described tables together, in the open transaction, and returns the last result. Where a
 * foreign key from elsewhere or a missing privilege forbids TRUNCATE, it deletes the rows.
 */
PGresult *empty_tables(Conn *conn, Table *const *tables, size_t count);

#endif
