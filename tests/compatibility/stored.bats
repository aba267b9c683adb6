#!/usr/bin/env bats
# What users have stored with each released version must open, whole, in this one.

load ../lib/harness

for_each_version() { # FUNCTION: runs it on fresh databases, with that recording's directory
    local recording
    for recording in "$BATS_TEST_DIRNAME"/version-*; do
        databases_create "t${BATS_TEST_NUMBER}_${recording##*-}"
        PGS_JOB=shop "$1" "$recording"
    done
}

assert_recorded_rows() { # DIR
    assert_target "$(<"$BATS_TEST_DIRNAME/rows.sql")" "$(<"$1/rows")"
}

apply_stream() {
    pgs-apply <"$1/stream.pgs" >/dev/null
    assert_recorded_rows "$1"
}

replay_archive() {
    pgs replay "$1/archive"
    assert_recorded_rows "$1"
}

resume_target() {
    target_sql <"$1/target.sql" >/dev/null
    run -4 --separate-stderr pgs status --json
    assert_equal "$(jq -c '[.problem, (.tables | map(.state) | unique)]' <<<"$output")" \
        '["the job belongs to another source",["copied"]]'
    assert_target "TABLE pgs.version" "${1##*-}"
    pgs replay "$1/archive"
    assert_recorded_rows "$1"
    PGS_SOURCE='' pgs cleanup --yes
    assert_target "SELECT to_regnamespace('pgs') IS NULL" t
}

run_job_file() {
    source_sql 'CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)'
    run -0 sync_job --config "$1/job.json"
    assert_contains "$output" '"level":"info"' 'installed the event trigger'
    assert_same
    pgs cleanup --yes
}

@test "a stream file applies" {
    for_each_version apply_stream
}

@test "an archive replays" {
    for_each_version replay_archive
}

@test "a target's state carries on from where it was" {
    for_each_version resume_target
}

@test "a job file runs" {
    for_each_version run_job_file
}
