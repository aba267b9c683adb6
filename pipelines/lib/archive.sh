# shellcheck shell=bash
# What the scripts that write an archive share.

archive_snapshot() { # DIR
    "$PGS_PIPELINES/lib/filtered.sh" pgs-snapshot | pgs-archive -- "$1" >/dev/null
}

archive_first_copy() { # DIR
    PGS_WORK='' "$PGS_PIPELINES/lib/filtered.sh" pgs-snapshot | pgs-archive -- "$1" >/dev/null || {
        local statuses=("${PIPESTATUS[@]}")
        # A copy that was refused leaves nothing behind on the source.
        if ((statuses[0] == 3)); then PGS_TARGET='' pgs-cleanup --yes >/dev/null; fi
        exit "${statuses[1]}"
    }
    export PGS_LOOK=$1/.look
}

# Start the script again under pgs-capture, which claims the archive; then take any snapshot that is
# due. One that the archive must first be level with is held while capture.sh runs.
claim_archive() { # DIR [ARGUMENT...]: all of the script's arguments
    if [[ ! -e $PGS_RUN_DIR/claimed ]]; then
        : >"$PGS_RUN_DIR/claimed"
        PGS_START='' exec pgs-capture --work "$PGS_RUN_DIR/work" -- "$1" "$0" "$@"
    fi
    if [[ -z ${PGS_START-} ]]; then
        archive_first_copy "$1"
    elif [[ $PGS_DUE == level ]]; then
        pgs-snapshot -- "$PGS_PIPELINES/capture.sh" "$1" level
    elif [[ $PGS_DUE ]]; then
        archive_snapshot "$1"
    fi
}
