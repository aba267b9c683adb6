#!/usr/bin/env bats
# check, status, skip and cleanup, for an archive, a file and a command.

# bats file_tags=long

load ../lib/harness
load admin

# Set START to the command that runs a job with this sink, and SINK to the flags that name it.
choose() { # archive|output|exec
    unset PGS_TARGET
    case $1 in
    archive) START=(capture archive) SINK=(--archive archive) ;;
    output) SINK=(--output out) START=(json "${SINK[@]}") ;;
    exec) SINK=(--exec 'cat >>out') START=(json "${SINK[@]}") ;;
    esac
}

start() {
    background "$PROJECT/run-pipeline.sh" "${START[@]}" </dev/null >>"$JOB_LOG" 2>&1
    # shellcheck disable=SC2034 # for job_wait
    JOB_PID=$BACKGROUND_PID
}

lives() { # SINK
    choose "$1"
    create_items
    run_json 3 status "${SINK[@]}"
    assert_json '[.state, .sink]' "[\"absent\",\"$1\"]"
    run_json 0 check "${SINK[@]}"
    assert_graded slots pass
    [[ ! -e archive && ! -e out ]]

    start
    wait_until slot_is_active
    wait_until status_says '.state == "streaming" and .healthy' "${SINK[@]}"
    run_json 0 check "${SINK[@]}"
    assert_graded continuity pass
    run -0 pgs status --prometheus "${SINK[@]}"
    assert_contains "$output" "pgs_running{pgs_job=\"$PGS_JOB\"} 1"

    run_json 0 cleanup --yes "${SINK[@]}"
    assert_json '[.objects[] | select(.action == "removed") | .kind] | sort' \
        '["job state","publication","replication slot"]'
    job_wait 4
    assert_no_slot
    assert_source "SELECT count(*) FROM pg_publication" 0
    run -0 pgs cleanup --yes "${SINK[@]}"
    assert_contains "$output" "nothing to remove"
}

@test "an archive is checked, watched and cleaned up while it runs, and keeps its data" {
    lives archive
    assert_contains "$("$PROJECT/build/bin/pgs-cat" archive/*.pgs)" "item 10"
}

@test "so is a file" {
    lives output
}

@test "so is a command" {
    lives exec
}

skips() { # SINK COMMAND_THAT_PRINTS_IT...
    choose "$1"
    create_items 0
    pgs "${START[@]}" --until now
    source_sql "INSERT INTO items VALUES (1, 'first')"
    source_sql "INSERT INTO items VALUES (2, 'poison')"
    source_sql "INSERT INTO items VALUES (3, 'last')"
    local commits
    mapfile -t commits < <(source_sql "SELECT '0/0'::pg_lsn
            + ('x' || encode(substr(data, 2, 8), 'hex'))::bit(64)::int8
        FROM pg_logical_slot_peek_binary_changes('$PGS_JOB', NULL, NULL, 'proto_version', '1',
            'publication_names', '$PGS_JOB') WHERE get_byte(data, 0) = ascii('B')" | tail -n 3)

    run -2 pgs skip "${SINK[@]}" "$(source_sql "SELECT '${commits[1]}'::pg_lsn - 8")"
    assert_contains "$output" "no transaction waiting"
    run_json 0 skip "${SINK[@]}" "${commits[1]}"
    assert_json .repeated false
    run_json 0 skip "${SINK[@]}" "${commits[1]}"
    assert_json .repeated true
    run_json 1 status "${SINK[@]}" --max-lag 1h
    assert_json '[.state, .skipped, .lag_seconds > 0]' "[\"stopped\",[\"${commits[1]}\"],true]"

    pgs "${START[@]}" --until now
    run -0 "${@:2}"
    assert_contains "$output" first last
    assert_lacks "$output" poison
    run -2 pgs skip "${SINK[@]}" "${commits[2]}"
}

@test "skip passes over one transaction that waits for an archive, and takes no other position" {
    skips archive "$PROJECT/build/bin/pgs-cat" archive
}

@test "skip does so for a file" {
    skips output cat out
}

@test "skip does so for a command" {
    skips exec cat out
}

@test "check and status tell of a feed that its filter has stopped, and of one that is lost" {
    choose output
    create_items
    echo '{"omit": ["public.items.name"]}' >rules.json
    pgs "${START[@]}" --filter rules.json --until now
    run_json 0 check "${SINK[@]}" --filter rules.json
    source_sql "ALTER TABLE items ADD secret text"
    run_json 3 check "${SINK[@]}" --filter rules.json
    assert_graded publication fail secret

    run -5 pgs "${START[@]}" --filter rules.json --until now
    run_json 5 status "${SINK[@]}"
    assert_json '[.state, (.last_error | (.message | contains("secret")), .hint != null)]' \
        '["failed",true,true]'
    jq -n '{output: "out"}' >feed.json
    run -5 pgs status feed.json
    assert_contains "$output" failed secret

    source_sql "ALTER TABLE items DROP secret; SELECT pg_drop_replication_slot('$PGS_JOB')"
    run_json 4 status "${SINK[@]}"
    run_json 4 check "${SINK[@]}" --filter rules.json
    assert_graded continuity fail "does not exist"
}

@test "check and cleanup leave a stopped job's slot to its own sink" {
    local owner other words
    create_items
    for owner in run 'capture archive' 'json --exec cat'; do
        read -ra words <<<"$owner"
        pgs "${words[@]}" --until now
        for other in "--target=$(cluster_url "$TARGET_DIR")" --archive=another --output=another; do
            run_json 0 cleanup --yes "$other"
            assert_json '[.objects[].action]' '["kept","kept"]'
        done
        run_json 3 check --output another
        assert_graded slots fail "another sink"
        PGS_TARGET='' pgs cleanup --yes
        assert_no_slot
    done
}

@test "cleanup ends a feed whose command keeps failing" {
    choose exec
    create_items
    START=(json --exec 'touch tried; false')
    start
    wait_until slot_is_active
    source_sql "DELETE FROM items"
    wait_until test -e tried
    run_json 1 status --max-lag 100ms
    assert_json .problem "the lag is over --max-lag"
    pgs cleanup --yes
    job_wait 4
    assert_no_slot
}

@test "cleanup lists and removes the slot that marks a command's" {
    choose exec
    create_items
    source_sql "CREATE PUBLICATION $PGS_JOB FOR TABLE items"
    pgs "${START[@]}" --publication "$PGS_JOB" --until now
    run_json 0 cleanup --yes "${SINK[@]}"
    assert_json '[.objects[].name]' "[\"$PGS_JOB\",\"pgs_exec_$PGS_JOB\"]"
    assert_source "SELECT count(*) FROM pg_replication_slots" 0
    assert_source "SELECT count(*) FROM pg_publication" 1
}
