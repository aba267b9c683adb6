#!/usr/bin/env bats
# Rows that are not a job's to overwrite: those of a job that has been cut over, or of another job.

load ../lib/harness
load admin

export PGS_QUIET_TIME=1ms

# Make a further database on the source's server, and print its address.
another_database() { # SUFFIX
    database_create "$SOURCE_DIR" "${PGS_JOB}_$1"
    cluster_url "$SOURCE_DIR" "${PGS_JOB}_$1"
}

teardown() {
    test_end
    SOURCE_DIR=$TARGET_DIR slots_drop
}

@test "after a cutover nothing writes to the job's tables, and verify compares them as they stand" {
    create_items
    sync_job --tee stream
    pgs cutover --tee stream
    pgs cutover
    target_sql "UPDATE items SET name = 'ours' WHERE id = 1; INSERT INTO items DEFAULT VALUES"
    source_sql "UPDATE items SET name = 'late' WHERE id < 3"
    before=$(contents "$TARGET_URL")

    for command in run 'run --until now --replace' copy 'resync items' 'skip 0/1' 'replay stream' \
        cutover 'run --job other --replace' 'replay --job other --replace stream' 'clone --replace'; do
        # shellcheck disable=SC2086 # a command and its flags
        PGS_TEST_TIMEOUT=20 run -4 pgs $command
        assert_contains "$output" "has been cut over"
    done
    PGS_REOPEN=true PGS_REPLACE=true run -4 pgs copy
    run -4 pgs-apply <stream
    run -0 pgs run --take-over

    run -5 pgs verify
    assert_contains "$output" "as they stand" "(id)=(2)" "(id)=(11)" "Different at"
    assert_lacks "$output" resync "The same on both sides"
    assert_equal "$(contents "$TARGET_URL")" "$before"
}

@test "nor does a fanout, or a job that is made again while the source is fenced" {
    create_items
    jq -n '{target: env.PGS_TARGET}' >east.json
    pgs fanout --until now archive east.json
    sync_job --take-over
    pgs cutover --fence
    target_sql "UPDATE items SET name = 'ours'"
    source_sql "DELETE FROM items"
    run -4 pgs fanout --until now archive east.json
    assert_contains "$output" 'has been cut over on target "east.json"'

    pgs cleanup --yes
    run -4 sync_job --replace
    assert_contains "$output" "the source is fenced"
    assert_target "SELECT count(*) FROM items WHERE name = 'ours'" 10
    assert_no_slot
    sync_job --replace --reopen
    assert_same
}

@test "a cutover beside a running fanout ends it, and leaves the archive whole" {
    create_items
    jq -n '{target: env.PGS_TARGET}' >east.json
    background "$PROJECT/run-pipeline.sh" fanout archive east.json </dev/null >>"$JOB_LOG" 2>&1
    local fanout=$BACKGROUND_PID
    wait_until slot_is_active
    source_sql "DELETE FROM items WHERE id = 1"
    pgs cutover
    background_wait "$fanout" 4
    job_logged "has been cut over"
    assert_same
    pgs capture --until now archive
}

@test "nothing else reads the slot of a stopped fanout, whose archive would get a gap" {
    create_items
    source_sql "CREATE PUBLICATION mine FOR ALL TABLES"
    jq -n '{target: env.PGS_TARGET}' >east.json
    pgs fanout --until now --publication mine archive east.json
    source_sql "DELETE FROM items WHERE id = 1"
    before=$(slot_position)
    for refused in '3 verify' '3 cutover' '2 run --until now'; do
        # shellcheck disable=SC2086 # a command and its flags
        run "-${refused%% *}" pgs ${refused#* }
        assert_contains "$output" "belongs to a fanout" 'Start "pgs fanout" again'
    done
    assert_equal "$(slot_position)" "$before"
    pgs fanout --until now archive east.json
    assert_same
}

@test "a cutover gives up if the slot is feeding something else" {
    create_items
    jq -n '{target: env.PGS_TARGET}' >east.json
    pgs fanout --until now archive east.json
    background "$PROJECT/run-pipeline.sh" capture archive </dev/null >>"$JOB_LOG" 2>&1
    wait_until slot_is_active
    run -3 pgs cutover
    assert_contains "$output" "does not feed this target"
}

@test "reopening names each table that was written to, and with --replace copies just those" {
    for table in inserted updated deleted emptied calm purged; do
        source_sql "CREATE TABLE $table (id int PRIMARY KEY, n int);
                    INSERT INTO $table SELECT generate_series(1, 5)"
    done
    sync_job
    pgs cutover
    source_sql "INSERT INTO calm VALUES (6), (7), (8); DELETE FROM calm WHERE id = 1; TRUNCATE purged"
    target_sql "VACUUM FULL calm; BEGIN; DELETE FROM calm; ROLLBACK; SELECT FROM calm FOR UPDATE"
    job_start --reopen
    wait_until sides_are_same
    pgs cutover
    job_wait 0

    source_sql "DELETE FROM deleted WHERE id = 1; INSERT INTO calm VALUES (9)"
    target_sql "INSERT INTO inserted VALUES (6); UPDATE updated SET n = 1 WHERE id = 1;
                DELETE FROM deleted WHERE id = 2; TRUNCATE emptied; SELECT pg_stat_reset()"
    calm=$(target_sql "SELECT xmin FROM calm WHERE id = 2")
    run -5 sync_job --reopen
    assert_contains "$output" public.{inserted,updated,deleted,emptied} --replace
    assert_lacks "$output" calm purged
    run -4 sync_job

    sync_job --reopen --replace
    assert_same
    assert_target "SELECT xmin FROM calm WHERE id = 2" "$calm"

    pgs cutover
    target_sql "UPDATE pgs.job SET cutover_snapshot = NULL"
    run -5 sync_job --reopen
    assert_contains "$output" "cannot tell"
}

@test "a loop is refused, and the way back is open once the job has been cut over" {
    create_items
    source_sql "CREATE ROLE outsider LOGIN REPLICATION"
    target_sql "CREATE ROLE outsider LOGIN REPLICATION"
    sync_job
    back=(--job back --source "$TARGET_URL" --target "$SOURCE_URL")
    run -3 sync_job "${back[@]}" --replace
    assert_contains "$output" "would make a loop" public.items
    run -3 pgs check "${back[@]}"
    assert_lacks "$output" --replace
    run -3 sync_job "${back[@]}" --replace --source "$(cluster_url "$TARGET_DIR" "$PGS_JOB" outsider)"
    assert_contains "$output" "cannot rule out a loop"

    third=$(another_database third)
    sync_job --job onward --source "$TARGET_URL" --target "$third"
    run -3 sync_job --job round --source "$third" --target "$SOURCE_URL" --replace
    assert_contains "$output" "would make a loop"
    assert_source "SELECT count(*) FROM items" 10

    pgs cutover
    target_sql "INSERT INTO items DEFAULT VALUES"
    sync_job "${back[@]}" --replace
    run -3 sync_job --reopen --replace
    assert_contains "$output" "would make a loop"
    assert_source "SELECT count(*) FROM items" 11
    assert_same
}

@test "a clone is not refreshed from a database that it feeds" {
    create_items
    third=$(another_database third)
    pgs clone --target "$third"
    sync_job --source "$third"
    run -3 pgs clone --replace --source "$TARGET_URL" --target "$third"
    assert_contains "$output" "would make a loop"
    assert_equal "$(sql "$third" "SELECT count(*) FROM items")" 10
}

@test "a table that one job feeds is neither emptied nor filled by another" {
    source_sql "CREATE TABLE items (id int PRIMARY KEY) PARTITION BY RANGE (id);
                CREATE TABLE low PARTITION OF items FOR VALUES FROM (0) TO (100)"
    shard=$(another_database shard)
    sql "$shard" "CREATE TABLE items (id int PRIMARY KEY); INSERT INTO items VALUES (50);
                  CREATE TABLE own (id int PRIMARY KEY)"
    second=(--job second --source "$shard")
    sync_job
    run -3 sync_job "${second[@]}"
    assert_contains "$output" "is fed by job \"$PGS_JOB\""

    source_sql "INSERT INTO items VALUES (1)"
    sync_job
    run -3 sync_job "${second[@]}"
    assert_lacks "$output" --replace
    run -3 sync_job "${second[@]}" --replace
    pgs capture --job filed --source "$shard" --until now archive
    run -3 pgs replay --job filed --replace archive

    sync_job "${second[@]}" --tables own
    sql "$shard" "ALTER PUBLICATION second ADD TABLE items"
    run -5 pgs resync "${second[@]}" items
    run -5 sync_job "${second[@]}" --replace
    assert_target "TABLE items" 1
}
