#!/usr/bin/env bats
# A target that is there, but does not get on: locks, deadlocks and frozen processes.

# bats file_tags=long

load faults

@test "a lock on the target is waited for, and nothing is acknowledged meanwhile" {
    bank_follow
    stall_target
    deposit
    assert_target "SELECT entries FROM totals" 1
    assert_slot_not_ahead
    gate_open
    assert_recovers
    assert_equal "$(retries)" 0
}

@test "a statement that is cancelled on the target is tried again" {
    bank_follow
    stall_target
    cancel_until_retried() {
        target_sql "SELECT pg_cancel_backend(($GATE_WAITER))" >/dev/null
        retried
    }
    wait_until cancel_until_retried
    gate_open
    assert_recovers
}

@test "the job loses deadlocks on the target, set-wise and in order" {
    target_sql "ALTER DATABASE $PGS_JOB SET deadlock_timeout = '500ms'"
    bank_follow
    gate_close
    # The job waits at the gate with a lock on the ledger, which the gate's keeper then asks for.
    cat >&"$TRANSACTION_FD" <<SQL
SET deadlock_timeout = '1h';
DO \$\$ BEGIN
    FOR round IN 1..2 LOOP
        WHILE NOT EXISTS ($GATE_WAITER) LOOP PERFORM pg_sleep(0.005); END LOOP;
        BEGIN
            LOCK ledger;
            RAISE 'give the lock back';
        EXCEPTION WHEN raise_exception THEN
        END;
    END LOOP;
END \$\$;
SQL
    deposit 500
    gate_open
    wait_until job_logged "deadlock detected"
    assert_recovers
}

@test "the target is frozen for longer than wal_sender_timeout" {
    source_sql "ALTER DATABASE $PGS_JOB SET wal_sender_timeout = '2s'"
    bank_follow --timeout 2 --batch-size 64kB
    local backends
    mapfile -t backends < <(job_backends "$TARGET_URL")
    kill -STOP "${backends[@]}"
    deposit 100000
    sleep 5 # the length of the fault
    kill -CONT "${backends[@]}"
    assert_recovers
    assert_lacks "$(<"$SOURCE_DIR/server.log")" "replication timeout"
}

@test "the job is frozen until the source gives up on it" {
    source_sql "ALTER DATABASE $PGS_JOB SET wal_sender_timeout = '2s'"
    bank_follow --timeout 2
    load_start
    job_signal STOP
    wait_until slot_is_idle
    job_signal CONT
    assert_recovers
}
