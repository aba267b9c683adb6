#!/usr/bin/env bats
# pgs check, and pgs cleanup, which undoes what a job has made.

load ../lib/harness
load ../lib/gate
load admin

@test "check passes a sound set-up, lists what is not carried, and changes nothing" {
    source_sql <"$BATS_TEST_DIRNAME/shop.sql" >/dev/null
    run -0 pgs check
    assert_contains "$output" "pass  wal_level          wal_level is logical" "can run: 0 failures"

    run_json 0 check
    assert_json .ready true
    assert_graded not_carried warn shop.visits shop.takings "large objects"
    assert_graded wal_limit warn "ALTER SYSTEM SET max_slot_wal_keep_size"
    assert_no_slot
    assert_source "SELECT count(*) FROM pg_publication" 0
    assert_target "SELECT count(*) FROM pg_namespace WHERE nspname IN ('pgs', 'shop')" 0
}

@test "check reports every problem at once, each with its remedy, and run refuses for the same" {
    source_sql "CREATE ROLE weak LOGIN; CREATE ROLE only_here;
        CREATE TABLE parts (id int) PARTITION BY RANGE (id);
        CREATE TABLE keyless_leaf PARTITION OF parts DEFAULT;
        CREATE TABLE filled (id int PRIMARY KEY); GRANT SELECT ON filled TO only_here;
        CREATE TABLE narrow (id int PRIMARY KEY, extra text)"
    target_sql "CREATE TABLE filled (id int PRIMARY KEY); INSERT INTO filled VALUES (1);
        CREATE TABLE narrow (id int PRIMARY KEY)"
    source_sql "BEGIN; SELECT txid_current(); PREPARE TRANSACTION 'forgotten'"
    PGS_SOURCE=$(cluster_url "$SOURCE_DIR" "$PGS_JOB" weak)
    export PGS_SOURCE

    run_json 3 check --pg-dump false
    assert_json .ready false
    assert_graded source_privileges fail "ALTER ROLE weak REPLICATION" "GRANT SELECT ON public.filled"
    assert_graded replica_identity fail "ALTER TABLE public.keyless_leaf REPLICA IDENTITY FULL"
    assert_graded empty_target fail public.filled --replace
    assert_graded columns fail '"extra"'
    assert_graded pg_dump fail postgresql-client
    assert_graded roles warn "CREATE ROLE only_here"
    assert_graded transactions warn "COMMIT PREPARED 'forgotten'"

    mapfile -t failures < <(jq -r '.checks[] | select(.grade == "fail") | .message' <<<"$output")
    run -3 sync_job --pg-dump false
    assert_contains "$output" "${failures[@]}"
}

@test "check finds an extension that the target's role cannot create, and a narrower encoding" {
    databases_create narrower UTF8 LATIN1
    create_items
    source_sql "CREATE EXTENSION pageinspect"
    target_sql "CREATE ROLE plain LOGIN"
    run_json 3 check --target "$(cluster_url "$TARGET_DIR" narrower plain)"
    assert_graded extensions fail "CREATE EXTENSION pageinspect"
    assert_graded encoding warn LATIN1
    assert_graded target_privileges fail session_replication_role "GRANT CREATE ON DATABASE"
}

@test "check goes on with one side when the other cannot be reached" {
    source_sql "CREATE TABLE keyless (id int)"
    run_json 3 check --target "$(unreachable)" --keyless refuse
    assert_graded connection fail "could not connect to the target"
    assert_graded replica_identity fail public.keyless

    run_json 3 check --tables absent
    assert_graded publication fail "no table on the source matches absent"
}

@test "check of a started job passes while it runs, and finds that its slot is gone" {
    create_items
    job_start
    wait_until slot_is_active
    run_json 0 check
    assert_graded continuity pass
    job_stop

    wait_until slot_is_idle
    source_sql "SELECT pg_drop_replication_slot('$PGS_JOB')"
    run_json 4 check
    assert_graded continuity fail "does not exist" "pgs cleanup --yes"
}

@test "cleanup shows what it would do, then removes that and no user data" {
    create_items
    sync_job
    run -0 pgs cleanup
    assert_contains "$output" "would remove  publication       $PGS_JOB  on the source" --yes
    slot_is_idle

    run_json 0 cleanup --yes
    assert_json '[.complete, (.objects[] | select(.action == "removed") | .kind)]' \
        '[true,"replication slot","publication","job state"]'
    assert_no_slot
    assert_source "SELECT count(*) FROM pg_publication" 0
    assert_target "SELECT to_regnamespace('pgs') IS NULL" t
    assert_same

    run -0 pgs cleanup --yes
    assert_contains "$output" "nothing to remove"
}

@test "cleanup does one side while the other is unreachable, and keeps a user's publication" {
    create_items
    source_sql "CREATE PUBLICATION $PGS_JOB FOR TABLE items"
    sync_job --publication "$PGS_JOB"

    run_json 1 cleanup --yes --target "$(unreachable)"
    assert_json '[.complete, .objects[].kind]' '[false,"replication slot"]'
    assert_no_slot
    assert_source "SELECT count(*) FROM pg_publication" 1

    run -1 pgs cleanup --yes --source "$(unreachable)"
    assert_target "SELECT to_regnamespace('pgs') IS NULL" t
}

@test "cleanup removes a job that was killed in its first copy" {
    create_gated_table gated 5
    gate_close
    job_start --jobs 1
    wait_until waiting_at_gate 1
    job_kill
    gate_open

    run -0 pgs cleanup --yes
    assert_no_slot
    assert_source "SELECT count(*) FROM pg_publication" 0
    assert_target "SELECT to_regnamespace('pgs') IS NULL, count(*) FROM gated" "t|0"
}

@test "cleanup with the wrong target keeps the slot of a running job" {
    create_items
    job_start
    wait_until slot_is_active
    run_json 0 cleanup --yes --target "$(cluster_url "$TARGET_DIR")"
    assert_json '[.objects[].action]' '["kept","kept"]'
    source_sql "DELETE FROM items WHERE id = 1"
    wait_until sides_are_same
}

@test "check asks the filter about a new column and a new table, and changes nothing" {
    create_items
    echo '{"omit": ["public.items.name"]}' >rules.json
    sync_job --filter rules.json
    source_sql "ALTER TABLE items ADD secret text"
    run_json 3 check --filter rules.json
    assert_graded publication fail secret
    assert_lacks "$output" "ADD COLUMN"

    source_sql "ALTER TABLE items DROP secret; CREATE TABLE late (id int PRIMARY KEY)"
    run_json 3 check --filter rules.json
    assert_graded publication fail late
    assert_source "SELECT count(*) FROM pg_publication_rel" 1
}
