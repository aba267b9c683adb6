/* What a feed to Kafka or a webhook is checked for, by its run and by "pgs check". */
#ifndef PGS_JOB_SINKSTAGE_H
#define PGS_JOB_SINKSTAGE_H

#include "base/log.h"
#include "pg/connect.h"

/* Kafka and a webhook have. */
bool recipient_has_stage(const Settings *settings);

/*
 * Has that stage deliver nothing, so that bad settings are found before a slot is made. If it
 * fails, it has logged why.
 */
ExitCode recipient_try(const Settings *settings);

/* Exits if two of these tables would have topics that Kafka cannot tell apart. */
void recipient_require_topics(Conn *source, const char *tables);

#endif
