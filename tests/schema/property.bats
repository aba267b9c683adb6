#!/usr/bin/env bats
# Random DDL among random writes, with the job killed now and then.

load ../lib/harness
load schema
load churn

setup() {
    test_begin
    seed_random
    create_churned
}

@test "rows and schema end equal, with the job's own publication" {
    churn ddl
    assert_same
    assert_same_schema
}

# bats test_tags=long
@test "rows and schema end equal, with every table published" {
    source_sql 'CREATE PUBLICATION everything FOR ALL TABLES'
    churn ddl --publication everything
    assert_same
    assert_same_schema
}

# bats test_tags=long
@test "rows and schema end equal, with partitions published through their roots" {
    source_sql 'CREATE PUBLICATION everything FOR ALL TABLES WITH (publish_via_partition_root)'
    churn ddl --publication everything
    assert_same
    assert_same_schema
}

@test "an archive replays to equal rows and an equal schema" {
    pgs capture archive --until now
    for round in 1 2 3; do
        mutate ddl "$round"
        pgs capture archive --until now
        ((round == 1)) || pgs replay archive
    done
    assert_same
    assert_same_schema
}

# bats test_tags=long
@test "follow: rows and schema end equal, with every table published" {
    source_sql 'CREATE PUBLICATION everything FOR ALL TABLES'
    churn ddl --ddl follow --publication everything
    assert_same
    assert_same_schema
}

# bats test_tags=long
@test "follow: rows and schema end equal, with partitions published through their roots" {
    source_sql 'CREATE PUBLICATION everything FOR ALL TABLES WITH (publish_via_partition_root)'
    churn ddl --ddl follow --publication everything
    assert_same
    assert_same_schema
}

@test "follow: rows and schema end equal, with the job's own publication" {
    churn ddl --ddl follow
    assert_same
    assert_same_schema
}

# bats test_tags=long
@test "follow: an archive replays to equal rows and an equal schema" {
    source_sql 'CREATE PUBLICATION everything FOR ALL TABLES'
    pgs capture archive --until now --ddl follow --publication everything
    for round in 1 2 3; do
        mutate ddl "$round"
        pgs capture archive --until now
        ((round == 1)) || pgs replay archive
    done
    assert_same
    assert_same_schema
}

@test "add: rows and columns end equal" {
    churn additions --ddl add
    assert_same "$COLUMNS_SQL"
    assert_same
}

@test "add: an archive replays to equal rows and columns" {
    source_sql 'CREATE PUBLICATION everything FOR ALL TABLES WITH (publish_via_partition_root)'
    pgs capture archive --until now --ddl add --publication everything
    for round in 1 2 3; do
        mutate additions "$round"
        pgs capture archive --until now
        ((round == 1)) || pgs replay archive
    done
    assert_same "$COLUMNS_SQL"
    assert_same
}
