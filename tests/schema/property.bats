#!/usr/bin/env bats
# Random DDL among random writes, with the job killed now and then. PGS_TEST_SEED and
# PGS_TEST_ROUNDS make other and longer runs.

load ../lib/harness
load schema

setup() {
    test_begin
    SEED=${PGS_TEST_SEED:-1}
    RANDOM=$SEED
    echo "seed $SEED"
    source_sql "CREATE TYPE mood AS ENUM ('1', '2');
        CREATE TABLE plain (id int PRIMARY KEY, a int, m mood);
        CREATE TABLE parted (id int PRIMARY KEY, a text) PARTITION BY RANGE (id);
        CREATE TABLE parted_0 PARTITION OF parted FOR VALUES FROM (0) TO (10);
        INSERT INTO plain SELECT g, g, '1' FROM generate_series(1, 20) g"
}

mutate() { # ROUND ADDITIVE
    psql -Xq -v ON_ERROR_STOP=1 -v seed=$((SEED * 1000 + $1)) -v steps=40 -v additive="$2" \
        -f "$PROJECT/tests/sql/random-ddl.sql" "$SOURCE_URL" 2>>statements >/dev/null
}

# Some rounds pile up as a backlog, and the others meet a running job, which is then killed.
churn() { # ADDITIVE FLAG...
    local additive=$1 round
    shift
    sync_job "$@"
    for ((round = 0; round < ${PGS_TEST_ROUNDS:-6}; round++)); do
        if ((RANDOM % 3 == 0)); then
            mutate "$round" "$additive"
        else
            job_start "$@"
            wait_until slot_is_active_or_job_is_over
            mutate "$round" "$additive"
            job_kill
        fi
    done
    assert_equal "$(grep -m 1 -A 2 '^pgs[a-z-]*: error:' "$JOB_LOG")" ''
    sync_job "$@"
    (($(grep -cE 'INFO: +(CREATE|ALTER|DROP)' statements) > 20))
}

slot_is_active_or_job_is_over() {
    slot_is_active || process_is_gone "$JOB_PID"
}

@test "follow: rows and schema end equal, with every table published" {
    source_sql 'CREATE PUBLICATION everything FOR ALL TABLES'
    churn false --ddl follow --publication everything
    assert_same
    assert_same_schema
}

@test "follow: rows and schema end equal, with partitions published through their roots" {
    source_sql 'CREATE PUBLICATION everything FOR ALL TABLES WITH (publish_via_partition_root)'
    churn false --ddl follow --publication everything
    assert_same
    assert_same_schema
}

@test "follow: rows and schema end equal, with the job's own publication" {
    churn false --ddl follow
    assert_same
    assert_same_schema
}

@test "follow: an archive replays to equal rows and an equal schema" {
    source_sql 'CREATE PUBLICATION everything FOR ALL TABLES'
    pgs capture archive --until now --ddl follow --publication everything
    for round in 1 2 3; do
        mutate "$round" false
        pgs capture archive --until now
        ((round == 1)) || pgs replay archive
    done
    assert_same
    assert_same_schema
}

@test "add: rows and columns end equal" {
    churn true
    assert_same "$COLUMNS_SQL"
    assert_same
}

@test "add: an archive replays to equal rows and columns" {
    source_sql 'CREATE PUBLICATION everything FOR ALL TABLES WITH (publish_via_partition_root)'
    pgs capture archive --until now --publication everything
    for round in 1 2 3; do
        mutate "$round" true
        pgs capture archive --until now
        ((round == 1)) || pgs replay archive
    done
    assert_same "$COLUMNS_SQL"
    assert_same
}
