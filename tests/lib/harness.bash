# shellcheck shell=bash
# What every suite loads: `load lib/harness`.
#
# A file gets two servers, and each of its tests a fresh database on both, with PGS_SOURCE,
# PGS_TARGET and PGS_JOB set. A suite that needs more redefines a hook and calls the same functions.

PROJECT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# shellcheck source=pipelines/lib/cluster.sh
source "$PROJECT/pipelines/lib/cluster.sh"
# shellcheck source=tests/lib/servers.bash
source "$PROJECT/tests/lib/servers.bash"
# shellcheck source=tests/lib/asserts.bash
source "$PROJECT/tests/lib/asserts.bash"
# shellcheck source=tests/lib/job.bash
source "$PROJECT/tests/lib/job.bash"

bats_require_minimum_version 1.8.0

setup_file() {
    servers_start
}

teardown_file() {
    servers_stop
}

setup() {
    test_begin
}

teardown() {
    test_end
}

# Each test works in a directory of its own.
test_begin() {
    set -o pipefail
    cd "$BATS_TEST_TMPDIR" || return
    databases_create "test$BATS_TEST_NUMBER"
}

# Bats shows what is printed here only if the test failed.
test_end() {
    background_kill_all
    [[ ! -s $JOB_LOG ]] || tail -n 40 "$JOB_LOG"
    slots_drop
}
