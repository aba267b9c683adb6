#!/usr/bin/env bats
# The check of the tree's shape, on a copy of the tree.

load lib/harness

setup_file() {
    environment_isolate
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cp -R "$PROJECT"/{common,stages} .
}

teardown() {
    :
}

@test "an include from a later row, a neighbour or another program is refused" {
    run -0 "$PROJECT/tests/layers"
    for breach in 'common/base pg/conn.h' 'common/format cli/settings.h' \
        'common/job core/batch/fold.h' 'stages/core/ack core/batch/fold.h'; do
        echo "#include \"${breach#* }\"" >"${breach% *}/stray.c"
        run -1 "$PROJECT/tests/layers"
        assert_contains "$output" "${breach% *}/stray.c:1: may not include ${breach#* }"
        rm "${breach% *}/stray.c"
    done
}

@test "two files that call each other are refused" {
    echo '#include "base/log.h"' >>common/base/mem.c
    run -1 "$PROJECT/tests/layers"
    assert_contains "$output" common/base/log common/base/mem
}

@test "a header's name is its own, and a file of common/ is in a layer" {
    touch stages/core/ack/frame.h common/stray.c
    run -1 "$PROJECT/tests/layers"
    assert_contains "$output" "has the name of common/format/frame.h" "stray.c: is in no layer"
}

@test "only the store names the tables of a job's state" {
    for table in pgs.job pgs.kept '" SQL_TABLES "'; do
        echo "char sql[] = \"SELECT FROM $table\";" >stages/core/ack/stray.c
        run -1 "$PROJECT/tests/layers"
        assert_contains "$output" stages/core/ack/stray.c:1: "only common/store may name"
        mv stages/core/ack/stray.c common/store/
        run -0 "$PROJECT/tests/layers"
    done
}
