#!/usr/bin/env bash
# The front door, installed as "pgs". It finds the programs and scripts, in a checkout or beside
# its installed self, and hands over to the supervisor.
set -euo pipefail

# As a rule without a subshell, whose arguments would show any password among ours.
self=${BASH_SOURCE[0]}
[[ $self == /* ]] || self=$PWD/$self
[[ ! -L $self ]] || self=$(readlink -f "$self")
here=${self%/*}

if [[ -d $here/pipelines ]]; then
    programs=$here/build/bin
    export PGS_PIPELINES=$here/pipelines
else
    programs=$here
    export PGS_PIPELINES=$here/../share/pgs/pipelines
fi

if [[ ! -x $programs/pgs-supervise ]]; then
    echo 'pgs: error: the programs are not built' >&2
    echo 'pgs: hint: Run "make", or "make demo" to install what that needs first.' >&2
    exit 3
fi

export PATH=$programs:$PATH
exec "$programs/pgs-supervise" "$@"
