/*
 * Tasks beside a job, across its attempts: looking at the retained WAL while no stage reports
 * it, noting each failure and the deliveries in the store, and the upkeep. Each is a process, so
 * that a server that does not answer holds up nothing. Without watcher_start(), the rest does
 * nothing.
 */
#ifndef PGS_SUPERVISE_WATCHER_H
#define PGS_SUPERVISE_WATCHER_H

#include "pipe.h"
#include "store/store.h"

void watcher_start(SinkKind kind);

/* Call it after SIGCHLD too. Returns the milliseconds until it is due again. */
int64_t watcher_tick(const Settings *settings);

/* A stage has seen how much WAL is retained. If that is little, no task need check. */
void watcher_hear(const Settings *settings, int64_t retained);

/* See upkeep.h. It goes on until watcher_stop(). */
void watcher_begin_upkeep(void);

void watcher_count(Deliveries more);

/* Has a failure noted in the store. */
void watcher_tell(const Verdict *verdict);

/* It first gets a moment to record the deliveries, and a failure. */
void watcher_stop(const Settings *settings, bool failed);

#endif
