#!/usr/bin/env bash
# Compare the tables' contents. If no run has the job, pgs-verify starts one to catch up.
exec pgs-verify -- "$@"
