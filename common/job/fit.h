/* Whether the target can take the tables that are to be copied, and how best to copy them. */
#ifndef PGS_JOB_FIT_H
#define PGS_JOB_FIT_H

#include "pg/findings.h"
#include "source/worklist.h"

/* Sets each table's flags. `publication` is NULL for an own one that does not exist yet. */
void fit_tables(WorkList *list, Conn *source, Conn *target, const char *publication,
                bool job_started, Findings *findings);

/* The same for a clone, whose target will have none of them. */
void fit_new_tables(WorkList *list, Conn *source, Conn *target, Findings *findings);

#endif
