#!/usr/bin/env bash
# Copy whatever the target lacks, then keep it current. This is one attempt: the supervisor has
# put the settings in the environment, and runs it again after a passing fault.
set -euo pipefail

# pgs-prepare claims the job, looks at the schema, and lists the tables to copy. After the copy
# this script starts again. The copy may run it too, to stream up to its snapshot.
(($# > 0)) || exec pgs-prepare --work "$PGS_RUN_DIR/work" -- \
    "$PGS_PIPELINES/lib/copy.sh" before "$0" copied

export PGS_MAY_RESTART=true
feedback=$PGS_RUN_DIR/feedback.$1
mkfifo "$feedback"

pgs-stream --feedback "$feedback" |
    "$PGS_PIPELINES/lib/filtered.sh" pgs-decode |
    pgs-batch |
    pgs-apply |
    pgs-ack --feedback "$feedback" &

# The supervisor names a stage that was killed; the shell need not say so too.
wait $! 2>/dev/null
