#!/usr/bin/env bash
# Write changes as JSON. One attempt, as in run.sh.
set -euo pipefail

# Start again under pgs-attach, which sees to the slot, and runs this script for each phase.
(($# > 0)) || exec pgs-attach --work "$PGS_RUN_DIR/work" -- "$0"

# wal2json's formats name types and keys as only the source's catalog can.
render() {
    if [[ -n ${PGS_OPTION-} ]]; then
        pgs-annotate | pgs-json
    else
        pgs-json
    fi
}

feedback=$PGS_RUN_DIR/feedback

# With a file or a command to deliver to, pgs-json writes receipts.
case $1${PGS_OUTPUT:+, deliver}${PGS_EXEC:+, deliver} in
copy)
    pgs-snapshot | render
    ;;
stream)
    pgs-stream | pgs-decode | render
    ;;
'copy, deliver')
    pgs-snapshot | render >/dev/null
    ;;
'stream, deliver')
    mkfifo "$feedback"
    pgs-stream --feedback "$feedback" | pgs-decode | render | pgs-ack --feedback "$feedback"
    ;;
esac
