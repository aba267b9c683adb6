#!/usr/bin/env bash
# Copy the tables that pgs-prepare has listed in PGS_WORK, and complete their schema.
set -euo pipefail

filtered=$PGS_PIPELINES/lib/filtered.sh

# One failed job leaves the others to finish, since what they copy is kept. The user's own settings
# for GNU parallel do not apply.
in_parallel() {
    PARALLEL='' PARALLEL_SHELL=$BASH PARALLEL_HOME=$PGS_RUN_DIR \
        parallel --plain --will-cite --ungroup --jobs "$PGS_JOBS" "$@"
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
    # Under the snapshot that pgs-snapshot holds. A part is a few numbers, never a name. GNU
    # parallel starts up while the schema is made.
    worker="\"\$PGS_PIPELINES/lib/copy.sh\" part"
    [[ -z ${PGS_HOSTS-} ]] || worker='pgs-dispatch --turn {%}'
    { PGS_PART=schema "$0" part >/dev/null && pgs-snapshot --part list; } |
        in_parallel "PGS_PART={} $worker"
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
