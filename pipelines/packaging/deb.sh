#!/usr/bin/env bash
# Make a Debian package, from the project's root: deb.sh PROGRAMS VERSION MAINTAINER DIRECTORY
set -euo pipefail
umask 022

programs=$1 version=$2 maintainer=$3 directory=$4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/pgs

pipelines/packaging/files.sh install "$root" /usr "$programs"
strip --remove-section .comment --remove-section .note "$root"/usr/bin/pgs-*
gzip --best --no-name "$root"/usr/share/man/man1/*
size=$(du --summarize --apparent-size -k "$root" | cut -f 1)

mkdir "$root/DEBIAN"
touch "$work/debian/control" # dpkg-shlibdeps wants one
libraries=$(cd "$work" && dpkg-shlibdeps -O "$root"/usr/bin/pgs-*)

# The server is only suggested, since installing it starts one. The demo needs its programs.
cat >"$root/DEBIAN/control" <<END
Package: pgs
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $size
Depends: ${libraries#shlibs:Depends=}, parallel, postgresql-client (>= 14)
Suggests: openssh-client, postgresql
Section: database
Priority: optional
Description: PostgreSQL replication and change capture
 Copies a live PostgreSQL database to another and keeps it current, or turns
 its changes into files and JSON. It is a set of small programs joined by
 pipes, and needs no extension and no superuser on the source.
END
install -m 755 /dev/stdin "$root/DEBIAN/postinst" <<'END'
#!/bin/sh
# Make the user that pgs@.service runs as.
set -e
if [ "$1" = configure ] && command -v systemd-sysusers >/dev/null; then
    systemd-sysusers pgs.conf
fi
END
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$root" "$directory"
