# shellcheck shell=bash
# Throwaway PostgreSQL servers on loopback, for the demo, the tests and the benchmarks.
#
# A server is named by its data directory, which also holds its log (server.log). The servers
# trust every local connection, so keep nothing of value in them. PostgreSQL refuses to run as
# root; root's servers run as "nobody", who must be able to reach the directory.

# Print the bin directory of Debian's newest server, or else of the server on PATH.
cluster_default_bindir() {
    local initdb
    initdb=$(compgen -G '/usr/lib/postgresql/*/bin/initdb' | sort -V | tail -n 1) || true
    if [[ -z $initdb ]] && ! initdb=$(command -v initdb); then
        echo "pgs: error: could not find a PostgreSQL server" >&2
        echo "pgs: hint: Install one, or put its initdb on PATH." >&2
        return 1
    fi
    dirname "$(readlink -f "$initdb")"
}

# Make a directory to hold data directories, and print its name.
cluster_tempdir() {
    local dir
    dir=$(mktemp -d "${TMPDIR:-/tmp}/pgs-servers.XXXXXX") || return
    cluster_own "$dir" && echo "$dir"
}

cluster_own() { # PATH...: hand files over to the user that the servers run as
    ((EUID != 0)) || chown nobody: "$@"
}

cluster_as_owner() ( # COMMAND...: run it as the user that the servers run as
    cd / || exit
    ((EUID != 0)) || set -- setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@"
    exec "$@" 3>&- # bats waits for whoever holds descriptor 3
)

cluster_make() { # DIR BINDIR
    mkdir -m 700 "$1" && cluster_own "$1" || return
    cluster_as_owner "$2/initdb" --pgdata "$1" --username postgres --auth trust \
        --encoding UTF8 --locale C.UTF-8 --no-sync >/dev/null || return
    echo "$2" >"$1/bindir"
}

cluster_start() { # DIR BINDIR [SETTING=VALUE...]: start a new server, making it if need be
    local dir=$1 bindir=$2
    shift 2
    [[ -f $dir/bindir ]] || cluster_make "$dir" "$bindir" || return
    cluster_set "$dir" listen_addresses=127.0.0.1 unix_socket_directories= wal_level=logical \
        max_replication_slots=32 max_wal_senders=32 "$@"
    cluster_launch "$dir"
}

cluster_set() { # DIR SETTING=VALUE...: takes effect at the next start or reload
    local dir=$1 setting value
    shift
    for setting; do
        value=${setting#*=}
        value=${value//\\/\\\\}
        echo "${setting%%=*} = '${value//\'/\'\'}'"
    done >>"$dir/postgresql.conf"
}

# Start an existing data directory (a base backup, say) on a free port. Binding is the only test
# of a port that is free of races. The range lies below the one that clients draw from, so a
# stopped server finds its port still free.
cluster_launch() { # DIR
    local dir=$1 port
    for _ in {1..20}; do
        port=$((20000 + RANDOM % 12000))
        echo "$port" >"$dir/port"
        cluster_set "$dir" "port=$port"
        rm -f "$dir/server.log"
        cluster_ctl "$dir" start 2>/dev/null && return
        grep -qs 'could not bind' "$dir/server.log" || break
    done
    echo "pgs: error: could not start the server in \"$dir\"; its log ends:" >&2
    tail "$dir/server.log" >&2
    return 1
}

cluster_ctl() { # DIR start|restart|reload|promote|stop [PG_CTL_OPTION...]
    local dir=$1
    shift
    cluster_as_owner "$(<"$dir/bindir")/pg_ctl" --pgdata "$dir" --log "$dir/server.log" \
        --wait --silent "$@" </dev/null
}

cluster_port() { # DIR
    cat "$1/port"
}

cluster_url() { # DIR [DATABASE [ROLE]]
    echo "postgresql://${3:-postgres}@127.0.0.1:$(<"$1/port")/${2:-postgres}"
}

cluster_remove() { # DIR: stop the server if it runs, and delete it
    local dir=$1
    if [[ -f $dir/postmaster.pid ]]; then
        cluster_ctl "$dir" stop --mode immediate || true
    fi
    rm -rf "$dir"
}
