#!/usr/bin/env bats
# The README's two commands, and the Debian package, on a minimal Debian: make test-fresh.
#
# Each test has a copy of one system that debootstrap makes, with nothing added but make and sudo.

load shipping

setup_file() {
    ((EUID == 0)) || fail "debootstrap and chroot need root" || return
    local release
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    PATH=$PATH:/usr/sbin debootstrap --variant=minbase --include=make,sudo "$release" \
        "$BATS_FILE_TMPDIR/system" ${PGS_TEST_MIRROR:+"$PGS_TEST_MIRROR"}
    servers_start
}

setup() {
    test_begin
    cp --archive "$BATS_FILE_TMPDIR/system" system
    cp /etc/hosts /etc/resolv.conf system/etc
    printf '#!/bin/sh\nexit 101\n' | install /dev/stdin system/usr/sbin/policy-rc.d # no services
    inside useradd --create-home user
}

teardown() {
    test_end
    rm -rf --one-file-system system
}

# The mounts and the processes are in namespaces of their own, and so end with the command.
inside() { # COMMAND...
    # shellcheck disable=SC2016 # the inner shell expands it
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root unshare --mount --pid --fork --kill-child \
        sh -ec 'mount --bind system system && mount -t proc proc system/proc
            mount -t tmpfs tmpfs system/dev/shm
            mount -t devpts -o newinstance,ptmxmode=666 devpts system/dev/pts
            chroot system "$@"' - "$@" </dev/null 3>&-
}

as_user() { # COMMAND...
    inside runuser --user user -- env --chdir /home/user PATH=/usr/bin:/bin "$@"
}

assert_tests_pass() { # COMMAND...: make, in the checkout
    local output
    output=$("$@" test SUITES="${PGS_TEST_SUITES-}" 2>&1) || fail "$(tail -n 60 <<<"$output")" || return
    assert_contains "$output" " passed, 0 failed"
    echo "# ${output##*$'\n'}" >&3
}

@test "make demo and make test work as root" {
    clone system/root/pgs
    assert_demo_works inside make --directory /root/pgs demo
    assert_equal "$(inside pg_lsclusters --no-header)" ""
    assert_tests_pass inside make --no-print-directory --directory /root/pgs
}

@test "they work for a user who has sudo, and tell one who has not what to install" {
    clone system/home/user/pgs
    inside chown -R user: /home/user
    run -2 as_user make --directory pgs demo
    assert_contains "$output" "apt-get install" gcc libpq-dev postgresql

    echo 'user ALL = (root) NOPASSWD: ALL' >system/etc/sudoers.d/user
    assert_demo_works as_user make --directory pgs demo
    assert_tests_pass as_user make --no-print-directory --directory pgs
}

@test "the Debian package brings all that a job needs, and purging it leaves nothing" {
    cp "$PROJECT"/build/pgs_"$(pgs --version | cut -d ' ' -f 2)"_*.deb system/tmp/pgs.deb
    install=(env DEBIAN_FRONTEND=noninteractive apt-get --yes --no-install-recommends install)
    inside "${install[@]}" /tmp/pgs.deb
    assert_replicates as_user pgs

    run -3 as_user pgs demo
    assert_contains "$output" "could not find a PostgreSQL server"
    inside "${install[@]}" postgresql systemd-standalone-sysusers
    assert_demo_works as_user pgs demo

    inside dpkg-reconfigure pgs
    inside id pgs
    inside dpkg --purge pgs
    assert_equal "$(find system/usr -name pgs -o -name 'pgs[-@.]*')" ""
}
