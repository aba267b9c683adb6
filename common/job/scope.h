/* What a job is meant to hold, as opposed to what its publication happens to list by now. */
#ifndef PGS_JOB_SCOPE_H
#define PGS_JOB_SCOPE_H

#include "store/state.h"

/* Lists of tables are OIDs between commas. */
typedef struct {
    char *published; /* less any that the filter leaves out */
    char *strays;    /* tables that an own publication would list if it were made now */
    bool unabridged; /* the job is of the whole database */
    bool whole;      /* and has no filter */
} Scope;

/* `job` has passed job_require_copied(). */
Scope scope_read(Conn *source, Conn *target, const Job *job);
void scope_free(Scope *scope);

/* What to run so that the job copies the table afresh, newly allocated. */
char *scope_repair(Conn *source, uint32_t oid, const char *strays);

#endif
