/*
 * Which job feeds a table. A table on a target has one, and no job's changes may come back to
 * where they were made: a copy empties its table, so either would destroy rows.
 */
#ifndef PGS_JOB_FEEDERS_H
#define PGS_JOB_FEEDERS_H

#include "pg/findings.h"

/* An SQL condition: this database has the fence that a cutover puts up. */
#define SQL_IS_FENCED                                                                              \
    "EXISTS (SELECT FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase"             \
    " WHERE datname = current_database() AND setrole = 0"                                          \
    "  AND 'default_transaction_read_only=on' = ANY (setconfig))"

/*
 * Adds a failure for each of the source's tables that this job must not copy, and returns true if
 * there is none. Exits with PGS_EXIT_CONTINUITY if one belongs to a job that has been cut over.
 */
bool feeders_check(Findings *findings, Conn *source, Conn *target, const char *oids);

/* As much of that as the target alone can tell, for the transaction that takes on a table. */
void feeders_require_none(Conn *target, const char *schema, const char *table, ExitCode code);

/*
 * For a new job that may empty tables. A fence is all that a cutover leaves once its job is cleaned
 * up, so this exits with PGS_EXIT_CONTINUITY if the source has one and the target has rows to lose.
 */
void feeders_heed_fence(Conn *source, Conn *target, const char *oids);

/*
 * Notes in the job's row which databases feed its source, so that a longer loop can be seen. A new
 * job has no row yet, and the stage that makes it finds the note in UPSTREAM_VARIABLE.
 */
void feeders_note_upstream(Conn *source, Conn *target);

#endif
