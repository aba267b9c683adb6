#!/usr/bin/env bash
# Build the indexes and constraints that a copy has left to do. The builders share the work.
set -euo pipefail

builders=()
for _ in $(seq "$PGS_JOBS"); do
    pgs-build &
    builders+=($!)
done
for builder in "${builders[@]}"; do
    wait "$builder" || status=$?
done
exit "${status:-0}"
