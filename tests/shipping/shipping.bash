# shellcheck shell=bash
# What the proofs of packages share. They take the project as it is committed.

# shellcheck source=tests/lib/harness.bash
source "$BATS_TEST_DIRNAME/../lib/harness.bash"

clone() { # DIR
    git clone --quiet "file://$PROJECT" "$1"
}

# The command stands for "pgs", and must not find the programs of this checkout.
assert_replicates() { # COMMAND...
    source_sql "CREATE TABLE notes (id int PRIMARY KEY, n int);
                INSERT INTO notes SELECT generate_series(1, 1000), 0"
    set -- "$@" run --until now --jobs 2 --source "$PGS_SOURCE" --target "$PGS_TARGET" --job "$PGS_JOB"
    "$@"
    source_sql "UPDATE notes SET n = id"
    "$@"
    assert_same
}

assert_demo_works() { # COMMAND...: the whole of it
    local output
    output=$("$@" 2>&1) || fail "$(tail -n 40 <<<"$output")" || return
    assert_contains "$output" "Both sides are equal."
}
