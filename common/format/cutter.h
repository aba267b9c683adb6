/*
 * Cuts decoded streams by position, time or table. What is left is whole streams again: each has
 * a header that says where it really starts, and describes the tables that it uses.
 *
 * A transaction is passed on once, however often the input has it. Plans are dropped.
 */
#ifndef PGS_FORMAT_CUTTER_H
#define PGS_FORMAT_CUTTER_H

#include "format/header.h"
#include "format/relation.h"

typedef struct {
    /* The caller may set these after cutter_new(). */
    Lsn position; /* what commits before this is left out; it moves on with the input */
    Lsn until;
    Timestamp from_time;
    Timestamp until_time;
    const char *patterns; /* for keeps_table() */
    /* If it is set, the schema and DDL are left out too. */
    bool (*keeps_table)(const char *patterns, const Relation *);
    bool keeps_snapshots;

    bool done;     /* the input has reached `until` or `until_time`, and the output has ended */
    Header header; /* of the input; once the output's is written, with its start */

    OidMap tables;
    Lsn snapshot;  /* of the last schema unit */
    Buf opening;   /* the open transaction's first frames, until it proves to hold something */
    bool open;     /* the output has a header, and no END yet */
    bool in_unit;  /* of the output */
    bool skipping; /* the input's open unit */
    bool saw_changes;
} Cutter;

/* One that keeps everything. */
Cutter cutter_new(void);

/* One that stops at a position or a time, given as text. For NULL or "now" it does not stop. */
Cutter cutter_until(const char *end);

void cutter_free(Cutter *cutter);

/* Appends what is kept of the frame. A header waits until something follows it. */
void cutter_take(Cutter *cutter, const Frame *frame, Buf *out);

/* Appends the header now, if it is still waiting. */
void cutter_open(Cutter *cutter, Buf *out);

/* Ends the output's stream, if there is one. Between transactions, more may then start another. */
void cutter_end(Cutter *cutter, Buf *out);

#endif
