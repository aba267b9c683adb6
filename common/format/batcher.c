#include "format/batcher.h"

#include "base/mem.h"

enum {
    LARGEST_LIMIT = 1 << 30, /* a plan's indexes have 32 bits */
    SPARE_CAPACITY = 2 << 20,
};

Batcher batcher_new(int64_t limit)
{
    return (Batcher){.limit = (size_t) MIN(limit, LARGEST_LIMIT)};
}

void batcher_add(Batcher *batcher, const Frame *frame)
{
    buf_move_in(&batcher->frames, frame->whole);
    if (frame->kind == FRAME_BEGIN || frame->kind == FRAME_EARLY_BEGIN ||
        frame->kind == FRAME_COMMIT)
        batcher->in_transaction = frame->kind != FRAME_COMMIT;
    batcher->early |= frame->kind == FRAME_EARLY_BEGIN;
    batcher->ends_in_ddl = frame->kind == FRAME_DDL;
    if (!batcher->in_transaction)
        batcher->whole = batcher->frames.len;
}

bool batcher_is_full(const Batcher *batcher)
{
    return batcher->frames.len >= batcher->limit || batcher->ends_in_ddl ||
           ((batcher->piece_taken || batcher->early) && batcher->whole > 0);
}

Bytes batcher_peek(const Batcher *batcher)
{
    const bool as_piece = batcher->whole == 0 && batcher_is_full(batcher);
    return (Bytes){batcher->frames.data, as_piece ? batcher->frames.len : batcher->whole};
}

static void note_taken(Batcher *batcher)
{
    batcher->piece_taken = batcher->whole == 0;
    batcher->ends_in_ddl &= !batcher->piece_taken;
    batcher->early &= batcher->in_transaction;
    batcher->whole = 0;
}

void batcher_drop(Batcher *batcher)
{
    const size_t len = batcher_peek(batcher).len;

    if (len == 0)
        return;
    note_taken(batcher);
    buf_consume(&batcher->frames, len);
    if (batcher->frames.len == 0)
        buf_reset(&batcher->frames, batcher->limit + SPARE_CAPACITY);
}

void batcher_take(Batcher *batcher, Buf *into)
{
    const Buf all = batcher->frames;
    const size_t len = batcher_peek(batcher).len;

    into->len = 0;
    if (len == 0)
        return;
    note_taken(batcher);
    batcher->frames = *into;
    buf_move_in(&batcher->frames, (Bytes){all.data + len, all.len - len});
    *into = (Buf){all.data, len, all.cap};
}

void batcher_abort(Batcher *batcher)
{
    batcher->frames.len = batcher->whole = 0;
    batcher->in_transaction = batcher->piece_taken = batcher->ends_in_ddl = batcher->early = false;
}
