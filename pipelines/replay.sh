#!/usr/bin/env bash
# Bring a target up to date from an archive or a file. No source is waiting for the receipts.
set -euo pipefail

pgs-replay --resume --filtered -- "$1" | pgs-batch | pgs-apply >/dev/null
