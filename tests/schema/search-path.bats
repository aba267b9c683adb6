#!/usr/bin/env bats
# Functions whose bodies leave out the schemas of what they name.

load ../lib/harness
load plain

# Only the source's role has the path. Before it come namesakes of what pgs itself calls.
setup() {
    test_begin
    plain_begin
    app_sql "ALTER ROLE CURRENT_USER SET search_path = \"Odd, one\", pg_catalog, public"
    app_sql <<'SQL'
CREATE SCHEMA "Odd, one";
CREATE FUNCTION "Odd, one".twice(n int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT n * 2';
CREATE FUNCTION "Odd, one".now() RETURNS timestamptz LANGUAGE plpgsql AS 'BEGIN RAISE ''caught''; END';
CREATE FUNCTION score(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN twice(n); END';
SET search_path = public, "Odd, one";
CREATE FUNCTION inlined(n int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT twice(n)';
CREATE DOMAIN positive AS int CHECK (score(VALUE) > 0);
CREATE TABLE marks (id int PRIMARY KEY CHECK (inlined(id) > 0), n positive,
    doubled int GENERATED ALWAYS AS (score(id)) STORED);
CREATE INDEX ON marks (score(id));
CREATE UNLOGGED TABLE scratch (n positive);
INSERT INTO scratch VALUES (1);
INSERT INTO marks VALUES (1, 1), (2, 2);
SQL
}

change() { # SCRIPT
    app_sql "SET search_path = public, \"Odd, one\"; $1"
}

@test "they work in the first copy, the stream, later changes and copies, and a cutover" {
    (($(server_major "$SOURCE_URL") < 17)) || skip "such a source cannot build these indexes itself"
    sync_job --jobs 2
    change "INSERT INTO marks SELECT n, 3 FROM generate_series(3, 999) n; UPDATE marks SET n = 5 WHERE id = 1"
    sync_job
    assert_same "TABLE marks ORDER BY 1"

    change "CREATE INDEX later ON marks (inlined(id)); ALTER TABLE marks ADD CHECK (score(n) < 99),
            ADD extra int DEFAULT score(4);
        CREATE TABLE more (id positive PRIMARY KEY); CREATE INDEX ON more (score(id));
        INSERT INTO more VALUES (1); CREATE MATERIALIZED VIEW best AS SELECT score(id) FROM more"
    sync_job
    pgs resync marks --split-size 8kB
    pgs verify
    pgs cutover
    assert_same "SET search_path = public, \"Odd, one\"; TABLE marks ORDER BY 1; TABLE more"
    assert_target "TABLE best; TABLE scratch" $'2\n1'
    assert_target "SELECT count(*) FROM pg_proc WHERE oid >= 16384 AND proconfig IS NOT NULL" 0
}

@test "an archive has the path for whoever replays it" {
    pgs capture archive --until now
    change "INSERT INTO marks VALUES (3, 3)"
    pgs capture archive --until now
    PGS_SOURCE='' pgs replay archive
    assert_same "TABLE marks ORDER BY 1"
}
