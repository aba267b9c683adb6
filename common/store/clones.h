/*
 * What marks a database as a clone: a comment on the schema "pgs". It names the database, so a dump
 * that is restored elsewhere is no clone. While the rows arrive, the schema also has a job's state.
 */
#ifndef PGS_STORE_CLONES_H
#define PGS_STORE_CLONES_H

#include "pg/conn.h"

typedef enum {
    CLONE_NONE,
    CLONE_UNFINISHED,
    CLONE_FINISHED,
} CloneState;

CloneState clone_read_state(Conn *target);

/* Forgets the state of the clone's job, and leaves the mark. `known` is a line, or NULL. */
void clone_mark(Conn *target, CloneState state, const char *known);

/* That line, newly allocated; or NULL. See cloning_admit(). */
char *clone_read_known(Conn *target);

/* The name of any other job that writes to the database, newly allocated; or NULL. */
char *clone_find_other_job(Conn *target);

#endif
