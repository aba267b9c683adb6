#!/usr/bin/env bats
# What each output of `pgs json` does when the schema changes, with and without a filter.

load ../lib/harness
load lib

setup() {
    test_begin
    source_sql "CREATE TABLE t (id int PRIMARY KEY, email text, age int);
        INSERT INTO t VALUES (1, 'secret', 30)"
}

rules() { # COLUMN...: masks those, and keeps the ones in KEEP
    jq -n --arg keep "${KEEP-}" '{mask: ($ARGS.positional | map({"public.t.\(.)": "null"}) | add),
        keep: ($keep | split(" ") | map("public.t.\(.)"))}' --args "$@" >rules.json
    export PGS_FILTER=rules.json
}

add_phone() {
    source_sql "ALTER TABLE t ADD phone text; UPDATE t SET phone = 'secret'"
}

new_column_needs_a_rule() { # FLAG...
    rules email
    pgs json --until now "$@"
    add_phone
    for _ in 1 2; do
        run -5 pgs json --until now "$@"
        assert_contains "$output" 'column "phone" is new in table "public.t"'
    done
    PGS_FILTER='' run -2 pgs json --until now "$@"
    assert_contains "$output" 'began with a filter'

    rules email phone
    pgs json --until now "$@"
    assert_jq out '[.op, .new]' '["ddl",null]' \
        '["update",{"id":1,"email":null,"age":30,"phone":null}]'
}

@test "--output: a column that came while the job was stopped needs a rule" {
    new_column_needs_a_rule --output out
}

@test "--exec: a column that came while the job was stopped needs a rule" {
    new_column_needs_a_rule --exec 'cat >>out'
    PGS_TARGET='' pgs cleanup --yes
    assert_source 'SELECT count(*) FROM pg_publication' 0
}

@test "a running job stops at a new column in the place of an old one, and stays stopped" {
    rules email
    json_start --output out --ddl follow
    wait_until slot_is_active
    source_sql "BEGIN; ALTER TABLE t DROP age, ADD phone text; UPDATE t SET phone = 'secret'; COMMIT"
    job_wait 5
    run -5 pgs json --output out --until now
    assert_lacks "$(<out)" secret
}

@test "with no last look, every column needs a rule" {
    source_sql 'CREATE PUBLICATION pub FOR ALL TABLES'
    KEEP='id age' rules email
    pgs json --output out --until now
    source_sql "CREATE ROLE $PGS_JOB LOGIN REPLICATION IN ROLE pg_read_all_data"
    reader=(--job named --source "$(cluster_url "$SOURCE_DIR" "$PGS_JOB" "$PGS_JOB")")
    pgs json "${reader[@]}" --publication pub --exec 'cat >>out' --until now
    add_phone
    rm out.look

    run -5 pgs json --output out --until now
    run -5 pgs json "${reader[@]}" --publication pub --exec 'cat >>out' --until now
    assert_contains "$output" 'column "phone" may be new in table "public.t"'
    assert_lacks "$(<out)" secret

    KEEP='id age' rules email phone
    pgs json --until now >shown
    assert_jq shown .new '{"id":1,"email":null,"age":30,"phone":null}'
}

@test "stdout takes the columns that it finds, and stops at a new one" {
    rules email
    pgs json --snapshot --until now >shown
    assert_jq shown .new '{"id":1,"email":null,"age":30}'

    json_start --snapshot
    wait_until has_lines stdout 1
    wait_until job_logged 'streaming from'
    add_phone
    job_wait 5
    assert_contains "$(<"$JOB_LOG")" 'column "phone" is new'
    assert_lacks "$(<stdout)" secret
}

@test "stdout cannot tell which columns came during a fault" {
    slot_create
    rules email
    source_sql 'UPDATE t SET age = 31'
    json_start
    wait_until has_lines stdout 1
    stream=$(stage_pid pgs-stream)
    kill -STOP "$stream"
    add_phone
    kill -KILL "$stream"
    job_wait 5
    assert_lacks "$(<stdout)" secret
}

@test "a column that came and went between two looks needs a rule too" {
    rules email
    pgs json --output out --until now
    add_phone
    source_sql 'ALTER TABLE t DROP phone'
    for _ in 1 2; do
        run -5 pgs json --output out --until now
        assert_contains "$output" 'column "phone" is new'
    done

    rules email phone
    pgs json --output out --until now
    assert_jq out '.new // empty' '{"id":1,"email":null,"age":30,"phone":null}'
}

@test "a masked column that is dropped is not uncovered when its rule goes" {
    rules email age
    pgs json --output out --until now
    source_sql 'UPDATE t SET age = 31; ALTER TABLE t DROP email'
    rules age
    run -5 pgs json --output out --until now
    assert_contains "$output" '"public.t.email" was filtered'
    rules email age
    pgs json --output out --until now
    assert_jq out '.new // empty' '{"id":1,"email":null,"age":null}'
}

@test "without the event trigger, a changed table has one line, before its new rows" {
    json_start --output out
    wait_until slot_is_active
    source_sql 'ALTER TABLE t ADD b int DEFAULT 5; UPDATE t SET b = 6'
    wait_until has_lines out 2
    job_stop
    source_sql 'ALTER TABLE t DROP age'
    pgs json --output out --until now
    pgs json --output out --until now
    assert_jq out '[.op, (.tables[0].columns // empty | map(.name)), .new.b]' \
        '["ddl",["id","email","age","b"],null]' '["update",6]' '["ddl",["id","email","b"],null]'

    source_sql 'ALTER TABLE t DROP email'
    pgs json --output out --until now -o format-version=2
    assert_equal "$(wc -l <out)" 3
}

@test "--exec keeps its mode, and what it stores on the source is no change of the schema" {
    pgs json --exec 'cat >>out' --until now --ddl follow
    add_phone
    pgs json --exec 'cat >>out' --until now
    pgs json --exec 'cat >>out' --until now
    assert_jq out '[.op, .command]' '["ddl","ALTER TABLE"]' '["update",null]'
}
