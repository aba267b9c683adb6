#!/usr/bin/env bats
# The warning of retained WAL, and the stages that look at the slot so that no task need.

# bats file_tags=long

load ../lib/harness
load ../lib/gate
load admin

WARNING="which is over --warn-retained"
LOOKERS="FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle'
    AND query LIKE '%safe_wal_size%' AND application_name ="

has_looked() { # pgs-STAGE
    source_returns "SELECT count(*) $LOOKERS '$1'" 1
}

add_ballast() { # TABLE
    source_sql "INSERT INTO $1 SELECT -id, 0, repeat('x', 200) FROM generate_series(1, 50000) id"
}

@test "run warns of retained WAL, even while the target is unreachable" {
    create_items
    run -0 sync_job
    assert_lacks "$output" retains
    create_table ballast 10000
    job_start --warn-retained 1MB --target "$(unreachable)"
    wait_until job_logged "slot \"$PGS_JOB\" retains"
}

@test "run warns when a long transaction holds back the slot of a job that is streaming" {
    create_table ballast 1
    job_start --warn-retained 8MB
    wait_until slot_is_active
    transaction_begin "$SOURCE_URL" "DELETE FROM ballast"
    add_ballast ballast
    wait_until has_looked pgs-stream
    wait_until job_logged "$WARNING"
}

@test "a copy goes on, and warns, when the session that looks at its slot is ended" {
    create_gated_table gated 1000
    gate_close
    job_start --jobs 2 --warn-retained 8MB
    wait_until has_looked pgs-job
    assert_source "SELECT pg_terminate_backend(pid, 60000) $LOOKERS 'pgs-job'" t
    add_ballast gated
    wait_until job_logged "$WARNING"
    gate_open
    wait_until sides_are_same
    run ! job_logged retrying
}
