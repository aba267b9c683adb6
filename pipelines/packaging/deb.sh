#!/usr/bin/env bash
# Make the Debian packages, from the project's root: deb.sh PROGRAMS VERSION DIRECTORY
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
touch "$work/debian/control" # dpkg-shlibdeps wants one

# Stdin has the rest of its control file.
package() { # NAME DEPENDS
    local tree=$work/debian/$1 binaries libraries
    mapfile -t binaries < <(find "$tree/usr/bin" -type f -name 'pgs-*')
    strip --remove-section .comment --remove-section .note "${binaries[@]}"
    mkdir -p "$tree/DEBIAN"
    libraries=$(cd "$work" && dpkg-shlibdeps -O "${binaries[@]}")
    cat - /dev/fd/3 3<&0 >"$tree/DEBIAN/control" <<END
Package: $1
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: $maintainer
Installed-Size: $(du --summarize --apparent-size -k "$tree/usr" | cut -f 1)
Depends: ${libraries#shlibs:Depends=}, $2
Section: database
Priority: optional
END
    (cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
    dpkg-deb --root-owner-group --build "$tree" "$directory"
}

# So that pgs itself needs none of their libraries.
for sink in stages/sink/*/; do
    name=pgs-$(basename "$sink")
    (cd "$root" && find usr -name "$name*" -print0 | tar -c --null -T - --remove-files) |
        tar -x --one-top-level="$work/debian/$name"
    install -D -m 644 -t "$work/debian/$name/usr/share/doc/$name" "$doc"/{copyright,changelog.gz}
    package "$name" "pgs (= $version)" <<END
Description: PostgreSQL change capture: the ${name#pgs-} sink
 The stage with which "pgs json --${name#pgs-}" delivers its events.
END
done

mkdir "$root/DEBIAN"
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

# The server is only suggested, since installing it starts one. The demo needs its programs.
package pgs 'parallel, postgresql-client (>= 14)' <<END
Suggests: openssh-client, pgs-kafka, pgs-webhook, postgresql
Description: PostgreSQL replication and change capture
 Copies a live PostgreSQL database to another and keeps it current, or turns
 its changes into files and JSON. It is a set of small programs joined by
 pipes, and needs no extension and no superuser on the source.
END
