#!/usr/bin/env bats
# --ddl mirror, the default, as a role that is no superuser.

load ../lib/harness
load schema

setup() {
    local url
    test_begin
    for url in "$SOURCE_URL" "$TARGET_URL"; do
        sql "$url" "CREATE ROLE $PGS_JOB LOGIN REPLICATION; ALTER DATABASE $PGS_JOB OWNER TO $PGS_JOB;
            ALTER SCHEMA public OWNER TO $PGS_JOB"
    done
    target_sql "DO \$\$ BEGIN EXECUTE 'GRANT SET ON PARAMETER session_replication_role TO $PGS_JOB';
        EXCEPTION WHEN syntax_error THEN ALTER ROLE $PGS_JOB SUPERUSER; END \$\$"
    export PGS_SOURCE="$SOURCE_URL?user=$PGS_JOB" PGS_TARGET="$TARGET_URL?user=$PGS_JOB"
    migrate "CREATE TABLE a (id int PRIMARY KEY, x text, y text);
        CREATE TABLE b (id int PRIMARY KEY, x text);
        INSERT INTO a VALUES (1, 'ax', 'ay'); INSERT INTO b VALUES (1, 'bx')"
}

migrate() { # SCRIPT
    source_sql "SET ROLE $PGS_JOB; $1"
}

assert_mirrored() {
    sync_job 2>said || fail "$(<said)"
    assert_same
    assert_same_schema
}

schemas_are_same() {
    assert_same_schema &>/dev/null
}

@test "renames and drops amid a backlog need no copy, and nothing on the source" {
    sync_job
    migrate "UPDATE a SET x = 'one'; ALTER TABLE a RENAME x TO z; UPDATE a SET z = 'two', y = 'gone';
        ALTER TABLE a DROP y; INSERT INTO b VALUES (2, 'late'); DROP TABLE b;
        CREATE SCHEMA s; ALTER TABLE a SET SCHEMA s; INSERT INTO s.a VALUES (2, 'three')"
    assert_mirrored
    assert_lacks "$(<said)" copying
    assert_source "SELECT count(*) FROM pg_event_trigger" 0
}

@test "tables, columns and indexes swap their names" {
    migrate "CREATE INDEX i ON a (x); CREATE INDEX j ON a (y)"
    sync_job
    migrate "UPDATE a SET x = 'before'; UPDATE b SET x = 'before too';
        ALTER TABLE a RENAME x TO t; ALTER TABLE a RENAME y TO x; ALTER TABLE a RENAME t TO y;
        ALTER INDEX i RENAME TO k; ALTER INDEX j RENAME TO i; ALTER INDEX k RENAME TO j;
        ALTER TABLE a RENAME TO t; ALTER TABLE b RENAME TO a; ALTER TABLE t RENAME TO b;
        INSERT INTO b VALUES (2, 'first', 'second'); INSERT INTO a VALUES (2, 'only')"
    assert_mirrored
    assert_target "SELECT y, x FROM b ORDER BY id" $'before|ay\nfirst|second'
}

@test "two columns swap their names and swap them back" {
    local swap="ALTER TABLE a RENAME x TO t; ALTER TABLE a RENAME y TO x; ALTER TABLE a RENAME t TO y"
    sync_job
    migrate "$swap; UPDATE a SET x = 'meant for y'; $swap"
    assert_mirrored
    assert_target "SELECT x, y FROM a" 'ax|meant for y'
}

@test "a function and a sequence go once the defaults that used them have been replaced" {
    migrate "CREATE FUNCTION f() RETURNS text LANGUAGE sql AS 'SELECT 1'; CREATE SEQUENCE s;
        ALTER TABLE a ALTER x SET DEFAULT f(), ALTER y SET DEFAULT nextval('s')"
    sync_job
    migrate "ALTER TABLE a ALTER x SET DEFAULT 'x', ALTER y SET DEFAULT 'y'; DROP FUNCTION f; DROP SEQUENCE s"
    assert_mirrored
}

@test "a table is remade under its old name" {
    sync_job
    migrate "INSERT INTO b VALUES (2, 'old'); DROP TABLE b;
        CREATE TABLE b (id int PRIMARY KEY, n serial); INSERT INTO b VALUES (2), (3)"
    assert_mirrored
}

@test "what is the target's own stays" {
    sync_job
    target_sql "SET ROLE $PGS_JOB; CREATE INDEX own_index ON a (x); ALTER TABLE a ADD own int DEFAULT 7;
        CREATE TABLE own_table (id int); CREATE VIEW own_view AS SELECT x FROM a;
        GRANT SELECT ON a TO pg_monitor"
    migrate "ALTER TABLE a ALTER x TYPE varchar(9); ALTER TABLE a DROP y; DROP TABLE b;
        GRANT INSERT ON a TO PUBLIC; ALTER TABLE a RENAME TO c"
    sync_job
    assert_target "SELECT *, has_table_privilege('pg_monitor', 'c', 'SELECT') FROM c" '1|ax|7|t'
    assert_target "SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class
        WHERE relnamespace = 'public'::regnamespace" 'a_pkey c own_index own_table own_view'
    assert_target "SELECT pg_typeof(x) FROM own_view" 'character varying'
}

@test "a table and a column that the target's own view uses stay, and status lists them" {
    migrate "ALTER TABLE a ALTER y SET NOT NULL"
    sync_job
    target_sql "CREATE VIEW own AS SELECT y FROM a, b"
    migrate "ALTER TABLE a DROP y; DROP TABLE b; INSERT INTO a VALUES (2, 'new')"
    sync_job
    assert_target "SELECT * FROM a ORDER BY id" $'1|ax|ay\n2|new|'
    run pgs status
    assert_contains "$output" 'DROP TABLE' 'DROP COLUMN'
    target_sql "DROP VIEW own"
    assert_mirrored
}

@test "an index that the source has rebuilt is kept" {
    local file="SELECT pg_relation_filenode('i')" before
    migrate "CREATE INDEX i ON a (x)"
    sync_job
    before=$(target_sql "$file")
    migrate "REINDEX INDEX CONCURRENTLY i"
    assert_mirrored
    assert_target "$file" "$before"
}

@test "a table with a serial column moves to a new schema as the sequence is renamed" {
    migrate "ALTER TABLE a ADD n serial"
    sync_job
    migrate "CREATE SCHEMA s; ALTER TABLE a SET SCHEMA s; ALTER SEQUENCE s.a_n_seq RENAME TO counter"
    assert_mirrored
}

@test "a generated column gets another type" {
    migrate "ALTER TABLE a ADD twice int GENERATED ALWAYS AS (id * 2) STORED"
    sync_job
    migrate "ALTER TABLE a ALTER twice TYPE bigint"
    assert_mirrored
}

@test "rows that break a parent's or a domain's NOT VALID check can be copied again" {
    migrate "CREATE DOMAIN positive AS int;
        CREATE TABLE p (id int PRIMARY KEY, n positive) PARTITION BY LIST (id);
        CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); INSERT INTO p VALUES (1, -1);
        ALTER TABLE p ADD CHECK (id > 1) NOT VALID;
        ALTER DOMAIN positive ADD CHECK (VALUE > 0) NOT VALID;
        CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2)"
    sync_job
    pgs resync p1
    assert_mirrored
}

@test "a running job finds changes that no row follows" {
    job_start
    wait_until slot_is_active
    migrate "CREATE VIEW v AS SELECT x FROM a; COMMENT ON VIEW v IS 'of a';
        CREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'SELECT 1'"
    wait_until schemas_are_same
    migrate "CREATE UNIQUE INDEX ON a (x); ALTER TABLE b ADD FOREIGN KEY (id) REFERENCES a; DROP VIEW v"
    wait_until schemas_are_same
    job_stop
}

sees_secret() {
    seen=$(target_sql "SELECT relrowsecurity, relacl::text ~ '[{,]=' FROM pg_class, a
        WHERE relname = 'a' AND id = 2") && [[ -n $seen ]]
}

@test "no row that follows a REVOKE shows before it" {
    migrate "GRANT SELECT ON a TO PUBLIC"
    job_start
    wait_until slot_is_active
    migrate "BEGIN; REVOKE SELECT ON a FROM PUBLIC; ALTER TABLE a ENABLE ROW LEVEL SECURITY;
        INSERT INTO a VALUES (2, 'secret'); COMMIT"
    wait_until sees_secret
    assert_equal "$seen" 't|f'
}

@test "what is made just after a reading, and so is described, goes even if no reading ever saw it" {
    sync_job
    transaction_begin "$SOURCE_URL" "SET ROLE $PGS_JOB; INSERT INTO b VALUES (2)"
    background "$PROJECT/run-pipeline.sh" resync a </dev/null >>"$JOB_LOG" 2>&1
    local resync=$BACKGROUND_PID
    wait_until job_logged 'the slot is waiting'
    transaction_end "CREATE FUNCTION f() RETURNS text RETURN 'f'; ALTER TABLE a ALTER x SET DEFAULT f(); COMMIT"
    background_wait "$resync"
    assert_target "SELECT f()" f
    migrate "DROP FUNCTION f CASCADE"
    assert_mirrored
}
