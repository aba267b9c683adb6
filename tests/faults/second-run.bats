#!/usr/bin/env bats
# One job, run twice at once.

# bats file_tags=long

load faults

@test "a second run is refused, from this host or one that shares no files with it" {
    bank_follow
    load_start
    run -1 sync_job
    assert_contains "$output" "already running" hint:
    mkdir elsewhere
    TMPDIR=$PWD/elsewhere HOME=$PWD/elsewhere run -1 sync_job
    assert_contains "$output" "already running"
    assert_recovers
    assert_equal "$(retries)" 0
}

@test "a second run is refused after the session that held the first one's claim was ended" {
    bank_follow
    terminate_backends "$TARGET_URL" pgs-job
    wait_until retried
    assert_flowing
    run -1 sync_job
    assert_contains "$output" "already running"
    assert_recovers
}

@test "a second run is refused during the first copy" {
    deposit 500
    target_sql "$BANK_TABLES"
    gate_close
    job_start
    wait_until gate_is_reached
    run -1 sync_job
    assert_contains "$output" "already running"
    gate_open
    assert_recovers
}

@test "a job of the same name for another target leaves the slot alone" {
    sync_job
    deposit
    database_create "$TARGET_DIR" other
    run -2 sync_job --target "$(cluster_url "$TARGET_DIR" other)"
    assert_contains "$output" slot hint:
    sync_job
    assert_same
}

@test "a run that wakes up after another took its place applies nothing twice" {
    bank_follow
    # The changes are on their way to a frozen pgs-apply, whose connection stays open.
    kill -STOP "$(stage_pid pgs-apply)"
    local position sleeper=$JOB_PID
    position=$(source_sql "CALL deposit(0, 10, 7); SELECT pg_current_wal_lsn()")
    wait_until source_returns "SELECT write_lsn >= '$position' FROM pg_stat_replication" t
    job_signal STOP
    terminate_backends "$SOURCE_URL"
    terminate_backends "$TARGET_URL" pgs-job

    job_start
    wait_until slot_is_active
    JOB_PID=$sleeper job_signal CONT
    # It cannot tell the new run from its own last session, so it waits its turn.
    wait_until job_logged "already running"
    JOB_PID=$sleeper job_stop
    assert_recovers
}

@test "two copies of pgs-apply that race through one file apply it once" {
    pgs-snapshot | pgs-apply >/dev/null
    deposit 500
    deposit
    pgs-stream --until now | pgs-decode >changes

    gate_close
    local racers=() pid
    for _ in 1 2; do
        background pgs-apply <changes >/dev/null
        racers+=("$BACKGROUND_PID")
    done
    wait_until target_returns "SELECT count(*) FROM pg_stat_activity
        WHERE application_name = 'pgs-apply' AND wait_event_type = 'Lock'" 2
    gate_open
    for pid in "${racers[@]}"; do
        wait_until process_is_gone "$pid"
    done
    assert_same
}
