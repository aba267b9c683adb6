#!/usr/bin/env bash
# Copy the same tables with PGS_JOBS processes at once: the schema, the parts, then the indexes.
set -euo pipefail
shopt -s lastpipe
# shellcheck source=pipelines/lib/filtered.sh
source "$PGS_PIPELINES/lib/filtered.sh"

export -f filtered

# No shell stays to wait for the pipe: pgs-apply fails unless pgs-snapshot ends the stream.
worker='exec pgs-apply >/dev/null < <(filtered pgs-snapshot)'
[[ -z ${PGS_HOSTS-} ]] || worker='exec pgs-dispatch --turn {%} >/dev/null'

builders=()
start_builder() {
    pgs-build </dev/null &
    builders+=($!)
}

# A part is a few numbers, never a name.
parts=$(pgs-snapshot --part list)
left=$(wc -l <<<"$parts")

# GNU parallel starts up while the schema is made; the user's own options for it do not apply. A
# part that fails leaves the others to finish, since what they copy is kept. The log has a heading,
# then a line for each part that ends. If no other part is waiting, a builder takes that one's place.
{ PGS_PART=schema "$PGS_PIPELINES/copy.sh" && echo "$parts"; } |
    PARALLEL='' PARALLEL_SHELL=$BASH HOME=${HOME:-$PGS_RUN_DIR} \
        parallel --plain --will-cite --ungroup --joblog - --jobs "$PGS_JOBS" \
        "export PGS_PART={}; $worker" |
    if read -r _; then
        while read -r _; do
            ((--left >= PGS_JOBS || left == 0)) || start_builder
        done
    fi

# Those of the builders that have found work all along carry on.
for ((running = $(jobs -pr | wc -l); running < PGS_JOBS; running++)); do
    start_builder
done
for builder in "${builders[@]}"; do
    wait "$builder" || status=$?
done
exit "${status:-0}"
