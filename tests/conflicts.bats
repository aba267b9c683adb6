#!/usr/bin/env bats
# A target that others write to: --on-conflict, and skipping one change.

load lib/harness

USERS="SELECT string_agg(concat_ws(':', id, mail, n), ' ' ORDER BY id) FROM users"
RECORD="SELECT change, kind, key->>'id', source_row->>'mail', target_row->>'mail' FROM pgs.conflict
    ORDER BY recorded_at"

# One transaction meets every kind of conflict, among changes that fit.
diverge() {
    source_sql "CREATE TABLE users (id int PRIMARY KEY, mail text, n int);
        CREATE UNIQUE INDEX ON users (lower(mail)) WHERE n >= 0;
        INSERT INTO users VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 0), (4, 'd', 0)"
    sync_job
    target_sql "ALTER TABLE users ADD own text; DELETE FROM users WHERE id IN (1, 2);
        INSERT INTO users VALUES (5, 'mine', 9), (50, 'E', 9), (60, 'F', 9), (70, 'X', 9);
        UPDATE users SET own = 'kept'"
    source_sql "BEGIN; UPDATE users SET n = 1 WHERE id IN (1, 4); DELETE FROM users WHERE id = 2;
        INSERT INTO users VALUES (5, 'e', 1), (6, 'f', 1), (7, 'g', 1);
        UPDATE users SET mail = 'x' WHERE id = 3; COMMIT"
}

@test "source-wins settles duplicates in any unique index and missing rows, and records each" {
    diverge
    run -5 sync_job
    assert_target "SELECT count(*) FROM pgs.conflict" 0
    sync_job --on-conflict source-wins
    assert_same "$USERS"
    assert_target "SELECT own FROM users WHERE id = 5" kept
    assert_target "$RECORD" "update|missing|1|a|
delete|missing|2||
insert|duplicate|5|e|mine
insert|duplicate|5|e|E
insert|duplicate|6|f|F
update|duplicate|3|x|X"
    assert_target "SELECT DISTINCT schema_name, table_name, resolution, c.commit_lsn = j.commit_lsn
        FROM pgs.conflict c, pgs.job j" "public|users|source-wins|t"
    run -1 pgs status --json
    assert_equal "$(jq -c '[.conflicts, .skipped_changes]' <<<"$output")" "[6,0]"
    run -0 pgs status --prometheus
    assert_contains "$output" "pgs_conflicts{pgs_job=\"$PGS_JOB\"} 6"

    source_sql "INSERT INTO users SELECT i, i, 0 FROM generate_series(100, 199) i"
    run -0 sync_job --on-conflict source-wins
    assert_contains "$output" "100 changes set-wise, 0 in order"
    pgs cleanup --yes
    assert_target "SELECT to_regnamespace('pgs') IS NULL" t
}

@test "target-wins passes over the same changes, and applies the rest" {
    diverge
    sync_job --on-conflict target-wins
    assert_target "$USERS" "3:c:0 4:d:1 5:mine:9 7:g:1 50:E:9 60:F:9 70:X:9"
    assert_target "$RECORD" "update|missing|1|a|
delete|missing|2||
insert|duplicate|5|e|mine
insert|duplicate|6|f|F
update|duplicate|3|x|X"
}

@test "a running job settles conflicts in partitions, but an index that the source has dropped costs no row" {
    source_sql "CREATE TABLE users (id int PRIMARY KEY, mail text UNIQUE, n int);
        CREATE TABLE log (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
        CREATE TABLE log1 PARTITION OF log DEFAULT; ALTER TABLE log1 REPLICA IDENTITY FULL;
        INSERT INTO users VALUES (1, 'a', 0); INSERT INTO log VALUES (1, 0)"
    job_start --on-conflict source-wins
    wait_until slot_is_active
    target_sql "UPDATE log SET n = 9"
    source_sql "UPDATE log SET n = 1"
    wait_until sides_are_same "TABLE log"
    source_sql "BEGIN; ALTER TABLE users DROP CONSTRAINT users_mail_key;
        INSERT INTO users VALUES (2, 'a', 0); COMMIT"
    wait_until sides_are_same "$USERS"
    assert_target "SELECT table_name, kind FROM pgs.conflict ORDER BY recorded_at" $'log1|missing\nlog1|duplicate'
}

@test "what cannot be settled stops the job, and skip --change passes over just that" {
    source_sql "CREATE TABLE users (id int PRIMARY KEY, mail text, n int);
        ALTER TABLE users ALTER mail SET STORAGE EXTERNAL;
        INSERT INTO users VALUES (1, repeat('x', 9000), 0)"
    sync_job
    target_sql "DELETE FROM users; ALTER TABLE users ADD CHECK (n < 5)"
    source_sql "BEGIN; INSERT INTO users VALUES (2, 'b', 0); UPDATE users SET n = 1;
        INSERT INTO users VALUES (3, 'c', 7), (4, 'd', 0); COMMIT"
    run -5 sync_job --on-conflict source-wins
    lsn=$(target_sql "SELECT failed_lsn FROM pgs.job")
    assert_contains "$output" "(id)=(1)" "large value" "pgs skip --change $lsn"
    assert_target "SELECT count(*) FROM pgs.conflict" 0

    run -2 pgs skip --change 0/1
    pgs skip --change "$lsn"
    assert_equal "$(pgs skip --change --json "$lsn" | jq .repeated)" true
    run -5 sync_job
    assert_contains "$output" "(id)=(3)"
    assert_target "SELECT count(*) FROM users" 0
    pgs skip --change "$lsn"
    sync_job
    assert_target "$USERS" "2:b:1 4:d:0"
    assert_target "$RECORD" $'update|missing|1||\ninsert|refused|3|c|'
    run -1 pgs status --json
    assert_equal "$(jq -c '[.conflicts, .skipped_changes, .skipped]' <<<"$output")" "[0,2,[]]"
}
