/*
 * What the writer asks of a reader: a few changes of one kind to one table. It says all that the
 * reader must know, so that any reader can take any lookup.
 */
#ifndef PGS_APPLY_LOOKUP_H
#define PGS_APPLY_LOOKUP_H

#include "core/apply/rows/statement.h"

enum {
    LOOKUP_ROWS = 32,
    LARGEST_LOOKUP = 64 * 1024,
};

typedef struct {
    uint64_t place; /* of its last change, among all that the writer has had */
    FrameKind kind;
    Bytes outline; /* of the table; see outline_parse() */
    Bytes rows;    /* a tuple of the key and a tuple of the values, for each */
} Lookup;

/* One of the stream's columns, as in TargetColumn. `equals` is empty unless it helps find rows. */
typedef struct {
    const char *name;
    const char *type;
    const char *equals;
} OutlineColumn;

typedef struct {
    const char *name;
    bool partitioned;
    bool unique;            /* the index that finds rows */
    OutlineColumn *columns; /* newly allocated; the strings borrow from the lookup */
    size_t column_count;
} Outline;

/* Empties `out`, and starts a lookup in it. The table must be described. */
void lookup_start(Buf *out, const Table *table, FrameKind kind, uint64_t place);

/* Leaves out what is too large to be in an index, and the whole row if there is no room. */
void lookup_add(Buf *out, const Table *table, const Row *row);

Lookup lookup_parse(Bytes message);
Outline outline_parse(Bytes outline);

#endif
