#!/usr/bin/env bats
# Random faults under pgbench. PGS_TEST_FAULTS says how many, and PGS_TEST_SEED which.

load ../faults/faults
load repertoire

COUNT=${PGS_TEST_FAULTS:-25}
SEED=${PGS_TEST_SEED:-1}
TIME_LIMIT=$((120 + COUNT * 10))

# Audit the target's books five times a second, whatever else goes on.
auditor_start() {
    # shellcheck disable=SC2016 # the inner shell expands these
    background timeout "$TIME_LIMIT" bash -c \
        'while :; do psql -XAt "$1" <<<"$2 \watch 0.2"; sleep 0.2; done' auditor \
        "$TARGET_URL" "$BANK_AUDIT" </dev/null >audits 2>/dev/null
}

assert_never_torn() {
    run -1 grep torn audits
}

report() { # LINE
    echo "# $1" >&3
}

@test "random faults under load tear no transaction, and lose or double none" {
    local struck=() fault outcome done=0 started=$SECONDS
    # With chunks this small, the backlog that a fault leaves is read through SQL.
    export PGS_BATCH_SIZE=16kB PGS_CHUNK_SIZE=256kB PGS_TEE=$PWD/changes
    target_sql "ALTER DATABASE $PGS_JOB SET synchronous_commit = off"
    bank_follow
    load_start "$TIME_LIMIT"
    auditor_start

    report "seed $SEED"
    while ((done < COUNT)); do
        # Seeded anew, so that a fault that misses does not shift the ones after it.
        RANDOM=$((SEED * 100003 + done))
        draw "${FAULTS[@]}"
        fault=$DRAWN
        echo "fault $((done + 1)): $fault" >>"$JOB_LOG"
        outcome=0
        "$fault" || outcome=$?
        if ((outcome == MISSED)); then
            assert_flowing
            continue
        fi
        assert_equal "$outcome" 0
        done=$((done + 1))
        struck+=("$fault")

        # One fault in four is followed by the next before the job has recovered.
        draw hurry recover recover recover
        [[ $DRAWN == hurry ]] || assert_flowing
        draw 0 0.01 0.03 0.1
        sleep "$DRAWN"
        job_is_running
        assert_never_torn
        ((done % 100 > 0)) || report "$done faults after $((SECONDS - started)) s"
    done

    assert_recovers
    assert_never_torn
    grep -q balanced audits
    assert_replays changes

    report "$done faults in $((SECONDS - started)) s, $(retries) retries"
    report "$(grep -c balanced audits) audits, $(source_sql "SELECT entries FROM totals") entries"
    report "$(printf '%s\n' "${struck[@]}" | sort | uniq -c | xargs)"
}
