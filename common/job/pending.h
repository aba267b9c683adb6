/* What the source has committed past a stopped job's position. The slot is read, and not moved. */
#ifndef PGS_JOB_PENDING_H
#define PGS_JOB_PENDING_H

#include "store/state.h"

typedef struct {
    int64_t growth; /* inserts less deletes */
    bool truncated;
} Pending;

/* Maps the OID of each table that was changed before `until` to a Pending. */
OidMap pending_read(Conn *source, const Job *job, Lsn until);

#endif
