/*
 * Runs pgs-watch beside a job, across its attempts: for the retained WAL while no stage reports it,
 * and after each failure until that is on the target. It is not kept running, since libpq and its
 * libraries cost a process more memory than most stages use. Without watcher_start(), the rest
 * does nothing.
 */
#ifndef PGS_SUPERVISE_WATCHER_H
#define PGS_SUPERVISE_WATCHER_H

#include "verdict.h"

void watcher_start(void);

/* Call it after SIGCHLD too. Returns the milliseconds until it is due again. */
int64_t watcher_tick(void);

/* A stage has seen how much WAL is retained. If that is little, pgs-watch need not look. */
void watcher_hear(int64_t retained);

/* Has a failure recorded on the target. */
void watcher_tell(const Verdict *verdict);

/* After a failure, it first gets a moment to record that. */
void watcher_stop(bool failed);

#endif
