# shellcheck shell=bash

# In a pipe: become a stage that writes a snapshot or changes, followed by the job's filter if it
# has one. The filter then takes over --tee, so that no file holds what it masks.
filtered() { # COMMAND...
    [[ -n ${PGS_FILTER-} ]] || exec "$@"
    PGS_TEE='' "$@" | pgs-filter
}
