#!/usr/bin/env bats
# JSON to stdout and to a command, and what each confirms.

load ../lib/harness
load lib

nothing_is_left() {
    source_returns "SELECT count(*) FROM pg_replication_slots" 0 &&
        source_returns "SELECT count(*) FROM pg_publication" 0
}

cut_connections() {
    source_sql "SELECT FROM pg_stat_replication, pg_terminate_backend(pid)"
}

@test "stdout without a job: rows, then changes, through a slot that moves on and then goes" {
    items_create 2
    json_start --snapshot
    wait_until has_lines stdout 2
    items_add 1
    wait_until has_lines stdout 3
    assert_jq stdout '[.op, .new.id]' '["snapshot",1]' '["snapshot",2]' '["insert",3]'
    wait_until source_returns "SELECT bool_and(temporary AND confirmed_flush_lsn >
        $(jq 'select(.op == "insert").lsn' stdout | tr '"' "'")) FROM pg_replication_slots" t

    job_stop INT
    wait_until nothing_is_left
}

@test "stdout: a reader may leave, and what a kill leaves is swept up" {
    items_create 2
    json_start
    wait_until is_streaming
    job_kill
    wait_until source_returns "SELECT count(*) FROM pg_stat_activity WHERE application_name ~ '^pgs'" 0

    pgs json --snapshot 2>log | head -n 1 >first
    assert_jq first .new.id 1
    assert_lacks "$(<log)" error warning
    wait_until nothing_is_left
}

@test "stdout: losing a temporary slot is an error, not a silent gap" {
    items_create
    json_start
    wait_until is_streaming
    cut_connections
    job_wait 4
    job_logged 'the temporary slot went with its connection'
    wait_until nothing_is_left
}

@test "stdout reads a job's slot without confirming, and a retry repeats nothing" {
    items_create
    slot_create
    before=$(slot_position)
    items_add 1
    json_start
    wait_until has_lines stdout 1
    cut_connections
    items_add 1
    wait_until has_lines stdout 2
    job_stop
    assert_jq stdout .new.id 1 2
    assert_equal "$(slot_position)" "$before"

    # The job itself may be running meanwhile.
    json_start --exec false
    wait_until slot_is_active
    pgs json --until now >again
    assert_jq again .new.id 1 2
}

@test "--exec is retried with the same batch, and nothing is confirmed until it succeeds" {
    items_create
    slot_create
    items_add 2
    end=$(source_sql 'SELECT pg_current_wal_lsn()')
    PGS_MASK_KEY=secret json_start --exec 'cat >batch; env >environment; test -e ready && cat batch >>got && echo thanks'
    wait_until job_logged 'exited with status 1; retrying in 400'
    run -1 slot_has_reached "$end"
    run -1 pgs json --exec true
    assert_contains "$output" 'already running'

    touch ready
    wait_until slot_has_reached "$end"
    job_stop
    assert_jq got .new.id 1 2
    assert_lacks "$(<environment)" PGS_SOURCE PGS_MASK_KEY
    job_logged thanks
}

@test "--exec confirms nothing that its command has left unread" {
    items_create
    slot_create
    items_add 3
    run -5 pgs json --exec 'head -n 1' --until now
    assert_contains "$output" 'read only'
    pgs json --exec 'cat >got' --until now
    assert_jq got .new.id 1 2 3
}

@test "--exec names a command that hangs, and gives the batch again once that is ended" {
    items_create
    slot_create
    items_add 1
    json_start --timeout 1s --exec 'test -e hung && exec cat >got; touch hung; exec sleep 600'
    wait_until job_logged 'still waiting for the command'
    kill "$(grep -oPm 1 'the command, process \K\d+' "$JOB_LOG")"
    wait_until has_lines got 1
    assert_jq got .new.id 1
}

@test "--exec gets whole transactions, and the rows again until it has had them all" {
    items_create 2
    json_start --snapshot --exec false
    wait_until job_logged retrying
    job_stop
    assert_no_slot

    pgs json --snapshot --exec 'cat >>got' --until now
    assert_jq got .new.id 1 2
    for _ in 1 2 3; do items_add 20; done
    pgs json --snapshot --exec 'wc -l >>sizes' --batch-size 1kB --until now
    assert_equal "$(<sizes)" $'20\n20\n20'
}

@test "--exec delivers to Kafka with kcat" {
    items_create 2
    background kcat -C -b 127.0.0.1:1 -X test.mock.num.brokers=1 -d mock -t idle </dev/null 2>kafka.log
    wait_until grep -q 'bootstrap.servers=' kafka.log
    broker=$(grep -oP -m 1 'bootstrap.servers=\K127[0-9.:]+' kafka.log)

    json_start --snapshot --exec "kcat -P -b $broker -t shop -p 0"
    wait_until slot_is_active
    items_add 3
    wait_until slot_has_reached "$(source_sql 'SELECT pg_current_wal_lsn()')"
    job_stop

    kcat -C -b "$broker" -t shop -p 0 -o beginning -e -q >consumed
    assert_jq consumed .new.id 1 2 3 4 5
}
