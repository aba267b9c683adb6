#include "session.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/io.h"
#include "base/mem.h"
#include "cli/stage.h"
#include "format/receipt.h"
#include "pg/connect.h"
#include "pg/query.h"
#include "source/source.h"

enum {
    RELEASE_POLL_MS = 5,
    ADVANCE_FACTOR = 20, /* advancing the slot takes no more than this part of the time */
    STALL_PROBE_MS = 1000,
    STOP_PATIENCE_MS = 1000,
    SHRINK_INTERVAL_MS = 60000,
};

void session_open_feedback(Session *session)
{
    const char *path = setting_text(session->settings, SET_FEEDBACK);

    session->feedback = (Lines){.fd = -1, .name = "the feedback FIFO"};
    if (!path)
        return;

    session->feedback.fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (session->feedback.fd < 0 || !io_is_pipe(session->feedback.fd))
        die_hint(PGS_EXIT_USAGE, "Create it with mkfifo.", "could not open FIFO \"%s\": %s", path,
                 session->feedback.fd < 0 ? strerror(errno) : "it is something else");
}

Lsn session_start_walsender(Session *session, Conn *source)
{
    Walsender *walsender = &session->walsender;
    const char *job = session->header->job;

    walsender->slot = setting_given(session->settings, SET_SLOT_COPY)
                          ? setting_text(session->settings, SET_SLOT_COPY)
                          : job;
    if (setting_given(session->settings, SET_SLOT_COPY))
        slot_copy(walsender->conn, job, walsender->slot, true);
    walsender_start(walsender, session->header, session->handover);
    session->handover = LSN_NONE;
    walsender->reported = slot_read(source, walsender->slot).confirmed;
    walsender->confirmed = MAX(walsender->confirmed, walsender->reported);
    return walsender->reported;
}

static void start_with_no_gap(Session *session, Conn *source, Lsn reached)
{
    if (session_start_walsender(session, source) > reached)
        die(PGS_EXIT_TRANSIENT, "slot \"%s\" has been moved by someone else", session->header->job);
}

/* A connection cannot start replication a second time. */
static void reconnect(Session *session)
{
    Walsender *walsender = &session->walsender;

    conn_close(walsender->conn);
    walsender->conn = conn_open(session->settings, CONN_WALSENDER);
    walsender->slot = NULL;
    walsender->swollen = false;
    source_require_same(walsender->conn, session->header);
    conn_set_encoding(walsender->conn, session->header->encoding);
}

/* Only reading the log frees it, but to advance a slot reads it without decoding any row. */
static void release_and_advance(Session *session, Conn *source)
{
    const char *job = session->header->job;
    const int64_t deadline = clock_ms() + setting_number(session->settings, SET_TIMEOUT);

    if (session->walsender.slot) {
        reconnect(session);
        while (slot_read(source, job).active_pid != 0 && clock_ms() < deadline)
            clock_sleep_ms(RELEASE_POLL_MS);
    }
    query_run(source,
              "SELECT pg_replication_slot_advance(slot_name, $2) FROM pg_replication_slots"
              " WHERE slot_name = $1 AND confirmed_flush_lsn <= $2",
              PARAMS(job, lsn_text(session->walsender.confirmed).text));
}

/* `start` is LSN_NONE for the slot's own position. */
static void retake_slot(Session *session, Lsn start)
{
    const Lsn confirmed = MAX(session->header->start, session->walsender.confirmed);
    Conn *source = conn_open(session->settings, CONN_SOURCE);

    release_and_advance(session, source);
    session->handover = start;
    start_with_no_gap(session, source, confirmed);
    conn_close(source);
}

/* A walsender that nobody reads soon stops decoding, and still takes confirmations. */
static void hold_slot(Session *session)
{
    const Lsn handover = session->handover;
    const int64_t start_ms = clock_ms();

    if (!session->walsender.slot || session->walsender.confirmed > session->held_at)
        retake_slot(session, LSN_NONE);
    session->handover = handover;
    session->held_at = session->walsender.confirmed;
    session->hold_due_ms =
        clock_ms() + MAX(SESSION_HOLD_MS, (clock_ms() - start_ms) * ADVANCE_FACTOR);
}

void session_take_slot(Session *session)
{
    if (session->handover != LSN_NONE)
        retake_slot(session, session->handover);
}

void session_move_handover(Session *session, Conn *source, Lsn handover)
{
    walsender_finish(&session->walsender);
    reconnect(session);
    if (setting_given(session->settings, SET_SLOT_COPY))
        /* So that its name is free at once. */
        slot_drop(source, setting_text(session->settings, SET_SLOT_COPY));

    session->handover = handover;
    start_with_no_gap(session, source, session->relay.reached);
}

void session_restart_walsender(Session *session)
{
    Conn *source = conn_open(session->settings, CONN_SOURCE);

    session_move_handover(session, source, session->relay.reached);
    conn_close(source);
}

/*
 * A new walsender decodes again what the slot still holds, so this is not done often. A copy of the
 * slot could not be made again, and is not kept for long.
 */
static bool take_turn_to_shrink(Session *session)
{
    if (!session->walsender.swollen || session->relay.in_transaction ||
        clock_ms() < session->shrink_due_ms || setting_given(session->settings, SET_SLOT_COPY))
        return false;
    log_debug("reconnecting, to give back the memory of a large row");
    session->shrink_due_ms = clock_ms() + SHRINK_INTERVAL_MS;
    return true;
}

void session_shrink(Session *session)
{
    if (session->relay.reached >= session->walsender.received && take_turn_to_shrink(session))
        session_restart_walsender(session);
}

void session_shrink_before(Session *session, Lsn end_lsn)
{
    if (take_turn_to_shrink(session))
        retake_slot(session, end_lsn);
}

static void read_feedback(Session *session)
{
    Walsender *walsender = &session->walsender;

    if (!lines_fill(&session->feedback)) {
        if (!session->ending)
            die_secondary(PGS_EXIT_FAILURE, "the feedback FIFO was closed: a later stage has gone");
        close(session->feedback.fd);
        session->feedback.fd = -1;
    }

    for (const char *line = NULL; (line = lines_next(&session->feedback));) {
        Lsn position = LSN_NONE;

        if (receipt_parse(line, &position) == RECEIPT_AGAIN) {
            session->declined = position;
            continue;
        }
        if (!lsn_parse(line, &position))
            die(PGS_EXIT_DAMAGED, "the feedback FIFO holds something other than a position");

        session->last_feedback = position;

        /* The server would accept any position at all, so keep to those that were sent. */
        walsender->confirmed = MAX(walsender->confirmed, MIN(position, session->relay.written));
    }
}

bool session_wait(Session *session, struct pollfd awaited, int64_t timeout_ms)
{
    struct pollfd fds[] = {
        awaited,
        {.fd = session->feedback.fd, .events = POLLIN},
        {.fd = session->ending ? -1 : STDOUT_FILENO,
         .events = session->has_more_early ? POLLOUT : 0},
    };

    if (session->handover != LSN_NONE && clock_ms() >= session->hold_due_ms)
        hold_slot(session);

    /* Nobody will read a copy of the slot again, so it need keep no WAL. */
    if (setting_given(session->settings, SET_SLOT_COPY))
        session->walsender.confirmed = MAX(session->walsender.confirmed, session->relay.written);

    const int64_t report_ms = walsender_report(&session->walsender);

    io_poll(fds, LENGTH(fds), MIN(timeout_ms, report_ms));
    if (fds[2].revents & ~POLLOUT)
        writer_die_of_closed_output();
    if (fds[1].revents)
        read_feedback(session);
    return fds[0].revents != 0;
}

/*
 * A server cannot finish shutting down while its walsender has output that nobody reads. It says
 * nothing that would get through the queue, but it does turn new connections away.
 */
static void wait_on_later_stages(Session *session, struct pollfd awaited)
{
    if (session->stalled_since_ms == 0)
        session->stalled_since_ms = clock_ms();

    if (session_wait(session, awaited, STALL_PROBE_MS)) {
        session->stalled_since_ms = 0;
    } else if (clock_ms() - session->stalled_since_ms >= STALL_PROBE_MS) {
        if (conn_server_is_closing(session->walsender.conn))
            die(PGS_EXIT_TRANSIENT, "the source is shutting down");
        session->stalled_since_ms = 0;
    }
    session->walsender.last_heard_ms = clock_ms(); /* this silence is not the server's */
}

void session_wait_for_output(void *session)
{
    wait_on_later_stages(session, (struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT});
}

void session_keep_alive(Session *session)
{
    session_wait(session, (struct pollfd){.fd = -1}, 0);
}

bool session_await_verdict(Session *session, Lsn end_lsn)
{
    while (session->last_feedback < end_lsn && session->declined != end_lsn)
        wait_on_later_stages(session, (struct pollfd){.fd = -1});
    if (session->last_feedback < end_lsn)
        return false;
    relay_note_written(&session->relay, end_lsn);
    relay_reached(&session->relay, end_lsn);
    session->walsender.confirmed = MAX(session->walsender.confirmed, end_lsn);
    return true;
}

void session_drain(Session *session)
{
    /* A wrapper such as timeout or ssh keeps stdout open, so later stages outlast this one. */
    while (session->feedback.fd >= 0 && session->last_feedback < session->relay.written)
        wait_on_later_stages(session, (struct pollfd){.fd = -1});
}

bool session_should_end(const Session *session)
{
    static int64_t give_up_at;

    if (session->relay.done || !stop_is_requested())
        return session->relay.done;
    if (give_up_at == 0)
        give_up_at = clock_ms() + STOP_PATIENCE_MS;
    return !session->relay.in_transaction || clock_ms() >= give_up_at;
}
