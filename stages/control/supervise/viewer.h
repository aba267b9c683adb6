/*
 * A run that writes to stdout confirms nothing, so it is a job of its own that lasts as long as its
 * session. It is named after that session, by which what a kill leaves can be told from what is in
 * use. Its slot is temporary: a new one, or a copy of the slot of the job that it was given.
 */
#ifndef PGS_SUPERVISE_VIEWER_H
#define PGS_SUPERVISE_VIEWER_H

#include "run.h"

/* Renames the job, and sweeps up after killed viewers. What it makes is dropped at exit. */
void viewer_open(Run *run);

/* True if it reads the publication of the job that it was given. */
bool viewer_borrows_publication(void);

/* Only its own session can use a temporary slot, so each of a viewer's streams reads a copy. */
void viewer_name_slot_copy(const Run *run);

/* Has the slot follow that copy, so that it retains no more WAL. */
int64_t viewer_tick(Run *run);

#endif
