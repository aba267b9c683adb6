/*
 * Cuts a stream of changes into batches. A batch is either some whole transactions, or one piece
 * of a transaction that is too large for a batch; so a failure never takes earlier work with it.
 * A DDL frame always ends a piece, and an early transaction shares a batch with no other.
 */
#ifndef PGS_FORMAT_BATCHER_H
#define PGS_FORMAT_BATCHER_H

#include "format/frame.h"

typedef struct {
    size_t limit; /* in bytes; a batch passes it by less than one frame */
    Buf frames;
    size_t whole; /* how many of the bytes end between transactions */
    bool in_transaction;
    bool piece_taken; /* some of the open transaction has left already */
    bool ends_in_ddl;
    bool early; /* the last transaction was opened by EARLY_BEGIN */
} Batcher;

/* `limit` is the size of a full batch, in bytes. */
Batcher batcher_new(int64_t limit);

/* The frame's bytes are spent; see buf_move_in(). */
void batcher_add(Batcher *batcher, const Frame *frame);

/* True if a batch must be taken before another frame is added. */
bool batcher_is_full(const Batcher *batcher);

/* What may leave now; it may be empty. Follow with batcher_drop(). */
Bytes batcher_peek(const Batcher *batcher);
void batcher_drop(Batcher *batcher);

/* Both at once, for a batch that must outlast the next frames. It exchanges buffers with `into`. */
void batcher_take(Batcher *batcher, Buf *into);

/* Forgets the open transaction, once all before it has been taken. */
void batcher_abort(Batcher *batcher);

#endif
