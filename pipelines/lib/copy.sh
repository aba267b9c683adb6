#!/usr/bin/env bash
# Copy the tables that pgs-prepare has listed in PGS_WORK, and complete their schema.
# Given "before COMMAND...", it then becomes that command.
set -euo pipefail

filtered=$PGS_PIPELINES/lib/filtered.sh

# Becomes GNU parallel. One failed job leaves the others to finish, since what they copy is kept.
# The user's own settings for GNU parallel do not apply.
in_parallel() {
    # In a new home it would first spend a third of a second on finding the longest command line.
    # This is where version 20221122 keeps the answer; if another does not, only that time is lost.
    local cache=$PGS_RUN_DIR/tmp/sshlogin/$HOSTNAME
    mkdir -p "$cache" && echo 65536 >"$cache/linelen"

    # If it is killed as it starts, it leaves children asleep. They must not keep the job's claim.
    [[ -z ${PGS_SESSION_FD-} ]] || exec {PGS_SESSION_FD}>&-
    unset PGS_SESSION_FD
    PARALLEL='' PARALLEL_SHELL=$BASH PARALLEL_HOME=$PGS_RUN_DIR \
        exec parallel --plain --will-cite --ungroup --jobs "$PGS_JOBS" "$@"
}

copy() {
    if [[ -n ${PGS_TEE-} || $PGS_JOBS == 1 || ! -s $PGS_WORK ]]; then
        "$filtered" pgs-snapshot | pgs-apply
    else
        pgs-snapshot -- "$0" parts && seq "$PGS_JOBS" | in_parallel -N0 pgs-build
    fi
}

if [[ ${1-} == part ]]; then
    "$filtered" pgs-snapshot | pgs-apply
elif [[ ${1-} == parts ]]; then
    # Under the snapshot that pgs-snapshot holds. A part is a few numbers, never a name.
    # No shell stays to wait for the pipe: pgs-apply fails unless pgs-snapshot ends the stream.
    worker="exec pgs-apply < <(exec \"\$PGS_PIPELINES/lib/filtered.sh\" pgs-snapshot)"
    [[ -z ${PGS_HOSTS-} ]] || worker='exec pgs-dispatch --turn {%}'
    PGS_PART=schema "$0" part >/dev/null
    pgs-snapshot --part list >"$PGS_RUN_DIR/parts"
    in_parallel "export PGS_PART={}; $worker" <"$PGS_RUN_DIR/parts"
elif [[ ${1-} == level ]]; then
    # The tables must have the shape that they have in the snapshot, which the stream gives them.
    "$PGS_PIPELINES/run.sh" level
    copy >/dev/null
elif [[ $PGS_DUE == level ]]; then
    pgs-snapshot -- "$0" level
elif [[ $PGS_DUE ]]; then
    copy >/dev/null || {
        status=$?
        # A job that was refused before anything landed leaves nothing behind.
        if ((status == 3)); then pgs-cleanup --yes --unstarted; fi
        exit "$status"
    }
fi
[[ ${1-} != before ]] || exec "${@:2}"
