/* Gets a job ready for one attempt, and says which tables must be copied first. */
#ifndef PGS_PREPARE_READY_H
#define PGS_PREPARE_READY_H

#include "source/worklist.h"
#include "store/state.h"

/* Checks every prerequisite, and only then makes the publication and records the job. */
WorkList plan_new_job(Conn *source, Conn *target, const Job *job);

/* `look` has just been taken, and the one before it at `last_look`. */
WorkList plan_known_job(Conn *source, Conn *target, const json_t *look, Lsn last_look);

#endif
