#!/usr/bin/env bats
# Feeds to librdkafka's mock cluster, with kcat as the consumer.

load ../lib/harness
load lib

setup_file() {
    servers_start
    MAKEFLAGS='' make --silent -C "$PROJECT" build/mock-kafka
}

setup() {
    test_begin
    mkfifo orders
    exec {ORDERS}<>orders
    background "$PROJECT/build/mock-kafka" <orders >cluster
    wait_until has_lines cluster 1
    PGS_KAFKA=$(<cluster)
    export PGS_KAFKA PGS_TOPIC_PREFIX=shop
}

cluster() { # ORDER...
    local lines
    lines=$(wc -l <cluster)
    printf '%s\n' "$@" >&"$ORDERS"
    wait_until has_lines cluster $((lines + $#))
}

consume() { # TOPIC [FORMAT]
    kcat -C -b "$PGS_KAFKA" -t "$1" -o beginning -e -q -Z -X fetch.wait.max.ms=10 \
        -f "${2:-[%k,%s]}\n" | sed 's/NULL/null/g'
}

# What compaction would leave of the topic is the table.
assert_replays() { # TABLE FIELD
    assert_equal "$(consume "shop.public.$1" |
        jq -rs "map({key: .[0] | tojson, value: .[1].$2}) | from_entries | map(values) |
            sort_by(.id)[] | \"\(.id)|\(.body)\"")" "$(source_sql "SELECT id, body FROM $1 ORDER BY id")"
}

churn() { # ROUND
    source_sql "SELECT FROM setseed($1 / 100.0);
        INSERT INTO items (body) SELECT 'new' FROM generate_series(1, 20);
        UPDATE items SET body = 'round $1' WHERE random() < 0.3;
        UPDATE items SET id = -id WHERE random() < 0.1;
        DELETE FROM items WHERE random() < 0.1;
        UPDATE whole SET id = id + 100, body = 'round $1' WHERE random() < 0.3"
}

is_confirmed() {
    wait_until slot_has_reached "$(source_sql "SELECT pg_logical_emit_message(true, 'pgs.now', '')")"
}

@test "each topic replays to its table, through broker errors, an outage and kills" {
    items_create 50
    source_sql "CREATE TABLE whole (body text, id int PRIMARY KEY); ALTER TABLE whole REPLICA IDENTITY FULL;
        INSERT INTO whole SELECT 'first', generate_series(1, 20)"
    export PGS_FORMAT=debezium
    json_start --snapshot
    wait_until slot_is_active

    # Not the leader, timed out, too few replicas, too large a batch, and not authorized.
    cluster 'fail 6' 'fail 7' 'fail 19' 'fail 18' 'fail 29'
    churn 1
    is_confirmed

    cluster down
    churn 2
    position=$(source_sql 'SELECT pg_current_wal_lsn()')
    wait_until job_logged 'Connection refused'
    run -1 slot_has_reached "$position"
    kill -KILL "$(stage_pid pgs-kafka)"
    churn 3
    cluster up
    is_confirmed

    churn 4
    job_kill
    churn 5
    pgs json --until now
    assert_replays items after
    assert_replays whole after
}

@test "keys go to the Java client's partitions, with positions in headers, and masks apply" {
    source_sql "CREATE TABLE items (id int PRIMARY KEY, body text); CREATE TABLE unpublished ()"
    echo '{"mask": {"public.items.body": "null"}}' >rules
    export PGS_FILTER=rules PGS_TABLES=items
    pgs json --until now
    source_sql "INSERT INTO items SELECT generate_series(1, 12), 'hidden';
        UPDATE items SET id = 20 WHERE id = 1; DELETE FROM items WHERE id = 2"
    pgs json --until now

    consume shop.public.items '%k %p' | sort -u >ours
    cut -d ' ' -f 1 ours | sed 's/$/|x/' | kcat -P -b "$PGS_KAFKA" -t java -K '|' -X partitioner=murmur2_random
    assert_equal "$(<ours)" "$(consume java '%k %p' | sort)"
    assert_equal "$(cut -d ' ' -f 2 ours | sort -u | wc -l)" 4

    consume shop.public.items '[%k,%s,"%h"]' >consumed
    assert_lacks "$(<consumed)" hidden
    assert_equal "$(jq -c 'select(.[1]) | .[2] == "pgs.position=\(.[1].lsn):\(.[1].seq)"' consumed | uniq)" true
    assert_equal "$(jq -c 'select(.[1] == null)[0].id' consumed | sort)" $'1\n2'

    # With nothing to deliver, the slot still moves.
    json_start
    source_sql "INSERT INTO unpublished DEFAULT VALUES"
    is_confirmed
}

@test "a message that is too large stops the job, or is set aside and sent again" {
    items_create
    pgs json --until now
    source_sql "INSERT INTO items (body) VALUES ('a'), (repeat('b', 1100000)), ('c')"
    run -5 pgs json --until now
    assert_contains "$output" 'event 2 at ' 'of shop.public.items' 'too large' --dead-letter
    assert_equal "$(consume shop.public.items %k)" '{"id":1}'

    run -2 pgs json --until now --kafka "$PGS_KAFKA,$PGS_KAFKA"
    assert_contains "$output" 'given with another --kafka'
    pgs json --until now --dead-letter dead
    assert_jq dead .key '{"id":2}'
    pgs-kafka --kafka-option message.max.bytes=2000000 dead
    assert_replays items new
}

@test "topics are legal, and two tables never share one" {
    source_sql 'CREATE TABLE "Grüße 2" (id int PRIMARY KEY); INSERT INTO "Grüße 2" VALUES (1)'
    pgs json --snapshot --until now
    assert_equal "$(consume shop.public.Gr__e_2 %k)" '{"id":1}'

    source_sql 'CREATE TABLE "Gr..e+2" (id int PRIMARY KEY)'
    run -5 pgs json --until now
    assert_contains "$output" '"public"."Grüße 2"' '"public"."Gr..e+2"' 'would share Kafka topic'
    run -3 pgs check --kafka "$PGS_KAFKA"
    assert_contains "$output" 'would share Kafka topic'
}

@test "bad options are refused before a slot is made, and none shows its value" {
    items_create
    run -2 pgs json --kafka-option security.protocol=hidden
    assert_contains "$output" 'invalid value for Kafka option "security.protocol"'
    assert_lacks "$output" hidden
    run -2 pgs json --kafka-option acks=1
    run -2 pgs json --kafka-option enable.idempotence=false
    run -3 pgs check --kafka "$PGS_KAFKA" --kafka-option security.protocol=hidden
    assert_contains "$output" '"security.protocol"' 'cannot deliver with --kafka'
    assert_lacks "$output" hidden
    echo '{"dead-letter": "dead"}' >job.json
    pgs check --kafka "$PGS_KAFKA" --config job.json
    [[ ! -e dead ]]
    assert_no_slot

    json_start --kafka-option sasl.password=hidden
    wait_until slot_is_active
    assert_lacks "$(ps -o args= --sid "$JOB_PID")" hidden
}
