# shellcheck shell=bash
# Holding a copy still at a known point.
#
# A gated table has a CHECK constraint that takes an advisory lock. The constraint travels with
# the schema, so while the test holds that lock on the target, the table's rows wait there.

create_table() { # NAME ROWS
    source_sql "CREATE TABLE $1 (id int PRIMARY KEY, n int, pad text);
                INSERT INTO $1 SELECT id, 0, repeat('x', 200) FROM generate_series(1, $2) id"
}

create_gated_table() { # NAME ROWS
    create_table "$@"
    source_sql "ALTER TABLE $1 ADD CHECK (pg_advisory_xact_lock_shared(1) IS NOT NULL)"
}

gate_close() {
    transaction_begin "$TARGET_URL" "SELECT pg_advisory_xact_lock(1)"
}

gate_open() {
    transaction_end
}

waiting_at_gate() { # COUNT
    target_returns "SELECT count(*) FROM pg_locks
        WHERE locktype = 'advisory' AND (classid, objid) = (0, 1) AND NOT granted" "$1"
}
