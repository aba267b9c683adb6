#!/usr/bin/env bash
# Write a first copy to an archive if that is new, then the changes. One attempt, as in run.sh.
set -euo pipefail

# shellcheck source=pipelines/lib/archive.sh
source "$PGS_PIPELINES/lib/archive.sh"

# With "level" after the directory, this streams up to a held snapshot, and then archives that.
[[ ${2-} == level ]] || claim_archive "$@"

feedback=$PGS_RUN_DIR/feedback.$$
mkfifo "$feedback"

pgs-stream --feedback "$feedback" |
    "$PGS_PIPELINES/lib/filtered.sh" pgs-decode |
    pgs-archive -- "$1" |
    pgs-ack --feedback "$feedback" &
wait $! 2>/dev/null

[[ ${2-} != level ]] || archive_snapshot "$1"
