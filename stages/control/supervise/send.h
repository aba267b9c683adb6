/* Sending a snapshot to a sink that takes its schema too: a target or an archive. */
#ifndef PGS_SUPERVISE_SEND_H
#define PGS_SUPERVISE_SEND_H

#include "run.h"

typedef void Sender(Run *run, const WorkList *list, Export *export);

/* Each runs the pipes for what run_brief() has written. A target's may end the snapshot early. */
void send_to_target(Run *run, const WorkList *list, Export *export);
void send_to_archive(Run *run, const WorkList *list, Export *export);

/*
 * Sends the reading, and the rows of the list. If the sink has to be brought up to the snapshot
 * first, `script` streams to it. False if the snapshot has columns that the reading has not seen.
 */
bool send_with_reading(Run *run, const WorkList *list, const char *script, Sender *sender);

/*
 * Works out where the next stream is to end, which later attempts keep. A sink is whole only from
 * its latest copy on, which is at `least` or, if `copying`, yet to be taken.
 */
void send_settle_until(Run *run, bool has_news, bool copying, Lsn least);

#endif
