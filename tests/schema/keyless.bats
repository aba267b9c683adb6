#!/usr/bin/env bats
# Tables without a key, in a job that has its own publication.

load ../lib/harness
load plain

IDENTITIES="SELECT string_agg(relname || '=' || relreplident::text, ' ' ORDER BY relname)
    FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace"

setup() {
    test_begin
    plain_begin
    app_sql "CREATE TABLE clicks (page text); INSERT INTO clicks VALUES ('a'), ('a'), ('b');
        CREATE TABLE notes (id int PRIMARY KEY, body text); INSERT INTO notes VALUES (1, 'one')"
}

@test "FULL is set for the job, kept from the target, and undone where it is still pgs's" {
    app_sql "CREATE TABLE mine (n int); ALTER TABLE mine REPLICA IDENTITY FULL;
        CREATE TABLE none (n int PRIMARY KEY); ALTER TABLE none REPLICA IDENTITY NOTHING;
        CREATE TABLE ranks (n int PRIMARY KEY DEFERRABLE, m int NOT NULL UNIQUE)"
    run -0 pgs check
    assert_contains "$output" '"public.clicks" has no key, so pgs will set REPLICA IDENTITY FULL'
    assert_source "$IDENTITIES" "clicks=d mine=f none=n notes=d ranks=d"

    run -0 sync_job
    assert_contains "$output" "public.clicks has no key, so it has REPLICA IDENTITY FULL"
    assert_source "$IDENTITIES" "clicks=f mine=f none=f notes=d ranks=f"
    app_sql "UPDATE clicks SET page = 'c' WHERE ctid = '(0,1)'; ALTER TABLE clicks ADD n int"
    sync_job
    assert_same
    assert_target "$IDENTITIES" "clicks=d mine=f none=n notes=d ranks=d"
    run -0 pgs check
    assert_contains "$output" '"public.clicks" has no key, so pgs has set'
    pgs cutover

    app_sql "ALTER TABLE ranks REPLICA IDENTITY USING INDEX ranks_m_key"
    run -0 pgs cleanup
    assert_contains "$output" "full replica identity" public.clicks
    assert_source "$IDENTITIES" "clicks=f mine=f none=f notes=d ranks=i"
    pgs cleanup --yes
    assert_source "$IDENTITIES" "clicks=d mine=f none=n notes=d ranks=i"
    app_sql "DELETE FROM clicks"
}

@test "a running job takes a new table or partition, and follows a key that goes and comes" {
    job_start
    wait_until slot_is_active
    app_sql "CREATE TABLE parts (n int) PARTITION BY LIST (n);
        CREATE TABLE part PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (1);
        ALTER TABLE notes DROP CONSTRAINT notes_pkey; DELETE FROM clicks WHERE page = 'a';
        ALTER TABLE clicks ADD PRIMARY KEY (page)"
    wait_until source_returns "$IDENTITIES" "clicks=d notes=f part=f"
    app_sql "UPDATE notes SET body = 'two'; UPDATE parts SET n = 2; UPDATE clicks SET page = 'c'"
    wait_until sides_are_same
    assert_target "$IDENTITIES" "clicks=d notes=d part=d"
    job_stop
}

@test "a table in use holds up neither the application nor the stream, and joins afterwards" {
    job_start
    wait_until slot_is_active
    job_stop
    app_sql "ALTER TABLE notes DROP CONSTRAINT notes_pkey; CREATE TABLE late AS SELECT 1 AS n"
    transaction_begin "$SOURCE_URL" "TABLE notes; TABLE late"
    job_start
    wait_until job_logged "public.notes has lost its key and is in use"
    wait_until job_logged "public.late has no key and is in use"
    app_sql "SET lock_timeout = '20s'; UPDATE notes SET body = 'two'; UPDATE late SET n = 2;
        DELETE FROM clicks WHERE page = 'a'"
    wait_until sides_are_same "TABLE clicks"
    transaction_end
    wait_until sides_are_same
    assert_source "$IDENTITIES" "clicks=f late=f notes=f"
    job_stop
}

@test "the last job or publication that needs FULL keeps it, whatever its sink" {
    sync_job
    pgs capture archive --job "${PGS_JOB}_a" --until now
    pgs json --exec cat --job "${PGS_JOB}_b" --until now
    run -0 pgs cleanup --yes
    assert_contains "$output" "publication \"${PGS_JOB}_a\" needs it"
    pgs cleanup --yes --archive archive --job "${PGS_JOB}_a"
    app_sql "DELETE FROM clicks WHERE page = 'b'"
    run -0 pgs json --exec cat --job "${PGS_JOB}_b" --until now
    assert_contains "$output" '"old":{"page":"b"}'
    pgs cleanup --yes --exec cat --job "${PGS_JOB}_b"
    assert_source "$IDENTITIES" "clicks=d notes=d"
}

@test "a table with a virtual column is never published under FULL, which would fail its updates" {
    (($(server_major "$SOURCE_URL") >= 18 && $(server_major "$TARGET_URL") >= 18)) || skip "needs 18"
    sync_job
    app_sql "ALTER TABLE clicks ADD size int GENERATED ALWAYS AS (length(page))"
    run -0 sync_job
    assert_contains "$output" "public.clicks has no key and has a virtual column"
    app_sql "DELETE FROM clicks WHERE page = 'a'; ALTER TABLE clicks ADD PRIMARY KEY (page)"
    sync_job
    assert_same
}

@test "the event trigger does not pass FULL on" {
    export PGS_SOURCE=$SOURCE_URL PGS_TARGET=$TARGET_URL
    sync_job --ddl follow
    source_sql "ALTER TABLE notes DROP CONSTRAINT notes_pkey; ALTER TABLE clicks ADD n int"
    sync_job
    sync_job
    assert_source "$IDENTITIES" "clicks=f notes=f"
    assert_target "$IDENTITIES" "clicks=d notes=d"
}

@test "a job remembers --keyless refuse, and stdout always refuses" {
    run -3 sync_job --keyless refuse
    run -3 pgs json --until now
    app_sql "DROP TABLE clicks"
    sync_job --keyless refuse
    app_sql "CREATE TABLE late AS SELECT 1 AS n"
    run -0 sync_job
    assert_contains "$output" "public.late has no replica identity"
    assert_source "$IDENTITIES" "late=d notes=d"
    sync_job --keyless full
    assert_same
}
