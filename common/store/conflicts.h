/* The table pgs.conflict, and the single changes that `skip` has allowed a job to pass over. */
#ifndef PGS_STORE_CONFLICTS_H
#define PGS_STORE_CONFLICTS_H

#include "pg/conn.h"
#include "schema/description.h"

#define CONFLICT_TABLE "pgs.conflict"

typedef struct {
    Lsn commit_lsn;
    const char *schema;
    const char *table;
    const char *change;     /* "insert", "update" or "delete" */
    const char *kind;       /* "duplicate", "missing" or "refused" */
    const char *resolution; /* "source-wins", "target-wins" or "skipped" */
    const char *detail;     /* this and the rows, which are JSON, may be NULL */
    const char *key;
    const char *source_row;
    const char *target_row;
} Conflict;

/* In the transaction that has the changes around it. */
void conflicts_record(Conn *target, const Conflict *conflict);

/* Notes the digest of the change that is about to stop the job, or 0 if no single one is. */
void conflicts_note_failure(Conn *target, Lsn commit_lsn, uint64_t digest);

/* Lets the job pass over that change. False if it might already. Exits if there is none. */
bool conflicts_allow_skip(Conn *target, Lsn commit_lsn);

/* Whether it may pass over any change that is still to come, and whether over this one. */
bool conflicts_have_skips(Conn *target);
bool conflicts_may_skip(Conn *target, Lsn commit_lsn, uint64_t digest);

#endif
