/* The job in the other direction, as the commands of this one see it. */
#ifndef PGS_CUTOVER_TWIN_H
#define PGS_CUTOVER_TWIN_H

#include "pg/findings.h"
#include "store/standing.h"
#include "store/state.h"

typedef struct {
    Settings settings;
    Conn *source; /* this job's target */
    Conn *target;
    Job job;
    Standing standing;
    char *tables; /* that it is to have, by its source's OIDs; NULL until twin_check() */
    char *landed; /* the partitions and plain tables there that this job feeds */
} Twin;

Twin *twin_open(const Settings *settings);
void twin_close(Twin *twin); /* takes NULL too */

/*
 * Whether the twin could be made, under TOPIC_REVERSE and in this job's terms. `source` and
 * `target` are this job's, and `tables` those that it has or will have.
 */
void twin_check(Twin *twin, Findings *findings, Conn *source, Conn *target, const char *tables);

/* Drops the job's slot, and its share in the event trigger. */
void twin_release_slot(Conn *source);

#endif
