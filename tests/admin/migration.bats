#!/usr/bin/env bats
# The runbook of docs/migration.md, from start to end, under writes and with installed programs.

load ../lib/harness
load admin

# The roles that the runbook asks for. From here on nothing is done as a superuser.
create_old_server() {
    sql "$(cluster_url "$SOURCE_DIR")" "CREATE ROLE app LOGIN PASSWORD 'secret'; CREATE ROLE readers;
        CREATE ROLE analyst LOGIN IN ROLE readers; CREATE DATABASE shop OWNER app;
        CREATE ROLE dba LOGIN REPLICATION IN ROLE app, pg_signal_backend;
        GRANT SET ON PARAMETER session_replication_role TO dba"
    sql "$(cluster_url "$TARGET_DIR")" "CREATE ROLE dba LOGIN REPLICATION CREATEROLE CREATEDB
        IN ROLE pg_signal_backend;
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

# Run one of the page's blocks of commands, on our two servers and our pooler.
runbook() { # NUMBER
    local old new
    old=$(cluster_port "$SOURCE_DIR") new=$(cluster_port "$TARGET_DIR")
    awk -v n="$1" '/^```sh/ { inside = ++seen == n; next } /^```/ { inside = 0 } inside' \
        "$PROJECT/docs/migration.md" |
        sed "s/-h old/-p $old/; s/-h new/-p $new/; s/host=old/host=127.0.0.1 port=$old/
             s/host=new/host=127.0.0.1 port=$new/; s/6432/${POOLER_PORT:-}/
             s|/etc/pgbouncer|$SERVERS|g" | bash -euo pipefail
}

pooler_answers_or_is_gone() {
    process_is_gone "$BACKGROUND_PID" || psql -X "$BOUNCER" -c "SHOW VERSION" >/dev/null 2>&1
}

pooler_start() {
    printf '"%s" ""\n' app dba >"$SERVERS/users"
    for _ in {1..20}; do
        POOLER_PORT=$((20000 + RANDOM % 12000))
        export BOUNCER="port=$POOLER_PORT dbname=pgbouncer"
        printf '%s\n' '[databases]' "%include $SERVERS/shop.ini" '[pgbouncer]' listen_addr=127.0.0.1 \
            "listen_port=$POOLER_PORT" unix_socket_dir= auth_type=trust "auth_file=$SERVERS/users" \
            admin_users=dba pool_mode=transaction >"$SERVERS/pgbouncer.ini"
        ((EUID != 0)) || echo user=nobody >>"$SERVERS/pgbouncer.ini"
        background env PATH="$PATH:/usr/sbin" pgbouncer "$SERVERS/pgbouncer.ini" </dev/null >pooler.log 2>&1
        wait_until pooler_answers_or_is_gone
        process_is_gone "$BACKGROUND_PID" || return 0
    done
    fail "$(<pooler.log)"
}

# One client, which ends at its first error. It prints a line for each order that it has placed.
application_start() {
    # shellcheck disable=SC2016 # for the inner shell
    background bash -c 'until [[ -e enough ]]; do echo "SELECT 1 FROM shop.place_order();"; sleep 0.02; done |
        psql -XAt -v ON_ERROR_STOP=1 "$0" >placed' "port=$POOLER_PORT dbname=shop user=app" </dev/null
    APPLICATION=$BACKGROUND_PID
}

orders_pass() { # URL COUNT
    (($(sql "$1" "SELECT count(*) FROM shop.orders") > $2))
}

is_being_written_to() { # URL
    wait_until orders_pass "$1" "$(sql "$1" "SELECT count(*) + 3 FROM shop.orders")"
}

@test "a whole migration with no superuser, there and back and there again, and no transaction fails" {
    (($(server_major "$TARGET_URL") >= 15 && $(server_major "$SOURCE_URL") >= 15)) ||
        skip "a version 14 target takes a superuser"
    make --silent --directory "$PROJECT" install PREFIX="$PWD/installed"
    PATH=$PWD/installed/bin:${PATH//"$PROJECT/build/bin:"/}
    unset -f pgs
    unset PGS_SOURCE PGS_TARGET
    export PGHOST=127.0.0.1 PGUSER=dba PGS_JOB=shop
    create_old_server
    runbook 1
    runbook 2
    export PGS_CONFIG=$PWD/shop.json PGS_MAX_PAUSE=1min
    pooler_start
    application_start

    run -0 pgs check --with-reverse
    background pgs run </dev/null >"$JOB_LOG" 2>&1
    job=$BACKGROUND_PID
    SOURCE_URL=$(cluster_url "$SOURCE_DIR" shop) wait_until slot_is_active
    run -0 pgs status
    run -0 pgs verify
    assert_contains "$output" "3 of 3 tables"

    run -3 pgs cutover
    assert_contains "$output" "still being written to" "The target is not ready."
    run -0 runbook 3
    assert_contains "$output" "The target is ready." "held back for" "pgs run --reverse"
    background_wait "$job" 0
    run_json 0 status
    assert_json .state cut_over
    is_being_written_to "$TARGET_URL"

    background pgs run --reverse </dev/null >>"$JOB_LOG" 2>&1
    job=$BACKGROUND_PID
    SOURCE_URL=$(cluster_url "$TARGET_DIR" shop) PGS_JOB=shop_reverse wait_until slot_is_active
    run -0 pgs verify --reverse
    run -0 runbook 4
    background_wait "$job" 0
    is_being_written_to "$SOURCE_URL"

    run -0 runbook 3
    is_being_written_to "$TARGET_URL"
    touch enough
    background_wait "$APPLICATION" 0
    placed=$((200 + $(wc -l <placed)))
    assert_target "SELECT count(*), (SELECT count(*) FROM shop.visits) FROM shop.orders" "$placed|$placed"
    pgs run --reverse --until now

    assert_same
    assert_same "SELECT md5(lo_get(portrait)) FROM shop.customers WHERE id = 1"
    assert_target "SELECT count(*), sum(sum) > 200 * 9.99 FROM shop.takings, (SELECT FROM shop.award) a" "2|t"
    run -0 pgs cleanup --yes
    for side in assert_source assert_target; do
        $side "SELECT to_regnamespace('pgs'), (SELECT count(*) FROM pg_replication_slots WHERE NOT temporary),
            (SELECT count(*) FROM pg_publication)" "|0|0"
    done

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
