#!/usr/bin/env bats
# Transactions that the source sends before they commit: spooled, and applied early if they can be.

load lib/harness

APPLIED='applied the early transaction'
DECLINED='declined the early transaction'
SPOOLED='from its spool'
GAVE_UP='taking no more transactions in progress'

setup_file() {
    servers_start logical_decoding_work_mem=64kB wal_writer_delay=10ms
}

setup() {
    test_begin
    export PGS_BATCH_SIZE=16kB PGS_LOG_LEVEL=debug
    source_sql "CREATE TABLE notes (id serial PRIMARY KEY, body text);
        CREATE TABLE other (id int PRIMARY KEY);
        CREATE FUNCTION fill(first int, count int DEFAULT 2000) RETURNS void LANGUAGE sql AS
            'INSERT INTO notes SELECT first + n, md5(n::text) FROM generate_series(0, count - 1) n'"
    sync_job
}

follow() { # [FLAG...]
    job_start "$@"
    wait_until slot_is_active
}

# Send more of a script to the open transaction.
transaction_run() { # SCRIPT
    echo "$1; SELECT 'done $((++STEP))';" >&"$TRANSACTION_FD"
    wait_until grep -qx "done $STEP" transaction.ready
}

# The log of an open transaction is flushed only with someone's commit.
flush_log() {
    sql "$(cluster_url "$SOURCE_DIR")" "SELECT pg_logical_emit_message(true, 'flush', '')"
}

source_has_sent() { # LSN
    source_returns "SELECT sent_lsn >= '$1' FROM pg_stat_replication" t
}

target_is_writing() { # t|f
    flush_log >/dev/null
    target_returns "SELECT count(*) > 0 FROM pg_locks
        WHERE relation = 'notes'::regclass AND mode = 'RowExclusiveLock'" "$1"
}

begin_early() { # SCRIPT
    transaction_begin "$SOURCE_URL" "$1"
    wait_until target_is_writing t
}

logged_times() { # TEXT COUNT
    (($(grep -cF "$1" "$JOB_LOG") == $2))
}

finish() {
    wait_until sides_are_same
    job_stop
    assert_lacks "$(<"$JOB_LOG")" 'retrying in'
}

@test "a transaction is applied before it commits, unseen, and leaves no trace if it does not" {
    follow
    begin_early 'SELECT fill(900001)'
    transaction_end ROLLBACK
    wait_until target_is_writing f
    assert_target 'SELECT is_called FROM notes_id_seq' f

    begin_early 'SELECT fill(1)'
    assert_target 'SELECT count(*) FROM notes' 0
    transaction_end "UPDATE notes SET body = 'later' WHERE id % 2 = 0; INSERT INTO other VALUES (1); COMMIT"
    source_sql "UPDATE notes SET body = 'last' WHERE id = 2"
    finish
    logged_times "$APPLIED" 1
    logged_times "$SPOOLED" 0
    assert_target 'SELECT last_value FROM notes_id_seq' 2000
}

@test "other commits overtake an early transaction, and so does a rollback to a savepoint" {
    follow
    source_sql "INSERT INTO notes VALUES (-1, 'described before')"
    wait_until sides_are_same
    begin_early 'SELECT fill(1)'
    source_sql "UPDATE notes SET body = 'small' WHERE id = -1; SELECT fill(10001)"
    wait_until target_returns 'SELECT count(*) FROM notes' 2001
    transaction_end "UPDATE notes SET body = 'after' WHERE id IN (-1, 10001); COMMIT"
    wait_until sides_are_same

    begin_early 'SAVEPOINT a; SELECT fill(20001); SAVEPOINT b; SELECT fill(30001); RELEASE b'
    transaction_end 'ROLLBACK TO a; SELECT fill(30001, 500); SAVEPOINT c; SELECT fill(40001);
        SAVEPOINT d; SELECT fill(50001); ROLLBACK TO d; INSERT INTO other VALUES (1); COMMIT'
    finish
    job_logged "$SPOOLED"
    logged_times "$GAVE_UP" 0
}

@test "what the target declines is sent again, and stops the job only if it has committed" {
    target_sql "CREATE SEQUENCE fired;
        CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN PERFORM nextval(''public.fired''); RETURN NULL; END';
        CREATE TRIGGER see AFTER INSERT ON other FOR EACH ROW EXECUTE FUNCTION see();
        ALTER TABLE other ENABLE REPLICA TRIGGER see;
        INSERT INTO notes VALUES (1500, 'in the way')"
    follow
    source_sql 'BEGIN; INSERT INTO other SELECT generate_series(1, 3000); ROLLBACK;
        BEGIN; SELECT fill(1); ROLLBACK'
    begin_early 'SELECT fill(10001)'
    transaction_end 'INSERT INTO other SELECT generate_series(1, 10); COMMIT'
    wait_until target_returns 'SELECT count(*) FROM other' 10
    job_logged "$DECLINED"
    assert_target 'SELECT last_value FROM fired' 10

    source_sql 'SELECT fill(1)'
    job_wait 5
    job_logged 'pgs skip'
    assert_target 'SELECT count(*) FROM notes' 2001
}

@test "a change of the schema, or a truncate, does not get ahead of its commit" {
    follow
    begin_early 'SELECT fill(1)'
    transaction_run 'TRUNCATE other; SELECT fill(10001)'
    wait_until target_is_writing f
    transaction_end

    wait_until sides_are_same
    source_sql "INSERT INTO other VALUES (1)"
    wait_until sides_are_same
    begin_early 'SELECT fill(20001); ALTER TABLE other RENAME id TO renamed;
        INSERT INTO other VALUES (2); SELECT fill(30001, 1)'
    transaction_end ROLLBACK
    source_sql "INSERT INTO other VALUES (3)"
    wait_until sides_are_same

    begin_early 'SELECT fill(20001)'
    transaction_end "ALTER TABLE notes ADD extra int; UPDATE notes SET extra = id; COMMIT"
    finish
}

@test "a tee gets only what has committed, and no message from a savepoint that was rolled back" {
    follow --tee changes
    source_sql 'BEGIN; SELECT fill(1); ROLLBACK; SELECT fill(10001)'
    wait_until job_logged "$SPOOLED"
    source_sql "BEGIN; SAVEPOINT a; SELECT pg_logical_emit_message(true, 'undone', '');
        SELECT fill(20001); ROLLBACK TO a; SELECT pg_logical_emit_message(true, 'kept', '');
        SELECT fill(30001); COMMIT"
    finish
    job_logged "$GAVE_UP"
    run -0 pgs-cat changes
    assert_contains "$output" kept
    assert_lacks "$output" undone
}

@test "a savepoint that was open when the job started is rolled back, though the source does not say so" {
    transaction_begin "$SOURCE_URL" 'SELECT fill(1, 10); SAVEPOINT a; SELECT fill(10001, 6000)'
    sync_job
    follow
    transaction_run 'SAVEPOINT b; SELECT fill(20001)'
    wait_until source_has_sent "$(flush_log)"
    transaction_end 'ROLLBACK TO a; COMMIT'
    finish
    assert_target 'SELECT count(*) FROM notes' 10
}

@test "without room for a spool, or if one cannot be sent, transactions come whole" {
    mkfifo feedback
    by_hand() {
        pgs-stream --early --until now --walsender-only --feedback feedback "$@" | pgs-decode |
            pgs-batch | pgs-apply | pgs-ack --feedback feedback
    }
    source_sql 'SELECT fill(1)'
    TMPDIR=/nonexistent run -0 by_hand
    assert_contains "$output" "could not keep" "$GAVE_UP"

    source_sql "BEGIN; INSERT INTO notes VALUES (0, '€'); SELECT fill(10001); ROLLBACK; SELECT fill(20001)"
    run -0 by_hand --encoding LATIN1
    assert_same

    source_sql 'SELECT fill(30001)'
    run -0 by_hand --committed-only
    assert_lacks "$output" "$APPLIED" "$SPOOLED"
    assert_same
}

@test "a kill in the middle of an early transaction loses nothing, and no file takes one" {
    follow
    begin_early 'SELECT fill(1)'
    job_kill
    wait_until slot_is_idle
    mkfifo feedback
    transaction_run 'SELECT fill(10001)'
    flush_log
    run ! timeout 60 bash -c 'pgs-stream --early --walsender-only --feedback feedback | pgs-decode | pgs-cat'
    assert_contains "$output" "a transaction in progress"
    wait_until slot_is_idle

    follow
    transaction_end
    finish
}

@test "rows of many megabytes pass in pieces, also one that ends with a piece" {
    source_sql 'CREATE TABLE files (id int PRIMARY KEY, data bytea); ALTER TABLE files ALTER data SET STORAGE EXTERNAL'
    sync_job
    follow
    source_sql "BEGIN; SAVEPOINT a; SELECT fill(1); ROLLBACK TO a;
        INSERT INTO files VALUES (1, repeat('piece', 1700000)::bytea); SELECT fill(1); COMMIT"
    wait_until target_returns 'SELECT count(*) FROM files' 1
    assert_equal "$(grep -oE -m1 "reconnecting|$SPOOLED" "$JOB_LOG")" reconnecting
    logged_times "$GAVE_UP" 0

    # With the other 52 bytes of its message, this is two pieces exactly.
    source_sql "INSERT INTO files VALUES (200, repeat('w', (2097152 - 52) / 2)::bytea); SELECT fill(5001)"
    finish
}
