/* What a feed to Kafka or a webhook is checked for, by its run and by "pgs check". */
#ifndef PGS_JOB_SINKSTAGE_H
#define PGS_JOB_SINKSTAGE_H

#include "base/log.h"
#include "pg/connect.h"

/* Kafka and a webhook have a stage of their own. */
bool sinkstage_is_used(const Settings *settings);

/*
 * Has that stage deliver nothing, so that bad settings are found before a slot is made. If it
 * fails, it has logged why.
 */
ExitCode sinkstage_try(const Settings *settings);

/* Exits if two of these tables would have topics that Kafka cannot tell apart. */
void sinkstage_require_topics(Conn *source, const char *tables);

#endif
