# shellcheck shell=bash
# What the suites of the operator's commands share.

# Check a field of the JSON that `run` has captured.
assert_json() { # JQ_FILTER EXPECTED
    # shellcheck disable=SC2154 # set by bats
    assert_equal "$(jq --compact-output --raw-output "$1" <<<"$output")" "$2"
}

# Check the grades that a report gives to a topic, and the words in its findings.
assert_graded() { # TOPIC GRADE [PART...]
    local found
    found=$(jq --raw-output --arg topic "$1" --arg grade "$2" \
        '.checks[] | select(.topic == $topic and .grade == $grade) | .message, .remedy' <<<"$output")
    [[ -n $found ]] || fail "no $2 under $1 in: $output" || return
    assert_contains "$found" "${@:3}"
}

# Run a command with --json, keeping stderr out of $output.
run_json() { # STATUS COMMAND [ARGUMENT...]
    run "-$1" --separate-stderr pgs "${@:2}" --json
}

create_items() { # [ROWS]
    source_sql "CREATE TABLE items (id serial PRIMARY KEY, name text);
                INSERT INTO items (name) SELECT 'item ' || n FROM generate_series(1, ${1:-10}) n"
}

# Repeat a statement on the source until its session is ended, and set WRITER_PID.
writer_start() { # STATEMENT
    PGAPPNAME=writer background psql -Xq "$SOURCE_URL" -c \
        "DO \$\$ BEGIN LOOP $1; COMMIT; PERFORM pg_sleep(0.005); END LOOP; END \$\$" \
        </dev/null >/dev/null 2>&1
    # shellcheck disable=SC2034 # for the suites
    WRITER_PID=$BACKGROUND_PID
    wait_until source_returns "SELECT count(*) FROM pg_stat_activity
        WHERE application_name = 'writer' AND wait_event = 'PgSleep'" 1
}

writer_stop() {
    source_sql "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                WHERE application_name = 'writer'" >/dev/null
}

# A connection string that nothing answers.
unreachable() {
    echo "host=$BATS_TEST_TMPDIR/nowhere"
}

status_says() { # JQ_FILTER [FLAG...]
    { pgs status --json "${@:2}" || true; } | jq --exit-status "$1" >/dev/null
}
