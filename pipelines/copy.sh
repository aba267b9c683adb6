#!/usr/bin/env bash
# Copy to a target the tables that PGS_WORK lists, or the part of them that PGS_PART names.
set -euo pipefail
# shellcheck source=pipelines/lib/filtered.sh
source "$PGS_PIPELINES/lib/filtered.sh"

filtered pgs-snapshot | pgs-apply >/dev/null
