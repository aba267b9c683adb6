#!/usr/bin/env bats
# What make install installs, the demo, and the step that finds missing packages.

# bats file_tags=long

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
    assert_equal "$(cd "staged root" && echo */*/*)" "opt/pgs/bin opt/pgs/lib opt/pgs/share"
    for program in pgs pgs-{snapshot,stream,decode,batch,apply,ack}; do
        "staged root/opt/pgs/bin/$program" --version
    done
    ln -s "staged root/opt/pgs/bin/pgs" link
    ./link --version
}

@test "make uninstall removes what make install made, and nothing else" {
    install_into "$PWD/staged root"
    touch "staged root/opt/pgs/bin/pgs-mine"
    make --silent --directory "$PROJECT" uninstall DESTDIR="$PWD/staged root" PREFIX=/opt/pgs
    assert_equal "$(find "staged root/opt/pgs" -mindepth 1 '(' ! -type d -o -name pgs ')')" \
        "staged root/opt/pgs/bin/pgs-mine"
}

@test "every program has a manual page with the flags of its --help" {
    install_into "$PWD"
    for program in opt/pgs/bin/*; do
        page=$(sed 's/\\-/-/g' "opt/pgs/share/man/man1/${program##*/}.1")
        mapfile -t flags < <("$program" --help | grep -oE -- '^  (--)?[a-z-]+ ' | tr -d ' ')
        assert_contains "$page" ".SH NAME" "${flags[@]}"
    done
    assert_contains "$(<opt/pgs/share/man/man1/pgs.1)" ".SS pgs fleet" '\-\-hosts FILE'
}

completions() { # WORD...: what is offered for the last
    # shellcheck disable=SC2016 # the inner shell expands these
    PATH=$PWD/opt/pgs/bin:$PATH bash -c 'source "opt/pgs/share/bash-completion/completions/$1"
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        read -r _ _ _ _ function _ < <(complete -p "$1")
        "$function" "$1" "${@: -1}" "${@: -2:1}"
        echo "${COMPREPLY[*]}"' - "$@"
}

@test "bash completes commands, flags and choices, and leaves file names to itself" {
    install_into "$PWD"
    assert_equal "$(completions pgs re)" "resync replay"
    assert_equal "$(completions pgs run --ta)" "--target --tables --take-over"
    assert_equal "$(completions pgs run --ddl '')" "stop add follow mirror"
    assert_equal "$(completions pgs run --log-format = j)" json
    assert_equal "$(completions pgs run --until '')" now
    assert_equal "$(completions pgs-admin c)" "check cutover cleanup"
    assert_equal "$(completions pgs-admin cleanup --y)$(completions pgs-cleanup --y)" --yes--yes
    assert_equal "$(completions pgs-batch --b)" --batch-size
    assert_equal "$(completions pgs run --config '')$(completions pgs fleet '')" ""
}

@test "the installed demo works for an ordinary user, without the checkout" {
    install_into "$PWD/staged root"
    run -0 cluster_as_owner env -i PATH=/usr/bin:/bin TMPDIR="$TMPDIR" HOME=/nonexistent \
        "$PWD/staged root/opt/pgs/bin/pgs" demo
    assert_contains "$output" "Both sides are equal."
    assert_nothing_is_left
}

@test "make demo ignores the settings of a real job, but for those of the log" {
    echo '{"source": "host=/nonexistent", "tables": "real.*", "log-tag": "ours"}' >real.json
    export PGS_CONFIG=$PWD/real.json PGS_TARGET=host=/nonexistent PGS_PUBLICATION=real PGSSLMODE=require
    run -0 make --directory "$PROJECT" demo
    assert_contains "$output" "The target has the new column" "Both sides are equal." $'ours\tpgs-apply'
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
