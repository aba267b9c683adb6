#!/usr/bin/env bash
# Make sure that the machine has what some purposes need: packages.sh PURPOSE...
# Installs what is missing through apt where that is allowed, and otherwise names it.
set -euo pipefail

# shellcheck source=pipelines/lib/cluster.sh
source "$(dirname "$0")/cluster.sh"
# shellcheck source=pipelines/packaging/needs.sh
source "$(dirname "$0")/../packaging/needs.sh"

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
