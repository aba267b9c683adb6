/* What a feed to a command, Kafka or a webhook is checked for. */
#ifndef PGS_SUPERVISE_RECIPIENT_H
#define PGS_SUPERVISE_RECIPIENT_H

#include "run.h"

/* Exits if the job has fed another sink, unless it is being taken over; then true. */
bool recipient_is_new(const Run *run);

#endif
