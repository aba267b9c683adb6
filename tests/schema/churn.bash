# shellcheck shell=bash
# Random changes on the source. PGS_TEST_SEED and PGS_TEST_ROUNDS make other and longer runs.

ROUNDS=${PGS_TEST_ROUNDS:-6}

seed_random() {
    SEED=${PGS_TEST_SEED:-1}
    RANDOM=$SEED
    echo "seed $SEED"
}

create_churned() {
    source_sql "CREATE TYPE mood AS ENUM ('1', '2');
        CREATE TABLE plain (id int PRIMARY KEY, a int, m mood);
        CREATE TABLE parted (id int PRIMARY KEY, a text) PARTITION BY RANGE (id);
        CREATE TABLE parted_0 PARTITION OF parted FOR VALUES FROM (0) TO (10);
        INSERT INTO plain SELECT g, g, '1' FROM generate_series(1, 20) g"
}

mutate() { # ddl|additions|partitions ROUND
    local script=$1 additive=false
    [[ $1 != additions ]] || script=ddl additive=true
    psql -Xq -v ON_ERROR_STOP=1 -v seed=$((SEED * 1000 + $2)) -v steps=40 -v additive=$additive \
        -f "$PROJECT/tests/sql/random-$script.sql" "$SOURCE_URL" 2>>statements >/dev/null
}

# Some rounds make a backlog, and the others meet a running job, which is then killed.
churn_once() { # KIND ROUND FLAG...
    if ((RANDOM % 3 == 0)); then
        mutate "$1" "$2"
    else
        job_start "${@:3}"
        wait_until slot_is_active_or_job_is_over
        mutate "$1" "$2"
        job_kill
    fi
}

churn() { # KIND FLAG...
    local round
    sync_job "${@:2}"
    for ((round = 0; round < ROUNDS; round++)); do
        churn_once "$1" "$round" "${@:2}"
    done
    assert_job_had_no_error
    sync_job "${@:2}"
    (($(grep -cE 'INFO: +(CREATE|ALTER|DROP)' statements) > 20))
}

assert_job_had_no_error() {
    assert_equal "$(grep -s -m 1 -A 2 '^pgs[a-z-]*: error:' "$JOB_LOG")" ''
}

slot_is_active_or_job_is_over() {
    slot_is_active || process_is_gone "$JOB_PID"
}
