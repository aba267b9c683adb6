#!/usr/bin/env bats
# Copies that run beside the stream, while the other tables keep flowing.

load ../lib/harness
load ../lib/gate

setup() {
    test_begin
    source_sql "CREATE TABLE pings (id serial PRIMARY KEY)"
}

follow() { # [FLAG...]
    job_start "$@"
    wait_until slot_is_active
    STREAM=$(stage_pid pgs-stream)
}

assert_flowing() {
    source_sql "INSERT INTO pings DEFAULT VALUES"
    wait_until sides_are_same 'SELECT count(*) FROM pings'
}

assert_flowing_under_load() {
    wait_until target_returns "SELECT count(*) > $(source_sql 'SELECT count(*) FROM pings') FROM pings" t
}

has_state() { # TABLE STATE
    target_returns "SELECT state FROM pgs.relation WHERE table_name = '$1'" "$2"
}

assert_settles() {
    wait_until copies_are_done
    wait_until sides_are_same
    wait_until source_returns "SELECT count(*) FROM pg_replication_slots" 1
}

# One pgs-stream has served throughout.
assert_undisturbed() {
    wait_until test "$(stage_pid pgs-stream)" = "$STREAM"
    assert_lacks "$(<"$JOB_LOG")" retrying 'reading the schema again' 'stream stopped'
}

# A change that is lost or applied twice shows in the counters, or as a missing row.
writer_start() { # TABLE ROWS
    echo "\set id random(1, $2)
        BEGIN;
        INSERT INTO $1 VALUES (:id, 0) ON CONFLICT (id) DO UPDATE SET n = $1.n + 1;
        DELETE FROM $1 WHERE id = $2 + 1 - :id;
        INSERT INTO pings DEFAULT VALUES;
        COMMIT;" >write.sql
    background pgbench -n -R 150 -T 600 -f write.sql "$SOURCE_URL" </dev/null &>/dev/null
    WRITER=$BACKGROUND_PID
}

writer_stop() {
    background_kill "$WRITER"
    wait_until source_returns "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'" 0
}

@test "a new table that waits for an open transaction holds up no other, and says what it waits for" {
    follow
    transaction_begin "$(cluster_url "$SOURCE_DIR")" "SELECT txid_current()"
    create_table late 10
    job_nudge
    wait_until target_returns "SELECT waits_for ~ '^transaction \d+ of process' FROM pgs.job" t
    assert_flowing

    transaction_end
    assert_settles
    assert_target "SELECT waits_for IS NULL FROM pgs.job" t
    assert_undisturbed
}

@test "a new table's rows and its changes meet while the others flow" {
    follow
    gate_close
    create_gated_table late 2000
    source_sql "CREATE INDEX ON late (n); ALTER TABLE late ADD ping int REFERENCES pings"
    writer_start late 2000
    job_nudge
    wait_until waiting_at_gate 1
    wait_until source_returns "SELECT count(*) > $(source_sql 'SELECT count(*) + 50 FROM pings') FROM pings" t
    assert_flowing_under_load

    gate_open
    wait_until has_state late current
    writer_stop
    assert_settles
    assert_same "SELECT count(*) FROM pg_constraint WHERE conrelid = 'late'::regclass
        UNION ALL SELECT count(*) FROM pg_indexes WHERE tablename = 'late'"
    assert_undisturbed
}

@test "resync holds up no other table, and readers see the old rows meanwhile" {
    create_gated_table items 100
    follow
    target_sql "DELETE FROM items WHERE id > 60"
    gate_close
    background "$PROJECT/run-pipeline.sh" resync items </dev/null
    resync=$BACKGROUND_PID
    wait_until waiting_at_gate 1
    source_sql "UPDATE items SET n = 1 WHERE id > 50"
    assert_flowing
    assert_target "SELECT count(*), sum(n) FROM items" '60|0'

    gate_open
    background_wait "$resync"
    assert_settles
    assert_undisturbed
}

@test "a copy outlasts a change to another table, and starts again after one to its own" {
    follow
    gate_close
    create_gated_table late 100
    job_nudge
    wait_until waiting_at_gate 1
    copier=$(stage_pid pgs-copy)
    source_sql "ALTER TABLE pings ADD note text"
    assert_flowing
    assert_equal "$(stage_pid pgs-copy)" "$copier"

    source_sql "ALTER TABLE late ADD extra int DEFAULT 5; UPDATE late SET extra = 6 WHERE id = 1"
    wait_until process_is_gone "$copier"
    gate_open
    assert_settles
}

@test "with the event trigger, a command on a table that is being copied calls the copy off" {
    create_gated_table items 100
    follow --ddl follow
    gate_close
    background "$PROJECT/run-pipeline.sh" resync items </dev/null
    wait_until waiting_at_gate 1
    copier=$(stage_pid pgs-copy)
    source_sql "CREATE INDEX ON pings (id)"
    assert_flowing
    assert_equal "$(stage_pid pgs-copy)" "$copier"

    source_sql "ALTER TABLE items RENAME n TO m; UPDATE items SET m = 1"
    wait_until process_is_gone "$copier"
    gate_open
    assert_settles
}

@test "a table that the target cannot take stops the job as it would with no stream beside it" {
    follow
    target_sql "CREATE TABLE late (id int PRIMARY KEY, n int CHECK (n > 0), pad text)"
    create_table late 10
    job_nudge
    job_wait 5
    assert_contains "$(<"$JOB_LOG")" 'could not copy into table "public.late"'

    target_sql "ALTER TABLE late DROP CONSTRAINT late_n_check"
    follow
    assert_settles
}

@test "rows that the target has of its own in a new table are not the job's to replace" {
    follow
    target_sql "CREATE TABLE late (id int PRIMARY KEY, n int, pad text); INSERT INTO late VALUES (99)"
    create_table late 10
    job_nudge
    job_wait 5
    run -5 sync_job
    assert_contains "$output" 'is not empty'
    assert_target "SELECT id FROM late" 99
}

@test "a large table is copied in parts beside the stream" {
    follow --jobs 2 --split-size 256kB
    create_table late 10000
    writer_start late 10000
    job_nudge
    wait_until has_state late current
    assert_target "SELECT pieces > 1 FROM pgs.relation WHERE table_name = 'late'" t
    writer_stop
    assert_settles
    assert_undisturbed
}

@test "a table that is made while another is being published joins too" {
    sync_job
    create_table first 10
    transaction_begin "$SOURCE_URL" "LOCK first IN SHARE MODE"
    job_start
    wait_until source_returns "SELECT count(*) FROM pg_locks WHERE NOT granted" 1
    create_table second 10
    transaction_end
    assert_settles
}

@test "a new table's foreign key is checked while the others flow" {
    follow
    target_sql "CREATE FUNCTION hold() RETURNS event_trigger LANGUAGE plpgsql AS \$\$ BEGIN
            PERFORM pg_advisory_xact_lock_shared(1) FROM pg_constraint WHERE contype = 'f'
                AND convalidated AND conrelid = to_regclass('public.\"la te\"');
        END \$\$;
        CREATE EVENT TRIGGER hold ON ddl_command_end EXECUTE FUNCTION hold();
        ALTER EVENT TRIGGER hold ENABLE ALWAYS"
    gate_close
    source_sql 'BEGIN; CREATE TABLE "la te" (id int PRIMARY KEY, "pi""ng%" int REFERENCES pings, old int);
        INSERT INTO "la te" VALUES (1, NULL, 99);
        ALTER TABLE "la te" ADD FOREIGN KEY (old) REFERENCES pings NOT VALID; COMMIT'
    job_nudge
    wait_until waiting_at_gate 1
    assert_flowing

    # A run that has an end finishes the check too.
    job_kill
    gate_open
    sync_job
    assert_same "SELECT conname, convalidated FROM pg_constraint
        WHERE conrelid = '\"la te\"'::regclass ORDER BY 1"
    assert_target "SELECT count(*) FROM pgs.step" 0
}

@test "a new table's foreign key that the target's rows break stays NOT VALID, and stops a cutover" {
    follow
    assert_flowing
    target_sql "DELETE FROM pings"
    source_sql "CREATE TABLE late (id int PRIMARY KEY REFERENCES pings); INSERT INTO late VALUES (1)"
    job_nudge
    wait_until job_logged 'left out the validation of foreign key "late_id_fkey"'
    run -5 pgs cutover --quiet-time 10ms
    assert_contains "$output" 'CONSTRAINT late_id_fkey ON public.late differs'
}

# bats test_tags=long
@test "a copy that cannot have its sessions beside the stream is taken with the stream stopped" {
    follow
    # All but one of the spare WAL senders.
    for _ in $(seq "$(source_sql "SELECT current_setting('max_wal_senders')::int - 2")"); do
        background psql -Xqc '\! sleep 600' "$SOURCE_URL?replication=database" </dev/null
    done
    wait_until source_returns "SELECT current_setting('max_wal_senders')::int - count(*)
        FROM pg_stat_replication" 1
    create_table late 10
    writer_start late 10
    job_nudge
    wait_until has_state late current
    writer_stop
    assert_settles
    assert_equal "$(grep -c 'copying 1 table' "$JOB_LOG")" 2
}

@test "a copy that keeps failing beside the stream is taken with the stream stopped" {
    follow
    target_sql "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN RAISE too_many_connections; END';
        CREATE TRIGGER refuse BEFORE UPDATE ON pgs.relation FOR EACH ROW WHEN (NEW.beside)
            EXECUTE FUNCTION refuse()"
    create_table late 10
    job_nudge
    assert_settles
}

@test "a table that is asked for again just as it has caught up is copied at once" {
    create_gated_table items 10
    follow
    gate_close
    background pgs-resync items </dev/null
    wait_until waiting_at_gate 1
    kill -STOP "$(stage_pid pgs-job)"
    gate_open
    background_wait "$BACKGROUND_PID"

    background pgs-resync items </dev/null
    wait_until has_state items waiting
    kill -CONT "$(stage_pid pgs-job)"
    assert_settles
    assert_lacks "$(<"$JOB_LOG")" 'copying again'
}

@test "add: a new partition that has no room under its root stops the job, and is not copied for ever" {
    source_sql "CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE old PARTITION OF parted FOR VALUES FROM (0) TO (10);
        CREATE PUBLICATION pub FOR ALL TABLES WITH (publish_via_partition_root)"
    follow --publication pub --ddl add
    source_sql "BEGIN; DROP TABLE old; CREATE TABLE new PARTITION OF parted FOR VALUES FROM (0) TO (5);
        INSERT INTO parted VALUES (1); COMMIT"
    job_nudge
    job_wait 5
    assert_contains "$(<"$JOB_LOG")" 'would overlap partition "old"'

    target_sql "DROP TABLE old"
    follow
    assert_settles
}

@test "a copy says what it waits for in any encoding" {
    databases_create latin LATIN1 LATIN1
    source_sql 'CREATE TABLE pings (id serial PRIMARY KEY); CREATE ROLE "é" LOGIN'
    follow
    transaction_begin "$SOURCE_URL?user=%E9" "SELECT txid_current()"
    create_table late 10
    job_nudge
    wait_until target_returns "SELECT waits_for ~ '^transaction' FROM pgs.job" t
    transaction_end
    assert_settles
    assert_undisturbed
}

@test "a copy that is called off while it waits for a transaction leaves no slot" {
    follow
    transaction_begin "$(cluster_url "$SOURCE_DIR")" "SELECT txid_current()"
    create_table late 10
    job_nudge
    wait_until source_returns "SELECT count(*) FROM pg_replication_slots" 2
    source_sql "DROP TABLE late"
    job_nudge
    wait_until source_returns "SELECT count(*) FROM pg_replication_slots" 1
    transaction_end
}

@test "with the event trigger, an index that a copy is building outlasts a rename" {
    source_sql "CREATE FUNCTION gated(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
            AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN \$1; END';
        CREATE PUBLICATION pub FOR TABLE pings"
    create_table late 10
    source_sql "CREATE INDEX ON late (gated(n))"
    follow --ddl follow --publication pub
    gate_close
    source_sql "ALTER PUBLICATION pub ADD TABLE late"
    job_nudge
    wait_until waiting_at_gate 1
    copier=$(stage_pid pgs-copy)
    source_sql "ALTER TABLE late RENAME n TO m"
    wait_until process_is_gone "$copier"
    gate_open
    assert_settles
    assert_same "SELECT indexdef FROM pg_indexes WHERE tablename = 'late' ORDER BY 1"
}

# bats test_tags=long
@test "a copy and its changes meet exactly once, whatever is killed and whenever" {
    RANDOM=${PGS_TEST_SEED:-1}
    create_table items 5000
    follow
    writer_start items 5000
    for ((round = 0; round < ${PGS_TEST_ROUNDS:-10}; round++)); do
        wait_until slot_is_active
        assert_flowing_under_load
        background pgs-resync items </dev/null &>/dev/null
        requester=$BACKGROUND_PID
        moments=(pgs-copy pgs-snapshot 'pgs-stream --job')
        wait_until copy_is_at "${moments[RANDOM % 3]}" "$requester"
        mapfile -t victims < <(session_processes "$JOB_PID" | awk '$2 != "pgs-supervise" { print $1 }')
        if ((RANDOM % 4 == 0)); then
            job_kill
            job_start
        else
            kill -KILL "${victims[RANDOM % ${#victims[@]}]}" || true
        fi
        wait_until process_is_gone "$requester"
        wait_until has_state items current
    done
    writer_stop
    assert_settles
    run ! job_logged 'stream stopped'
}

# A moment may pass between two looks for it, and then the copy is over.
copy_is_at() { # COMMAND_LINE REQUESTER
    pgrep --session "$JOB_PID" --full "^$1" >/dev/null || stage_pid "$1" >/dev/null || process_is_gone "$2"
}
