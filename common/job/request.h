/* Asking for tables to be copied. A list of tables is their OIDs between commas. */
#ifndef PGS_JOB_REQUEST_H
#define PGS_JOB_REQUEST_H

#include "store/store.h"

/* For store_request_copies(): the published ones of these tables, each like `model` but for its
 * name. */
OidMap request_describe(Conn *source, const char *oids, StoredTable model);

/*
 * For a run whose sink is no target, while it copies nothing: returns the StoredTables that wait.
 * One that was being copied has had its rows if the sink has `reached` their snapshot, and waits
 * again otherwise. One that is no longer `published` is forgotten.
 */
OidMap request_recall(Store *store, const char *published, Lsn reached);

#endif
