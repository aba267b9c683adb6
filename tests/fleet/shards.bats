#!/usr/bin/env bats
# Several sources that feed the same tables, with keys that collide.

load fleet

SCHEMA="CREATE TABLE users (id serial PRIMARY KEY, mail text UNIQUE, n int NOT NULL DEFAULT 0);
    CREATE TABLE orders (id int PRIMARY KEY, buyer int REFERENCES users MATCH FULL, note text NOT NULL);
    CREATE UNIQUE INDEX \"by (note\" ON orders (lower(note));
    CREATE TABLE log (line text);
    CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE parts1 PARTITION OF parts DEFAULT;
    INSERT INTO users (mail) SELECT i FROM generate_series(1, 50) i;
    INSERT INTO orders VALUES (1, 1, 'a'), (2, NULL, 'b');
    INSERT INTO log VALUES ('x'), ('x'); INSERT INTO parts VALUES (1)"

shard_url() { # NAME
    cluster_url "$SOURCE_DIR" "$1$BATS_TEST_NUMBER"
}

on() { # NAME SCRIPT
    sql "$(shard_url "$1")" "$2"
}

shards_create() { # NAME...
    local name
    SHARDS=("$@")
    unset PGS_SOURCE PGS_JOB
    for name; do
        database_create "$SOURCE_DIR" "$name$BATS_TEST_NUMBER"
        on "$name" "$SCHEMA"
        PGS_SOURCE=$(shard_url "$name") PGS_JOB=$name$BATS_TEST_NUMBER \
            job_file "$name" "{\"shard\": \"region=$name's\"}"
    done
}

sync() { # NAME [FLAG...]
    sync_job --config "$1.json" "${@:2}"
}

shard_is_same() { # NAME TABLE COLUMNS
    local rows="SELECT count(*), string_agg(r::text, ' ' ORDER BY r::text) FROM (SELECT $3 FROM $2"
    target_returns "$rows WHERE region = '$1''s') r" "$(on "$1" "$rows) r")"
}

shards_are_same() { # TABLE COLUMNS
    local name
    for name in "${SHARDS[@]}"; do
        shard_is_same "$name" "$@" || return
    done
}

status_says() { # NAME TEXT
    [[ $(pgs status --config "$1.json" || true) == *"$2"* ]]
}

columns_of() { # TABLE
    target_sql "SELECT string_agg(attname || CASE WHEN attnotnull THEN '!' ELSE '' END, ' '
        ORDER BY attnum) FROM pg_attribute WHERE attrelid = '$1'::regclass AND attnum > 0 AND NOT attisdropped"
}

@test "a fleet of three shards with the same keys comes through kills, and a migration" {
    shards_create a b c
    fleet_start a.json b.json c.json
    wait_until target_returns "SELECT count(*) > 0 FROM pgs.relation" t
    for round in 1 2 3; do
        for name in a b c; do
            on $name "INSERT INTO users (mail) VALUES ('new$round');
                UPDATE users SET n = n + ascii('$name'); DELETE FROM users WHERE id = 10 + $round;
                UPDATE users SET id = -id WHERE id = 20 + $round; INSERT INTO log VALUES ('x');
                UPDATE log SET line = '$name' WHERE ctid = (SELECT min(ctid) FROM log WHERE line = 'x')"
        done
        ((round == 1)) || wait_until shard_is_same b users "id, mail, n"
        job_kill
        fleet_start a.json b.json c.json
    done
    wait_until shards_are_same users "id, mail, n"
    on a "TRUNCATE log, parts; ALTER TABLE users RENAME n TO score; UPDATE users SET score = 1"
    wait_until job_logged 'change to COLUMN "n" is waiting for the other shards'
    on b "UPDATE users SET n = n + 1"
    wait_until shard_is_same b users "id, mail, n"
    for name in b c; do
        on $name "UPDATE users SET n = n + 1; ALTER TABLE users RENAME n TO score;
            INSERT INTO users (mail, score) VALUES ('last', 5)"
    done
    wait_until shards_are_same users "id, mail, score"
    wait_until shards_are_same log line
    wait_until shards_are_same parts id
    wait_until copies_are_done
    assert_target "SELECT pg_get_constraintdef(oid) FROM pg_constraint
        WHERE conrelid IN ('users'::regclass, 'orders'::regclass) AND contype <> 'n' ORDER BY conname" \
        "FOREIGN KEY (region, buyer) REFERENCES users(region, id) NOT VALID
PRIMARY KEY (region, id)
UNIQUE (region, mail)
PRIMARY KEY (region, id)"
    assert_contains "$(target_sql "SELECT pg_get_indexdef('\"by (note\"'::regclass)")" "(region, lower(note))"
}

@test "verify, resync, --replace and conflicts keep to one shard, and what cannot work is refused" {
    shards_create a b
    run -2 sync a --shard region
    run -3 sync a --shard mail=x
    assert_contains "$output" 'has a column "mail"'
    run -3 sync a --ddl follow
    assert_contains "$output" "a shard cannot"
    sync a
    run -3 sync b --shard "region=a's"
    assert_contains "$output" 'fed by job "a'
    sync b
    run -2 sync a --shard region=z
    run -2 pgs cutover --config a.json

    target_sql "UPDATE users SET n = 9 WHERE id = 1"
    jq 'del(.shard)' a.json >bare.json
    run -5 pgs verify --config bare.json --json
    assert_equal "$(jq -c '[.tables[].differences[]]' <<<"$output")" '[{"kind":"changed","key":{"id":"1"}}]'
    pgs resync --config bare.json public.users
    sync bare
    pgs verify --config a.json
    assert_target "SELECT region FROM users WHERE n = 9" "b's"

    pgs cleanup --config a.json --yes
    on a "DELETE FROM log"
    run -3 sync a
    assert_contains "$output" "is not empty"
    sync a --replace
    assert_target "SELECT region FROM users WHERE n = 9 UNION ALL SELECT region FROM log" $'b\'s\nb\'s\nb\'s'

    target_sql "CREATE UNIQUE INDEX ON users (n) WHERE n > 0"
    on a "UPDATE users SET n = 9 WHERE id = 2"
    run -5 sync a --on-conflict source-wins
    assert_target "SELECT count(*) FROM users" 100
}

@test "what lets rows in comes with the first shard, and a constraint or a drop with the last" {
    shards_create a b
    sync a
    sync b
    migrate() { # NAME
        on "$1" "INSERT INTO users (mail) VALUES ('before');
            ALTER TABLE users ADD tier int NOT NULL DEFAULT 1, ADD origin text DEFAULT '$1';
            ALTER TABLE users ALTER tier SET DEFAULT 2; ALTER TABLE users ADD CHECK (n < 5);
            INSERT INTO users (mail) VALUES ('after');
            ALTER TABLE orders DROP note, ALTER buyer TYPE bigint; INSERT INTO orders VALUES (3, 3);
            DROP TABLE log; CREATE TABLE tags (id int PRIMARY KEY); INSERT INTO tags VALUES (1);
            DROP TABLE parts1; CREATE TABLE parts1 PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (2)"
        sync "$1"
    }
    migrate a
    on b "UPDATE users SET n = 7; INSERT INTO log VALUES ('y'); INSERT INTO orders VALUES (4, 4, 'd')"
    sync b
    assert_equal "$(columns_of users), $(columns_of orders)" "region! id! mail n! tier origin, region! id! buyer note"
    assert_target "SELECT region, count(*) FROM log GROUP BY 1" "b's|3"
    pgs verify --config a.json
    pgs verify --config b.json

    on b "UPDATE users SET n = 0"
    migrate b
    assert_equal "$(columns_of users), $(columns_of orders)" "region! id! mail n! tier! origin, region! id! buyer"
    assert_target "SELECT to_regclass('log'), (SELECT count(*) FROM pgs.omission),
        (SELECT count(*) FROM pg_constraint WHERE conname = 'users_n_check')" "|0|1"
    shards_are_same users "id, mail, n, tier, origin"
    shards_are_same orders "id, buyer"
    shards_are_same tags id
    shards_are_same parts id
}

# bats test_tags=long
@test "columns and tables that pass their names on, and a new type, wait for every shard" {
    shards_create a b
    sync a
    sync b
    fleet_start a.json b.json
    migrate() { # NAME
        on "$1" "BEGIN; ALTER TABLE users ADD m numeric; UPDATE users SET m = n + id + 0.5;
            ALTER TABLE users DROP n; ALTER TABLE users RENAME m TO n;
            ALTER TABLE orders DROP note; ALTER TABLE orders ADD note int DEFAULT 4;
            ALTER TABLE parts RENAME TO pieces; ALTER INDEX users_pkey RENAME TO users_key;
            ALTER TABLE users ALTER mail TYPE varchar(9) USING '$1' || mail;
            DROP TABLE log; CREATE TABLE log (line text, n int); INSERT INTO log VALUES ('$1', 1);
            COMMIT; INSERT INTO pieces SELECT generate_series(2, 3000)"
    }
    on a "INSERT INTO log VALUES ('old')"
    migrate a
    wait_until job_logged "is waiting for the other shards: \"b$BATS_TEST_NUMBER\""
    wait_until status_says a "is waiting for the other shards"
    on b "UPDATE users SET n = 3; UPDATE orders SET note = note || 'x'; INSERT INTO log VALUES ('old')"
    wait_until shard_is_same b users "id, mail, n"
    migrate b
    wait_until shards_are_same users "id, mail, n"
    wait_until shards_are_same orders "id, note"
    wait_until shards_are_same pieces id
    wait_until shards_are_same log "line, n"
    wait_until target_returns "SELECT count(*) FROM pg_attribute WHERE attname ^@ 'pgs_'" 0
    assert_target "SELECT count(*) FROM pgs.omission" 0
}

@test "a column that takes the place of another, step by step, waits for the last shard to drop that" {
    shards_create a b
    sync a
    sync b
    prepare() { # NAME
        on "$1" "ALTER TABLE users ADD m text; UPDATE users SET m = '$1' || id; ALTER TABLE users DROP n"
        sync "$1"
        on "$1" "ALTER TABLE users RENAME m TO n"
    }
    prepare a
    job_start --config a.json
    wait_until job_logged 'change to COLUMN "n" is waiting'
    job_kill
    prepare b
    sync b
    sync a
    shards_are_same users "id, mail, n"
    assert_equal "$(columns_of users)" "region! id! mail n"
}

@test "a table or a view that cannot take the shard's column is refused" {
    SCHEMA="CREATE TYPE pair AS (id int); CREATE TABLE pairs OF pair (PRIMARY KEY (id))"
    shards_create a
    run -3 sync a
    assert_contains "$output" 'cannot add column "region" to typed table public.pairs'
    on a "ALTER TABLE pairs NOT OF; ALTER TABLE pairs ADD n int; CREATE VIEW v AS SELECT id, n FROM pairs GROUP BY id"
    run -5 sync a
    assert_contains "$output" "public.v" "GROUP BY" "correct that"
}
