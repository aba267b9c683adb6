/*
 * The set-wise path: the batch's plan, followed as far as the target's catalog shows it to be safe.
 * It leaves what the ordered path would, or else it fails.
 */
#ifndef PGS_APPLY_SETWISE_H
#define PGS_APPLY_SETWISE_H

#include "batch.h"
#include "format/plan.h"
#include "pipeline.h"

/* The items' tables must be described, and have no triggers that would fire. */
void setwise_send(Pipeline *pipeline, const Item *items, const Plan *plan);

#endif
