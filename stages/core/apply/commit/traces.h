/*
 * What came and went between two readings of the catalog may show only in the stream. A table with
 * such changes is copied again.
 */
#ifndef PGS_APPLY_TRACES_H
#define PGS_APPLY_TRACES_H

#include "core/apply/rows/batch.h"

bool traces_are_possible(const Applier *applier, const Batch *batch);

/* Has the batch pass over the tables that it sends back to waiting. */
void traces_heed(Applier *applier, Batch *batch);

#endif
