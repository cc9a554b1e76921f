"""An emulated machine with a kernel and cgroups of its own."""

import contextlib
import lzma
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

VIRTIO = "virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci".split()
SHARED_ROOT = [*VIRTIO, "netfs", "fscache", "9pnet", "9pnet_virtio", "9p", "veth"]
OWN_DISK = [*VIRTIO, "virtio_blk", "crc16", "crc32c_generic", "mbcache", "jbd2", "ext4", "dummy"]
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
# Name look-ups want an address besides loopback's.
SYSTEMD_INIT = """#!/busybox sh
/busybox --install -s /bin
for module in /modules/*; do insmod $module; done
ifconfig dummy0 192.0.2.1 up
mount -t devtmpfs none /own
mount -t ext4 /own/vda /host
exec switch_root /host /lib/systemd/systemd
"""
SCRIPT_UNIT = """[Unit]
Wants=multi-user.target
After=multi-user.target
SuccessAction=poweroff-immediate
FailureAction=poweroff-immediate
[Service]
Environment=HOME=/root
ExecStart=sh -c 'exec >/dev/ttyS0 2>&1; sh /srv/script; echo guest status $$?; sleep 1'
"""


def find_kernel(build):
    """The folder that holds boot/ and lib/modules/. Skips the test if something is missing."""
    if platform.machine() != "x86_64" or not all(
            map(shutil.which, ["qemu-system-x86_64", "busybox", "cpio"])):
        pytest.skip("needs an x86-64 machine with QEMU, a static busybox and cpio")
    root = build / "vendor/kernel"
    if not list(root.glob("boot/vmlinuz-*")):
        pytest.skip("needs Debian's kernel in build/vendor/kernel, which ./dev test --full fetches")
    return root


def make_initramfs(kernel, tree, init, modules):
    for name in "bin", "modules", "host", "own":
        (tree / name).mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), tree)
    for number, name in enumerate(modules):
        for path in kernel.glob(f"**/modules/*/kernel/**/{name}.ko*"):
            data = path.read_bytes()
            (tree / f"modules/{number:02}.ko").write_bytes(lzma.decompress(data)
                                                           if path.suffix == ".xz" else data)
    (tree / "init").write_text(init)
    (tree / "init").chmod(0o755)
    subprocess.run("find . | cpio --quiet -o -H newc >../initramfs", shell=True, cwd=tree,
                   check=True)


def boot(kernel, init, modules, options, parameters=""):
    """Gives the console's text, which must say that the guest's script succeeded."""
    command = "qemu-system-x86_64 -accel tcg -m 2048 -nic none -display none -no-reboot".split()
    command += ["-append", f"console=ttyS0 quiet panic=-1 jobwatt_guest {parameters}", *options]
    with tempfile.TemporaryDirectory() as scratch:
        make_initramfs(kernel, Path(scratch, "tree"), init, modules)
        command += ["-serial", f"file:{scratch}/console", "-initrd", f"{scratch}/initramfs",
                    "-kernel", max(kernel.glob("boot/vmlinuz-*"))]
        with contextlib.suppress(subprocess.TimeoutExpired):
            subprocess.run(command, check=True, timeout=1500)
        text = Path(scratch, "console").read_text(errors="replace")
    assert "guest status 0" in text, text
    return text


def run_in_guest(kernel, folder, script):
    """Runs the script as root, on this machine's files, read-only, and a copy of the folder."""
    (folder / "script").write_text(script)
    share = "local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap"
    return boot(kernel, INIT.format(folder=folder, controllers=CONTROLLERS), SHARED_ROOT,
                ["-smp", "4", "-virtfs", share])


def boot_with_systemd(kernel, root, script):
    """Boots a copy of a root that has systemd, and then runs the script's file as a service."""
    shutil.copy(script, root / "srv/script")
    (root / "etc/systemd/system/script.service").write_text(SCRIPT_UNIT)
    with tempfile.NamedTemporaryFile() as disk:
        subprocess.run(["/sbin/mke2fs", "-qFt", "ext4", "-d", root, disk.name, "2G"], check=True)
        # With no udev, a login on the console would wait for its device.
        return boot(kernel, SYSTEMD_INIT, OWN_DISK,
                    ["-smp", "2", "-drive", f"file={disk.name},format=raw,if=virtio,cache=unsafe"],
                    "systemd.unit=script.service systemd.mask=getty.target "
                    "systemd.default_timeout_start_sec=600")
