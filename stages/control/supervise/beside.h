/*
 * What runs beside the stream for the tables that wait. For a target that is their whole copy, in
 * a process of its own, and later the check of their foreign keys. A sink that takes one thing at a
 * time gets only a probe, which ends once the source's open transactions would no longer hold up a
 * snapshot.
 */
#ifndef PGS_SUPERVISE_BESIDE_H
#define PGS_SUPERVISE_BESIDE_H

#include "run.h"

/* Whether a copy could run beside this job's stream. */
bool beside_is_possible(Run *run);

/* At a start: a copy that was cut short is no use. */
void beside_recover(Run *run);

/* Starts a copy of the tables that wait, unless one is running. */
void beside_start(Run *run);
void beside_probe(Run *run);

/* Its tables wait again, unless the stream has taken them over. */
void beside_stop(Run *run);

/* The same, when a run has reached its end; and validates the foreign keys that are left. */
void beside_conclude(Run *run);

/* Stops a copy that DDL has outdated. After too many in a row, the next has the stream stopped. */
void beside_call_off(Run *run);

/* Does so if the new reading finds one of them changed. */
void beside_heed_reading(Run *run);

/*
 * If the reading has found nothing but new tables, stores it and has them wait, and returns true.
 */
bool beside_admit(Run *run);

/* After each wait; `moved` if tables may have changed state. False if the stream has to end. */
bool beside_tend(Run *run, bool moved);

/* The milliseconds until that has something to do unprompted. */
int64_t beside_due_in(const Run *run);

#endif
