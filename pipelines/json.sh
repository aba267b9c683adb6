#!/usr/bin/env bash
# Write the changes as JSON. With a file or a command to deliver to, pgs-json writes receipts.
set -euo pipefail
# shellcheck source=pipelines/lib/filtered.sh
source "$PGS_PIPELINES/lib/filtered.sh"
# shellcheck source=pipelines/lib/render.sh
source "$PGS_PIPELINES/lib/render.sh"

if [[ -n ${PGS_OUTPUT-}${PGS_EXEC-} ]]; then
    feedback=$PGS_RUN_DIR/feedback
    mkfifo "$feedback"
    pgs-stream --feedback "$feedback" | filtered pgs-decode | render | pgs-ack --feedback "$feedback"
else
    pgs-stream | filtered pgs-decode | render
fi
