/* Which tables a target needs a copy of, and whether it is ready for them. */
#ifndef PGS_SUPERVISE_READY_H
#define PGS_SUPERVISE_READY_H

#include "run.h"

/* Sets the run's `due` from its new reading, less the tables that are being copied beside the
 * stream.
 */
void ready_list_due(Run *run);

/* Works out how the tables are to be copied. If `strict`, exits unless the target can take them. */
WorkList ready_fit(Run *run, const char *oids, bool strict);

/* Both have the tables that are due wait: those that the job knows, or all of them. */
void ready_pass_over_due(Run *run);
void ready_request_copies(Run *run);

/* The latest snapshot that a current table has been copied from. */
Lsn ready_latest_copy(Run *run);

#endif
