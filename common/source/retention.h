/* How much WAL the job's slot keeps on the source. Not finding out is never an error. */
#ifndef PGS_SOURCE_RETENTION_H
#define PGS_SOURCE_RETENTION_H

#include "pg/conn.h"

typedef struct {
    bool known;
    int64_t bytes;
    bool limited; /* by max_slot_wal_keep_size */
    int64_t room; /* before the slot is lost, if it is limited */
} Retention;

Retention retention_read(Conn *source);

/*
 * Tells the supervisor, which then has no need to check itself. It is for a stage with a session
 * to spare, every RETENTION_REPORT_MS.
 */
void retention_report(Conn *source);

#endif
