#!/usr/bin/env bash
# Show how a job is doing.
exec pgs-status
