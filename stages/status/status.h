/*
 * A job's status, as the JSON object that docs/operating.md describes. The other forms are made
 * from that, so they cannot disagree with it. What is not known is null.
 */
#ifndef PGS_STATUS_STATUS_H
#define PGS_STATUS_STATUS_H

#include "output.h"

/* Also gives the exit code that a monitor should see. */
json_t *status_gather(ExitCode *code);

void status_print_text(const json_t *status);
void status_print_metrics(const json_t *status);

#endif
