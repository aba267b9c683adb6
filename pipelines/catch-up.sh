#!/usr/bin/env bash
# Bring tables that have just been copied up to the job's position, from a copy of their snapshot's
# slot. That is temporary, so nothing waits for the receipts.
set -euo pipefail
# shellcheck source=pipelines/lib/filtered.sh
source "$PGS_PIPELINES/lib/filtered.sh"

pgs-stream --job "$1" --walsender-only | filtered pgs-decode | pgs-batch | pgs-apply >/dev/null
