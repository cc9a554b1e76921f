"""An emulated machine with a kernel and cgroups of its own, and this one's files, read-only."""

import contextlib
import lzma
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

MODULES = [
    "virtio_ring",
    "virtio",
    "virtio_pci_legacy_dev",
    "virtio_pci_modern_dev",
    "virtio_pci",
    "netfs",
    "fscache",
    "9pnet",
    "9pnet_virtio",
    "9p",
    "veth",
]
CONTROLLERS = "+cpuset +cpu +io +memory +pids"
INIT = """#!/busybox sh
/busybox --install -s /bin
for module in /modules/*; do insmod $module; done
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=262144 root /host
cd /host
mount -t proc none proc
mount -t sysfs none sys
mount -t cgroup2 none sys/fs/cgroup
mount -t devtmpfs none dev
for place in run var/tmp var/log; do mount -t tmpfs none $place; done
mkdir dev/shm && mount -t tmpfs none dev/shm
ln -s /proc/self/fd dev/fd
mount -t tmpfs none /own && cp -a .{folder}/. /own && chmod 755 /own && mount --move /own .{folder}
mkdir sys/fs/cgroup/system.slice
for group in . system.slice; do
    echo {controllers} >sys/fs/cgroup/$group/cgroup.subtree_control
done
exec switch_root /host /bin/sh -c 'export PATH=/usr/bin:/usr/sbin TMPDIR=/var/tmp; cd {folder}
    sh ./script; echo guest status $?; sleep 1; echo o >/proc/sysrq-trigger; sleep 99'
"""


def find_kernel(build):
    """The folder that holds boot/ and lib/modules/. Skips the test if something is missing."""
    if platform.machine() != "x86_64" or not all(
        map(shutil.which, ["qemu-system-x86_64", "busybox", "cpio"])
    ):
        pytest.skip("needs an x86-64 machine with QEMU, a static busybox and cpio")
    root = build / "vendor/kernel"
    if not list(root.glob("boot/vmlinuz-*")):
        pytest.skip("needs Debian's kernel in build/vendor/kernel, which ./dev test --full fetches")
    return root


def make_initramfs(kernel, tree, init):
    for name in "bin", "modules", "host", "own":
        (tree / name).mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), tree)
    for number, name in enumerate(MODULES):
        for path in kernel.glob(f"**/modules/*/kernel/**/{name}.ko*"):
            data = path.read_bytes()
            (tree / f"modules/{number:02}.ko").write_bytes(
                lzma.decompress(data) if path.suffix == ".xz" else data
            )
    (tree / "init").write_text(init)
    (tree / "init").chmod(0o755)
    subprocess.run(
        "find . | cpio --quiet -o -H newc >../initramfs", shell=True, cwd=tree, check=True
    )


def run_in_guest(kernel, folder, script):
    """Runs the script as root, in a writable copy of the folder. Gives the console's text."""
    (folder / "script").write_text(script)
    command = (
        "qemu-system-x86_64 -accel tcg -smp 4 -m 2048 -nic none -display none -no-reboot "
        "-virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap"
    ).split()
    command += ["-append", "console=ttyS0 quiet panic=-1 jobwatt_guest"]
    command += ["-serial", f"file:{folder}/console", "-kernel", max(kernel.glob("boot/vmlinuz-*"))]
    with tempfile.TemporaryDirectory() as scratch:
        init = INIT.format(folder=folder, controllers=CONTROLLERS)
        make_initramfs(kernel, Path(scratch, "tree"), init)
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run([*command, "-initrd", f"{scratch}/initramfs"], check=True, timeout=1500)
    text = (folder / "console").read_text(errors="replace")
    assert "guest status 0" in text, text
    return text
