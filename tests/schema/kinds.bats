#!/usr/bin/env bats
# The rarer kinds of object and attribute, and what becomes of those that the target refuses.

# bats file_tags=long

load ../lib/harness
load schema

# The job's role owns both databases, and is no superuser.
setup() {
    test_begin
    (($(server_major "$TARGET_URL") >= 15)) || skip "before 15 the target needs a superuser"
    APP=${PGS_JOB}_app READER=${PGS_JOB}_reader
    on_both "CREATE ROLE $APP LOGIN REPLICATION; CREATE ROLE $READER;
        ALTER DATABASE $PGS_JOB OWNER TO $APP"
    target_sql "GRANT SET ON PARAMETER session_replication_role TO $APP"
    PGS_SOURCE=$(cluster_url "$SOURCE_DIR" "$PGS_JOB" "$APP")
    PGS_TARGET=$(cluster_url "$TARGET_DIR" "$PGS_JOB" "$APP")
    export PGS_DDL=mirror
    app_sql "CREATE TABLE t (id int PRIMARY KEY, a text); INSERT INTO t VALUES (1, 'one')"
}

on_both() { # SCRIPT
    source_sql "$1" && target_sql "$1"
}

app_sql() { # [SCRIPT]
    sql "$PGS_SOURCE" "$@"
}

undone() {
    { pgs status --json || true; } | jq -r '.left_undone[] | "\(.object): \(.reason): \(.repair)"'
}

nothing_is_undone() {
    [[ -z $(undone) ]]
}

assert_mirrored() {
    sync_job
    assert_equal "$(undone)" ''
    assert_same_schema
    assert_same
}

make_kinds() {
    app_sql <<SQL
CREATE SCHEMA lib;
CREATE COLLATION bytes (provider = libc, locale = 'C');
CREATE TYPE span AS RANGE (subtype = float8, subtype_diff = float8mi);
CREATE TYPE pair AS (x int, y int);
COMMENT ON TYPE pair IS 'two';
REVOKE USAGE ON TYPE pair FROM PUBLIC;
CREATE TABLE u (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, s span, m span_multirange,
    c text COLLATE bytes) WITH (toast.autovacuum_enabled = off);
GRANT USAGE ON SEQUENCE u_id_seq TO $READER;
INSERT INTO u (s, m, c) VALUES ('[1,2)', '{[3,4)}', 'c');
COMMENT ON INDEX u_pkey IS 'the key';
CREATE DOMAIN price AS int CHECK (VALUE > 0);
CREATE TABLE parts (id int PRIMARY KEY, prices price[]) PARTITION BY HASH (id);
CREATE TABLE part PARTITION OF parts FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TRIGGER calm BEFORE UPDATE ON parts FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
ALTER TABLE part DISABLE TRIGGER calm;
CREATE FUNCTION near(int, text) RETURNS bool LANGUAGE sql IMMUTABLE AS 'SELECT true';
CREATE FUNCTION near(text, int) RETURNS bool LANGUAGE sql IMMUTABLE AS 'SELECT true';
CREATE OPERATOR ~=~ (function = near, leftarg = int, rightarg = text, commutator = ~=~, restrict = eqsel);
CREATE OPERATOR ~=~ (function = near, leftarg = text, rightarg = int, commutator = ~=~);
CREATE FUNCTION first_of(pair) RETURNS int LANGUAGE sql SECURITY DEFINER AS 'SELECT \$1.x';
CREATE CAST (pair AS int) WITH FUNCTION first_of AS ASSIGNMENT;
COMMENT ON CAST (pair AS int) IS 'the first';
CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int, initcond = 0);
CREATE AGGREGATE tally(*) (sfunc = int8inc, stype = int8, initcond = 0);
CREATE AGGREGATE middle(float8 ORDER BY text) (sfunc = array_append, stype = text[]);
GRANT EXECUTE ON FUNCTION total(int), tally() TO $READER;
CREATE CONVERSION latin FOR 'LATIN1' TO 'UTF8' FROM iso8859_1_to_utf8;
CREATE TEXT SEARCH DICTIONARY words (template = simple, stopwords = english, accept = false);
CREATE TEXT SEARCH CONFIGURATION prose (copy = english);
ALTER TEXT SEARCH CONFIGURATION prose ALTER MAPPING FOR word WITH words, simple;
CREATE INDEX t_prose ON t USING gin (to_tsvector('prose', a));
CREATE INDEX t_next ON t ((id + 1));
ALTER INDEX t_next ALTER 1 SET STATISTICS 7;
CREATE SERVER far FOREIGN DATA WRAPPER nothing OPTIONS (region 'north', tier '1');
GRANT USAGE ON FOREIGN SERVER far TO $READER;
CREATE FOREIGN TABLE f (id int OPTIONS (as 'key') NOT NULL, b text DEFAULT 'b') SERVER far OPTIONS (file 'x');
GRANT SELECT ON f TO $READER;
GRANT SELECT ON t TO $READER WITH GRANT OPTION;
GRANT SELECT (id), UPDATE (a) ON t TO $READER;
CREATE VIEW v AS SELECT id, a, total(id) OVER () FROM t;
ALTER VIEW v ALTER a SET DEFAULT 'none';
ALTER TABLE t ALTER a SET (n_distinct = 5), ALTER a SET STATISTICS 20;
CREATE RULE loud AS ON DELETE TO t DO ALSO NOTIFY gone;
ALTER TABLE t DISABLE RULE loud;
CREATE STATISTICS related ON id, a FROM t;
ALTER STATISTICS related SET STATISTICS 30;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO $READER;
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA lib GRANT USAGE ON SEQUENCES TO $READER;
SQL
}

alter_kinds() {
    app_sql <<SQL
CREATE TABLE secret (id int PRIMARY KEY);
REVOKE SELECT ON secret FROM $READER;
ALTER COLLATION bytes RENAME TO octets;
ALTER TYPE span SET SCHEMA lib;
ALTER TYPE span_multirange RENAME TO spans;
GRANT USAGE ON TYPE pair TO $READER;
ALTER TABLE u RESET (toast.autovacuum_enabled);
REVOKE USAGE ON SEQUENCE u_id_seq FROM $READER;
ALTER OPERATOR ~=~ (int, text) SET (restrict = NONE, join = eqjoinsel);
ALTER OPERATOR ~=~ (int, text) SET SCHEMA lib;
CREATE OR REPLACE AGGREGATE total(int) (sfunc = int4pl, stype = int, initcond = 100);
ALTER AGGREGATE total(int) RENAME TO sum_up;
ALTER AGGREGATE tally(*) SET SCHEMA lib;
ALTER CONVERSION latin RENAME TO roman;
ALTER TEXT SEARCH DICTIONARY words (stopwords, accept = true);
ALTER TEXT SEARCH DICTIONARY words RENAME TO terms;
ALTER TEXT SEARCH CONFIGURATION prose DROP MAPPING FOR email;
ALTER TEXT SEARCH CONFIGURATION prose SET SCHEMA lib;
ALTER INDEX t_next ALTER 1 SET STATISTICS -1;
ALTER SERVER far VERSION '2' OPTIONS (SET region 'south', DROP tier, ADD zone 'b');
ALTER SERVER far RENAME TO away;
ALTER FOREIGN TABLE f ADD c date, DROP b, ALTER id OPTIONS (SET as 'id'), OPTIONS (SET file 'y');
ALTER FOREIGN TABLE f RENAME id TO key;
ALTER FOREIGN TABLE f RENAME TO g;
REVOKE GRANT OPTION FOR SELECT ON t FROM $READER;
REVOKE UPDATE (a) ON t FROM $READER;
ALTER VIEW v ALTER a DROP DEFAULT;
ALTER TABLE t ALTER a RESET (n_distinct), ENABLE RULE loud;
ALTER STATISTICS related SET STATISTICS -1;
ALTER STATISTICS related SET SCHEMA lib;
ALTER TABLE part ENABLE TRIGGER calm;
SQL
    assert_mirrored
    app_sql "REVOKE SELECT ON t FROM $READER; GRANT SELECT (id) ON t TO $READER; ALTER SCHEMA lib RENAME TO kit"
}

drop_kinds() {
    app_sql <<SQL
DROP TABLE u; DROP VIEW v; DROP INDEX t_prose;
DROP COLLATION octets; DROP TYPE kit.span; DROP CAST (pair AS int); DROP CONVERSION roman;
DROP OPERATOR kit.~=~ (int, text), ~=~ (text, int);
DROP AGGREGATE sum_up(int), kit.tally(*), middle(float8 ORDER BY text);
DROP TEXT SEARCH CONFIGURATION kit.prose; DROP TEXT SEARCH DICTIONARY terms;
DROP SERVER away CASCADE;
ALTER DEFAULT PRIVILEGES REVOKE SELECT ON TABLES FROM $READER;
ALTER DEFAULT PRIVILEGES GRANT EXECUTE ON FUNCTIONS TO PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA kit REVOKE USAGE ON SEQUENCES FROM $READER;
SQL
}

allow_servers() {
    on_both "CREATE FOREIGN DATA WRAPPER nothing; GRANT USAGE ON FOREIGN DATA WRAPPER nothing TO $APP"
}

live_whole_lives() {
    assert_mirrored
    alter_kinds
    assert_mirrored
    drop_kinds
    assert_mirrored
}

@test "the rarer kinds are created, altered, renamed and dropped" {
    allow_servers
    sync_job
    make_kinds
    live_whole_lives
}

@test "those of the first copy are too" {
    allow_servers
    make_kinds
    live_whole_lives
}

@test "the event trigger describes them as well" {
    allow_servers
    source_sql "ALTER ROLE $APP SUPERUSER"
    PGS_DDL=follow
    sync_job
    make_kinds
    live_whole_lives
}

@test "the target's default privileges give nothing that the source has not" {
    app_sql "CREATE VIEW v AS SELECT a FROM t; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO $READER;
        ALTER DEFAULT PRIVILEGES GRANT USAGE ON SEQUENCES TO $READER"
    sync_job
    app_sql "ALTER TABLE t ALTER id ADD GENERATED ALWAYS AS IDENTITY; REVOKE ALL ON t_id_seq FROM $READER"
    assert_mirrored

    sql "$PGS_TARGET" "CREATE VIEW own AS SELECT id FROM t; REVOKE ALL ON own FROM $READER"
    app_sql 'ALTER TABLE t ALTER id TYPE bigint'
    sync_job
    assert_target "SELECT pg_typeof(id), has_table_privilege('$READER', 'own', 'SELECT') FROM own" 'bigint|f'
}

@test "what takes a superuser is listed until it is done by hand or dropped, and arrives with one" {
    sync_job
    source_sql <<'SQL'
CREATE OPERATOR FAMILY ints USING btree;
CREATE OPERATOR CLASS downward FOR TYPE int USING btree FAMILY ints AS OPERATOR 1 >, FUNCTION 1 btint4cmp(int, int);
ALTER OPERATOR FAMILY ints USING btree ADD OPERATOR 1 > (int, int8);
CREATE INDEX t_down ON t (id downward);
CREATE FUNCTION quiet() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS 'BEGIN END';
CREATE EVENT TRIGGER quiet ON sql_drop EXECUTE FUNCTION quiet();
CREATE EXTENSION pageinspect;
CREATE FOREIGN DATA WRAPPER nothing;
INSERT INTO t VALUES (2);
SQL
    sync_job
    assert_same
    run -0 undone
    assert_contains "$output" 'OPERATOR CLASS public.downward USING btree: ' 'INDEX "t_down" of public.t: ' \
        'CREATE EXTENSION pageinspect' 'CREATE EVENT TRIGGER quiet' 'CREATE FOREIGN DATA WRAPPER nothing'
    assert_target "SELECT to_regproc('quiet')" ''
    run -1 pgs status
    assert_contains "$output" 'left undone' 'On the target, run CREATE EXTENSION pageinspect SCHEMA public;'

    target_sql 'CREATE FOREIGN DATA WRAPPER nothing'
    source_sql 'DROP EXTENSION pageinspect'
    sync_job
    run -0 undone
    assert_lacks "$output" pageinspect nothing

    target_sql "ALTER ROLE $APP SUPERUSER"
    assert_mirrored
    source_sql 'ALTER OPERATOR CLASS downward USING btree RENAME TO falling; ALTER EVENT TRIGGER quiet DISABLE;
        ALTER OPERATOR FAMILY ints USING btree DROP OPERATOR 1 (int, int8)'
    assert_mirrored
    source_sql 'DROP OPERATOR FAMILY ints USING btree CASCADE; DROP FUNCTION quiet CASCADE'
    assert_mirrored
}

@test "grants to a missing role are listed, and arrive when it does unless revoked by then" {
    source_sql "CREATE ROLE ${APP}_late; GRANT SELECT, DELETE ON t TO ${APP}_late"
    sync_job
    app_sql "CREATE VIEW v AS TABLE t; GRANT SELECT ON v TO ${APP}_late; REVOKE DELETE ON t FROM ${APP}_late"
    sync_job
    run -0 undone
    assert_equal "$output" "TABLE public.t: role \"${APP}_late\" does not exist: GRANT SELECT ON TABLE public.t TO ${APP}_late
VIEW public.v: role \"${APP}_late\" does not exist: GRANT SELECT ON TABLE public.v TO ${APP}_late"

    job_start
    app_sql 'INSERT INTO t VALUES (2)'
    wait_until sides_are_same
    target_sql "CREATE ROLE ${APP}_late"
    wait_until nothing_is_undone
    assert_same_schema
}

@test "a first copy's refused steps are listed and tried again in a job that only adds" {
    PGS_DDL=add
    source_sql "CREATE ROLE ${APP}_late; GRANT SELECT ON t TO ${APP}_late"
    sync_job
    assert_contains "$(undone)" "GRANT SELECT ON TABLE public.t TO ${APP}_late"
    target_sql "CREATE ROLE ${APP}_late"
    assert_mirrored
}

@test "a user mapping is listed, and its password goes nowhere" {
    allow_servers
    app_sql "CREATE SERVER far FOREIGN DATA WRAPPER nothing;
        CREATE USER MAPPING FOR $APP SERVER far OPTIONS (password 'hush')"
    sync_job
    assert_contains "$(undone)" "CREATE USER MAPPING FOR $APP SERVER far"
    assert_lacks "$(pg_dump "$TARGET_URL")" hush
    target_sql "CREATE USER MAPPING FOR $APP SERVER far OPTIONS (password 'hush')"
    assert_mirrored
}

@test "a table that needs a refused extension stops the job with the SQL for both" {
    sync_job
    source_sql "CREATE EXTENSION earthdistance CASCADE"
    app_sql 'CREATE TABLE places (id int PRIMARY KEY, at earth); INSERT INTO places VALUES (1)'
    run -5 sync_job
    assert_contains "$output" 'CREATE EXTENSION earthdistance SCHEMA public; CREATE TABLE public.places'
    target_sql "CREATE EXTENSION earthdistance CASCADE"
    assert_mirrored
}

@test "a right taken away or row security turned on that cannot be applied stops the job" {
    app_sql "GRANT SELECT ON t TO $READER"
    sync_job
    target_sql "ALTER TABLE t OWNER TO CURRENT_USER; GRANT ALL ON t TO $APP"
    app_sql "REVOKE SELECT ON t FROM $READER; INSERT INTO t VALUES (2)"
    run -5 sync_job
    assert_contains "$output" "REVOKE SELECT ON TABLE public.t FROM $READER;"
    assert_target 'SELECT max(id) FROM t' 1
    target_sql "REVOKE SELECT ON t FROM $READER"
    sync_job
    assert_same

    app_sql 'ALTER TABLE t ENABLE ROW LEVEL SECURITY'
    run -5 sync_job
    assert_contains "$output" 'ENABLE ROW LEVEL SECURITY;'
}

@test "a view that the target may not remake waits, and is not taken for its successor" {
    on_both "CREATE SCHEMA lib; GRANT ALL ON SCHEMA lib TO $APP"
    app_sql 'CREATE VIEW lib.v AS SELECT id FROM t'
    sync_job
    target_sql 'ALTER VIEW lib.v OWNER TO CURRENT_USER'
    app_sql 'DROP VIEW lib.v; CREATE VIEW lib.v AS SELECT a FROM t; INSERT INTO t VALUES (2)'
    sync_job
    assert_same
    assert_contains "$(undone)" 'DROP VIEW "lib"."v"' 'CREATE VIEW lib.v'
    target_sql 'DROP VIEW lib.v'
    assert_mirrored
}

@test "materialized views are filled, refreshed and emptied as the source's are" {
    app_sql 'CREATE MATERIALIZED VIEW m AS TABLE t; CREATE UNIQUE INDEX ON m (id);
        CREATE MATERIALIZED VIEW blank AS TABLE t WITH NO DATA'
    local populated="SELECT relname, relispopulated FROM pg_class WHERE relkind = 'm' ORDER BY 1"
    sync_job
    assert_same "TABLE m; $populated"
    app_sql 'INSERT INTO t VALUES (2); REFRESH MATERIALIZED VIEW CONCURRENTLY m;
        CREATE MATERIALIZED VIEW above AS SELECT count(*) FROM m'
    sync_job
    assert_same "TABLE m ORDER BY 1; TABLE above; $populated"
    app_sql 'INSERT INTO t VALUES (3); REFRESH MATERIALIZED VIEW above WITH NO DATA'
    sync_job
    assert_same "TABLE m ORDER BY 1; $populated"
}

@test "tablespaces, security labels and an owner's lost rights are listed until they are as on the source" {
    on_both "SET allow_in_place_tablespaces = on; CREATE TABLESPACE $APP OWNER $APP LOCATION ''"
    app_sql "ALTER TABLE t SET TABLESPACE $APP"
    sync_job
    app_sql "CREATE INDEX i ON t (a) TABLESPACE $APP; REVOKE TRUNCATE ON t FROM $APP"
    # No provider of labels comes with every server.
    source_sql "INSERT INTO pg_seclabel VALUES ('t'::regclass, 'pg_class'::regclass, 2, 'anon', 'masked')"
    sync_job
    assert_contains "$(undone)" "ALTER TABLE public.t SET TABLESPACE $APP" "ALTER INDEX public.i SET TABLESPACE $APP" \
        "REVOKE TRUNCATE ON TABLE public.t FROM $APP" "SECURITY LABEL FOR anon ON COLUMN public.t.a IS 'masked'"
    source_sql "DELETE FROM pg_seclabel"
    target_sql "ALTER TABLE t SET TABLESPACE $APP; ALTER INDEX i SET TABLESPACE $APP; REVOKE TRUNCATE ON t FROM $APP"
    assert_mirrored
}

@test "typed tables follow their types, and a superuser's job takes an owner's rights away" {
    PGS_TARGET=$TARGET_URL
    app_sql "CREATE TYPE pair AS (id int, a text, gone int); CREATE TABLE early OF pair (PRIMARY KEY (id));
        INSERT INTO early VALUES (1, 'one', 1)"
    sync_job
    app_sql "ALTER TYPE pair ADD ATTRIBUTE b int CASCADE; UPDATE early SET b = 2"
    assert_mirrored
    app_sql "ALTER TYPE pair DROP ATTRIBUTE gone CASCADE;
        CREATE TABLE late OF pair (PRIMARY KEY (id)); REVOKE DELETE ON t FROM $APP"
    assert_mirrored
    assert_same
}
