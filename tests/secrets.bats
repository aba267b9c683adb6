#!/usr/bin/env bats
# Passwords and row values stay where they belong, and files are private.

load lib/harness
load lib/gate

PASSWORD=open-sesame

setup_file() {
    servers_start
    for server in "$SOURCE_DIR" "$TARGET_DIR"; do
        sql "$(cluster_url "$server")" "CREATE ROLE guarded SUPERUSER LOGIN PASSWORD '$PASSWORD'"
        sed -i '1i host all guarded 127.0.0.1/32 scram-sha-256' "$server/pg_hba.conf"
        cluster_ctl "$server" reload
    done
}

setup() {
    test_begin
    mkdir tmp
    export TMPDIR=$PWD/tmp
    PGS_SOURCE=$(cluster_url "$SOURCE_DIR" "$PGS_JOB" "guarded:$PASSWORD")
    PGS_TARGET="host=127.0.0.1 port=$(cluster_port "$TARGET_DIR") dbname=$PGS_JOB"
    PGS_TARGET+=" user=guarded password=$PASSWORD"
    umask 022
}

assert_job_is_discreet() { # PROGRAM that must be among its processes
    local children
    children=$(ps -ww -o pid=,args= --sid "$JOB_PID" | awk -v front="$JOB_PID" '$1 != front')
    assert_contains "$children" "$1"
    assert_lacks "$children" "$PASSWORD"
    assert_equal "$(find tmp -mindepth 1 -perm /077)" ""
    run -1 grep -rl --devices=skip "$PASSWORD" tmp
}

@test "passwords given as flags reach no child's arguments, file, log or table" {
    create_gated_table notes 10
    printf '#!/bin/sh\necho "$@" >>"%s"\nexec pg_dump "$@"\n' "$PWD/dump-arguments" >spy
    chmod +x spy
    gate_close
    job_start --source "$PGS_SOURCE" --target "$PGS_TARGET" --pg-dump "$PWD/spy" --jobs 2 \
        --log-level debug
    wait_until waiting_at_gate 1
    assert_job_is_discreet parallel
    gate_open
    wait_until slot_is_active
    assert_job_is_discreet pgs-ack
    assert_contains "$(find tmp -type p)" feedback
    job_stop
    assert_lacks "$(cat dump-arguments "$JOB_LOG")" "$PASSWORD"
    assert_lacks "$(pg_dump --schema pgs "$TARGET_URL")" "$PASSWORD"
    assert_equal "$(ls -A tmp)" ""
}

@test "streams hold no password, and --tee makes a private file" {
    create_table notes 10
    sync_job --tee changes
    source_sql "UPDATE notes SET pad = 'visible'"
    pgs-stream --until now >raw
    grep -q visible raw
    run -1 grep -l "$PASSWORD" changes raw
    assert_equal "$(stat -c %a changes)" 600
}

@test "a password is not repeated when its connection string is wrong" {
    for source in "postgresql://guarded:$PASSWORD@[::1" "postgresql://guarded:$PASSWORD%zz@127.0.0.1" \
        "password=x $PASSWORD" "password='$PASSWORD" "postgres:/guarded:$PASSWORD@127.0.0.1"; do
        run -2 sync_job --source "$source"
        assert_lacks "$output" "$PASSWORD"
    done
    run -2 sync_job --source "password='$PASSWORD" --target "host=$PWD/no-server" --timeout 1
    run -3 sync_job --source "${PGS_SOURCE/@/-not@}"
    assert_contains "$output" password
    assert_lacks "$output" "$PASSWORD"
    run -2 sync_job "--sorce=$PGS_SOURCE"
    assert_lacks "$output" "$PASSWORD"
    echo "{\"source\": \"password=$PASSWORD" >job.json
    run -2 sync_job --config job.json
    assert_lacks "$output" "$PASSWORD"
}

@test "a password file works" {
    create_table notes 10
    (umask 077 && echo "127.0.0.1:*:*:guarded:$PASSWORD" >pgpass)
    PGPASSFILE=$PWD/pgpass sync_job --source "$(cluster_url "$SOURCE_DIR" "$PGS_JOB" guarded)" \
        --target "$(cluster_url "$TARGET_DIR" "$PGS_JOB" guarded)"
    assert_same
}

@test "a row that is refused keeps its values out of the log, in the copy and in the stream" {
    source_sql "CREATE TABLE cards (id int PRIMARY KEY, pin text); INSERT INTO cards VALUES (1, 'hush')"
    target_sql "CREATE TABLE cards (id int PRIMARY KEY, pin int)"
    run -5 sync_job --log-level debug
    assert_contains "$output" cards
    assert_lacks "$output" hush
    target_sql "ALTER TABLE cards ALTER pin TYPE text"
    sync_job
    source_sql "INSERT INTO cards VALUES (2, 'hush')"
    for column in "pin int" "pin text CHECK (pin <> 'hush')" "pin text, ADD more int NOT NULL" \
        "pin json" "pin uuid[]"; do
        target_sql "TRUNCATE cards; ALTER TABLE cards DROP pin, DROP IF EXISTS more, ADD $column"
        run -5 sync_job --log-level debug
        assert_contains "$output" cards
        assert_lacks "$output" hush
    done
}

@test "under REPLICA IDENTITY FULL, a missing row is not printed as its own key" {
    source_sql "CREATE TABLE cards (pin text); ALTER TABLE cards REPLICA IDENTITY FULL;
                INSERT INTO cards VALUES ('hush')"
    sync_job
    target_sql "DELETE FROM cards"
    source_sql "DELETE FROM cards"
    run -5 sync_job
    assert_contains "$output" cards
    assert_lacks "$output" hush
}

@test "a key's password reaches no argument of pg_dump, and a user mapping stays behind" {
    create_table notes 10
    source_sql "CREATE FOREIGN DATA WRAPPER far; CREATE SERVER there FOREIGN DATA WRAPPER far;
        CREATE USER MAPPING FOR PUBLIC SERVER there OPTIONS (password '$PASSWORD')"
    printf '#!/bin/sh\necho "$@" >>"%s"\nexec pg_dump "$@"\n' "$PWD/dump-arguments" >spy
    chmod +x spy
    run -0 sync_job --source "$PGS_SOURCE?sslpassword=$PASSWORD" --pg-dump "$PWD/spy" --tee changes
    assert_contains "$output" "may hold a password"
    assert_contains "$(<dump-arguments)" --snapshot
    run -1 grep -l "$PASSWORD" dump-arguments changes
    assert_target "SELECT srvname, (SELECT count(*) FROM pg_user_mappings) FROM pg_foreign_server" 'there|0'
}
