#!/usr/bin/env bats
# Debezium's format, and the options that it shares with the flat one.

load ../lib/harness
load lib

feed() { # [FLAG...]: what has been committed since slot_create
    PGS_TOPIC_PREFIX=shop pgs json --until now "$@" >stdout
}

# Each value is in a table of its own, whose line must hold the very text.
assert_types() { # SET [OPTION...]
    local number=0 type value expected set
    while IFS='|' read -r type value expected set; do
        [[ $type != '#'* && ${set# } == "$1" ]] || continue
        value=${value# } expected=${expected# }
        echo "CREATE TABLE t$1$((++number)) (c $type); INSERT INTO t$1$number VALUES (\$\$${value% }\$\$);" >&4
        echo "t$1$number ${expected% }"
    done <"$BATS_TEST_DIRNAME/debezium.txt" 4>script | sort >wanted
    source_sql <script
    source_sql "CREATE PUBLICATION pub$1 FOR TABLE $(cut -d ' ' -f 1 wanted | paste -sd ,)
        WITH (publish = insert)"
    pgs json --snapshot --until now --publication "pub$1" --format debezium "${@:2}" >stdout
    sed -E 's/.*"after":\{"c":(.*)\},"source".*"table":"([^"]*)".*/\2 \1/' stdout | sort | diff wanted -
}

@test "each type has Debezium's form, in each of its modes" {
    source_sql "CREATE EXTENSION hstore; CREATE TYPE mood AS ENUM ('glad'); CREATE TYPE pair AS (a int, b text);
        CREATE DOMAIN amount AS numeric(10,2); CREATE DOMAIN price AS amount"
    assert_types '' --time-zone Asia/Kathmandu
    assert_types others -o decimal.handling.mode=string -o time.precision.mode=isostring \
        -o interval.handling.mode=string -o binary.handling.mode=hex -o hstore.handling.mode=map
    assert_types connect -o decimal.handling.mode=double -o time.precision.mode=connect \
        -o binary.handling.mode=base64-url-safe

    run -5 pgs json --snapshot --until now --publication pubothers --format debezium
    assert_contains "$output" 'column "c" of table "public.tothers1"' decimal.handling.mode=string
}

@test "envelopes, keys, tombstones, a change of key, placeholders and messages" {
    source_sql "CREATE TABLE t (a int, b int, n int NOT NULL, big text, floats real[], PRIMARY KEY (b, a));
        ALTER TABLE t ALTER big SET STORAGE EXTERNAL, ALTER floats SET STORAGE EXTERNAL;
        INSERT INTO t VALUES (1, 2, 3, repeat('x', 9000), array_fill(1, '{3000}'));
        CREATE TABLE whole (id int PRIMARY KEY, n int); ALTER TABLE whole REPLICA IDENTITY FULL;
        CREATE TABLE keyless (n int)"
    slot_create
    source_sql "UPDATE t SET n = 4; UPDATE t SET a = 5, big = 'y', floats = NULL; DELETE FROM t; TRUNCATE t;
        INSERT INTO whole VALUES (1, 1); UPDATE whole SET n = 2;
        INSERT INTO keyless VALUES (1); DELETE FROM keyless;
        SELECT FROM pg_logical_emit_message(true, 'note', 'bar')"

    feed --format debezium --keyed
    assert_jq stdout '[.topic[5:], .key, .value.op, .value.before, .value.after]' \
        '["public.t",{"b":2,"a":1},"u",null,{"a":1,"b":2,"n":4,"big":"__debezium_unavailable_value","floats":null}]' \
        '["public.t",{"b":2,"a":1},"d",{"a":1,"b":2,"n":0,"big":null,"floats":null},null]' \
        '["public.t",{"b":2,"a":1},null,null,null]' \
        '["public.t",{"b":2,"a":5},"c",null,{"a":5,"b":2,"n":4,"big":"y","floats":null}]' \
        '["public.t",{"b":2,"a":5},"d",{"a":5,"b":2,"n":0,"big":null,"floats":null},null]' \
        '["public.t",{"b":2,"a":5},null,null,null]' \
        '["public.t",null,"t",null,null]' \
        '["public.whole",{"id":1},"c",null,{"id":1,"n":1}]' \
        '["public.whole",{"id":1},"u",{"id":1,"n":1},{"id":1,"n":2}]' \
        '["public.keyless",null,"c",null,{"n":1}]' \
        '["public.keyless",null,"d",{"n":1},null]' \
        '["message",{"prefix":"note"},"m",null,null]'
    assert_jq stdout '.value.message, .value.unchanged | values' '["floats"]' '{"prefix":"note","content":"YmFy"}'
    assert_equal "$(head -n 1 stdout | jq -c '.value | [(.ts_ms / 1000 - now | fabs < 600), (.source |
        .connector, .name, .db, .schema, .table, .snapshot, .txId > 0, (.ts_us / 1000 | floor) == .ts_ms)]')" \
        "[true,\"postgresql\",\"shop\",\"$PGS_JOB\",\"public\",\"t\",\"false\",true,true]"

    feed --format debezium -o skipped.operations=t,c
    assert_equal "$(jq -j .op stdout)" uddudm
    run -2 pgs json --format debezium -o include-xids
    assert_contains "$output" 'format "debezium" has no option "include-xids"'
}

@test "schemas describe keys and values, and admit a null that is older than NOT NULL" {
    source_sql "CREATE TYPE mood AS ENUM ('glad', 'sad');
        CREATE TABLE t (id int PRIMARY KEY, total numeric(10,2) NOT NULL, moods mood[], at timestamp(3))"
    slot_create
    source_sql "INSERT INTO t VALUES (1, 1, NULL, now()), (2, 2, NULL, NULL); DELETE FROM t WHERE id = 2;
        ALTER TABLE t ALTER at SET NOT NULL; SELECT FROM pg_logical_emit_message(true, 'note', '')"
    feed --format debezium --keyed -o schemas.enable

    head -n 1 stdout >first
    assert_jq first .key '{"schema":{"type":"struct","fields":[{"type":"int32","optional":false,"field":"id"}],"optional":false,"name":"shop.public.t.Key"},"payload":{"id":1}}'
    assert_jq first '.value.schema | .name, .fields[1].name, .fields[1].fields[1:][]' \
        '"shop.public.t.Envelope"' '"shop.public.t.Value"' \
        '{"type":"bytes","optional":false,"name":"org.apache.kafka.connect.data.Decimal","version":1,"parameters":{"scale":"2","connect.decimal.precision":"10"},"field":"total"}' \
        '{"type":"array","items":{"type":"string","optional":true,"name":"io.debezium.data.Enum","version":1,"parameters":{"allowed":"glad,sad"}},"optional":true,"field":"moods"}' \
        '{"type":"int64","optional":false,"name":"io.debezium.time.Timestamp","version":1,"field":"at"}'

    # As Connect checks: the same fields in both, and a null only where it is allowed.
    # shellcheck disable=SC2016 # jq's variables
    assert_jq stdout 'def fits($s): if . == null then $s.optional elif $s.type != "struct" then true else
            keys_unsorted == ($s.fields | map(.field)) and ([$s.fields[] as $f | .[$f.field] | fits($f)] | all) end;
        .value | values | .schema as $s | .payload | fits($s)' true true true true
}

@test "partitions may go by their root, and the flat format's arrays may be JSON's" {
    source_sql "CREATE TABLE parted (id int PRIMARY KEY, ns bigint[], js jsonb[]) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10);
        CREATE TABLE high PARTITION OF parted DEFAULT"
    slot_create
    source_sql "INSERT INTO parted VALUES (1, '{{1},{NULL}}', '{\"[1]\"}'), (11, '[0:0]={1}', '{\"null\"}');
        TRUNCATE low; TRUNCATE parted"

    feed -o partitions=root -o arrays=json
    assert_jq stdout '[.op, .table, .new.ns, .new.js]' '["insert","parted",[["1"],[null]],[[1]]]' \
        '["insert","parted","[0:0]={1}","{\"null\"}"]' '["truncate","low",null,null]' '["truncate","parted",null,null]'
    feed --format debezium --keyed -o partitions=root
    assert_jq stdout '.topic[12:] + .value.source.table' '"partedparted"' '"partedparted"' '"lowlow"' '"partedparted"'
    run -2 pgs json -o partitions=root -o include-xids
}

@test "a deferrable key is no key, since a tombstone for it could follow another row's arrival" {
    source_sql "CREATE TABLE t (id int PRIMARY KEY DEFERRABLE); INSERT INTO t VALUES (1), (2)"
    slot_create
    source_sql "UPDATE t SET id = id + 1"
    feed --format debezium --keyed
    assert_jq stdout '[.key, .value.op, .value.after.id]' '[null,"u",2]' '[null,"u",3]'
}
