#!/usr/bin/env bats
# Memory is bounded by the batch size and the largest row. `make test-memory` runs the full sizes.

load faults

ROWS=${PGS_TEST_ROWS:-300000}
VALUE_MB=${PGS_TEST_VALUE_MB:-20}
# What a process may have apart from its largest row, however many rows there are.
BASE_MB=32
export WAIT_SECONDS=$((60 + ROWS / 5000))

# The kernel refuses each of the job's processes any more writable memory than this.
capped_job_start() { # MEGABYTES
    PGS_BATCH_SIZE=4MB job_start_under prlimit --data=$(($1 << 20))
}

report_peaks() {
    local stage peaks=
    for stage in "${STREAMING_STAGES[@]}"; do
        peaks+=$(awk -v stage="$stage" '/^VmHWM/ { printf " %s %d", stage, $2 / 1024 }' \
            "/proc/$(stage_pid "$stage")/status")
    done
    echo "# peak resident MB:$peaks" >&3
}

assert_arrived() {
    job_stop
    assert_equal "$(retries)" 0
    assert_same
}

# Stream what the script writes; then copy it to a second target, as a new job.
streams_and_copies() { # MEGABYTES SCRIPT
    source_sql "CREATE TABLE big (id int PRIMARY KEY, value text)"
    capped_job_start "$1"
    wait_until slot_is_active
    source_sql "$2"
    assert_flowing
    report_peaks
    assert_arrived

    PGS_JOB+=_copy
    target_renew
    capped_job_start "$1"
    wait_until slot_is_active
    assert_flowing
    assert_arrived
}

@test "a transaction far larger than the memory cap goes through" {
    streams_and_copies "$BASE_MB" \
        "INSERT INTO big SELECT i, repeat(md5(i::text), 4) FROM generate_series(1, $ROWS) AS i"
}

@test "the connections that a huge value has passed through are replaced, and nothing is lost" {
    source_sql "CREATE TABLE big (id int PRIMARY KEY, value bytea)"
    bank_follow
    walsender=$(source_sql 'SELECT pid FROM pg_stat_replication')
    writer=$(job_backends "$TARGET_URL" pgs-apply)
    source_sql "INSERT INTO big VALUES (1, repeat('0123456789abcdef', 9 * 65536)::bytea)"
    wait_until process_is_gone "$walsender"
    wait_until process_is_gone "$writer"
    assert_flowing
    assert_arrived
}

@test "a row that is too large for the source to send stops the job, after all before it" {
    [[ -n ${PGS_TEST_VALUE_MB:-} ]] || skip "make test-memory runs this"
    source_sql "CREATE TABLE big (id int PRIMARY KEY, value bytea)"
    sync_job
    deposit
    source_sql "INSERT INTO big VALUES (1, repeat(repeat('x', 1000), 540000)::bytea)"
    run -4 sync_job
    assert_contains "$output" "a row is too large" "1 GB"
    assert_target 'SELECT entries FROM totals' 1
}

@test "a huge value is inserted and updated within a few times its size" {
    streams_and_copies $((BASE_MB + 4 * VALUE_MB)) "
        INSERT INTO big VALUES (1, repeat('0123456789abcdef', $VALUE_MB * 65536));
        UPDATE big SET value = reverse(value)"
}
