#!/usr/bin/env bats
# The runbook of docs/migration.md, from start to end, under writes and with installed programs.

load ../lib/harness
load admin

@test "a whole migration, after which the application carries on against the target" {
    make --silent --directory "$PROJECT" install PREFIX="$PWD/installed"
    PATH=$PWD/installed/bin:${PATH//"$PROJECT/build/bin:"/}
    unset -f pgs
    jq -n '{source: env.PGS_SOURCE, target: env.PGS_TARGET, job: env.PGS_JOB}' >shop.json
    unset PGS_SOURCE PGS_TARGET
    source_sql <"$BATS_TEST_DIRNAME/shop.sql" >/dev/null
    writer_start "PERFORM shop.place_order()"

    run -0 pgs check --config shop.json
    background pgs run --config shop.json </dev/null >"$JOB_LOG" 2>&1
    job=$BACKGROUND_PID
    wait_until slot_is_active
    run -0 pgs status --config shop.json
    run -0 pgs verify --config shop.json
    assert_contains "$output" "3 of 3 tables"

    run -3 pgs cutover --config shop.json
    assert_contains "$output" "still being written to" "The target is not ready."
    run -0 pgs cutover --config shop.json --fence
    assert_contains "$output" "The target is ready." "RESET default_transaction_read_only"
    background_wait "$job" 0
    run_json 0 status --config shop.json
    assert_json .state cut_over
    run -0 pgs verify --config shop.json

    assert_same
    source_sql "REFRESH MATERIALIZED VIEW shop.takings; REFRESH MATERIALIZED VIEW shop.award"
    assert_same "SELECT * FROM shop.visits ORDER BY id; SELECT * FROM shop.takings ORDER BY 1;
        SELECT * FROM shop.award; SELECT md5(lo_get(portrait)) FROM shop.customers WHERE id = 1;
        SELECT sequencename, last_value FROM pg_sequences ORDER BY 1"
    run -0 pgs cleanup --config shop.json --yes
    assert_no_slot

    # Its keys are fresh, and its trigger, foreign key and domain are at work.
    target_sql "SELECT shop.place_order() FROM generate_series(1, 50);
                INSERT INTO shop.customers (name) VALUES ('newcomer')"
    assert_target "SELECT count(*) - count(DISTINCT invoice),
        sum(total) - (SELECT sum(spent) FROM shop.customers) FROM shop.orders" "0|0.00"
    run -3 target_sql "INSERT INTO shop.orders (region, customer, total) VALUES (0, 999, 1)"
    assert_contains "$output" "foreign key"
    run -3 target_sql "UPDATE shop.customers SET spent = -1"
    assert_contains "$output" "domain shop.money"
}
