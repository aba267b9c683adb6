#include "relay.h"

#include "base/cursor.h"
#include "base/mem.h"

/*
 * Each idle position costs the target a commit, which moves the log again if both share a
 * cluster. So while the log only creeps, positions grow further apart.
 */
enum {
    SHORTEST_IDLE_INTERVAL_MS = 200,
    LONGEST_IDLE_INTERVAL_MS = 10000,
    CREEP_BYTES = 16 * 1024,
};

Relay relay_new(Writer *out, Guard *guard, Lsn start, Lsn until)
{
    return (Relay){
        .out = out,
        .guard = guard,
        .until = until,
        .written = start,
        .reached = start,
        .done = start >= until,
        .idle_interval_ms = SHORTEST_IDLE_INTERVAL_MS,
    };
}

void relay_reached(Relay *relay, Lsn position)
{
    if (relay->in_transaction || relay->guard->tripped)
        return;
    relay->reached = MAX(relay->reached, MIN(position, relay->until));
    relay->done = relay->reached >= relay->until;
}

static void pass_on(Relay *relay, const Pgoutput *pgoutput)
{
    Buf *out = writer_buf(relay->out);

    buf_put(out, relay->begin.data, relay->begin.len);
    relay->begin.len = 0;
    pgoutput_put(out, pgoutput);
}

void relay_begin_early(Relay *relay, uint32_t xid, Lsn earliest_commit)
{
    uint8_t start[] = {'S', 0, 0, 0, 0, true};

    store_u32(start + 1, xid);
    relay_pass_early(relay, &(Pgoutput){earliest_commit, {start, sizeof start}});
    relay->early = true;
}

void relay_pass_early(Relay *relay, const Pgoutput *pgoutput)
{
    pgoutput_put(writer_buf(relay->out), pgoutput);
}

void relay_commit_early(Relay *relay, const Pgoutput *commit)
{
    relay_pass_early(relay, commit);
    writer_flush(relay->out);
    relay->early = false;
    relay->interrupted_at = commit->lsn;
}

void relay_withdraw(Relay *relay)
{
    if (relay->early)
        frame_put_empty(writer_buf(relay->out), FRAME_ABORT);
    relay->early = false;
}

void relay_note_written(Relay *relay, Lsn end_lsn)
{
    relay->written = relay->reached = MAX(relay->reached, end_lsn);
    relay->last_written_ms = clock_ms();
    relay->idle_interval_ms = SHORTEST_IDLE_INTERVAL_MS;
}

static void take_begin(Relay *relay, const Pgoutput *pgoutput, Cursor *body)
{
    const Lsn commit_lsn = cursor_u64(body, "a commit's position");

    if (commit_lsn >= relay->until) {
        relay_reached(relay, commit_lsn);
        return;
    }
    relay->transaction.commit_lsn = commit_lsn;
    relay->transaction.time = (Timestamp) cursor_u64(body, "a commit's time");
    relay->transaction.xid = cursor_u32(body, "a transaction id");
    relay->in_transaction = true;
    pgoutput_put(&relay->begin, pgoutput);
}

static void take_commit(Relay *relay, const Pgoutput *pgoutput, Cursor *body)
{
    cursor_take(body, 1 + 8, "a commit's flags and position");
    const Lsn end_lsn = cursor_u64(body, "a commit's end");

    if (relay->begin.len == 0) {
        guard_check_enums(relay->guard, &relay->transaction);
        if (relay->guard->tripped)
            return;
        pass_on(relay, pgoutput);
        relay_note_written(relay, end_lsn);
    }
    relay->begin.len = 0;
    relay->in_transaction = false;
    relay_reached(relay, end_lsn);
}

static void take_logical_message(Relay *relay, const Pgoutput *pgoutput, Cursor *body)
{
    cursor_u8(body, "a message's flags");
    const Lsn end_lsn = cursor_u64(body, "a message's position");
    const char *prefix = cursor_string(body, "a message's prefix");

    if (strcmp(prefix, MARKER_PREFIX) == 0) {
        relay->last_written_ms = clock_ms() - LONGEST_IDLE_INTERVAL_MS; /* someone waits for it */
        guard_hurry(relay->guard, end_lsn);
    } else if (strcmp(prefix, DDL_PREFIX) != 0) {
        if (relay->in_transaction || end_lsn <= relay->until)
            pass_on(relay, pgoutput);
    } else if (relay->in_transaction && guard_trusts(relay->guard, &relay->transaction,
                                                     cursor_sized(body, "a message's content"))) {
        pass_on(relay, pgoutput);
        guard_note_ddl(relay->guard, relay->transaction.commit_lsn);
    }
}

void relay_message(Relay *relay, const Pgoutput *pgoutput)
{
    Cursor body = cursor_over(pgoutput->message);
    const uint8_t kind = cursor_u8(&body, "a message's kind");

    if (relay->guard->tripped)
        return;
    if (kind != 'B' && kind != 'C') {
        relay_withdraw(relay);
        relay->interrupted_at =
            relay->in_transaction ? relay->transaction.commit_lsn : pgoutput->lsn;
    }
    switch (kind) {
    case 'B':
        take_begin(relay, pgoutput, &body);
        break;
    case 'C':
        take_commit(relay, pgoutput, &body);
        break;
    case 'M':
        take_logical_message(relay, pgoutput, &body);
        break;
    case 'Y':
        guard_note_type(relay->guard);
        pass_on(relay, pgoutput);
        break;
    case 'R':
        guard_check_table(relay->guard, &relay->transaction, cursor_u32(&body, "a table's OID"));
        pass_on(relay, pgoutput);
        break;
    default:
        pass_on(relay, pgoutput);
    }
    relay->done |= relay->guard->tripped;
}

static void write_position(Relay *relay)
{
    position_put(writer_buf(relay->out), relay->reached);
    relay->written = relay->reached;
    relay->last_written_ms = clock_ms();
}

static int64_t write_idle_position(Relay *relay)
{
    if (relay->in_transaction || relay->early || relay->reached <= relay->written)
        return INT64_MAX;

    if (relay->reached - relay->written > CREEP_BYTES)
        relay->idle_interval_ms = SHORTEST_IDLE_INTERVAL_MS;

    const int64_t wait_ms = relay->last_written_ms + relay->idle_interval_ms - clock_ms();
    if (wait_ms > 0)
        return wait_ms;

    write_position(relay);
    relay->idle_interval_ms = MIN(relay->idle_interval_ms * 2, LONGEST_IDLE_INTERVAL_MS);
    return INT64_MAX;
}

int64_t relay_tick(Relay *relay)
{
    int64_t guard_ms = INT64_MAX;

    if (!relay->in_transaction && !relay->done) {
        guard_ms = guard_tick(relay->guard);
        relay->done = relay->guard->tripped;
    }

    const int64_t idle_ms = write_idle_position(relay);
    return MAX(MIN(guard_ms, idle_ms), 0);
}

void relay_end(Relay *relay)
{
    relay_withdraw(relay);
    if (relay->in_transaction && relay->begin.len == 0)
        frame_put_empty(writer_buf(relay->out), FRAME_ABORT);
    if (relay->reached > relay->written)
        write_position(relay);
    frame_put_empty(writer_buf(relay->out), FRAME_END);
    writer_flush(relay->out);
    buf_free(&relay->begin);
}
