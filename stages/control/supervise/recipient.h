/* What a feed to a command, Kafka or a webhook is checked for. */
#ifndef PGS_SUPERVISE_RECIPIENT_H
#define PGS_SUPERVISE_RECIPIENT_H

#include "run.h"

/* Kafka and a webhook have. */
bool recipient_has_stage(const Settings *settings);

/* Has that stage deliver nothing, so that bad settings are found before a slot is made. */
void recipient_try(const Settings *settings);

/* Exits if the job has fed another kind of sink, unless it is being taken over; then true. */
bool recipient_is_new(const Run *run);

/* Exits if two of these tables would have topics that Kafka cannot tell apart. */
void recipient_require_topics(Run *run, const char *tables);

#endif
