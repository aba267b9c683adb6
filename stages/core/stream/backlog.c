#include "backlog.h"

#include <stdlib.h>

#include "base/mem.h"
#include "format/tuple.h"
#include "pg/connect.h"
#include "pg/error.h"
#include "pg/query.h"

/*
 * A chunk is decoded whole before any of it is sent, and each decoding starts over from the slot's
 * restart position. So the first chunk is small, to start the target soon, and later ones grow: in
 * WAL or in messages, whichever has ended the last.
 */
enum {
    FIRST_CHUNK_DIVISOR = 32,
    LEAST_BACKLOG_DIVISOR = 256,
    SMALLEST_CHUNK = 1024,
    WAL_GROWTH = 4,
    FIRST_MESSAGES = 32000,
    MESSAGE_GROWTH = 3,       /* as decoding is about that much faster than applying */
    LEAST_YIELD_DIVISOR = 16, /* less is a long transaction, or mostly unpublished work */
    LONGEST_REREAD = 1 << 30,
    SLOTS_TO_LEAVE_FREE = 2,
    EMPTY_COPY_SIZE = 1024, /* a header, a trailer, and perhaps a mark */
    LANES = 2,
};

typedef struct {
    Conn *conn;
    char *slot;
    Lsn start; /* of its last chunk */
    Lsn end;   /* at the latest, until that has been decoded */
    Lsn restart;
} Lane;

typedef struct {
    Session *session;
    Lsn end;
    uint64_t chunk_size;
    uint64_t chunk_messages;
    uint32_t poor_chunks; /* in a row */
} Backlog;

static uint64_t largest_chunk(const Settings *settings)
{
    return (uint64_t) setting_number(settings, SET_CHUNK_SIZE);
}

/* A small backlog pays only if it is longer than what must be decoded again to reach it. */
static uint64_t least_backlog(const Settings *settings, uint64_t reread)
{
    return MIN(largest_chunk(settings) / LEAST_BACKLOG_DIVISOR + reread,
               LANES * largest_chunk(settings) / FIRST_CHUNK_DIVISOR);
}

/* A copy of a failover slot would not wait for the standbys, as the slot itself does. */
Lsn backlog_find_end(Conn *source, Lsn from, Lsn until)
{
    if (setting_is_on(source->settings, SET_WALSENDER_ONLY))
        return from;

    PGresult *result =
        query(source,
              "SELECT pg_current_wal_flush_lsn(), restart_lsn FROM pg_replication_slots s"
              " WHERE slot_name = $1"
              " AND NOT pg_is_in_recovery() AND to_jsonb(s)->>'failover' IS DISTINCT FROM 'true'"
              " AND current_setting('max_replication_slots')::int"
              "  >= (SELECT count(*) FROM pg_replication_slots) + $2",
              PARAMS(conn_job(source), number_text(LANES + SLOTS_TO_LEAVE_FREE).text));
    const bool possible = PQntuples(result) > 0;
    const Lsn end = possible ? MIN(result_lsn(result, 0, 0), until) : from;
    const Lsn restart = possible ? MIN(result_lsn(result, 0, 1), from) : from;

    PQclear(result);
    return end > from + least_backlog(source->settings, from - restart) ? end : from;
}

/* An error that the walsender would meet too is left for it to report. */
static bool succeeded(const Lane *lane, PGresult *result)
{
    const bool ok = result_is_ok(result);

    if (PQstatus(lane->conn->pg) != CONNECTION_OK)
        error_die(lane->conn, result, "read the backlog");
    if (!ok)
        log_debug("could not read the backlog through SQL: %s", error_message(lane->conn, result));
    PQclear(result);
    return ok;
}

/* Spilling a large transaction to disk would take several times as long as decoding it. */
static bool lane_open(const Session *session, Lane *lane)
{
    Failure why;

    lane->conn = conn_try_open(session->settings, CONN_SOURCE, &why);
    if (!lane->conn)
        return false;

    conn_set_encoding(lane->conn, session->header->encoding);
    forbid_skipped_publication(lane->conn);
    lane->slot = xsprintf("pgs_backlog_%d", PQbackendPID(lane->conn->pg));
    return succeeded(
        lane, query_try(lane->conn,
                        "SELECT set_config('work_mem', '32MB', false), set_config(name,"
                        " greatest(pg_size_bytes(current_setting(name)), $1::int8) / 1024 || 'kB',"
                        " false) FROM (VALUES ('logical_decoding_work_mem')) v (name)",
                        PARAMS(number_text(largest_chunk(session->settings)).text)));
}

/* The slot would go with the session, but perhaps not before the next job looks for a free one. */
static void lane_close(Lane *lane)
{
    if (lane->end != LSN_NONE && PQtransactionStatus(lane->conn->pg) == PQTRANS_IDLE)
        PQclear(query_try(lane->conn, "SELECT pg_drop_replication_slot($1)", PARAMS(lane->slot)));
    conn_close(lane->conn);
    free(lane->slot);
}

/*
 * A lane starts from a copy of the slot that has just decoded the chunk before, since to move its
 * own there would read that chunk again. The first copies the job's slot, and must fail if that is
 * ahead, which shows a gap.
 */
static void request_chunk(const Backlog *backlog, Lane *lane, const Lane *before)
{
    const Session *session = backlog->session;
    Buf sql = {0};

    if (lane->end != LSN_NONE)
        buf_printf(&sql, "SELECT pg_drop_replication_slot('%s');", lane->slot);
    lane->start = before ? before->end : session->relay.reached;
    lane->end = MIN(lane->start + MAX(backlog->chunk_size, SMALLEST_CHUNK), backlog->end);

    buf_puts(&sql, "SELECT pg_copy_logical_replication_slot(");
    sql_put_literal(&sql, before ? before->slot : session->header->job);
    buf_printf(&sql, ", '%s', true);", lane->slot);
    if (!before)
        buf_printf(&sql,
                   "SELECT pg_replication_slot_advance(slot_name, '%s') FROM pg_replication_slots"
                   " WHERE slot_name = '%s' AND confirmed_flush_lsn <> '%s';",
                   lsn_text(lane->start).text, lane->slot, lsn_text(lane->start).text);
    buf_printf(&sql,
               "COPY (SELECT lsn, data FROM pg_logical_slot_get_binary_changes('%s', '%s', %s,"
               " 'proto_version', '1', 'messages', 'true', 'publication_names', quote_ident(",
               lane->slot, lsn_text(lane->end).text, number_text(backlog->chunk_messages).text);
    sql_put_literal(&sql, session->header->publication);
    buf_puts(&sql, "))) TO STDOUT (FORMAT binary)");
    if (!PQsendQuery(lane->conn->pg, buf_str(&sql)))
        error_die(lane->conn, NULL, "read the backlog");
    buf_free(&sql);
}

/* Finds out through the other lane where this one's chunk has ended, and has it go on from there.
 */
static void pass_turn(Backlog *backlog, Lane *lane, Lane *other)
{
    PGresult *slot = query(other->conn,
                           "SELECT confirmed_flush_lsn, restart_lsn FROM pg_replication_slots"
                           " WHERE slot_name = $1",
                           PARAMS(lane->slot));

    if (PQntuples(slot) == 0)
        die(PGS_EXIT_TRANSIENT, "could not read the backlog: a session on the source has ended");
    if (result_lsn(slot, 0, 0) < lane->end)
        backlog->chunk_messages = MIN(backlog->chunk_messages * MESSAGE_GROWTH, INT32_MAX);
    else
        backlog->chunk_size =
            MIN(backlog->chunk_size * WAL_GROWTH, largest_chunk(backlog->session->settings));
    lane->end = MIN(result_lsn(slot, 0, 0), backlog->end);
    lane->restart = result_lsn(slot, 0, 1);
    PQclear(slot);
    if (lane->end < backlog->end)
        request_chunk(backlog, other, lane);
}

/* False if the stream is to end instead. */
static bool await_input(Session *session, const Lane *lane)
{
    const struct pollfd socket = {.fd = PQsocket(lane->conn->pg), .events = POLLIN};

    if (!session_wait(session, socket, 0)) {
        writer_flush(session->relay.out);
        session_wait(session, socket, SIGNAL_CHECK_MS);
    }
    if (!PQconsumeInput(lane->conn->pg))
        error_die(lane->conn, NULL, "read the backlog");
    return !session_should_end(session);
}

/* NULL if the stream is to end instead. */
static PGresult *await_result(Session *session, const Lane *lane)
{
    while (PQisBusy(lane->conn->pg)) {
        if (!await_input(session, lane))
            return NULL;
    }
    return PQgetResult(lane->conn->pg);
}

static void take_row(Relay *relay, Cursor row)
{
    Pgoutput pgoutput;

    if (cursor_u16(&row, "a row's field count") == COPY_BINARY_TRAILER)
        return;
    cursor_u32(&row, "a position's length");
    pgoutput.lsn = cursor_u64(&row, "a message's position");
    pgoutput.message = cursor_sized(&row, "a message");
    relay_message(relay, &pgoutput);
}

/* False if the chunk is not to be had. */
static bool await_copy(Session *session, const Lane *lane)
{
    for (PGresult *result = NULL; (result = await_result(session, lane));) {
        if (PQresultStatus(result) == PGRES_COPY_OUT) {
            PQclear(result);
            return true;
        }
        if (!succeeded(lane, result))
            break;
    }
    return false;
}

/*
 * Returns how many bytes the chunk yielded, or -1 if it was not read to its end. Its first row
 * shows that all of it has been decoded, and so the other lane can start on the next.
 */
static int64_t read_chunk(Backlog *backlog, Lane *lane, Lane *other)
{
    Session *session = backlog->session;
    int64_t yield = 0;

    if (!await_copy(session, lane))
        return -1;
    for (int len = 0; len >= 0;) {
        char *data = NULL;

        len = PQgetCopyData(lane->conn->pg, &data, true);
        if (len > 0 && yield == 0)
            pass_turn(backlog, lane, other);
        if (len > 0) {
            Cursor row = {(const uint8_t *) data, (size_t) len};
            cursor_take(&row, yield == 0 ? COPY_BINARY_HEADER_SIZE : 0, "the header of COPY");
            take_row(&session->relay, row);
            yield += len;
            PQfreemem(data);
        }
        if (session->relay.done || (len == 0 && !await_input(session, lane)))
            return -1;
    }

    PGresult *result = PQgetResult(lane->conn->pg);
    if (!result_is_ok(result) && session->relay.in_transaction)
        error_die(lane->conn, result, "read the backlog");
    if (!succeeded(lane, result))
        return -1;
    PQclear(PQgetResult(lane->conn->pg));
    return yield;
}

/*
 * One poor chunk may be no more than a vacuum or a checkpoint, and small ones cost little. One with
 * no commit at all lies inside a long transaction, which each further chunk would decode again;
 * if little is left, a walsender that sends it in progress does better.
 */
static bool is_paying(Backlog *backlog, const Lane *lane, int64_t yield)
{
    const Session *session = backlog->session;
    const Settings *settings = session->settings;
    const bool poor = (uint64_t) yield < (lane->end - lane->start) / LEAST_YIELD_DIVISOR;

    if (yield <= EMPTY_COPY_SIZE && session->walsender.in_progress &&
        backlog->end - lane->end < LANES * largest_chunk(settings))
        return false;
    if (yield <= EMPTY_COPY_SIZE)
        backlog->chunk_size = largest_chunk(settings);
    backlog->poor_chunks =
        poor && lane->end - lane->start >= largest_chunk(settings) ? backlog->poor_chunks + 1 : 0;
    return backlog->poor_chunks < LANES && lane->start <= lane->restart + LONGEST_REREAD;
}

bool backlog_read(Session *session, Lsn end)
{
    Backlog backlog = {
        .session = session,
        .end = end,
        .chunk_size = largest_chunk(session->settings) / FIRST_CHUNK_DIVISOR,
        .chunk_messages = FIRST_MESSAGES,
    };
    Lane lanes[LANES] = {0};
    bool going = lane_open(session, &lanes[0]);

    if (going)
        request_chunk(&backlog, &lanes[0], NULL);
    going = going && lane_open(session, &lanes[1]);

    for (size_t turn = 0; going && session->relay.reached < end; turn++) {
        Lane *lane = &lanes[turn % LANES];
        const int64_t yield = read_chunk(&backlog, lane, &lanes[(turn + 1) % LANES]);

        going = yield >= 0;
        if (going) {
            log_debug("read the backlog from %s to %s through SQL", lsn_text(lane->start).text,
                      lsn_text(lane->end).text);
            relay_reached(&session->relay, lane->end);
            writer_flush(session->relay.out);
            going = is_paying(&backlog, lane, yield) && !session->relay.done;
        }
    }

    for (size_t i = 0; i < LANES; i++)
        lane_close(&lanes[i]);
    return session->relay.reached >= end;
}
