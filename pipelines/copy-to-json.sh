#!/usr/bin/env bash
# Write as JSON a reading of the schema, or the rows of the tables that PGS_WORK lists.
set -euo pipefail
# shellcheck source=pipelines/lib/filtered.sh
source "$PGS_PIPELINES/lib/filtered.sh"
# shellcheck source=pipelines/lib/render.sh
source "$PGS_PIPELINES/lib/render.sh"

! gives_receipts || exec >/dev/null # nothing waits for the receipts
filtered pgs-snapshot | render
