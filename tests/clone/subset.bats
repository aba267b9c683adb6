#!/usr/bin/env bats
# Subsets of random schemas. PGS_TEST_SEEDS names other seeds, from 1 to 1000.

load ../lib/harness

KEYS="SELECT conrelid::regclass::text, pg_get_constraintdef(oid), convalidated FROM pg_constraint
    WHERE contype = 'f' AND conparentid = 0 ORDER BY 1, 2"

@test "a subset has just the rows that it should, valid keys, and no secret anywhere" {
    local masks=(email name first_name last_name phone address text scramble) seed
    export PGS_MASK_KEY=0123456789abcdef PGS_FILTER=rules.json PGS_LOG_LEVEL=debug

    for seed in ${PGS_TEST_SEEDS:-1 2 3 4}; do
        echo "seed $seed"
        databases_create "seed$seed"
        source_sql "\\set seed $seed
            $(<"$BATS_TEST_DIRNAME/random.sql")" >/dev/null
        printf '%s\n' "${masks[@]}" | jq -Rn --argjson seed "$seed" '[inputs] as $masks | {
            subset: {"public.t1": "t1.id % 10 = 0"}, omit: ["oracle.*"],
            mask: [range(1; 8) | {"public.t\(.).secret": $masks[(. + $seed) % 8]}] | add}' >rules.json
        if ((seed % 2)); then
            pgs clone --jobs 2 2>log || fail "$(<log)"
        else
            { pgs clone --archive "archive$seed" && PGS_FILTER='' pgs replay "archive$seed"; } 2>log || fail "$(<log)"
        fi

        assert_target "$(printf 'SELECT %s, id FROM t%s ORDER BY id;' 1 1 2 2 3 3 4 4 5 5 6 6 7 7)" \
            "$(source_sql "TABLE oracle.expected")"
        assert_same "$KEYS"
        pg_dump "$TARGET_URL" >dump
        run -1 grep -r Zq-secret .
    done
}

@test "a subset of more rows than one command takes follows a key's own operator" {
    source_sql "CREATE EXTENSION citext;
        CREATE TABLE owners (name citext PRIMARY KEY); INSERT INTO owners VALUES ('ann'), ('bob');
        CREATE TABLE things (id int, owner citext REFERENCES owners);
        CREATE TABLE tags (thing int);
        INSERT INTO things VALUES (1, 'ANN'), (2, 'Bob');
        INSERT INTO tags SELECT 1 + (n % 5 = 0)::int FROM generate_series(1, 50000) n"
    echo '{"subset": {"public.owners": "name = '\''Ann'\'' -- one"},
        "references": {"public.tags.thing": "public.things.id"}}' >rules.json
    pgs clone --filter rules.json
    assert_target "TABLE things; SELECT thing, count(*) FROM tags GROUP BY 1" $'1|ANN\n1|40000'
}
