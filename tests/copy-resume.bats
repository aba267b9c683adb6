#!/usr/bin/env bats
# A first copy that is interrupted, or whose tables change under it.

# bats file_tags=long

load lib/harness
load lib/gate

# For each finished table, the transaction that wrote a row which no test changes.
finished_tables() {
    target_sql "SELECT to_regclass('pgs.relation') IS NOT NULL AS begun \gset
        \if :begun
        SELECT format('SELECT %L, xmin FROM %I WHERE id = 1', table_name, table_name)
        FROM pgs.relation WHERE copied_at IS NOT NULL \gexec
        \endif"
}

@test "killed at random points under writes, a copy resumes and takes no table twice" {
    RANDOM=${PGS_TEST_SEED:-1}
    for n in {1..6}; do
        create_table "t$n" $((n * 4000))
        echo "UPDATE t$n SET n = n + 1 WHERE id = :id; DELETE FROM t$n WHERE id = :id + 1;"
        echo "INSERT INTO t$n VALUES (:id + 2) ON CONFLICT DO NOTHING;"
    done >statements
    printf '\\set id random(2, 4000)\nBEGIN;\n%s\nCOMMIT;\n' "$(sed 's/; /;\n/' statements)" >writes.sql
    background pgbench --no-vacuum --rate 50 --time 600 --file writes.sql "$SOURCE_URL" >/dev/null
    writers=$BACKGROUND_PID
    # The delay is the random point. It grows, so that a machine of any speed is cut at every phase.
    delay=0
    until slot_is_active; do
        [[ -z ${JOB_PID:-} ]] || job_kill
        finished_tables >>finished
        job_start --jobs 2 --split-size 2MB
        delay=$((delay * 9 / 8 + 20 + RANDOM % 60))
        sleep "${delay}e-3"
        run ! process_is_gone "$JOB_PID"
        ((delay < 10000)) || fail "the copy never finishes"
    done
    background_kill "$writers"
    job_stop
    sync_job
    assert_same
    assert_equal "$(sort -u finished | comm -23 - <(finished_tables | sort))" ""
    assert_target "SELECT count(*) FROM pg_indexes WHERE schemaname = 'public'" 6
}

@test "tables that were finished are kept, and the rest get a new snapshot" {
    create_table early 30000
    create_gated_table late 10000
    gate_close
    job_start --jobs 1
    wait_until waiting_at_gate 1
    job_kill
    gate_open
    before=$(finished_tables)
    assert_contains "$before" early
    assert_lacks "$before" late
    source_sql "BEGIN; UPDATE early SET n = n + 1 WHERE id = 2; INSERT INTO early VALUES (0);
                DELETE FROM late WHERE id = 2; INSERT INTO late VALUES (0); COMMIT"
    sync_job
    assert_same
    assert_contains "$(finished_tables)" "$before"
    assert_target "SELECT count(DISTINCT copied_at) FROM pgs.relation" 2
    assert_source "SELECT slot_name FROM pg_replication_slots" "$PGS_JOB"
}

@test "a table that was killed between two of its ranges starts afresh" {
    create_table big 10000
    source_sql "ALTER TABLE big ADD CHECK (id < 9000 OR pg_advisory_xact_lock_shared(1) IS NOT NULL)"
    gate_close
    job_start --jobs 1 --split-size 500kB
    wait_until waiting_at_gate 1
    job_kill
    gate_open
    source_sql "DELETE FROM big WHERE id < 100"
    sync_job --split-size 1MB
    assert_same
}

@test "tables truncated or rewritten after the snapshot are copied again" {
    create_gated_table first 30000
    for table in truncated rewritten vacuumed; do
        create_table "$table" 5000
    done
    source_sql "DELETE FROM vacuumed WHERE id % 2 = 0"
    gate_close
    job_start --until now --jobs 1
    wait_until waiting_at_gate 1
    source_sql "SET lock_timeout = '20s'; TRUNCATE truncated; INSERT INTO truncated VALUES (1);
                ALTER TABLE rewritten ALTER n TYPE int USING id; VACUUM FULL vacuumed"
    gate_open
    job_wait
    assert_same
}

@test "a partition rewritten after the snapshot is noticed under its root" {
    create_gated_table first 30000
    source_sql "CREATE TABLE root (id int PRIMARY KEY, n int) PARTITION BY HASH (id);
                CREATE TABLE leaf PARTITION OF root FOR VALUES WITH (MODULUS 1, REMAINDER 0);
                INSERT INTO root SELECT generate_series(1, 1000);
                CREATE PUBLICATION pub FOR ALL TABLES WITH (publish_via_partition_root)"
    gate_close
    job_start --until now --jobs 1 --publication pub
    wait_until waiting_at_gate 1
    source_sql "SET lock_timeout = '20s'; ALTER TABLE root ALTER n TYPE int USING id"
    gate_open
    job_wait
    assert_same
}

@test "follow: a column whose name passes to another during the copy keeps its values" {
    create_gated_table first 30000
    source_sql "CREATE TABLE prices (id int PRIMARY KEY, price int); INSERT INTO prices VALUES (1, 100)"
    gate_close
    job_start --until now --jobs 1 --ddl follow
    wait_until waiting_at_gate 1
    source_sql "ALTER TABLE prices RENAME price TO old_price; ALTER TABLE prices ADD price int"
    gate_open
    job_wait
    sync_job
    assert_target "SELECT old_price, price FROM prices" "100|"
}

@test "a partition that is made under its root during the copy gets the root's indexes" {
    create_gated_table first 30000
    source_sql "CREATE TABLE root (id int PRIMARY KEY) PARTITION BY LIST (id);
                CREATE TABLE one PARTITION OF root FOR VALUES IN (1);
                CREATE PUBLICATION pub FOR ALL TABLES WITH (publish_via_partition_root)"
    gate_close
    job_start --until now --jobs 1 --publication pub
    wait_until waiting_at_gate 1
    source_sql "CREATE TABLE two PARTITION OF root FOR VALUES IN (2); INSERT INTO root VALUES (2)"
    gate_open
    job_wait
    assert_same
    assert_target "SELECT count(*), bool_and(indisvalid) FROM pg_index
                   WHERE indrelid IN (SELECT relid FROM pg_partition_tree('root'))" "3|t"
}

@test "a copy that is stopped says that its slot retains WAL, and cleanup frees it" {
    create_gated_table notes 1000
    gate_close
    job_start
    wait_until waiting_at_gate 1
    job_stop INT
    assert_equal "$(session_processes "$JOB_PID")" ""
    assert_contains "$(<"$JOB_LOG")" WAL cleanup
    gate_open
    pgs cleanup --yes
    assert_source "SELECT count(*) FROM pg_replication_slots" 0
}

@test "no child of GNU parallel can keep the job's claim after a kill" {
    create_gated_table gated 5
    gate_close
    job_start --jobs 2
    wait_until waiting_at_gate 1
    assert_lacks "$(readlink "/proc/$(stage_pid parallel)"/fd/*)" socket:
}

@test "a copy that fails says the same, and goes on once the cause is mended" {
    create_table notes 1000
    target_sql "CREATE TABLE notes (id int PRIMARY KEY, n int, pad varchar(3))"
    run -5 sync_job
    assert_contains "$output" notes WAL cleanup
    target_sql "ALTER TABLE notes ALTER pad TYPE text"
    sync_job
    assert_same
}

@test "a copy that is killed with part of its schema committed creates the rest" {
    source_sql "SELECT format('CREATE TABLE t%s (id int PRIMARY KEY); INSERT INTO t%1\$s VALUES (1)', n)
                FROM generate_series(101, 350) n \gexec"
    target_sql "CREATE FUNCTION gate() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN
                    PERFORM pg_advisory_xact_lock_shared(1) FROM pg_class WHERE relname = ''t350''; END';
                CREATE EVENT TRIGGER gate ON ddl_command_end EXECUTE FUNCTION gate();
                ALTER EVENT TRIGGER gate ENABLE ALWAYS"
    gate_close
    job_start --jobs 2
    wait_until waiting_at_gate 1
    job_kill
    assert_target "SELECT to_regclass('t101'), to_regclass('t350')" "t101|"
    gate_open
    sync_job --jobs 2
    assert_same
    assert_same "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1"
}

@test "a copy that is killed while it builds indexes finishes them" {
    create_table notes 1000
    source_sql "CREATE FUNCTION gated(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql
                    AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN id; END';
                CREATE INDEX one ON notes (gated(id));
                CREATE TABLE more (LIKE notes INCLUDING ALL); INSERT INTO more TABLE notes"
    gate_close
    job_start --jobs 2
    wait_until waiting_at_gate 2
    before=$(finished_tables | sort)
    job_kill
    gate_open
    sync_job
    assert_equal "$(finished_tables | sort)" "$before"
    assert_same "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1"
}

@test "a table that is dropped after the snapshot does not hold up the rest" {
    create_gated_table first 30000
    create_table doomed 5000
    create_table last 10
    gate_close
    job_start --until now --jobs 1
    wait_until waiting_at_gate 1
    source_sql "SET lock_timeout = '20s'; DROP TABLE doomed"
    gate_open
    job_wait
    assert_same "TABLE first ORDER BY id; TABLE last ORDER BY id"
    job_logged 'table "public.doomed" is no longer published'
    assert_lacks "$(<"$JOB_LOG")" 'not finished'
}

@test "an index that cannot be built stops the job by name, and is built once that is mended" {
    create_table notes 10
    divisor() { echo "CREATE FUNCTION divisor() RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END'"; }
    source_sql "$(divisor 1); CREATE INDEX divided ON notes ((id / divisor()))"
    target_sql "$(divisor 0)"
    run -5 sync_job
    assert_contains "$output" 'could not create INDEX "public.divided"'
    target_sql "DROP FUNCTION divisor; $(divisor 1)"
    sync_job
    assert_same "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1"
}
