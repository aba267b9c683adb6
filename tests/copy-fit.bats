#!/usr/bin/env bats
# A first copy whose schema meets what the target has already, or what the source is set to.

load lib/harness

INDEXES="SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1"

refused_for_name() { # DEFINITION NAME
    local definition="CREATE TABLE \"new orders\" ($1"
    source_sql "DROP TABLE IF EXISTS \"new orders\"; $definition"
    target_sql "$definition; ALTER TABLE \"new orders\" RENAME TO old"
    run -3 sync_job
    assert_contains "$output" "needs the name \"public.$2\", which on the target belongs to public.old"
    assert_no_slot
    target_sql "DROP TABLE old"
}

@test "a table is not created without a key, an index or a sequence whose name is taken" {
    local full='ALTER TABLE "new orders" REPLICA IDENTITY FULL'
    refused_for_name "id int PRIMARY KEY)" "new orders_pkey"
    refused_for_name "id int); $full; CREATE INDEX by_id ON \"new orders\" (id)" by_id
    refused_for_name "id serial); $full" "new orders_id_seq"
    refused_for_name "id int GENERATED ALWAYS AS IDENTITY); $full" "new orders_id_seq"
}

@test "a sequence that stands alone on the target is used" {
    source_sql "CREATE TABLE orders (id serial PRIMARY KEY)"
    target_sql "CREATE SEQUENCE orders_id_seq START 7"
    sync_job
    assert_target "INSERT INTO orders DEFAULT VALUES RETURNING id" 7
}

@test "cleanup, and then a new job, say that a copy which was given up has left no keys" {
    source_sql "CREATE TABLE notes (id int PRIMARY KEY CHECK (current_setting('application_name') <> 'pgs-apply'));
                INSERT INTO notes VALUES (1)"
    run -5 sync_job
    run -0 pgs cleanup --yes
    assert_contains "$output" "1 of its indexes, constraints and triggers" "Drop the tables"
    target_sql "ALTER TABLE notes DROP CONSTRAINT notes_check"
    run -0 sync_job
    assert_contains "$output" 'table "public.notes" has a key on the source, and no index on the target'
    run -0 pgs cleanup --yes
    assert_lacks "$output" "not finished"
}

@test "a partition is created under a parent that the target has already" {
    local parent="CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id); CREATE INDEX ON p (v)"
    source_sql "$parent; CREATE TABLE p1 PARTITION OF p DEFAULT; INSERT INTO p VALUES (1, 'one')"
    target_sql "$parent"
    sync_job
    assert_target "TABLE p" '1|one'
    assert_same "$INDEXES"
}

@test "a column that the root's column list leaves out may be NULL in its partitions" {
    (($(server_major "$SOURCE_URL") >= 15)) || skip "column lists need 15"
    source_sql "CREATE TABLE p (id int PRIMARY KEY, secret text NOT NULL) PARTITION BY RANGE (id);
                CREATE TABLE p1 PARTITION OF p DEFAULT; INSERT INTO p VALUES (1, 's');
                CREATE PUBLICATION mine FOR TABLE p (id) WITH (publish_via_partition_root)"
    sync_job --publication mine
    assert_target "TABLE p1" '1|'
}

@test "backslashes in the schema arrive unchanged, whatever the source's strings are set to" {
    source_sql <<'SQL'
CREATE TABLE paths (id int PRIMARY KEY, path text DEFAULT 'a\b',
                    unix text GENERATED ALWAYS AS (replace(path, '\', '/')) STORED);
INSERT INTO paths VALUES (1);
ALTER DATABASE :"DBNAME" SET standard_conforming_strings = off;
SQL
    sync_job
    assert_target "INSERT INTO paths VALUES (2); TABLE paths" $'1|a\\b|a/b\n2|a\\b|a/b'
}

@test "a function that needs some session's own search_path is named as the cause" {
    source_sql "CREATE SCHEMA aside; SET search_path = public, aside;
                CREATE FUNCTION aside.inner_one() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
                CREATE FUNCTION outer_one() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN inner_one(); END';
                CREATE TABLE notes (id int PRIMARY KEY CHECK (id = outer_one())); INSERT INTO notes VALUES (1)"
    run -5 sync_job
    assert_contains "$output" "SET search_path"
    target_sql "ALTER FUNCTION outer_one SET search_path = aside"
    sync_job
    assert_same
}

@test "a step that a rename has outdated names its row, and runs once that is corrected" {
    source_sql "CREATE TABLE z (id int PRIMARY KEY CHECK (current_setting('application_name') <> 'pgs-apply'));
                INSERT INTO z VALUES (1)"
    run -5 sync_job
    source_sql "ALTER TABLE z DROP CONSTRAINT z_check; ALTER TABLE z RENAME TO y"
    target_sql "ALTER TABLE z DROP CONSTRAINT z_check; ALTER TABLE z RENAME TO y"
    run -5 sync_job
    [[ $output =~ under\ id\ ([0-9]+) ]]
    target_sql "UPDATE pgs.step SET sql = replace(sql, 'public.z', 'public.y') WHERE id = ${BASH_REMATCH[1]}"
    sync_job
    assert_same
    assert_same "$INDEXES"
}
