# shellcheck shell=bash
# Hosts for a test: each is an sshd on a free loopback port, with pgs on its PATH.

declare -gA SSHD_PIDS=()

sshd_has_answered() { # NAME
    grep -q "Server listening" "$1.log" || process_is_gone "${SSHD_PIDS[$1]}"
}

# Make the keys, and a bin/ssh that knows the test's hosts and no others.
ssh_prepare() {
    ssh-keygen -q -t ed25519 -N '' -f host_key
    ssh-keygen -q -t ed25519 -N '' -f user_key
    echo "test $(<host_key.pub)" >known_hosts
    cat >ssh_config <<END
HostName 127.0.0.1
HostKeyAlias test
UserKnownHostsFile "$PWD/known_hosts"
IdentityFile "$PWD/user_key"
IdentitiesOnly yes
IdentityAgent none
BatchMode yes
KexAlgorithms curve25519-sha256
END
    mkdir -p bin
    printf '#!/bin/sh\nexec %q -F %q "$@"\n' "$(command -v ssh)" "$PWD/ssh_config" >bin/ssh
    chmod +x bin/ssh
    PATH=$PWD/bin:$PATH
}

# Commands run in the directory NAME, which is also their TMPDIR, and sshd logs to NAME.log.
sshd_start() { # NAME
    local sshd port home=$PWD/$1
    sshd=$(PATH=$PATH:/usr/sbin command -v sshd) || skip "sshd is not installed"
    ((EUID != 0)) || mkdir -p /run/sshd
    [[ -f ssh_config ]] || ssh_prepare
    mkdir -p "$home/bin"
    ln -s "$PROJECT/run-pipeline.sh" "$home/bin/pgs"
    cat >"$1.config" <<END
ListenAddress 127.0.0.1
HostKey "$PWD/host_key"
AuthorizedKeysFile "$PWD/user_key.pub"
AuthenticationMethods publickey
StrictModes no
PidFile none
SetEnv "HOME=$home" "TMPDIR=$home"
ForceCommand cd && PATH="$home/bin:$PROJECT/build/bin:/usr/bin:/bin" exec sh -c "\$SSH_ORIGINAL_COMMAND"
END
    for port in $(shuf -i 20000-29999 -n 20); do
        background "$sshd" -D -e -f "$PWD/$1.config" -p "$port" </dev/null &>"$1.log"
        SSHD_PIDS[$1]=$BACKGROUND_PID
        wait_until sshd_has_answered "$1"
        process_is_gone "$BACKGROUND_PID" || break
    done
    echo "$port" >"$1.port"
    printf 'Host %s\nPort %s\n' "$1" "$port" >>ssh_config
}

process_tree() { # PID: print it and its descendants
    ps -eo pid=,ppid= | awk -v root="$1" '
        function walk(pid, child) {
            print pid
            for (child in parent) if (parent[child] == pid) walk(child)
        }
        { parent[$1] = $2 }
        END { if (root in parent) walk(root) }'
}

host_signal() { # NAME SIGNAL: send it to everything that runs there
    local pids
    mapfile -t pids < <(process_tree "${SSHD_PIDS[$1]}")
    kill -s "$2" "${pids[@]}" 2>/dev/null || true
}

host_kill() { # NAME
    host_signal "$1" STOP
    {
        host_signal "$1" KILL
        wait "${SSHD_PIDS[$1]}" || true
    } 2>/dev/null
    unset "SSHD_PIDS[$1]"
}

hosts_kill_all() {
    local name
    for name in "${!SSHD_PIDS[@]}"; do
        host_kill "$name"
    done
}
