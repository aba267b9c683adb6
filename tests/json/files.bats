#!/usr/bin/env bats
# JSON from files, and into them.

load ../lib/harness
load lib

@test "a file from run --tee gives each row once, though it repeats itself and copies twice" {
    items_create 2
    sync_job --tee job.pgs
    items_add 1
    pgs-stream --until now | pgs-decode >>job.pgs
    items_add 1
    sync_job --tee job.pgs
    pgs-json <job.pgs >all
    assert_jq all '[.op, .new.id]' '["snapshot",1]' '["snapshot",2]' '["insert",3]' '["insert",4]'

    pgs-json --output out <job.pgs >receipts
    pgs-json --output out <job.pgs >receipts
    cmp out all
    assert_equal "$(tail -n 1 receipts)" end

    # A change from before a table's copy is in the copy already.
    items_add 1
    { pgs-snapshot && pgs-stream --until now | pgs-decode; } | pgs-json >again
    assert_has_each_item again
}

@test "a withdrawn or torn transaction is never shown, however large" {
    items_create
    slot_create
    items_add 1
    items_add 40000
    pgs-stream --until now | pgs-decode >whole.pgs

    run -6 --separate-stderr pgs-json < <(head -c -1000 whole.pgs)
    assert_equal "$(jq .new.id <<<"$output")" 1

    # Stopped while its output is held up, pgs-stream gives up on the open transaction.
    mkfifo pipe
    exec {held}<>pipe
    background pgs-stream --walsender-only >pipe
    head -c 100000 <&"$held" >stopped.pgs
    kill -TERM "$BACKGROUND_PID"
    exec {rest}<pipe {held}>&-
    while ! process_is_gone "$BACKGROUND_PID"; do
        head -c 50000 <&"$rest" >>stopped.pgs
        sleep 0.05 # a slow reader
    done
    cat <&"$rest" >>stopped.pgs
    pgs-decode <stopped.pgs | pgs-json >some
    assert_jq some .new.id 1

    pgs-decode <stopped.pgs | cat - whole.pgs | pgs-json >all
    assert_has_each_item all
}

@test "--output has every row once, whatever is killed and whenever" {
    items_create 20000
    echo "INSERT INTO items (body) SELECT 'new' FROM generate_series(1, 5)" >insert.sql
    background pgbench -n -R 300 -T 600 -f insert.sql "$SOURCE_URL" </dev/null >/dev/null 2>&1
    writer=$BACKGROUND_PID

    json_start --snapshot --output out --batch-size 8kB
    wait_until has_lines out 1
    job_kill

    for victim in everything pgs-json pgs-stream pgs-job everything; do
        [[ -n $(session_processes "$JOB_PID") ]] || json_start --snapshot --output out
        wait_until slot_has_reached "$(source_sql 'SELECT pg_current_wal_lsn()')"
        if [[ $victim == everything ]]; then
            job_kill
            printf '{"op":"ins' >>out
        else
            kill -KILL "$(stage_pid "$victim")"
        fi
    done

    background_kill "$writer"
    wait_until source_returns "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'" 0
    pgs json --snapshot --output out --until now
    assert_has_each_item out
    assert_equal "$(jq -r .op out | uniq)" $'snapshot\ninsert'
    assert_equal "$(stat -c %a out)" 600
}

@test "--output takes an unfinished snapshot again, and never a finished one" {
    items_create 3000
    source_sql "CREATE TABLE small (id int PRIMARY KEY)"
    pgs-snapshot >rows.pgs
    run -6 pgs-json --output out --batch-size 1kB < <(head -c -20 rows.pgs)
    has_lines out 3000

    source_sql "DELETE FROM items WHERE id > 2"
    pgs json --snapshot --output out --until now --take-over
    items_add 1
    pgs json --snapshot --output out --until now
    assert_jq out '[.op, .new.id]' '["snapshot",1]' '["snapshot",2]' '["insert",3001]'
}

@test "--output goes on in a new file after rotation, and refuses what it cannot continue" {
    items_create
    echo mine >foreign
    run -2 pgs json --output foreign
    assert_equal "$(<foreign)" mine
    run -2 pgs json --output /dev/null
    run -2 pgs json --output out --exec cat
    assert_no_slot

    pgs json --output out --until now
    items_add 1
    pgs json --output out --until now
    mv out old
    items_add 1
    pgs json --output out --until now
    assert_jq old .new.id 1
    assert_jq out .new.id 2

    # No receipt comes before the input has proved to follow on.
    run -6 --separate-stderr pgs-json --output out </dev/null
    assert_equal "$output" ''

    cp out good
    cat old old >out
    run -4 pgs json --output out --until now
    assert_contains "$output" 'shortened or replaced'
    cp good out

    items_add 1
    source_sql "SELECT FROM pg_replication_slot_advance('$PGS_JOB', pg_current_wal_lsn())"
    run -4 pgs json --output out --until now
    assert_contains "$output" 'there is a gap'
    slots_drop
    run -4 pgs json --output out --until now
    cmp good out

    sed -i 's/length=/size=/' out.position
    run -6 pgs json --output out --until now
}
