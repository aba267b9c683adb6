/*
 * Works out the plan for a batch (see format/plan.h) from the keys of its changes alone. Whether
 * the plan is safe on a given target is for pgs-apply to judge.
 */
#ifndef PGS_BATCH_FOLD_H
#define PGS_BATCH_FOLD_H

#include "format/plan.h"

typedef struct Fold Fold;

Fold *fold_new(void);
void fold_free(Fold *fold);

/* Forgets the tables, for a new stream. */
void fold_reset(Fold *fold);

/* Every batch of a stream must pass through here in turn. The plan is valid until the next call. */
const Plan *fold_batch(Fold *fold, Bytes frames);

#endif
