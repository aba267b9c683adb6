# shellcheck shell=bash
# What the fault suites load: the harness, a bank for each test, and ways to do harm.

# shellcheck source=tests/lib/harness.bash
source "$(dirname "${BASH_SOURCE[0]}")/../lib/harness.bash"
# shellcheck source=tests/faults/bank.bash
source "$PROJECT/tests/faults/bank.bash"

# shellcheck disable=SC2034 # the suites use it
STREAMING_STAGES=(pgs-stream pgs-decode pgs-batch pgs-apply pgs-ack)

setup() {
    test_begin
    bank_create
}

needs_source() { # MAJOR WHAT
    (($(server_major "$SOURCE_URL") >= $1)) || skip "$2 needs a source of version $1 or later"
}

# As job_start, but by way of a command that confines the job.
job_start_under() { # COMMAND...
    background "$@" "$PROJECT/run-pipeline.sh" run </dev/null &>>"$JOB_LOG"
    JOB_PID=$BACKGROUND_PID
}

retries() {
    grep -c 'retrying in' "$JOB_LOG" || true
}

retried() { # [TIMES]
    (($(retries) >= ${1:-1}))
}

# Signal all that the job has running. A process may end between the listing and the signal.
job_signal() { # SIGNAL
    local pids
    mapfile -t pids < <(session_processes "$JOB_PID" | cut -d ' ' -f 1)
    kill -s "$1" "${pids[@]}" 2>/dev/null || true
}

# Print the backends of the job's connections to a database.
job_backends() { # URL [APPLICATION_NAME_PATTERN]
    sql "$1" "SELECT pid FROM pg_stat_activity
        WHERE datname = current_database() AND application_name LIKE '${2:-pgs-%}'"
}

terminate_backends() { # URL [APPLICATION_NAME_PATTERN]
    local pids
    pids=$(job_backends "$@" | paste -sd ,)
    sql "$1" "SELECT pg_terminate_backend(unnest('{$pids}'::int[]))" >/dev/null
}

server_answers() { # DIR
    sql "$(cluster_url "$1")" "SELECT" &>/dev/null
}

# Copy a server's files as a disk snapshot would, slots included. The copy is not started.
server_copy() { # DIR NAME
    cluster_ctl "$1" stop
    cp -a "$1" "$SERVERS/$2"
    cluster_ctl "$1" start
}

# Make the test's database on another server the source.
source_becomes() { # DIR
    SOURCE_DIR=$1
    SOURCE_URL=$(cluster_url "$1" "$PGS_JOB")
    export PGS_SOURCE=$SOURCE_URL
}

# Point the job at a new, empty database on the target server.
target_renew() {
    database_create "$TARGET_DIR" "${PGS_JOB}_new"
    TARGET_URL=$(cluster_url "$TARGET_DIR" "${PGS_JOB}_new")
    export PGS_TARGET=$TARGET_URL
}

assert_replays() { # FILE: it rebuilds the source's contents in an empty database
    target_renew
    pgs-batch <"$1" | pgs-apply >/dev/null
    assert_same
}

# `run` ends with this status and says what to do, twice over, and leaves the target as it was.
# shellcheck disable=SC2154 # bats sets output
assert_refuses() { # STATUS PART...
    local before
    before=$(contents "$TARGET_URL")
    for _ in 1 2; do
        run "-$1" sync_job
        assert_contains "$output" error: hint: "${@:2}"
    done
    assert_equal "$(contents "$TARGET_URL")" "$before"
}
