#!/usr/bin/env bats
# A job at work: streaming, idling, stopping.

load lib/harness

setup() {
    test_begin
    source_sql "CREATE TABLE notes (id int PRIMARY KEY, body text); INSERT INTO notes VALUES (0)"
}

# Move the target into the source's cluster.
share_a_cluster() {
    database_create "$SOURCE_DIR" "${PGS_JOB}_target"
    TARGET_URL=$(cluster_url "$SOURCE_DIR" "${PGS_JOB}_target")
    export PGS_TARGET=$TARGET_URL
}

@test "a lone commit arrives without further traffic, and is confirmed" {
    job_start
    wait_until slot_is_active
    written=$(source_sql "INSERT INTO notes VALUES (1, 'tea') RETURNING pg_current_wal_insert_lsn()")
    wait_until target_returns "SELECT body FROM notes WHERE id = 1" tea
    wait_until slot_has_reached "$written"
}

@test "the slot advances while only other tables and databases are written" {
    job_start --tables public.notes
    wait_until slot_is_active
    source_sql "CREATE TABLE unpublished AS SELECT generate_series(1, 1000)"
    written=$(sql "$(cluster_url "$SOURCE_DIR")" "CREATE TABLE elsewhere AS SELECT 1;
                                                  SELECT pg_current_wal_lsn()")
    wait_until slot_has_reached "$written"
    assert_target "SELECT position >= '$written' FROM pgs.job" t
}

@test "in a shared cluster, an idle job is not kept busy by its own writes" {
    share_a_cluster
    job_start
    wait_until slot_is_active
    source_sql "INSERT INTO notes VALUES (1)"
    wait_until sides_are_same
    # Doing nothing can only be seen over time. A loop would commit thousands of times in this one.
    transactions=$(source_sql "SELECT txid_current() AS before \gset
                               SELECT pg_sleep(2) \gset
                               SELECT txid_current() - :before - 1")
    ((transactions <= 5)) || fail "$transactions transactions while idle"
    job_stop
}

@test "SIGTERM and SIGINT drain the pipeline and exit 0" {
    for signal in TERM INT; do
        job_start
        wait_until slot_is_active
        source_sql "INSERT INTO notes SELECT max(id) + 1 FROM notes"
        wait_until sides_are_same
        job_stop "$signal"
        assert_equal "$(session_processes "$JOB_PID")" ""
        assert_target "SELECT position FROM pgs.job" "$(slot_position)"
        wait_until slot_is_idle
    done
    assert_lacks "$(<"$JOB_LOG")" error: warning:
}

@test "Ctrl-C, which signals every stage at once, lands no part of a transaction" {
    job_start --batch-size 16kB
    wait_until slot_is_active
    source_sql "INSERT INTO notes SELECT generate_series(1, 50000)"
    kill -INT -- "-$JOB_PID"
    job_wait 0
    assert_lacks "$(<"$JOB_LOG")" error:
    assert_target "SELECT count(*) IN (1, 50001) FROM notes" t
    sync_job
    assert_same
}

@test "--until LSN applies all that was committed by then, and nothing later" {
    sync_job
    transaction_begin "$SOURCE_URL" "INSERT INTO notes VALUES (3, 'begun before, committed after')"
    goal=$(source_sql "INSERT INTO notes VALUES (1); SELECT pg_current_wal_lsn()")
    transaction_end
    source_sql "INSERT INTO notes VALUES (2)"
    for _ in first again; do
        pgs run --until "$goal"
        assert_target "SELECT id FROM notes ORDER BY id" $'0\n1'
    done
    sync_job
    assert_same
}

@test "--until LSN leaves out a commit record that starts at that very position" {
    sync_job
    goal=$(source_sql "BEGIN; INSERT INTO notes VALUES (2); PREPARE TRANSACTION 'next';
                       INSERT INTO notes VALUES (1); SELECT pg_current_wal_lsn();
                       COMMIT PREPARED 'next'")
    pgs run --until "$goal"
    assert_target "SELECT id FROM notes ORDER BY id" $'0\n1'
    sync_job
    assert_same
}

@test "--until now includes a commit that was not yet flushed" {
    sync_job
    source_sql "SET synchronous_commit = off; INSERT INTO notes VALUES (1)"
    sync_job
    assert_same
}

@test "a second run of a job is refused, and the first goes on" {
    job_start
    wait_until slot_is_active
    run -1 sync_job
    assert_contains "$output" "already running"
    source_sql "INSERT INTO notes VALUES (1)"
    wait_until sides_are_same
}

@test "a column that the target has lost stops the job with 5, until it is added" {
    source_sql "ALTER TABLE notes ADD colour text"
    sync_job --ddl stop
    target_sql "ALTER TABLE notes DROP colour"
    source_sql "INSERT INTO notes VALUES (2, NULL, 'red')"
    run -5 sync_job
    assert_contains "$output" notes colour hint:
    assert_lacks "$output" "Broken pipe"
    target_sql "ALTER TABLE notes ADD colour text"
    sync_job
    assert_same
}

@test "by hand, with no look to bring it, a table that the job does not know stops it with 5" {
    source_sql "CREATE PUBLICATION pub FOR ALL TABLES"
    sync_job --publication pub
    source_sql "CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (1)"
    run -5 bash -c 'pgs-stream --publication pub --until now | pgs-decode | pgs-apply'
    assert_contains "$output" late hint:
}

@test "in a chain of jobs, the first one's state is not replicated by the second" {
    sync_job
    database_create "$SOURCE_DIR" "${PGS_JOB}_own"
    database_create "$SOURCE_DIR" "${PGS_JOB}_given"
    target_sql "CREATE PUBLICATION everything FOR ALL TABLES"
    for id in 1 2; do
        source_sql "INSERT INTO notes VALUES ($id)"
        sync_job
        for link in own: given:everything; do
            last=$(cluster_url "$SOURCE_DIR" "${PGS_JOB}_${link%:*}")
            PGS_PUBLICATION=${link#*:} sync_job --job "${link%:*}" --source "$TARGET_URL" --target "$last"
            TARGET_URL=$last assert_same
            TARGET_URL=$last assert_target "SELECT name FROM pgs.job" "${link%:*}"
        done
    done
}

@test "a transaction far larger than the batch goes through in little memory" {
    job_start --batch-size 256kB
    wait_until slot_is_active
    source_sql "INSERT INTO notes SELECT n, repeat('x', 1000) FROM generate_series(1, 60000) n"
    wait_until target_returns "SELECT count(*) FROM notes" 60001
    for stage in stream decode batch apply; do
        peak=$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$(stage_pid "pgs-$stage")/status")
        ((peak > 0 && peak < 24000)) || fail "pgs-$stage held $peak kB of a 60 MB transaction"
    done
}
