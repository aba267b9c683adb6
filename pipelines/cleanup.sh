#!/usr/bin/env bash
# Remove a job's slot, its own publication and its state.
exec pgs-cleanup
