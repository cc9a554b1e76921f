#!/bin/sh
# Installs the named packages for ./dev, as root, without starting any service.
set -eu
echo "dev: installing $*"
log=$(mktemp)
policy=
trap 'rm -f "$log" $policy' EXIT
trap 'exit 1' HUP INT TERM

with_apt() {
    # Debian starts a package's services unless this file forbids it.
    if [ ! -e /usr/sbin/policy-rc.d ]; then
        policy=/usr/sbin/policy-rc.d
        printf '#!/bin/sh\nexit 101\n' >$policy
        chmod 755 $policy
    fi
    export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
    apt-get -q update # one broken repository need not stop the rest
    apt-get -qy -o DPkg::Lock::Timeout=120 install --no-install-recommends --no-remove "$@"
}

with_dnf() {
    dnf -y --setopt=install_weak_deps=False install "$@" && return
    dnf -y install epel-release
    builder=$(dnf -q repolist --all | cut -d' ' -f1 |
        grep -Eix 'crb|powertools|codeready-builder-for-rhel-[0-9]+-[^-]+-rpms|ol[0-9]+_codeready_builder' |
        head -n 1)
    dnf -y --setopt=install_weak_deps=False ${builder:+"--enablerepo=$builder"} install "$@"
}

if command -v apt-get >/dev/null; then installer=with_apt; else installer=with_dnf; fi
$installer "$@" >"$log" 2>&1 || { tail -n 20 "$log"; exit 1; }
