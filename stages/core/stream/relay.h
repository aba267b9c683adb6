/*
 * Writes the server's messages as frames, up to the position to stop at, and passes on the
 * positions that the server reaches in between.
 */
#ifndef PGS_STREAM_RELAY_H
#define PGS_STREAM_RELAY_H

#include "format/changes.h"
#include "format/writer.h"
#include "guard.h"

typedef struct {
    Writer *out;
    Guard *guard;
    Lsn until;
    Lsn written; /* the output has every transaction that commits before this */
    Lsn reached; /* the same, but not yet said in the output */
    bool in_transaction;
    bool early;         /* the output has an early transaction open */
    Lsn interrupted_at; /* the last place where one would have had to make way */
    bool done;          /* for good: it has reached `until`, or the guard has tripped */
    Begin transaction;
    Buf begin; /* the open transaction's Begin, until it proves to hold something */
    int64_t last_written_ms;
    int64_t idle_interval_ms;
} Relay;

Relay relay_new(Writer *out, Guard *guard, Lsn start, Lsn until);

void relay_message(Relay *relay, const Pgoutput *pgoutput);

/*
 * These open, continue, end and withdraw an early transaction; see inflight.h. Any message that has
 * to pass withdraws it too. Its commit moves no position, since the sink may yet decline it.
 */
void relay_begin_early(Relay *relay, uint32_t xid, Lsn earliest_commit);
void relay_pass_early(Relay *relay, const Pgoutput *pgoutput);
void relay_commit_early(Relay *relay, const Pgoutput *commit);
void relay_withdraw(Relay *relay);

/* The output has the whole of a transaction that ends here. */
void relay_note_written(Relay *relay, Lsn end_lsn);

/* The server has sent every transaction that commits before `position`. */
void relay_reached(Relay *relay, Lsn position);

/* Writes an idle position if one is due. Returns the milliseconds until the next may be. */
int64_t relay_tick(Relay *relay);

/* Withdraws any open transaction, ends the stream and flushes it. */
void relay_end(Relay *relay);

#endif
