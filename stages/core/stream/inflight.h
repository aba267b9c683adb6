/*
 * Transactions that the source sends while they are in progress, in blocks between other ones.
 *
 * Each goes to a spool, and at its commit to the relay, as if it had only then been sent. Where a
 * spool might differ from that, the walsender starts again and sends only whole transactions.
 *
 * One that has the source to itself is also sent *early*, as fast as the later stages take it. That
 * is withdrawn as soon as anything else has to pass, and the sink may decline it; either way the
 * spool still has it.
 */
#ifndef PGS_STREAM_INFLIGHT_H
#define PGS_STREAM_INFLIGHT_H

#include "session.h"
#include "spool.h"

typedef struct Flight Flight;

/* Zero but for `session` at first. */
typedef struct {
    Session *session;
    Flight **flights;
    size_t count;
    Flight *block;    /* whose block is open */
    Flight *early;    /* that is being sent early */
    SpoolReader sent; /* of that one */
    const char *doubt;
} Inflight;

/* Hands whatever has arrived to the relay or a spool. Returns how many bytes that was. */
size_t inflight_receive(Inflight *inflight);

/* Sends as much early as the output takes without waiting. True if there is more. */
bool inflight_send_early(Inflight *inflight);

void inflight_clear(Inflight *inflight);

#endif
