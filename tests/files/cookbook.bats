#!/usr/bin/env bats
# The examples of docs/cookbook.md, and the rules of docs/filter.md, as they are printed.

load files
load ../lib/sshd

setup() {
    test_begin
    source_sql "CREATE TABLE users (id int PRIMARY KEY, email text);
        INSERT INTO users VALUES (1, 'ann@example.com'), (2, 'bob@example.com')"
    mkdir bin
    ln -s "$PROJECT/run-pipeline.sh" bin/pgs
    PATH=$PWD/bin:$PATH
}

example() { # PAGE HEADING: print the first block of code under it
    awk -v heading="## $2" '
        $0 == heading      { found = 1 }
        found && /^```/    { if (inside++) exit; next }
        inside             { print }
        END                { exit !inside }' "$PROJECT/docs/$1"
}

# The source gets a write between the copy and the changes, wherever the example has a FIFO.
follow_recipe() { # HEADING
    local script
    script=$(example cookbook.md "$1")
    # shellcheck disable=SC2016 # the inner shell expands it
    timeout 120 bash -euo pipefail -c '
        mkfifo() { psql -Xq "$PGS_SOURCE" -c "INSERT INTO users VALUES (3)"; command mkfifo "$@"; }
        '"$script"
}

target_file() { # FILE
    jq -n --arg url "$TARGET_URL" '{target: $url}' >"$1"
}

assert_confirmed() {
    assert_same
    assert_target "SELECT count(*) FROM users" 3
    assert_target "SELECT position FROM pgs.job" "$(slot_position)"
}

@test "every recipe has a test" {
    grep '^## ' "$PROJECT/docs/cookbook.md" | while read -r _ heading; do
        grep -qF "follow_recipe \"$heading\"" "$BATS_TEST_FILENAME" || fail "untested: $heading"
    done
}

@test "the whole job by hand" {
    follow_recipe "The whole job by hand"
    assert_confirmed
}

@test "stages joined over ssh" {
    sshd_start replica
    target_file replica/target.json
    PGS_TARGET='' follow_recipe "Stages joined over ssh"
    assert_confirmed
    assert_equal "$(grep -c 'Accepted publickey' replica.log)" 2
}

@test "a target that cannot hold up the source" {
    follow_recipe "A target that cannot hold up the source"
    assert_same
}

@test "back to just before a mistake" {
    follow_recipe "Back to just before a mistake"
    assert_source "SELECT count(*) FROM users" 0
    assert_target "SELECT count(*) FROM users" 2
}

@test "a masked copy of an archive" {
    follow_recipe "A masked copy of an archive"
    assert_target "SELECT count(*) FROM users WHERE email ~ '^[0-9a-f]{32}$'" 2
}

@test "two targets and an archive from one slot" {
    east=$TARGET_URL
    target_file east.json
    target_renew
    target_file west.json
    follow_recipe "Two targets and an archive from one slot"
    assert_same
    TARGET_URL=$east assert_same
}

@test "a look at what is waiting" {
    run -0 follow_recipe "A look at what is waiting"
    assert_contains "$output" "update public.users: id='1' email='new@example.com'"
    sync_job
    assert_same
}

@test "the rules in the filter's manual" {
    source_sql "ALTER TABLE users ADD password text, ADD name text DEFAULT 'Ann', ADD phone text,
            ADD nickname text;
        CREATE SCHEMA audit; CREATE TABLE audit.log (line text);
        CREATE SCHEMA sales; CREATE TABLE sales.orders (id int PRIMARY KEY)"
    example filter.md Rules >rules.json
    PGS_MASK_KEY=a-key-that-is-long-enough sync_job --filter rules.json
    assert_target "SELECT DISTINCT name, length(email), (SELECT count(*) FROM shop.orders),
        to_regclass('audit.log') FROM people" "Anonymous|32|0|"
}

@test "from a feed to Parquet" {
    command -v duckdb >/dev/null || skip "DuckDB is not installed"
    follow_recipe "From a feed to Parquet"
    source_sql "TRUNCATE users; INSERT INTO users SELECT n, 'old' FROM generate_series(2, 5) n;
        UPDATE users SET id = 9, email = 'moved' WHERE id = 3; UPDATE users SET email = NULL WHERE id = 4;
        DELETE FROM users WHERE id = 5"
    follow_recipe "From a feed to Parquet"
    assert_equal "$(duckdb -list -noheader -nullvalue '' -c "FROM 'users.parquet' ORDER BY id")" \
        "$(source_sql 'TABLE users ORDER BY id')"
}
