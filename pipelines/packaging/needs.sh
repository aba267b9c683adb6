# shellcheck shell=bash
# What each purpose needs. needs_of adds to "missing" the packages that the machine lacks.

missing=()

need() { # PACKAGE COMMAND...: the command succeeds where the package, or an equal, is present
    local package=$1
    shift
    "$@" >/dev/null 2>&1 </dev/null || missing+=("$package")
}

has_server_headers() {
    local bindir=${BENCH_PG_BIN:-$(cluster_default_bindir)}
    [[ -f $("$bindir/pg_config" --includedir-server)/postgres.h ]]
}

has_libfuzzer() {
    compgen -G "$(clang --print-runtime-dir)/libclang_rt.fuzzer*"
}

# The package is named after the server's version. Where that is not known yet, apt takes a pattern.
need_wal2json() {
    local major bindir
    if bindir=$(cluster_default_bindir 2>/dev/null); then
        [[ ! -f $("$bindir/pg_config" --pkglibdir)/wal2json.so ]] || return 0
        major=$("$bindir/postgres" --version | grep -oE '[0-9]+' | sed -n 1p)
    else
        major=$(apt-cache depends postgresql 2>/dev/null | grep -oPm 1 'postgresql-\K[0-9]+$') || true
    fi
    missing+=("postgresql-${major:-[0-9]*}-wal2json")
}

needs_of() { # PURPOSE
    case $1 in
    build)
        need gcc command -v "${CC:-cc}"
        need libc6-dev "${CC:-cc}" -E -include stdio.h -
        need pkg-config command -v pkg-config
        need libpq-dev pkg-config --exists libpq
        need libjansson-dev pkg-config --exists jansson
        need libxxhash-dev pkg-config --exists libxxhash
        need libssl-dev pkg-config --atleast-version 3 libcrypto
        ;;
    sinks)
        need librdkafka-dev pkg-config --exists rdkafka
        need libcurl4-openssl-dev pkg-config --exists libcurl
        ;;
    demo)
        need postgresql cluster_default_bindir
        need parallel parallel --number-of-cores # the namesake in moreutils lacks this
        ;;
    test)
        needs_of sinks
        need bats command -v bats
        need python3 command -v python3
        need openssl command -v openssl
        need iproute2 env PATH="$PATH:/usr/sbin" ip -Version
        need nftables env PATH="$PATH:/usr/sbin" nft --version
        need zstd command -v zstd
        need strace command -v strace
        need jq command -v jq
        need kcat command -v kcat
        need pgbouncer env PATH="$PATH:/usr/sbin" pgbouncer --version
        need locales test -f /usr/share/i18n/locales/de_DE
        need_wal2json
        need procps command -v ps
        need bsdutils command -v script
        ;;
    ssh)
        need openssh-client command -v ssh
        need openssh-server env PATH="$PATH:/usr/sbin" sh -c 'command -v sshd'
        ;;
    bench)
        needs_of sinks
        need python3 command -v python3
        need pgcopydb command -v pgcopydb
        need pgbouncer env PATH="$PATH:/usr/sbin" pgbouncer --version
        need_wal2json
        need postgresql-server-dev-all has_server_headers
        ;;
    fuzz)
        need clang command -v clang
        need libclang-rt-dev has_libfuzzer
        ;;
    deb) need dpkg-dev command -v dpkg-shlibdeps ;;
    coverage) need gcovr command -v gcovr ;;
    shipping)
        need git command -v git
        need mandoc command -v mandoc
        need systemd command -v systemd-analyze
        ;;
    fresh) need debootstrap env PATH="$PATH:/usr/sbin" debootstrap --version ;;
    lint)
        needs_of sinks
        need mypy command -v mypy
        need clang-format command -v clang-format
        need clang-tidy command -v clang-tidy
        need shellcheck command -v shellcheck
        ;;
    *)
        echo "unknown purpose \"$1\": ${BASH_SOURCE[0]} lists them" >&2
        exit 2
        ;;
    esac
}
