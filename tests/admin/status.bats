#!/usr/bin/env bats
# pgs status and pgs skip.

load ../lib/harness
load ../lib/gate
load admin

@test "status follows a job from absent through copying and streaming to stopped and lost" {
    create_gated_table gated 5
    create_table plain 500
    run_json 3 status
    assert_json .state absent

    gate_close
    job_start --jobs 1
    wait_until waiting_at_gate 1
    run -0 pgs status
    [[ $output =~ state\ +copying && $output =~ public.plain\ +copied\ +500\  ]]
    run -3 pgs verify
    assert_contains "$output" '"public.gated" is not finished'
    gate_open

    wait_until status_says '.state == "streaming" and .lag_bytes == 0 and .lag_seconds == 0'
    job_stop
    wait_until slot_is_idle
    source_sql "INSERT INTO plain SELECT id, 0, repeat('x', 200) FROM generate_series(501, 1500) id"
    run_json 1 status
    assert_json '[.state, .lag_bytes > 200000, .retained_bytes >= .lag_bytes, .lag_seconds > 0]' \
        '["stopped",true,true,true]'

    source_sql "SELECT pg_drop_replication_slot('$PGS_JOB')"
    run_json 4 status
    assert_json .state lost
}

@test "status exits 1 past --max-lag, and shows a passing fault as the last error" {
    create_items
    job_start
    wait_until slot_is_active
    transaction_begin "$TARGET_URL" "LOCK items"
    source_sql "DELETE FROM items WHERE id = 1"
    run_json 1 status --max-lag 100ms
    assert_json '[.state, .problem]' '["streaming","the lag is over --max-lag"]'
    transaction_end

    target_sql "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                WHERE application_name = 'pgs-apply'"
    wait_until status_says '.healthy and .last_error.exit_code == 75'
}

@test "status prints metrics, with odd names escaped, and the room left in the slot" {
    source_sql 'CREATE TABLE "a ""b"" \c" (id int PRIMARY KEY); ALTER SYSTEM SET max_slot_wal_keep_size = 2048;
                SELECT pg_reload_conf()'
    sync_job
    run -0 pgs status --prometheus
    assert_contains "$output" "pgs_state{pgs_job=\"$PGS_JOB\",state=\"stopped\"} 1" \
        "pgs_healthy{pgs_job=\"$PGS_JOB\"} 0" 'table="a \"b\" \\c"} 100' "pgs_room_bytes{pgs_job=\"$PGS_JOB\"} 2"
    assert_equal "$(grep -Ev '^(# (HELP|TYPE) pgs_\w+ .+|pgs_\w+\{.+\} [0-9.]+)$' <<<"$output")" ""
    run -2 pgs status --prometheus --json
}

@test "status --watch goes on while a server is unreachable, and ends cleanly" {
    background "$PROJECT/run-pipeline.sh" status --watch --interval 50ms --json \
        --source "$(unreachable)" </dev/null >lines
    wait_until jq --exit-status --slurp 'length > 2 and all(.state == "unreachable")' lines
    kill -INT "$BACKGROUND_PID"
    background_wait "$BACKGROUND_PID" 0
}

@test "skip passes over exactly the transaction that stopped the job, and records it" {
    create_items 3
    sync_job
    run -2 pgs skip 0/1
    assert_contains "$output" "no transaction has stopped"

    target_sql "DELETE FROM items WHERE id = 2"
    source_sql "UPDATE items SET name = 'before' WHERE id = 1;
                UPDATE items SET name = 'skipped' WHERE id >= 2;
                INSERT INTO items VALUES (4, 'after')"
    run -5 sync_job
    [[ $output =~ \"pgs\ skip\ ([0-9A-F/]+)\" ]]
    lsn=${BASH_REMATCH[1]}
    run_json 5 status
    assert_json '[.state, .last_error.commit_lsn]' "[\"failed\",\"$lsn\"]"

    run -2 pgs skip FF/0
    assert_contains "$output" "stopped by the transaction at $lsn"
    run -2 pgs skip soon
    run -0 pgs skip "$lsn"
    sync_job
    assert_target "SELECT string_agg(name, ',' ORDER BY id) FROM items" "before,item 3,after"
    assert_target "SELECT commit_lsn, error ~ 'no such row' FROM pgs.skipped" "$lsn|t"

    run_json 0 skip "$lsn"
    assert_json .repeated true
}

@test "skip refuses a transaction that has since been applied" {
    create_items 3
    sync_job
    target_sql "INSERT INTO items VALUES (4, 'in the way')"
    source_sql "INSERT INTO items VALUES (4, 'new')"
    run -5 sync_job
    lsn=$(target_sql "SELECT failed_lsn FROM pgs.job")
    target_sql "DELETE FROM items WHERE id = 4"
    sync_job
    run -2 pgs skip "$lsn"
}

@test "status says how a job has failed or been lost" {
    create_items
    sync_job
    target_sql "DELETE FROM items WHERE id = 1"
    source_sql "UPDATE items SET name = 'missing' WHERE id = 1"
    run -5 sync_job
    wait_until slot_is_idle
    run -5 pgs status
    assert_contains "$output" "last error" "no such row" "pgs skip"

    source_sql "DROP PUBLICATION $PGS_JOB"
    run -4 pgs status
    assert_contains "$output" "publication has been dropped"
    source_sql "SELECT pg_replication_slot_advance('$PGS_JOB', pg_current_wal_flush_lsn())"
    run -4 pgs status
    assert_contains "$output" "changes are missing"

    target_sql "UPDATE pgs.version SET version = version + 1"
    run -3 sync_job
    assert_contains "$output" "newer pgs"
}

@test "a new job gives up on a server that never answers" {
    run -1 sync_job --target "$(unreachable)" --timeout 300ms
    assert_contains "$output" "could not connect to the target"
}

@test "status names a table that is left out, but not one that was taken out" {
    create_items
    source_sql "CREATE TABLE unwanted (id int PRIMARY KEY)"
    job_start --keyless refuse
    wait_until slot_is_active
    source_sql "ALTER PUBLICATION $PGS_JOB DROP TABLE unwanted; CREATE TABLE keyless (n int)"
    wait_until status_says '.state == "streaming"'
    run_json 1 status
    assert_json '[.healthy, .left_out[].table]' '[false,"keyless"]'
    assert_json .problem 'table "public.keyless" is left out of the job, since it has no replica identity'

    source_sql "$(jq -r '.left_out[0].repair' <<<"$output")"
    wait_until status_says '.healthy and .left_out == []'
}

@test "status names whoever keeps apply waiting, and what a copy waits for" {
    create_items
    job_start
    wait_until slot_is_active
    transaction_begin "$TARGET_URL" "UPDATE items SET name = 'private' WHERE id = 1"
    source_sql "DELETE FROM items WHERE id = 1"
    wait_until status_says '.blocked != null'
    run -1 pgs status
    assert_contains "$output" "for a lock on table public.items" "process $(target_sql \
        "SELECT pid FROM pg_stat_activity WHERE application_name = 'open-transaction'")"
    assert_lacks "$output" private
    transaction_end
    wait_until status_says .healthy

    transaction_begin "$SOURCE_URL" "INSERT INTO items (name) VALUES ('open')"
    source_sql "CREATE TABLE late (id int PRIMARY KEY)"
    job_nudge
    wait_until status_says '.state == "copying" and .waits_for != null'
    transaction_end
    wait_until status_says '.state == "streaming" and .waits_for == null'
}

@test "status shows the SQL that mends a stop" {
    create_items
    sync_job --ddl stop
    source_sql "ALTER TABLE items ADD note text; INSERT INTO items (note) VALUES ('x')"
    run -5 sync_job
    run -5 pgs status
    assert_contains "$output" "ALTER TABLE" note
}

@test "status names a table that the job's role may not publish" {
    local role=${PGS_JOB}_reader
    create_items
    source_sql "CREATE ROLE $role LOGIN REPLICATION; GRANT CREATE ON DATABASE $PGS_JOB TO $role;
                ALTER TABLE items OWNER TO $role"
    PGS_SOURCE=$(cluster_url "$SOURCE_DIR" "$PGS_JOB" "$role") job_start
    wait_until slot_is_active
    source_sql "CREATE TABLE theirs (id int PRIMARY KEY)"
    job_nudge
    wait_until job_logged "cannot join the job"
    run -1 pgs status
    assert_contains "$output" "\"public.theirs\" is left out" "role $role may not publish it"
}
