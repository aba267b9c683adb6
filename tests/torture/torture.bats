#!/usr/bin/env bats
# Random faults under pgbench. PGS_TEST_FAULTS says how many, and PGS_TEST_SEED which.

load ../faults/faults
load repertoire

COUNT=${PGS_TEST_FAULTS:-25}
SEED=${PGS_TEST_SEED:-1}
COPIES=$((COUNT / 2))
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
    export PGS_READ_AHEAD=always PGS_READERS=2
    target_sql "ALTER DATABASE $PGS_JOB SET synchronous_commit = off"
    source_sql "ALTER DATABASE $PGS_JOB SET logical_decoding_work_mem = '64kB'"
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

# Each ledger entry from now on also goes to the new table, which has no key either.
request_new_table() { # NAME
    source_sql "BEGIN; LOCK ledger; DROP TRIGGER IF EXISTS echo ON ledger;
        CREATE TABLE $1 AS TABLE ledger; ALTER TABLE $1 REPLICA IDENTITY FULL;
        CREATE OR REPLACE FUNCTION echo() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO $1 SELECT NEW.*; RETURN NULL; END';
        CREATE TRIGGER echo AFTER INSERT ON ledger FOR EACH ROW EXECUTE FUNCTION echo(); COMMIT"
    job_nudge
}

request_resync() { # TABLE
    background pgs-resync "$1" </dev/null &>>resync.log
    wait_until grep -q 'will be copied again' resync.log
    background_kill "$BACKGROUND_PID"
    rm resync.log
}

# Returns as soon as the table is in that state, or past it.
await_state() { # TABLE STATE
    target_sql "SET statement_timeout = '${WAIT_SECONDS:-60}s'; DO \$\$ BEGIN
        WHILE NOT EXISTS (SELECT FROM pgs.relation WHERE table_name = '$1'
                          AND state IN ('$2', 'catching up', 'current'))
        LOOP PERFORM pg_sleep(0.002); COMMIT; END LOOP; END \$\$"
}

is_level() {
    target_returns "SELECT bool_and(state = 'current' AND copied_at <= position)
        FROM pgs.relation, pgs.job" t
}

# A later copy would mend what an earlier one got wrong, so the books are audited after each.
@test "a copy beside the stream and its waiting changes meet exactly once, through random faults" {
    local struck=() table outcome round
    export PGS_BATCH_SIZE=16kB PGS_CHUNK_SIZE=256kB
    target_sql "ALTER DATABASE $PGS_JOB SET synchronous_commit = off"
    source_sql "ALTER DATABASE $PGS_JOB SET logical_decoding_work_mem = '64kB'"
    bank_follow
    load_start "$TIME_LIMIT"

    for ((round = 1; round <= COPIES; round++)); do
        RANDOM=$((SEED * 100003 + round))
        draw accounts ledger ledger totals "late$round" "late$round"
        table=$DRAWN
        if [[ $table == late* ]]; then
            request_new_table "$table"
        else
            request_resync "$table"
        fi
        draw copying 'catching up'
        await_state "$table" "$DRAWN"
        draw 0 0 0.01 0.03 0.1
        sleep "$DRAWN"

        draw "${FAULTS[@]}" "${COPY_FAULTS[@]}" "${COPY_FAULTS[@]}" "${COPY_FAULTS[@]}"
        struck+=("$DRAWN")
        echo "copy $round, of $table: $DRAWN" >>"$JOB_LOG"
        outcome=0
        "$DRAWN" || outcome=$?
        ((outcome == MISSED)) && struck[-1]=missed || assert_equal "$outcome" 0

        assert_flowing
        wait_until is_level
        assert_balanced
        [[ $table != late* ]] || assert_target "SELECT count(*) = (SELECT entries FROM totals) FROM $table" t
    done

    assert_target "SELECT bool_or(beside) FROM pgs.relation" t
    assert_recovers
    wait_until source_returns "SELECT count(*) FROM pg_replication_slots" 1
    report "$COPIES copies: $(printf '%s\n' "${struck[@]}" | sort | uniq -c | xargs)"
}
