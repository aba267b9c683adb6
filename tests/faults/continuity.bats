#!/usr/bin/env bats
# Exit 4: changes are missing between the target and the source. Timelines are in standby.bats.

load faults

setup() {
    test_begin
    bank_create
    sync_job
    deposit
    wait_until slot_is_idle
}

@test "the slot was dropped; the job can be made again" {
    source_sql "SELECT pg_drop_replication_slot('$PGS_JOB')"
    assert_refuses 4 slot "$PGS_JOB"
    assert_no_slot

    pgs cleanup --yes
    sync_job --replace
    assert_same
}

@test "the slot is dropped under a running job" {
    bank_follow
    wait_until source_sql "SELECT pg_terminate_backend(active_pid, 1000) FROM pg_replication_slots;
        SELECT pg_drop_replication_slot('$PGS_JOB')"
    job_wait 4
    assert_no_slot
}

@test "the slot was invalidated" {
    source_sql "ALTER SYSTEM SET max_slot_wal_keep_size = 0; SELECT pg_reload_conf()"
    run wait_until source_returns "CALL deposit(0, 1, 7); SELECT pg_switch_wal() \g /dev/null
        CHECKPOINT; SELECT wal_status FROM pg_replication_slots" lost
    source_sql "ALTER SYSTEM RESET max_slot_wal_keep_size; SELECT pg_reload_conf()"
    assert_refuses 4 slot invalidated
}

@test "the slot was advanced" {
    source_sql "SELECT pg_replication_slot_advance('$PGS_JOB', pg_current_wal_lsn())"
    deposit
    assert_refuses 4 slot
}

@test "the slot was dropped and made again" {
    source_sql "SELECT pg_drop_replication_slot('$PGS_JOB');
        SELECT pg_create_logical_replication_slot('$PGS_JOB', 'pgoutput')"
    deposit
    assert_refuses 4 slot
}

@test "the publication was dropped" {
    sync_job
    source_sql "DROP PUBLICATION $PGS_JOB"
    deposit
    assert_refuses 4 publication
    assert_source "SELECT count(*) FROM pg_publication" 0
}

# Version 18 decodes past a missing publication with a mere warning.
drop_publication_for_one_transaction() {
    source_sql "DROP PUBLICATION $PGS_JOB"
    LOST=$(source_sql "CALL deposit(0, 1, 7); SELECT pg_current_wal_lsn()")
    source_sql "CREATE PUBLICATION $PGS_JOB FOR ALL TABLES"
    deposit
}

assert_loss_not_acknowledged() {
    assert_source "SELECT confirmed_flush_lsn < '$LOST' FROM pg_replication_slots" t
    assert_target "SELECT position < '$LOST' FROM pgs.job" t
}

@test "the publication was dropped and made again" {
    sync_job
    drop_publication_for_one_transaction
    assert_refuses 4 publication
    assert_loss_not_acknowledged
}

@test "the publication is dropped and made again under a running job, with warnings turned off" {
    source_sql "ALTER DATABASE $PGS_JOB SET client_min_messages = error"
    bank_follow
    drop_publication_for_one_transaction
    job_wait 4
    assert_contains "$(<"$JOB_LOG")" publication hint:
    assert_refuses 4 publication
    assert_loss_not_acknowledged
}

@test "the source is another server, with the same tables, publication and slot" {
    cluster_start "$SERVERS/impostor" "$SOURCE_BIN" fsync=off
    database_create "$SERVERS/impostor" "$PGS_JOB"
    source_becomes "$SERVERS/impostor"
    bank_create
    source_sql "CREATE PUBLICATION $PGS_JOB FOR ALL TABLES;
        SELECT pg_create_logical_replication_slot('$PGS_JOB', 'pgoutput')"
    deposit
    assert_refuses 4 source
}

@test "the source is another database of the same server" {
    sql "$(cluster_url "$SOURCE_DIR")" "CREATE DATABASE twin TEMPLATE $PGS_JOB"
    PGS_SOURCE=$(cluster_url "$SOURCE_DIR" twin) assert_refuses 4 source
}

@test "the target was restored from an older backup" {
    pg_dump --file backup.sql "$TARGET_URL"
    sync_job
    deposit
    target_renew
    target_sql <backup.sql
    assert_refuses 4 backup
}
