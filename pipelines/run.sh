#!/usr/bin/env bash
# Keep a target current. The supervisor has put the settings in the environment.
set -euo pipefail
# shellcheck source=pipelines/lib/filtered.sh
source "$PGS_PIPELINES/lib/filtered.sh"

feedback=$PGS_RUN_DIR/feedback
mkfifo "$feedback"

pgs-stream --early --feedback "$feedback" |
    filtered pgs-decode |
    pgs-batch |
    pgs-apply |
    pgs-ack --feedback "$feedback" &

# The supervisor names a stage that was killed; the shell need not say so too.
wait $! 2>/dev/null
