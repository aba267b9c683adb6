/* The pgs-watch that runs beside a job. Until one is started, the rest does nothing. */
#ifndef PGS_SUPERVISE_WATCHER_H
#define PGS_SUPERVISE_WATCHER_H

#include "attempt.h"

void watcher_start(void);

/* Has a failure recorded on the target. */
void watcher_tell(const Verdict *verdict);

/* After a failure, it first gets a moment to record that. */
void watcher_stop(bool failed);

#endif
