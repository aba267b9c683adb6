/*
 * A job's state, in the schema "pgs" on its target; docs/architecture.md describes the tables.
 * The job's name comes from the job setting.
 */
#ifndef PGS_STORE_STATE_H
#define PGS_STORE_STATE_H

#include "base/oidmap.h"
#include "format/header.h"
#include "pg/conn.h"
#include "schema/description.h"

/* Whoever changes a job behind pgs-apply's back raises its generation, and notifies this. */
#define JOB_CHANNEL "pgs_job"

/* The advisory lock of the session that has set a hold; $1 is the job. See control.h. */
#define HOLD_LOCK "hashtextextended('pgs hold ' || $1, 0)"

/*
 * A table waits for a copy while its copied_at in pgs.relation is NULL, which stops the changes of
 * all tables, or while it is stale: past every position, so that its own are passed over.
 */
#define SQL_STALE "'FFFFFFFF/FFFFFFFF'"
#define SQL_AWAITS_COPY "coalesce(copied_at = " SQL_STALE ", true)"

typedef struct {
    bool exists;
    Bookmark bookmark; /* its position is LSN_NONE until the schema has begun to arrive */
    char *publication;
    uint64_t filter; /* as in Header */
    uint64_t generation;
    Lsn hold; /* LSN_NEVER if there is none */
    bool cut_over;
} Job;

Job job_read(Conn *target);
void job_free(Job *job);

/* Brings the schema, if there is one, to this version. Whoever writes to it calls this first. */
void job_migrate(Conn *target);

/* Tells job_register() which databases feed the source. */
#define UPSTREAM_VARIABLE "PGS_JOB_UPSTREAM"

/* Records a job that has no position yet, creating the schema if need be. */
void job_register(Conn *target, const Header *header);

/* Makes every earlier commit durable, which takes one that writes. Returns the job's position. */
Lsn job_flush(Conn *target);

/* Makes a running pgs-apply give up, so that its supervisor starts afresh. */
void job_interrupt(Conn *target);

/* Removes the job's state, and the schema with the last job. */
void job_forget(Conn *target);

/* Takes the lock that one `run` of a job holds, and migrates; false if that took over `wait_ms`. */
bool job_lock(Conn *target, int64_t wait_ms);

bool job_is_locked(Conn *target);

/* The last look that reached the target, as look.h has it; or NULL. */
json_t *job_read_look(Conn *target);

/* `oids` is the source's, between commas. */
void job_mark_stale(Conn *target, const char *oids);

/* The name of a table that waits for a copy, newly allocated; or NULL. */
char *job_waiting_table(Conn *target);

/* Maps the source's OIDs to Lsn: each table's copied_at, as LSN_NONE or LSN_NEVER if it waits. */
OidMap job_read_tables(Conn *target);

#endif
