#!/usr/bin/env bats
# Copying tables again.

load lib/harness
load lib/gate

setup() {
    test_begin
    create_gated_table shops 2000
    source_sql "CREATE TABLE sales (id serial PRIMARY KEY, shop int REFERENCES shops ON DELETE CASCADE);
                INSERT INTO sales (shop) VALUES (1), (2)"
    sync_job
    target_sql "DELETE FROM shops WHERE id > 1500; UPDATE shops SET n = -1; INSERT INTO shops VALUES (0)"
}

@test "resync mends a table that others refer to, and leaves those alone" {
    before=$(target_sql "SELECT xmin, * FROM sales ORDER BY id")
    pgs resync public.shops
    assert_same
    assert_target "SELECT xmin, * FROM sales ORDER BY id" "$before"
    assert_target "SELECT convalidated FROM pg_constraint WHERE conname = 'sales_shop_fkey'" t
    assert_source "SELECT slot_name FROM pg_replication_slots" "$PGS_JOB"
}

@test "resync gets a stopped job going, and the backlog is not applied twice" {
    source_sql "BEGIN; UPDATE shops SET n = 1 WHERE id = 2000; INSERT INTO shops VALUES (2001);
                INSERT INTO sales (shop) VALUES (2001); COMMIT"
    run -5 sync_job
    assert_contains "$output" resync
    pgs resync shops
    source_sql "UPDATE shops SET n = 2 WHERE id = 2001"
    sync_job
    assert_same
}

@test "a truncate in the backlog does not empty a table that was copied after it" {
    source_sql "TRUNCATE shops, sales; INSERT INTO shops VALUES (7); INSERT INTO sales (shop) VALUES (7)"
    pgs resync public.sales
    sync_job
    assert_same
}

@test "resync works beside a running job, under writes" {
    printf '%s\n' '\set id random(1, 1000)' 'BEGIN;' 'UPDATE shops SET n = n + 1 WHERE id = :id;' \
        'INSERT INTO sales (shop) VALUES (:id);' 'COMMIT;' >writes.sql
    job_start
    background pgbench --no-vacuum --rate 200 --time 600 --file writes.sql "$SOURCE_URL" >/dev/null
    writers=$BACKGROUND_PID
    wait_until target_returns "SELECT count(*) > 10 FROM sales" t
    pgs resync public.shops
    pgs resync public.sales public.shops
    background_kill "$writers"
    wait_until sides_are_same
    job_stop
}

@test "a reader sees the old rows or the new, and a killed resync leaves the old" {
    # Only the second half waits, so the first has been written by then.
    target_sql "ALTER TABLE shops DROP CONSTRAINT shops_check,
                ADD CHECK (id < 1000 OR pg_advisory_xact_lock_shared(1) IS NOT NULL)"
    gate_close
    background "$PROJECT/run-pipeline.sh" resync public.shops --split-size 100kB --jobs 1 </dev/null
    resync=$BACKGROUND_PID
    wait_until waiting_at_gate 1
    run target_sql "SET lock_timeout = '100ms'; SELECT count(*) FROM shops"
    [[ $output == 1501 ]] || assert_contains "$output" "lock timeout"
    background_kill "$resync"
    gate_open
    assert_target "SELECT count(*) FROM shops" 1501
    pgs resync public.shops
    assert_same
}

@test "a reader with an older snapshot does not find the table empty" {
    transaction_begin "$TARGET_URL" "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1"
    pgs resync public.shops public.sales
    transaction_end "DO \$\$ BEGIN ASSERT (SELECT count(*) FROM shops) IN (1501, 2000)
                                     AND (SELECT count(*) FROM sales) = 2; END \$\$"
}

@test "resync refuses a table or a job that it does not know" {
    run -2 pgs resync public.shops public.absent
    assert_contains "$output" absent
    run -3 pgs resync public.shops --job absent
    assert_contains "$output" absent
    assert_target "SELECT count(*) FROM shops" 1501
}

@test "a trigger that keeps the old rows stops the copy, which would double them" {
    source_sql "CREATE TABLE log (n int); ALTER TABLE log REPLICA IDENTITY FULL; INSERT INTO log VALUES (1);
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER refuse BEFORE DELETE ON log FOR EACH ROW EXECUTE FUNCTION refuse();
        ALTER TABLE log ENABLE ALWAYS TRIGGER refuse"
    sync_job
    run -5 pgs resync log
    assert_contains "$output" '"public.log"' "has kept old rows"
    assert_target "TABLE log" 1
    target_sql "ALTER TABLE log DISABLE TRIGGER refuse"
    sync_job
    assert_target "TABLE log" 1
}

@test "the SQL that resync and verify give for adding a keyless table leaves its updates working" {
    source_sql "CREATE TABLE anchor (id int PRIMARY KEY)"
    sync_job --keyless refuse
    source_sql "CREATE TABLE loose (n int); CREATE TABLE heir () INHERITS (loose);
        INSERT INTO loose VALUES (1); INSERT INTO heir VALUES (2)"
    run -2 pgs resync loose
    adding=$(sed -n 's/.*hint: Run \(.*\) on the source.*/\1/p' <<<"$output")
    run -5 pgs verify
    assert_contains "$output" "$adding"

    source_sql "$adding; UPDATE loose SET n = n + 10"
    sync_job
    assert_target "TABLE loose" 11
}
