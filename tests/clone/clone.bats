#!/usr/bin/env bats
# pgs clone, from a source that could not be replicated; and docs/clone.md as it is printed.

load ../lib/harness

setup_file() {
    servers_start wal_level=replica
    sql "$(cluster_url "$SOURCE_DIR")" "CREATE ROLE reader LOGIN IN ROLE pg_read_all_data"
}

setup() {
    test_begin
    source_sql <"$BATS_TEST_DIRNAME/shop.sql" >/dev/null
    PGS_SOURCE=$(cluster_url "$SOURCE_DIR" "$PGS_JOB" reader)
    export PGS_SOURCE PGS_MASK_KEY=0123456789abcdef
}

example() { # LANGUAGE: print that block of the page
    awk -v fence='```'"$1" '/^```/ { inside = $0 == fence; next } inside' "$PROJECT/docs/clone.md"
}

# Less the lines with pg_dump's random key, which could hold anything.
target_rows() {
    pg_dump "$TARGET_URL" --data-only 2>/dev/null | sed '/^\\\(un\)\?restrict /d'
}

assert_no_secret() {
    assert_contains "$(target_rows)" @example.com
    assert_lacks "$(target_rows)$(target_sql "TABLE mailing")" Zq
}

@test "a role that may only read clones everything, and leaves nothing on the source" {
    local before
    before=$(source_sql "SELECT count(*) FROM pg_class")
    run -0 pgs clone --jobs 2 --split-size 8kB
    assert_contains "$output" "copied 7 tables"
    assert_same
    assert_same "TABLE sessions; TABLE a_count; SELECT matviewname, ispopulated FROM pg_matviews ORDER BY 1;
        SELECT sequencename, last_value FROM pg_sequences ORDER BY 1"
    assert_source "SELECT count(*) FROM pg_class" "$before"
    assert_source "TABLE pg_publication; TABLE pg_replication_slots" ""
    assert_target "SELECT count(*) FROM pg_tables WHERE schemaname = 'pgs'" 0
}

@test "the manual's three commands make a masked copy, and its subset a small one" {
    mkdir bin
    ln -s "$PROJECT/run-pipeline.sh" bin/pgs
    PATH=$PWD/bin:$PATH run -0 bash -ec "$(example sh)"
    assert_contains "$(tr -s ' ' <<<"$output")" "public.customers all id, region, tier, profile (in part)"
    assert_lacks "$output$(<staging.json)" Zq
    assert_equal "$(jq -c '.mask | map(.)' staging.json)" \
        '["name","email","phone","date_shift",{"json":{"owner.email":"email"}},"email","email"]'
    assert_target "SELECT count(*), min(domain) FROM customers JOIN orders ON receipt_to = email" "10|example.com"

    example json | jq -s add staging.json - >part.json
    run -0 pgs check --filter part.json --replace --json
    assert_equal "$(jq -c '.tables | map({(.table): .rows}) | add' <<<"$output")" \
        '{"customers":2,"products":2,"orders":2,"reviews":null,"tickets":1,"log":0,"sessions":null}'
    pgs clone --filter part.json --replace
    assert_target "SELECT string_agg(id::text, ' ' ORDER BY id) FROM products;
        TABLE tickets; TABLE a_count; TABLE audit.log; SELECT nextval('customers_id_seq')" $'1 9\n1\n2\n71'
    assert_no_secret

    run -2 pgs run --filter part.json
    assert_contains "$output" 'is only for "pgs clone"'
}

@test "--replace empties only a clone, and a refresh that fails leaves no secret" {
    target_sql "CREATE TABLE precious AS SELECT 1"
    run -3 pgs clone --replace
    assert_contains "$output" "pgs clone did not make it: it has table public.precious"
    target_sql "DROP TABLE precious"

    pgs clone
    run -3 pgs clone
    assert_contains "$output" "has an earlier clone"
    echo '{"subset": {"public.customers": "true); DELETE FROM tickets; SELECT (1"}}' >rules.json
    run -2 pgs clone --replace --filter rules.json
    assert_contains "$output" "invalid condition"
    assert_same

    # The target refuses the masked rows, after the old ones have gone.
    source_sql "CREATE DOMAIN secret AS text CHECK (VALUE LIKE 'Zq%');
        ALTER TABLE audit.log ALTER entry TYPE secret"
    pgs check --suggest-filter | jq '.keep -= ["audit.log.entry"] | .mask["audit.log.entry"] = "text"' >rules.json
    run -5 pgs clone --replace --filter rules.json
    assert_lacks "$output$(target_rows)" Zq

    source_sql "ALTER DOMAIN secret DROP CONSTRAINT secret_check"
    pgs clone --filter rules.json
    assert_target "TABLE a_count" 10
    assert_no_secret

    target_sql "SELECT format('COMMENT ON SCHEMA pgs IS %L', regexp_replace(obj_description('pgs'::regnamespace),
        ', [0-9]+', ', 1')) \\gexec"
    run -3 pgs clone --replace
    assert_contains "$output" "did not make it"
}

@test "a refresh lets nothing new pass without a rule" {
    source_sql "CREATE TABLE days (day int) PARTITION BY LIST (day); CREATE TABLE one PARTITION OF days FOR VALUES IN (1)"
    echo '{"mask": {"audit.log.entry": "text"}}' >rules.json
    export PGS_FILTER=rules.json
    pgs clone
    source_sql "ALTER TABLE products ADD cost text DEFAULT 'Zq'; CREATE TABLE cards AS SELECT 'Zq' AS pin;
        CREATE TABLE two PARTITION OF days FOR VALUES IN (2)"
    run -3 pgs check --clone --replace
    run -5 pgs clone --replace
    assert_contains "$output" 'column "cost" is new in table "public.products"'
    echo '{"mask": {"audit.log.entry": "text", "*.*.cost": "null"}}' >rules.json
    run -5 pgs clone --replace
    assert_contains "$output" 'table "public.cards" is new'
    assert_target "TABLE a_count" 10

    echo '{"mask": {"audit.log.entry": "text", "*.*.cost": "null"}, "keep": ["public.cards"]}' >rules.json
    pgs clone --replace
    assert_target "SELECT count(cost) FROM products; TABLE cards; TABLE two" $'0\nZq'
}

@test "a standby is cloned to an archive, which replays under other names" {
    cluster_as_owner "$SOURCE_BIN/pg_basebackup" --dbname "$SOURCE_URL" --pgdata "$SERVERS/standby" \
        --checkpoint fast --no-sync --write-recovery-conf
    cluster_launch "$SERVERS/standby"
    pgs check --suggest-filter | jq '. + {empty: ["audit.log"], rename: {public: "shop"}}' >rules.json
    export PGS_FILTER=rules.json
    run -0 pgs clone --archive archive --source "$(cluster_url "$SERVERS/standby" "$PGS_JOB" reader)"
    assert_contains "$output" '"public.sessions" is unlogged'
    run -1 grep -rE 'corp.test|home.test|Zq Person|Zq signed' archive
    run -3 pgs clone --archive archive
    pgs replay archive
    assert_target "TABLE shop.a_count; SELECT nextval('shop.invoice') > 500, nextval('shop.orders_id_seq') > 10" $'10\nt|t'
}

@test "what cannot be made right is refused before anything is made" {
    refused() { # RULES MESSAGE
        echo "$1" >rules.json
        run -2 pgs clone --filter rules.json
        assert_contains "$output" "$2"
    }
    source_sql "CREATE TABLE codes (code varchar(8) UNIQUE);
        CREATE TABLE days (day date) PARTITION BY RANGE (day); CREATE TABLE days_all PARTITION OF days DEFAULT"
    refused '{"empty": ["public.products"]}' "cannot be empty, since foreign key"
    refused '{"mask": {"public.customers.email": "email"}}' "not masked alike"
    refused '{"mask": {"public.products.id": "hash"}}' "not masked alike"
    refused '{"mask": {"public.codes.code": "name"}}' "keep it unique"
    refused '{"mask": {"public.codes.code": "email"}}' "too short"
    refused '{"mask": {"public.days.day": "date_shift"}}' "belong to their partitions"
    refused '{"mask": {"public.customers.id": "phone"}}' "cannot hold text"
    refused '{"mask": {"public.customers.profile": {"json": {"a[0]": "name"}}}}' "a path is keys"
    refused '{"subset": {"public.custmers": "true"}}' "matches no table"
    refused '{"subset": {"public.tickets": "true"}, "omit": ["public.tickets"]}' "no table to start from"
    refused '{"subset": {"public.customers": "true"}, "references": {"public.tickets(customer, x)": "public.orders(id, product)"}}' \
        "column c.x does not exist"

    source_sql "ALTER TABLE tickets ENABLE ROW LEVEL SECURITY"
    run -3 pgs clone
    assert_contains "$output" 'row security would hide rows of table "public.tickets"'
    assert_target "SELECT count(*) FROM pg_namespace WHERE nspname IN ('pgs', 'audit')" 0
}
