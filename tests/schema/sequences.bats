#!/usr/bin/env bats
# The target's sequences keep up with its rows, and with the source's.

load ../lib/harness
load plain

VALUES="SELECT string_agg(concat(sequencename, '=', last_value), ' ' ORDER BY sequencename)
    FROM pg_sequences WHERE schemaname = 'public'"

setup() {
    test_begin
    plain_begin
    app_sql "CREATE SEQUENCE down INCREMENT -1; CREATE SEQUENCE free;
        CREATE TABLE calls (id serial PRIMARY KEY, rank int DEFAULT nextval('down'), code text);
        CREATE TABLE parts (n bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY) PARTITION BY HASH (n);
        CREATE TABLE part PARTITION OF parts FOR VALUES WITH (MODULUS 1, REMAINDER 0)"
    add_rows 3
}

add_rows() { # COUNT
    app_sql "INSERT INTO calls (code) SELECT 'c' || nextval('free') FROM generate_series(1, $1);
        INSERT INTO parts SELECT FROM generate_series(1, $1)"
}

@test "with no source at hand, they are past the keys of a copy and of each transaction" {
    pgs capture archive --until now
    PGS_SOURCE='' pgs replay archive
    assert_target "$VALUES" "calls_id_seq=3 down=-3 free= parts_n_seq=3"
    add_rows 7
    app_sql "UPDATE calls SET id = 40 WHERE id = 1"
    pgs capture archive --until now
    PGS_SOURCE='' pgs replay archive
    assert_target "$VALUES" "calls_id_seq=40 down=-10 free= parts_n_seq=10"
}

@test "a running job carries those that feed no column, new ones too, and passes over a locked one" {
    job_start
    wait_until sides_are_same "$VALUES"
    app_sql "CREATE SEQUENCE later START 70; SELECT nextval('later')"
    wait_until sides_are_same "$VALUES"
    transaction_begin "$SOURCE_URL" "ALTER SEQUENCE later CACHE 1"
    add_rows 5
    wait_until target_returns "$VALUES" "calls_id_seq=8 down=-8 free=8 later=70 parts_n_seq=8"
    transaction_end
    job_stop
}

@test "only a cutover moves one back, and not one that the target has used" {
    sync_job
    assert_same "$VALUES"
    target_sql "SELECT setval('free', 500)"
    app_sql "INSERT INTO calls VALUES (9000); SELECT setval('down', -1), nextval('free')"
    sync_job
    assert_target "$VALUES" "calls_id_seq=9000 down=-4 free=500 parts_n_seq=3"
    pgs cutover
    assert_target "$VALUES" "calls_id_seq=3 down=-1 free=500 parts_n_seq=3"
}

@test "one that the target's role may not set is named, and holds up nothing" {
    (($(server_major "$TARGET_URL") >= 15)) || skip "a version 14 target takes a superuser"
    sync_job
    target_sql "ALTER SEQUENCE down OWNER TO CURRENT_USER"
    add_rows 1
    sync_job
    assert_target "$VALUES" "calls_id_seq=4 down=-3 free=4 parts_n_seq=4"
    run -0 pgs check
    assert_contains "$output" "GRANT SELECT, UPDATE ON SEQUENCE public.down"
}
