#!/usr/bin/env bats
# A link that drops packets without a word.
#
# The servers and the job run in a network namespace of their own, where nftables drops what
# crosses its loopback device. The test itself talks to the servers through Unix sockets.

# bats file_tags=long

load faults

cluster_url() { # DIR [DATABASE]
    echo "host=$SERVERS port=$(cluster_port "$1") user=postgres dbname=${2:-postgres}"
}

inside() { # COMMAND...
    ip netns exec "$NAMESPACE" "$@"
}

setup_file() {
    export NAMESPACE=pgs-test-$$
    if ! { ip netns add "$NAMESPACE" && inside nft list ruleset; } &>/dev/null; then
        return # each test skips
    fi
    inside ip link set lo up
    servers_start
    local dir
    for dir in "$SOURCE_DIR" "$TARGET_DIR"; do
        cluster_set "$dir" "unix_socket_directories=$SERVERS"
        # shellcheck disable=SC2016 # the inner shell expands these
        inside bash -c 'source "$1" && cluster_ctl "$2" restart' - \
            "$PROJECT/pipelines/lib/cluster.sh" "$dir"
    done
}

teardown_file() {
    servers_stop
    ip netns delete "$NAMESPACE" 2>/dev/null || true
}

setup() {
    [[ -n ${SERVERS:-} ]] || skip "a network namespace needs root, iproute2 and nftables"
    test_begin
    bank_create
    inside nft -f - <<'NFT'
flush ruleset
table inet link {
    set dead { type inet_service; }
    chain input {
        type filter hook input priority 0;
        tcp sport @dead drop
        tcp dport @dead drop
    }
}
NFT
    PGS_SOURCE="$SOURCE_URL host=127.0.0.1" PGS_TARGET="$TARGET_URL host=127.0.0.1" PGS_TIMEOUT=2 \
        job_start_under ip netns exec "$NAMESPACE"
    wait_until slot_is_active
    assert_flowing
}

teardown() {
    [[ -z ${SERVERS:-} ]] || test_end
}

# New connections work again once the job has noticed, but the old ones stay dead for good, as
# behind a firewall that has lost its state. The server never hears that they were closed.
cut_until_noticed() { # DIR
    local port clients
    port=$(cluster_port "$1")
    clients=$(sql "$(cluster_url "$1")" "SELECT string_agg(client_port::text, ',')
        FROM pg_stat_activity WHERE client_port > 0")
    inside nft add element inet link dead "{ $port, $clients }"
    # The default timeout, or the kernel's, would miss this deadline.
    WAIT_SECONDS=20 wait_until retried
    inside nft delete element inet link dead "{ $port }"
}

@test "the link to an idle source goes silent" {
    cut_until_noticed "$SOURCE_DIR"
    assert_recovers
}

@test "the link to a busy source goes silent" {
    load_start
    cut_until_noticed "$SOURCE_DIR"
    assert_recovers
}

@test "the link to the target goes silent under load" {
    load_start
    cut_until_noticed "$TARGET_DIR"
    assert_recovers
}

@test "the link to the target goes silent while a statement runs" {
    stall_target
    cut_until_noticed "$TARGET_DIR"
    gate_open
    assert_recovers
}
