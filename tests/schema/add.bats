#!/usr/bin/env bats
# --ddl add and --ddl stop: what readings of the source's catalog bring about.

# bats file_tags=long

load ../lib/harness
load schema

setup() {
    test_begin
    export PGS_DDL=add
    source_sql "CREATE TABLE t (id int PRIMARY KEY, a varchar(4) NOT NULL);
        INSERT INTO t VALUES (1, 'one'), (2, 'two')"
}

copied_at() {
    target_sql "SELECT copied_at FROM pgs.relation WHERE table_name = 't'"
}

@test "a new column gives old rows their real value, whatever its default is by then" {
    sync_job
    before=$(copied_at)
    source_sql "INSERT INTO t VALUES (3, 'old');
        CREATE TYPE mood AS ENUM ('low', 'high');
        ALTER TABLE t ADD since timestamptz NOT NULL DEFAULT now(), ADD m mood, ALTER a TYPE text;
        ALTER TABLE t ALTER since SET DEFAULT '2001-01-01 Z', ALTER m SET DEFAULT 'high';
        INSERT INTO t VALUES (4, 'much longer')"
    sync_job
    assert_same
    assert_same "$COLUMNS_SQL"
    assert_equal "$(copied_at)" "$before"
    assert_source 'SELECT count(*) FROM pg_event_trigger' 0
}

@test "a running job takes in columns, labels, rewrites and tables that send nothing" {
    source_sql "CREATE TYPE mood AS ENUM ('low'); ALTER TABLE t ADD m mood"
    job_start --tables 't*'
    wait_until slot_is_active
    for change in "ALTER TABLE t ADD b int DEFAULT 5; UPDATE t SET b = 6 WHERE id = 1" \
        "ALTER TYPE mood ADD VALUE 'high'; UPDATE t SET m = 'high'" \
        "ALTER TABLE t ALTER b TYPE int USING b + 1; UPDATE t SET a = 'x' WHERE id = 1" \
        "CREATE TABLE tnew AS SELECT 1 AS id; ALTER TABLE tnew ADD PRIMARY KEY (id)"; do
        source_sql "$change"
        wait_until sides_are_same
    done
    job_stop
    assert_lacks "$(cat "$JOB_LOG")" warning: error:
}

@test "a new table joins once it has an identity, unless it does not match or was taken out" {
    sync_job --tables 't*' --keyless refuse
    source_sql "CREATE TABLE tnew (id int); CREATE TABLE other (id int PRIMARY KEY);
        INSERT INTO tnew VALUES (1); ALTER PUBLICATION $PGS_JOB DROP TABLE t"
    run -0 sync_job
    assert_contains "$output" 'public.tnew has no replica identity'
    source_sql 'UPDATE tnew SET id = 2; ALTER TABLE tnew ADD PRIMARY KEY (id)'
    sync_job
    assert_target 'TABLE tnew' 2
    assert_source 'SELECT tablename FROM pg_publication_tables' tnew
}

@test "a later table comes whole with no pg_dump, and later extras are left until the job mirrors" {
    source_sql "CREATE INDEX gone ON t (a)"
    sync_job
    export PGS_PG_DUMP=/nonexistent
    source_sql "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
        CREATE TABLE u (id serial PRIMARY KEY, t int REFERENCES t, n int CHECK (n > 0)); CREATE INDEX ON u (n);
        CREATE TRIGGER g BEFORE UPDATE ON u FOR EACH ROW EXECUTE FUNCTION f(); GRANT SELECT ON u TO PUBLIC;
        CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE p1 PARTITION OF p DEFAULT;
        INSERT INTO u (t, n) VALUES (1, 1); INSERT INTO p VALUES (1)"
    sync_job
    assert_same
    assert_same_schema
    source_sql "CREATE INDEX later ON t (a); DROP INDEX gone; ALTER TABLE t ADD b int"
    sync_job
    assert_target "SELECT to_regclass('later'), to_regclass('gone')" '|gone'
    source_sql "DROP INDEX u_n_idx"
    sync_job --ddl mirror
    assert_target "SELECT to_regclass('later'), to_regclass('gone'), to_regclass('u_n_idx')" 'later|gone|u_n_idx'
}

@test "a table that was unlogged for a while is copied again" {
    source_sql "CREATE PUBLICATION pub FOR ALL TABLES"
    sync_job --publication pub
    source_sql "ALTER TABLE t SET UNLOGGED; DELETE FROM t WHERE id = 1; ALTER TABLE t SET LOGGED"
    sync_job
    assert_target 'TABLE t' '2|two'
}

@test "a table that leaves and rejoins between two runs is copied again" {
    sync_job
    source_sql "ALTER PUBLICATION $PGS_JOB DROP TABLE t; INSERT INTO t VALUES (3, 'lost');
        ALTER PUBLICATION $PGS_JOB ADD TABLE t; UPDATE t SET a = 'back'"
    sync_job
    assert_same
}

@test "partitions under a root: a new one follows, an attached or truncated one brings a copy" {
    source_sql "CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id);
        CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); INSERT INTO p VALUES (1);
        CREATE PUBLICATION pub FOR TABLE t, p WITH (publish_via_partition_root)"
    sync_job --publication pub
    source_sql 'CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2); INSERT INTO p VALUES (2)'
    run -0 sync_job
    assert_lacks "$output" copying
    for change in 'TRUNCATE p1' 'CREATE TABLE p3 (id int PRIMARY KEY); INSERT INTO p3 VALUES (3);
        ALTER TABLE p ATTACH PARTITION p3 FOR VALUES IN (3)'; do
        source_sql "$change"
        sync_job
        assert_same
    done
}

@test "nothing is dropped, and a name that is used again gets the new values" {
    source_sql 'CREATE TABLE gone (id int PRIMARY KEY); ALTER TABLE t ADD b int DEFAULT 1'
    sync_job
    source_sql 'INSERT INTO gone VALUES (7); DROP TABLE gone; ALTER TABLE t DROP a;
        INSERT INTO t VALUES (3, 3)'
    sync_job
    assert_target 'TABLE gone; SELECT a FROM t WHERE id = 1' $'7\none'
    source_sql "ALTER TABLE t ADD tmp text; UPDATE t SET tmp = 'b' || b;
        ALTER TABLE t DROP b; ALTER TABLE t RENAME tmp TO b; ALTER TABLE t ADD a int"
    sync_job
    assert_same 'SELECT id, a, b FROM t ORDER BY id'
}

@test "a rename stops with the SQL, after all that came before it" {
    sync_job
    for change in 'ALTER TABLE public.t RENAME COLUMN a TO "b"' 'ALTER TABLE public.t RENAME TO "u"'; do
        source_sql "INSERT INTO t SELECT max(id) + 1, 'pre' FROM t; $change"
        rows=$(source_sql "SELECT count(*) FROM $([[ $change == *COLUMN* ]] && echo t || echo u)")
        run -5 sync_job
        assert_contains "$output" "$change;"
        assert_target 'SELECT count(*) FROM t' "$rows"
        target_sql "$change"
        sync_job
    done
    source_sql "ALTER SCHEMA public RENAME TO s; UPDATE s.u SET b = 'post'"
    run -5 sync_job
    assert_contains "$output" 'ALTER SCHEMA public RENAME TO "s";'
    target_sql 'ALTER SCHEMA public RENAME TO s'
    sync_job
    assert_same
}

@test "stop: each difference stops the job until the target has been altered" {
    unset PGS_DDL
    sync_job --ddl stop
    for change in 'ALTER TABLE public.t ADD COLUMN b integer' \
        'ALTER TABLE public.t ALTER COLUMN a TYPE text' 'ALTER TABLE ONLY public.t DROP COLUMN b' \
        'CREATE TABLE u (id int PRIMARY KEY)' 'DROP TABLE public.u'; do
        source_sql "$change; UPDATE t SET id = id + 10"
        before=$(target_sql "$COLUMNS_SQL")
        run -5 sync_job
        [[ $change == CREATE* ]] || assert_contains "$output" "$change"
        assert_target "$COLUMNS_SQL" "$before"
        target_sql "$change"
        sync_job
        assert_same
    done
}

@test "a table that takes another's name never gets that one's changes" {
    source_sql "CREATE TABLE new (LIKE t INCLUDING ALL)"
    sync_job
    swap='ALTER TABLE t RENAME TO old; ALTER TABLE new RENAME TO t'
    source_sql "INSERT INTO t VALUES (3, 'old'); $swap; INSERT INTO t VALUES (4, 'new')"
    run -5 sync_job
    assert_contains "$output" 'public.t RENAME TO "old"' 'public.new RENAME TO "t"'
    assert_target 'SELECT max(id) FROM t' 3
    target_sql "$swap"
    sync_job
    assert_same

    # Here the target is ahead of the changes.
    swap='ALTER TABLE t RENAME TO x; ALTER TABLE old RENAME TO t; ALTER TABLE x RENAME TO old'
    source_sql "INSERT INTO t VALUES (5, 'new'); $swap; INSERT INTO t VALUES (6, 'old')"
    target_sql "$swap"
    sync_job
    assert_same
}

@test "a column that is no longer generated gets the source's values" {
    source_sql 'ALTER TABLE t ADD g int GENERATED ALWAYS AS (id * 2) STORED'
    sync_job
    source_sql "INSERT INTO t VALUES (3, 'x'); ALTER TABLE t ALTER g DROP EXPRESSION;
        UPDATE t SET g = 99 WHERE id = 1"
    sync_job
    assert_same
}

@test "an enum is replaced by another of its name" {
    source_sql "CREATE TYPE s AS ENUM ('a'); ALTER TABLE t ADD c s DEFAULT 'a'"
    sync_job
    for ending in 'DROP TYPE old1' SELECT; do
        n=$((${n:-0} + 1))
        source_sql "ALTER TYPE s RENAME TO old$n; CREATE TYPE s AS ENUM ('a', 'b1', 'b2', 'c$n');
            ALTER TABLE t ALTER c DROP DEFAULT, ALTER c TYPE s USING 'a'; $ending;
            UPDATE t SET c = 'c$n'"
        sync_job
        assert_same
    done
}

@test "partitions keep their own old values, and rows as they come and go under a root" {
    source_sql "CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id);
        CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1, 11); INSERT INTO p VALUES (1);
        CREATE TABLE p2 (id int PRIMARY KEY); INSERT INTO p2 VALUES (2);
        CREATE PUBLICATION pub FOR ALL TABLES"
    sync_job --publication pub
    for change in 'ALTER TABLE p ADD c int; ALTER TABLE p2 ADD c int DEFAULT 1;
            ALTER TABLE p ATTACH PARTITION p2 FOR VALUES IN (2)' cleanup \
        'CREATE TABLE p3 PARTITION OF p FOR VALUES IN (3); INSERT INTO p VALUES (3); TRUNCATE p3' \
        'INSERT INTO p VALUES (11); ALTER TABLE p DETACH PARTITION p1; INSERT INTO p1 VALUES (9)'; do
        if [[ $change == cleanup ]]; then
            pgs cleanup --yes
            source_sql 'ALTER PUBLICATION pub SET (publish_via_partition_root)'
            sync_job --publication pub --replace
        else
            source_sql "$change"
            sync_job
        fi
        assert_same
    done
}

@test "stop: no value is rounded into a column's old type" {
    source_sql 'ALTER TABLE t ADD n numeric(10, 2)'
    unset PGS_DDL
    sync_job --ddl stop
    source_sql 'ALTER TABLE t ALTER n TYPE numeric(10, 4); UPDATE t SET n = 1.2345'
    run -5 sync_job
    target_sql 'ALTER TABLE t ALTER n TYPE numeric(10, 4)'
    sync_job
    assert_same
}

@test "a cutover first takes in what a running job has not yet noticed" {
    job_start
    wait_until slot_is_active
    source_sql "ALTER TABLE t ADD b int NOT NULL DEFAULT 1; ALTER TABLE t ALTER b SET DEFAULT 2"
    pgs cutover --quiet-time 1ms
    assert_same
    assert_same "$COLUMNS_SQL"
}

@test "names that are not UTF-8 follow" {
    for encoding in LATIN1 SQL_ASCII; do
        databases_create "t${encoding,,}" "$encoding" "$encoding"
        export SQL_ENCODING=$encoding
        source_sql $'CREATE TABLE "caf\xe9" (id int PRIMARY KEY); INSERT INTO "caf\xe9" VALUES (1)'
        for mode in add mirror follow; do
            sync_job --ddl "$mode"
            source_sql $'ALTER TABLE "caf\xe9" ADD "\xe9'"$mode"$'" text DEFAULT \'\xfc\''
            sync_job
            assert_same $'TABLE "caf\xe9"'
        done
    done
}
