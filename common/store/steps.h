/*
 * The schema steps that a job has still to run on its target. Each is deleted in the transaction
 * that runs it, so a kill loses none, and several sessions can share the work.
 */
#ifndef PGS_STORE_STEPS_H
#define PGS_STORE_STEPS_H

#include "format/snapshot.h"
#include "pg/conn.h"

/* Stores a step under the id `base + step->id`. Heavier steps of a parallel phase run first. */
void steps_add(Conn *target, const Step *step, uint64_t base, uint64_t weight);

/* Waits until no other session changes the schema, and keeps them from it for the transaction. */
void steps_take_turn(Conn *target);

/* A base that no stored step has reached. No other session gets one until the transaction ends. */
uint64_t steps_next_base(Conn *target);

/* Drops a stored step and all that belongs to its object. */
void steps_leave_out(Conn *target, uint64_t id);

/*
 * Runs the PHASE_DEFINE steps, starting in the caller's open transaction, and commits. A step that
 * fails before anything is committed exits with `first_failure`.
 */
void steps_define(Conn *target, ExitCode first_failure);

/* The same for any that an interrupted start has left, outside a transaction. */
void steps_define_leftovers(Conn *target);

/* The object of any step that is still to run, newly allocated; or NULL. */
char *steps_find_left(Conn *target);

/* How many indexes, constraints, triggers and the like are still to be made. */
uint64_t steps_count_missing(Conn *target);

/* Runs all but the foreign keys in the caller's transaction, before DDL outdates their names. */
void steps_hasten(Conn *target);

/*
 * While a copy's rows are still arriving, builds the indexes of the large tables that have theirs.
 * Returns true if by then all tables have.
 */
bool steps_run_ahead(Conn *target);

/* Runs all steps that are due, outside any transaction. Returns the position at which more will be,
 * or LSN_NEVER. */
Lsn steps_run_due(Conn *target);

/*
 * Adds such a step for a key that has been made NOT VALID. If it fails, the key stays so: the
 * source may have dropped it since.
 */
void steps_add_validation(Conn *target, const char *table, const char *key);

/* True if there is such a step, and all tables are at one position. */
bool steps_can_validate(Conn *target);

/* Runs them for as long as that is so. Nothing else does. */
void steps_validate(Conn *target);

#endif
