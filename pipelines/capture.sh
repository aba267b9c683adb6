#!/usr/bin/env bash
# Add the changes to an archive.
set -euo pipefail
# shellcheck source=pipelines/lib/filtered.sh
source "$PGS_PIPELINES/lib/filtered.sh"

feedback=$PGS_RUN_DIR/feedback
mkfifo "$feedback"

pgs-stream --feedback "$feedback" |
    filtered pgs-decode |
    pgs-archive -- "$PGS_ARCHIVE" |
    pgs-ack --feedback "$feedback" &

# The supervisor names a stage that was killed; the shell need not say so too.
wait $! 2>/dev/null
