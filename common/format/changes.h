/*
 * The frames of a stream of changes. Each encoder appends one whole frame; each parser's result
 * borrows from its frame, and ignores whatever a later version has added after the known fields.
 */
#ifndef PGS_FORMAT_CHANGES_H
#define PGS_FORMAT_CHANGES_H

#include "base/clock.h"
#include "base/lsn.h"
#include "format/frame.h"

/* Every transaction that commits before this position has been sent. */
void position_put(Buf *out, Lsn position);
Lsn position_parse(const Frame *frame);

/* A message of the pgoutput plug-in, and the position that the server gave it. */
typedef struct {
    Lsn lsn;
    Bytes message;
} Pgoutput;

/* The message's bytes are spent; see buf_move_in(). */
void pgoutput_put(Buf *out, const Pgoutput *pgoutput);
Pgoutput pgoutput_parse(const Frame *frame);

typedef struct {
    Lsn commit_lsn; /* a sink whose position is past this has the transaction already */
    Timestamp time;
    uint32_t xid;
} Begin;

void begin_put(Buf *out, const Begin *begin);
Begin begin_parse(const Frame *frame);

/* Opens a transaction that is still in progress on the source. It is parsed as a BEGIN. */
void early_begin_put(Buf *out, Lsn earliest_commit, uint32_t xid);

typedef struct {
    Lsn commit_lsn;
    Lsn end_lsn; /* the position to store and confirm */
    Timestamp time;
} Commit;

void commit_put(Buf *out, const Commit *commit);
Commit commit_parse(const Frame *frame);

/* An INSERT, UPDATE or DELETE. A tuple that it lacks is empty. */
typedef struct {
    FrameKind kind;
    uint32_t relation;
    Lsn lsn;
    Bytes old_row; /* the key columns; an update has none if its new row holds the same key */
    Bytes new_row;
} Change;

void change_put(Buf *out, const Change *change);
Change change_parse(const Frame *frame);

enum {
    TRUNCATE_CASCADE = 1,
    TRUNCATE_RESTART_IDENTITY = 2,
};

typedef struct {
    Lsn lsn;
    uint8_t options;
    Bytes relations; /* a u32 each, cascaded tables included */
} Truncate;

void truncate_put(Buf *out, const Truncate *truncate);
Truncate truncate_parse(const Frame *frame);

/* The replication origin that the open transaction came to the source from. */
typedef struct {
    Lsn lsn;
    const char *name;
} Origin;

void origin_put(Buf *out, const Origin *origin);
Origin origin_parse(const Frame *frame);

/* The next change to `root` is the first that the stream has for this partition of it. */
typedef struct {
    uint32_t root;
    uint32_t partition;
} PartitionNotice;

void partition_notice_put(Buf *out, PartitionNotice notice);
PartitionNotice partition_notice_parse(const Frame *frame);

/* From pg_logical_emit_message(), which any role may call. */
typedef struct {
    Lsn lsn;
    bool transactional;
    const char *prefix;
    Bytes content;
} Message;

/* The prefix of the empty messages that pgs writes to mark "now". They are not passed on. */
#define MARKER_PREFIX "pgs.now"

/* The prefix of the event trigger's messages, which pgs-decode turns into DDL frames. */
#define DDL_PREFIX "pgs.ddl"

enum {
    DDL_SIGNATURE_SIZE = 32 /* at the start of their content */
};

void message_put(Buf *out, const Message *message);
Message message_parse(const Frame *frame);

#endif
