#!/usr/bin/env bats
# The default format.

load ../lib/harness
load lib

@test "a line says what changed, in which row and in which transaction" {
    source_sql <"$BATS_TEST_DIRNAME/schema.sql"
    slot_create
    source_sql <"$BATS_TEST_DIRNAME/changes.sql"
    pgs json --until now >all

    assert_jq all 'select(.table == "by_index") | [.op, .key, .old, .new]' \
        '["insert",{"tag":"a"},null,{"id":1,"tag":"a","note":null}]' \
        '["update",{"tag":"a"},null,{"id":2,"tag":"a","note":null}]' \
        '["update",{"tag":"a"},null,{"id":2,"tag":"b","note":null}]' \
        '["delete",{"tag":"b"},null,null]'
    assert_jq all 'select(.table == "toasted") | [.op, (.new | keys?), .unchanged]' \
        '["insert",["big","id","note"],[]]' '["update",["id","note"],["big"]]' \
        '["update",["id","note"],["big"]]' '["truncate",[]]'
    assert_jq all 'select(.table == "whole" and .op == "update")
        | [.old.note, .new.note, (.new.big | length), .unchanged]' '[null,"n",3000,[]]'
    assert_jq all 'select(.op == "message") | [.prefix, .content, .seq, (.xid | type)]' \
        '["inside","a \"message\"\n",3,"number"]' '["outside","alone",0,"null"]' \
        '["binary","a\u0000b",1,"number"]'
    assert_jq all 'select(.schema == "Odd schema") | [.table, .seq]' \
        '["a \"b\", c.d",1]' '["a \"b\", c.d",2]' '["a \"b\", c.d",4]'
    assert_equal "$(jq -c '[.lsn, .seq]' all | sort | uniq -d)" ''

    IFS=, read -r xid time < <(jq -r 'select(.table == "times") | "\(.xid),\(.commit_time)"' all)
    assert_source "SELECT xmin::text = '$xid' AND '$time' BETWEEN now() - interval '5 min' AND now()
        FROM times" t

    assert_jq all 'select(.table == "numbers" and .op == "insert") | .new | [.b, .r, .d, .n, .t]' \
        '["9223372036854775807",1.5e-30,0.1,"10000000000000000000000000000000000000000.001",true]' \
        '["-9007199254740993","NaN","-Infinity","NaN",false]' '["0",-0,1e+300,"Infinity",null]'
    assert_jq all 'select(.table == "strings" and .key.id == 1) | .new | [.t, .y, .j, .jb]' \
        '["\"\\/\b\f\n\r\t\u0001\u001f\u007f é 😀","\\x00ff",{"a":[1,2.5]},{"a":"é","b":null}]'
    assert_jq all 'select(.table == "domains" and .op == "insert") | .new' \
        '{"id":1,"c":"abc","t":2,"f":true,"ap":"{3}"}'

    # A row reads the same whether it was there already or has just been inserted.
    pgs json --snapshot --until now >rows
    filter='select(.table | IN("strings", "times", "others")) | [.table, .key, .new]'
    assert_equal "$(jq -c "$filter" rows | sort)" "$(jq -c "$filter" all | sort)"
    assert_equal "$(jq -c '[.op, .xid, .seq]' rows | uniq)" '["snapshot",null,0]'
}

@test "JSON's null is told from SQL's, and a message that is not text survives" {
    source_sql "CREATE TABLE docs (id int PRIMARY KEY, a jsonb, b json)"
    slot_create
    source_sql "INSERT INTO docs VALUES (1, 'null', NULL), (2, NULL, ' null'), (3, NULL, '1');
        SELECT FROM pg_logical_emit_message(true, 'p', '\\xff00'::bytea)"
    pgs json --until now >all
    assert_jq all '.json_nulls.new // .content_hex' '["a"]' '["b"]' null '"ff00"'
}

@test "where wal2json would write something that is not JSON, pgs escapes it" {
    source_sql <<'SQL'
CREATE SCHEMA "A";
CREATE TYPE "A"."B" AS ENUM ('x');
CREATE TABLE t (id int PRIMARY KEY, e "A"."B", d text DEFAULT '"');
INSERT INTO t VALUES (1);
SQL
    pgs json --snapshot --until now -o include-default >all
    assert_jq all '.change[0] | [.kind, .columntypes[1], .columndefaults[2]]' \
        $'["insert","\\"A\\".\\"B\\"","\'\\"\'::text"]'
}

@test "text in another encoding becomes UTF-8, live and from a file" {
    databases_create latin LATIN1
    source_sql 'CREATE TYPE "tÿpe" AS ENUM ($$é$$);
        CREATE TABLE "tablé" ("clé" "tÿpe" PRIMARY KEY, j jsonb, n text)'
    slot_create
    source_sql 'INSERT INTO "tablé" VALUES ($$é$$, $$["ß"]$$)'
    pgs-stream --until now | pgs-decode | pgs-annotate >latin.pgs

    pgs json --until now >live
    assert_jq live '[.table, .new]' '["tablé",{"clé":"é","j":["ß"],"n":null}]'
    pgs-json <latin.pgs | cmp - live
    pgs-json -o include-pk <latin.pgs >notes
    assert_jq notes '.change[0].pk' '{"pknames":["clé"],"pktypes":["public.\"tÿpe\""]}'
}

@test "a filter acts on rows and changes alike, and a file cannot go on without it" {
    export PGS_MASK_KEY=a-key-of-enough-bytes
    source_sql "CREATE TABLE users (id int PRIMARY KEY, password text, email text, admin boolean);
        CREATE TABLE audit (note text);
        INSERT INTO users VALUES (1, 'secret', 'secret@example.com', false)"
    echo '{"omit": ["public.users.pasword", "public.audit"]}' >typo.json
    run -2 pgs json --filter typo.json --output out
    assert_no_slot

    echo '{"omit": ["public.users.password", "public.audit"], "rename": {"public.users": "people"},
        "mask": {"public.users.email": "hash", "public.users.admin": {"constant": "true"}}}' >rules.json
    pgs json --filter rules.json --snapshot --output out --until now
    source_sql "UPDATE users SET id = 2; INSERT INTO audit VALUES ('secret')"
    run -2 pgs json --output out --until now
    run -2 pgs-json --output out < <(pgs-stream --until now | pgs-decode)
    pgs json --filter rules.json --until now -o include-column-positions >plugin
    pgs json --filter rules.json --output out --until now

    assert_jq out '[.op, .table, (.new | keys), .new.admin]' \
        '["snapshot","people",["admin","email","id"],true]' \
        '["update","people",["admin","email","id"],true]'
    assert_equal "$(jq .new.email out | uniq | wc -l)" 1
    assert_jq plugin '.change[] | [.table, .columnpositions]' '["people",[1,3,4]]'
    assert_lacks "$(cat out plugin)" secret
}

@test "streams that leave a gap, or are not decoded, are refused" {
    items_create
    slot_create
    items_add 1
    pgs-stream --until now | tee raw.pgs | pgs-decode >first.pgs
    items_add 1
    pgs json --until now --exec 'cat >/dev/null'
    pgs-stream --until now | pgs-decode >third.pgs

    run -4 pgs-json < <(cat first.pgs third.pgs)
    assert_contains "$output" '"id":1' 'there is a gap'
    run -2 pgs-json <raw.pgs
    assert_contains "$output" pgs-decode
}
