#!/usr/bin/env bats
# SIGKILL of a stage, of the front door, and of the whole job.

load faults

@test "each stage is killed in turn under load, and one line names it" {
    bank_follow
    load_start
    local stage kills=0
    for stage in "${STREAMING_STAGES[@]}"; do
        kill -KILL "$(stage_pid "$stage")"
        kills=$((kills + 1))
        wait_until retried "$kills"
        assert_flowing
        assert_balanced
        assert_equal "$(retries)" "$kills"
        assert_contains "$(grep 'retrying in' "$JOB_LOG" | tail -n 1)" "$stage"
    done
    assert_equal "$(grep -Evc ': (info|hint): ' "$JOB_LOG")" "$kills"
    assert_recovers
}

@test "each stage is killed while the target holds part of a transaction" {
    bank_follow --batch-size 4kB
    local stage before
    for stage in "${STREAMING_STAGES[@]}"; do
        before=$(retries)
        stall_target 5000
        kill -KILL "$(stage_pid "$stage")"
        assert_balanced
        gate_open
        wait_until retried $((before + 1))
        assert_balanced
        assert_flowing
    done
    assert_recovers
}

@test "the script that wires the stages is killed" {
    bank_follow
    load_start
    kill -KILL "$(pgrep --parent "$(stage_pid pgs-job)" --exact bash)"
    wait_until retried
    assert_recovers
}

# Start a first copy that stalls in the ledger, with more rows to come than the pipes hold.
stall_first_copy() {
    deposit 50000
    target_sql "$BANK_TABLES"
    gate_close
    load_start
    job_start
    wait_until gate_is_reached
}

kill_during_first_copy() { # STAGE
    local pids
    stall_first_copy
    mapfile -t pids < <(stage_pid "$1")
    kill -KILL "${pids[@]}"
    gate_open
    wait_until retried
    wait_until slot_is_active
    assert_recovers
}

@test "pgs-snapshot is killed during the first copy" {
    kill_during_first_copy pgs-snapshot
}

@test "pgs-apply is killed during the first copy" {
    kill_during_first_copy pgs-apply
}

@test "the whole job is killed during the first copy, and a new run finishes it" {
    stall_first_copy
    job_kill
    gate_open
    bank_follow
    assert_recovers
}

@test "the whole job is killed under load, and a new run carries on and tidies up" {
    mkdir tmp
    export TMPDIR=$PWD/tmp
    bank_follow --tee changes
    load_start
    for _ in 1 2 3; do
        job_kill
        assert_balanced
        bank_follow --tee changes
    done
    assert_recovers
    assert_equal "$(ls -A tmp)" ""
    assert_replays changes
}

@test "the whole job is killed while its backend waits for a lock, and a new run is let in" {
    bank_follow
    stall_target
    job_kill
    job_start
    wait_until slot_is_active
    gate_open
    assert_recovers
}

@test "a slot still held by a dying walsender is waited for" {
    bank_follow
    local walsender
    walsender=$(source_sql "SELECT active_pid FROM pg_replication_slots")
    kill -STOP "$walsender"
    job_kill
    job_start
    run wait_until retried
    kill -CONT "$walsender"
    assert_contains "$(<"$JOB_LOG")" "is active for PID $walsender"
    assert_recovers
}

@test "killing only the front door leaves no stage behind" {
    bank_follow
    kill -KILL "$JOB_PID"
    wait_until session_is_over "$JOB_PID"
    bank_follow
    assert_recovers
}

@test "killing only the front door leaves no stage behind, even with the target stalled" {
    bank_follow
    stall_target 5000
    kill -KILL "$JOB_PID"
    wait_until session_is_over "$JOB_PID"
    gate_open
    bank_follow
    assert_recovers
}
