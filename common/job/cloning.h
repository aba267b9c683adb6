/* What a clone takes, and what it needs of the two servers. `check` shares this with `clone`. */
#ifndef PGS_JOB_CLONING_H
#define PGS_JOB_CLONING_H

#include "pg/findings.h"
#include "source/worklist.h"

/* Turns a job's settings into a clone's, which has no slot, publication or name of its own. */
void cloning_settle(Settings *settings);

/* Its tables, less those that the filter leaves out; newly allocated. */
char *cloning_list_tables(Conn *source);

/* The same, with WORK_NO_ROWS where that is known. */
WorkList cloning_measure(Conn *source);

/* Exits if the rules do not fit. `target` may be NULL. */
void cloning_check(Findings *findings, Conn *source, Conn *target, WorkList *list);

/*
 * Exits as a job would if the earlier clone did not know of a table or column, and no rule covers
 * it. Returns what this one knows of, for clone_mark(); NULL without a filter.
 */
char *cloning_admit(Conn *source, Conn *target, const WorkList *list);

/* Drops all that an earlier clone has left, but for extensions and the schemas that they are in. */
void cloning_clear(Conn *target);

#endif
