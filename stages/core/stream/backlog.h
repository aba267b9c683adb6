/*
 * Reads a backlog through the SQL interface, which sends the same messages as the walsender but
 * not with a system call for each.
 *
 * Two sessions take turns, so that one decodes a chunk of the log while the other's is applied.
 * Each consumes a temporary copy of the slot, and so confirms nothing.
 */
#ifndef PGS_STREAM_BACKLOG_H
#define PGS_STREAM_BACKLOG_H

#include "session.h"

/* Where a backlog that starts at `from` ends; `from` itself if it is not worth reading this way. */
Lsn backlog_find_end(Conn *source, Lsn from, Lsn until);

/*
 * Hands the relay the transactions up to `end`. Returns false if it has stopped short, between two
 * transactions, because this way does not work or does not pay.
 */
bool backlog_read(Session *session, Lsn end);

#endif
