#!/usr/bin/env bats
# Whatever the transactions, and however they are batched, the target ends up equal to the source.
#
# PGS_TEST_SEED picks other transactions, and PGS_TEST_ROUNDS makes more of them.

load lib/harness

SEED=${PGS_TEST_SEED:-1}
ROUNDS=${PGS_TEST_ROUNDS:-4}
BATCH_SIZES=(1kB 16kB 4MB)
SLICED=16kB # these batches go in small slices, behind a reader

# The job's own target gets the changes unbatched. Each batch size has a target of its own.
setup() {
    test_begin
    mkfifo feedback
    source_sql <"$PROJECT/tests/sql/random-changes.sql"
    pgs-snapshot | tee copy | pgs-apply
    for size in "${BATCH_SIZES[@]}"; do
        database_create "$TARGET_DIR" "${PGS_JOB}_${size,,}"
        pgs-apply --target "$(target_for "$size")" <copy
    done
}

target_for() { # BATCH_SIZE
    cluster_url "$TARGET_DIR" "${PGS_JOB}_${1,,}"
}

# The sides are compared after every round, before later changes can cover a mistake.
check_property() { # TABLES KINDS
    local round size reading
    for ((round = 1; round <= ROUNDS; round++)); do
        echo "seed $SEED, round $round"
        source_sql "SELECT setseed(sin($SEED * 1000 + $round)) \gset
                    CALL change_at_random(60, '{$1}', '{$2}')"
        pgs-stream --until now --feedback feedback | pgs-decode | tee changes |
            pgs-apply | pgs-ack --feedback feedback
        assert_same
        for size in "${BATCH_SIZES[@]}"; do
            echo "batches of $size"
            reading=()
            [[ $size != "$SLICED" ]] || reading=(--read-ahead always --readers 1)
            pgs-batch --batch-size "$size" <changes |
                pgs-apply --target "$(target_for "$size")" "${reading[@]}" 2>&1 >/dev/null |
                tee -a "$size.log"
            TARGET_URL=$(target_for "$size") assert_same
        done
    done
}

count_changes() { # BATCH_SIZE "changes set-wise"|"in order"
    grep -oE "[0-9]+ $2" "$1.log" | awk '{ sum += $1 } END { print sum }'
}

assert_some_were_set_wise() {
    (($(count_changes 1kB "changes set-wise") + $(count_changes 16kB "changes set-wise") > 0))
}

@test "inserts, updates and deletes all take the set-wise path" {
    check_property plain,paired ordinary
    (($(count_changes 4MB "changes set-wise") > 50 * ROUNDS))
    assert_equal "$(count_changes 4MB "in order")" 0
}

# bats test_tags=long
@test "large values that updates leave out" {
    check_property plain,paired ordinary,toast
    assert_some_were_set_wise
}

@test "keys that change and trade places" {
    check_property plain,paired ordinary,toast,rekey
    assert_some_were_set_wise
}

# bats test_tags=long
@test "unique values that trade places" {
    check_property plain,coded ordinary,swap
    assert_some_were_set_wise
}

@test "REPLICA IDENTITY FULL, with a key and without" {
    check_property whole,keyless ordinary,toast,rekey
}

@test "everything at once, with truncates" {
    check_property plain,coded,paired,whole,keyless ordinary,toast,rekey,swap,truncate
    assert_some_were_set_wise
}

@test "long transactions that are sent in progress: alone, interleaved, and rolled back in part" {
    local round ending=(COMMIT COMMIT ROLLBACK)
    source_sql "ALTER DATABASE $PGS_JOB SET logical_decoding_work_mem = '64kB'"
    for ((round = 1; round <= ROUNDS; round++)); do
        echo "seed $SEED, round $round"
        source_sql "SELECT setseed(sin($SEED * 1000 + $round)); SELECT change_at_length('{plain,whole}');
            BEGIN; SELECT change_at_length('{plain}'); PREPARE TRANSACTION 'beside';
            SELECT change_at_length('{paired,coded}'); CALL change_at_random(3, '{whole}', '{ordinary}');
            ${ending[round % 3]} PREPARED 'beside'; SELECT change_at_length('{paired,whole}')"
        pgs-stream --early --walsender-only --until now --feedback feedback --log-level debug 2>>log |
            pgs-decode | pgs-batch --batch-size 16kB | pgs-apply | pgs-ack --feedback feedback
        assert_same
    done
    grep -q 'from its spool' log
}
