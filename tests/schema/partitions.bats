#!/usr/bin/env bats
# Partitions that come, go and take over each other's rows, published by themselves or through a root.

load ../lib/harness
load churn

ROWS='SELECT tableoid::regclass::text, * FROM parted ORDER BY id'
PLACES="$ROWS; SELECT relname, parentrelid, pg_get_expr(relpartbound, oid)
    FROM pg_partition_tree('parted') JOIN pg_class ON oid = relid ORDER BY 1"
VIA_ROOT='WITH (publish_via_partition_root)'

setup() {
    test_begin
    seed_random
    source_sql "CREATE TABLE parted (id int PRIMARY KEY, a text) PARTITION BY RANGE (id);
        CREATE TABLE part_0 PARTITION OF parted FOR VALUES FROM (0) TO (10);
        CREATE TABLE part_d PARTITION OF parted DEFAULT;
        INSERT INTO parted SELECT generate_series(1, 90, 4)"
}

shuffle() { # [WHAT TO PUBLISH] [FLAG...]
    local flags=("${@:2}") round
    if (($# > 0)); then
        source_sql "CREATE PUBLICATION pub FOR $1"
        flags+=(--publication pub)
    fi
    sync_job "${flags[@]}"
    for ((round = 0; round < ROUNDS; round++)); do
        churn_once partitions "$round" "${flags[@]}"
        sync_job "${flags[@]}"
        assert_same "$PLACES"
        [[ ${1:-} == TABLE* ]] || assert_same
    done
    assert_churned
}

@test "at random, with the job's own publication" {
    shuffle
}

@test "at random, with the table published" {
    shuffle 'TABLE parted'
}

@test "at random, with the table published as a root" {
    shuffle "TABLE parted $VIA_ROOT"
}

@test "at random, with every root published" {
    shuffle "ALL TABLES $VIA_ROOT"
}

@test "follow: at random, with every root published" {
    shuffle "ALL TABLES $VIA_ROOT" --ddl follow
}

@test "rows move from the default partition to a new one, and only that is copied" {
    sync_job
    source_sql "INSERT INTO parted VALUES (50), (70); DELETE FROM parted WHERE id BETWEEN 70 AND 79;
        CREATE TABLE part_7 PARTITION OF parted FOR VALUES FROM (70) TO (80) PARTITION BY RANGE (id);
        CREATE TABLE part_7d PARTITION OF part_7 DEFAULT;
        CREATE TABLE part_5 (LIKE parted INCLUDING ALL);
        WITH moved AS (DELETE FROM parted WHERE id / 10 = 5 RETURNING *) INSERT INTO part_5 TABLE moved;
        ALTER TABLE parted ATTACH PARTITION part_5 FOR VALUES FROM (50) TO (60)"
    run -0 sync_job
    assert_equal "$(grep -o 'copying . table' <<<"$output")" 'copying 2 table'
    assert_same "$PLACES"
    assert_same "SELECT indexrelid::regclass::text, indisvalid FROM pg_index
        WHERE indrelid IN (SELECT relid FROM pg_partition_tree('parted')) ORDER BY 1"
}

@test "under a root, a detached partition costs a copy only if the default one has rows" {
    source_sql "TRUNCATE part_d; CREATE TABLE part_1 PARTITION OF parted FOR VALUES FROM (10) TO (20);
        CREATE PUBLICATION pub FOR TABLE parted $VIA_ROOT"
    sync_job --publication pub
    source_sql 'INSERT INTO parted VALUES (11); ALTER TABLE parted DETACH PARTITION part_1'
    run -0 sync_job
    assert_lacks "$output" copying
    assert_target 'SELECT id FROM part_1' 11
    source_sql 'ALTER TABLE parted DETACH PARTITION part_0; INSERT INTO parted VALUES (2)'
    sync_job
    assert_target "$ROWS" 'part_d|2|'
}

replace_first_partition() {
    source_sql 'DROP TABLE part_0; CREATE TABLE part_new PARTITION OF parted FOR VALUES FROM (0) TO (5);
        INSERT INTO parted VALUES (1), (2)'
    run -5 sync_job
    assert_contains "$output" 'would overlap partition "part_0"' 'Detach the partition'
    target_sql 'ALTER TABLE parted DETACH PARTITION part_0'
    sync_job
    assert_same "$PLACES"
}

@test "a dropped partition stays until it is in the way" {
    sync_job
    replace_first_partition
    assert_target 'SELECT id FROM part_0' $'1\n5\n9'
}

@test "under a root, no new row goes with a dropped partition that was in the way" {
    source_sql "CREATE PUBLICATION pub FOR TABLE parted $VIA_ROOT"
    sync_job --publication pub
    replace_first_partition
}
