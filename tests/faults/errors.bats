#!/usr/bin/env bats
# Errors are sorted and shown by their codes, not their words. These servers speak German.

load ../lib/harness

setup_file() {
    LOCALES=$(cluster_tempdir)
    localedef -i de_DE -f UTF-8 "$LOCALES/de_DE.UTF-8"
    export LOCALES LOCPATH=$LOCALES
    servers_start lc_messages=de_DE.UTF-8
}

teardown_file() {
    servers_stop
    rm -rf "$LOCALES"
}

setup() {
    test_begin
    source_sql "CREATE TABLE cards (id int PRIMARY KEY, pin text)"
}

assert_value_is_withheld() { # SQLSTATE
    run -5 sync_job --log-level debug
    # shellcheck disable=SC2154 # set by bats
    assert_contains "$output" cards "SQLSTATE $1"
    assert_lacks "$output $(target_sql "TABLE pgs.job")" hush
}

@test "no message that holds a value reaches the log or the job's state, whatever its class" {
    source_sql "INSERT INTO cards VALUES (1, 'hush hush')"
    target_sql "CREATE TABLE cards (id int PRIMARY KEY, pin int)"
    assert_value_is_withheld 22P02
    target_sql "ALTER TABLE cards ALTER pin TYPE text;
        CREATE FUNCTION run(text) RETURNS boolean LANGUAGE plpgsql
            AS \$\$ BEGIN EXECUTE 'SELECT ' || quote_ident(\$1); RETURN true; END \$\$;
        CREATE FUNCTION tell(text) RETURNS boolean LANGUAGE plpgsql
            AS \$\$ BEGIN RAISE WARNING '%', \$1; ASSERT false, \$1; END \$\$"
    sync_job

    source_sql "INSERT INTO cards VALUES (2, 'hush hush'), (3, 'hush hush')"
    while read -r state column; do
        target_sql "TRUNCATE cards; ALTER TABLE cards DROP pin, ADD pin $column"
        assert_value_is_withheld "$state"
    done <<'COLUMNS'
22P02 int
42601 tsquery
42601 text CHECK (pin::tsquery IS NULL)
42703 text CHECK (public.run(pin))
P0004 text CHECK (public.tell(pin))
COLUMNS
}

@test "a refusal is not retried, in any language" {
    target_sql "CREATE ROLE barred"
    run -3 sync_job --target "$(cluster_url "$TARGET_DIR" "$PGS_JOB" barred)"
    assert_lacks "$output" retrying
    run -3 sync_job --source "$(cluster_url "$SOURCE_DIR" absent)"
    assert_lacks "$output" retrying

    # In Russian even FATAL is translated.
    localedef -i ru_RU -f UTF-8 "$LOCALES/ru_RU.UTF-8"
    cluster_start "$SERVERS/russian" "$TARGET_BIN" lc_messages=ru_RU.UTF-8 fsync=off
    run -3 sync_job --target "$(cluster_url "$SERVERS/russian" absent)" --timeout 2
    assert_lacks "$output" retrying
}

@test "a passing fault is retried, whatever its host or role is called" {
    target_sql "CREATE ROLE authentication_certificate LOGIN CONNECTION LIMIT 0"
    for target in "$(cluster_url "$TARGET_DIR" "$PGS_JOB" authentication_certificate)" \
        "host='$PWD/invalid certificate authentication'"; do
        run -1 sync_job --target "$target" --timeout 1
        assert_contains "$output" retrying
    done

    # A server that is not yet a standby may become one.
    run -1 sync_job --target "$TARGET_URL?target_session_attrs=standby" --timeout 1
    assert_contains "$output" retrying
}

@test "a bad option is bad usage, and TLS that the server lacks is not retried" {
    for option in sslmode=sometimes port=many connect_timeout=soon service=absent; do
        run -2 sync_job --target "$TARGET_URL?$option"
    done
    run -3 sync_job --target "$TARGET_URL?sslmode=require"
}

@test "a limit that is set too low is not retried" {
    source_sql "INSERT INTO cards SELECT n, n FROM generate_series(1, 20000) n"
    target_sql "ALTER DATABASE $PGS_JOB SET temp_file_limit = 0;
        ALTER DATABASE $PGS_JOB SET maintenance_work_mem = '1MB';
        ALTER DATABASE $PGS_JOB SET work_mem = '64kB'"
    source_sql "CREATE INDEX ON cards (repeat(pin, 40))"
    run -5 sync_job
    assert_contains "$output" temp_file_limit
    assert_lacks "$output" retrying
}
