/* What the job's stream does about the tables that are not current. See store/tables.h. */
#ifndef PGS_APPLY_HANDOVER_H
#define PGS_APPLY_HANDOVER_H

#include "core/apply/applier.h"

bool handover_is_due(const Applier *applier);

/*
 * Between transactions, with nothing on its way to the target: takes over the tables that have
 * caught up, lets go of those that are to be copied, and tells the supervisor.
 */
void handover_make(Applier *applier);

/* At the end of the input: exits if a table waits for a copy that nobody is going to take. */
void handover_require_copies(Applier *applier);

#endif
