#!/usr/bin/env bats
# Passwords, TLS and privileges. The job's roles get in only through TLS and SCRAM.

# bats file_tags=long

load faults

certificate() { # NAME
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
        -subj "/O=$1/CN=127.0.0.1" -keyout "$SERVERS/$1.key" -out "$SERVERS/$1.crt" 2>/dev/null
    cluster_own "$SERVERS/$1".*
}

setup_file() {
    servers_start
    certificate server
    certificate stranger
    local dir
    for dir in "$SOURCE_DIR" "$TARGET_DIR"; do
        cluster_set "$dir" ssl=on "ssl_cert_file=$SERVERS/server.crt" \
            "ssl_key_file=$SERVERS/server.key"
        printf '%s\n' "host all postgres 127.0.0.1/32 trust" \
            "hostssl all all 127.0.0.1/32 scram-sha-256" >"$dir/pg_hba.conf"
        cluster_ctl "$dir" restart
    done
}

# Print the SQL under a heading of the manual, for this test's database.
documented() { # HEADING
    awk -v heading="$1" '/^#/ { sub(/^#+ /, ""); wanted = $0 == heading }
        /^```/ { inside = $0 == "```sql"; next }
        wanted && inside { print; found = 1 }
        END { exit !found }' "$PROJECT/docs/privileges.md" | sed "s/\bshop\b/$PGS_JOB/"
}

secured() { # DIR ROLE
    echo "host=127.0.0.1 port=$(cluster_port "$1") dbname=$PGS_JOB user=$2 password=change-me" \
        "sslmode=verify-full sslrootcert=$SERVERS/server.crt channel_binding=require"
}

setup() {
    test_begin
    bank_create
    source_sql "CREATE ROLE app; ALTER TABLE accounts OWNER TO app;
        ALTER TABLE ledger OWNER TO app; ALTER TABLE totals OWNER TO app"
    documented "The source role" | source_sql
    documented "The target role" | target_sql
    if (($(server_major "$TARGET_URL") >= 15)); then
        documented "Version 15 and later" | target_sql
    else
        documented "Version 14" | target_sql
    fi
    PGS_SOURCE=$(secured "$SOURCE_DIR" pgs_reader)
    PGS_TARGET=$(secured "$TARGET_DIR" pgs_writer)
}

teardown() {
    test_end
    sql "$(cluster_url "$SOURCE_DIR")" "DROP DATABASE $PGS_JOB (FORCE); DROP ROLE pgs_reader, app"
    target_sql "DROP OWNED BY pgs_writer CASCADE; DROP ROLE pgs_writer"
}

use_given_publication() {
    documented "With a publication made for the job" | source_sql
    export PGS_PUBLICATION=for_pgs
}

let_job_create_tables() {
    documented "When pgs creates the tables" | target_sql
}

assert_encrypted() { # URL
    assert_equal "$(sql "$1" "SELECT bool_and(ssl) FROM pg_stat_ssl
        JOIN pg_stat_activity USING (pid) WHERE application_name LIKE 'pgs-%'")" t
}

whole_job() {
    bank_follow
    assert_encrypted "$SOURCE_URL"
    assert_encrypted "$TARGET_URL"
    assert_lacks "$(ps -o args= --sid "$JOB_PID")" change-me
    source_sql "BEGIN; TRUNCATE ledger; DELETE FROM accounts WHERE id > 400; COMMIT"
    deposit 100
    assert_recovers
    pgs resync public.ledger
    sync_job
    assert_same
    pgs cleanup --yes
    assert_no_slot
    assert_lacks "$(<"$JOB_LOG")" change-me
}

# Each spoils one connection in turn. A later keyword overrides an earlier one.
refused_on_either_side() { # KEYWORDS MESSAGE
    use_given_publication
    let_job_create_tables
    PGS_SOURCE="$PGS_SOURCE $1" run -3 pgs run
    assert_contains "$output" source "$2"
    assert_lacks "$output" retrying change-me not-this
    PGS_TARGET="$PGS_TARGET $1" run -3 pgs run
    assert_contains "$output" target "$2"
    assert_lacks "$output" retrying change-me not-this
    assert_no_slot
}

@test "the documented grants suffice for a given publication and existing tables" {
    use_given_publication
    target_sql "$BANK_TABLES"
    documented "When the tables exist" | target_sql
    whole_job
}

@test "the documented grants suffice for a job that makes its publication and its tables" {
    documented "When pgs makes the publication" | source_sql
    let_job_create_tables
    whole_job
}

@test "a wrong password is not retried" {
    refused_on_either_side password=not-this "password authentication failed"
}

@test "a certificate from an unknown authority is not retried" {
    refused_on_either_side "sslrootcert=$SERVERS/stranger.crt" "certificate verify failed"
}

@test "a certificate for another host is not retried" {
    refused_on_either_side "host=other.invalid hostaddr=127.0.0.1" "does not match host name"
}

@test "a certificate that only pg_dump rejects is not retried" {
    use_given_publication
    let_job_create_tables
    printf '#!/bin/sh\nexec pg_dump "$@" -d "%s"\n' \
        "$PGS_SOURCE sslrootcert=$SERVERS/stranger.crt" >dump
    chmod +x dump
    run -3 pgs run --pg-dump "$PWD/dump"
    assert_contains "$output" "certificate verify failed"
}

@test "a password that changes under a running job stops it at the next connection" {
    use_given_publication
    let_job_create_tables
    bank_follow
    source_sql "ALTER ROLE pgs_reader PASSWORD 'rotated'"
    terminate_backends "$SOURCE_URL"
    job_wait 3
    deposit
    PGS_SOURCE+=" password=rotated" sync_job
    assert_same
}
