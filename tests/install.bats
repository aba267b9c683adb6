#!/usr/bin/env bats
# make install, the demo, and the step that finds missing packages.

load lib/harness

setup_file() {
    environment_isolate
}

# The directory is open to the servers' user, which bats' own are not.
setup() {
    TMPDIR=$(mktemp -d)
    export TMPDIR
    chmod 1777 "$TMPDIR"
    cd "$TMPDIR" || return
}

teardown() {
    background_kill_all
    for server in "$TMPDIR"/pgs-servers.*/*; do
        cluster_remove "$server"
    done
    rm -rf "$TMPDIR"
}

install_into() { # DESTDIR
    make --silent --directory "$PROJECT" install DESTDIR="$1" PREFIX=/opt/pgs
}

assert_nothing_is_left() {
    assert_equal "$(find "$TMPDIR" -maxdepth 1 -name 'pgs-*')" ""
    assert_lacks "$(ps -eww -o args=)" "$TMPDIR/pgs-servers"
}

@test "make install honours DESTDIR and PREFIX, and gives pgs and the stages" {
    install_into "$PWD/staged root"
    assert_equal "$(cd "staged root" && echo */*/*)" "opt/pgs/bin opt/pgs/share"
    for program in pgs pgs-{snapshot,stream,decode,batch,apply,ack}; do
        "staged root/opt/pgs/bin/$program" --version
    done
    ln -s "staged root/opt/pgs/bin/pgs" link
    ./link --version
}

@test "the installed demo works for an ordinary user, without the checkout" {
    install_into "$PWD/staged root"
    run -0 cluster_as_owner env -i PATH=/usr/bin:/bin TMPDIR="$TMPDIR" HOME=/nonexistent \
        "$PWD/staged root/opt/pgs/bin/pgs" demo
    assert_contains "$output" "Both sides are equal."
    assert_nothing_is_left
}

@test "make demo ignores the settings of a real job" {
    echo '{"source": "host=/nonexistent", "tables": "real.*"}' >real.json
    export PGS_CONFIG=$PWD/real.json PGS_TARGET=host=/nonexistent PGS_PUBLICATION=real PGSSLMODE=require
    run -0 make --directory "$PROJECT" demo
    assert_contains "$output" "Both sides are equal."
    assert_nothing_is_left
}

@test "an interrupted demo removes its servers" {
    background "$PROJECT/run-pipeline.sh" demo </dev/null >"$JOB_LOG" 2>&1
    wait_until job_logged "pgs run"
    kill -INT -- "-$BACKGROUND_PID"
    background_wait "$BACKGROUND_PID"
    assert_nothing_is_left
}

@test "where there is no apt, missing packages are named" {
    mkdir bin
    ln -s "$(command -v bash)" "$(command -v dirname)" "$(command -v jq)" bin
    run -3 env PATH="$PWD/bin" "$PROJECT/pipelines/lib/packages.sh" test lint
    assert_contains "$output" "apt-get install" bats shellcheck
    assert_lacks "$output" jq
}
