/*
 * The ordered path for changes that may not all fit. Each that fails is settled as --on-conflict
 * says, or passed over if `skip` has allowed that, and is recorded in the same transaction.
 */
#ifndef PGS_APPLY_RESOLVE_H
#define PGS_APPLY_RESOLVE_H

#include "batch.h"
#include "pipeline.h"

/* False if every failure would stop the job anyway. */
bool resolve_is_wanted(const Applier *applier);

/* As ordered_send(). A change that cannot be settled leaves the pipeline failed. */
void resolve_send(const Applier *applier, Pipeline *pipeline, const Range *range);

#endif
