#!/usr/bin/env bats
# Streamed inserts, whose text pgs-apply turns into binary where it can.

load lib/harness

# Through files, so that each table's rows arrive as one set. Leaves the target's statements in `log`.
apply_as_one_batch() {
    local before
    before=$(wc -l <"$TARGET_DIR/server.log")
    target_sql "ALTER DATABASE $PGS_JOB SET log_statement = 'all'"
    pgs-stream --until now | pgs-decode >changes
    pgs-batch --batch-size 64MB <changes >batched
    run -0 pgs-apply --readers 0 <batched # or it may go in slices
    assert_contains "$output" " 0 in order"
    tail -n +"$((before + 1))" "$TARGET_DIR/server.log" >log
}

copy_into() { # TABLE
    grep -F "COPY \"public\".\"$1\"" log
}

@test "plain values of every converted type arrive unchanged" {
    source_sql "CREATE TABLE plain (id int PRIMARY KEY, flag bool, small int2, big int8, exact numeric,
        scaled numeric(12, 3), day date, at timestamp, zoned timestamptz, coarse timestamptz(2),
        token uuid, body text, short varchar(40), padded char(9), raw json, parsed jsonb,
        twice int8 GENERATED ALWAYS AS (id / 2) STORED)"
    sync_job
    source_sql <<'SQL'
SELECT setseed(0);
INSERT INTO plain SELECT n * (n % 2 * 2 - 1) * 71000, (ARRAY[true, false, NULL])[n % 3 + 1],
    (n - 15000) * 2, trunc((random() - 0.5) * 10::numeric ^ (n % 19))::numeric,
    round((n - 15000) * 10::numeric ^ (n % 37 - 22) * (n % 5), n % 23), (random() - 0.5) * 1e6,
    '0001-01-01'::date + n * 121, at, at AT TIME ZONE 'UTC', at, md5(n::text)::uuid,
    nullif(repeat(E'\\N\t\n\r\\.é', n % 4), E'\\N\t\n\r\\.é'), md5(n::text), n,
    format('{"a":  %s}', n)::json, jsonb_build_array(n, 'é\', NULL)
FROM generate_series(1, 30000) n, LATERAL (SELECT '0001-01-02'::timestamp + n * interval '121 days'
    + round(random()::numeric * 86400, n % 7) * interval '1 s') AS t (at);
INSERT INTO plain (id, day, at) SELECT n + 1, day, day + time '23:59:59.999999'
FROM generate_series(0, 3000) n, LATERAL (SELECT '1996-01-01'::date + n) AS t (day);
SQL
    apply_as_one_batch
    assert_contains "$(copy_into plain)" binary
    assert_same
}

@test "one odd value, or another type on the target, leaves a set as text" {
    source_sql "CREATE TABLE odd (id int PRIMARY KEY, day date); CREATE TABLE retyped (id int PRIMARY KEY)"
    sync_job
    target_sql "ALTER TABLE retyped ALTER id TYPE float4"
    source_sql "INSERT INTO odd SELECT n, CASE n WHEN 30000 THEN '0044-03-15 BC' ELSE current_date END
                FROM generate_series(1, 30000) n;
                INSERT INTO retyped SELECT generate_series(1, 30000)"
    apply_as_one_batch
    assert_contains "$(copy_into odd)" "FORMAT text"
    assert_contains "$(copy_into retyped)" "FORMAT text"
    assert_same "SELECT md5(string_agg(odd::text, '' ORDER BY id)) FROM odd; SELECT sum(id::int) FROM retyped"
}

@test "so does a column that has no binary form, though no row has a value for it" {
    source_sql "CREATE TABLE own (id int PRIMARY KEY); INSERT INTO own VALUES (0);
        CREATE TABLE made (id int PRIMARY KEY, acl aclitem GENERATED ALWAYS AS (NULL) STORED);
        INSERT INTO made VALUES (0)"
    target_sql "CREATE TABLE own (id int PRIMARY KEY, acl aclitem)"
    sync_job
    source_sql "INSERT INTO own SELECT generate_series(1, 30000)"
    apply_as_one_batch
    assert_contains "$(copy_into own)" "FORMAT text"
    assert_same "SELECT sum(id), count(*) FROM own; SELECT id FROM made"
}
