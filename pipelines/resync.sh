#!/usr/bin/env bash
# Copy tables again. A running job takes the copy itself; otherwise this script does.
set -euo pipefail

outcome=$(pgs-resync -- "$@")
if [[ $outcome == unclaimed ]]; then
    exec "$PGS_PIPELINES/copy.sh"
fi
