/*
 * pgs-stream: the slot's pgoutput messages out, confirmed positions in.
 *
 * It ends in this order: write END and close stdout; read the FIFO until the later stages have
 * drained; report the last position; let go of the slot.
 */
#include <fcntl.h>
#include <unistd.h>

#include "backlog.h"
#include "base/mem.h"
#include "cli/stage.h"
#include "cli/supervision.h"
#include "inflight.h"
#include "job/reading.h"
#include "pace.h"
#include "pg/connect.h"
#include "session.h"
#include "source/publication.h"
#include "source/source.h"

static const Program program = {
    .name = "pgs-stream",
    .summary = "read a replication slot, and confirm what the feedback FIFO says",
    .example = "pgs-stream --source dbname=shop --until now >raw.pgs",
    .settings =
        SETTINGS(SET_SOURCE, SET_JOB, SET_PUBLICATION, SET_FEEDBACK, SET_START, SET_UNTIL,
                 SET_SLOT_COPY, SET_ENCODING, SET_TIME_ZONE, SET_CHUNK_SIZE, SET_WALSENDER_ONLY,
                 SET_EARLY, SET_COMMITTED_ONLY, SET_DDL, SET_READING, SET_TIMEOUT),
    .drains = true,
};

/* Writes the header, and returns where the walsender will start: after any backlog. */
static Lsn start(Settings *settings, Session *session, Writer *out, Header *header)
{
    Conn *source = conn_open(settings, CONN_SOURCE);
    const char *job = setting_text(settings, SET_JOB);
    const Slot slot = slot_read(source, job);

    slot_require_usable(&slot, job);

    json_t *reading = reading_load(settings);
    setting_put_default(settings, SET_DDL, reading_mode_name(reading));
    session->guard = guard_new(source, reading);
    setting_put_default(settings, SET_ENCODING, trigger_needed_encoding(source));
    session->walsender.conn = conn_open(settings, CONN_WALSENDER);
    *header = source_describe(source, session->walsender.conn, publication_name(settings),
                              setting_text(settings, SET_ENCODING));
    source_require_publication(header);

    const Lsn until = source_resolve_until(source);
    const Lsn from = MAX(slot.confirmed, setting_lsn(settings, SET_START));
    const Lsn handover = backlog_find_end(source, from, until);

    header->content = CONTENT_PGOUTPUT;
    header->guarded = session->guard.reading != NULL;
    header->start = from;

    /* With nothing to confirm and nothing after the backlog, a walsender would have no work. */
    session->header = header;
    if (handover == from || handover < until || session->feedback.fd >= 0)
        session->handover = handover;
    if (session->handover != LSN_NONE &&
        (handover == from || slot.active_pid != 0 || setting_given(settings, SET_SLOT_COPY))) {
        const Lsn confirmed = session_start_walsender(session, source);
        header->start = MAX(from, confirmed);
    }
    session->hold_due_ms = clock_ms() + SESSION_HOLD_MS;
    header_put(writer_buf(out), header);
    session->relay = relay_new(out, &session->guard, header->start, until);
    log_info("streaming from %s", lsn_text(header->start).text);
    conn_close(source);
    return handover;
}

/*
 * A walsender that had to be started first is started again if the backlog has grown, or is not to
 * be read this way after all. Returns false if the stream is to end.
 */
static bool catch_up(Session *session, Lsn handover)
{
    const Relay *relay = &session->relay;
    bool ending = false;

    while (relay->reached < handover && !ending) {
        const bool paid = backlog_read(session, handover);
        Conn *source = conn_open(session->settings, CONN_SOURCE);

        ending = session_should_end(session) || stop_is_requested();

        const Lsn next =
            paid && !ending ? backlog_find_end(source, handover, relay->until) : relay->reached;
        if (session->handover != LSN_NONE)
            session->handover = next;
        else if (next != handover && !ending)
            session_move_handover(session, source, next);
        handover = next;
        conn_close(source);
    }
    session_take_slot(session);
    session->walsender.last_heard_ms = clock_ms();
    return !ending;
}

static void follow(Session *session)
{
    Relay *relay = &session->relay;
    Inflight inflight = {.session = session};
    Pace pace = {0};

    while (!session_should_end(session)) {
        const size_t received = inflight_receive(&inflight);
        const int64_t tick_ms = relay_tick(relay);
        const int64_t pause_ms = pace_after_read(&pace, received);

        if (relay->done)
            break;

        const bool has_more_early = inflight_send_early(&inflight);
        if (!relay->early && (received == 0 || pause_ms > 0 || !relay->in_transaction))
            writer_flush(relay->out);
        if (pause_ms > 0)
            clock_sleep_ms(pause_ms);

        const struct pollfd socket = {.fd = PQsocket(session->walsender.conn->pg),
                                      .events = POLLIN};
        const int64_t since = clock_ms();
        session->has_more_early = has_more_early;
        session_wait(session, socket, received > 0 ? 0 : MIN(tick_ms, SIGNAL_CHECK_MS));
        session->has_more_early = false;
        if (received == 0)
            pace_after_wait(&pace, clock_ms() - since);
    }
    inflight_clear(&inflight);
}

/* A spool would hold what a filter masks, and a file must have only what has committed. */
static void choose_protocol(Session *session)
{
    const Settings *settings = session->settings;

    session->walsender.in_progress = setting_is_on(settings, SET_EARLY) &&
                                     !setting_is_on(settings, SET_COMMITTED_ONLY) &&
                                     !setting_given(settings, SET_FILTER);
    session->sends_early = session->feedback.fd >= 0 && !setting_given(settings, SET_TEE);
}

int main(int argc, char **argv)
{
    static Settings settings;

    stage_init(&settings, &program, argc, argv);

    Writer *out = writer_open(STDOUT_FILENO);
    Session session = {.settings = &settings};
    Header header;

    session_open_feedback(&session);
    choose_protocol(&session);

    const Lsn handover = start(&settings, &session, out, &header);
    writer_on_full(out, session_wait_for_output, &session);
    if (catch_up(&session, handover))
        follow(&session);

    if (session.relay.reached >= session.relay.until) {
        guard_hurry(&session.guard, session.relay.until);
        guard_tick(&session.guard);
    }

    session.ending = true;
    relay_end(&session.relay);
    writer_close(out);
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);

    session_drain(&session);
    lines_free(&session.feedback);
    walsender_finish(&session.walsender);
    conn_close(session.walsender.conn);
    header_free(&header);
    guard_free(&session.guard);
    if (session.guard.tripped && !stop_is_requested())
        supervision_end_outdated("the source's schema has changed");
    return PGS_EXIT_OK;
}
