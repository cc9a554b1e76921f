"""Minimal roots of this machine's own release, made with debootstrap, and commands run in them."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
# The mounts and processes end with each command.
PRIVATE = ["unshare", "--mount", "--pid", "--kill-child"]
NOBODY = 65534


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8",
                          stdin=subprocess.DEVNULL, timeout=3600, **options)


class Root:
    def __init__(self, path):
        self.path = path
        self.env = {name: value for name, value in os.environ.items()
                    if name.lower().endswith("_proxy")}
        self.env.update(PATH=SYSTEM_PATH, HOME="/root", DEBIAN_FRONTEND="noninteractive")
        if "NODE_EXTRA_CA_CERTS" in os.environ:  # npm may have to go through the site's proxy too
            self.env["NODE_EXTRA_CA_CERTS"] = "/etc/host.crt"

    def bootstrap(self):
        """Fills the folder. Skips the test if that cannot be done here."""
        if not shutil.which("debootstrap", path=SYSTEM_PATH) or run(*PRIVATE, "true").returncode:
            pytest.skip("a fresh root needs debootstrap, and root with the right to mount")
        release = re.search(r"^VERSION_CODENAME=(\w+)", Path("/etc/os-release").read_text(), re.M)
        mirror = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)",
                     f"Release: {release[1]}", "Component: main").stdout.split()[0]
        settings = run("apt-config", "dump", "Acquire").stdout
        proxy = re.search(r'^Acquire::http::Proxy "(http.+)";', settings, re.M | re.I)
        if proxy:
            self.env.setdefault("http_proxy", proxy[1])
        components = "main,universe" if "ubuntu" in mirror else "main"
        done = run(*PRIVATE, "debootstrap", "--variant=minbase", f"--components={components}",
                   release[1], self.path, mirror, env=self.env)
        assert done.returncode == 0, done.stdout + done.stderr
        self.path.chmod(0o755)
        (self.path / "etc/apt/apt.conf.d/90host").write_text(
            "".join(re.findall(r"^Acquire::(?:http|Check-).*\n", settings, re.M)))
        shutil.copy("/etc/hosts", self.path / "etc")
        if "NODE_EXTRA_CA_CERTS" in os.environ:
            shutil.copy(os.environ["NODE_EXTRA_CA_CERTS"], self.path / "etc/host.crt")
        return self

    def copy(self, path):
        run("cp", "-aT", self.path, path, check=True)
        return Root(path)

    def remove(self):
        shutil.rmtree(self.path)

    def __call__(self, command, user=0, network=True):
        """Runs shell commands inside, until one fails."""
        terminals = 'mount -t devpts devpts "$0/dev/pts"; exec "$@"'
        return run(*PRIVATE, *([] if network else ["--net"]), f"--mount-proc={self.path}/proc",
                   "sh", "-ec", terminals, self.path, "chroot", f"--userspec={user}:{user}",
                   self.path, "sh", "-ec", command, env=self.env)

    def output(self, command, **options):
        """What the commands print; they must succeed."""
        done = self(command, **options)
        assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-8000:]
        return done.stdout
