# shellcheck shell=bash
# The faults that the torture test draws from. Each is over when its function returns.
#
# A fault may strike while the job is still recovering from the last, so its victim may be missing;
# it then returns MISSED, and does not count. Only `draw` may use RANDOM, and never in a subshell.

MISSED=99

# A name that is listed twice comes up twice as often.
# shellcheck disable=SC2034
FAULTS=(
    kill_stage kill_stage kill_stage kill_stage kill_stage kill_stage kill_job kill_job
    kill_front_door stop_job terminate_source_backend terminate_target_backend
    terminate_target_backend restart_source crash_source restart_target crash_target
    freeze_target lock_target second_run strike_in_large_transaction strike_in_large_transaction
)

# These strike at what only a copy beside the stream has.
# shellcheck disable=SC2034
COPY_FAULTS=(kill_copier kill_copier kill_copier kill_copier terminate_any_backend terminate_any_backend)

# Set DRAWN to one of the arguments.
draw() { # CHOICE...
    shift $((RANDOM % $#))
    DRAWN=$1
}

kill_stage() {
    local pid
    draw "${STREAMING_STAGES[@]}" bash pgs-read-ahead
    pid=$(stage_pid "$DRAWN" | sed -n 1p) && kill -KILL "$pid" 2>/dev/null || return "$MISSED"
}

kill_job() {
    job_kill
    job_start
}

kill_front_door() {
    kill -KILL "$JOB_PID"
    wait_until session_is_over "$JOB_PID" || return
    job_start
}

stop_job() {
    draw INT TERM
    # Until the front door has started the supervisor, a signal would simply kill it.
    stage_pid pgs-stream >/dev/null || return "$MISSED"
    job_stop "$DRAWN" || return
    job_start
}

terminate() { # URL APPLICATION_NAME
    [[ $(sql "$1" "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE application_name = '$2'") == *t* ]] || return "$MISSED"
}

terminate_source_backend() {
    terminate "$SOURCE_URL" pgs-stream
}

terminate_target_backend() {
    draw pgs-apply pgs-job pgs-read-ahead
    terminate "$TARGET_URL" "$DRAWN"
}

restart_source() {
    cluster_ctl "$SOURCE_DIR" restart --mode fast
}

crash_source() {
    cluster_ctl "$SOURCE_DIR" restart --mode immediate
}

restart_target() {
    cluster_ctl "$TARGET_DIR" restart --mode fast
}

crash_target() {
    cluster_ctl "$TARGET_DIR" restart --mode immediate
}

# A backlog builds up, which the next fault may find in flight.
freeze_target() {
    local pid
    pid=$(job_backends "$TARGET_URL" pgs-apply | tail -n 1)
    kill -STOP "$pid" 2>/dev/null || return "$MISSED"
    sleep 0.3
    kill -CONT "$pid"
}

lock_target() {
    draw accounts ledger totals
    target_sql "BEGIN; LOCK $DRAWN IN SHARE MODE; SELECT pg_sleep(0.3); COMMIT" >/dev/null
}

# A rival comes and goes. Only a job that holds its lock is sure to be the one that stays.
second_run() {
    assert_flowing || return
    background "$PROJECT/run-pipeline.sh" run </dev/null &>>rival.log
    sleep 0.2
    background_kill "$BACKGROUND_PID"
}

# The load waits for the ledger, so this one has the source to itself and is sent in progress.
strike_in_large_transaction() {
    local outcome=0
    assert_flowing || return
    transaction_begin "$SOURCE_URL" "LOCK ledger; CALL deposit(0, 600, 3);
        SAVEPOINT more; CALL deposit(0, 600, 5)" || return
    sql "$(cluster_url "$SOURCE_DIR")" "SELECT FROM pg_logical_emit_message(true, 'flush', '')"
    draw 0.02 0.1
    sleep "$DRAWN"
    draw kill_stage kill_job terminate_source_backend terminate_target_backend true
    "$DRAWN" || outcome=$?
    draw COMMIT COMMIT 'ROLLBACK TO more; COMMIT' ROLLBACK
    transaction_end "$DRAWN" || return
    return "$outcome"
}

# Any of the processes that copy, or bring a copy up to date.
kill_copier() {
    local pids
    mapfile -t pids < <(ps -H -o pid=,ppid=,comm= --sid "$JOB_PID" |
        awk '$3 == "pgs-copy" || $2 in copiers { copiers[$1]; print $1 }')
    draw "${pids[@]:-}"
    kill -KILL "$DRAWN" 2>/dev/null || return "$MISSED"
}

terminate_any_backend() {
    local url pids
    draw "$SOURCE_URL" "$TARGET_URL"
    url=$DRAWN
    mapfile -t pids < <(job_backends "$url")
    draw "${pids[@]:-0}"
    [[ $(sql "$url" "SELECT pg_terminate_backend($DRAWN)") == t ]] || return "$MISSED"
}
