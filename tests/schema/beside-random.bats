#!/usr/bin/env bats
# Random DDL, writes and resyncs under a job that keeps running, so that copies go beside its stream.

load ../lib/harness
load schema
load churn
load parted

setup() {
    test_begin
    seed_random
}

has_settled() {
    process_is_gone "$JOB_PID" || {
        target_returns "SELECT bool_and(state = 'current') AND NOT EXISTS (TABLE pgs.step)
            FROM pgs.relation" t && sides_are_same
    }
}

assert_settles() {
    wait_until has_settled ||
        fail "$(target_sql "SELECT table_name, state FROM pgs.relation WHERE state <> 'current';
            SELECT phase, object FROM pgs.step"; assert_same 2>&1)"
}

# The table may be gone by the time that it is asked for.
resync_any() {
    local table
    table=$(source_sql "SELECT format('%I.%I', schemaname, tablename) FROM pg_publication_tables
        ORDER BY md5(tablename || $RANDOM) LIMIT 1")
    background pgs-resync "$table" </dev/null &>/dev/null
}

churn_running() { # KIND FLAG...
    local round
    job_start "${@:2}"
    wait_until slot_is_active
    for ((round = 0; round < ROUNDS; round++)); do
        resync_any
        sleep "0.$((RANDOM % 4))"
        mutate "$1" "$round"
        job_nudge
        ((RANDOM % 2)) || assert_settles
    done
    assert_settles
    assert_job_had_no_error
    job_stop
    sync_job "${@:2}"
    assert_same
}

@test "rows and schema end equal" {
    create_churned
    churn_running ddl
    assert_same_schema
}

# bats test_tags=long
@test "rows and schema end equal, with every root published" {
    create_churned
    source_sql "CREATE PUBLICATION pub FOR ALL TABLES $VIA_ROOT"
    churn_running ddl --publication pub
    assert_same_schema
}

# bats test_tags=long
@test "follow: rows and schema end equal" {
    create_churned
    churn_running ddl --ddl follow
    assert_same_schema
}

# bats test_tags=long
@test "add: rows and columns end equal" {
    create_churned
    churn_running additions --ddl add
    assert_same "$COLUMNS_SQL"
}

@test "partitions come and go, with the job's own publication" {
    create_parted
    churn_running partitions
    assert_same "$PLACES"
}

# bats test_tags=long
@test "follow: rows and schema end equal, with every root published" {
    create_churned
    source_sql "CREATE PUBLICATION pub FOR ALL TABLES $VIA_ROOT"
    churn_running ddl --ddl follow --publication pub
    assert_same_schema
}

# bats test_tags=long
@test "partitions come and go, with every root published" {
    create_parted
    source_sql "CREATE PUBLICATION pub FOR ALL TABLES $VIA_ROOT"
    churn_running partitions --publication pub
    assert_same "$PLACES"
}
