#!/usr/bin/env bats
# A pooler that shares its sessions is refused before anything is set in them. Each test has a
# pgbouncer on loopback, which offers both databases in several ways.

load ../lib/harness

pooler_answers_or_is_gone() {
    process_is_gone "$BACKGROUND_PID" || grep -qs 'process up' pooler.log
}

pooler_start() { # [SETTING=VALUE...]
    local file=$SERVERS/pooler.ini source target
    source="host=127.0.0.1 port=$(cluster_port "$SOURCE_DIR") dbname=$PGS_JOB user=postgres"
    target="host=127.0.0.1 port=$(cluster_port "$TARGET_DIR") dbname=$PGS_JOB user=postgres"
    for _ in {1..20}; do
        POOLER_PORT=$((20000 + RANDOM % 12000))
        printf '%s\n' '[databases]' "source = $source" "target = $target" \
            "source_session = $source pool_mode=session" "target_session = $target pool_mode=session" \
            '[pgbouncer]' listen_addr=127.0.0.1 "listen_port=$POOLER_PORT" unix_socket_dir= \
            auth_type=any pool_mode=transaction "$@" >"$file"
        ((EUID != 0)) || echo user=nobody >>"$file"
        background pgbouncer "$file" </dev/null >pooler.log 2>&1
        wait_until pooler_answers_or_is_gone
        process_is_gone "$BACKGROUND_PID" || return 0
    done
    fail "$(<pooler.log)"
}

pooled() { # NAME
    echo "postgresql://postgres@127.0.0.1:$POOLER_PORT/$1"
}

# What the application finds in the session that it is lent.
lent_session() { # NAME
    psql -XAt "$(pooled "$1")" -c "SELECT name, setting FROM pg_settings ORDER BY name" \
        -c "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"
}

assert_pooler_refused() { # SIDE COMMAND [ARGUMENT...]
    run -3 pgs "${@:2}" "--$1" "$(pooled "$1")"
    # shellcheck disable=SC2154 # set by bats
    assert_contains "$output" "the $1 is reached through a pooler" "the server itself"
}

setup() {
    PATH=$PATH:/usr/sbin
    test_begin
    source_sql "CREATE TABLE notes (id int PRIMARY KEY); INSERT INTO notes VALUES (1)"
}

@test "every command refuses a transaction pooler on either side, and leaves its sessions alone" {
    pooler_start ignore_startup_parameters=options,replication
    sync_job
    for side in source target; do
        before=$(lent_session "$side")
        for command in check status verify cutover "run --until now" "resync notes" "cleanup --yes" clone; do
            # shellcheck disable=SC2086 # a command and its arguments
            assert_pooler_refused "$side" $command
        done
        assert_equal "$(lent_session "$side")" "$before"
    done
    assert_pooler_refused source json --until now --job feed
    assert_pooler_refused source capture --until now --job files files

    source_sql "INSERT INTO notes VALUES (2)"
    sync_job
    assert_same
}

@test "a pooler that takes turns among its sessions, and knows no replication, is refused too" {
    pooler_start server_round_robin=1
    psql -Xq "$(pooled target)" -c BEGIN -c "\\! psql -Xq $(pooled target) -c SELECT" -c COMMIT
    assert_pooler_refused target run --until now
    assert_no_slot
}

@test "a session pooler serves for the target, but not for a source whose stream it cannot pass" {
    pooler_start ignore_startup_parameters=options,replication
    if pgbouncer --version | grep -qE ' 1\.(1[0-9]|2[0-2])\.'; then
        run -3 sync_job --source "$(pooled source_session)"
        assert_contains "$output" "pooler that does not pass on replication"
        assert_source "SELECT count(*) FROM pg_publication" 0
    fi
    sync_job --target "$(pooled target_session)"
    assert_same
}
