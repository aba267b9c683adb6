# shellcheck shell=bash
# Several jobs in one test. Job NAME has the file NAME.json, and a database on each side.

# shellcheck source=tests/lib/harness.bash
source "$BATS_TEST_DIRNAME/../lib/harness.bash"
# shellcheck source=tests/lib/gate.bash
source "$PROJECT/tests/lib/gate.bash"

job_create() { # NAME [MORE_SETTINGS_AS_JSON]
    databases_create "$1$BATS_TEST_NUMBER"
    create_table notes 10
    job_file "$@"
}

job_file() { # NAME [MORE_SETTINGS_AS_JSON]: of the current job
    jq -n --argjson more "${2:-null}" \
        '{source: env.PGS_SOURCE, target: env.PGS_TARGET, job: env.PGS_JOB} + $more' >"$1.json"
}

# Point the helpers at a job.
job_choose() { # NAME
    PGS_JOB=$1$BATS_TEST_NUMBER
    SOURCE_URL=$(cluster_url "$SOURCE_DIR" "$PGS_JOB")
    TARGET_URL=$(cluster_url "$TARGET_DIR" "$PGS_JOB")
}

fleet_start() { # ARGUMENT...
    background "$PROJECT/run-pipeline.sh" fleet "$@" </dev/null >>"$JOB_LOG" 2>&1
    JOB_PID=$BACKGROUND_PID
}

assert_follows() { # NAME
    job_choose "$1"
    wait_until slot_is_active
    source_sql "UPDATE notes SET n = n + 1"
    wait_until sides_are_same
}
