/*
 * A job's state, in the schema "pgs" on its target; docs/architecture.md describes the tables.
 * The job's name comes from the job setting.
 */
#ifndef PGS_STORE_STATE_H
#define PGS_STORE_STATE_H

#include "base/oidmap.h"
#include "pg/conn.h"
#include "schema/description.h"
#include "store/states.h"

/* Names that existing targets have. */
#define SQL_READINGS "pgs.look"   /* the table of each job's last reading */
#define SQL_FINGERPRINTS "stamps" /* its column of fingerprints */
#define SQL_BOUND_TO "home"       /* the target's table, in pgs.object and pgs.kept */

/* Where a user finds the transactions that were skipped. */
#define SKIPPED_TABLE "pgs.skipped"

/* Whoever changes a job behind pgs-apply's back notifies this. */
#define JOB_CHANNEL "pgs_job"

/* The advisory lock of the session that has set a hold; $1 is the job. See control.h. */
#define HOLD_LOCK "hashtextextended('pgs hold ' || $1, 0)"

/* Every pgs-apply of job $1 shares this lock, by which the query finds their process ids. */
#define APPLY_LOCK "hashtextextended('pgs apply ' || $1, 0)"
#define CUTOVER_LOCK "hashtextextended('pgs cutover ' || $1, 0)"
#define SQL_HOLDERS(lock)                                                                          \
    "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1"                        \
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"             \
    " AND (classid::int8 << 32 | objid::int8) = " lock
#define SQL_APPLIERS SQL_HOLDERS(APPLY_LOCK)
#define SQL_CUTOVERS SQL_HOLDERS(CUTOVER_LOCK)

/* The first version has no states: a table waits if it has no position, or the highest. */
#define SQL_FIRST_STATE                                                                            \
    "CASE WHEN copied_at < 'FFFFFFFF/FFFFFFFF' THEN 'current'"                                     \
    " WHEN copied_at IS NULL AND copying_at IS NOT NULL THEN 'copying' ELSE 'waiting' END"

Job job_read(Conn *target);

/* Brings the schema, if there is one, to this version. Whoever writes to it calls this first. */
void job_migrate(Conn *target);

/* Tells job_register() which databases feed the source. */
#define UPSTREAM_VARIABLE "PGS_JOB_UPSTREAM"

/* Records a job that has no position yet, creating the schema if need be. */
void job_register(Conn *target, const Header *header);

/* Records the source's search_path, unless that is NULL. job_read() gives it to its session. */
void job_keep_path(Conn *target, const char *path);

/* Makes every earlier commit durable, which takes one that writes. Returns the job's position. */
Lsn job_flush(Conn *target);

/* Has a running pgs-apply read the job again, once the transaction commits. */
void job_notify(Conn *target);

/* Has it give up, and commit nothing more. */
void job_interrupt(Conn *target);

/* Removes the job's state, and the schema with the last job. */
void job_forget(Conn *target);

/* Takes the lock that one `run` of a job holds, and migrates; false if that took over `wait_ms`. */
bool job_lock(Conn *target, int64_t wait_ms);

bool job_is_locked(Conn *target);

/* For pgs-apply, which a fanout or a replay runs without that lock. It lasts for the session. */
void job_announce_applier(Conn *target);
bool job_has_applier(Conn *target);

/* The last reading that reached the target, as reading.h has it; or NULL. */
json_t *job_load_reading(Conn *target);

/* Keeps a failure for `status`. `commit_lsn` names the transaction at fault, or is LSN_NONE. */
bool job_note_failure(Conn *target, const Failure *failure, Lsn commit_lsn);

#endif
