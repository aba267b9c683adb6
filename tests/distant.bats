#!/usr/bin/env bats
# A target that is a long way off.

load lib/harness

go_far() {
    local port
    port=$(cluster_port "$TARGET_DIR")
    background "$PROJECT/tests/lib/slow-link" "$port" >link.log
    wait_until test -s link.log
    export PGS_TARGET
    PGS_TARGET=${TARGET_URL/:$port/:$(head -n 1 link.log)}
}

assert_batch_size() { # SIZE [FLAG...]
    job_start "${@:2}"
    wait_until slot_is_active
    grep -qzx "PGS_BATCH_SIZE=$1" "/proc/$(stage_pid pgs-batch)/environ"
    job_stop
}

@test "a distant target gets larger batches, unless their size is given" {
    source_sql 'CREATE TABLE notes (id int PRIMARY KEY)'
    sync_job
    go_far
    assert_batch_size 4MB
    assert_batch_size 1MB --batch-size 1MB
}

@test "the first changes to a hundred tables cost no round trip for each" {
    source_sql "SELECT format('CREATE TABLE t%s (id int PRIMARY KEY)', n)
        FROM generate_series(1, 100) n \gexec"
    sync_job
    source_sql "BEGIN; SELECT format('INSERT INTO t%s VALUES (1)', n)
        FROM generate_series(1, 100) n \gexec
        COMMIT"
    go_far
    sync_job
    assert_same

    trips=$(grep -c 'round trip' link.log)
    ((trips > 20 && trips < 150)) || fail "$trips round trips"
}
