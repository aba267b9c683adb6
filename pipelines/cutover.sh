#!/usr/bin/env bash
# Make the target ready for the application, and stop the job.
exec pgs-cutover
