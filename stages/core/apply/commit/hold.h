/* Waiting at the position where another command holds the job; see job/control.h. */
#ifndef PGS_APPLY_HOLD_H
#define PGS_APPLY_HOLD_H

#include "core/apply/rows/batch.h"

/* The first of the batch's transactions, from `from` on, that lies past the hold; or their count.
 */
size_t hold_find(const Applier *applier, const Batch *batch, size_t from);

/* Call it once all before the hold is applied. Returns when the hold has moved or ended. */
void hold_wait(Applier *applier);

#endif
