#include "format/frame.h"
#include "base/log.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    ANY_UNIT = 0xff,
    CHECKED_HEAD_SIZE = 6, /* length, kind and flags */
};

static const struct {
    bool known;
    uint8_t within; /* the unit that must be open */
    bool opens;
    bool closes;
    uint8_t flags;
} kinds[UINT8_MAX + 1] = {
    [FRAME_HEADER] = {.known = true},
    [FRAME_END] = {.known = true},
    [FRAME_POSITION] = {.known = true},
    [FRAME_PGOUTPUT] = {.known = true},
    [FRAME_ABORT] = {.known = true, .within = ANY_UNIT, .closes = true},
    [FRAME_RELATION] = {.known = true, .within = ANY_UNIT},
    [FRAME_NOTES] = {.known = true, .within = ANY_UNIT, .flags = FRAME_OPTIONAL},
    [FRAME_MESSAGE] = {.known = true, .within = ANY_UNIT, .flags = FRAME_OPTIONAL},
    [FRAME_PLAN] = {.known = true, .within = ANY_UNIT, .flags = FRAME_OPTIONAL},
    [FRAME_BEGIN] = {.known = true, .opens = true},
    [FRAME_EARLY_BEGIN] = {.known = true, .opens = true},
    [FRAME_ORIGIN] = {.known = true, .within = FRAME_BEGIN, .flags = FRAME_OPTIONAL},
    [FRAME_PARTITION] = {.known = true, .within = FRAME_BEGIN, .flags = FRAME_OPTIONAL},
    [FRAME_INSERT] = {.known = true, .within = FRAME_BEGIN},
    [FRAME_UPDATE] = {.known = true, .within = FRAME_BEGIN},
    [FRAME_DELETE] = {.known = true, .within = FRAME_BEGIN},
    [FRAME_TRUNCATE] = {.known = true, .within = FRAME_BEGIN},
    [FRAME_DDL] = {.known = true, .within = FRAME_BEGIN},
    [FRAME_COMMIT] = {.known = true, .within = FRAME_BEGIN, .closes = true},
    [FRAME_SCHEMA_BEGIN] = {.known = true, .opens = true},
    [FRAME_READING] = {.known = true, .within = FRAME_SCHEMA_BEGIN},
    [FRAME_TABLE] = {.known = true, .within = FRAME_SCHEMA_BEGIN},
    [FRAME_STEP] = {.known = true, .within = FRAME_SCHEMA_BEGIN},
    [FRAME_SCHEMA_END] = {.known = true, .within = FRAME_SCHEMA_BEGIN, .closes = true},
    [FRAME_COPY_BEGIN] = {.known = true, .opens = true},
    [FRAME_ROWS] = {.known = true, .within = FRAME_COPY_BEGIN},
    [FRAME_COPY_END] = {.known = true, .within = FRAME_COPY_BEGIN, .closes = true},
};

FrameKind frame_unit_after(FrameKind unit, FrameKind kind)
{
    if (kinds[kind].opens)
        return kind == FRAME_EARLY_BEGIN ? FRAME_BEGIN : kind;
    return kinds[kind].closes ? 0 : unit;
}

bool frame_fits(FrameKind unit, FrameKind kind)
{
    return kinds[kind].known && (kinds[kind].within == ANY_UNIT || kinds[kind].within == unit);
}

bool frame_is_known(FrameKind kind)
{
    return kinds[kind].known;
}

/* Its low 16 bits guard the length, and all of it seeds the payload's checksum. */
static uint64_t head_hash(const uint8_t *head)
{
    return XXH3_64bits(head, CHECKED_HEAD_SIZE);
}

static uint32_t payload_checksum(const Frame *frame)
{
    return (uint32_t) XXH3_64bits_withSeed(frame->payload.data, frame->payload.len,
                                           head_hash(frame->whole.data));
}

size_t frame_start(Buf *out, FrameKind kind)
{
    uint8_t *head = buf_extend(out, FRAME_HEAD_SIZE);

    head[4] = (uint8_t) kind;
    head[5] = kinds[kind].flags;
    return out->len - FRAME_HEAD_SIZE;
}

void frame_finish(Buf *out, size_t start)
{
    uint8_t *head = out->data + start;
    const size_t len = out->len - start - FRAME_HEAD_SIZE;

    if (len > FRAME_SIZE_LIMIT)
        die(PGS_EXIT_FAILURE, "cannot write a frame of %zu bytes: the limit is %d", len,
            FRAME_SIZE_LIMIT);
    store_u32(head, (uint32_t) len);

    const uint64_t hash = head_hash(head);
    const Frame frame = frame_at(head);
    head[6] = (uint8_t) (hash >> 8);
    head[7] = (uint8_t) hash;
    store_u32(head + 8, payload_checksum(&frame));
}

void frame_put_empty(Buf *out, FrameKind kind)
{
    frame_finish(out, frame_start(out, kind));
}

void frame_put_preamble(Buf *out)
{
    buf_put(out, FORMAT_MAGIC, MAGIC_SIZE);
    buf_put_u32(out, FORMAT_VERSION);
}

bool frame_head_is_intact(const uint8_t *head)
{
    return (uint16_t) head_hash(head) == load_u16(head + 6);
}

bool frame_payload_is_intact(const Frame *frame)
{
    return payload_checksum(frame) == frame_checksum(frame);
}
