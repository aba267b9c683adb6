#!/usr/bin/env bash
# Write the changes as JSON. Any sink but stdout gives receipts.
set -euo pipefail
# shellcheck source=pipelines/lib/filtered.sh
source "$PGS_PIPELINES/lib/filtered.sh"
# shellcheck source=pipelines/lib/render.sh
source "$PGS_PIPELINES/lib/render.sh"

if gives_receipts; then
    feedback=$PGS_RUN_DIR/feedback
    mkfifo "$feedback"
    pgs-stream --feedback "$feedback" | filtered pgs-decode | render | pgs-ack --feedback "$feedback"
else
    pgs-stream | filtered pgs-decode | render
fi
