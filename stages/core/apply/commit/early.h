/*
 * A transaction that is sent early has not committed yet, and bears only a position that its commit
 * will not be before. It is applied as if it committed there. That is right unless the true commit
 * lies beyond some position at which the job treats changes differently.
 *
 * In that case, and at any trouble, it is declined: rolled back, and asked for again if it commits.
 */
#ifndef PGS_APPLY_EARLY_H
#define PGS_APPLY_EARLY_H

#include "core/apply/rows/batch.h"
#include "core/apply/rows/pipeline.h"

/* `Early e = {0}` stands for none. */
typedef struct {
    Lsn assumed;
    uint64_t first_attempt; /* see Table's last_attempt */
    bool spoilt;            /* what its rows have said of the sequences has been forgotten */
    bool declined;
} Early;

static inline bool early_is_open(const Early *early)
{
    return early->assumed != LSN_NONE;
}

/* False if the frames have no COMMIT. */
bool early_find_commit(Bytes frames, Commit *commit);

/* Whether it may go on; or, given its commit, whether it has been applied as that requires. */
bool early_holds(const Early *early, Applier *applier, const Commit *commit);

/* Whether a rollback would undo all that the range does. True if no early transaction is open. */
bool early_allows(const Early *early, const Batch *batch, const Range *range);

/* In place of advance_send(). No rollback takes a sequence back, so they wait for the commit. */
void early_advance(const Early *early, const Applier *applier, Pipeline *pipeline,
                   const Range *range);

#endif
