#!/usr/bin/env bats
# Standbys: as the source, and promoted in its place.

# bats file_tags=long

load faults

# These tests use up their source, so each has servers of its own.
setup_file() {
    environment_isolate
}

setup() {
    servers_start
    test_begin
    bank_create
    STANDBY_DIR=$SERVERS/standby
}

teardown() {
    test_end
    servers_stop
}

standby_start() { # [SETTING=VALUE...]
    cluster_as_owner "$SOURCE_BIN/pg_basebackup" --dbname "$SOURCE_URL" --pgdata "$STANDBY_DIR" \
        --checkpoint fast --no-sync --write-recovery-conf --create-slot --slot standby
    cluster_set "$STANDBY_DIR" hot_standby_feedback=on "$@"
    cluster_launch "$STANDBY_DIR"
    STANDBY_URL=$(cluster_url "$STANDBY_DIR" "$PGS_JOB")
}

# A standby can make or keep a slot only once the primary has logged its running transactions.
nudge_and() { # COMMAND...
    source_sql "SELECT pg_log_standby_snapshot()" >/dev/null
    "$@"
}

standby_returns() { # SCRIPT EXPECTED
    [[ $(sql "$STANDBY_URL" "$1" 2>&1) == "$2" ]]
}

# Put an earlier copy of the source, slot included, in its place, on a new timeline.
promote_copy() {
    cluster_as_owner touch "$STANDBY_DIR/standby.signal"
    cluster_launch "$STANDBY_DIR"
    cluster_ctl "$STANDBY_DIR" promote
    source_becomes "$STANDBY_DIR"
}

@test "the job follows a promotion through a synchronised failover slot" {
    needs_source 17 "a failover slot"
    standby_start sync_replication_slots=on
    source_sql "ALTER SYSTEM SET synchronized_standby_slots = standby; SELECT pg_reload_conf()"
    local ports
    ports=$(cluster_port "$SOURCE_DIR"),$(cluster_port "$STANDBY_DIR")
    bank_follow --failover --source "host=127.0.0.1,127.0.0.1 port=$ports user=postgres \
        dbname=$PGS_JOB target_session_attrs=primary"
    load_start
    # A reload wakes the worker that syncs slots, whose naps would otherwise grow long.
    wait_until nudge_and standby_returns "SELECT pg_reload_conf() \g /dev/null
        SELECT synced AND NOT temporary FROM pg_replication_slots" t
    assert_flowing

    cluster_ctl "$SOURCE_DIR" stop --mode immediate
    cluster_ctl "$STANDBY_DIR" promote
    source_becomes "$STANDBY_DIR"
    assert_recovers
}

@test "a promoted standby without the slot is refused" {
    sync_job
    standby_start
    cluster_ctl "$STANDBY_DIR" promote
    source_becomes "$STANDBY_DIR"
    deposit
    assert_refuses 4 slot
}

@test "a standby is the source, through its restart and its promotion" {
    needs_source 16 "decoding on a standby"
    source_sql "CREATE PUBLICATION bank FOR ALL TABLES"
    standby_start
    export PGS_PUBLICATION=bank PGS_SOURCE=$STANDBY_URL
    load_start
    job_start
    wait_until nudge_and target_returns "SELECT entries > 0 FROM totals" t
    assert_flowing
    cluster_ctl "$STANDBY_DIR" restart
    assert_flowing

    load_stop
    cluster_ctl "$STANDBY_DIR" promote
    source_becomes "$STANDBY_DIR"
    assert_recovers
}

@test "a new timeline that forked after the stored position is followed" {
    sync_job
    deposit
    server_copy "$SOURCE_DIR" standby
    promote_copy
    deposit
    sync_job
    assert_same
}

@test "a timeline that forked before the stored position is refused" {
    sync_job
    server_copy "$SOURCE_DIR" standby
    deposit
    sync_job
    promote_copy
    deposit 5000 # the new timeline grows past the stored position
    assert_refuses 4 timeline
}

@test "a source put back to a disk snapshot older than the stored position is refused" {
    sync_job
    server_copy "$SOURCE_DIR" standby
    deposit 5000
    sync_job
    cluster_launch "$STANDBY_DIR"
    source_becomes "$STANDBY_DIR"
    deposit
    assert_refuses 4 source
}

# The copy has the job's slot and timeline, and its log grows past the job's position.
restore_and_outgrow() {
    cluster_launch "$STANDBY_DIR"
    source_becomes "$STANDBY_DIR"
    for _ in 1 2 3; do deposit 200; done
}

@test "a restored source that has written past the stored position is refused by every sink" {
    sync_job
    pgs capture --job archive --until now archive
    pgs json --job feed --output feed --until now
    server_copy "$SOURCE_DIR" standby
    deposit 20
    sync_job
    pgs capture --job archive --until now archive
    pgs json --job feed --output feed --until now --log-level error

    restore_and_outgrow
    assert_refuses 4 restore
    PGS_JOB=archive run -4 pgs capture --until now archive
    assert_contains "$output" restore
    run -4 pgs json --job feed --output feed --until now
    assert_contains "$output" restore
    pgs-stream --until now | pgs-decode >changes.pgs
    run -4 pgs-apply <changes.pgs
    assert_contains "$output" restore
}

@test "a source that has only forgotten how far its slot had come is followed" {
    sync_job
    source_sql "SELECT FROM pg_copy_logical_replication_slot('$PGS_JOB', 'earlier')"
    deposit 20
    sync_job
    deposit
    source_sql "SELECT FROM pg_drop_replication_slot('$PGS_JOB');
        SELECT FROM pg_copy_logical_replication_slot('earlier', '$PGS_JOB')"
    sync_job
    assert_same
}

@test "a standby's tables are copied beside the stream, and only as the filter has seen them" {
    needs_source 16 "decoding on a standby"
    standby_start
    export PGS_SOURCE=$STANDBY_URL PGS_FILTER=rules.json
    echo '{"mask": {"*.*.memo": "null"}}' >rules.json
    source_sql "CREATE PUBLICATION pub FOR ALL TABLES"
    wait_until standby_returns "SELECT count(*) FROM pg_publication" 1
    job_start --publication pub
    wait_until nudge_and target_returns "SELECT count(*) FROM accounts" 500
    assert_flowing

    target_sql "DELETE FROM accounts"
    background pgs-resync accounts </dev/null
    wait_until nudge_and process_is_gone "$BACKGROUND_PID"
    assert_balanced
    assert_target "SELECT table_name FROM pgs.relation WHERE beside" accounts

    # No mark can be left on a standby, so the stream is slow to notice.
    target_sql "ALTER TABLE accounts ADD card text"
    source_sql "ALTER TABLE accounts ADD card text DEFAULT 'secret'"
    wait_until standby_returns "SELECT count(card) FROM accounts" 500
    background pgs-resync accounts </dev/null
    wait_until nudge_and process_is_gone "$JOB_PID"
    job_wait 5
    assert_target "SELECT count(card) FROM accounts" 0
}
