#!/usr/bin/env bats
# The schema that a first copy brings with it.

# bats file_tags=long

load lib/harness

setup() {
    test_begin
    source_sql <"$PROJECT/tests/sql/every-object.sql"
}

schema_of() { # URL [PG_DUMP_OPTION...]
    pg_dump --schema-only --exclude-schema pgs --no-publications --no-subscriptions "${@:2}" "$1" |
        grep -vE '^(-- Dumped from|\\(un)?restrict [[:alnum:]]{20})'
}

assert_same_schema() { # [PG_DUMP_OPTION...]
    if (($(server_major "$SOURCE_URL") != $(server_major "$TARGET_URL"))); then
        skip "servers of different versions print their schemas differently"
    fi
    schema_of "$SOURCE_URL" "$@" >source.sql
    schema_of "$TARGET_URL" "$@" >target.sql
    diff source.sql target.sql
}

@test "the whole schema arrives" {
    sync_job --jobs 2
    assert_same
    assert_same_schema
}

@test "the whole schema arrives through the single pipe too" {
    pgs-snapshot | pgs-apply
    assert_same
    assert_same_schema
}

@test "publications and subscriptions stay behind" {
    source_sql "CREATE PUBLICATION theirs FOR TABLE rooms; COMMENT ON PUBLICATION theirs IS 'theirs';
                CREATE SUBSCRIPTION feed CONNECTION 'host=/nonexistent' PUBLICATION p WITH (connect = false)"
    sync_job
    assert_target "SELECT (SELECT count(*) FROM pg_publication), count(*) FROM pg_subscription" '0|0'
}

@test "a subset of tables brings what it depends on, and no other table" {
    sync_job --tables shop.orders
    assert_same "TABLE shop.orders"
    assert_target "SELECT tablename FROM pg_tables WHERE schemaname IN ('shop', 'public')" orders
    assert_target "SELECT count(*) FROM pg_indexes WHERE tablename = 'orders'" 3
    assert_target "INSERT INTO shop.orders (id, ticket) VALUES (9, 9) RETURNING code, note" \
        "c;9|stamped; 'once'"
}

@test "a subset keeps its partitions, and the foreign keys within it" {
    sync_job --tables shop.visits,shop.customers
    assert_same "TABLE shop.customers; TABLE shop.visits_2020; TABLE shop.visits_rest"
    assert_same_schema --table 'shop.visits*' --table shop.customers
}

@test "a partition or a child can be chosen without its parent" {
    sync_job --tables shop.visits_2020,public.suites
    source_sql "UPDATE suites SET beds = 4; INSERT INTO shop.visits VALUES ('2020-06-06', 1), ('2025-01-01', 1)"
    sync_job --tables shop.visits_2020,public.suites
    assert_same "TABLE shop.visits_2020 ORDER BY day; TABLE suites"
}

@test "tables that are already on the target are used, and the others made" {
    source_sql "CREATE TABLE there (id int PRIMARY KEY); INSERT INTO there VALUES (1)"
    target_sql "CREATE SCHEMA shop; CREATE EXTENSION btree_gist;
                CREATE TABLE there (id int PRIMARY KEY, own text DEFAULT 'kept')"
    sync_job
    assert_target "TABLE there" '1|kept'
    assert_same "TABLE shop.orders; TABLE shop.spending"
}

@test "owners and grants arrive where the roles exist" {
    roles='CREATE ROLE "Shop Owner"; CREATE ROLE clerk'
    target_sql "$roles"
    source_sql "$roles"';
        ALTER SCHEMA shop OWNER TO "Shop Owner";
        ALTER TABLE shop.orders OWNER TO "Shop Owner";
        GRANT SELECT, UPDATE (note) ON shop.orders TO clerk WITH GRANT OPTION;
        REVOKE EXECUTE ON FUNCTION "Tools".code FROM PUBLIC;
        ALTER DEFAULT PRIVILEGES IN SCHEMA shop GRANT SELECT ON TABLES TO clerk'
    sync_job
    assert_same_schema
}

@test "roles that the target lacks are named, and cost only their own grants" {
    target_sql "CREATE ROLE present"
    source_sql "CREATE ROLE present; CREATE ROLE absent_owner; CREATE ROLE absent_reader;
                ALTER TABLE rooms OWNER TO absent_owner;
                GRANT SELECT ON shop.orders TO absent_reader, present"
    run -0 sync_job --ddl add
    assert_contains "$output" absent_owner absent_reader
    assert_same
    assert_target "SELECT has_table_privilege('present', 'shop.orders', 'SELECT')" t
}
