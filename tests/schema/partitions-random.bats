#!/usr/bin/env bats
# Random changes to partitions among random writes, with the job killed now and then.

load ../lib/harness
load churn
load parted

setup() {
    test_begin
    seed_random
    create_parted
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
    assert_job_had_no_error
    (($(grep -cE '(CREATE|ALTER|DROP) ' statements) > 2 * ROUNDS))
}

@test "with the job's own publication" {
    shuffle
}

# bats test_tags=long
@test "with the table published" {
    shuffle 'TABLE parted'
}

# bats test_tags=long
@test "with the table published as a root" {
    shuffle "TABLE parted $VIA_ROOT"
}

@test "with every root published" {
    shuffle "ALL TABLES $VIA_ROOT"
}

# bats test_tags=long
@test "add: with the table published" {
    shuffle 'TABLE parted' --ddl add
}

# bats test_tags=long
@test "add: with every root published" {
    shuffle "ALL TABLES $VIA_ROOT" --ddl add
}

# bats test_tags=long
@test "follow: with every root published" {
    shuffle "ALL TABLES $VIA_ROOT" --ddl follow
}
