#!/usr/bin/env bats
# capture and replay.

load files

@test "an archive builds the database with the source gone, in steps, and twice is harmless" {
    source_sql "CREATE INDEX by_memo ON ledger (memo)"
    deposit 10
    PGS_TARGET='' capture
    replay
    assert_same
    assert_target "SELECT 'by_memo'::regclass" by_memo

    deposit 3000
    source_sql "DELETE FROM ledger WHERE account = 3; TRUNCATE accounts"
    capture
    PGS_SOURCE='' PGS_JOB='' replay
    PGS_SOURCE='' PGS_JOB='' replay
    assert_same
    assert_equal "$(stat -c %a archive "$(segment 0)")" $'700\n600'
}

@test "segments rotate between transactions, each stands alone, and replayed ones may go" {
    capture
    for _ in 1 2 3; do deposit 100; done
    capture --segment-size 1kB
    for file in $(segment 1) $(segment 2) $(segment 3) archive/*.pgs; do
        pgs-cat --show nothing "$file"
    done
    cat archive/*.pgs | pgs-apply >/dev/null
    assert_same

    files=(archive/*.pgs)
    rm "${files[@]::${#files[@]}-1}"
    deposit
    capture
    replay
    assert_same

    target_renew
    run -4 replay
    assert_contains "$output" "no copy"
}

@test "replay stops at a position or a time, and goes further later" {
    early=$(source_sql "SELECT now()")
    capture
    deposit 1
    position=$(source_position)
    deposit 10
    time=$(source_sql "SET TimeZone = 'Asia/Kolkata'; SELECT now()")
    deposit 100
    capture

    run -2 replay --until "$early"
    assert_contains "$output" "cannot stop before the first copy"
    run -2 replay --until 0/1
    assert_target "SELECT to_regnamespace('pgs')" ""

    replay --until "$position"
    assert_target "SELECT entries FROM totals" 1
    replay --until "$time"
    assert_target "SELECT entries FROM totals" 11
    run -0 replay --until "$position"
    assert_contains "$output" "cannot go back"
    run -4 replay --until FF/0
    assert_contains "$output" "before FF/0"
    assert_same
}

@test "a missing segment exits 4 and a damaged one 6, once all before it has landed" {
    capture_three_segments
    second=$(segment 2)
    mv "$second" kept
    run -4 replay
    assert_contains "$output" "segment 2 is missing"
    assert_target "SELECT entries FROM totals" 1

    head -c 200 kept >"$second"
    run -6 replay
    assert_contains "$output" "$second" truncated
    cp kept "$second"
    flip_byte "$second" 200
    run -6 replay
    assert_contains "$output" "$second" checksum
    assert_target "SELECT entries FROM totals" 1

    cp kept "$second"
    replay
    assert_same

    rm "$(segment 3)"
    run -4 capture
    assert_contains "$output" "there is a gap"
}

@test "compressed segments replay and are continued, and a cut one exits 6" {
    capture_three_segments
    zstd -q --rm "$(segment 0)" "$(segment 3)"
    gzip "$(segment 1)"
    echo "half written" >"$(segment 2).zst"
    deposit
    capture
    assert_archive_is_whole

    target_renew
    truncate -s -4 "$(segment 1)"
    run -6 replay
    assert_contains "$output" "could not decompress"
}

@test "replay takes the file that --tee wrote" {
    sync_job --tee changes
    deposit 1
    position=$(source_position)
    deposit 10
    sync_job --tee changes
    gzip changes

    target_renew
    pgs replay --until "$position" changes.gz
    assert_target "SELECT entries FROM totals" 1
    pgs replay changes.gz
    assert_same
}

@test "capture and a follower survive kills under load, with no gap and no duplicate" {
    command_start capture --segment-size 8kB archive
    capturing=$JOB_PID
    wait_until test -d archive
    command_start replay --follow archive
    following=$JOB_PID
    load_start
    assert_flowing

    JOB_PID=$capturing
    for stage in pgs-archive pgs-stream; do
        wait_until stage_pid "$stage"
        kill -KILL "$(stage_pid "$stage")"
        assert_flowing
    done
    job_kill
    command_start capture archive
    assert_flowing

    # The slot moves on without the target.
    cluster_ctl "$TARGET_DIR" stop
    deposit
    wait_for_confirmation
    cluster_ctl "$TARGET_DIR" start
    load_stop
    assert_flowing
    job_stop
    JOB_PID=$following
    job_stop
    assert_same
    assert_archive_is_whole
}

@test "a tail torn inside a transaction is withdrawn by a follower, and mended by capture" {
    capture
    deposit 1
    deposit 2000
    # Nothing is confirmed, as if the writer had been killed before its receipt.
    pgs-stream --until now | pgs-decode | pgs-archive archive >/dev/null
    sealed=$(segment 1)
    truncate -s 100000 "$sealed"
    mv "$sealed" "$sealed.partial"
    pgs-cat --show frames archive | pgs-cat --show nothing
    replay
    assert_target "SELECT entries FROM totals" 1

    command_start replay --follow --batch-size 8kB archive
    wait_until target_returns "SELECT count(*) FROM pg_locks WHERE relation = 'ledger'::regclass" 1
    capture
    wait_until sides_are_same
    job_stop
    assert_archive_is_whole
}

@test "garbage after a power cut is cut off, unless the source was told it was safe" {
    command_start capture archive
    wait_until slot_is_active
    deposit 10
    wait_for_confirmation
    job_kill
    partial=$(compgen -G 'archive/*.partial')
    cp "$partial" sound

    flip_byte "$partial" 300
    cp "$partial" damaged
    run -6 capture
    assert_contains "$output" "is damaged"
    cmp "$partial" damaged

    cat sound <(head -c 4096 /dev/zero) >"$partial"
    deposit
    capture
    assert_archive_is_whole
}

@test "an interrupted first copy cannot be replayed, and starts over" {
    deposit 5000
    capture
    rm archive/*.pgs
    pgs-snapshot | head -c -100 | pgs-archive archive || true
    [[ $(segment 0) == *.partial ]]
    run -6 replay
    assert_contains "$output" "is not finished"

    deposit 10
    capture
    assert_archive_is_whole
}

@test "a full disk holds up capture, and loses nothing" {
    mkdir archive
    mount -t tmpfs -o size=2m pgs-test archive 2>/dev/null ||
        skip "mounting a small file system needs root"
    command_start capture archive
    wait_until slot_is_active
    run -1 dd if=/dev/zero of=archive/ballast bs=1M
    deposit 2000
    wait_until retried 2
    job_logged "No space left on device"
    run -1 slot_has_reached "$(source_position)"
    rm archive/ballast
    wait_for_confirmation
    job_stop
    assert_archive_is_whole
}

teardown() {
    test_end
    umount --lazy "$BATS_TEST_TMPDIR/archive" 2>/dev/null || true
}

@test "capture leaves alone what is not its own" {
    command_start capture archive
    wait_until slot_is_active
    run -1 capture
    assert_contains "$output" "already running"
    job_stop

    run -2 pgs capture other
    assert_contains "$output" "exists on the source, and belongs to another sink"
    run -2 capture --job other
    assert_contains "$output" "is the archive of job"
    PGS_SOURCE=$TARGET_URL run -4 capture
    assert_contains "$output" "another source"
    capture
}

@test "bad arguments are named" {
    run -2 pgs capture
    assert_contains "$output" "expected DIR"
    run -2 pgs capture --until 2026-01-01T00:00Z archive
    assert_contains "$output" "Only files can be cut at a time"
    run -2 replay
    assert_contains "$output" "No such file"
    mkdir archive
    run -4 replay
    assert_contains "$output" "there is no segment"
    for time in "2026-01-01 00:00" 2026-02-30T00:00Z yesterday; do
        run -2 replay --until "$time"
        assert_contains "$output" "a time with its zone"
    done
    echo text >file
    run -6 pgs replay file
    run -2 pgs replay --follow file
    run -2 pgs capture file
}

@test "fanout feeds two targets and an archive, with each sink killed in turn" {
    east=$TARGET_URL
    target_renew
    jq -n --arg url "$east" '{target: $url}' >east.json
    jq -n --arg url "$TARGET_URL" '{target: $url}' >west.json
    command_start fanout archive east.json west.json
    wait_until slot_is_active
    load_start

    for victim in pgs-apply:1 pgs-apply:2 pgs-archive:1; do
        assert_flowing
        wait_for_confirmation
        kill -KILL "$(stage_pid "${victim%:*}" | sed -n "${victim#*:}p")"
    done
    load_stop
    wait_for_confirmation

    # While one target is stalled the other goes on, but the slot does not.
    stall_target
    TARGET_URL=$east wait_until sides_are_same
    assert_slot_not_ahead
    gate_open
    wait_for_confirmation
    job_stop
    assert_same
    TARGET_URL=$east assert_same

    deposit
    pgs fanout --until now archive east.json west.json
    assert_same
    TARGET_URL=$east assert_same
    assert_archive_is_whole
}
