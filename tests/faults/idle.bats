#!/usr/bin/env bats
# A source that gives up idle slots, as it can from version 18.

load ../lib/harness
load ../lib/gate

setup() {
    test_begin
    (($(server_major "$SOURCE_URL") >= 18)) || skip "the source is older than 18"
    source_sql "ALTER SYSTEM SET idle_replication_slot_timeout = '2s'; SELECT pg_reload_conf()"
}

# Only a checkpoint invalidates slots, and only if there has been a write since the last.
slot_is_lost() { # NAME
    source_returns "DO 'BEGIN PERFORM txid_current(); END'; CHECKPOINT;
        SELECT invalidation_reason FROM pg_replication_slots WHERE slot_name = '$1'" idle_timeout
}

outlast_the_timeout() {
    wait_until waiting_at_gate 1
    source_sql "SELECT pg_create_logical_replication_slot('unused', 'pgoutput')"
    wait_until slot_is_lost unused
    source_sql "SELECT pg_drop_replication_slot('unused')"
}

@test "the slot outlasts a long copy, and the message for a long stop names the setting" {
    create_gated_table orders 10
    gate_close
    job_start --until now
    outlast_the_timeout
    gate_open
    job_wait 0
    assert_same

    wait_until slot_is_lost "$PGS_JOB"
    run -4 sync_job
    assert_contains "$output" idle_replication_slot_timeout
    assert_lacks "$output" max_slot_wal_keep_size
}

@test "the slot outlasts a long index build" {
    create_table orders 10
    source_sql "CREATE FUNCTION gated(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN \$1; END';
        CREATE INDEX ON orders (gated(id))"
    gate_close
    job_start --until now
    outlast_the_timeout
    gate_open
    job_wait 0
    assert_same
}
