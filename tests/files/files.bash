# shellcheck shell=bash
# What the suites for archives, filters and the cookbook load.

# shellcheck source=tests/faults/faults.bash
source "$(dirname "${BASH_SOURCE[0]}")/../faults/faults.bash"

# shellcheck disable=SC2120
capture() { # [FLAG...]
    pgs capture --until now "$@" archive
}

# shellcheck disable=SC2120
replay() { # [FLAG...]
    pgs replay "$@" archive
}

# As job_start, for any command.
command_start() { # COMMAND [ARGUMENT...]
    background "$PROJECT/run-pipeline.sh" "$@" </dev/null &>>"$JOB_LOG"
    JOB_PID=$BACKGROUND_PID
}

source_position() {
    source_sql "SELECT pg_logical_emit_message(true, 'pgs.now', '')"
}

# Wait until everything committed so far has been confirmed to the source.
wait_for_confirmation() {
    wait_until slot_has_reached "$(source_position)"
}

segment() { # NUMBER: print its path
    compgen -G "archive/$(printf %010d "$1")-*"
}

# A first copy, and three segments of one deposit each.
capture_three_segments() {
    capture
    for _ in 1 2 3; do
        deposit
        capture
    done
}

flip_byte() { # FILE OFFSET
    local byte
    byte=$(od -An -tu1 -j "$2" -N1 "$1")
    printf '%b' "\\x$(printf %02x $((byte ^ 255)))" |
        dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# The archive has each of the ledger's entries once, and builds the source's contents.
assert_archive_is_whole() {
    assert_equal "$(pgs-cat archive | grep -cE '^  (row|insert) public.ledger')" \
        "$(source_sql 'SELECT count(*) FROM ledger')"
    replay
    assert_same
}
