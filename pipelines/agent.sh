#!/usr/bin/env bash
# Do the work that pgs-dispatch sends over ssh.
exec pgs-agent
