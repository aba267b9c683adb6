#!/usr/bin/env bats
# Readers: what they read, when they are opened, and that the job never depends on them.

load lib/harness
load lib/gate

READERS="FROM pg_stat_activity WHERE application_name = 'pgs-read-ahead' AND datname = current_database()"

copy() {
    pgs-snapshot | pgs-apply >/dev/null
}

capture() { # SCRIPT: its changes go to the file "changes", as one batch
    source_sql "BEGIN; $1; COMMIT"
    pgs-stream --until now | pgs-decode | pgs-batch >changes
}

apply_start() { # [FLAG...]
    background pgs-apply --log-level debug "$@" <changes >/dev/null 2>>"$JOB_LOG"
    JOB_PID=$BACKGROUND_PID
}

# The writer stops at a change to the table "gate", with the batch's lookups posted.
apply_up_to_gate() { # [FLAG...]
    gate_close
    apply_start --read-ahead always "$@"
    wait_until waiting_at_gate 1
}

apply_the_rest() {
    gate_open
    job_wait
    assert_same
}

use_plain_role() { # [OPTIONS]
    (($(server_major "$TARGET_URL") >= 15)) || skip "before 15 the target needs a superuser"
    target_sql "CREATE ROLE $PGS_JOB LOGIN ${1:-}; GRANT CREATE ON DATABASE $PGS_JOB TO $PGS_JOB;
        GRANT CREATE ON SCHEMA public TO $PGS_JOB;
        GRANT SET ON PARAMETER session_replication_role TO $PGS_JOB"
    PGS_TARGET=$(cluster_url "$TARGET_DIR" "$PGS_JOB" "$PGS_JOB")
    export PGS_TARGET
}

@test "readers reach every index that a change needs, and close when they are idle" {
    create_gated_table gate 0
    source_sql <<'SQL'
CREATE TABLE spare ();
ALTER TABLE spare REPLICA IDENTITY FULL;
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE DOMAIN felt AS mood;
CREATE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 2';
CREATE FUNCTION fourfold(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT twice(twice($1))';
CREATE TABLE added (id int PRIMARY KEY, "Odd ""n" int, t text, v int, m felt, h int, d varchar(9));
CREATE INDEX added_expression ON added (lower(t));
CREATE INDEX added_function ON added (fourfold(v));
CREATE INDEX added_partial ON added ((10 / "Odd ""n")) WHERE "Odd ""n" <> 0;
CREATE INDEX added_pair ON added (m, d DESC);
CREATE INDEX added_collated ON added (t COLLATE "C" text_pattern_ops);
CREATE INDEX added_hash ON added USING hash (h);
CREATE TABLE removed (id int PRIMARY KEY, n int);
CREATE INDEX removed_needless ON removed (n);
CREATE TABLE changed (id int PRIMARY KEY, n int, big text);
ALTER TABLE changed ALTER big SET STORAGE EXTERNAL;
CREATE INDEX changed_unsent ON changed (md5(big));
CREATE TABLE whole (n int, j json);
ALTER TABLE whole REPLICA IDENTITY FULL;
CREATE INDEX whole_lookup ON whole (n);
CREATE TABLE parted (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (100);
CREATE TABLE high (n int, id int NOT NULL);
ALTER TABLE parted ATTACH PARTITION high FOR VALUES FROM (100) TO (200);
CREATE TABLE parted_needless PARTITION OF parted DEFAULT;
CREATE INDEX high_own ON high (n);
INSERT INTO removed SELECT n, n FROM generate_series(1, 20) n;
INSERT INTO changed SELECT n, n, repeat(md5(n::text), 99) FROM generate_series(1, 20) n;
INSERT INTO whole SELECT n % 10, '{}' FROM generate_series(1, 20) n;
INSERT INTO parted SELECT n, n FROM generate_series(91, 110) n;
CREATE PUBLICATION pub FOR ALL TABLES WITH (publish_via_partition_root);
SQL
    export PGS_PUBLICATION=pub
    use_plain_role "CONNECTION LIMIT 8"
    copy
    # The truncate keeps the gate before the rest.
    capture "INSERT INTO gate VALUES (1); TRUNCATE spare;
        INSERT INTO added SELECT n, n % 2, 'T' || n, n, 'low', n, 'd' FROM generate_series(1, 20) n;
        DELETE FROM removed; UPDATE changed SET n = 0; DELETE FROM whole; UPDATE parted SET n = 0"

    # The writer's own scans are not counted until it commits.
    apply_up_to_gate
    wait_until target_returns "SELECT string_agg(indexrelname, ' ' ORDER BY indexrelname)
        FROM pg_stat_user_indexes WHERE schemaname = 'public' AND idx_scan = 0" \
        "parted_needless_pkey removed_needless"
    wait_until target_returns "SELECT count(*) $READERS" 0
    assert_contains "$(<"$JOB_LOG")" "reading ahead with 3 readers"
    assert_lacks "$(<"$JOB_LOG")" "could not read ahead"
    apply_the_rest
}

@test "readers change nothing, and run no function that the writer would not" {
    create_gated_table gate 0
    source_sql "CREATE TABLE noted (id int PRIMARY KEY); CREATE TABLE listed (tags int[])"
    copy
    target_sql <<'SQL'
CREATE UNLOGGED TABLE calls (caller text);
CREATE FUNCTION note() RETURNS void LANGUAGE sql AS
    $$INSERT INTO calls VALUES (current_setting('application_name'))$$;
CREATE FUNCTION noisy(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
    'BEGIN PERFORM note(); RETURN n; END';
CREATE INDEX ON noted (noisy(id));
CREATE INDEX sizes ON listed (cardinality(tags));
CREATE FUNCTION cardinality(int[]) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
    $$BEGIN RAISE LOG 'the namesake has run'; RETURN 0; END$$;
SQL
    capture "INSERT INTO gate VALUES (1); INSERT INTO noted VALUES (1); INSERT INTO listed VALUES ('{1}')"

    apply_up_to_gate --readers 1
    wait_until job_logged 'could not read ahead in table "public"."noted"'
    wait_until target_returns "SELECT pg_stat_get_numscans('sizes'::regclass)" 1
    apply_the_rest
    assert_target "SELECT DISTINCT caller FROM calls" pgs-apply
    assert_lacks "$(<"$TARGET_DIR/server.log")" "LOG:  the namesake has run"
}

@test "readers that are stuck, stopped or killed hold up neither DDL nor the writer" {
    create_gated_table gate 0
    create_table notes 0
    copy
    target_sql <<'SQL'
CREATE FUNCTION sticky(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN
    IF current_setting('application_name') = 'pgs-read-ahead' THEN
        RAISE LOG 'a reader is stuck';
        PERFORM pg_sleep(3600);
    END IF;
    RETURN n;
END$$;
CREATE INDEX ON notes (sticky(id));
SQL
    capture "INSERT INTO gate VALUES (1); INSERT INTO notes SELECT generate_series(1, 2000)"

    local readers
    apply_up_to_gate --readers 2
    wait_until grep -q "LOG:  a reader is stuck" "$TARGET_DIR/server.log"
    mapfile -t readers < <(stage_pid pgs-read-ahead)
    kill -STOP "${readers[@]}"
    target_sql "SET lock_timeout = '${WAIT_SECONDS:-60}s'; BEGIN; LOCK notes; COMMIT"
    kill -KILL "${readers[0]}"
    target_sql "SELECT pg_terminate_backend(pid) $READERS"
    apply_the_rest
    wait_until session_is_over "$JOB_PID"
}

@test "readers are opened for slow reads, and neither for other slowness nor with --readers 0" {
    local update="UPDATE notes SET n = n + 1 WHERE id % 30 = 0"
    create_table notes 6000
    use_plain_role
    copy
    target_sql "ALTER TABLE notes ADD CONSTRAINT slow CHECK (pg_sleep(0.001) IS NOT NULL) NOT VALID"
    capture "$update"
    apply_start --readers 0 --read-ahead always
    job_wait
    capture "$update"
    apply_start
    job_wait
    assert_lacks "$(<"$JOB_LOG")" "reading ahead"

    target_sql "ALTER TABLE notes DROP CONSTRAINT slow"
    echo 0001000 >"$SERVERS/delay"
    cc -shared -fPIC -o "$SERVERS/slow-disk.so" "$PROJECT/bench/sql/slow-disk.c"
    cluster_own "$SERVERS/delay" "$SERVERS/slow-disk.so"
    SLOW_DISK=$SERVERS/delay LD_PRELOAD=$SERVERS/slow-disk.so cluster_ctl "$TARGET_DIR" restart
    capture "UPDATE notes SET n = 9 WHERE id % 30 = 15"
    apply_start
    job_wait
    assert_contains "$(<"$JOB_LOG")" "reading ahead with 16 readers"
    echo 0000000 1<>"$SERVERS/delay"
    assert_same
}
