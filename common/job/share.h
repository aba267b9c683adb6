/* Compares the share of the two schemas that is a job's business, under the target's names. */
#ifndef PGS_JOB_SHARE_H
#define PGS_JOB_SHARE_H

#include "job/scope.h"
#include "schema/difference.h"

typedef struct {
    Catalog wanted; /* the source's */
    Catalog present;
    Differences differences;
    char *fingerprint; /* the source's, from before it was read */
} Schemas;

/* A job of some tables has those, their parts, and whatever these need. */
Schemas share_compare(Conn *source, Conn *target, const Job *job, const Scope *scope);
void share_free(Schemas *schemas);

/* True if the source's schema is no longer the one that was compared. */
bool share_has_changed(const Schemas *schemas, Conn *source, Conn *target);

#endif
