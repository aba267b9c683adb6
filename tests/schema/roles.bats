#!/usr/bin/env bats
# Roles that the source's schema names and the target lacks.

load ../lib/harness
load plain

MEMBERS="SELECT string_agg(concat(roleid::regrole, '>', member::regrole), ' ' ORDER BY
    roleid::regrole::text, member::regrole::text) FROM pg_auth_members WHERE member::regrole::text ~ '^r_'"
RIGHTS="SELECT relname, relowner::regrole, relacl FROM pg_class WHERE relname ~ '^(notes|ledger)$' ORDER BY 1"

@test "what a missing role is granted is listed, and arrives once the role exists" {
    plain_begin
    source_sql 'CREATE ROLE "First one"; CREATE ROLE second'
    app_sql 'CREATE TABLE notes (id int PRIMARY KEY); GRANT SELECT ON notes TO "First one"'
    run -0 sync_job
    assert_contains "$output" 'CREATE ROLE "First one";'

    app_sql "GRANT INSERT ON notes TO second; INSERT INTO notes VALUES (1)"
    sync_job
    assert_same
    run pgs status
    assert_contains "$output" 'TO "First one"' 'TO second'
    if (($(server_major "$TARGET_URL") >= 15)); then
        run -5 sync_job --roles
        assert_contains "$output" CREATEROLE
    fi
    target_sql 'CREATE ROLE "First one"; CREATE ROLE second'
    sync_job
    assert_same "$RIGHTS"
}

@test "--roles creates them with their relatives, at the start and later, and says what it could not" {
    plain_begin CREATEROLE
    source_sql "CREATE ROLE r_staff; CREATE ROLE r_readers IN ROLE r_staff; CREATE ROLE r_stranger;
        CREATE ROLE r_ann LOGIN PASSWORD 'hush' CONNECTION LIMIT 3 BYPASSRLS IN ROLE r_readers;
        CREATE ROLE r_owner ROLE app$BATS_TEST_NUMBER; GRANT CREATE ON SCHEMA public TO r_owner;
        CREATE ROLE r_late"
    app_sql "CREATE TABLE notes (id int PRIMARY KEY); GRANT SELECT ON notes TO r_readers;
        CREATE TABLE ledger (id int PRIMARY KEY); ALTER TABLE ledger OWNER TO r_owner"
    pgs check --roles
    job_start --roles
    wait_until slot_is_active
    app_sql "GRANT UPDATE ON notes TO r_late; INSERT INTO ledger VALUES (1)"
    wait_until sides_are_same "$RIGHTS; TABLE ledger"
    job_stop

    assert_same "$MEMBERS"
    assert_target "SELECT rolname, rolconnlimit FROM pg_roles WHERE rolcanlogin AND rolname ~ '^r_'
        OR rolname = 'r_stranger'" "r_ann|3"
    job_logged 'could not read the password of role "r_ann"'
    (($(server_major "$TARGET_URL") < 15)) || job_logged "left out ALTER ROLE r_ann BYPASSRLS"
}

@test "a password that can be read is carried, and not shown" {
    source_sql "CREATE ROLE bob LOGIN PASSWORD 'hush'; CREATE TABLE notes (id int PRIMARY KEY);
        GRANT SELECT ON notes TO bob"
    run -0 sync_job --roles --log-level debug
    assert_lacks "$output" SCRAM md5 "password of"
    assert_same "SELECT rolpassword FROM pg_authid WHERE rolname = 'bob'"
}
