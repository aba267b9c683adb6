#!/usr/bin/env bats
# pgs-cat.

load files

setup() {
    test_begin
    source_sql "CREATE TABLE a (id int PRIMARY KEY, t text); CREATE TABLE b (id int PRIMARY KEY);
        INSERT INTO a VALUES (1, 'copied'); INSERT INTO b VALUES (1)"
}

@test "it prints, counts and checks a stream from any point of the pipeline" {
    pgs-snapshot >copy
    source_sql "INSERT INTO a VALUES (2, E'it''s\\n\\x1b[2J é'), (3, NULL);
        UPDATE a SET id = 4 WHERE id = 3; DELETE FROM a WHERE id = 1; TRUNCATE b"
    pgs-stream --until now | tee raw | pgs-decode | tee decoded | pgs-batch >batched

    run -0 pgs-cat copy raw batched
    assert_contains "$output" "CREATE TABLE public.b ( id integer NOT NULL );" \
        "row public.a: id='1' t='copied'" "pgoutput I at" "plan for the next batch" \
        "insert public.a: id='2' t='it''s\\n\\x1b[2J é'" \
        "update public.a: id='3' -> id='4' t=null" "delete public.a: id='1'" "truncate public.b"

    run -0 pgs-cat --show summary copy - <decoded
    assert_contains "$(tr -s ' ' <<<"$output")" "transactions: 4" "1 2 1 1 0 public.a" \
        "1 0 0 0 1 public.b"

    run -0 pgs-cat --show nothing copy raw
    assert_equal "$output" ""
    run -6 pgs-cat --show nothing <(head -c -1 decoded)
    flip_byte decoded 300
    run -6 pgs-cat --show nothing decoded
}

@test "its cuts are streams that apply, and that own up to what they lack" {
    capture
    source_sql "INSERT INTO a VALUES (2)"
    position=$(source_position)
    source_sql "BEGIN; INSERT INTO a VALUES (3); INSERT INTO b VALUES (3); COMMIT"
    time=$(source_sql "SELECT now()")
    source_sql "INSERT INTO a VALUES (4); TRUNCATE b"
    capture

    pgs-cat --show frames --until "$position" archive >first
    pgs-cat --show frames --from "$position" --until "$time" archive >second
    pgs-cat --show frames --from "$time" archive >third
    run -4 pgs-cat --show nothing first third
    pgs replay first
    assert_target "SELECT max(id) FROM a" 2
    run -4 pgs-apply <third
    cat second third | pgs-apply >/dev/null
    assert_same

    run -0 pgs-cat --tables 'public.B*' archive
    assert_contains "$output" "row public.b" "insert public.b" "truncate public.b"
    assert_lacks "$output" public.a
    pgs-cat --show frames --from 2999-01-01T00:00Z archive | pgs-cat --show nothing
}

@test "it prints messages and origins" {
    pgs-snapshot >/dev/null
    source_sql "SELECT pg_replication_origin_create('far'); SELECT pg_replication_origin_session_setup('far');
        BEGIN; INSERT INTO b VALUES (2); SELECT pg_logical_emit_message(true, 'note', 'inside'); COMMIT"
    pgs-stream --until now | pgs-decode >decoded
    run -0 pgs-cat decoded
    assert_contains "$output" "origin far" "message note: 'inside'"
}
