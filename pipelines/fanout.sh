#!/usr/bin/env bash
# Feed an archive and several targets from one slot, which is confirmed up to the slowest of them.
# Each target is a job file that names it, so that no password shows among the arguments.
set -euo pipefail
# shellcheck source=pipelines/lib/filtered.sh
source "$PGS_PIPELINES/lib/filtered.sh"

feedback=$PGS_RUN_DIR/feedback
raw=$PGS_RUN_DIR/raw
mkfifo "$feedback" "$raw"
inputs=()
receipts=()

for target; do
    input=$PGS_RUN_DIR/input${#inputs[@]}
    mkfifo "$input"
    exec {sink}< <(pgs-batch <"$input" | pgs-apply --config "$target")
    inputs+=("$input")
    receipts+=("/dev/fd/$sink")
done

exec {sink}< <(
    filtered pgs-decode <"$raw" |
        (trap '' INT TERM && exec tee "${inputs[@]}") |
        pgs-archive -- "$PGS_ARCHIVE"
)
pgs-stream --feedback "$feedback" >"$raw" &

# If a sink dies pgs-ack fails, the script exits, and the supervisor stops whatever is left.
pgs-ack --feedback "$feedback" "${receipts[@]}" "/dev/fd/$sink"
wait $!
