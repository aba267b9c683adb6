#!/usr/bin/env bats
# Jobs that the last release has begun carry on under this version. It is built from git's history.

load ../lib/harness
load ../lib/gate
load ../json/lib

RELEASE=3c349e5

setup_file() {
    servers_start
    git -C "$PROJECT" cat-file -e "$RELEASE^{commit}" 2>/dev/null || return 0
    export RELEASED=$BATS_FILE_TMPDIR/released
    mkdir "$RELEASED"
    git -C "$PROJECT" archive "$RELEASE" | tar -x -C "$RELEASED"
    MAKEFLAGS='' make --silent -C "$RELEASED" --jobs "$(nproc)" CFLAGS=-O0
}

setup() {
    test_begin
    [[ -n ${RELEASED:-} ]] || skip "there is no git history to build $RELEASE from"
    items_create 10
}

# shellcheck disable=SC2034 # the harness uses it
start() { # TREE COMMAND [ARGUMENT...]
    background "$1/run-pipeline.sh" "${@:2}" </dev/null &>>"$JOB_LOG"
    JOB_PID=$BACKGROUND_PID
}

is_confirmed() {
    wait_until slot_has_reached "$(source_sql "SELECT pg_logical_emit_message(true, 'pgs.now', '')")"
}

# The release streams some rows and is killed, with more on their way and more to come.
run_and_hand_over() { # COMMAND [ARGUMENT...]
    start "$RELEASED" "$@"
    wait_until slot_is_active
    items_add 10
    is_confirmed
    items_add 10
    job_kill
    wait_until slot_is_idle
    items_add 10

    start "$PROJECT" "$@"
    wait_until slot_is_active
    items_add 10
    is_confirmed
}

assert_replica_carries_on() {
    source_sql "UPDATE items SET body = 'later' WHERE id % 2 = 0"
    wait_until sides_are_same
    wait_until copies_are_done
    pgs verify
    job_stop
}

@test "a replica in mid-stream goes on with no new copy, and takes in a new table" {
    run_and_hand_over run
    assert_equal "$(grep -c 'copying 1 table' "$JOB_LOG")" 1
    create_table late 10
    job_nudge
    assert_replica_carries_on
}

@test "a replica that was killed in its first copy keeps the tables that were done" {
    create_gated_table gated 10
    items_add 1000
    gate_close
    start "$RELEASED" run --jobs 2
    wait_until waiting_at_gate 1
    wait_until target_returns "SELECT count(*) FROM items" 1010
    job_kill
    gate_open
    written_by=$(target_sql "SELECT xmin FROM items WHERE id = 1")
    source_sql "UPDATE gated SET n = n + 1"
    items_add 10

    start "$PROJECT" run
    assert_replica_carries_on
    assert_target "SELECT xmin FROM items WHERE id = 1" "$written_by"
    assert_same "SELECT indexname FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1"
}

@test "a replica's table that waits for a copy gets it" {
    "$RELEASED/run-pipeline.sh" run --until now
    target_sql "DELETE FROM items WHERE id > 5"
    run -0 "$RELEASED/build/bin/pgs-resync" items
    assert_contains "$output" unclaimed
    source_sql "UPDATE items SET body = 'meanwhile'"

    start "$PROJECT" run
    assert_replica_carries_on
}

@test "a replica stays in add until it is given mirror, which spares what is the target's own" {
    local objects="SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class
            WHERE relnamespace = 'public'::regnamespace;
        SELECT string_agg(attname, ' ' ORDER BY attname) FROM pg_attribute
            WHERE attrelid = 'items'::regclass AND attnum > 0 AND NOT attisdropped"
    source_sql "ALTER TABLE items ADD early int, ADD late int, ADD last int;
        CREATE TABLE doomed (id int PRIMARY KEY); CREATE INDEX by_body ON items (body);
        CREATE VIEW few AS SELECT id FROM items WHERE id < 3"
    "$RELEASED/run-pipeline.sh" run --until now
    target_sql "ALTER TABLE items ADD own int DEFAULT 7; CREATE INDEX own_index ON items (own);
        CREATE TABLE own_table (); CREATE VIEW own_view AS SELECT id FROM items"
    source_sql "ALTER TABLE items DROP early, ALTER body SET DEFAULT 'none', ADD CHECK (id > 0),
            ALTER body SET NOT NULL, ENABLE ROW LEVEL SECURITY; GRANT SELECT ON items TO PUBLIC;
        CREATE OR REPLACE VIEW few AS SELECT id FROM items WHERE id < 5;
        DROP TABLE doomed; CREATE INDEX by_late ON items (late);
        CREATE VIEW bodies AS SELECT body FROM items; COMMENT ON TABLE items IS 'all of them'"
    sync_job
    assert_target "$objects" "by_body doomed doomed_pkey few items items_id_seq items_pkey own_index own_table own_view
body early id last late own"

    # What add has kept is the target's own by now.
    sync_job --ddl mirror
    assert_target "$objects" "bodies by_body by_late doomed doomed_pkey few items items_id_seq items_pkey own_index own_table own_view
body early id last late own"
    assert_same "SELECT obj_description(oid), relacl, relrowsecurity FROM pg_class WHERE relname = 'items';
        TABLE few ORDER BY id;
        SELECT conname FROM pg_constraint WHERE conrelid = 'items'::regclass ORDER BY 1;
        SELECT column_default, is_nullable FROM information_schema.columns
            WHERE (table_name, column_name) = ('items', 'body')"
    source_sql "ALTER TABLE items DROP late; DROP INDEX by_body"
    sync_job

    sync_job --ddl add
    source_sql "ALTER TABLE items DROP last, ADD extra int; DROP VIEW bodies; UPDATE items SET extra = id"
    sync_job
    assert_target "$objects" "bodies doomed doomed_pkey few items items_id_seq items_pkey own_index own_table own_view
body early extra id last own"
    assert_same "SELECT id, body, extra FROM items ORDER BY id"
    assert_target "SELECT DISTINCT own FROM items" 7
}

@test "a replica that follows goes on with the release's trigger, and loses nothing that it omits" {
    source_sql "CREATE COLLATION bytes (locale = 'C'); CREATE MATERIALIZED VIEW few AS SELECT id FROM items;
        GRANT SELECT (body) ON items TO PUBLIC"
    "$RELEASED/run-pipeline.sh" run --until now --ddl follow
    source_sql 'CREATE TABLE late (id int PRIMARY KEY, word text COLLATE bytes); INSERT INTO late VALUES (1)'
    sync_job
    pgs resync items
    sync_job
    source_sql "COMMENT ON COLLATION bytes IS 'plain'; ALTER TABLE items ADD extra int;
        ALTER TABLE late DROP word; ALTER MATERIALIZED VIEW few RENAME TO several"
    sync_job
    assert_same
    assert_same "SELECT collname FROM pg_collation WHERE oid >= 16384;
        SELECT attname, attacl FROM pg_attribute WHERE attrelid = 'items'::regclass AND attnum > 0 ORDER BY 1"
}

@test "an archive goes on, and so does a target that the release has replayed it to" {
    "$RELEASED/run-pipeline.sh" capture archive --until now
    "$RELEASED/run-pipeline.sh" replay archive
    run_and_hand_over capture archive
    job_stop
    assert_equal "$(pgs-cat archive | grep -cE '^  (row|insert) public.items')" 50
    pgs replay archive
    assert_same
}

@test "a file feed has each row once" {
    run_and_hand_over json --snapshot --output feed
    job_stop
    assert_has_each_item feed
}

@test "a command gets each row, and none again that it had confirmed" {
    run_and_hand_over json --snapshot --exec 'cat >>feed'
    job_stop
    assert_equal "$(jq .new.id feed | sort -nu)" "$(seq 50)"
    assert_equal "$(jq '.new.id | select(. <= 20 or . > 30)' feed | sort -n | uniq -d)" ''
}
