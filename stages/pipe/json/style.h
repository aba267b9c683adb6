/* A style turns events into JSON text. It knows nothing of positions or of where the text goes. */
#ifndef PGS_JSON_STYLE_H
#define PGS_JSON_STYLE_H

#include "cli/wal2json.h"
#include "columns.h"
#include "format/changes.h"

/* Rows of a snapshot, and messages outside a transaction, get one whose xid is 0. */
typedef struct {
    uint32_t xid;
    Timestamp time;
    Lsn commit_lsn;
    Lsn end_lsn;    /* unknown until the commit */
    uint64_t count; /* of events so far, the present one included */
    Buf heading;    /* the style's own text for the whole transaction; empty at first */
    const Wal2json *options;
} Transaction;

typedef struct {
    FrameKind kind;     /* a change, TRUNCATE, or ROWS for a row of a snapshot */
    const char *action; /* "insert", "update", "delete" or "truncate" */
    const Table *table;
    Lsn lsn;
    const Value *old_row; /* as in a Change; either may be NULL */
    const Value *new_row;
} Event;

typedef struct {
    /* Fills in the style's part of a table, whose fields are zeroed. */
    void (*prepare)(const Wal2json *options, Table *table);

    void (*event)(Buf *out, Transaction *transaction, const Event *event);
    void (*message)(Buf *out, Transaction *transaction, const Message *message);

    /* For a change of the schema, as docs/json.md has it. NULL if the format has no such thing. */
    void (*ddl)(Buf *out, Transaction *transaction, Bytes fields);

    /* Writes what goes before and after a transaction's events, once it has committed. Or NULL. */
    void (*enclose)(Buf *before, Buf *after, Transaction *transaction);

    bool has_truncates;
} Style;

extern const Style flat_style;
extern const Style version1_style;
extern const Style version2_style;

#endif
