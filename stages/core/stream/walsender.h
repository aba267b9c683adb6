/* The client's side of the streaming replication protocol. */
#ifndef PGS_STREAM_WALSENDER_H
#define PGS_STREAM_WALSENDER_H

#include "format/header.h"
#include "pg/conn.h"
#include "relay.h"

typedef struct {
    Conn *conn;
    const char *slot; /* NULL until it is started; meanwhile there is nothing to report or finish */
    Lsn received;     /* the furthest position that the server has mentioned */
    Lsn confirmed;    /* what the slot may be moved to */
    Lsn reported;     /* the last `confirmed` that the server was told */
    bool in_progress; /* it is to send transactions before they commit */
    bool in_block; /* of one of those; an error then only ends it, as if it had not been started */
    bool cut;      /* more of the last message may be waiting */
    bool lost_track; /* of where messages begin, so that the connection is of no more use */
    bool swollen;    /* see SWOLLEN_SIZE */
    int64_t last_heard_ms;
    int64_t last_status_ms;
} Walsender;

/* From here on nobody else can move the slot. */
void walsender_start(Walsender *walsender, const Header *header, Lsn start);

/* Returns false if it wants no more for now. */
typedef bool MessageTaker(void *context, const Pgoutput *pgoutput);

/*
 * Hands the positions that have arrived to the relay, and the messages to `take`, without waiting.
 * Returns how many bytes that was.
 */
size_t walsender_receive(Walsender *walsender, Relay *relay, MessageTaker *take, void *context);

/*
 * In a block, `take` gets only the first piece of a large message, and calls this for the others.
 * Each replaces the one before.
 */
bool walsender_next_piece(Walsender *walsender, Bytes *piece);

/* Sends a status message if one is due. Returns the milliseconds until the next will be. */
int64_t walsender_report(Walsender *walsender);

/* Reports the confirmed position, and gives the server a moment to let go of the slot. */
void walsender_finish(Walsender *walsender);

/* Makes the warning with which PostgreSQL 18 discards changes fatal on this connection. */
void forbid_skipped_publication(Conn *conn);

#endif
