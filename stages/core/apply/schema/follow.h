/*
 * Keeps the target's schema in step, from readings and from DDL frames; docs/schema.md has the
 * whole of it. Whenever rows cannot be derived their table is marked stale, and a copy mends it.
 */
#ifndef PGS_APPLY_FOLLOW_H
#define PGS_APPLY_FOLLOW_H

#include "core/apply/applier.h"

/* A READING frame, in the schema unit's transaction. `snapshot` is the unit's position. */
void follow_reading(Applier *applier, const Frame *frame, Lsn snapshot, bool starts_job);

/* A DDL frame, in the transaction that has the changes before it. */
bool follow_ddl(Applier *applier, const Frame *frame, Lsn commit_lsn, Problem *problem);

/* Outside any transaction: does what was waiting, and may now be done. */
void follow_retry(Applier *applier);

/*
 * Between transactions: runs the steps and the changes to the schema whose time has come. If the
 * time has come for the user to act, it exits.
 */
void follow_do_due_work(Applier *applier);

/* The problem's hint, unless the user has SQL to run, which is the likelier remedy. */
const char *follow_advice(const Applier *applier, const Problem *problem);

/* True if this is a stream of a run that would take another reading, if it ended for that. */
bool follow_can_read_again(const Settings *settings);

/* True if the target may yet have an index that the source had dropped by this commit. */
bool follow_may_lag(const Applier *applier, Lsn commit_lsn);

/* Before a conflict is reported: ends for another reading if that, or a copy, could mend it. */
void follow_reconsider(Applier *applier, const Problem *problem, Lsn commit_lsn);

#endif
