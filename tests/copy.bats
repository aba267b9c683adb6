#!/usr/bin/env bats
# The first copy: how the work is shared out, and what it reports.

load lib/harness
load lib/gate

KEYS="SELECT conname, pg_get_constraintdef(oid), pg_get_indexdef(conindid), obj_description(oid)
      FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND conindid <> 0 ORDER BY 1"

@test "a copy under pgbench's writes ends equal, and never shows a torn transaction" {
    pgbench --initialize --quiet "$SOURCE_URL"
    source_sql "ALTER TABLE pgbench_history REPLICA IDENTITY FULL"
    background pgbench --no-vacuum --client 2 --rate 300 --time 600 "$SOURCE_URL" >/dev/null
    writers=$BACKGROUND_PID
    wait_until source_returns "SELECT count(*) > 0 FROM pgbench_history" t
    balanced="SELECT (SELECT sum(abalance) FROM pgbench_accounts) = ALL (
        SELECT sum(bbalance) FROM pgbench_branches UNION ALL SELECT sum(tbalance) FROM pgbench_tellers
        UNION ALL SELECT sum(delta) FROM pgbench_history)"
    sync_job --jobs 2 --split-size 4MB
    assert_target "$balanced" t
    job_start
    wait_until slot_is_active
    for _ in {1..5}; do
        assert_target "$balanced" t
    done
    background_kill "$writers"
    job_stop
    sync_job
    assert_same
}

@test "--jobs copies that many tables at once, largest first, and indexes come afterwards" {
    create_gated_table a_small 10000
    create_gated_table b_large 30000
    create_gated_table c_medium 20000
    gate_close
    job_start --until now --jobs 2
    wait_until waiting_at_gate 2
    assert_target "SELECT relname FROM pg_stat_progress_copy JOIN pg_class ON oid = relid ORDER BY 1" \
        $'b_large\nc_medium'
    assert_target "SELECT count(*) FROM pg_indexes WHERE schemaname = 'public'" 0
    gate_open
    job_wait
    assert_same
    assert_target "SELECT count(*) FROM pg_indexes WHERE schemaname = 'public'" 3
    assert_target "SELECT count(DISTINCT tablename) FROM pg_stats WHERE schemaname = 'public'" 3
}

@test "a finished table gets its index while another is copied, unless that may read the other" {
    create_table early 10000
    create_gated_table late 10000
    gate_close
    job_start --jobs 2 --split-size 4MB
    wait_until target_returns "SELECT to_regclass('early_pkey'), to_regclass('late_pkey')" "early_pkey|"
    job_kill
    gate_open
    sync_job --jobs 2
    assert_same
    assert_same "$KEYS"

    source_sql "CREATE FUNCTION lookup(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
                    AS 'BEGIN RETURN (SELECT id FROM public.late LIMIT 1) * 0; END';
                CREATE INDEX ON early (lookup(id))"
    pgs cleanup --yes
    target_sql "DROP TABLE early, late"
    gate_close
    job_start --jobs 2 --split-size 4MB --until now
    wait_until waiting_at_gate 1
    wait_until target_returns "SELECT count(*) FROM pgs.relation WHERE state = 'current'" 1
    timeout 20 pgs-build
    assert_target "SELECT count(*) FROM pg_indexes WHERE tablename = 'early'" 0
    gate_open
    job_wait
}

@test "a large table's keys are built side by side with its other indexes" {
    create_table notes 10000
    source_sql 'ALTER TABLE notes ADD CONSTRAINT "a ""b"" (c);" UNIQUE (n, id);
                ALTER TABLE notes ADD CONSTRAINT z UNIQUE (id) INCLUDE (n) DEFERRABLE'
    source_sql "COMMENT ON CONSTRAINT notes_pkey ON notes IS 'the key'; CREATE INDEX ON notes (n);
                CREATE TABLE root (LIKE notes, PRIMARY KEY (id)) PARTITION BY RANGE (id);
                CREATE TABLE leaf PARTITION OF root DEFAULT; INSERT INTO root TABLE notes LIMIT 6000"
    target_sql "CREATE FUNCTION gate() RETURNS event_trigger LANGUAGE plpgsql
                    AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); END';
                CREATE EVENT TRIGGER gate ON ddl_command_end WHEN TAG IN ('CREATE INDEX')
                    EXECUTE FUNCTION gate();
                ALTER EVENT TRIGGER gate ENABLE REPLICA"
    gate_close
    job_start --jobs 2
    wait_until waiting_at_gate 2
    job_kill
    gate_open
    sync_job --jobs 2
    assert_same "$KEYS"
    assert_target "SELECT indisvalid FROM pg_index WHERE indrelid = 'root'::regclass" t
}

@test "no part starts once the schema has been refused, and nothing is left behind" {
    create_table notes 10
    target_sql "CREATE TABLE notes_pkey ()"
    run -3 sync_job --jobs 2
    assert_contains "$output" 'needs the name "public.notes_pkey"'
    assert_equal "$(grep -c error: <<<"$output")" 1
    assert_no_slot
}

@test "a big table is copied in ranges at once, all under one snapshot" {
    create_gated_table big 10000
    source_sql "DELETE FROM big WHERE id BETWEEN 3000 AND 6000; VACUUM big"
    gate_close
    job_start --until now --jobs 3 --split-size 400kB
    wait_until waiting_at_gate 3
    source_sql "UPDATE big SET n = 1 WHERE id % 2 = 0; DELETE FROM big WHERE id > 9000"
    gate_open
    job_wait
    sync_job
    assert_same
}

@test "many small tables share a few connections" {
    source_sql "SELECT format('CREATE TABLE t%s (id int PRIMARY KEY); INSERT INTO t%1\$s VALUES (%1\$s)', n)
                FROM generate_series(1, 300) n \gexec"
    sync_job --jobs 2
    assert_target "SELECT sessions < 40 FROM pg_stat_database WHERE datname = current_database()" t
    assert_same
}

@test "each partition is described once, however many frames they take" {
    source_sql "CREATE TABLE root (id int PRIMARY KEY) PARTITION BY LIST (id);
                SELECT format('CREATE TABLE p%s PARTITION OF root FOR VALUES IN (%1\$s);
                               COMMENT ON TABLE p%1\$s IS ''remark %1\$s.''', n)
                FROM generate_series(1, 52) n \gexec"
    pgs-snapshot >snapshot
    # Once more for pg_dump's SQL.
    assert_equal "$(grep -ao 'remark [0-9]*' snapshot | sort | uniq -c | grep -c '^ *2 ')" 52
}

@test "no name from the database reaches a shell" {
    source_sql <<SQL
SELECT format('CREATE TABLE %I (id int PRIMARY KEY); INSERT INTO %1\$I SELECT generate_series(1, 3000)', name)
FROM unnest(ARRAY['\$(touch hit)', '\`touch hit\`', '''; touch hit; ''', E'a\ntouch hit\n',
                  '{= system("touch hit") =}', '{}', '--help', ':::']) name \gexec
SQL
    sync_job --jobs 2 --split-size 64kB
    assert_same
    assert_equal "$(find . -name hit)" ""
}

@test "rows are sent in binary where the types allow, and arrive frozen" {
    create_table plain 10000
    source_sql "CREATE TABLE pointers (at regclass PRIMARY KEY); INSERT INTO pointers VALUES ('plain')"
    target_sql "ALTER DATABASE $PGS_JOB SET log_statement = 'all'"
    sync_job
    assert_same
    copies=$(grep -i 'statement: COPY' "$TARGET_DIR/server.log")
    assert_contains "$(grep plain <<<"${copies,,}")" binary
    assert_contains "$copies" pointers
    assert_lacks "$(grep pointers <<<"${copies,,}")" binary
    # From PostgreSQL 16, COPY leaves some empty pages at the end.
    assert_target "CREATE EXTENSION pg_visibility;
                   SELECT bool_and(all_frozen) FROM pg_visibility_map('plain')
                   WHERE blkno IN (SELECT (ctid::text::point)[0] FROM plain)" t
}

@test "tables that hold rows are refused, unless --replace lets the job empty them" {
    schema="CREATE TABLE shops (id int PRIMARY KEY); CREATE TABLE sales (shop int PRIMARY KEY REFERENCES shops)"
    source_sql "$schema; INSERT INTO shops VALUES (1); INSERT INTO sales VALUES (1)"
    target_sql "$schema; INSERT INTO shops VALUES (9); INSERT INTO sales VALUES (9);
                CREATE TABLE own AS SELECT 'kept'"
    run -3 sync_job
    assert_contains "$output" shops --replace
    assert_target "TABLE sales" 9
    sync_job --replace
    assert_same "TABLE shops; TABLE sales"
    assert_target "TABLE own" kept
    target_sql "INSERT INTO shops VALUES (8)"
    sync_job --replace
    assert_target "SELECT max(id) FROM shops" 8
}

@test "the transaction that holds up the slot is named" {
    create_table notes 1
    transaction_begin "$SOURCE_URL" "INSERT INTO notes VALUES (2)"
    blocker=$(source_sql "SELECT pid FROM pg_stat_activity WHERE application_name = 'open-transaction'")
    job_start --until now
    wait_until grep -qw "${blocker:?}" "$JOB_LOG"
    transaction_end
    job_wait
    assert_same
}

@test "so is a prepared transaction" {
    create_table notes 1
    source_sql "BEGIN; INSERT INTO notes VALUES (2); PREPARE TRANSACTION 'forgotten'"
    job_start --until now
    wait_until job_logged "'forgotten'"
    source_sql "COMMIT PREPARED 'forgotten'"
    job_wait
    assert_same
}

@test "on a terminal, progress is a bar that is redrawn" {
    create_gated_table notes 1000
    gate_close
    background script --quiet --return --flush --command "'$PROJECT/run-pipeline.sh' run --until now" \
        screen </dev/null >/dev/null
    terminal=$BACKGROUND_PID
    wait_until grep -qE $'\r.*0/1 tables.*B/s' screen
    gate_open
    background_wait "$terminal"
    assert_same
}

@test "elsewhere, progress is a plain line now and then" {
    create_gated_table notes 1000
    gate_close
    job_start --until now
    wait_until grep -qE '0/1 tables.*B/s' "$JOB_LOG"
    gate_open
    job_wait
    assert_lacks "$(<"$JOB_LOG")" $'\r' $'\e'
}
