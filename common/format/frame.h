/*
 * The envelope of the change format, which docs/format.md specifies.
 *
 * A stream is a preamble, a HEADER frame, any other frames, and an END frame. Between them, frames
 * stand alone or in units: a transaction, a schema, a table's rows. ABORT withdraws the open unit.
 */
#ifndef PGS_FORMAT_FRAME_H
#define PGS_FORMAT_FRAME_H

#include <stdbool.h>

#include "base/buf.h"

#define FORMAT_MAGIC "\x89PGS\r\n\x1a\n"

enum {
    FORMAT_VERSION = 1,
    MAGIC_SIZE = 8,
    PREAMBLE_SIZE = MAGIC_SIZE + 4,
    FRAME_HEAD_SIZE = 12,
    PREFETCH_DISTANCE = 1024,
    FRAME_SIZE_LIMIT = 0x7fffffff, /* PostgreSQL cannot send a row of more than half this */
};

typedef enum {
    FRAME_HEADER = 'H',
    FRAME_END = 'Z',
    FRAME_POSITION = 'P',
    FRAME_ABORT = 'A',
    FRAME_PGOUTPUT = 'W',
    FRAME_RELATION = 'R',
    FRAME_NOTES = 'N',
    FRAME_BEGIN = 'B',
    FRAME_EARLY_BEGIN = 'b', /* opens the same unit as BEGIN */
    FRAME_COMMIT = 'C',
    FRAME_INSERT = 'I',
    FRAME_UPDATE = 'U',
    FRAME_DELETE = 'D',
    FRAME_TRUNCATE = 'T',
    FRAME_ORIGIN = 'O',
    FRAME_PARTITION = 'p',
    FRAME_MESSAGE = 'M',
    FRAME_DDL = 'E',
    FRAME_PLAN = 'F',
    FRAME_SCHEMA_BEGIN = 'S',
    FRAME_READING = 'e', /* the letter that stored streams have */
    FRAME_TABLE = 't',
    FRAME_STEP = 'o',
    FRAME_SCHEMA_END = 's',
    FRAME_COPY_BEGIN = 'Y',
    FRAME_ROWS = 'r',
    FRAME_COPY_END = 'y',
} FrameKind;

/* A reader that does not know the frame's kind may pass over it. */
enum {
    FRAME_OPTIONAL = 1
};

/* A checked frame, borrowed from wherever it was read. */
typedef struct {
    FrameKind kind;
    Bytes payload;
    Bytes whole; /* the head and the payload */
} Frame;

/* The kind of the unit that is open after `kind`, given the one before; 0 stands for none. */
FrameKind frame_unit_after(FrameKind unit, FrameKind kind);

/* False if the kind is unknown, or has no place inside that unit. */
bool frame_fits(FrameKind unit, FrameKind kind);

bool frame_is_known(FrameKind kind);

static inline bool frame_is_row_change(FrameKind kind)
{
    return kind == FRAME_INSERT || kind == FRAME_UPDATE || kind == FRAME_DELETE;
}

/* To build a frame, append its payload between these two calls. */
size_t frame_start(Buf *out, FrameKind kind);
void frame_finish(Buf *out, size_t start);

/* Appends a frame that has no payload. */
void frame_put_empty(Buf *out, FrameKind kind);

void frame_put_preamble(Buf *out);

bool frame_head_is_intact(const uint8_t *head);
bool frame_payload_is_intact(const Frame *frame);

/* The frame that starts at `head`, which has been checked before. */
static inline Frame frame_at(const uint8_t *head)
{
    const size_t len = load_u32(head);
    return (Frame){head[4], {head + FRAME_HEAD_SIZE, len}, {head, FRAME_HEAD_SIZE + len}};
}

static inline uint8_t frame_flags(const uint8_t *head)
{
    return head[5];
}

static inline uint32_t frame_checksum(const Frame *frame)
{
    return load_u32(frame->whole.data + 8);
}

/* Steps through a run of checked frames. False at its end. */
static inline bool frame_next(Bytes *run, Frame *frame)
{
    if (run->len == 0)
        return false;

    /* A batch outgrows the cache, and each head's place is known only from the one before. */
    __builtin_prefetch(run->data + MIN(run->len, PREFETCH_DISTANCE));
    *frame = frame_at(run->data);
    *run = (Bytes){run->data + frame->whole.len, run->len - frame->whole.len};
    return true;
}

#endif
