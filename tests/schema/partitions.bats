#!/usr/bin/env bats
# Partitions that come, go and take over each other's rows, published by themselves or through a root.

# bats file_tags=long

load ../lib/harness
load parted

setup() {
    test_begin
    create_parted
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
}

stops_until_detached() {
    run -5 sync_job
    assert_contains "$output" 'would overlap partition "part_0"' 'Detach the partition'
    target_sql 'ALTER TABLE parted DETACH PARTITION part_0'
    sync_job
    assert_same "$PLACES"
}

@test "under a root, a dropped partition makes way for a new one" {
    source_sql "CREATE PUBLICATION pub FOR TABLE parted $VIA_ROOT"
    sync_job --publication pub
    replace_first_partition
    sync_job
    assert_same "$PLACES; SELECT to_regclass('part_0')"
}

@test "add: a dropped partition stays until it is in the way" {
    sync_job --ddl add
    replace_first_partition
    stops_until_detached
    assert_target 'SELECT id FROM part_0' $'1\n5\n9'
}

@test "add: under a root, no new row goes with a dropped partition that was in the way" {
    source_sql "CREATE PUBLICATION pub FOR TABLE parted $VIA_ROOT"
    sync_job --publication pub --ddl add
    replace_first_partition
    stops_until_detached
}

@test "under a root, a foreign key does not keep a partition attached while the root is copied" {
    source_sql "CREATE TABLE k (id int PRIMARY KEY REFERENCES parted); INSERT INTO k VALUES (1);
        CREATE PUBLICATION pub FOR TABLE parted, k $VIA_ROOT"
    sync_job --publication pub
    source_sql 'DELETE FROM k; ALTER TABLE parted DETACH PARTITION part_0; INSERT INTO parted VALUES (2)'
    run -0 sync_job
    assert_contains "$output" 'part_0 is detached as its root is copied'
    assert_same "$PLACES"
}

@test "add: a new partition gets the columns and checks that only the target's parent still has" {
    source_sql 'ALTER TABLE parted ADD b int, ADD CONSTRAINT positive CHECK (id > 0)'
    sync_job --ddl add
    source_sql "ALTER TABLE parted DROP b, DROP CONSTRAINT positive;
        CREATE TABLE part_x PARTITION OF parted FOR VALUES FROM (100) TO (110); INSERT INTO parted VALUES (101)"
    sync_job
    assert_target 'SELECT tableoid::regclass FROM parted WHERE id = 101' part_x
}

@test "a first partition fits a parent whose column has had another type since it came" {
    sync_job
    source_sql 'CREATE TABLE bare (id int PRIMARY KEY, a int) PARTITION BY RANGE (id)'
    target_sql 'CREATE TABLE bare (id int PRIMARY KEY, a int) PARTITION BY RANGE (id)'
    sync_job
    source_sql 'ALTER TABLE bare ALTER a TYPE bigint'
    sync_job
    source_sql 'CREATE TABLE bare_0 PARTITION OF bare DEFAULT; INSERT INTO bare VALUES (1, 5000000000)'
    sync_job
    assert_same 'TABLE bare'
}

@test "under a root, a target that is not partitioned takes a new partition's rows" {
    source_sql "CREATE PUBLICATION pub FOR TABLE parted $VIA_ROOT"
    target_sql 'CREATE TABLE parted (id int PRIMARY KEY, a text)'
    sync_job --publication pub
    source_sql 'CREATE TABLE part_x PARTITION OF parted FOR VALUES FROM (100) TO (110); INSERT INTO parted VALUES (101)'
    run -0 sync_job
    assert_lacks "$output" copying
    assert_same 'TABLE parted ORDER BY id'
    source_sql 'CREATE INDEX ON parted (a); ALTER TABLE parted ADD b int; DROP TABLE part_x'
    sync_job
    assert_same 'TABLE parted ORDER BY id'
    source_sql 'ALTER TABLE parted DETACH PARTITION part_0'
    sync_job
    assert_same 'TABLE parted ORDER BY id'
}

@test "stop: the SQL for a new partition runs" {
    source_sql "CREATE PUBLICATION pub FOR TABLE parted $VIA_ROOT"
    sync_job --publication pub --ddl stop
    source_sql 'CREATE TABLE part_x PARTITION OF parted FOR VALUES FROM (100) TO (110)'
    run -5 sync_job
    target_sql "${output##*then run again: }"
    sync_job
    assert_same "$PLACES"
}

@test "a replay that lacks a root's copy stops with the default partition's rows in place" {
    source_sql "CREATE PUBLICATION pub FOR TABLE parted $VIA_ROOT"
    pgs capture archive --until now --publication pub
    source_sql 'DELETE FROM parted WHERE id / 10 = 5; CREATE TABLE part_5 PARTITION OF parted FOR VALUES FROM (50) TO (60)'
    pgs capture archive --until now
    run -5 pgs replay archive
    assert_target 'SELECT id FROM parted WHERE id = 89' 89
}

@test "add: a foreign key that only the target still has stops a detach" {
    source_sql 'CREATE TABLE k (id int PRIMARY KEY CONSTRAINT refers REFERENCES parted); INSERT INTO k VALUES (1)'
    sync_job --ddl add
    source_sql 'ALTER TABLE k DROP CONSTRAINT refers; ALTER TABLE parted DETACH PARTITION part_0'
    run -5 sync_job
    assert_contains "$output" 'the parent of "part_0"' 'foreign key'
    target_sql 'ALTER TABLE k DROP CONSTRAINT refers'
    sync_job
    assert_same "$PLACES"
}

@test "cutover stops at partitions that only one side has attached" {
    sync_job
    target_sql 'ALTER TABLE parted DETACH PARTITION part_d;
        CREATE TABLE part_x PARTITION OF parted FOR VALUES FROM (100) TO (110)'
    run -5 pgs cutover --quiet-time 10ms
    assert_contains "$output" 'ALTER TABLE public.parted ATTACH PARTITION public.part_d DEFAULT;' \
        'ALTER TABLE public.parted DETACH PARTITION public.part_x;'
}

rename_beside_new_partition() {
    source_sql "ALTER TABLE parted RENAME a TO b;
        CREATE TABLE part_x PARTITION OF parted FOR VALUES FROM (100) TO (110); INSERT INTO parted VALUES (101)"
    run -5 sync_job
    assert_equal "$(grep -o 'ALTER TABLE .*;' <<<"$output")" \
        'ALTER TABLE public.parted RENAME COLUMN a TO "b";'
    target_sql 'ALTER TABLE parted RENAME a TO b'
    sync_job
    assert_same "$PLACES"
}

@test "add: a new partition waits for a rename, whose SQL names only the parent" {
    sync_job --ddl add
    rename_beside_new_partition
}

@test "add: under a root, a new partition waits for a rename" {
    source_sql "CREATE PUBLICATION pub FOR TABLE parted $VIA_ROOT"
    sync_job --publication pub --ddl add
    rename_beside_new_partition
}

@test "under a root, a partition that is attached anew just after a reading stays attached" {
    source_sql "CREATE PUBLICATION pub FOR ALL TABLES $VIA_ROOT; CREATE TABLE other (id int PRIMARY KEY)"
    sync_job --publication pub
    transaction_begin "$SOURCE_URL" "INSERT INTO other VALUES (1)"
    background "$PROJECT/run-pipeline.sh" resync parted </dev/null >>"$JOB_LOG" 2>&1
    local resync=$BACKGROUND_PID
    wait_until job_logged 'the slot is waiting'
    transaction_end "ALTER TABLE parted DETACH PARTITION part_0;
        ALTER TABLE parted ATTACH PARTITION part_0 FOR VALUES FROM (0) TO (10); COMMIT"
    background_wait "$resync"
    sync_job
    assert_same "$PLACES"
}
