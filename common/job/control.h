/*
 * Steering a job from outside its pipeline, through its state on the target.
 *
 * A hold keeps pgs-apply from passing a position. It lasts only as long as the session that set it,
 * and pgs-apply waits between transactions, so it keeps no lock meanwhile. One that has kept
 * the job waiting for the length of the timeout setting is broken.
 */
#ifndef PGS_JOB_CONTROL_H
#define PGS_JOB_CONTROL_H

#include "store/state.h"
#include "store/store.h"

/* Exits if the settings are for a reverse job, which only a cutover can make, and there is none. */
void job_require_made(const Settings *settings, const Job *job);

/* Exits with PGS_EXIT_PREREQUISITE unless the target has the job, and that has a position. */
Job job_read_started(Conn *target);

/* The same for any kind of sink. */
Job job_read_begun(Store *store);

/* Exits as for a missing --target if no sink is given, and the source knows of no such feed. */
void job_require_sink(const Settings *settings, const Job *job);

/* False if there is no such job, or its record is left over from an earlier publication. */
bool job_has_begun(Conn *source, const Job *job);

/* For whatever would write to the job's tables: exits with PGS_EXIT_CONTINUITY after a cutover. */
void job_require_open(const Settings *settings, const Job *job);

/* Exits with PGS_EXIT_PREREQUISITE if it is a reverse job whose cutover has not finished. */
void job_require_awake(Conn *target);

/* For whatever would stream from the slot to this target alone: exits if that is a fanout's. */
void job_require_own_slot(Conn *target, ExitCode code);

/* Pairs the two sessions, and settles the encoding setting of a stream between them. */
void job_choose_encoding(Settings *settings, Conn *source, Conn *target);

/* Exits with PGS_EXIT_CONTINUITY unless the job, running or not, can go on with this source. */
void job_require_source(Conn *source, Conn *target, const Job *job);

/* For a command that needs every table's copy to be finished, and the job's own source. */
void job_require_copied(Conn *source, Conn *target, const Job *job);

/* Sets or moves the hold, after waiting for any other session's to end. */
void job_hold(Conn *target, Lsn position);
void job_release(Conn *target);

/*
 * Returns once the target has all that committed before `position`. While nothing feeds the target,
 * this starts a run; if that fails, it exits with the same code.
 */
void job_reach(Conn *target, Lsn position);

/* If nothing feeds the target, starts a run that lasts no longer than this process. */
void job_keep_running(Conn *target);

/* As job_reach(), but returns false if a change that cannot be applied is in the way. */
bool job_try_reach(Conn *target, Lsn position);

/* True if the job read the present schema before `position`, and has taken its copies. */
bool job_has_schema(Conn *source, Conn *target, Lsn position);

/* As job_reach(), for the present moment and schema. Returns the position. */
Lsn job_reach_now(Conn *source, Conn *target);

#endif
