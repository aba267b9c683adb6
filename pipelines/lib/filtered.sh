#!/usr/bin/env bash
# Run a stage that writes a snapshot or changes, and pass them through the job's filter if it has
# one. The filter then takes over --tee, so that no file holds what it masks.
set -euo pipefail

[[ -n ${PGS_FILTER-} ]] || exec "$@"
PGS_TEE='' "$@" | pgs-filter
