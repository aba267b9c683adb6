/*
 * Gathers a stream's frames into batches: those that pgs-batch planned, or else whatever has
 * arrived by the time that the input goes quiet or a batch is full. While the target works on
 * a full one, the next is read.
 */
#ifndef PGS_APPLY_GATHER_H
#define PGS_APPLY_GATHER_H

#include "format/batcher.h"
#include "format/reader.h"
#include "transact.h"

typedef struct {
    Transactor *transactor;
    Reader *in; /* of stdin */
    Batcher batcher;
    size_t usual_limit; /* of a batch without a plan */
    bool swollen;       /* the connection; see SWOLLEN_SIZE */
    Plan plan;
    bool planned;    /* the frames that are gathering follow `plan` */
    uint64_t digest; /* theirs */

    Buf applying; /* the batch that is with the transactor, and its plan */
    Plan applying_plan;
} Gatherer;

Gatherer gatherer_new(Applier *applier, Reader *in);
void gatherer_free(Gatherer *gatherer);

void gatherer_take(Gatherer *gatherer, const Frame *frame);

/* Applies the batch if it is complete. This may take more frames from the reader. */
void gatherer_apply_full(Gatherer *gatherer);

/* Applies the whole transactions so far, without their plan if its batch is not complete. */
void gatherer_settle(Gatherer *gatherer);

/* The same when the input is quiet. Returns the milliseconds until it must be called again. */
int64_t gatherer_rest(Gatherer *gatherer);

#endif
