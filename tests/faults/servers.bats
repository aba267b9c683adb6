#!/usr/bin/env bats
# Servers that restart, crash, or end the job's sessions.

# bats file_tags=long

load faults

restart_under_load() { # DIR MODE
    bank_follow
    load_start
    assert_flowing
    cluster_ctl "$1" restart --mode "$2"
    wait_until retried
    assert_balanced
    assert_recovers
}

# pg_ctl gives up, and fails, well before any timeout on either side would end the stream.
shut_down_source() {
    run cluster_ctl "$SOURCE_DIR" stop --mode fast --timeout 15
    cluster_ctl "$SOURCE_DIR" restart --mode immediate 2>/dev/null
    assert_equal "$status: $output" "0: "
}

@test "the source restarts" {
    restart_under_load "$SOURCE_DIR" fast
}

@test "the source crashes" {
    restart_under_load "$SOURCE_DIR" immediate
}

@test "the target restarts" {
    restart_under_load "$TARGET_DIR" fast
}

@test "the target crashes" {
    restart_under_load "$TARGET_DIR" immediate
}

@test "a server that stays down is tried at growing intervals, for longer than the timeout" {
    bank_follow --timeout 1
    cluster_ctl "$TARGET_DIR" stop
    run wait_until retried 5
    cluster_ctl "$TARGET_DIR" start
    assert_contains "$(<"$JOB_LOG")" "retrying in "{100,200,400,800}" ms" "retrying in 1.6 s" \
        "Connection refused"
    assert_recovers
}

@test "the walsender and the applying backend are terminated in turn" {
    bank_follow
    load_start
    local victim before
    for victim in "$SOURCE_URL pgs-stream" "$TARGET_URL pgs-apply"; do
        before=$(retries)
        terminate_backends "${victim% *}" "${victim#* }"
        wait_until retried $((before + 1))
        assert_flowing
        assert_balanced
    done
    assert_recovers
}

@test "the source crashes during the first copy" {
    deposit 200000
    target_sql "$BANK_TABLES"
    gate_close
    job_start
    wait_until gate_is_reached
    cluster_ctl "$SOURCE_DIR" restart --mode immediate
    deposit
    gate_open
    wait_until slot_is_active
    assert_recovers
}

@test "what was acknowledged survives a crash of a target with synchronous_commit=off" {
    target_sql "ALTER DATABASE $PGS_JOB SET synchronous_commit = off"
    bank_follow
    # Without the WAL writer, an asynchronous commit stays in memory.
    local writer position
    writer=$(target_sql "SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")
    kill -STOP "$writer"
    position=$(source_sql "CALL deposit(0, 1, 7); SELECT pg_current_wal_lsn()")
    run wait_until slot_has_reached "$position"
    job_kill
    kill -KILL "$writer"
    assert_equal "$status" 0
    wait_until target_returns "SELECT pid <> $writer FROM pg_stat_activity
        WHERE backend_type = 'walwriter'" t
    assert_same
    assert_slot_not_ahead
}

@test "the source shuts down while the job is idle" {
    bank_follow
    shut_down_source
    assert_recovers
}

@test "the source shuts down while the target is stalled" {
    bank_follow
    stall_target
    shut_down_source
    assert_slot_not_ahead
    gate_open
    assert_recovers
}

@test "the source shuts down while the target is stalled and every pipe is full" {
    bank_follow --batch-size 64kB --committed-only
    stall_target
    deposit 200000
    wait_until source_returns "SELECT wait_event FROM pg_stat_activity
        WHERE backend_type = 'walsender'" WalSenderWriteData
    shut_down_source
    assert_slot_not_ahead
    gate_open
    assert_recovers
}
