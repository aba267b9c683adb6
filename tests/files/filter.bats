#!/usr/bin/env bats
# pgs-filter, and --filter in run, resync and capture.

load files

setup() {
    test_begin
    export PGS_MASK_KEY=a-key-that-is-long-enough PGS_FILTER=rules.json
    source_sql "
        CREATE SCHEMA shop;
        CREATE TABLE shop.users (id serial PRIMARY KEY, email text UNIQUE CHECK (email LIKE '%@%'),
            name varchar(10), phone text NOT NULL, password text, bio text);
        ALTER TABLE shop.users ALTER bio SET STORAGE EXTERNAL;
        CREATE INDEX by_password ON shop.users (password);
        CREATE TABLE shop.sessions (token text PRIMARY KEY);
        CREATE TABLE shop.orders (id int PRIMARY KEY, buyer bigint REFERENCES shop.users
            ON UPDATE CASCADE ON DELETE CASCADE, token text REFERENCES shop.sessions);
        CREATE VIEW shop.names AS SELECT users.id, name FROM shop.users JOIN shop.orders USING (id);
        CREATE VIEW shop.tokens AS TABLE shop.sessions;
        CREATE VIEW shop.more_tokens AS TABLE shop.tokens;
        INSERT INTO shop.users SELECT n, n || '@secret', 'secret', 'secret', 'secret',
            repeat('secret', 1000) FROM generate_series(1, 3) n;
        INSERT INTO shop.sessions VALUES ('secret');
        INSERT INTO shop.orders VALUES (1, 1), (2, 2)"
}

rules() { # JSON
    printf '%s\n' "$1" >rules.json
}

rules_of_every_kind() {
    rules '{"omit": ["shop.sessions", "shop.users.password"],
        "rename": {"shop": "store", "shop.users": "\"Bob'\''s people\""},
        "mask": {"shop.users.id": "hash", "shop.orders.buyer": "hash", "*.*.email": "hash",
                 "shop.users.bio": "hash", "shop.users.name": {"constant": "Zoë"},
                 "shop.users.phone": "null"}}'
    PEOPLE="store.\"Bob's people\""
}

change_users() {
    source_sql "
        INSERT INTO shop.users VALUES (4, '4@secret', NULL, 'secret', 'secret', 'secret');
        UPDATE shop.users SET id = 100000, name = 'secret2' WHERE id = 1;
        DELETE FROM shop.users WHERE id = 2;
        INSERT INTO shop.sessions VALUES ('secret2');
        SELECT pg_logical_emit_message(true, 'note', 'secret')" >/dev/null
}

hmac() { # TEXT
    printf %s "$1" | openssl dgst -sha256 -hmac "$PGS_MASK_KEY" -r | cut -c 1-32
}

assert_masked() {
    assert_target "SELECT email, name, phone, bio FROM $PEOPLE JOIN store.orders
        ON buyer = $PEOPLE.id" "$(hmac 1@secret)|Zoë||$(hmac "$(printf 'secret%.0s' {1..1000})")"
    assert_target "SELECT count(*), count(name), bool_or(id IN (3, 4, 100000)) FROM $PEOPLE" "3|2|f"
}

assert_refused() { # STATUS RULES PART...
    rules "$2"
    run "-$1" sync_job
    assert_contains "$output" hint: "${@:3}"
}

@test "run filters the copy, the changes and the schema, and resync agrees with them" {
    rules_of_every_kind
    run -0 sync_job --jobs 2
    assert_contains "$output" by_password shop.tokens shop.more_tokens orders_token_fkey
    change_users
    sync_job
    assert_masked
    assert_target "SELECT string_agg(relname, ' ' ORDER BY relname COLLATE \"C\") FROM pg_class
        WHERE relnamespace = 'store'::regnamespace" \
        "Bob's people names orders orders_pkey users_email_key users_id_seq users_pkey"
    assert_target "SELECT to_regnamespace('shop'), count(*) FROM information_schema.columns
        WHERE column_name = 'password' AND table_schema = 'store'" "|0"

    before=$(contents "$TARGET_URL")
    target_sql "UPDATE $PEOPLE SET name = 'spoilt'"
    pgs resync shop.users
    assert_equal "$(contents "$TARGET_URL")" "$before"

    PGS_FILTER='' run -2 sync_job
    assert_contains "$output" "began with a filter"
    PGS_MASK_KEY=another-key-that-is-long run -2 sync_job
    assert_contains "$output" "another key"
}

@test "neither a tee file nor an archive holds what is masked or left out" {
    source_sql "CREATE PUBLICATION everything FOR ALL TABLES"
    export PGS_PUBLICATION=everything
    rules_of_every_kind
    sync_job --tee changes
    PGS_JOB=archived capture
    change_users
    sync_job --tee changes
    PGS_JOB=archived capture
    run -1 grep -r secret changes archive
    PGS_JOB=archived PGS_FILTER='' run -2 capture

    target_renew
    PGS_JOB='' replay
    assert_masked
}

@test "an archive is filtered with no source, but changes alone are refused" {
    rules_of_every_kind
    PGS_FILTER='' capture
    change_users
    PGS_FILTER='' capture
    unset PGS_SOURCE
    pgs-replay archive | pgs-batch | pgs-filter | pgs-apply >/dev/null
    assert_masked
    run -2 pgs-filter <"$(segment 1)"
    assert_contains "$output" "cannot check the rules"
}

@test "hashes of integers are one to one in every width, and masks work under FULL" {
    source_sql "CREATE DOMAIN code AS char(32);
        CREATE TABLE t (small int2, wide int8, u uuid, b bytea, c code, n numeric(5, 2), d date,
                        j jsonb, gone text);
        ALTER TABLE t REPLICA IDENTITY FULL;
        INSERT INTO t SELECT n, n, md5(n::text)::uuid, 'x', 'x', 1, now(), '1', n
        FROM generate_series(-1000, 1000) n;
        INSERT INTO t (wide) SELECT unnest('{32768, -32769, 2147483647, 2147483648,
            -9223372036854775808}'::int8[])"
    rules '{"omit": ["public.t.gone"], "mask": {"public.t.small": "hash", "public.t.wide": "hash",
        "public.t.u": "hash", "public.t.b": "hash", "public.t.c": "hash",
        "public.t.n": {"constant": 1.5}, "public.t.d": {"constant": "2000-02-29"},
        "public.t.j": {"constant": "{\"a\":1}"}}}'
    sync_job
    source_sql "DELETE FROM t WHERE small > 900; UPDATE t SET n = 2 WHERE small = 0"
    sync_job
    assert_target "SELECT count(DISTINCT wide), count(DISTINCT u), bool_and(small = wide),
        count(*) FILTER (WHERE abs(wide::numeric) > 2 ^ 31), min(c), min(n), min(d) FROM t" \
        "1906|1901|t|2|$(hmac x)|1.50|2000-02-29"
}

@test "a rule that is malformed, matches nothing or does not fit leaves nothing behind" {
    assert_refused 2 '{"masks": {}}' "no such kind of rule"
    assert_refused 2 '{"mask": {"users.email": "hash"}}' "too few parts"
    assert_refused 2 '{"mask": {"shop.users.email": "md5"}}' "mask is unknown"
    assert_refused 2 '{"mask": {"shop.users.emial": "hash"}}' "matches no column"
    assert_refused 2 '{"omit": ["shop.session"]}' "matches no table"
    assert_refused 2 '{"omit": ["shop.users.id"]}' "find their rows by it"
    assert_refused 2 '{"mask": {"shop.users.name": "hash"}}' "too short"
    assert_refused 2 '{"mask": {"shop.orders.buyer": {"constant": "x"}}}' "cannot hold the constant"
    assert_refused 2 '{"mask": {"*.*.bio": "hash", "shop.users.bio": null}}' contradict
    assert_refused 2 '{"rename": {"shop.users": "orders"}}' "two tables"
    PGS_MASK_KEY=short assert_refused 2 '{"mask": {"*.*.bio": "hash"}}' PGS_MASK_KEY
    assert_refused 3 '{"mask": {"shop.users.id": "hash"}}' orders_buyer_fkey "Hash both"
    assert_no_slot
    run -3 capture
    assert_no_slot
    assert_target "SELECT to_regnamespace('pgs'), to_regnamespace('shop')" "|"
}

@test "a rule must cover all of a partitioned table" {
    source_sql "CREATE TABLE hits (id int PRIMARY KEY, ip inet NOT NULL) PARTITION BY LIST (id);
        CREATE TABLE hits_1 PARTITION OF hits FOR VALUES IN (1);
        CREATE TABLE hits_2 PARTITION OF hits DEFAULT;
        INSERT INTO hits VALUES (1, '192.0.2.1'), (2, '192.0.2.2')"
    assert_refused 3 '{"mask": {"public.hits_1.ip": "null"}}' "covers only one of"
    rules '{"mask": {"public.hits.ip": "null"}, "rename": {"public": "web"}}'
    sync_job
    assert_target "SELECT count(*), count(ip) FROM web.hits" "2|0"
}

@test "a table that moves to another schema takes its sequences and indexes along" {
    source_sql "CREATE TABLE tickets (id serial PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY);
        COMMENT ON INDEX tickets_pkey IS 'the key';
        INSERT INTO tickets DEFAULT VALUES"
    rules '{"rename": {"public.tickets": "crm.cases"}}'
    sync_job
    assert_target "SELECT *, obj_description('crm.tickets_pkey'::regclass) FROM crm.cases" \
        '1|1|the key'
    pgs cutover --quiet-time 1ms
    assert_target "INSERT INTO crm.cases DEFAULT VALUES RETURNING *" '2|2'
}

@test "renaming a column or a table on the source uncovers nothing" {
    source_sql "ALTER TABLE shop.users DROP name CASCADE, DROP phone, DROP password, DROP bio;
        CREATE PUBLICATION pub FOR TABLE shop.users"
    rules '{"mask": {"shop.users.email": "hash"}, "keep": ["shop.users.id"],
        "rename": {"shop.users": "people"}}'
    source_sql "SELECT FROM pg_create_logical_replication_slot('$PGS_JOB', 'pgoutput')"
    mkfifo feedback
    PGS_PUBLICATION=pub background bash -c 'pgs-stream --feedback feedback | pgs-decode | pgs-filter |
        pgs-json --output out | pgs-ack --feedback feedback' </dev/null &>>"$JOB_LOG"
    wait_until slot_is_active
    source_sql "UPDATE shop.users SET email = 'early@hidden' WHERE id = 3"
    wait_for_confirmation
    source_sql "ALTER TABLE shop.users RENAME email TO mail;
        UPDATE shop.users SET mail = 'first@hidden' WHERE id = 1;
        ALTER TABLE shop.users RENAME TO members;
        UPDATE shop.members SET mail = 'second@hidden' WHERE id = 2"
    wait_for_confirmation
    assert_equal "$(tail -n 1 out | jq -r '.table + " " + .new.mail')" "people $(hmac second@hidden)"
    assert_lacks "$(<out)" hidden
}

@test "a renamed schema arrives with all its kinds of object" {
    source_sql <<'SQL'
CREATE EXTENSION citext SCHEMA shop;
CREATE TYPE shop.mood AS ENUM ('calm', 'it''s shop.mood');
CREATE DOMAIN shop.positive AS int CHECK (VALUE > 0);
CREATE FUNCTION shop.touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;
CREATE TABLE shop.shop (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, login shop.citext UNIQUE,
    moods shop.mood[] DEFAULT ARRAY['calm', 'it''s shop.mood']::shop.mood[], n shop.positive,
    twice int GENERATED ALWAYS AS (n * 2) STORED);
CREATE TABLE shop.branch (PRIMARY KEY (id)) INHERITS (shop.shop);
CREATE FUNCTION shop.total() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM shop.shop';
CREATE TRIGGER touch BEFORE UPDATE ON shop.shop FOR EACH ROW EXECUTE FUNCTION shop.touch();
CREATE POLICY own ON shop.shop USING (n IN (SELECT id FROM shop.orders WHERE buyer = n));
CREATE MATERIALIZED VIEW shop.sums AS SELECT shop.n FROM shop.shop JOIN shop.orders USING (id);
CREATE STATISTICS shop.pairs ON id, n FROM shop.shop;
COMMENT ON COLUMN shop.shop.n IS 'about shop.shop';
GRANT USAGE ON SCHEMA shop TO PUBLIC;
GRANT SELECT (n) ON shop.shop TO PUBLIC;
INSERT INTO shop.shop (login, n) VALUES ('Ann', 4);
SQL
    rules '{"rename": {"shop": "store", "shop.shop": "outlet"}, "mask": {"*.*.login": "hash"}}'
    run -0 sync_job
    assert_contains "$output" 'the body of "shop.total()"'
    assert_lacks "$output" "left out"
    assert_target "SELECT login, moods, twice, col_description(tableoid, 4) FROM store.outlet" \
        "$(hmac ann)|{calm,\"it's shop.mood\"}|8|about shop.shop"

    assert_same "SELECT string_agg(relkind::text, '' ORDER BY relkind),
            (SELECT count(*) FROM pg_trigger), (SELECT count(*) FROM pg_policy),
            (SELECT count(*) FROM pg_statistic_ext), (SELECT count(*) FROM pg_inherits),
            (SELECT count(*) FROM pg_attribute WHERE attidentity <> '' OR attacl IS NOT NULL)
        FROM pg_class WHERE relnamespace = coalesce(to_regnamespace('store'), 'shop'::regnamespace)"
}

@test "a truncate spares a table that is left out, and constants must suit their columns" {
    source_sql "CREATE TABLE visits (id int PRIMARY KEY, age int2, address inet);
        INSERT INTO visits VALUES (1, 30, '192.0.2.1')"
    constants() { # AGE ADDRESS
        rules "{\"omit\": [\"shop.sessions\"], \"mask\": {\"public.visits.age\": {\"constant\": \"$1\"},
            \"public.visits.address\": {\"constant\": \"$2\"}}}"
    }
    source_sql "CREATE PUBLICATION pub FOR ALL TABLES"
    export PGS_PUBLICATION=pub
    constants 32768 ::1
    run -2 sync_job
    assert_contains "$output" age
    constants -32768 nowhere
    run -2 sync_job
    assert_contains "$output" address

    constants -32768 ::1
    sync_job
    target_sql "CREATE TABLE shop.sessions AS SELECT 'own' AS token"
    source_sql "TRUNCATE shop.sessions, shop.orders"
    sync_job
    assert_target "TABLE visits; TABLE shop.sessions; SELECT count(*) FROM shop.orders" $'1|-32768|::1\nown\n0'
}
