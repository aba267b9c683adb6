#!/usr/bin/env bats
# The masks that an application accepts, and empty tables, in a clone and in a running job.

load ../lib/harness

setup() {
    test_begin
    export PGS_MASK_KEY=0123456789abcdef PGS_FILTER=rules.json
}

@test "each mask looks right, fits, stays unique, and is the same in a clone and on changes" {
    source_sql <<'SQL'
CREATE TABLE people (id int PRIMARY KEY, email varchar(28) UNIQUE, name varchar(20) UNIQUE, first char(5),
    last text, phone text UNIQUE, address text, note varchar(40), code text UNIQUE, born date UNIQUE,
    seen timestamptz, doc jsonb);
CREATE UNIQUE INDEX ON people (lower(code));
ALTER TABLE people ALTER name SET NOT NULL, REPLICA IDENTITY USING INDEX people_name_key;
CREATE TABLE mentions (name varchar(20));
CREATE TABLE keyless AS SELECT 'Zq'::char(9) AS first, jsonb '{"to": [{"email": "Zq", "pin": "1\n2"}]}' AS doc;
CREATE PROCEDURE fill(low int, high int) LANGUAGE sql AS $$
    INSERT INTO people SELECT n, n || '@corp.test', 'Zq ' || n, 'Zq', 'Zq' || n, '+44 (20) 79' || 10000 + n,
        n || ' Zq Row', 'Zq, ünd ' || n, 'Aж-' || n, date '1999-01-01' + n, '2020-02-03 04:05:06Z',
        jsonb_build_object('to', jsonb_build_array(jsonb_build_object('email', 'Zq"' || n, 'n', 1.50)))
    FROM generate_series(low, high) n $$;
CALL fill(1, 1500);
SQL
    jq -n '{mask: ({email: "email", name: "name", first: "first_name", last: "last_name", phone: "phone",
        address: "address", note: "text", code: "scramble", born: {date_shift: 10}, seen: "date_shift",
        doc: {json: {"$.to[*].email": "email", "to.pin": "scramble"}}} | with_entries(.key |= "*.*." + .))}' >rules.json
    sync_job
    source_sql "CALL fill(1501, 3000); UPDATE people SET name = 'Zq new', note = NULL WHERE id = 1;
        DELETE FROM people WHERE id = 2; DELETE FROM keyless; INSERT INTO mentions VALUES ('Zq 7')"
    sync_job
    assert_target "SELECT count(*) FROM people WHERE email ~ '^[a-z.]+@example\\.com$'
        AND name ~ '^[A-Z][A-Za-z ]+$' AND first ~ '^[A-Z][a-z]+ *$' AND last ~ '^[A-Z][a-z]+$'
        AND phone ~ '^\\+44 \\(\\d\\d\\) \\d{7}$' AND address ~ '^\\d+ \\w+ \\w+$'
        AND coalesce(note ~ '^[A-Z][a-z ]+$', id = 1) AND code ~ '^[A-Z][а-я]-\\d+$'
        AND length(code) = 3 + length(id::text) AND abs(born - date '1999-01-01' - id) BETWEEN 1 AND 10
        AND seen::time = '04:05:06' AND seen::date <> '2020-02-03'
        AND doc::text ~ '^\\{\"to\": \\[\\{\"n\": 1.50, \"email\": \"[a-z.]+@example.com\"\\}\\]\\}$'" 2999
    assert_target "TABLE keyless; SELECT id FROM people JOIN mentions USING (name);
        SELECT count(*) FROM pg_indexes WHERE tablename = 'people'" $'7\n7'

    database_create "$TARGET_DIR" cloned
    pgs clone --target "$(cluster_url "$TARGET_DIR" cloned)"
    assert_equal "$(contents "$(cluster_url "$TARGET_DIR" cloned)")" "$(contents "$TARGET_URL")"
    PGS_MASK_KEY=another-key-altogether pgs clone --replace --target "$(cluster_url "$TARGET_DIR" cloned)"
    [[ $(sql "$(cluster_url "$TARGET_DIR" cloned)" "TABLE mentions") != "$(target_sql "TABLE mentions")" ]]
}

@test "paths reach through arrays, escapes and repeated keys, and odd dates stay dates" {
    source_sql <<'SQL'
CREATE TABLE odd (id int, doc json, day date);
INSERT INTO odd VALUES (1, '{"a": {"b": 1}, "\u0061" : [[{"b": {"c": ["Zq"]}}], {"c": 2}], "b": 3}', 'infinity'),
    (2, '[{"k": {"x": {"pin": "Zq"}, "y": {}}}, {"k": [{"pin": [1]}, []]}, "a"]', '9999-12-31'),
    (3, '{"all": {"s": "Zq", "n": 12, "t": true, "z": null}}', '0044-03-15 BC'), (4, '"a"', '0001-01-01');
SQL
    echo '{"mask": {"*.*.day": "date_shift", "*.*.doc": {"json":
        {"a.b": "null", "k.*.pin": {"constant": "0"}, "all": "last_name"}}}}' >rules.json
    pgs clone
    assert_target "SELECT doc FROM odd WHERE id <> 3 ORDER BY id" \
        '{"a": {"b": null}, "\u0061" : [[{"b": null}], {"c": 2}], "b": 3}
[{"k": {"x": {"pin": "0"}, "y": {}}}, {"k": [{"pin": "0"}, []]}, "a"]
"a"'
    assert_target "SELECT doc::text ~ '\"s\": \"[A-Z][a-z]{2,}\", \"n\": \\d{3,}, \"t\": true, \"z\": null' FROM odd WHERE id = 3;
        SELECT count(*) FROM odd JOIN (VALUES (1, date 'infinity', date 'infinity'), (2, '9999-12-01', '9999-12-30'),
            (3, '0044-02-13 BC', '0044-04-14 BC'), (4, '0001-01-02', '0001-01-31')) v (id, low, high) USING (id)
        WHERE day BETWEEN low AND high" $'t\n4'
}

@test "a job keeps a table empty, and copies again when that or a mask's uniqueness changes" {
    source_sql "CREATE TABLE log (id int PRIMARY KEY); CREATE TABLE users (id int PRIMARY KEY, name text);
        INSERT INTO log VALUES (1); INSERT INTO users SELECT n, n FROM generate_series(1, 500) n"
    echo '{"empty": ["public.log"], "mask": {"*.*.name": "first_name"}}' >rules.json
    sync_job
    source_sql "INSERT INTO log VALUES (2); UPDATE log SET id = 3 WHERE id = 1; CREATE UNIQUE INDEX ON users (name)"
    sync_job
    assert_target "TABLE log; SELECT count(DISTINCT name) FROM users;
        SELECT count(*) FROM pg_indexes WHERE tablename = 'users'" $'500\n2'

    echo '{"empty": ["public.users"]}' >rules.json
    sync_job
    assert_target "SELECT count(*) FROM log; TABLE users" 2
    run -0 pgs check
    assert_contains "$(tr -s ' ' <<<"$output")" "public.log all id" "public.users 0 nothing"
}
