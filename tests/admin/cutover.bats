#!/usr/bin/env bats
# pgs cutover. migration.bats has the path where all goes well.

load ../lib/harness
load admin

export PGS_QUIET_TIME=100ms

@test "it refuses while anything on the source is written to, and leaves the job running" {
    create_items
    source_sql "CREATE UNLOGGED TABLE scratch (n int); SELECT lo_create(77)"
    job_start
    wait_until slot_is_active

    while IFS='|' read -r write symptom; do
        writer_start "$write"
        run_json 3 cutover --quiet-time 300ms
        assert_graded writes fail "still being written to" --fence
        [[ $output =~ $symptom|uncommitted ]]
        writer_stop
    done <<'LIST'
UPDATE items SET name = 'new'|a transaction committed
PERFORM nextval('items_id_seq')|sequence public.items_id_seq
INSERT INTO scratch VALUES (1)|unlogged table public.scratch
PERFORM lo_put(77, 0, random()::text::bytea)|large object 77
LIST

    transaction_begin "$SOURCE_URL" "DELETE FROM items WHERE id = 1"
    run_json 3 cutover
    assert_graded writes fail "uncommitted changes"
    transaction_end

    run_json 0 cutover
    assert_graded fence warn "not fenced"
    job_wait 0
    assert_same
    assert_same "SELECT count(*), lo_get(77) FROM scratch"
}

@test "the fence stops the application, and the printed SQL lifts it" {
    create_items
    sync_job
    writer_start "INSERT INTO items DEFAULT VALUES"
    run_json 0 cutover --fence
    unfence=$(jq -r .unfence <<<"$output")
    wait_until process_is_gone "$WRITER_PID"
    assert_same

    run -1 psql -X "$SOURCE_URL" -c "DELETE FROM items"
    assert_contains "$output" read-only
    psql -X "$SOURCE_URL" -c "$unfence"
    psql -X "$SOURCE_URL" -c "DELETE FROM items WHERE id = 1"

    job_start --reopen
    wait_until sides_are_same
    job_logged "follows its source again"
}

is_fenced() {
    [[ $(psql -XAt "$SOURCE_URL" -c "SHOW default_transaction_read_only") == on ]]
}

is_open() {
    psql -X "$SOURCE_URL" -c "UPDATE items SET name = name WHERE false"
}

@test "a cutover that fails or is killed lifts its own fence, and no other" {
    create_items
    sync_job
    source_sql "BEGIN; DELETE FROM items WHERE id = 1; PREPARE TRANSACTION 'late'"
    run_json 3 cutover --fence
    assert_json .unfence null
    assert_graded fence warn lifted
    is_open

    source_sql "ALTER DATABASE $PGS_JOB SET default_transaction_read_only = on"
    run_json 3 cutover --fence
    is_fenced
    source_sql "ALTER DATABASE $PGS_JOB RESET ALL; ROLLBACK PREPARED 'late'"

    background "$PROJECT/run-pipeline.sh" cutover --fence --quiet-time 1h </dev/null >"$JOB_LOG" 2>&1
    cutover=$BACKGROUND_PID
    wait_until source_returns "SELECT count(*) FROM pg_stat_activity
        WHERE application_name = 'pgs-cutover' AND state = 'idle in transaction'" 1
    writer_start "PERFORM 1"
    kill -KILL "$cutover"
    wait_until is_open
    wait_until process_is_gone "$WRITER_PID"
}

@test "a change of schema during a cutover counts as a write" {
    create_items
    sync_job
    transaction_begin "$TARGET_URL" "ALTER SEQUENCE items_id_seq CACHE 1"
    background "$PROJECT/run-pipeline.sh" cutover </dev/null >"$JOB_LOG" 2>&1
    cutover=$BACKGROUND_PID
    wait_until source_returns "SELECT count(*) FROM pg_stat_activity
        WHERE application_name = 'pgs-cutover' AND state = 'idle in transaction'" 1
    source_sql "CREATE VIEW names AS SELECT name FROM items"
    transaction_end
    background_wait "$cutover" 3
    job_logged "its schema has changed"
}

@test "the fence goes round a session that it may not end, and names it" {
    source_sql "CREATE ROLE keeper LOGIN REPLICATION; CREATE ROLE app LOGIN;
        ALTER DATABASE $PGS_JOB OWNER TO keeper; CREATE TABLE items (id int PRIMARY KEY, name text);
        ALTER TABLE items OWNER TO keeper"
    target_sql "CREATE ROLE keeper; ALTER DATABASE $PGS_JOB OWNER TO keeper"
    PGS_SOURCE=$(cluster_url "$SOURCE_DIR" "$PGS_JOB" keeper)
    sync_job
    SOURCE_URL=$(cluster_url "$SOURCE_DIR" "$PGS_JOB" app) writer_start "PERFORM 1"
    run_json 3 cutover --fence
    assert_graded fence fail pg_signal_backend
    is_open

    source_sql "GRANT pg_signal_backend TO keeper"
    transaction_begin "$SOURCE_URL" "SELECT 1"
    run_json 0 cutover --fence
    assert_graded fence warn 'of role "postgres"'
    wait_until process_is_gone "$WRITER_PID"
    is_fenced
}

@test "it says what the target lacks, and does not fence a source that it cannot leave" {
    export PGS_KEYLESS=refuse
    create_items
    sync_job
    source_sql "CREATE TABLE late (id int); INSERT INTO late VALUES (1);
                ALTER TABLE items ADD colour text; CREATE VIEW names AS SELECT name FROM items"
    sync_job
    target_sql "ALTER TABLE items DROP colour; DROP VIEW names"
    run_json 5 cutover --fence
    assert_json '[.ready, .unfence]' "[false,null]"
    assert_graded tables fail '"colour"' "ADD TABLE public.late" "pgs resync public.late"
    assert_graded schema fail "VIEW public.names is missing"

    source_sql "ALTER TABLE late ADD PRIMARY KEY (id); CREATE SEQUENCE later"
    target_sql "ALTER TABLE items ADD colour text"
    sync_job
    target_sql "DROP SEQUENCE later"
    run_json 5 cutover --accept-schema
    assert_graded sequences fail "CREATE SEQUENCE public.later"

    target_sql "CREATE SEQUENCE later; DELETE FROM late"
    source_sql "UPDATE late SET id = 2"
    run_json 5 cutover --accept-schema
    assert_graded drain fail
}

@test "a second cutover brings what is new, and keeps what the target has gained" {
    create_items
    source_sql "CREATE UNLOGGED TABLE cart (n int); INSERT INTO cart VALUES (1);
        CREATE SEQUENCE down INCREMENT -1; SELECT setval('down', -50, false);
        SELECT lo_from_bytea(n, 'old') FROM generate_series(71, 73) n;
        CREATE ROLE reader; GRANT SELECT ON LARGE OBJECT 71 TO reader"
    target_sql "CREATE ROLE reader"
    sync_job
    run -0 pgs cutover
    assert_target "SELECT nextval('down'), lomacl::text ~ 'reader=r' FROM pg_largeobject_metadata
                   WHERE oid = 71" "-50|t"

    target_sql "INSERT INTO items DEFAULT VALUES; INSERT INTO cart VALUES (2); SELECT lo_put(71, 0, 'OUR')"
    source_sql "SELECT lo_put(72, 0, 'new'), lo_unlink(73)"
    run -0 pgs cutover
    assert_target "SELECT nextval('items_id_seq'), nextval('down'), sum(n) FROM cart" "12|-51|3"
    assert_target "SELECT string_agg(encode(lo_get(oid), 'escape'), ',' ORDER BY oid)
                   FROM pg_largeobject_metadata" OUR,new

    source_sql "INSERT INTO cart VALUES (10)"
    run_json 5 cutover
    assert_graded unlogged_tables fail public.cart --replace
    run -0 pgs cutover --replace
    assert_same "SELECT sum(n) FROM cart"
}

@test "a job of some tables sets only their sequences, and says what stays behind" {
    create_items
    source_sql "CREATE TABLE other (id serial PRIMARY KEY); INSERT INTO other DEFAULT VALUES;
                SELECT lo_create(77)"
    target_sql "CREATE TABLE other (id serial PRIMARY KEY);
                CREATE TABLE items (id int GENERATED BY DEFAULT AS IDENTITY (SEQUENCE NAME ids) PRIMARY KEY, name text)"
    sync_job --tables items
    run_json 0 cutover --accept-schema
    assert_graded tables warn public.other
    assert_graded large_objects warn "left behind 1"
    assert_target "SELECT nextval('ids'), nextval('other_id_seq')" "11|1"
}

@test "it names the grant that the source's role lacks" {
    create_items
    source_sql "CREATE ROLE mover LOGIN REPLICATION; GRANT SELECT ON items TO mover;
                CREATE PUBLICATION everything FOR ALL TABLES; SELECT lo_create(77)"
    PGS_SOURCE=$(cluster_url "$SOURCE_DIR" "$PGS_JOB" mover)
    export PGS_SOURCE
    sync_job --publication everything
    run -0 pgs verify

    run_json 3 cutover
    assert_graded sequences fail "GRANT SELECT ON SEQUENCE public.items_id_seq TO mover"
    assert_graded large_objects fail "GRANT SELECT ON LARGE OBJECT 77 TO mover"
    source_sql "GRANT SELECT ON items_id_seq TO mover; GRANT SELECT ON LARGE OBJECT 77 TO mover"
    run_json 3 cutover --fence
    assert_graded fence fail "Have its owner run ALTER DATABASE"
    run -0 pgs cutover
}
