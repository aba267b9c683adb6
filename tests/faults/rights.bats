#!/usr/bin/env bats
# What a target's role with no superuser can and cannot create is known before the copy.

load ../lib/harness

setup() {
    test_begin
    (($(server_major "$TARGET_URL") >= 15)) || skip "before 15 the target needs a superuser"
    ROLE=${PGS_JOB}_writer
    source_sql "CREATE TABLE notes (id int PRIMARY KEY); INSERT INTO notes VALUES (1)"
    target_sql "CREATE ROLE $ROLE LOGIN; GRANT CREATE ON DATABASE $PGS_JOB TO $ROLE;
        GRANT CREATE ON SCHEMA public TO $ROLE;
        GRANT SET ON PARAMETER session_replication_role TO $ROLE"
    PGS_TARGET=$(cluster_url "$TARGET_DIR" "$PGS_JOB" "$ROLE")
    export PGS_TARGET
}

forbid_ddl() { # URL TAG
    sql "$1" "CREATE FUNCTION forbid() RETURNS event_trigger LANGUAGE plpgsql
            AS 'BEGIN RAISE insufficient_privilege; END';
        CREATE EVENT TRIGGER forbid ON ddl_command_start WHEN TAG IN ('$2') EXECUTE FUNCTION forbid();
        ALTER EVENT TRIGGER forbid ENABLE ALWAYS"
}

@test "forced row security is refused before the copy, and the remedy works" {
    source_sql "ALTER TABLE notes ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"
    run -3 pgs check
    assert_contains "$output" 'table "public.notes"' "ALTER ROLE $ROLE BYPASSRLS"
    run -3 sync_job
    assert_no_slot

    target_sql "ALTER ROLE $ROLE BYPASSRLS"
    sync_job
    source_sql "INSERT INTO notes VALUES (2)"
    sync_job
    assert_same
}

@test "an event trigger that the role may not create is named by check, and stops nothing" {
    forbid_ddl "$SOURCE_URL" "DROP TABLE"
    run -0 pgs check
    assert_contains "$output" "will be left out: forbid"
    sync_job
    source_sql "INSERT INTO notes VALUES (2)"
    sync_job
    assert_same
}

@test "an event trigger that is copied does not fire for the rest of the schema" {
    source_sql "CREATE TABLE replies (id int PRIMARY KEY REFERENCES notes)"
    forbid_ddl "$SOURCE_URL" "ALTER TABLE"
    sync_job --target "$TARGET_URL"
    assert_same "SELECT evtname FROM pg_event_trigger; SELECT conname FROM pg_constraint WHERE contype = 'f'"
}

@test "rights are tried, not read from the catalog, and the trial leaves nothing" {
    source_sql "CREATE EXTENSION citext"
    run -0 pgs check --ddl follow
    assert_source "SELECT count(*) FROM pg_event_trigger" 0
    assert_target "SELECT to_regnamespace('pgs_trial'), count(*) FROM pg_extension" "|1"

    forbid_ddl "$TARGET_URL" "CREATE EXTENSION"
    forbid_ddl "$SOURCE_URL" "CREATE FUNCTION"
    run -3 pgs check --ddl follow --target "$TARGET_URL"
    assert_contains "$output" 'cannot create extension "citext"' "may not install the event trigger"
}
