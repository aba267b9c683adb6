# shellcheck shell=bash

# In a pipe: become pgs-json. Only the source's catalog has the keys and types that all but the
# plain flat format need.
to_json() { # [FLAG...]
    [[ -n ${PGS_OPTION-}${PGS_FORMAT-}${PGS_KEYED-}$* ]] || exec pgs-json
    pgs-annotate | pgs-json "$@"
}

# The same, followed by the stage of a sink that has one.
render() {
    if [[ -n ${PGS_KAFKA-} ]]; then
        to_json --receipts | pgs-kafka
    elif [[ -n ${PGS_WEBHOOK-} ]]; then
        to_json --receipts | pgs-webhook
    else
        to_json
    fi
}

gives_receipts() {
    [[ -n ${PGS_OUTPUT-}${PGS_EXEC-}${PGS_KAFKA-}${PGS_WEBHOOK-} ]]
}
