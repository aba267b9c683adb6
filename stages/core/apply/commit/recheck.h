/*
 * What must hold when a target transaction commits, and the server will not see to: deferrable
 * constraints, and the descriptions of the tables that the statements were made from.
 */
#ifndef PGS_APPLY_RECHECK_H
#define PGS_APPLY_RECHECK_H

#include "core/apply/rows/batch.h"
#include "core/apply/rows/pipeline.h"

/* A query that must find nothing by the time a transaction that came in pieces commits. */
typedef struct {
    char *sql;
    char *complaint;
} FinalCheck;

typedef struct {
    Form fingerprint;
    FinalCheck *finals;
    size_t final_count;
} Rechecks;

Rechecks rechecks_new(void);

/* Precedes the range's changes, for the tables whose descriptions its truncates may outdate. */
void rechecks_send_early(Rechecks *rechecks, Pipeline *pipeline, const Range *range);

/* Follows the range's changes into the pipeline. What a piece cannot settle is kept for the end. */
void rechecks_send(Rechecks *rechecks, Pipeline *pipeline, const Range *range);

/* Waits for the pipeline, and looks closer at any table that may have changed. False on failure. */
bool rechecks_finish(Rechecks *rechecks, Pipeline *pipeline, const Range *range);

/* Runs what was kept for the end, outside the pipeline. False if something does not hold. */
bool rechecks_pass(const Rechecks *rechecks, Conn *target, Problem *problem);

/* Forgets what was kept for the end. */
void rechecks_clear(Rechecks *rechecks);

#endif
