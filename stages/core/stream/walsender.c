#include "walsender.h"

#include <stdlib.h>

#include "base/cursor.h"
#include "base/hint.h"
#include "base/io.h"
#include "base/mem.h"
#include "base/prefix.h"
#include "base/units.h"
#include "pg/error.h"
#include "pg/query.h"

enum {
    CONFIRM_INTERVAL_MS = 100,
    STATUSES_PER_TIMEOUT = 4,
    FAREWELL_MS = 2000,
    BLOCK_KB = 4096, /* the most that the server gathers of transactions in progress */
    PIECE_SIZE = 1 << 20,
    SHORTEST_MESSAGE = 18, /* a keepalive */
};

static char last_piece[PIECE_SIZE];

static void on_notice(void *context, const PGresult *notice)
{
    const char *routine = PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION);

    (void) context;
    if (routine && strcmp(routine, "LoadPublications") == 0)
        die_hint(PGS_EXIT_CONTINUITY, hint_start_again(),
                 "the publication was dropped, and the source is discarding changes: %s",
                 error_text(notice));
    log_warning("the source says: %s", error_text(notice));
}

static void ignore_notice(void *context, const PGresult *notice)
{
    (void) context;
    (void) notice;
}

void forbid_skipped_publication(Conn *conn)
{
    PQsetNoticeReceiver(conn->pg, on_notice, NULL);
}

/* The message, or one value's text, is past what the server can allocate. */
static bool is_of_size(const PGresult *result)
{
    const char *routine = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);

    return routine &&
           (strcmp(routine, "enlargeStringInfo") == 0 || strcmp(routine, "byteaout") == 0 ||
            (error_is(result, "XX000") &&
             (starts_with(routine, "palloc") || starts_with(routine, "MemoryContext"))));
}

_Noreturn static void die_of_decoding(const Conn *conn, const PGresult *result)
{
    /* The slot or the publication is missing, the slot is invalid, or its log is gone. */
    if (error_is(result, "42704") || error_is(result, "55000") || error_is(result, "58P01"))
        die_hint(PGS_EXIT_CONTINUITY, hint_start_again(), "cannot go on with slot \"%s\": %s",
                 conn_job(conn), error_text(result));
    if (is_of_size(result))
        die_hint(
            PGS_EXIT_CONTINUITY,
            xsprintf(
                "A row may take up to 1 GB as text, where bytea counts twice. Shrink it or leave "
                "its column out of the publication. %s",
                hint_start_again()),
            "cannot go on with slot \"%s\": a row is too large for the source to send",
            conn_job(conn));
    error_die(conn, result, "stream changes");
}

/* No other commit is sent while the server works through a block. */
static void limit_blocks(Conn *conn)
{
    char *sql = xsprintf("SELECT set_config('logical_decoding_work_mem', '%dkB', false) WHERE"
                         " pg_size_bytes(current_setting('logical_decoding_work_mem')) > %d",
                         BLOCK_KB, BLOCK_KB * 1024);

    query_run(conn, sql, NO_PARAMS);
    free(sql);
}

void walsender_start(Walsender *walsender, const Header *header, Lsn start)
{
    Buf publication = {0};
    Buf command = {0};

    sql_put_name(&publication, header->publication);
    buf_printf(&command,
               "START_REPLICATION SLOT \"%s\" LOGICAL %s"
               " (proto_version %s, messages 'true', publication_names ",
               walsender->slot, lsn_text(start).text,
               walsender->in_progress ? "'2', streaming 'on'" : "'1'");
    sql_put_literal(&command, buf_str(&publication));
    buf_puts(&command, ")");

    if (walsender->in_progress)
        limit_blocks(walsender->conn);
    forbid_skipped_publication(walsender->conn);
    PGresult *result = query_try(walsender->conn, buf_str(&command), NO_PARAMS);
    if (PQresultStatus(result) != PGRES_COPY_BOTH)
        die_of_decoding(walsender->conn, result);
    PQclear(result);
    buf_free(&command);
    buf_free(&publication);
    walsender->cut = walsender->lost_track = false;
    walsender->last_heard_ms = walsender->last_status_ms = clock_ms();
}

/* The result that ends the stream has the reason; after a shutdown it has none. */
static void take_ending(Walsender *walsender)
{
    PGresult *result = PQgetResult(walsender->conn->pg);

    if (result_is_ok(result))
        die(PGS_EXIT_TRANSIENT, "the source is shutting down");
    if (!walsender->in_block || error_is_transient(walsender->conn, result))
        die_of_decoding(walsender->conn, result);
    PQclear(result);
    PQclear(PQgetResult(walsender->conn->pg)); /* the slot is free once this has come */
    walsender->slot = NULL;
}

static void send_status(Walsender *walsender, Lsn flushed, bool ask_for_reply)
{
    PGconn *pg = walsender->conn->pg;
    Buf message = {0};

    buf_put_u8(&message, 'r');
    buf_put_u64(&message, MAX(walsender->received, flushed));
    buf_put_u64(&message, flushed);
    buf_put_u64(&message, flushed); /* as applied */
    buf_put_u64(&message, (uint64_t) clock_timestamp());
    buf_put_u8(&message, ask_for_reply);
    if (PQputCopyData(pg, (const char *) message.data, (int) message.len) != 1 || PQflush(pg) != 0)
        error_die(walsender->conn, NULL, "send feedback");
    buf_free(&message);
}

static void take_keepalive(Walsender *walsender, Relay *relay, Cursor *message)
{
    const Lsn sent = cursor_u64(message, "the server's position");

    cursor_u64(message, "the server's time");
    walsender->received = MAX(walsender->received, sent);
    relay_reached(relay, sent);

    /*
     * A server that is shutting down asks until the flushed position is all that it has sent, or
     * else is left out. Leaving it out lets the server go, and confirms nothing.
     */
    if (cursor_u8(message, "the request for a reply"))
        send_status(walsender, walsender->confirmed >= sent ? walsender->confirmed : LSN_NONE,
                    false);
}

static Pgoutput read_data(Walsender *walsender, Cursor *message)
{
    Pgoutput pgoutput = {.lsn = cursor_u64(message, "a message's position")};

    cursor_take(message, 8 + 8, "the server's position and time");
    pgoutput.message = cursor_rest(message);
    walsender->received = MAX(walsender->received, pgoutput.lsn);
    return pgoutput;
}

/* As PQgetCopyData(), which would make a second copy of a message however large. */
static int get_piece(Walsender *walsender, char **data)
{
    const int len = PQgetlineAsync(walsender->conn->pg, *data = last_piece, PIECE_SIZE);

    walsender->cut = len == PIECE_SIZE;
    return len;
}

/*
 * libpq does not say whether a full piece was the last, so this may be the next message. That would
 * have its kind and then some zeros, in the position or the time. A row's text has none.
 */
bool walsender_next_piece(Walsender *walsender, Bytes *piece)
{
    char *data = NULL;
    const int len = walsender->cut ? get_piece(walsender, &data) : 0;

    if (len <= 0)
        return false;
    *piece = (Bytes){(const uint8_t *) data, (size_t) len};
    walsender->lost_track = (data[0] == 'w' || data[0] == 'k') && len >= SHORTEST_MESSAGE &&
                            memchr(data, '\0', SHORTEST_MESSAGE);
    return !walsender->lost_track;
}

size_t walsender_receive(Walsender *walsender, Relay *relay, MessageTaker *take, void *context)
{
    PGconn *pg = walsender->conn->pg;
    const bool readable = io_ready(PQsocket(pg), POLLIN);
    const bool connected = !readable || PQconsumeInput(pg);
    size_t total = 0;

    for (bool wanted = true; wanted && !relay->done;) {
        char *data = NULL;
        const bool in_pieces = walsender->in_block;
        const int len = in_pieces ? get_piece(walsender, &data) : PQgetCopyData(pg, &data, true);

        if (len == 0 && connected)
            break;
        if (len <= 0) {
            writer_flush(relay->out);
            take_ending(walsender);
            break;
        }

        Cursor message = {(const uint8_t *) data, (size_t) len};
        if (cursor_u8(&message, "a message's kind") == 'k') {
            take_keepalive(walsender, relay, &message);
        } else {
            const Pgoutput pgoutput = read_data(walsender, &message);
            wanted = take(context, &pgoutput);
        }
        if (!in_pieces)
            PQfreemem(data);
        else if (!walsender->in_block)
            bytes_discard((Bytes){(const uint8_t *) last_piece, PIECE_SIZE});
        total += (size_t) len;
        walsender->swollen |= len >= SWOLLEN_SIZE;
    }

    /* A walsender that is busy decoding answers within one timeout. */
    const int64_t limit_ms = 2 * setting_number(walsender->conn->settings, SET_TIMEOUT);
    if (readable || total > 0)
        walsender->last_heard_ms = clock_ms();
    else if (clock_ms() - walsender->last_heard_ms > limit_ms)
        die(PGS_EXIT_TRANSIENT, "the source has not answered for %s", duration_text(limit_ms).text);
    return total;
}

int64_t walsender_report(Walsender *walsender)
{
    const int64_t routine_ms =
        setting_number(walsender->conn->settings, SET_TIMEOUT) / STATUSES_PER_TIMEOUT;
    const bool has_news = walsender->confirmed > walsender->reported;
    const int64_t now = clock_ms();
    const int64_t due = walsender->last_status_ms + (has_news ? CONFIRM_INTERVAL_MS : routine_ms);

    if (!walsender->slot)
        return routine_ms;
    if (now < due)
        return due - now;

    send_status(walsender, walsender->confirmed, now - walsender->last_heard_ms >= routine_ms);
    walsender->reported = walsender->confirmed;
    walsender->last_status_ms = now;
    return routine_ms;
}

void walsender_finish(Walsender *walsender)
{
    PGconn *pg = walsender->conn->pg;
    const int64_t deadline = clock_ms() + FAREWELL_MS;
    struct pollfd socket = {.fd = PQsocket(pg), .events = POLLIN};
    bool copying = true;

    if (!walsender->slot)
        return;
    PQsetNoticeReceiver(pg, ignore_notice, NULL);
    send_status(walsender, walsender->confirmed, false);
    if (PQputCopyEnd(pg, NULL) != 1 || PQflush(pg) != 0)
        return;

    /* What still arrives lies past the end of the output. The slot is free once the result has. */
    do {
        char *data = NULL;
        int len = 0;

        while (copying && (len = PQgetCopyData(pg, &data, true)) > 0)
            PQfreemem(data);
        copying = copying && len == 0;
        if (!copying && !PQisBusy(pg))
            return;
        io_poll(&socket, 1, MAX(deadline - clock_ms(), 0));
    } while (clock_ms() < deadline && PQconsumeInput(pg));
}
