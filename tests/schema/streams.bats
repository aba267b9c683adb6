#!/usr/bin/env bats
# Schema changes in archives, through filters, and as JSON.

# bats file_tags=long

load ../lib/harness
load schema

setup() {
    test_begin
    source_sql "CREATE TABLE t (id int PRIMARY KEY, email text); INSERT INTO t VALUES (1, 'a@b')"
}

@test "a running capture puts a new column and a new label before the changes that use them" {
    source_sql "CREATE TYPE mood AS ENUM ('low'); ALTER TABLE t ADD m mood"
    background "$PROJECT/run-pipeline.sh" capture archive </dev/null >>"$JOB_LOG" 2>&1
    capture=$BACKGROUND_PID
    wait_until slot_is_active
    for change in "ALTER TABLE t ADD b int DEFAULT 5; INSERT INTO t VALUES (2, 'c', 'low', 6)" \
        "UPDATE t SET b = 7" "ALTER TYPE mood ADD VALUE 'high'; UPDATE t SET m = 'high'"; do
        source_sql "$change"
        wait_until slot_has_reached "$(source_sql 'SELECT pg_current_wal_lsn()')"
    done
    kill "$capture"
    background_wait "$capture"
    pgs replay archive
    assert_same
}

@test "a replay stops just before a change, but not between a rewrite and its copy" {
    source_sql 'CREATE PUBLICATION pub FOR ALL TABLES'
    pgs capture archive --until now --ddl follow --publication pub
    source_sql 'CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (4)'
    before_drop=$(source_sql 'SELECT pg_current_wal_lsn()')
    source_sql 'DROP TABLE u; ALTER TABLE t ALTER id TYPE int USING id + 1'
    after_rewrite=$(source_sql 'SELECT pg_current_wal_lsn()')
    pgs capture archive --until now
    assert_contains "$(pgs-cat archive)" 'ddl DROP TABLE, drops table public.u' 'rewrites public.t'

    pgs replay archive --until "$before_drop"
    assert_target 'TABLE u' 4
    run -5 pgs replay archive --until "$after_rewrite"
    assert_contains "$output" '"public.t" must be copied again'
    pgs replay archive
    assert_same
}

@test "a running fan-out crosses a rewrite" {
    printf '{"target": "%s"}' "$TARGET_URL" >target.json
    background "$PROJECT/run-pipeline.sh" fanout archive target.json --ddl follow \
        </dev/null >>"$JOB_LOG" 2>&1
    fanout=$BACKGROUND_PID
    wait_until slot_is_active
    source_sql "ALTER TABLE t ALTER id TYPE int USING id + 1; UPDATE t SET email = 'x'"
    wait_until sides_are_same
    kill "$fanout"
    background_wait "$fanout"
}

new_column_needs_a_rule() { # MODE
    export PGS_FILTER=rules.json
    rules='"rename": {"public": "shop"}, "mask": {"public.t.email": "null"'
    echo "{$rules}}" >rules.json
    sync_job --ddl "$1" --tee tee
    source_sql "ALTER TABLE t ADD phone text DEFAULT 'none', ADD pin int UNIQUE, ADD age int;
        INSERT INTO t VALUES (2, 'c@d', '555-0100', 424242, 30)"
    run -5 sync_job --tee tee
    assert_contains "$output" 'column "phone" is new in table "public.t"'

    echo "{$rules, \"public.t.phone\": {\"constant\": \"x\"}},
        \"omit\": [\"public.t.pin\"], \"keep\": [\"public.t.age\"]}" >rules.json
    sync_job --tee tee
    assert_target 'TABLE shop.t ORDER BY id' $'1||x|\n2||x|30'
    run ! grep -aq -e 555-0100 -e 424242 tee
}

@test "add: a new column in a masked table stops the job until a rule covers it" {
    new_column_needs_a_rule add
}

@test "follow: a new column in a masked table stops the job until a rule covers it" {
    new_column_needs_a_rule follow
}

@test "follow: a running capture lets no new column through in the transaction that adds it" {
    echo '{"mask": {"public.t.email": "null"}}' >rules.json
    background "$PROJECT/run-pipeline.sh" capture archive --ddl follow --filter rules.json \
        </dev/null >>"$JOB_LOG" 2>&1
    capture=$BACKGROUND_PID
    wait_until slot_is_active
    source_sql "BEGIN; ALTER TABLE t ADD phone text; UPDATE t SET phone = '555-0100'; COMMIT"
    background_wait "$capture" 5
    run -1 grep -ra 555-0100 archive
}

@test "a column that comes between the look and the copy is not copied unmasked" {
    source_sql 'CREATE TABLE other (id int PRIMARY KEY)'
    echo '{"mask": {"public.t.email": "null"}}' >rules.json
    pgs capture archive --until now --filter rules.json --ddl follow
    source_sql 'ALTER TABLE t ALTER id TYPE bigint'
    transaction_begin "$SOURCE_URL" 'INSERT INTO other VALUES (1)'
    background "$PROJECT/run-pipeline.sh" capture archive --until now --filter rules.json \
        </dev/null >>"$JOB_LOG" 2>&1
    capture=$BACKGROUND_PID
    wait_until job_logged 'the slot is waiting'
    transaction_end "ALTER TABLE t ADD phone text; UPDATE t SET phone = '555-0100'; COMMIT"
    background_wait "$capture" 5
    run -1 grep -ra 555-0100 archive
}

@test "a rename out of a wildcard's reach stops the job before anything passes" {
    source_sql "CREATE TABLE u (id int PRIMARY KEY, email text);
        CREATE TABLE log1 (id int PRIMARY KEY); CREATE TABLE log2 (id int PRIMARY KEY)"
    echo '{"mask": {"*.*.email": "null"}, "omit": ["public.log*"]}' >rules.json
    pgs capture archive --until now --filter rules.json
    source_sql "ALTER TABLE t RENAME email TO mail; UPDATE t SET mail = 'secret'"
    run -5 pgs capture archive --until now --filter rules.json
    assert_contains "$output" '"public.t.mail" was filtered under another name'
    source_sql 'ALTER TABLE t RENAME mail TO email; ALTER TABLE log1 RENAME TO kept'
    run -5 pgs capture archive --until now --filter rules.json
    assert_contains "$output" '"public.kept" was filtered under another name'
    assert_lacks "$(pgs-cat archive)" secret kept
}

@test "a partition that leaves a masked root stops the job" {
    source_sql "CREATE TABLE p (id int PRIMARY KEY, email text) PARTITION BY LIST (id);
        CREATE TABLE leaf PARTITION OF p DEFAULT; INSERT INTO p VALUES (1, 'secret');
        CREATE PUBLICATION pub FOR ALL TABLES WITH (publish_via_partition_root)"
    echo '{"mask": {"public.p.email": "null"}}' >rules.json
    pgs capture archive --until now --filter rules.json --publication pub
    source_sql 'ALTER TABLE p DETACH PARTITION leaf'
    run -5 pgs capture archive --until now --filter rules.json
    assert_contains "$output" '"public.leaf.email" was filtered under another name'
}

@test "an archive has a copy of a table in which a name has passed to another column" {
    source_sql "ALTER TABLE t ADD new text DEFAULT 'new'"
    pgs capture archive --until now
    source_sql "ALTER TABLE t DROP email; ALTER TABLE t RENAME new TO email"
    pgs capture archive --until now
    pgs replay archive
    assert_target 'SELECT email FROM t' new
}

@test "a filter on an archive stops at a new column too, even in the place of an old one" {
    source_sql 'ALTER TABLE t ADD age int'
    pgs capture archive --until now
    source_sql "ALTER TABLE t DROP age, ADD phone text; UPDATE t SET phone = '555-0100'"
    pgs capture archive --until now
    echo '{"mask": {"public.t.email": "null"}}' >rules.json
    run -5 bash -c 'pgs-replay archive | pgs-filter --filter rules.json >masked'
    run ! grep -aq 555-0100 masked
}

@test "follow: DDL is renamed and left out as the rules say" {
    source_sql 'CREATE TABLE audit (id int PRIMARY KEY)'
    echo '{"omit": ["public.audit*"], "rename": {"public.t": "shop.people"}}' >rules.json
    sync_job --ddl follow --filter rules.json
    source_sql "CREATE TABLE audit2 (id int PRIMARY KEY); CREATE INDEX one ON t (id, email);
        CREATE INDEX two ON t (email); DROP INDEX one; ALTER TABLE t RENAME email TO mail;
        CREATE VIEW v AS TABLE t; UPDATE t SET mail = 'new'"
    sync_job --filter rules.json
    assert_target "SELECT mail FROM v;
        SELECT to_regclass('shop.one'), to_regclass('shop.two'), to_regclass('audit2')" \
        $'new\n|shop.two|'
}

@test "JSON has a line for each change of the schema, in its place" {
    pgs json --ddl follow --output out --until now
    source_sql "BEGIN; UPDATE t SET email = 'x'; ALTER TABLE t ADD b int DEFAULT 5;
        UPDATE t SET b = 6; COMMIT; DROP TABLE t"
    pgs json --ddl follow --output out --until now
    assert_equal "$(jq -r '[.op, .command, .seq] | join(" ")' out)" \
        $'update  1\nddl ALTER TABLE 2\nupdate  3\nddl DROP TABLE 1'
    assert_equal "$(jq -c 'select(.op == "ddl") | .objects[0], .tables[0].columns[2] // empty' out)" \
        '{"type":"table","name":"public.t","dropped":false}
{"name":"b","type":"integer","missing":"5"}
{"type":"table","name":"public.t","dropped":true}'
}

@test "a passing look at JSON takes its trigger away with it" {
    pgs json --ddl follow --until now
    assert_source 'SELECT count(*) FROM pg_event_trigger' 0
}

@test "a first copy in an archive has no word of an omitted column" {
    source_sql "CREATE TABLE u (hidden1 text DEFAULT 'hidden2', hidden3 int[] DEFAULT ARRAY[1, 2], id int PRIMARY KEY,
            hidden4 text NOT NULL CONSTRAINT hidden5 CHECK (hidden4 <> 'hidden6'), n int CHECK (n > 0), hidden7 int);
        ALTER TABLE u ALTER hidden1 SET STORAGE PLAIN, ALTER n SET STATISTICS 5; COMMENT ON COLUMN u.hidden1 IS 'hidden8';
        INSERT INTO u (id, hidden4, n) VALUES (1, 'hidden9', 2)"
    jq -n '{omit: ["public.u.hidden\(1, 3, 4, 7)"]}' >rules.json
    pgs capture archive --until now --filter rules.json
    run -1 grep -raoE 'hidden[0-9]' archive
    pgs replay archive
    assert_target "TABLE u; SELECT attstattarget FROM pg_attribute WHERE attrelid = 'u'::regclass AND attname = 'n';
        SELECT conname FROM pg_constraint WHERE conrelid = 'u'::regclass AND contype = 'c'" $'1|2\n5\nu_n_check'
}

@test "a column that came and went between two captures costs a copy, and one that came back to its name stops a replay" {
    pgs capture archive --until now
    source_sql "ALTER TABLE t ADD brief text; UPDATE t SET brief = 'new'; UPDATE t SET email = brief;
        ALTER TABLE t DROP brief"
    pgs capture archive --until now
    pgs replay archive
    assert_target 'TABLE t' '1|new'
    source_sql "ALTER TABLE t RENAME email TO mail; UPDATE t SET mail = 'newer'; ALTER TABLE t RENAME mail TO email"
    pgs capture archive --until now
    run -5 pgs replay archive
    assert_target 'TABLE t' '1|new'
}
