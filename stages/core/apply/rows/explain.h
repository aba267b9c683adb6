/* Puts into words why a change cannot be applied. Keys may be shown, other values never. */
#ifndef PGS_APPLY_EXPLAIN_H
#define PGS_APPLY_EXPLAIN_H

#include "batch.h"
#include "pipeline.h"

/* False if the change cannot be applied whatever rows the target holds. Describes its tables. */
bool item_is_applicable(const Item *item, Pipeline *pipeline, Problem *problem);

/* For a pipeline that has failed on these items. */
void explain_failure(const Pipeline *pipeline, const Item *items, size_t count, Problem *problem);

/* Tells a row's change from the others of its transaction, in any run. It is never 0. */
uint64_t item_digest(const Item *item);

#endif
