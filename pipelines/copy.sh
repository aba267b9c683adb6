#!/usr/bin/env bash
# Copy whatever the target lacks, and no changes. One attempt, as in run.sh.
set -euo pipefail

# Only "pgs run" backs out of a cutover, whatever the job file says.
exec pgs-prepare --until now --reopen=false --work "$PGS_RUN_DIR/work" -- "$PGS_PIPELINES/lib/copy.sh"
