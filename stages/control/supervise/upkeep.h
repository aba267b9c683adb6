/*
 * What must be seen to within a second or so, whatever the job's pipes are busy with. It runs in a
 * process of its own, which the watcher starts again after any fault.
 */
#ifndef PGS_SUPERVISE_UPKEEP_H
#define PGS_SUPERVISE_UPKEEP_H

#include "store/store.h"

/* Returns only if the job needs none. */
void upkeep_run(const Settings *settings, SinkKind sink);

#endif
