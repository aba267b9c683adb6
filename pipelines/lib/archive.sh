# shellcheck shell=bash
# What the scripts that write an archive share.

# Start the script again under pgs-capture, which claims the archive; then see to its first copy.
claim_archive() { # DIR [ARGUMENT...]: all of the script's arguments
    if [[ ! -e $PGS_RUN_DIR/claimed ]]; then
        : >"$PGS_RUN_DIR/claimed"
        PGS_START='' exec pgs-capture -- "$1" "$0" "$@"
    fi
    if [[ -z ${PGS_START-} ]]; then
        "$PGS_PIPELINES/lib/filtered.sh" pgs-snapshot | pgs-archive -- "$1" >/dev/null || {
            local statuses=("${PIPESTATUS[@]}")
            # A copy that was refused leaves nothing behind on the source.
            if ((statuses[0] == 3)); then PGS_TARGET='' pgs-cleanup --yes >/dev/null; fi
            exit "${statuses[1]}"
        }
    fi
}
