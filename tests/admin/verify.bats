#!/usr/bin/env bats
# pgs verify.

load ../lib/harness
load admin

DIFFERENCES='[.tables[].differences[] | .kind + " " + (.key | join(","))] | join("; ")'

@test "no false alarm under writes, with the job running or stopped" {
    create_items 1000
    job_start
    wait_until slot_is_active
    writer_start "UPDATE items SET name = random() WHERE id % 100 = 0; INSERT INTO items DEFAULT VALUES"
    for _ in 1 2 3; do
        run_json 0 verify
        assert_json '.tables[0].source_rows > 1000' true
    done
    assert_lacks "$(<"$JOB_LOG")" retrying
    job_stop

    run -0 pgs verify
    writer_stop
    sync_job
    assert_same
}

@test "no false alarm with transactions that come in pieces, and both sides on one server" {
    create_items 500
    database_create "$SOURCE_DIR" beside
    PGS_TARGET=$(cluster_url "$SOURCE_DIR" beside)
    export PGS_TARGET
    job_start --batch-size 4kB
    wait_until slot_is_active
    writer_start "UPDATE items SET name = random(); COMMIT; PERFORM pg_sleep(0.1)"
    run -0 pgs verify
    run -0 pgs verify
    assert_lacks "$(<"$JOB_LOG")" warning
}

@test "a difference in a large table is narrowed down to keys, and its repair works" {
    create_items 60000
    source_sql "CREATE TABLE \"Odd's name\" (a text, b int, n numeric, PRIMARY KEY (a, b));
                INSERT INTO \"Odd's name\" VALUES ('x', 1, 1.0)"
    sync_job
    target_sql "DELETE FROM items WHERE id = 7; UPDATE items SET name = 'secret' WHERE id = 40000;
                INSERT INTO items VALUES (70000); UPDATE \"Odd's name\" SET n = 1.00"

    run -5 pgs verify items
    assert_contains "$output" "missing  (id)=(7)" "changed  (id)=(40000)" "extra    (id)=(70000)" \
        "pgs resync public.items"
    assert_lacks "$output" secret Odd

    run_json 5 verify --max-keys 2
    assert_json '[.tables[] | (.differences | length), .more_differences]' "[1,false,2,true]"
    eval "$(jq -r '.tables[].repair' <<<"$output")"
    run -0 pgs verify
    run -2 pgs verify absent
}

@test "rows without a key are counted as often as they occur, and shown by ctid" {
    source_sql "CREATE TABLE log (note text); ALTER TABLE log REPLICA IDENTITY FULL;
                INSERT INTO log VALUES ('twice'), ('twice'), (NULL)"
    sync_job
    target_sql "UPDATE log SET note = '' WHERE note IS NULL; DELETE FROM log WHERE ctid = '(0,2)'"
    run_json 5 verify
    assert_json "$DIFFERENCES" "missing (0,1); missing (0,3); extra (0,4)"
    assert_lacks "$output" twice
}

@test "row filters, column lists and partition roots are respected" {
    (($(server_major "$SOURCE_URL") >= 15)) || skip "needs PostgreSQL 15"
    source_sql "CREATE TABLE parts (id int PRIMARY KEY, shown text, hidden text) PARTITION BY HASH (id);
        CREATE TABLE even PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE odd PARTITION OF parts FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO parts SELECT n, 'a', 'b' FROM generate_series(1, 20) n;
        CREATE PUBLICATION few FOR TABLE parts (id, shown) WHERE (id > 5)
            WITH (publish_via_partition_root)"
    sync_job --publication few
    run_json 0 verify
    assert_json '[.tables[] | .table, .source_rows]' '["parts",15]'

    target_sql "UPDATE parts SET shown = 'z' WHERE id = 9"
    run_json 5 verify
    assert_json "$DIFFERENCES" "changed 9"
}

@test "a parent differs while it shows the rows of a table that the source has dropped" {
    source_sql "CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY LIST (id);
        CREATE TABLE one PARTITION OF parts FOR VALUES IN (1);
        CREATE TABLE two PARTITION OF parts FOR VALUES IN (2);
        CREATE TABLE lone (id int PRIMARY KEY) PARTITION BY LIST (id);
        CREATE TABLE last PARTITION OF lone DEFAULT;
        CREATE TABLE elder (id int PRIMARY KEY); CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (elder);
        INSERT INTO parts VALUES (1), (2); INSERT INTO lone VALUES (1); INSERT INTO heir VALUES (1)"
    sync_job --ddl add
    run_json 0 verify
    source_sql "DROP TABLE two, last, heir"
    sync_job
    target_sql "DO \$\$ BEGIN ALTER TABLE parts ATTACH PARTITION two FOR VALUES IN (2);
        ALTER TABLE lone ATTACH PARTITION last DEFAULT; ALTER TABLE heir INHERIT elder;
        EXCEPTION WHEN wrong_object_type THEN END \$\$"
    run_json 5 verify
    assert_json '[.tables[] | select(.result == "different") | .table]' '["elder","lone","parts"]'
    assert_json '.tables[] | select(.table == "parts") | .problem' \
        'on the target it also shows the rows of public.two'
    target_sql "$(jq -r '.tables[].repair // empty | . + ";"' <<<"$output")"
    run_json 0 verify
}

@test "a filter's renames are followed, and its masked columns are left out and named" {
    source_sql "CREATE TABLE users (id serial PRIMARY KEY, name text, email text, password text);
        INSERT INTO users VALUES (DEFAULT, 'Ann', 'ann@example.org', 'x'); CREATE TABLE audit (n int);
        SELECT lo_create(77)"
    echo '{"omit": ["public.audit", "public.users.password"], "mask": {"public.users.email": "hash"},
           "rename": {"public": "crm", "public.users": "people"}}' >rules.json
    export PGS_MASK_KEY=0123456789abcdef
    pgs check --filter rules.json
    sync_job --filter rules.json
    run -2 pgs verify
    assert_contains "$output" "began with a filter"
    run -0 pgs verify --filter rules.json
    assert_contains "$output" "same; masked, and so left out: email" "1 of 1 table"

    target_sql "UPDATE crm.people SET name = 'Bob'"
    run_json 5 verify --filter rules.json
    assert_json "$DIFFERENCES" "changed 1"

    # Nothing gets round the masks at a cutover either.
    run_json 0 cutover --filter rules.json --quiet-time 1ms
    assert_graded large_objects warn "left behind"
    assert_target "INSERT INTO crm.people DEFAULT VALUES RETURNING id" 2
}

@test "another encoding, column order or type on the target is no difference" {
    databases_create unlike LATIN1 UTF8
    source_sql "CREATE TABLE prices (name text PRIMARY KEY, price numeric(6, 1), sold bool);
                INSERT INTO prices VALUES ('café', 2.5, true), ('thé', NULL, NULL)"
    target_sql "CREATE TABLE prices (own int, sold text, price numeric(9, 3), name text PRIMARY KEY)"
    sync_job
    run -0 pgs verify

    target_sql "UPDATE prices SET price = 2.501 WHERE name = 'café'"
    run_json 5 verify
    assert_json "$DIFFERENCES" "changed café"
}

@test "a table that the job has missed, or the target has lost, is a difference" {
    create_items
    sync_job --keyless refuse
    target_sql "ALTER TABLE items DROP name"
    source_sql "CREATE TABLE late (id int)"
    run_json 5 verify
    assert_json '[.tables[].result]' '["missing","missing"]'
    assert_contains "$output" 'no column \"name\"' "ADD TABLE public.late"
}

@test "a job that is stuck at a conflict is compared as it stands, and said to be stuck" {
    create_items
    source_sql "CREATE TABLE sound (id int PRIMARY KEY)"
    sync_job
    target_sql "DELETE FROM items WHERE id IN (2, 5)"
    source_sql "UPDATE items SET name = 'new' WHERE id = 2; INSERT INTO items DEFAULT VALUES"
    run_json 5 verify
    assert_json "$DIFFERENCES" "missing 2; missing 5; missing 11"
    assert_json .stuck_at "$(target_sql "SELECT position FROM pgs.job")"
    run -5 pgs verify sound
    assert_contains "$output" "no such row" "the job is stuck"
    assert_lacks "$output" "The same on both sides"

    pgs resync items
    run_json 0 verify
    assert_json .stuck_at null
}

@test "a table that is rewritten after the snapshot is compared again" {
    create_items
    source_sql "CREATE TABLE large AS SELECT generate_series(1, 5000) id; ALTER TABLE large ADD PRIMARY KEY (id)"
    job_start
    wait_until slot_is_active
    transaction_begin "$TARGET_URL" "LOCK large"
    background "$PROJECT/run-pipeline.sh" verify --jobs 1 --json </dev/null >result
    verify=$BACKGROUND_PID
    wait_until target_returns "SELECT count(*) FROM pg_locks WHERE NOT granted" 1

    target_sql "ALTER TABLE items ADD own float DEFAULT random()"
    transaction_end
    background_wait "$verify" 0
    run cat result
    assert_json '[.tables[].target_rows]' "[10,5000]"
}

@test "a verify that is killed or stuck while it holds the job lets it go on" {
    create_items
    job_start --timeout 2s
    wait_until slot_is_active
    transaction_begin "$SOURCE_URL" "SELECT txid_current()" # a new slot waits for this

    for fate in killed stuck; do
        last_hold=$(target_sql "SELECT hold_at FROM pgs.job")
        background "$PROJECT/run-pipeline.sh" verify </dev/null >/dev/null 2>&1
        wait_until target_returns "SELECT hold_at > '${last_hold:-0/0}' FROM pgs.job" t
        source_sql "INSERT INTO items (name) VALUES ('$fate')"
        [[ $fate == stuck ]] || background_kill "$BACKGROUND_PID"
        wait_until sides_are_same
    done
    job_logged "held the job for too long"

    verify=$BACKGROUND_PID
    transaction_end
    background_wait "$verify" 0
}
