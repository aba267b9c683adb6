#!/usr/bin/env bash
# Make sure that the machine has what some purposes need: packages.sh PURPOSE...
# Installs what is missing through apt where that is allowed, and otherwise names it.
set -euo pipefail

# shellcheck source=pipelines/lib/cluster.sh
source "$(dirname "$0")/cluster.sh"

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
        echo "unknown purpose \"$1\": $0 lists them" >&2
        exit 2
        ;;
    esac
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif [[ -t 0 ]]; then
        sudo "$@"
    else
        sudo --non-interactive "$@"
    fi
}

# Left alone, Debian's postgresql package makes a server on port 5432 that starts at every boot.
# Only its programs are wanted, so that is switched off for the length of the installation.
withhold_default_server() {
    override=/etc/postgresql-common/createcluster.d/pgs-installing.conf
    echo "PostgreSQL's programs are installed without a system-wide server."
    trap 'as_root rm -f "$override"' EXIT
    as_root mkdir -p "${override%/*}"
    echo 'create_main_cluster = false' | as_root tee "$override" >/dev/null
}

# Likewise openssh-server would listen on port 22. This file is Debian's way of saying no.
withhold_ssh_service() {
    echo "sshd is installed without its service; remove /etc/ssh/sshd_not_to_be_run to have that."
    as_root mkdir -p /etc/ssh
    as_root touch /etc/ssh/sshd_not_to_be_run
}

for purpose; do
    needs_of "$purpose"
done
((${#missing[@]} > 0)) || exit 0

if ! command -v apt-get >/dev/null || ! as_root true 2>/dev/null; then
    echo "These packages are missing (as Debian names them): ${missing[*]}" >&2
    echo "Install them and try again. On Debian or Ubuntu, as root:" >&2
    echo "    apt-get install ${missing[*]}" >&2
    exit 3
fi

echo "Installing missing packages with apt-get: ${missing[*]}"
[[ " ${missing[*]} " != *" postgresql "* ]] || withhold_default_server
[[ " ${missing[*]} " != *" openssh-server "* ]] || withhold_ssh_service
as_root apt-get --quiet update || echo "Going on with the package lists at hand." >&2
# Ubuntu's needrestart would restart running services, other people's servers among them.
as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
    apt-get --quiet --yes --no-install-recommends --no-upgrade install "${missing[@]}"
