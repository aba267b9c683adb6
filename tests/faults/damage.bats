#!/usr/bin/env bats
# Exit 6: input that is cut, corrupt, or no stream at all.

load faults

# The target has the first copy. The files hold three transactions of one entry each.
setup() {
    test_begin
    bank_create
    pgs-snapshot | pgs-apply >/dev/null
    deposit
    deposit
    deposit
    pgs-stream --until now | tee raw | pgs-decode | tee changes | pgs-batch >batches
}

byte_at() { # FILE OFFSET
    od -An -tu1 -j "$2" -N 1 "$1"
}

# Print "START END KIND" for each frame, going by docs/format.md and not by the reader.
frames() { # FILE
    local at=12 size head end
    size=$(stat -c %s "$1")
    for (( ; at < size; at = end)); do
        read -ra head < <(od -An -tu1 -j "$at" -N 5 "$1")
        end=$((at + 12 + (head[0] << 24 | head[1] << 16 | head[2] << 8 | head[3])))
        printf "%d %d \\x$(printf %x "${head[4]}")\n" "$at" "$end"
    done
}

cut_at() { # FILE OFFSET
    head -c "$2" "$1"
}

flip_at() { # FILE OFFSET
    head -c "$2" "$1"
    printf %b "\\x$(printf %x $(($(byte_at "$1" "$2") ^ 1 << $2 % 8)))"
    tail -c +$(($2 + 2)) "$1"
}

# Damage the last byte of each frame in turn. The target takes the commits before it, and no more.
damage_each_frame() { # cut_at|flip_at FILE PIPELINE
    local end kind commits=0
    while read -r _ end kind; do
        "$1" "$2" $((end - 1)) >damaged
        run -6 bash -c "<damaged $3"
        assert_target "SELECT entries FROM totals; $BANK_AUDIT" "$commits"$'\n'balanced
        [[ $kind != C ]] || commits=$((commits + 1))
    done < <(frames "$2")
    assert_equal "$commits" 3
    pgs-apply <"$2" >/dev/null
    assert_same
}

@test "the transactions before a cut land, and nothing after" {
    damage_each_frame cut_at changes pgs-apply
}

@test "the transactions before a flipped bit land, and nothing after, through pgs-batch" {
    damage_each_frame flip_at changes "pgs-batch | pgs-apply"
}

@test "the whole transactions of a batch land even if its rest is damaged" {
    damage_each_frame flip_at batches pgs-apply
}

# bats test_tags=long
@test "a cut at any byte, and any flipped bit, is noticed" {
    local size
    source_sql "SELECT pg_replication_slot_advance('$PGS_JOB', pg_current_wal_lsn());
        DELETE FROM accounts WHERE id = 1"
    pgs-stream --until now >small
    size=$(stat -c %s small)
    assert_equal "$("$BATS_TEST_DIRNAME/mangle" cut small pgs-decode)" "$size exit 6"
    assert_equal "$("$BATS_TEST_DIRNAME/mangle" flip small pgs-decode)" "$((size * 8)) exit 6"
}

@test "text, and a stream of a newer version, are refused by every stage that reads" {
    local stage
    echo "INSERT INTO ledger VALUES (1, 1);" >text
    { head -c 8 changes && printf '\0\0\0\2' && tail -c +13 changes; } >newer
    for stage in pgs-decode pgs-batch pgs-apply; do
        run -6 "$stage" <text
        assert_contains "$output" "not the start of a pgs stream"
        run -6 "$stage" <newer
        assert_contains "$output" "format version 2"
    done
    assert_target "SELECT entries FROM totals" 0
}

@test "a frame past the size limit is refused at once, though the input stays open" {
    local writer
    mkfifo endless
    exec {writer}<>endless
    { head -c 12 changes && printf '\x80\0\0\0H\0\0\0\0\0\0\0'; } >&"$writer"
    run -6 timeout 30 pgs-apply <endless
    assert_contains "$output" "size limit"
}

@test "a false length allocates nothing" {
    # The head of a frame of two gigabytes, with the right check.
    { head -c 12 changes && printf '\x7f\xff\xff\xffH\0\xb8\xb6\0\0\0\0 and little else'; } >false
    run -6 prlimit --data=$((16 << 20)) pgs-decode <false
    assert_contains "$output" truncated
}
