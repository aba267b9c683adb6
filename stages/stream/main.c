/*
 * pgs-stream: the slot's pgoutput messages out, confirmed positions in.
 *
 * It ends in this order: write END and close stdout; read the FIFO until the later stages have
 * drained and closed it; report the last position; let go of the slot.
 */
#include <fcntl.h>
#include <unistd.h>

#include "mem.h"
#include "pg/publication.h"
#include "pg/source.h"
#include "session.h"
#include "stage.h"

static const Program program = {
    .name = "pgs-stream",
    .summary = "read a replication slot, and confirm what the feedback FIFO says",
    .example = "pgs-stream --source dbname=shop --until now >raw.pgs",
    .settings = SETTINGS(SET_SOURCE, SET_JOB, SET_PUBLICATION, SET_FEEDBACK, SET_START, SET_UNTIL,
                         SET_SLOT_COPY, SET_ENCODING, SET_TIME_ZONE, SET_TIMEOUT),
    .drains = true,
};

enum {
    SIGNAL_CHECK_MS = 1000
}; /* in case one arrives just before a wait */

static void start(Session *session, Writer *out)
{
    Conn *source = conn_open(CONN_SOURCE);
    const char *job = setting_text(SET_JOB);
    Slot slot = slot_read(source, job);

    slot_require_usable(&slot, job);
    session->walsender.conn = conn_open(CONN_WALSENDER);

    Header header = source_describe(source, session->walsender.conn, publication_name(),
                                    setting_text(SET_ENCODING));
    source_require_publication(&header);

    const Lsn until = source_resolve_until(source);
    if (setting_given(SET_SLOT_COPY)) {
        job = setting_text(SET_SLOT_COPY);
        slot_copy(session->walsender.conn, header.job, job, true);
    }
    walsender_start(&session->walsender, job, &header, setting_lsn(SET_START));

    /* The server starts at the slot's position without a word, even if that is past ours. */
    slot = slot_read(source, job);
    header.content = CONTENT_PGOUTPUT;
    header.start = MAX(slot.confirmed, setting_lsn(SET_START));
    header_put(writer_buf(out), &header);

    session->walsender.confirmed = session->walsender.reported = slot.confirmed;
    session->relay = relay_new(out, header.start, until);
    log_info("streaming from %s", lsn_text(header.start).text);
    header_free(&header);
    conn_close(source);
}

static void follow(Session *session)
{
    const struct pollfd socket = {.fd = PQsocket(session->walsender.conn->pg), .events = POLLIN};

    while (!session_should_end(session)) {
        const bool busy = walsender_receive(&session->walsender, &session->relay) > 0;
        const int64_t tick_ms = relay_tick(&session->relay);

        if (!busy)
            writer_flush(session->relay.out);
        session_wait(session, socket, busy ? 0 : MIN(tick_ms, SIGNAL_CHECK_MS));
    }
}

int main(int argc, char **argv)
{
    stage_init(&program, argc, argv);

    Writer *out = writer_open(STDOUT_FILENO);
    Session session = {0};

    session_open_feedback(&session);
    start(&session, out);
    writer_on_full(out, session_wait_for_output, &session);
    follow(&session);

    session.ending = true;
    relay_end(&session.relay);
    writer_close(out);
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);

    session_drain(&session);
    walsender_finish(&session.walsender);
    conn_close(session.walsender.conn);
    return PGS_EXIT_OK;
}
