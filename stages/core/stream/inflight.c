#include "inflight.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/cursor.h"
#include "base/mem.h"
#include "pg/connect.h"
#include "pg/query.h"

enum {
    EARLY_PORTION = 32 * 1024,
    LONGEST_LULL_MS = 10000, /* in an early transaction, which holds locks on the target */
    XIDS_PER_QUERY = 8192,
    SEVERAL_SHAPES = 0, /* in place of a digest */
};

struct Flight {
    uint32_t xid;
    Spool spool;
    Lsn first; /* the positions of its first and last changes */
    Lsn last;
    int64_t heard_ms;
    OidMap shapes; /* a digest of each table's description */
    bool has_types;
    bool late;     /* it is not to be sent early, or not again */
    bool outdated; /* another transaction has since described one of its tables differently */
};

static Relay *relay_of(const Inflight *inflight)
{
    return &inflight->session->relay;
}

static Flight *find(const Inflight *inflight, uint32_t xid)
{
    for (size_t i = 0; i < inflight->count; i++) {
        if (inflight->flights[i]->xid == xid)
            return inflight->flights[i];
    }
    return NULL;
}

static void withdraw(Inflight *inflight, Flight *flight)
{
    flight->late = true;
    if (inflight->early != flight)
        return;
    relay_withdraw(relay_of(inflight));
    spool_reader_release(&inflight->sent);
    inflight->sent.offset = 0;
    inflight->early = NULL;
}

static void forget(Inflight *inflight, Flight *flight)
{
    size_t at = 0;

    while (inflight->flights[at] != flight)
        at++;
    inflight->flights[at] = inflight->flights[--inflight->count];
    withdraw(inflight, flight);
    spool_free(&flight->spool);
    oidmap_clear(&flight->shapes, free);
    free(flight);
}

void inflight_clear(Inflight *inflight)
{
    while (inflight->count > 0)
        forget(inflight, inflight->flights[0]);
    free((void *) inflight->flights);
    *inflight = (Inflight){.session = inflight->session};
}

/* The server goes by its latest description of a table, which an older one must not replace. */
static void note_shape(Inflight *inflight, Flight *own, Bytes description)
{
    Cursor body = cursor_over(description);
    const uint32_t oid = cursor_u32(&body, "a table's OID");
    const uint64_t digest = XXH3_64bits(description.data, description.len);

    for (size_t i = 0; i < inflight->count; i++) {
        Flight *flight = inflight->flights[i];
        uint64_t *known = oidmap_get(&flight->shapes, oid);

        if (flight != own) {
            flight->outdated |= known && *known != digest;
        } else if (!known) {
            known = xcalloc(1, sizeof *known);
            *known = digest;
            oidmap_put(&flight->shapes, oid, known);
        } else if (*known != digest) {
            *known = SEVERAL_SHAPES;
        }
    }
}

static void start_block(Inflight *inflight, Cursor *body)
{
    const uint32_t xid = cursor_u32(body, "a transaction id");
    const bool first = cursor_u8(body, "a block's flag");
    Flight *flight = find(inflight, xid);

    if (first == (flight != NULL))
        inflight->doubt = "the blocks of one are out of order";
    if (!flight) {
        flight = *APPEND(inflight->flights, inflight->count) = xcalloc(1, sizeof *flight);
        *flight = (Flight){.xid = xid, .spool = spool_new(xid)};
    }
    inflight->block = flight;
}

static void take_of_block(Inflight *inflight, uint8_t kind, Lsn lsn, Cursor *body)
{
    Walsender *walsender = &inflight->session->walsender;
    Flight *flight = inflight->block;

    if (kind == 'E') {
        spool_flush(&flight->spool);
        flight->heard_ms = clock_ms();
        inflight->block = NULL;
    } else if (kind == 'M') {
        /* It bears the top transaction's id, so no rollback to a savepoint would remove it. */
        inflight->doubt = "one has a logical message";
    } else {
        const uint32_t xid = kind == 'O' ? flight->xid : cursor_u32(body, "a transaction id");
        const Bytes rest = cursor_rest(body);

        spool_add(&flight->spool, xid, lsn, kind, rest);
        flight->first = flight->first != LSN_NONE ? flight->first : lsn;
        flight->last = MAX(flight->last, lsn);
        flight->has_types |= kind == 'Y';
        if (kind == 'R')
            note_shape(inflight, flight, rest);

        size_t size = rest.len;
        for (Bytes piece; walsender_next_piece(walsender, &piece); size += piece.len)
            spool_extend(&flight->spool, piece);
        if (walsender->lost_track)
            inflight->doubt = "the end of a large row cannot be told";
        walsender->swollen |= size >= SWOLLEN_SIZE;

        /*
         * A truncate's lock would keep the target's readers out until the commit. A huge row would
         * be in both connections' buffers at once.
         */
        if (kind == 'T' || size >= SWOLLEN_SIZE)
            withdraw(inflight, flight);
    }
    if (flight->spool.failed)
        inflight->doubt = "there is no room for one";
}

static void take_abort(Inflight *inflight, Cursor *body)
{
    Flight *flight = find(inflight, cursor_u32(body, "a transaction id"));
    const uint32_t xid = cursor_u32(body, "a subtransaction's id");

    if (flight && xid == flight->xid) {
        forget(inflight, flight);
    } else if (flight) {
        spool_roll_back(&flight->spool, xid);
        if (inflight->early == flight && inflight->sent.offset > flight->spool.size)
            withdraw(inflight, flight);
        spool_reader_release(&inflight->sent);
    }
}

/* The server may not report the rollback of a subtransaction that it had to spill to its disk. */
static bool holds_rolled_back(Inflight *inflight, const Spool *spool)
{
    static const char sql[] =
        "SELECT EXISTS (SELECT FROM unnest($1::int8[]) xid,"
        " CAST(pg_snapshot_xmax(pg_current_snapshot())::text AS int8) near"
        " WHERE coalesce(pg_xact_status((near + ((xid - near) << 32 >> 32))::text::xid8),"
        " 'aborted') = 'aborted')";
    bool found = false;

    for (SpoolRun run = spool->last; run.offset > 0 && !found;) {
        Buf xids = {0};

        for (size_t i = 0; i < XIDS_PER_QUERY && run.offset > 0; i++) {
            buf_puts(&xids, i == 0 ? "{" : ",");
            buf_puts(&xids, number_text(run.xid).text);
            run = spool_run_before(spool, run);
        }
        buf_puts(&xids, "}");
        found = query_is_true(guard_source(&inflight->session->guard), sql, PARAMS(buf_str(&xids)));
        buf_free(&xids);
        session_keep_alive(inflight->session);
    }
    return found;
}

/* False if the sink does not have the transaction, for whatever reason. */
static bool commit_early(Inflight *inflight, const Begin *begin, const Pgoutput *commit, Lsn end)
{
    Session *session = inflight->session;
    const Flight *flight = inflight->early;
    Guard *guard = &session->guard;

    if (!session->relay.early || begin->commit_lsn >= session->relay.until ||
        field_lists(guard->reading, "skipped", lsn_text(begin->commit_lsn).text))
        return false;
    for (size_t i = 0; i < flight->shapes.count && !guard->tripped; i++) {
        guard_check_table(guard, begin, flight->shapes.entries[i].oid);
        session_keep_alive(session);
    }
    if (flight->has_types)
        guard_note_type(guard);
    guard_check_enums(guard, begin);
    session->relay.done |= guard->tripped;

    for (Pgoutput next;
         !session_should_end(session) && spool_next(&flight->spool, &inflight->sent, &next);)
        relay_pass_early(&session->relay, &next);
    if (session_should_end(session))
        return false;
    relay_commit_early(&session->relay, commit);
    return session_await_verdict(session, end);
}

static void replay(Session *session, const Spool *spool, const Begin *begin, const Pgoutput *commit)
{
    SpoolReader reader = {0};
    Buf opening = {0};

    buf_put_u8(&opening, 'B');
    buf_put_u64(&opening, begin->commit_lsn);
    buf_put_u64(&opening, (uint64_t) begin->time);
    buf_put_u32(&opening, begin->xid);
    relay_message(&session->relay, &(Pgoutput){begin->commit_lsn, buf_bytes(&opening)});
    for (Pgoutput next; !session_should_end(session) && spool_next(spool, &reader, &next);)
        relay_message(&session->relay, &next);
    if (!session_should_end(session))
        relay_message(&session->relay, commit);
    spool_reader_release(&reader);
    buf_free(&opening);
}

static void deliver(Inflight *inflight, Flight *flight, Lsn lsn, Cursor *body)
{
    Session *session = inflight->session;
    Begin begin = {.xid = flight->xid};
    Buf message = {0};

    /* After the id, it has the fields of a plain commit. */
    buf_put_u8(&message, 'C');
    buf_put(&message, body->pos, body->left);
    cursor_u8(body, "a commit's flags");
    begin.commit_lsn = cursor_u64(body, "a commit's position");

    const Pgoutput commit = {lsn, buf_bytes(&message)};
    const Lsn end = cursor_u64(body, "a commit's end");
    begin.time = (Timestamp) cursor_u64(body, "a commit's time");

    if (inflight->early != flight || !commit_early(inflight, &begin, &commit, end)) {
        withdraw(inflight, flight);
        if (inflight->count == 1)
            session_shrink_before(session, end);
        log_debug("sending the transaction committed at %s from its spool",
                  lsn_text(begin.commit_lsn).text);
        if (!session_should_end(session))
            replay(session, &flight->spool, &begin, &commit);
    }
    buf_free(&message);
}

static void take_commit(Inflight *inflight, Lsn lsn, Cursor *body)
{
    Flight *flight = find(inflight, cursor_u32(body, "a transaction id"));

    if (!flight) {
        inflight->doubt = "the blocks of one are missing";
    } else if (flight->outdated) {
        inflight->doubt = "a table has changed under one";
    } else if (holds_rolled_back(inflight, &flight->spool)) {
        inflight->doubt = "the source has not reported a rollback to a savepoint";
    } else {
        deliver(inflight, flight, lsn, body);
        forget(inflight, flight);
    }
}

/* A stop may cut a spooled transaction short, and its commit may replace the connection. */
static bool take(void *context, const Pgoutput *pgoutput)
{
    Inflight *inflight = context;
    Cursor body = cursor_over(pgoutput->message);
    const uint8_t kind = cursor_u8(&body, "a message's kind");

    if (inflight->block) {
        take_of_block(inflight, kind, pgoutput->lsn, &body);
    } else if (kind == 'S') {
        start_block(inflight, &body);
    } else if (kind == 'A') {
        take_abort(inflight, &body);
    } else if (kind == 'c') {
        take_commit(inflight, pgoutput->lsn, &body);
        relay_of(inflight)->done |= session_should_end(inflight->session);
    } else {
        if (kind == 'R')
            note_shape(inflight, NULL, cursor_rest(&body));
        relay_message(relay_of(inflight), pgoutput);
    }
    inflight->session->walsender.in_block = inflight->block != NULL;
    return !inflight->doubt && kind != 'c';
}

size_t inflight_receive(Inflight *inflight)
{
    Session *session = inflight->session;
    const size_t received = walsender_receive(&session->walsender, &session->relay, take, inflight);

    if (!session->walsender.slot)
        inflight->doubt = "the source could not send one"; /* which may yet be rolled back */
    if (inflight->doubt) {
        log_info("taking no more transactions in progress: %s", inflight->doubt);
        inflight_clear(inflight);
        session->walsender.in_progress = session->walsender.in_block = false;
        session_restart_walsender(session);
    } else if (received == 0 && inflight->count == 0) {
        session_shrink(session);
    }
    return received;
}

/* If others have committed meanwhile then more will, and the work would only be thrown away. */
static void choose_early(Inflight *inflight)
{
    Relay *relay = relay_of(inflight);

    for (size_t i = 0; i < inflight->count && !relay->early && !relay->in_transaction; i++) {
        Flight *flight = inflight->flights[i];

        if (!flight->late && flight->spool.size > 0 && flight->first > relay->interrupted_at) {
            relay_begin_early(relay, flight->xid, MAX(relay->reached, flight->last));
            inflight->early = flight;
        }
    }
}

bool inflight_send_early(Inflight *inflight)
{
    Relay *relay = relay_of(inflight);
    Flight *flight = inflight->early;

    if (flight &&
        (!relay->early || (!inflight->block && inflight->sent.offset == flight->spool.size &&
                           clock_ms() - flight->heard_ms > LONGEST_LULL_MS)))
        withdraw(inflight, flight);
    if (inflight->session->sends_early)
        choose_early(inflight);
    if (!inflight->early)
        return false;

    while (writer_offer(relay->out)) {
        const Spool *spool = &inflight->early->spool;
        const uint64_t from = inflight->sent.offset;

        for (Pgoutput next; inflight->sent.offset - from < EARLY_PORTION &&
                            spool_next(spool, &inflight->sent, &next);)
            relay_pass_early(relay, &next);
        if (inflight->sent.offset == from)
            return false;
    }
    return true;
}
