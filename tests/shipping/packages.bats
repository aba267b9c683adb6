#!/usr/bin/env bats
# A clone, the tarball and the Debian package each give a pgs that works: make test-packages.

load shipping

plainly() { # COMMAND...: with nothing of the test's environment
    env -i PATH=/usr/bin:/bin HOME=/nonexistent MAKEFLAGS="-s -j$(nproc)" "$@"
}

@test "a clone runs the demo and a job" {
    clone checkout
    assert_demo_works plainly make --directory checkout demo
    assert_replicates plainly checkout/run-pipeline.sh
    assert_equal "$(git -C checkout status --porcelain)" ""
}

@test "the tarball is reproducible, builds without a warning under gcc and clang, and installs" {
    for checkout in one two; do
        clone "$checkout"
        plainly make --directory "$checkout" dist
    done
    cmp one/build/pgs-*.tar.gz two/build/pgs-*.tar.gz
    tar --extract --file one/build/pgs-*.tar.gz
    for compiler in gcc clang; do
        run -0 plainly make --directory pgs-*/ CC="$compiler" BUILD="build/$compiler" all units
        assert_equal "$output" ""
    done
    plainly make --directory pgs-*/ BUILD=build/clang install PREFIX="$PWD/a prefix"
    rm -r one two pgs-*/

    assert_demo_works plainly "a prefix/bin/pgs" demo
    assert_replicates plainly "a prefix/bin/pgs"
    run mandoc -T lint -W warning "a prefix"/share/man/man1/*
    assert_equal "$(grep -v "missing date" <<<"$output")" ""

    unit="$PWD/a prefix/lib/systemd/system/pgs@.service"
    run -0 systemd-analyze verify --man=no "$unit"
    assert_lacks "$output" pgs@
    grep -qx 'RestartPreventExitStatus=2 3 4 5 6' "$unit"
}

@test "the Debian package's files work with the checkout gone" {
    clone checkout
    plainly DEBFULLNAME='A Builder' DEBEMAIL=builder@example.org make --directory checkout deb
    dpkg-deb --extract checkout/build/pgs_*.deb root
    assert_contains "$(dpkg-deb --field checkout/build/pgs_*.deb Depends)" libpq5 libjansson4 parallel
    assert_equal "$(dpkg-deb --field checkout/build/pgs_*.deb Maintainer)" \
        "$(dpkg-parsechangelog --file root/usr/share/doc/pgs/changelog.gz --show-field Maintainer)"
    assert_contains "$(zcat root/usr/share/doc/pgs/changelog.gz)" "A Builder <builder@example.org>"
    [[ -s root/usr/share/doc/pgs/copyright ]]
    rm -rf checkout
    assert_demo_works plainly root/usr/bin/pgs demo
    assert_replicates plainly root/usr/bin/pgs
}
