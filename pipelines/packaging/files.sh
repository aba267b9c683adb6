#!/usr/bin/env bash
# Install or remove pgs, from the project's root: files.sh install|uninstall DESTDIR PREFIX PROGRAMS
set -euo pipefail
umask 022

action=$1 prefix=${3%/} root=$2${3%/} programs=$4
here=pipelines/packaging
completions=share/bash-completion/completions

# Each installed file is named once, for both actions.
file() { # MODE PATH COMMAND...: the command prints its contents
    local mode=$1 path=$root/$2
    shift 2
    if [[ $action == install ]]; then
        "$@" | install -D -m "$mode" /dev/stdin "$path"
    else
        rm -f "$path"
    fi
}

stage_completion() { # NAME
    echo "source \"\${BASH_SOURCE[0]%/*}/pgs\""
    echo "complete -o default -F _pgs_complete $1"
}

systemd_unit() {
    local unit
    unit=$(<"$here/pgs@.service")
    echo "${unit//@PREFIX@/"${prefix//%/%%}"}"
}

describe() { # NAME
    file 644 "share/man/man1/$1.1" "$programs/$1" --help=man
    file 644 "$completions/$1" stage_completion "$1"
}

for main in stages/*/*/main.c; do
    name=${main#stages/*/}
    name=pgs-${name%/*}
    [[ $action != install || $main != stages/sink/* || -x $programs/$name ]] || continue
    file 755 "bin/$name" cat "$programs/$name"
    describe "$name"
done
for command in stages/control/admin/{*/,*.c}; do
    name=pgs-$(basename "$command" .c)
    [[ $name != pgs-main ]] || continue
    rm -f "$root/bin/$name"
    [[ $action != install ]] || ln -s pgs-admin "$root/bin/$name"
    describe "$name"
done
file 755 bin/pgs cat run-pipeline.sh
file 644 share/man/man1/pgs.1 "$programs/pgs-supervise" --help=man
file 644 "$completions/pgs" cat "$here/completion.bash"
file 644 lib/systemd/system/pgs@.service systemd_unit
file 644 lib/sysusers.d/pgs.conf cat "$here/sysusers.conf"

find pipelines -type f ! -path "$here/*" ! -name packages.sh | while read -r script; do
    mode=644
    [[ ! -x $script ]] || mode=755
    file "$mode" "share/pgs/$script" cat "$script"
done
find README.md docs -type f | while read -r page; do
    file 644 "share/doc/pgs/$page" cat "$page"
done

for own in "$root"/share/{pgs,doc/pgs}; do
    [[ $action == install || ! -d $own ]] || find "$own" -type d -empty -delete
done
