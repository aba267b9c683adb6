#!/usr/bin/env bash
# Run a job for each job file, all at once. One that fails leaves the others running.
set -euo pipefail

# GNU parallel would hold back the jobs for which it has no descriptors.
ulimit -n "$(ulimit -Hn)" 2>/dev/null || true

# In a session of its own it misses Ctrl-C, at which it would kill its jobs. They hear of a stop
# from the supervisor, and drain. They tag their own messages, so a JSON log stays JSON.
PARALLEL='' PARALLEL_SHELL=$BASH PARALLEL_HOME=$PGS_RUN_DIR \
    exec setsid --wait parallel --plain --will-cite --ungroup --null --jobs $# \
    'exec pgs-fleet --turn {#} --log-tag {} -- {}' < <(printf '%s\0' "$@")
