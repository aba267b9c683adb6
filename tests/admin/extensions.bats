#!/usr/bin/env bats
# An extension's tables are the extension's, but for the rows that users have added.

load ../lib/harness
load admin

# As PostGIS does with spatial_ref_sys. Only an extension's script may call pg_extension_config_dump.
create_extension() { # URL BUILT_IN_ROWS
    sql "$1" "CREATE EXTENSION citext; CREATE TABLE systems (code int PRIMARY KEY);
        INSERT INTO systems VALUES $2; ALTER EXTENSION citext ADD TABLE systems;
        UPDATE pg_extension SET extconfig = ARRAY['systems'::regclass::oid],
            extcondition = '{WHERE systems.code > 100}' WHERE extname = 'citext'"
}

@test "a job leaves an extension's table alone, and cutover copies the rows that users have added" {
    create_extension "$SOURCE_URL" "(1)"
    create_extension "$TARGET_URL" "(1), (2)"
    source_sql "CREATE TABLE places (id int PRIMARY KEY); INSERT INTO systems VALUES (900)"
    run_json 0 check
    assert_graded not_carried warn public.systems
    sync_job
    assert_source "SELECT tablename FROM pg_publication_tables" places
    pgs verify

    pgs cutover
    assert_target "SELECT array_agg(code ORDER BY code) FROM systems" "{1,2,900}"
}
