# shellcheck shell=bash

# In a pipe: become pgs-json. wal2json's formats name types and keys as only the source's catalog can.
render() {
    [[ -n ${PGS_OPTION-} ]] || exec pgs-json
    pgs-annotate | pgs-json
}
