#!/usr/bin/env bash
# Pass over the transaction that has stopped a job.
exec pgs-skip -- "$@"
