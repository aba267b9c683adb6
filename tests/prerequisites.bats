#!/usr/bin/env bats
# A job that cannot work is refused with its remedy and leaves nothing; cleanup removes one that did.

# bats file_tags=long

load lib/harness

setup() {
    test_begin
    source_sql "CREATE TABLE notes (id int PRIMARY KEY); INSERT INTO notes VALUES (1)"
}

assert_refused() { # WORD...
    run -3 sync_job
    assert_contains "$output" "$@"
    assert_no_slot
    assert_source "SELECT count(*) FROM pg_publication WHERE pubname = '$PGS_JOB'" 0
    assert_target "SELECT to_regnamespace('pgs') IS NULL" t
}

@test "wal_level is too low" {
    cluster_start "$SERVERS/replica" "$SOURCE_BIN" wal_level=replica fsync=off
    SOURCE_URL=$(cluster_url "$SERVERS/replica") PGS_SOURCE=$SOURCE_URL
    source_sql "CREATE TABLE notes (id int PRIMARY KEY)"
    assert_refused wal_level logical
}

@test "every replication slot is taken" {
    source_sql "SELECT pg_create_physical_replication_slot('taken' || n)
                FROM generate_series(1, current_setting('max_replication_slots')::int) n" >/dev/null
    run sync_job
    source_sql "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots" >/dev/null
    assert_equal "$status" 3
    assert_contains "$output" max_replication_slots
    assert_source "SELECT count(*) FROM pg_publication" 0
}

@test "a slot of the job's name belongs to someone else, and is left alone" {
    source_sql "SELECT pg_create_logical_replication_slot('$PGS_JOB', 'pgoutput')"
    before=$(slot_position)
    run -2 sync_job
    assert_contains "$output" slot "$PGS_JOB"
    assert_equal "$(slot_position)" "$before"
}

@test "the named publication or database does not exist" {
    PGS_PUBLICATION=absent assert_refused absent "CREATE PUBLICATION"
    PGS_SOURCE=$(cluster_url "$SOURCE_DIR" absent) assert_refused absent
    PGS_TARGET=$(cluster_url "$TARGET_DIR" absent) assert_refused absent
}

@test "a table with no replica identity is not published, so its updates keep working" {
    source_sql "CREATE TABLE clicks (page text); INSERT INTO clicks VALUES ('a');
                CREATE TABLE ranks (place int PRIMARY KEY DEFERRABLE)"
    PGS_KEYLESS=refuse assert_refused clicks ranks "REPLICA IDENTITY"
    source_sql "UPDATE clicks SET page = 'b'"
}

@test "the job's own publication does not break writes to a keyless table made later" {
    sync_job
    source_sql "CREATE TABLE clicks (page text); INSERT INTO clicks VALUES ('a');
                UPDATE clicks SET page = 'b'"
    assert_source "TABLE clicks" b
}

@test "the source's role lacks one privilege after another" {
    source_sql "CREATE ROLE reader LOGIN; CREATE PUBLICATION pub FOR TABLE notes"
    PGS_SOURCE=$(cluster_url "$SOURCE_DIR" "$PGS_JOB" reader)
    export PGS_SOURCE PGS_PUBLICATION=pub
    assert_refused "ALTER ROLE" REPLICATION
    source_sql "ALTER ROLE reader REPLICATION"
    assert_refused "GRANT SELECT" notes
    source_sql "GRANT SELECT ON notes TO reader; ALTER TABLE notes ENABLE ROW LEVEL SECURITY"
    assert_refused notes BYPASSRLS
    source_sql "ALTER ROLE reader BYPASSRLS"
    PGS_PUBLICATION='' assert_refused publication
    sync_job
    assert_same
}

@test "the target's role lacks one privilege after another" {
    (($(server_major "$TARGET_URL") >= 15)) || skip "before 15 the target needs a superuser"
    target_sql "CREATE ROLE writer LOGIN; CREATE TABLE notes (id int PRIMARY KEY)"
    PGS_TARGET=$(cluster_url "$TARGET_DIR" "$PGS_JOB" writer)
    export PGS_TARGET
    assert_refused "GRANT SET ON PARAMETER session_replication_role"
    target_sql "GRANT SET ON PARAMETER session_replication_role TO writer"
    assert_refused "GRANT CREATE ON DATABASE"
    target_sql "GRANT CREATE ON DATABASE $PGS_JOB TO writer"
    assert_refused GRANT notes
    target_sql "GRANT SELECT, INSERT, UPDATE, DELETE, TRUNCATE ON notes TO writer"
    sync_job
    assert_same
}

@test "a table that is already on the target lacks a column" {
    target_sql "CREATE TABLE notes (other int)"
    assert_refused notes id
}

@test "pg_dump is missing" {
    PGS_PG_DUMP=/nonexistent/pg_dump assert_refused pg_dump
}

@test "source and target are one database" {
    run -3 sync_job --target "$SOURCE_URL" --replace
    assert_contains "$output" "one database"
    assert_source "TABLE notes" 1
    assert_no_slot
}

@test "resync, status and pgs-annotate refuse another server whose database has the same OID" {
    SOURCE_URL=$(cluster_url "$SOURCE_DIR") PGS_SOURCE=$SOURCE_URL other=$(cluster_url "$TARGET_DIR")
    for url in "$SOURCE_URL" "$other"; do
        sql "$url" "CREATE TABLE notes (id int PRIMARY KEY); CREATE PUBLICATION pub FOR TABLE notes"
    done
    sync_job --publication pub --tee changes
    run -4 pgs resync notes --source "$other"
    assert_target "SELECT count(*), count(copied_at) FROM pgs.relation" "1|1"
    run -4 pgs status --source "$other"
    assert_contains "$output" "another source"

    pgs-annotate <changes >annotated
    run -2 pgs-annotate --source "$other" <changes
    assert_contains "$output" "not the source"
}

@test "cleanup needs --yes, then removes the job and keeps the rows" {
    sync_job
    run -0 pgs cleanup
    assert_contains "$output" "would remove" --yes
    wait_until slot_is_idle
    pgs cleanup --yes
    assert_no_slot
    assert_source "SELECT count(*) FROM pg_publication" 0
    assert_target "SELECT to_regnamespace('pgs') IS NULL" t
    assert_same
    pgs cleanup --yes
}

@test "cleanup spares a publication that it was given, and other jobs" {
    source_sql "CREATE TABLE more (id int PRIMARY KEY); CREATE PUBLICATION $PGS_JOB FOR TABLE notes"
    sync_job --publication "$PGS_JOB"
    sync_job --job other --tables public.more
    pgs cleanup --yes
    assert_no_slot
    assert_source "SELECT pubname FROM pg_publication ORDER BY 1" $'other\n'"$PGS_JOB"
    source_sql "INSERT INTO more VALUES (1)"
    sync_job --job other --tables public.more
    assert_same
}

@test "after cleanup, a job that lost its slot can be made again" {
    sync_job
    slots_drop
    source_sql "INSERT INTO notes VALUES (2)"
    run -4 sync_job
    assert_contains "$output" cleanup
    pgs cleanup --yes
    sync_job --replace
    assert_same
}
