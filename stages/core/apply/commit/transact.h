/*
 * Applies batches in target transactions, each of which also stores the job's position.
 *
 * A batch goes set-wise if it has a plan. If that fails it goes in source order; and if that fails,
 * in halves, until every transaction before the one at fault has landed. Then the job stops.
 */
#ifndef PGS_APPLY_TRANSACT_H
#define PGS_APPLY_TRANSACT_H

#include "core/apply/applier.h"
#include "core/apply/rows/pipeline.h"
#include "format/plan.h"

typedef struct Transactor Transactor;

Transactor *transactor_new(Applier *applier);
void transactor_free(Transactor *transactor);

/* `frames` is what a Batcher gave. `plan` is NULL, or was made for exactly these frames. */
void transactor_apply(Transactor *transactor, Bytes frames, const Plan *plan, Meanwhile meanwhile);

/* Waits for the last commit and writes its receipt, which leaves the connection free. */
void transactor_settle(Transactor *transactor);

/*
 * The same for a quiet input, except that the wait for the disk is put off, so that it holds up few
 * of the commits to come. Returns the milliseconds until this must be called again.
 */
int64_t transactor_rest(Transactor *transactor);

/* Rolls back the pieces of the open transaction. */
void transactor_abort(Transactor *transactor);

/* Between transactions: replaces the connection to the target. */
void transactor_reconnect(Transactor *transactor);

/* Sees to what other commands, and a copy beside the stream, have done to the job. */
void transactor_heed_others(Transactor *t);

#endif
