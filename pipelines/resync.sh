#!/usr/bin/env bash
# Ask for tables to be copied again, and wait for a running job to do so.
exec pgs-resync -- "$@" >/dev/null
