#!/usr/bin/env bash
# Add to an archive a reading of the schema, and the tables that PGS_WORK lists.
set -euo pipefail
# shellcheck source=pipelines/lib/filtered.sh
source "$PGS_PIPELINES/lib/filtered.sh"

filtered pgs-snapshot | pgs-archive -- "$PGS_ARCHIVE" >/dev/null
