#!/usr/bin/env bash
# Copy tables again. A running job takes the copy itself; otherwise this script does.
set -euo pipefail

outcome=$(pgs-resync -- "$@")
if [[ $outcome == unclaimed ]]; then
    # With no end in sight, pgs-prepare would take this for a run that undoes a cutover.
    exec pgs-prepare --until now --work "$PGS_RUN_DIR/work" -- "$PGS_PIPELINES/lib/copy.sh"
fi
