/*
 * A job's state, in the schema "pgs" on its target; docs/architecture.md describes the tables.
 * The job's name comes from the job setting.
 */
#ifndef PGS_PG_STATE_H
#define PGS_PG_STATE_H

#include "format/header.h"
#include "oidmap.h"
#include "pg/conn.h"

/* Whoever changes a job behind pgs-apply's back raises its generation, and notifies this. */
#define JOB_CHANNEL "pgs_job"

/* The advisory lock of the session that has set a hold; $1 is the job. See control.h. */
#define HOLD_LOCK "hashtextextended('pgs hold ' || $1, 0)"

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

/* Records a job that has no position yet, creating the schema if need be. */
void job_register(Conn *target, const Header *header);

/* Makes every earlier commit durable, which takes one that writes. Returns the job's position. */
Lsn job_flush(Conn *target);

/* Makes a running pgs-apply give up, so that its supervisor starts afresh. */
void job_interrupt(Conn *target);

/* Removes the job's state, and the schema with the last job. */
void job_forget(Conn *target);

/* Takes the session-long lock that one `run` of a job holds; false if that took over `wait_ms`. */
bool job_lock(Conn *target, int64_t wait_ms);

bool job_is_locked(Conn *target);

/* Maps the source's OIDs to Lsn: where each table's copy was taken, or LSN_NONE if it is due. */
OidMap job_read_tables(Conn *target);

#endif
