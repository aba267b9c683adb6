#!/usr/bin/env bats
# The runbook of docs/migration.md, from start to end, under writes and with installed programs.

load ../lib/harness
load admin

# The roles that the runbook asks for. From here on nothing is done as a superuser.
create_old_server() {
    sql "$(cluster_url "$SOURCE_DIR")" "CREATE ROLE app LOGIN PASSWORD 'secret'; CREATE ROLE readers;
        CREATE ROLE analyst LOGIN IN ROLE readers; CREATE DATABASE shop OWNER app;
        CREATE ROLE dba LOGIN REPLICATION IN ROLE app, pg_signal_backend"
    sql "$(cluster_url "$TARGET_DIR")" "CREATE ROLE dba LOGIN CREATEROLE CREATEDB;
        GRANT SET ON PARAMETER session_replication_role TO dba"
    # shellcheck disable=SC2034 # for source_sql
    SOURCE_URL=$(cluster_url "$SOURCE_DIR" shop app)
    TARGET_URL=$(cluster_url "$TARGET_DIR" shop app)
    source_sql <"$BATS_TEST_DIRNAME/shop.sql" >/dev/null
    source_sql "CREATE EXTENSION citext; ALTER TABLE shop.customers ADD email citext,
            ADD kind varchar(9) CHECK (kind IN ('firm', 'person'));
        CREATE VIEW shop.firms AS SELECT name FROM shop.customers WHERE kind = 'firm';
        GRANT USAGE ON SCHEMA shop TO readers; GRANT ALL ON shop.firms TO readers;
        ALTER DEFAULT PRIVILEGES IN SCHEMA shop GRANT SELECT ON TABLES TO readers;
        REVOKE CONNECT ON DATABASE shop FROM PUBLIC; GRANT CONNECT ON DATABASE shop TO readers;
        ALTER DATABASE shop SET work_mem = '5MB'"
}

# Run the page's first block of commands, on our two servers.
prepare_new_server() {
    local old new
    old=$(cluster_port "$SOURCE_DIR") new=$(cluster_port "$TARGET_DIR")
    awk '/^```sh/ { inside = 1; next } inside && /^```/ { exit } inside' "$PROJECT/docs/migration.md" |
        sed "s/-h old/-p $old/; s/-h new/-p $new/; s/host=old/port=$old/; s/host=new/port=$new/" |
        bash -euo pipefail
}

@test "a whole migration with no superuser, after which the application carries on against the target" {
    (($(server_major "$TARGET_URL") >= 15)) || skip "a version 14 target takes a superuser"
    make --silent --directory "$PROJECT" install PREFIX="$PWD/installed"
    PATH=$PWD/installed/bin:${PATH//"$PROJECT/build/bin:"/}
    unset -f pgs
    unset PGS_SOURCE PGS_TARGET
    export PGHOST=127.0.0.1 PGUSER=dba PGS_JOB=shop
    create_old_server
    prepare_new_server
    writer_start "PERFORM shop.place_order()"

    run -0 pgs check --config shop.json
    background pgs run --config shop.json </dev/null >"$JOB_LOG" 2>&1
    job=$BACKGROUND_PID
    SOURCE_URL=$(cluster_url "$SOURCE_DIR" shop) wait_until slot_is_active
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

    assert_equal "$(sql "$(cluster_url "$TARGET_DIR" shop analyst)" \
        "SELECT count(*), current_setting('work_mem') FROM shop.firms")" "0|5MB"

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
