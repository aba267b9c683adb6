#!/usr/bin/env bats
# Where settings come from, and which tables they choose.

load lib/harness

slot_names() {
    source_sql "SELECT string_agg(slot_name, ' ' ORDER BY slot_name) FROM pg_replication_slots"
}

assert_target_tables() { # NAMES
    assert_target "SELECT string_agg(name, ' ' ORDER BY name COLLATE \"C\")
        FROM pg_tables, format('%I.%I', schemaname, tablename) AS name
        WHERE schemaname NOT IN ('pg_catalog', 'information_schema', 'pgs')" "$1"
}

@test "a flag beats the environment, which beats the job file, which beats the default" {
    source_sql "CREATE TABLE notes (id int PRIMARY KEY)"
    echo '{"job": "c_file"}' >job.json
    PGS_JOB=b_environment pgs capture --until now --config job.json --job a_flag a
    assert_equal "$(slot_names)" a_flag
    PGS_JOB=b_environment pgs capture --until now --config job.json b
    assert_equal "$(slot_names)" "a_flag b_environment"
    unset PGS_JOB
    PGS_CONFIG=job.json pgs capture --until now c
    assert_equal "$(slot_names)" "a_flag b_environment c_file"
    sync_job
    assert_equal "$(slot_names)" "a_flag b_environment c_file pgs"
}

@test "a job file alone describes a job, to the front door and to a stage" {
    source_sql "CREATE TABLE notes (id int PRIMARY KEY); CREATE TABLE other (id int)"
    jq -n '{source: env.PGS_SOURCE, target: env.PGS_TARGET, job: "filed", jobs: 2,
            tables: "public.notes", "batch-size": "1kB", replace: false}' >job.json
    unset PGS_SOURCE PGS_TARGET PGS_JOB
    sync_job --config job.json
    source_sql "INSERT INTO notes VALUES (1)"
    pgs-stream --config job.json --until now | pgs-decode | pgs-apply --config job.json
    assert_target "TABLE notes" 1
    assert_target_tables public.notes
}

@test "services and keyword strings work, and their options are kept" {
    source_sql "CREATE TABLE notes (id int PRIMARY KEY); INSERT INTO notes VALUES (1)"
    target_sql "CREATE TABLE notes (id int PRIMARY KEY, tag text DEFAULT current_setting('my.tag'))"
    printf '[from]\nhost=127.0.0.1\nport=%s\nuser=postgres\ndbname=%s\n' \
        "$(cluster_port "$SOURCE_DIR")" "$PGS_JOB" >services
    export PGSERVICEFILE=$PWD/services PGS_SOURCE=service=from
    PGS_TARGET="host=127.0.0.1 port=$(cluster_port "$TARGET_DIR") user=postgres"
    PGS_TARGET+=" dbname='$PGS_JOB' options='-c my.tag=kept'"
    sync_job
    source_sql "INSERT INTO notes VALUES (2)"
    sync_job
    assert_target "TABLE notes ORDER BY id" $'1|kept\n2|kept'
}

@test "--tables takes wildcards, and quotes as psql does" {
    source_sql <<'SQL'
CREATE SCHEMA shop;
SELECT format('CREATE TABLE %s (id int PRIMARY KEY); INSERT INTO %1$s VALUES (1)', name)
FROM unnest('{shop.a, shop.b, log_1, log_22, logx1, plain, "\"Plain\"", "\"a,b.*\"", "\"a,b.c\""}'::text[]) name \gexec
SQL
    sync_job --tables 'shop.*,public.log_?,PUBLIC.PLAIN,public."a,b.*"'
    assert_target_tables 'public."a,b.*" public.log_1 public.plain shop.a shop.b'
    source_sql 'INSERT INTO "a,b.*" VALUES (2); INSERT INTO log_22 VALUES (2)'
    sync_job --tables 'shop.*,public.log_?,PUBLIC.PLAIN,public."a,b.*"'
    assert_same 'TABLE "a,b.*" ORDER BY id'
}

@test "a pattern that matches nothing is refused, even beside one that does" {
    source_sql "CREATE TABLE notes (id int PRIMARY KEY)"
    run -3 sync_job --tables public.notes,public.ntoes
    assert_contains "$output" ntoes
    assert_no_slot
}

@test "a publication's name is data" {
    source_sql <<'SQL'
CREATE TABLE notes (id int PRIMARY KEY);
CREATE PUBLICATION "It's ""odd"", $(x) \" FOR TABLE notes;
SQL
    export PGS_PUBLICATION="It's \"odd\", \$(x) \\"
    sync_job
    source_sql "INSERT INTO notes VALUES (1)"
    sync_job
    assert_same
}

@test "--log-format json covers every line of a run, and --log-level silences it" {
    source_sql "CREATE TABLE notes (id int PRIMARY KEY); INSERT INTO notes VALUES (1)"
    sync_job --log-format json >out 2>log
    jq --exit-status --slurp 'all(.time and .stage and .level and .message)' log
    assert_contains "$(jq -r .stage log)" pgs-apply
    assert_equal "$(<out)" ""
    run -0 sync_job --log-level error
    assert_equal "$output" ""
}
