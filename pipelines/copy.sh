#!/usr/bin/env bash
# Copy whatever the target lacks, and no changes. One attempt, as in run.sh.
set -euo pipefail

# With no end in sight, pgs-prepare would take this for a run that undoes a cutover.
exec pgs-prepare --until now --work "$PGS_RUN_DIR/work" -- "$PGS_PIPELINES/lib/copy.sh"
