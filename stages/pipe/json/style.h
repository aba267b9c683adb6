/* A style turns events into JSON text. It knows nothing of positions or of where the text goes. */
#ifndef PGS_JSON_STYLE_H
#define PGS_JSON_STYLE_H

#include "cli/dialect.h"
#include "cli/wal2json.h"
#include "columns.h"
#include "format/changes.h"

typedef struct Style Style;

/* What is the same for all that a feed writes. */
typedef struct {
    const Style *style;
    Dialect dialect;
    const Wal2json *wal2json;
    bool keyed; /* each event is a line of sink/event.h */
    const char *prefix;
    Buf database; /* the source's name, as JSON */
} Feed;

/* Rows of a snapshot, and messages outside a transaction, get one whose xid is 0. */
typedef struct {
    uint32_t xid;
    Timestamp time;
    Lsn commit_lsn;
    Lsn end_lsn;    /* unknown until the commit */
    uint64_t count; /* of events so far, the present one included */
    Buf heading;    /* the style's own text for the whole transaction; empty at first */
    const Feed *feed;
} Transaction;

typedef struct {
    FrameKind kind;     /* a change, TRUNCATE, or ROWS for a row of a snapshot */
    const char *action; /* "insert", "update", "delete" or "truncate" */
    Table *table;
    Lsn lsn;
    const Value *old_row; /* as in a Change; either may be NULL */
    const Value *new_row;
} RowEvent;

/* Debezium's letter for what has happened. */
static inline uint8_t event_letter(const RowEvent *event)
{
    return event->kind == FRAME_ROWS     ? 'r'
           : event->kind == FRAME_INSERT ? 'c'
                                         : (uint8_t) event->action[0];
}

struct Style {
    /* Fills in the style's part of a table, whose fields are zeroed. */
    void (*prepare)(const Feed *feed, Table *table);

    void (*event)(Buf *out, Transaction *transaction, const RowEvent *event);
    void (*message)(Buf *out, Transaction *transaction, const Message *message);

    /* For a change of the schema, as docs/json.md has it. NULL if the format has no such thing. */
    void (*ddl)(Buf *out, Transaction *transaction, Bytes fields);

    /* Writes what goes before and after a transaction's events, once it has committed. Or NULL. */
    void (*enclose)(Buf *before, Buf *after, Transaction *transaction);

    /* These two are NULL unless each event is one line. `row` has all of the table's columns. */
    void (*key)(Buf *out, const Transaction *transaction, const Table *table, const Value *row);
    void (*message_key)(Buf *out, const Transaction *transaction, const Message *message);

    bool has_truncates;
};

extern const Style flat_style;
extern const Style debezium_style;
extern const Style version1_style;
extern const Style version2_style;

#endif
