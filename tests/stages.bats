#!/usr/bin/env bats
# The stages wired by hand, and the files that can be tee'd from between them.

load lib/harness

setup() {
    test_begin
    mkfifo feedback
    source_sql "CREATE TABLE notes (id int PRIMARY KEY, body text);
                INSERT INTO notes VALUES (1, 'copied'), (2, 'copied')"
}

write_some() { # ID
    source_sql "INSERT INTO notes VALUES ($1, 'new');
                UPDATE notes SET body = body || '+' WHERE id <> 2;
                DELETE FROM notes WHERE id = $1 - 1"
}

# Catch up, leaving NAME.raw, NAME.decoded and NAME.batched.
catch_up() { # NAME
    # shellcheck disable=SC2094 # it is a FIFO
    pgs-stream --until now --feedback feedback | tee "$1.raw" |
        pgs-decode | tee "$1.decoded" | pgs-batch | tee "$1.batched" |
        pgs-apply | tee receipts | pgs-ack --feedback feedback
}

# Turn to a new, empty target database, with no source at hand.
another_target() { # NAME
    database_create "$TARGET_DIR" "${PGS_JOB}_$1"
    TARGET_URL=$(cluster_url "$TARGET_DIR" "${PGS_JOB}_$1")
    export PGS_TARGET=$TARGET_URL
    unset PGS_SOURCE
}

@test "the six stages copy and stream, and the slot follows the receipts" {
    pgs-snapshot | pgs-apply
    assert_same
    write_some 3
    catch_up changes
    assert_same
    assert_equal "$(tail -n 1 receipts)" end
    assert_equal "$(tail -n 2 receipts | head -n 1)" "durable $(slot_position)"
    assert_target "SELECT position FROM pgs.job" "$(slot_position)"
}

@test "without --feedback, pgs-stream confirms nothing" {
    pgs-snapshot | pgs-apply
    before=$(slot_position)
    write_some 3
    pgs-stream --until now | pgs-decode | pgs-apply
    assert_same
    assert_equal "$(slot_position)" "$before"
}

@test "pgs-stream ends under a wrapper that keeps its output open" {
    pgs-snapshot | pgs-apply
    write_some 3
    until=$(source_sql 'SELECT pg_current_wal_lsn()')
    set -o pipefail
    timeout 60 pgs-stream --until now --feedback feedback | pgs-decode | pgs-apply |
        pgs-ack --feedback feedback
    assert_same
    slot_has_reached "$until"
}

@test "run takes over a job that was begun by hand" {
    pgs-snapshot | pgs-apply
    write_some 3
    sync_job
    assert_same
}

@test "a file from each point replays through the remaining stages" {
    pgs-snapshot | tee copy | pgs-apply
    write_some 3
    catch_up changes
    for replay in 'pgs-decode <changes.raw | pgs-batch | pgs-apply' \
        'pgs-batch <changes.decoded | pgs-apply' 'pgs-apply <changes.decoded' \
        'pgs-apply <changes.batched' 'pgs-batch <changes.batched | pgs-apply'; do
        another_target $((++count))
        pgs-apply <copy
        eval "$replay"
        assert_same
    done
}

@test "streams can be concatenated, and what the target has already is skipped" {
    pgs-snapshot | tee copy | pgs-apply
    write_some 3
    catch_up first
    write_some 4
    catch_up second
    another_target decoded
    cat copy first.decoded first.batched second.decoded first.decoded | pgs-batch | pgs-apply
    assert_same
    cat copy second.decoded | pgs-apply
    assert_same
    another_target raw
    pgs-apply <copy
    cat first.raw second.raw | pgs-decode | pgs-apply
    assert_same
}

@test "a gap between files is refused, until the missing one is replayed" {
    pgs-snapshot | tee copy | pgs-apply
    source_sql "INSERT INTO notes VALUES (3)"
    catch_up first
    source_sql "INSERT INTO notes VALUES (4)"
    catch_up second
    another_target gap
    pgs-apply <copy
    run -4 pgs-apply <second.decoded
    assert_target "SELECT max(id) FROM notes" 2
    cat first.decoded second.decoded | pgs-apply
    assert_same
}

@test "changes are refused by a target that has had no copy" {
    pgs-snapshot | pgs-apply
    source_sql "INSERT INTO notes VALUES (3)"
    catch_up changes
    another_target bare
    target_sql "CREATE TABLE notes (id int PRIMARY KEY, body text)"
    run -4 pgs-apply <changes.decoded
    assert_target "SELECT count(*) FROM notes" 0
}

@test "another source's stream is refused" {
    pgs-snapshot | pgs-apply
    database_create "$TARGET_DIR" stranger
    PGS_SOURCE=$(cluster_url "$TARGET_DIR" stranger)
    sql "$PGS_SOURCE" "CREATE TABLE notes (id int PRIMARY KEY, body text)"
    pgs-snapshot >/dev/null
    sql "$PGS_SOURCE" "INSERT INTO notes VALUES (3)"
    pgs-stream --until now | pgs-decode >changes
    run -4 pgs-apply <changes
    assert_contains "$output" source
    assert_same
}

@test "a stage that is given the wrong kind of stream says what is missing" {
    pgs-snapshot | pgs-apply
    write_some 3
    pgs-stream --until now >raw
    run ! pgs-apply <raw
    assert_contains "$output" pgs-decode
}

@test "--tee keeps the copy and every run's changes in one file that replays" {
    sync_job --tee 'all changes'
    write_some 3
    sync_job --tee 'all changes'
    write_some 4
    sync_job --tee 'all changes'
    another_target batched
    pgs-batch <'all changes' | pgs-apply
    assert_same
    another_target plain
    pgs-apply <'all changes'
    assert_same
}

@test "--tee carries on a file whose writer was killed" {
    job_start --tee changes
    wait_until slot_is_active
    write_some 3
    wait_until sides_are_same
    job_kill
    write_some 4
    sync_job --tee changes
    another_target replayed
    pgs-apply <changes
    assert_same
}

@test "the stage in the contributors' page builds, and passes a stream on" {
    awk '/^```/ { inside = !inside; next } inside' "$PROJECT/docs/contributing.md" >count.c
    cc ${LDFLAGS:+"$LDFLAGS"} -I "$PROJECT/common" -o pgs-count count.c "$PROJECT/build/libpgs.a" -ljansson -lxxhash
    source_sql "CREATE TABLE counted (id int PRIMARY KEY)"
    sync_job
    source_sql "INSERT INTO counted VALUES (1); INSERT INTO counted VALUES (2)"
    pgs-stream --until now | pgs-decode | ./pgs-count 2>log | pgs-apply
    assert_contains "$(<log)" "passed on 2 transactions"
    assert_same
}

@test "--tee is on disk before the next stage sees it" {
    source_sql "CREATE TABLE t (id int PRIMARY KEY)"
    pgs-snapshot >/dev/null
    source_sql "INSERT INTO t VALUES (1)"
    pgs-stream --until now >raw.pgs
    strace -o calls -e trace=write,fdatasync pgs-decode --tee kept.pgs <raw.pgs >passed.pgs
    cmp kept.pgs passed.pgs
    assert_equal "$(grep -B 1 '^write(1,' calls | grep -oE '^\w+' | sort | uniq -c | awk '{ print $2 }')" \
        $'fdatasync\nwrite'
    assert_equal "$(grep -c '^write(1,' calls)" "$(grep -c '^fdatasync' calls)"
}
