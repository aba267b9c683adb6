/*
 * Applies a snapshot's schema unit. One transaction gives a new job its position, marks the tables
 * as being copied, stores the steps, and runs the first of them.
 */
#ifndef PGS_APPLY_DEFINE_H
#define PGS_APPLY_DEFINE_H

#include "core/apply/applier.h"

/* `Definer d = {0}` is ready for a unit. */
typedef struct {
    Lsn snapshot;
    Lsn position; /* the job's */
    bool starts_job;
    bool has_reading; /* the target has had this unit's reading, or has come past it */
    bool creates;     /* some table is missing; if none is, the schema is the user's business */
    uint64_t base;    /* of the steps' ids */
    uint32_t last_id; /* of the stream's steps */
    OidMap notices;   /* of TableNotice, for the tables that will be copied */
    OidMap missing;   /* the set of tables that steps will create */
    Table **to_empty;
    size_t to_empty_count;
    uint64_t *existing; /* the steps whose tables are there already */
    size_t existing_count;
} Definer;

/* Takes the frames from SCHEMA_BEGIN to SCHEMA_END or ABORT, but for RELATION. */
void definer_take(Definer *definer, Applier *applier, const Frame *frame);

#endif
