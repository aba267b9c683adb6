#include "backlog.h"

#include <stdlib.h>

#include "base/mem.h"
#include "format/tuple.h"
#include "pg/connect.h"
#include "pg/error.h"
#include "pg/query.h"

/*
 * A chunk is decoded whole before any of it is sent, and each decoding starts over from the slot's
 * restart position. So the first chunk is small, to start the target soon, and later ones grow.
 */
enum {
    FIRST_CHUNK_DIVISOR = 32,
    LEAST_BACKLOG_DIVISOR = 256,
    CHUNK_GROWTH = 2,
    LEAST_YIELD_DIVISOR = 16, /* less is a long transaction, or mostly unpublished work */
    LONGEST_REREAD = 1 << 30,
    SLOTS_TO_LEAVE_FREE = 2,
    EMPTY_COPY_SIZE = 1024, /* a header, a trailer, and perhaps a mark */
    LANES = 2,
};

typedef struct {
    Conn *conn;
    char *slot;
    Lsn start; /* of the chunk that it is decoding; equal to `end` if there is none */
    Lsn end;
} Lane;

typedef struct {
    const Header *header;
    Lsn next; /* the start of the next chunk to ask for */
    Lsn end;
    uint64_t chunk_size;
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
static bool lane_open(const Settings *settings, Lane *lane, const Header *header)
{
    Failure why;

    lane->conn = conn_try_open(settings, CONN_SOURCE, &why);
    if (!lane->conn)
        return false;

    conn_set_encoding(lane->conn, header->encoding);
    forbid_skipped_publication(lane->conn);
    lane->slot = xsprintf("pgs_backlog_%d", PQbackendPID(lane->conn->pg));
    return succeeded(
        lane,
        query_try(lane->conn,
                  "SELECT pg_copy_logical_replication_slot($1, $2, true),"
                  " set_config('work_mem', '32MB', false), set_config(name, greatest(setting::int8,"
                  " $3::int8 / 1024)::text, false) FROM pg_settings WHERE name = "
                  "'logical_decoding_work_mem'",
                  PARAMS(header->job, lane->slot, number_text(largest_chunk(settings)).text)));
}

/* The slot would go with the session, but perhaps not before the next job looks for a free one. */
static void lane_close(Lane *lane)
{
    if (lane->conn && PQtransactionStatus(lane->conn->pg) == PQTRANS_IDLE)
        PQclear(query_try(lane->conn, "SELECT pg_drop_replication_slot($1)", PARAMS(lane->slot)));
    conn_close(lane->conn);
    free(lane->slot);
}

/*
 * Decoding stops after the record that reaches the given position. Inside a page the next record
 * starts where that one ends, so chunks that end there neither overlap nor leave a gap.
 */
static Lsn inside_a_page(Lsn position)
{
    enum {
        SMALLEST_PAGE = 1024
    };
    return position - position % SMALLEST_PAGE + SMALLEST_PAGE + SMALLEST_PAGE / 2;
}

/*
 * Consuming the copy lets its restart position follow. Its last chunk may have ended in a record
 * that runs on past this one's start. But a new copy that is ahead shows a gap, and must fail.
 */
static void request_chunk(const Settings *settings, Backlog *backlog, Lane *lane)
{
    const char *least = lane->end != LSN_NONE ? "confirmed_flush_lsn" : "NULL";
    Buf sql = {0};

    lane->start = backlog->next;
    lane->end = backlog->next = MIN(inside_a_page(lane->start + backlog->chunk_size), backlog->end);
    backlog->chunk_size = MIN(backlog->chunk_size * CHUNK_GROWTH, largest_chunk(settings));
    if (lane->start == lane->end)
        return;

    buf_printf(&sql,
               "SELECT pg_replication_slot_advance(slot_name, greatest('%s'::pg_lsn, %s))"
               " FROM pg_replication_slots WHERE slot_name = '%s';"
               "COPY (SELECT lsn, data FROM pg_logical_slot_get_binary_changes('%s', '%s', NULL,"
               " 'proto_version', '1', 'messages', 'true', 'publication_names', quote_ident(",
               lsn_text(lane->start).text, least, lane->slot, lane->slot, lsn_text(lane->end).text);
    sql_put_literal(&sql, backlog->header->publication);
    buf_puts(&sql, "))) TO STDOUT (FORMAT binary)");
    if (!PQsendQuery(lane->conn->pg, buf_str(&sql)))
        error_die(lane->conn, NULL, "read the backlog");
    buf_free(&sql);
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

/* Returns how many bytes the chunk yielded, or -1 if it was not read to its end. */
static int64_t read_chunk(Session *session, const Lane *lane)
{
    PGresult *result = await_result(session, lane);
    int64_t yield = 0;

    if (!result || !succeeded(lane, result) || !(result = await_result(session, lane)))
        return -1;
    PQclear(result); /* the start of COPY; or an error, after which there are no rows */

    for (int len = 0; len >= 0;) {
        char *data = NULL;

        len = PQgetCopyData(lane->conn->pg, &data, true);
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

    result = PQgetResult(lane->conn->pg);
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
static bool is_paying(const Session *session, Backlog *backlog, const Lane *lane, int64_t yield)
{
    const Settings *settings = session->settings;
    const Lsn restart =
        query_lsn(lane->conn, "SELECT restart_lsn FROM pg_replication_slots WHERE slot_name = $1",
                  PARAMS(lane->slot));
    const bool poor = (uint64_t) yield < (lane->end - lane->start) / LEAST_YIELD_DIVISOR;

    if (yield <= EMPTY_COPY_SIZE && session->walsender.in_progress &&
        backlog->end - lane->end < LANES * largest_chunk(settings))
        return false;
    if (yield <= EMPTY_COPY_SIZE)
        backlog->chunk_size = largest_chunk(settings);
    backlog->poor_chunks =
        poor && lane->end - lane->start >= largest_chunk(settings) ? backlog->poor_chunks + 1 : 0;
    return backlog->poor_chunks < LANES && lane->start <= restart + LONGEST_REREAD;
}

bool backlog_read(Session *session, Lsn end)
{
    Backlog backlog = {
        .header = session->header,
        .next = session->relay.reached,
        .end = end,
        .chunk_size = largest_chunk(session->settings) / FIRST_CHUNK_DIVISOR,
    };
    Lane lanes[LANES] = {0};
    size_t count = 0;
    bool going = false;

    do {
        Lane *lane = &lanes[count++];

        going = lane_open(session->settings, lane, session->header);
        if (going)
            request_chunk(session->settings, &backlog, lane);
    } while (going && count < LANES && backlog.next < end);

    for (size_t turn = 0; going && session->relay.reached < end; turn++) {
        Lane *lane = &lanes[turn % count];
        const int64_t yield = read_chunk(session, lane);

        going = yield >= 0;
        if (going) {
            log_debug("read the backlog from %s to %s through SQL", lsn_text(lane->start).text,
                      lsn_text(lane->end).text);
            relay_reached(&session->relay, lane->end);
            writer_flush(session->relay.out); /* since what follows may take a while */
            going = is_paying(session, &backlog, lane, yield) && !session->relay.done;
        }
        if (going)
            request_chunk(session->settings, &backlog, lane);
    }

    for (size_t i = 0; i < count; i++)
        lane_close(&lanes[i]);
    return session->relay.reached >= end;
}
