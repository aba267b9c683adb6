/*
 * The set-wise path: the batch's plan, followed as far as the target's catalog shows it to be safe.
 * It leaves what the ordered path would, or else it fails.
 */
#ifndef PGS_APPLY_SETWISE_H
#define PGS_APPLY_SETWISE_H

#include "batch.h"
#include "format/plan.h"
#include "pipeline.h"

/* A chain of changes to one row, to be applied as one. */
typedef struct {
    uint64_t order;       /* by round, then action, then statement; until it is sent */
    Statement *statement; /* NULL for a truncate */
    uint32_t first;
    uint32_t last;
} Operation;

/*
 * The operations in their order, newly allocated. The items' tables must be described, and have no
 * triggers that would fire.
 */
Operation *setwise_list(const Item *items, const Plan *plan, size_t *listed);

/* Sends the first `wanted` of them, or more if a set must stay whole. Returns how many, which it
 * may have shuffled. */
size_t setwise_send(Pipeline *pipeline, const Item *items, Operation *operations, size_t count,
                    size_t wanted);

/* Valid as long as row_of()'s result. */
Row operation_row(const Operation *operation, const Item *items);

#endif
