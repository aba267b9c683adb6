#!/usr/bin/env bats
# The way back, and the pause around a cutover. migration.bats has both under load, with PgBouncer.

load ../lib/harness
load admin

export PGS_QUIET_TIME=1ms PGS_MAX_PAUSE=1min

teardown() {
    test_end
    SOURCE_DIR=$TARGET_DIR slots_drop
}

# Print which sides a new session may write to.
writable() {
    local side url
    for side in source target; do
        url=${side^^}_URL
        [[ $(psql -XAt "${!url}" -c "SHOW default_transaction_read_only") == on ]] || printf %s "$side"
    done
}

# Give cutovers commands that note that they have run, and then do what a file of their name says.
hooks() {
    local name
    for name in pause switch resume; do
        export "PGS_${name^^}=echo $name >>calls; [ ! -e $name ] || . ./$name"
    done
}

assert_calls() { # WORD...
    assert_equal "$(xargs <calls)" "$*"
    rm calls
}

assert_nothing_left() {
    for side in assert_source assert_target; do
        $side "SELECT to_regnamespace('pgs'), (SELECT count(*) FROM pg_replication_slots WHERE NOT temporary),
            (SELECT count(*) FROM pg_publication WHERE pubname <> 'mine')" "|0|0"
    done
}

@test "the way back has every write to the new server and none of the job's, and leads there again" {
    create_items
    source_sql "CREATE TABLE log (note text); CREATE UNLOGGED TABLE cart (n int); INSERT INTO cart VALUES (1);
        SELECT lo_from_bytea(n, 'old') FROM generate_series(71, 72) n;
        CREATE MATERIALIZED VIEW total AS SELECT count(*) FROM items"
    run -3 sync_job --reverse --replace
    assert_contains "$output" "there is no reverse job"
    sync_job
    run -3 pgs check --reverse
    assert_contains "$output" "there is no reverse job"
    assert_lacks "$output" loop
    first=$(source_sql "SELECT xmin FROM items WHERE id = 5")

    # This reaches the target when the reverse job's slot is there already.
    hooks
    cat >pause <<HOOK
psql -X '$SOURCE_URL' -c "INSERT INTO log VALUES ('late'); SELECT lo_put(71, 3, 'er')"
psql -XAt '$TARGET_URL' -c "SELECT count(*), (TABLE total) FROM pg_largeobject_metadata" >>calls
HOOK
    run_json 0 cutover --with-reverse
    assert_graded reverse pass "${PGS_JOB}_reverse"
    assert_calls pause '2|10' switch resume
    assert_equal "$(writable)" target
    assert_no_slot
    rm pause

    target_sql "INSERT INTO items DEFAULT VALUES; INSERT INTO log VALUES ('new'), ('gone');
        DELETE FROM log WHERE note = 'gone'; ALTER TABLE items ADD size int; UPDATE items SET size = 1 WHERE id = 1;
        CREATE TABLE later (id serial PRIMARY KEY); INSERT INTO later DEFAULT VALUES;
        INSERT INTO cart VALUES (2); SELECT lo_put(71, 0, 'new'), lo_unlink(72), setval('items_id_seq', 90)"
    pgs cutover --with-reverse
    [[ ! -e calls ]]
    run -4 sync_job --reopen
    jq -n '{source: env.PGS_SOURCE, target: env.PGS_TARGET, job: env.PGS_JOB}' >job.json
    pgs fleet --reverse --until now job.json
    assert_source "SELECT string_agg(note, ',' ORDER BY note) FROM log" late,new
    assert_source "SELECT xmin FROM items WHERE id = 5" "$first"
    pgs resync --reverse log
    output=$(pgs status --reverse --json job.json) || true
    assert_json .job "${PGS_JOB}_reverse"

    echo "psql -XAt '$TARGET_URL' -c 'SHOW default_transaction_read_only' >>calls" >switch
    pgs cutover --reverse --with-reverse
    assert_calls pause switch on resume
    assert_equal "$(writable)" source
    assert_same
    assert_source "SELECT nextval('items_id_seq'), (SELECT sum(n) FROM cart), encode(lo_get(oid), 'escape')
        FROM pg_largeobject_metadata" "91|3|newer"

    source_sql "INSERT INTO log VALUES ('again'); DELETE FROM later"
    sync_job
    assert_same
    run_json 0 cleanup --yes
    assert_json '[.objects[] | select(.kind == "replication slot") | .side]' '["source"]'
    assert_nothing_left
    assert_target "SELECT relreplident FROM pg_class WHERE relname = 'log'" d
}

@test "a cutover that fails or overruns its pause resumes on the source, and the job goes on" {
    create_items
    job_start
    wait_until slot_is_active
    hooks

    echo "exit 7" >pause
    run_json 1 cutover --with-reverse
    assert_graded pause fail "--pause exited with status 7"
    assert_calls pause resume
    assert_target "SELECT count(*) FROM pg_replication_slots WHERE NOT temporary" 0
    assert_source "SELECT to_regnamespace('pgs')" ""

    # The drain waits for a row that is locked on the target.
    transaction_begin "$TARGET_URL" "SELECT FROM items WHERE id = 1 FOR UPDATE"
    echo "psql -X '$SOURCE_URL' -c 'DELETE FROM items WHERE id = 1'" >pause
    run_json 3 cutover --max-pause 3s
    assert_graded pause fail --max-pause
    assert_calls pause resume
    assert_equal "$(writable)" sourcetarget
    transaction_end
    rm pause

    # Nobody knows where a switch that has failed leaves the application.
    echo "printenv PGS_JOB PGS_SOURCE PGS_TARGET >sides; exit 1" >switch
    run_json 1 cutover --with-reverse
    assert_equal "$(<sides)" "$(printenv PGS_JOB PGS_SOURCE PGS_TARGET)"
    assert_graded fence warn lifted "the target is read-only"
    assert_calls pause switch resume
    assert_equal "$(writable)" source
    source_sql "INSERT INTO items DEFAULT VALUES"
    wait_until sides_are_same

    rm switch
    pgs cutover
    job_wait 0
    assert_equal "$(writable)" target
    run -3 pgs cutover --with-reverse
    assert_contains "$output" "without a way back"
    PGS_RESUME='' run -2 pgs cutover
}

# Start a cutover, and return once it is inside that command.
cutover_reach() { # COMMAND [FLAG...]
    echo "rm $1; touch reached; sleep 600" >"$1"
    background "$PROJECT/run-pipeline.sh" cutover "${@:2}" </dev/null >>"$JOB_LOG" 2>&1
    wait_until test -e reached
    rm reached
}

# Kill it and its keeper at one moment, as a power cut would.
cutover_lose() {
    local pids
    mapfile -t pids < <(session_processes "$BACKGROUND_PID" | cut -d ' ' -f 1)
    kill -STOP "${pids[@]}" 2>/dev/null || true
    background_kill "$BACKGROUND_PID"
}

@test "after a kill at any step the same command ends in the same place, with one side to write to" {
    create_items
    source_sql "CREATE PUBLICATION mine FOR ALL TABLES"
    export PGS_PUBLICATION=mine
    sync_job
    hooks

    cutover_reach pause --with-reverse
    cutover_lose
    source_sql "INSERT INTO items DEFAULT VALUES"
    run -3 sync_job --reverse
    assert_contains "$output" "a cutover that has not finished"

    # Only the cutover itself is killed, and its keeper sees the switch through.
    rm calls
    cutover_reach switch --with-reverse
    kill -KILL "$BACKGROUND_PID"
    wait_until grep -q resume calls
    assert_calls pause switch switch resume
    assert_equal "$(writable)" target
    target_sql "INSERT INTO items (name) VALUES ('before the way back is awake')"
    pgs cutover --with-reverse

    # Behind the fence and before the mark, it waits for the quiet time.
    back=(--reverse --with-reverse)
    : >"$JOB_LOG"
    background "$PROJECT/run-pipeline.sh" cutover "${back[@]}" --quiet-time 1h </dev/null >"$JOB_LOG" 2>&1
    wait_until job_logged "is now read-only"
    cutover_lose
    assert_equal "$(writable)" ""
    for step in switch resume; do
        cutover_reach "$step" "${back[@]}"
        cutover_lose
        assert_equal "$(writable)" source
        source_sql "INSERT INTO items (name) VALUES ('$step')"
    done
    wait_until eval '! pgs status --reverse >report'
    assert_contains "$(<report)" cut_over "a cutover was cut short"
    pgs cutover "${back[@]}"
    pgs status --reverse
    sync_job
    assert_same
    assert_target "SELECT count(*) FROM items" 14

    pgs cutover
    run -4 pgs cutover "${back[@]}"
    assert_equal "$(writable)" target
    pgs cleanup --reverse --yes
    assert_nothing_left
}

# bats test_tags=long
@test "kills at random moments, under writes to whichever side is open, lose and double nothing" {
    RANDOM=${PGS_TEST_SEED:-1}
    source_sql "CREATE TABLE log (n int)"
    sync_job
    hooks
    written=0
    for ((round = 0; round < ${PGS_TEST_ROUNDS:-4}; round++)); do
        flags=(--with-reverse "--reverse=$((round % 2))")
        sides=(target source)
        for _ in 1 2 3; do
            background "$PROJECT/run-pipeline.sh" cutover "${flags[@]}" </dev/null >>"$JOB_LOG" 2>&1
            sleep "$((RANDOM % 1500))e-3"
            if ((RANDOM % 2)); then cutover_lose; else kill -KILL "$BACKGROUND_PID" || true; fi
            wait_until session_is_over "$BACKGROUND_PID"
            open=$(writable)
            [[ $open != sourcetarget ]] || { ((round == 0)) && open=source; }

            # No application writes to a side that it has not been switched to.
            if [[ $open == "${sides[1 - round % 2]}" ]] || { [[ -n $open ]] && grep -qs switch calls; }; then
                "${open}_sql" "INSERT INTO log VALUES ($((++written)))"
            fi
        done
        pgs cutover "${flags[@]}"
        assert_equal "$(writable)" "${sides[round % 2]}"
        "${sides[round % 2]}_sql" "INSERT INTO log VALUES ($((++written)))"
        rm calls
    done
    sync_job "--reverse=$((round % 2))"
    assert_same
    assert_source "SELECT count(*), count(DISTINCT n) FROM log" "$written|$written"
}

@test "a job of some tables, that follows DDL or has a partitioned root, comes back as it is" {
    create_items
    source_sql "CREATE TABLE \"Parts\" (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE stays (n int);
        CREATE TABLE low PARTITION OF \"Parts\" FOR VALUES FROM (0) TO (100); INSERT INTO low VALUES (1);
        CREATE PUBLICATION mine FOR TABLE items, \"Parts\" WITH (publish_via_partition_root)"
    export PGS_PUBLICATION=mine
    sync_job --ddl follow
    target_sql "CREATE TABLE own (id int PRIMARY KEY)"
    pgs cutover --with-reverse
    target_sql "INSERT INTO \"Parts\" VALUES (2); ALTER TABLE items RENAME name TO title;
        UPDATE items SET title = 'new' WHERE id = 1; INSERT INTO own VALUES (1)"
    pgs cutover --reverse --with-reverse
    source_sql "INSERT INTO \"Parts\" VALUES (3)"
    sync_job
    assert_same "SELECT sum(id) FROM low; SELECT title FROM items ORDER BY id"
    assert_source "SELECT to_regclass('own')" ""
    PGS_SOURCE='' pgs cleanup --yes
    PGS_TARGET='' pgs cleanup --yes
    assert_nothing_left
    assert_same "SELECT count(*) FROM pg_event_trigger"
}

@test "a reverse job's hints lead to that job" {
    create_items
    sync_job
    pgs cutover --with-reverse
    PGOPTIONS='-c default_transaction_read_only=off' source_sql "DELETE FROM items WHERE id = 1"
    target_sql "UPDATE items SET name = 'new' WHERE id = 1"
    run -5 sync_job --reverse
    assert_contains "$output" '"pgs resync --reverse" and' '"pgs skip --reverse 0/' '"pgs skip --reverse --change 0/'
    assert_contains "$(pgs status --reverse)" '"pgs skip --reverse 0/'
    run_json 5 verify --reverse
    assert_json '.tables[0].repair' 'pgs resync --reverse public.items'
    run -4 pgs run
    assert_contains "$output" '"pgs run --reopen"'

    wait_until target_sql "SELECT pg_drop_replication_slot('${PGS_JOB}_reverse')"
    run -4 sync_job --reverse
    assert_contains "$output" '--source and --target exchanged'
}

@test "what has no way back is refused beforehand, in the job's own terms" {
    create_items
    echo '{"mask": {"public.items.name": "null"}}' >rules.json
    for command in 'check --with-reverse' 'cutover --with-reverse' 'run --reverse'; do
        # shellcheck disable=SC2086 # a command and its flag
        run -2 pgs $command --filter rules.json
        assert_contains "$output" "a job with a filter cannot be reversed"
    done

    source_sql "CREATE ROLE reader LOGIN REPLICATION; GRANT SELECT ON items TO reader;
        CREATE PUBLICATION mine FOR TABLE items WITH (publish = 'insert')"
    target_sql "CREATE ROLE writer LOGIN"
    run_json 3 check --with-reverse --publication mine --source "$(cluster_url "$SOURCE_DIR" "$PGS_JOB" reader)" \
        --target "$(cluster_url "$TARGET_DIR" "$PGS_JOB" writer)"
    assert_graded reverse fail "ALTER ROLE writer REPLICATION on the target" "leaves out some kinds of change" \
        '"reader" may not set session_replication_role on the source' 'may not change table "public.items" on the source'
    assert_graded reverse warn "may not fence the target"

    # A job that only has the name is neither replaced nor removed.
    sync_job --tables items
    target_sql "CREATE TABLE own (id int PRIMARY KEY)"
    sync_job --job "${PGS_JOB}_reverse" --source "$TARGET_URL" --target "$SOURCE_URL" --tables own
    run_json 3 cutover --with-reverse --accept-schema
    assert_graded reverse fail "has the reverse job's name"
    assert_equal "$(writable)" sourcetarget
    pgs cleanup --yes
    assert_target "SELECT count(*) FROM pg_replication_slots WHERE NOT temporary" 1
}

@test "the way back leads to an older server, and stops at a change that this cannot take" {
    (($(server_major "$TARGET_URL") >= 18 && $(server_major "$SOURCE_URL") < 17)) ||
        skip "needs a target of version 18, and a source before 17"
    create_items
    source_sql "GRANT ALL ON items TO PUBLIC"
    sync_job
    pgs cutover --with-reverse
    target_sql "INSERT INTO items (name) VALUES ('new'); ALTER TABLE items ALTER name SET NOT NULL;
        REVOKE ALL ON items FROM PUBLIC; CREATE TABLE later (id serial PRIMARY KEY, n int NOT NULL);
        GRANT ALL ON later TO PUBLIC; INSERT INTO later (n) VALUES (1)"
    sync_job --reverse
    pgs verify --reverse
    assert_same "SELECT attrelid::regclass::text, attname FROM pg_attribute
        WHERE attnotnull AND attnum > 0 AND attrelid IN ('items'::regclass, 'later'::regclass) ORDER BY 1, 2"
    assert_source "SELECT count(*) FROM pgs.omission" 0

    target_sql "ALTER TABLE items ADD token uuid DEFAULT uuidv7()"
    run -5 sync_job --reverse
    assert_contains "$output" uuidv7
    target_sql "ALTER TABLE items ALTER token DROP DEFAULT"
    pgs cutover --reverse
    assert_same
}
