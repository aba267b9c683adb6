# shellcheck shell=bash
# Conditions to wait for, and assertions that say what they saw.

fail() { # LINE...
    printf '%s\n' "$@" >&2
    return 1
}

wait_until() { # COMMAND...
    local deadline=$((SECONDS + ${WAIT_SECONDS:-60})) pause_ms=50
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out waiting for: $*" || return
        sleep "${pause_ms}e-3"
        pause_ms=$((pause_ms < 250 ? pause_ms * 5 / 4 : pause_ms))
    done
}

source_returns() { # SCRIPT EXPECTED
    [[ $(source_sql "$1" 2>&1) == "$2" ]]
}

target_returns() { # SCRIPT EXPECTED
    [[ $(target_sql "$1" 2>&1) == "$2" ]]
}

# The stream is open, as opposed to the slot being held while it is made.
slot_is_active() {
    source_returns "SELECT state IN ('catchup', 'streaming') FROM pg_stat_replication
        JOIN pg_replication_slots ON pid = active_pid WHERE slot_name = '$PGS_JOB'" t
}

slot_is_idle() {
    source_returns "SELECT active FROM pg_replication_slots WHERE slot_name = '$PGS_JOB'" f
}

slot_position() {
    source_sql "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = '$PGS_JOB'"
}

slot_has_reached() { # LSN
    source_returns "SELECT confirmed_flush_lsn >= '$1' FROM pg_replication_slots
        WHERE slot_name = '$PGS_JOB'" t
}

# A table that is copied beside the stream has its rows a moment before this holds.
copies_are_done() {
    target_returns "SELECT bool_and(state = 'current') AND NOT EXISTS (TABLE pgs.step)
        FROM pgs.relation" t
}

# For wait_until; assert_same says what differs.
sides_are_same() { # [SCRIPT]
    assert_same "$@" >/dev/null 2>&1
}

# Every table holds the same rows on both sides; or, given a script, it prints the same on both.
assert_same() { # [SCRIPT]
    local ask=contents expected actual
    (($# == 0)) || ask=sql
    expected=$("$ask" "$SOURCE_URL" "$@") && actual=$("$ask" "$TARGET_URL" "$@") || return
    [[ -n $expected ]] || fail "the comparison selects nothing on the source" || return
    [[ $expected == "$actual" ]] ||
        fail "the source (<) and the target (>) differ:" \
            "$(diff <(echo "$expected") <(echo "$actual") | head -n 20 | cut -c 1-300)"
}

assert_equal() { # ACTUAL EXPECTED
    [[ $1 == "$2" ]] || fail "expected: $2" "  actual: $1"
}

assert_contains() { # TEXT PART...
    local text=$1 part
    shift
    for part; do
        [[ $text == *"$part"* ]] || fail "expected to find: $part" "in: $text" || return
    done
}

assert_lacks() { # TEXT PART...
    local text=$1 part
    shift
    for part; do
        [[ $text != *"$part"* ]] || fail "did not expect: $part" "in: $text" || return
    done
}

assert_source() { # SCRIPT EXPECTED
    assert_equal "$(source_sql "$1" 2>&1)" "$2"
}

assert_target() { # SCRIPT EXPECTED
    assert_equal "$(target_sql "$1" 2>&1)" "$2"
}

assert_no_slot() {
    assert_source "SELECT count(*) FROM pg_replication_slots WHERE slot_name = '$PGS_JOB'" 0
}
