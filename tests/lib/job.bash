# shellcheck shell=bash
# Running the product, in the foreground and in the background.

JOB_LOG=${BATS_TEST_TMPDIR:-.}/job.log
BACKGROUND_PIDS=()

# The front door. A run that hangs ends with status 124 and fails its test, not the suite.
pgs() {
    timeout --kill-after 5 "${PGS_TEST_TIMEOUT:-120}" "$PROJECT/run-pipeline.sh" "$@"
}

# Copy if the job is new, and catch up.
# shellcheck disable=SC2120 # most callers need no flags
sync_job() { # [FLAG...]
    pgs run --until now "$@"
}

# Start a command in a session of its own, and set BACKGROUND_PID. The test's end kills it.
background() { # COMMAND...
    # A shell has its background commands ignore SIGINT and read /dev/null; undo both.
    setsid env --default-signal=INT "$@" <&0 3>&- &
    BACKGROUND_PID=$!
    BACKGROUND_PIDS+=("$BACKGROUND_PID")
}

# Print "PID NAME" for each live process that a background command has led to.
session_processes() { # PID
    { ps -o stat=,pid=,comm= --sid "$1" || true; } | awk '$1 !~ /^Z/ { print $2, $3 }'
}

session_is_over() { # PID
    [[ -z $(session_processes "$1") ]]
}

session_kill_once() { # PID
    local pids
    mapfile -t pids < <(session_processes "$1" | cut -d ' ' -f 1)
    ((${#pids[@]} > 0)) || return 0
    kill -KILL "${pids[@]}" 2>/dev/null
    return 1
}

# Kill a background command and all that it started, as a power cut would.
background_kill() { # PID
    {
        # Once a command is over its id may go to any process; only a child is surely ours.
        if (($(ps -o ppid= -p "$1" || echo 0) == $$)); then
            kill -KILL "$1" || true
        elif ! process_is_gone "$1"; then
            return 0
        fi
        wait_until session_kill_once "$1"
        wait "$1" || true
    } 2>/dev/null
}

background_kill_all() {
    local pid
    for pid in "${BACKGROUND_PIDS[@]}"; do
        background_kill "$pid"
    done
}

process_is_gone() { # PID
    [[ $(ps -o stat= -p "$1") != [^Z]* ]]
}

# Wait for a background command to end, and check its exit status.
background_wait() { # PID [EXPECTED_STATUS]
    local status=0
    wait_until process_is_gone "$1" || return
    wait "$1" || status=$?
    ((status == ${2:-0})) || fail "expected exit status ${2:-0}, not $status"
}

# Start `run` in the background, logging to JOB_LOG, and set JOB_PID.
# shellcheck disable=SC2120 # most callers need no flags
job_start() { # [FLAG...]
    background "$PROJECT/run-pipeline.sh" run "$@" </dev/null >>"$JOB_LOG" 2>&1
    JOB_PID=$BACKGROUND_PID
}

job_wait() { # [EXPECTED_STATUS]
    background_wait "$JOB_PID" "${1:-0}"
}

# Ask the job to stop; it must exit 0.
# shellcheck disable=SC2120
job_stop() { # [SIGNAL]
    kill -s "${1:-TERM}" "$JOB_PID" && job_wait 0
}

job_kill() {
    background_kill "$JOB_PID"
}

job_logged() { # TEXT
    grep -qF -- "$1" "$JOB_LOG"
}

# Print the process ids of one of the job's programs; fail if there are none.
stage_pid() { # pgs-STAGE
    session_processes "$JOB_PID" | awk -v name="$1" '$2 == name { print $1; n++ } END { exit !n }'
}

# Run a script in a transaction that stays open, with its locks, until transaction_end.
transaction_begin() { # URL SCRIPT
    local fifo=$BATS_TEST_TMPDIR/transaction
    rm -f "$fifo" "$fifo.ready"
    mkfifo "$fifo"
    exec {TRANSACTION_FD}<>"$fifo"
    PGAPPNAME=open-transaction background psql -XAtq -v ON_ERROR_STOP=1 "$1" <"$fifo" >"$fifo.ready"
    TRANSACTION_PID=$BACKGROUND_PID
    echo "BEGIN; $2; SELECT 'ready';" >&"$TRANSACTION_FD"
    wait_until grep -qx ready "$fifo.ready"
}

# shellcheck disable=SC2120
transaction_end() { # [SCRIPT]: COMMIT by default
    printf '%s;\n\\q\n' "${1:-COMMIT}" >&"$TRANSACTION_FD"
    exec {TRANSACTION_FD}>&-
    background_wait "$TRANSACTION_PID"
}

# Have a running job check the source's schema now, rather than within ten seconds.
job_nudge() {
    source_sql "SELECT FROM pg_logical_emit_message(true, 'pgs.now', '')"
}
