# shellcheck shell=bash
# The data that faults are tried on: a bank whose books balance after every transaction.
#
# A torn transaction upsets the balance. The ledger has no key, so an entry applied twice is no
# error on the target: it stays there to be found.

BANK_TABLES="
    CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
    CREATE TABLE ledger (account int, amount int, memo text);
    CREATE TABLE totals (id int PRIMARY KEY, balance bigint NOT NULL, entries bigint NOT NULL);
    ALTER TABLE ledger REPLICA IDENTITY FULL;"

BANK_AUDIT="
    SELECT CASE WHEN (totals.balance, totals.balance, totals.entries) = (held, booked, lines)
                THEN 'balanced' ELSE format('torn: %s %s %s %s', totals, held, booked, lines) END
    FROM totals, (SELECT sum(balance) FROM accounts) AS a (held),
         (SELECT coalesce(sum(amount), 0), count(*) FROM ledger) AS l (booked, lines)"

bank_create() {
    source_sql "$BANK_TABLES
        INSERT INTO accounts SELECT generate_series(0, 499), 0;
        INSERT INTO totals VALUES (1, 0, 0);
        CREATE PROCEDURE deposit(first int, n int, amount int) LANGUAGE sql AS \$\$
            INSERT INTO ledger
            SELECT (first + i) % 500, amount, repeat('x', 100) FROM generate_series(1, n) AS i;
            UPDATE totals SET balance = balance + n * amount, entries = entries + n;
            UPDATE accounts SET balance = balance + amount * times
            FROM (SELECT (first + i) % 500, count(*) FROM generate_series(1, n) AS i GROUP BY 1)
                 AS credited (account, times)
            WHERE id = account
        \$\$"
}

# Commit one transaction.
# shellcheck disable=SC2120
deposit() { # [ENTRIES]
    source_sql "CALL deposit(0, ${1:-1}, 7)"
}

# Keep pgbench writing until load_stop, across restarts of the source.
load_start() { # [SECONDS]: it stops by itself after so long
    # shellcheck disable=SC2016 # the inner shell expands these
    background timeout "${1:-300}" bash -c 'while :; do pgbench "$@"; sleep 0.1; done' load \
        --no-vacuum --client 2 --rate 40 --time 60 \
        --file "$PROJECT/tests/faults/deposit.pgbench" "$SOURCE_URL" </dev/null &>/dev/null
    LOAD_PID=$BACKGROUND_PID
}

load_stop() {
    background_kill "$LOAD_PID"
    wait_until source_returns \
        "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'" 0
}

job_is_running() {
    if process_is_gone "$JOB_PID"; then
        fail "the job has exited"
    fi
}

target_has_entries_or_job_ended() { # COUNT
    target_returns "SELECT entries >= $1 FROM totals" t || process_is_gone "$JOB_PID"
}

# The job is at work: a transaction committed now reaches the target.
assert_flowing() {
    local entries
    entries=$(source_sql "CALL deposit(0, 1, 7); SELECT entries FROM totals")
    wait_until target_has_entries_or_job_ended "$entries" || return
    job_is_running
}

# Start the job, and wait until it streams.
bank_follow() { # [FLAG...]
    job_start "$@"
    wait_until slot_is_active
    assert_flowing
}

assert_balanced() {
    assert_target "$BANK_AUDIT" balanced
}

# The source was told of no position that the target does not hold.
assert_slot_not_ahead() {
    assert_target "SELECT position >= '$(slot_position)' FROM pgs.job" t
}

# The job is still running, catches up, and stops cleanly with nothing lost or doubled.
assert_recovers() {
    [[ -z ${LOAD_PID:-} ]] || load_stop
    assert_flowing
    job_stop
    assert_same
    assert_slot_not_ahead
}

# The gate stalls the target in the middle of a transaction, or of a copy: while it is closed,
# whoever adds a ledger entry for account 400 waits for an advisory lock.
gate_close() {
    target_sql "ALTER TABLE ledger DROP CONSTRAINT IF EXISTS gate,
        ADD CONSTRAINT gate CHECK (account <> 400 OR pg_advisory_xact_lock_shared(400)::text = '')"
    transaction_begin "$TARGET_URL" "SELECT pg_advisory_xact_lock(400)"
}

GATE_WAITER="SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objid = 400 AND NOT granted"

gate_is_reached() {
    target_returns "SELECT EXISTS ($GATE_WAITER)" t
}

gate_open() {
    transaction_end
}

stall_target() { # [ENTRIES]: of the transaction that stalls; at least 400
    gate_close
    deposit "${1:-500}"
    wait_until gate_is_reached
}
