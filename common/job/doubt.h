/*
 * A reading sees only the net effect of DDL. Where that leaves the meaning of a table's rows or of
 * its waiting changes in doubt, the table is copied again.
 */
#ifndef PGS_JOB_DOUBT_H
#define PGS_JOB_DOUBT_H

#include "schema/description.h"
#include "source/fingerprints.h"

/* Lists such tables as `copied`. Both readings have versions. */
void doubt_review(json_t *reading, const json_t *last, Conn *source, const OidMap *then,
                  const OidMap *now);

#endif
