#!/usr/bin/env bash
# Report every problem that a job would meet.
exec pgs-check
