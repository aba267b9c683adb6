#!/usr/bin/env bash
# Show how a job is doing, or several.
exec pgs-status -- "$@"
