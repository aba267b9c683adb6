#!/usr/bin/env bash
# Copy the same tables in parts, side by side, once their schema is on the target.
set -euo pipefail
# shellcheck source=pipelines/lib/filtered.sh
source "$PGS_PIPELINES/lib/filtered.sh"

export -f filtered

# No shell stays to wait for the pipe: pgs-apply fails unless pgs-snapshot ends the stream.
worker='exec pgs-apply >/dev/null < <(filtered pgs-snapshot)'
[[ -z ${PGS_HOSTS-} ]] || worker='exec pgs-dispatch --turn {%}'

# A part is a few numbers, never a name. One that fails leaves the others to finish, since what they
# copy is kept. The user's own options for GNU parallel do not apply.
pgs-snapshot --part list >"$PGS_RUN_DIR/parts"
PARALLEL='' PARALLEL_SHELL=$BASH HOME=${HOME:-$PGS_RUN_DIR} \
    exec parallel --plain --will-cite --ungroup --jobs "$PGS_JOBS" \
    "export PGS_PART={}; $worker" <"$PGS_RUN_DIR/parts"
