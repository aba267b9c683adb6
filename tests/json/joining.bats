#!/usr/bin/env bats
# Tables that come to a feed after it has begun, and whose slot is whose.

load ../lib/harness
load lib

setup() {
    test_begin
    items_create 1
}

feed() { # [FLAG...]
    pgs json --output out --until now "$@"
}

assert_rows() { # FILE LINE...: all lines but those of the schema, as "op table id"
    assert_equal "$(jq -r 'select(.op != "ddl") | [.op, .table, (.new // .key).id // empty] | join(" ")' "$1")" \
        "$(printf '%s\n' "${@:2}")"
}

has_row() { # FILE TABLE ID
    [[ -f $1 ]] && grep -q "\"table\":\"$2\".*\"id\":$3[,}]" "$1"
}

# What a reader would hold of a table, had it applied every line in turn.
assert_replays_to() { # FILE TABLE
    assert_equal "$(jq -nr --arg table "$2" 'reduce (inputs | select(.table == $table)) as $line ({};
            if $line.op == "truncate" then {}
            elif $line.op == "delete" then del(.["\($line.key.id)"])
            elif ($line.op == "update") != has("\($line.new.id)") then error("out of step: \($line)")
            else .["\($line.new.id)"] = $line.new.n end) | to_entries[] | "\(.key)|\(.value)"' "$1" | sort -n | cksum)" \
        "$(source_sql "SELECT id, n FROM $2 ORDER BY id" | cksum)"
}

joins_while_running() { # FILE FLAG...
    json_start "${@:2}"
    wait_until is_streaming
    source_sql "CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (1), (2); DELETE FROM late WHERE id = 1"
    job_nudge
    wait_until has_row "$1" late 2
    source_sql "INSERT INTO late VALUES (3)"
    wait_until has_row "$1" late 3
    job_stop
    assert_rows "$1" 'snapshot late 2' 'insert late 3'
    run ! job_logged retrying
}

@test "a new table joins a running file" {
    joins_while_running out --output out
}

@test "a new table joins a running command" {
    joins_while_running out --exec 'cat >>out'
}

@test "a new table joins stdout" {
    joins_while_running stdout
}

@test "a row that moves to a new partition is not lost" {
    source_sql "CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (10); INSERT INTO parted VALUES (1)"
    feed
    source_sql "CREATE TABLE high PARTITION OF parted FOR VALUES FROM (10) TO (20); UPDATE parted SET id = 11"
    feed
    feed
    assert_rows out 'delete low 1' 'snapshot high 11'
}

@test "a table that is swapped in by rename takes the place of the old one's rows" {
    feed --snapshot
    source_sql "CREATE TABLE fresh (id int PRIMARY KEY); INSERT INTO fresh VALUES (7);
        ALTER TABLE items RENAME TO old; ALTER TABLE fresh RENAME TO items"
    feed
    source_sql "CREATE TABLE next (id int PRIMARY KEY); INSERT INTO next VALUES (8)"
    feed
    source_sql "DROP TABLE items; ALTER TABLE next RENAME TO items"
    feed
    assert_rows out 'snapshot items 1' 'truncate items' 'snapshot items 7' 'snapshot next 8' \
        'truncate items' 'snapshot items 8'
}

@test "a table that is published from birth keeps every change, and one that is not sends its rows" {
    source_sql "CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE PUBLICATION pub FOR TABLE items, parted; CREATE PUBLICATION every FOR ALL TABLES"
    pgs json --publication pub --exec 'cat >>out' --until now
    pgs json --job every --publication every --output all --until now
    source_sql "CREATE TABLE born PARTITION OF parted FOR VALUES FROM (0) TO (10);
        INSERT INTO parted VALUES (1); DELETE FROM parted;
        CREATE TABLE brought (id int PRIMARY KEY); INSERT INTO brought VALUES (11);
        ALTER TABLE parted ATTACH PARTITION brought FOR VALUES FROM (10) TO (20);
        INSERT INTO parted VALUES (12)"
    pgs json --exec 'cat >>out' --until now
    pgs json --job every --output all --until now
    assert_rows out 'insert born 1' 'delete born 1' 'snapshot brought 11' 'snapshot brought 12'
    assert_rows all 'insert born 1' 'delete born 1' 'insert brought 11' 'insert brought 12'
}

@test "in wal2json's formats the rows come as inserts" {
    feed -o format-version=2
    source_sql "CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (5)"
    feed -o format-version=2
    assert_jq out '[.action, .table, .columns[0].value]' '["B",null,null]' '["I","late",5]' '["C",null,null]'
}

@test "the other tables flow while a joining one waits for an open transaction" {
    json_start --output out
    wait_until is_streaming
    transaction_begin "$SOURCE_URL" "SELECT txid_current()"
    source_sql "CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (1)"
    job_nudge
    wait_until job_logged 'the slot is waiting for transaction'
    source_sql "INSERT INTO late VALUES (2)"
    items_add 1
    wait_until has_row out items 2
    transaction_end
    wait_until has_row out late 2
    assert_rows out 'insert items 2' 'snapshot late 1' 'snapshot late 2'
}

@test "a file has a joining table's rows and changes once, whenever it is killed" {
    feed
    echo "\set id random(1, 3000)
        INSERT INTO late VALUES (:id, 0) ON CONFLICT (id) DO UPDATE SET n = late.n + 1;
        DELETE FROM late WHERE id = 3001 - :id;" >write.sql
    source_sql "CREATE TABLE late (id int PRIMARY KEY, n int); INSERT INTO late SELECT generate_series(1, 3000), 0"
    background pgbench -n -R 200 -T 600 -f write.sql "$SOURCE_URL" </dev/null &>/dev/null
    writer=$BACKGROUND_PID

    for moment in 'joins the job' 'streaming from' snapshot; do
        json_start --output out --batch-size 4kB
        wait_until grep -qs "$moment" "$JOB_LOG" out
        job_kill
    done
    feed
    background_kill "$writer"
    wait_until source_returns "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'" 0
    feed
    assert_replays_to out late
    run ! grep -q truncate out
}

@test "resync sends a table's rows again, to a running feed or at its next run" {
    json_start --exec 'cat >>out'
    wait_until is_streaming
    PGS_TARGET='' pgs resync items
    job_stop
    assert_rows out 'truncate items' 'snapshot items 1'

    pgs json --job file --output file --until now
    items_add 1
    PGS_JOB='' pgs resync --output file items
    pgs json --job file --output file --until now
    assert_rows file 'insert items 2' 'truncate items' 'snapshot items 1' 'snapshot items 2'
}

@test "a slot belongs to one sink, and any other is refused" {
    source_sql "CREATE PUBLICATION pub FOR ALL TABLES"
    sinks=('run' 'capture archive' 'json --output out' 'json --exec cat')
    for publication in '' pub; do
        for owner in "${sinks[@]}"; do
            read -ra words <<<"$owner"
            PGS_PUBLICATION=$publication pgs "${words[@]}" --until now
            items_add 1
            position=$(slot_position)
            for other in "${sinks[@]}" 'json --output another'; do
                read -ra words <<<"$other"
                [[ $other != "$owner" ]] || continue
                PGS_PUBLICATION=$publication run -2 pgs "${words[@]}" --until now
                assert_contains "$output" 'belongs to another sink'
            done
            assert_equal "$(slot_position)" "$position"
            PGS_TARGET='' pgs cleanup --yes
            pgs cleanup --yes
            target_sql "DROP TABLE IF EXISTS items"
            rm -rf archive out*
        done
    done
}

@test "a command whose role can keep nothing on the source still knows its slot" {
    source_sql "CREATE PUBLICATION pub FOR ALL TABLES; CREATE ROLE $PGS_JOB LOGIN REPLICATION IN ROLE pg_read_all_data"
    export PGS_PUBLICATION=pub
    export PGS_SOURCE
    PGS_SOURCE=$(cluster_url "$SOURCE_DIR" "$PGS_JOB" "$PGS_JOB")
    pgs json --exec 'cat >>out' --until now
    items_add 1
    pgs json --exec 'cat >>out' --until now
    assert_rows out 'insert items 2'
    PGS_TARGET='' pgs cleanup --yes
    assert_source 'SELECT count(*) FROM pg_replication_slots' 0
}

@test "a command whose slot has gone does not start again in silence" {
    pgs json --exec cat --until now
    slots_drop
    run -4 pgs json --exec cat --until now
    assert_contains "$output" 'does not exist on the source'
}
