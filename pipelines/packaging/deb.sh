#!/usr/bin/env bash
# Make a Debian package, from the project's root: deb.sh PROGRAMS VERSION DIRECTORY
set -euo pipefail
umask 022

programs=$1 version=$2 directory=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/pgs
doc=$root/usr/share/doc/pgs

# Whoever builds the package answers for it.
name=${DEBFULLNAME:-$(git config user.name 2>/dev/null || id -un)}
address=${DEBEMAIL:-$(git config user.email 2>/dev/null || echo "$(id -un)@$(uname -n)")}
maintainer="$name <$address>"

pipelines/packaging/files.sh install "$root" /usr "$programs"
mapfile -t binaries < <(find "$root/usr/bin" -type f -name 'pgs-*')
strip --remove-section .comment --remove-section .note "${binaries[@]}"
cat >"$doc/copyright" <<END
The sources of pgs name no copyright holder and come with no licence, and this
package adds neither. Its programs load libraries from other packages, each of
which has terms of its own.
END
cat >"$doc/changelog" <<END
pgs ($version) UNRELEASED; urgency=medium

  * Built from the sources of version $version.

 -- $maintainer  $(date --rfc-email --date "@${SOURCE_DATE_EPOCH:-$EPOCHSECONDS}")
END
gzip --best --no-name "$root"/usr/share/man/man1/* "$doc/changelog"
size=$(du --summarize --apparent-size -k "$root" | cut -f 1)

mkdir "$root/DEBIAN"
touch "$work/debian/control" # dpkg-shlibdeps wants one
libraries=$(cd "$work" && dpkg-shlibdeps -O "${binaries[@]}")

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
install -m 755 /dev/stdin "$root/DEBIAN/prerm" <<'END'
#!/bin/sh
# Let the units' jobs drain while their programs are still there.
set -e
if [ "$1" = remove ] && [ -d /run/systemd/system ]; then
    systemctl stop 'pgs@*.service'
fi
END
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$root" "$directory"
