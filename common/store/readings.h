/* The last reading of the source's schema that a target has had; see job/reading.h. */
#ifndef PGS_STORE_READINGS_H
#define PGS_STORE_READINGS_H

#include "pg/conn.h"
#include "schema/description.h"

typedef struct {
    Lsn position; /* LSN_NONE if there has been none */
    DdlMode mode;
    bool whole;
    bool unsettled; /* some change to the schema is still to be made */
} ReadingSummary;

ReadingSummary readings_load_summary(Conn *target);

/* For the transaction that applies it, at this position. */
void readings_save(Conn *target, const json_t *reading, Lsn position);

#endif
