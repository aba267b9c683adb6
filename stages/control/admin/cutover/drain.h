/* Bringing the last of the source over, in as little downtime as may be. */
#ifndef PGS_CUTOVER_DRAIN_H
#define PGS_CUTOVER_DRAIN_H

#include "carry.h"

/* Returns what it has carried, so that a pause has only what changes from now on. */
Manifest drain_work_ahead(Cutover *cutover);

/* Exits if the source's schema is no longer the one that was compared. */
void drain_renew_fingerprint(Cutover *cutover);

void drain_await_small_lag(Cutover *cutover);

/* Fences the source, and gives the target all that it lacks. Returns the exit code. */
ExitCode drain_behind_fence(Cutover *cutover, const Manifest *done);

#endif
