#!/usr/bin/env bash
# Write changes as JSON. One attempt, as in run.sh.
set -euo pipefail

# Start again under pgs-attach, which sees to the slot and the schema, and runs each phase here.
(($# > 0)) || exec pgs-attach --work "$PGS_RUN_DIR/work" -- "$0"

unset PGS_TEE # a job file may have it, for run

# wal2json's formats name types and keys as only the source's catalog can.
render() {
    if [[ -n ${PGS_OPTION-} ]]; then
        pgs-annotate | pgs-json
    else
        pgs-json
    fi
}

filtered=$PGS_PIPELINES/lib/filtered.sh
feedback=$PGS_RUN_DIR/feedback

# With a file or a command to deliver to, pgs-json writes receipts.
case $1${PGS_OUTPUT:+, deliver}${PGS_EXEC:+, deliver} in
copy)
    "$filtered" pgs-snapshot | render
    ;;
stream)
    pgs-stream | "$filtered" pgs-decode | render
    ;;
'copy, deliver')
    "$filtered" pgs-snapshot | render >/dev/null
    ;;
'stream, deliver')
    mkfifo "$feedback"
    pgs-stream --feedback "$feedback" |
        "$filtered" pgs-decode |
        render |
        pgs-ack --feedback "$feedback"
    ;;
esac
