/*
 * What pgs-stream attends to whenever it waits: the feedback FIFO, the server's need to hear from
 * it, and the death of the next stage. It never blocks on any one of them.
 */
#ifndef PGS_STREAM_SESSION_H
#define PGS_STREAM_SESSION_H

#include <poll.h>

#include "base/lines.h"
#include "relay.h"
#include "walsender.h"

/* The longest wait, in case a signal arrives just before it. */
enum {
    SIGNAL_CHECK_MS = 1000
};

enum {
    SESSION_HOLD_MS = 5000 /* a shorter backlog is read before the slot is taken */
};

typedef struct {
    const Settings *settings;
    Walsender walsender;
    const Header *header;
    Lsn handover; /* where the walsender is to start; LSN_NONE once it has, or if it need not */
    int64_t hold_due_ms; /* until then, a walsender that is not read may hold the slot */
    Lsn held_at;
    Guard guard;
    Relay relay;
    Lines feedback; /* its descriptor is -1 if there is none, or after its end */
    Lsn last_feedback;
    bool sends_early;
    bool has_more_early; /* so room in the output ends a wait */
    Lsn declined;        /* the end of the last early transaction that the sink wants again */
    bool ending;         /* the stream's END is on its way, so later stages may leave */
    int64_t stalled_since_ms;
    int64_t shrink_due_ms;
} Session;

void session_open_feedback(Session *session);

/* Returns the slot's position, where the server would start without a word if that were later. */
Lsn session_start_walsender(Session *session, Conn *source);

/*
 * Starts the walsender at the handover, if that is still to do. On its way there it decodes what
 * has not been confirmed once more, so this is put off until the backlog has been read.
 */
void session_take_slot(Session *session);

/* Starts the walsender again, at another position that the output has not passed. */
void session_move_handover(Session *session, Conn *source, Lsn handover);

/* The same between two transactions, where the output is. */
void session_restart_walsender(Session *session);

/* When nothing has arrived, and no transaction is in progress: sheds a swollen connection. */
void session_shrink(Session *session);

/* The same when the only transaction in progress has committed, and is yet to leave its spool. */
void session_shrink_before(Session *session, Lsn end_lsn);

/* Waits, for `timeout_ms` at most, until `awaited` is ready. */
bool session_wait(Session *session, struct pollfd awaited, int64_t timeout_ms);

/* For long work in which nothing is read or written. */
void session_keep_alive(Session *session);

/* After the commit of an early transaction: waits until the sink has it, or has declined it. */
bool session_await_verdict(Session *session, Lsn end_lsn);

/* For writer_on_full(). */
void session_wait_for_output(void *session);

/* After END: confirms what the FIFO says until that is everything, or it is closed. */
void session_drain(Session *session);

/* True once the stream should end, which on a signal is between transactions if that is soon. */
bool session_should_end(const Session *session);

#endif
