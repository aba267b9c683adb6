/* The share of a schema that is a job's business, and the names that its filter gives to that. */
#ifndef PGS_JOB_SHARE_H
#define PGS_JOB_SHARE_H

#include "base/oidmap.h"
#include "schema/catalog.h"

typedef struct {
    const OidMap *tables; /* the job's, as PublishedTable */
    bool everything;      /* it stands for the whole database, less what its filter leaves out */
    bool alone;           /* and nothing else has a reason to be on the target */
} Share;

/*
 * Makes the source's catalog into what the target should have, and has both ignore the rest. A job
 * of some tables has those, their parts, and whatever these need. `conn` is only asked to quote.
 */
void share_apply(const Share *share, Catalog *source, Catalog *target, Conn *conn);

#endif
