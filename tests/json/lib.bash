# shellcheck shell=bash
# What the suites of `pgs json` share.

# Start `json` in the background, with its stdout in the file "stdout", and set JOB_PID.
# shellcheck disable=SC2034,SC2120
json_start() { # [FLAG...]
    background "$PROJECT/run-pipeline.sh" json "$@" </dev/null >stdout 2>>"$JOB_LOG"
    JOB_PID=$BACKGROUND_PID
}

# Make the job's slot and publication, with nothing to read yet.
slot_create() {
    pgs json --until now --exec false
}

has_lines() { # FILE COUNT
    [[ -f $1 && $(wc -l <"$1") -ge $2 ]]
}

is_streaming() {
    source_returns "SELECT count(*) FROM pg_stat_replication WHERE state IN ('catchup', 'streaming')" 1
}

assert_jq() { # FILE FILTER LINE...
    assert_equal "$(jq -c "$2" "$1")" "$(printf '%s\n' "${@:3}")"
}

# The file has each row of the table "items" once.
assert_has_each_item() { # FILE
    assert_equal "$(jq .new.id "$1" | sort -n | cksum)" \
        "$(source_sql 'SELECT id FROM items ORDER BY id' | cksum)"
}

items_create() { # [ROWS]
    source_sql "CREATE TABLE items (id serial PRIMARY KEY, body text)"
    items_add "${1:-0}"
}

items_add() { # ROWS
    source_sql "INSERT INTO items (body) SELECT repeat('x', 100) FROM generate_series(1, $1)"
}
