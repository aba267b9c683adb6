#!/usr/bin/env bats
# A disk that fills up, and is freed later. The disk is a small tmpfs.

load faults

setup() {
    test_begin
    bank_create
    DISK=$SERVERS/disk$BATS_TEST_NUMBER
    mkdir "$DISK"
    mount -t tmpfs -o size=128m,mode=700 pgs-test "$DISK" 2>/dev/null ||
        skip "mounting a small file system needs root"
    cluster_own "$DISK"
}

teardown() {
    test_end
    cluster_remove "$DISK/server"
    umount --lazy "$DISK" 2>/dev/null || true
}

disk_fill() {
    run -1 dd if=/dev/zero of="$DISK/ballast" bs=1M
    assert_contains "$output" "No space left on device"
}

disk_free() {
    rm "$DISK/ballast"
}

fill_and_free() {
    disk_fill
    deposit 5000
    wait_until retried 2
    assert_contains "$(grep 'retrying in' "$JOB_LOG")" "No space left on device"
    assert_balanced
    assert_slot_not_ahead
    disk_free
}

@test "the disk under a target table fills up" {
    sync_job
    target_sql "CREATE TABLESPACE small LOCATION '$DISK'; ALTER TABLE ledger SET TABLESPACE small"
    bank_follow
    fill_and_free
    assert_recovers
    target_sql "DROP TABLE ledger; DROP TABLESPACE small"
}

@test "the disk under the --tee file fills up, and the file still replays" {
    bank_follow --tee "$DISK/changes"
    fill_and_free
    assert_recovers
    assert_replays "$DISK/changes"
}

@test "the disk under the whole target fills up, WAL and all" {
    cluster_start "$DISK/server" "$TARGET_BIN" fsync=off
    TARGET_URL=$(cluster_url "$DISK/server")
    export PGS_TARGET=$TARGET_URL
    bank_follow
    disk_fill
    # The server needs a new WAL segment, and panics.
    run target_sql "SELECT pg_logical_emit_message(true, 'filler', repeat('x', 40000000))"
    assert_contains "$output" PANIC
    deposit 5000
    wait_until retried 2
    disk_free
    cluster_ctl "$DISK/server" restart --mode immediate 2>/dev/null
    assert_recovers
}
