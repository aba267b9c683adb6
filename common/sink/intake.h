/*
 * The input of a sink stage: lines of event.h, and between them the receipts that they would earn.
 * Each receipt is passed on once all events before it have been delivered.
 */
#ifndef PGS_SINK_INTAKE_H
#define PGS_SINK_INTAKE_H

#include "sink/courier.h"

/*
 * Reads to the end of the file, or with NULL of stdin. A batch closes at the batch size, or when
 * the input goes quiet after a receipt.
 */
void intake_run(const Courier *courier, const char *path);

#endif
