#!/usr/bin/env python3
"""A simulated node: /sys and /proc files whose counters follow known rates.

jobwatt keeps its files open, so they are overwritten in place, padded to a fixed length. Run as a
program, this measures a command on a node with two sockets and two GPUs.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import gpus
from sizes import GIB

RAPL_RANGE = 262143328850
START_UJ = 1_000_000_000  # of a RAPL counter


class Node:
    """Add hardware, then use it in a `with` block for as long as the counters should run."""

    def __init__(self, folder, cpus=4, busy_cpus=0.0, memory=64 * GIB, memory_used=8 * GIB,
                 model="Simulated CPU"):
        self.sys, self.proc, self.dev = (Path(folder) / name for name in ("sys", "proc", "dev"))
        for root in self.sys, self.proc, self.dev:
            root.mkdir(parents=True, exist_ok=True)
        self._files = {}
        self._stop = threading.Event()
        self._thread = None
        self.write(self.proc / "cpuinfo", f"processor\t: 0\nmodel name\t: {model}")
        self.write(self.proc / "meminfo", f"MemTotal: {memory // 1024} kB\nMemFree: 1024 kB\n"
                                          f"MemAvailable: {(memory - memory_used) // 1024} kB")
        self.follow(self.proc / "stat", lambda t: stat_text(cpus, busy_cpus, t), width=0)

    @property
    def flags(self):
        return ["--sysfs", str(self.sys), "--procfs", str(self.proc), "--devfs", str(self.dev),
                "--host", "n1"]

    @staticmethod
    def write(path, value):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n")
        return path

    @staticmethod
    def put(path, value):
        """A shell command that overwrites a file in place, so that a job can move a counter."""
        return f"printf '%-24s\\n' {shlex.quote(str(value))} 1<>{shlex.quote(str(path))}"

    def follow(self, path, value_at, width=24):
        """Keeps the file at value_at(seconds since the `with` block began)."""
        self.write(path, str(value_at(0.0)).ljust(width))
        self._files[path] = (value_at, width)
        return path

    def rapl(self, zone, name, watts=None, start=START_UJ, wrap=RAPL_RANGE):
        """Adds intel-rapl:ZONE, and returns its energy file; without watts, that stands still."""
        folder = self.sys / "class/powercap" / f"intel-rapl:{zone}"
        self.write(folder / "name", name)
        if wrap:
            self.write(folder / "max_energy_range_uj", wrap)
        if watts is None:
            return self.write(folder / "energy_uj", str(start).ljust(24))
        return self.follow(folder / "energy_uj",
                           lambda t: (start + round(watts * t * 1e6)) % (wrap or 1 << 64))

    def hwmon(self, number, name, **files):
        """Each file is a value, or a function of time."""
        folder = self.sys / "class/hwmon" / f"hwmon{number}"
        self.write(folder / "name", name)
        for file, value in files.items():
            (self.follow if callable(value) else self.write)(folder / file, value)
        return folder

    def cray(self, line="{} {}", **files):
        """Writes pm_counters' files, and returns their folder."""
        folder = self.sys / "cray/pm_counters"
        for name, value in files.items():
            unit = {"energy": "J", "power": "W", "temp": "C"}.get(name.split("_")[-1])
            self.write(folder / name, line.format(value, unit) if unit else value)
        return folder

    def disk(self, read_per_s, written_per_s):
        def text(t):
            read, written = int(read_per_s * t / 512), int(written_per_s * t / 512)
            return "\n".join(f"259 {minor} {name} 1 0 {read} 0 1 0 {written} 0 0 0 0"
                             for minor, name in enumerate(["nvme0n1", "nvme0n1p1", "dm-0"]))
        self.follow(self.proc / "diskstats", text, width=0)

    def _run(self):
        began = time.monotonic()
        fds = {path: os.open(path, os.O_WRONLY) for path in self._files}
        while not self._stop.wait(0.002):
            for path, (value_at, width) in self._files.items():
                text = str(value_at(time.monotonic() - began)).ljust(width)
                os.pwrite(fds[path], f"{text}\n".encode(), 0)
        for fd in fds.values():
            os.close(fd)

    def __enter__(self):
        self._stop.clear()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()


def acts(*steps, pause=0.15):
    """Arguments for `run`: a job that makes each step's changes, {file: value}, between readings.

    Counters that move only in this way give exact energies, however loaded the machine is.
    """
    commands = [step if isinstance(step, str) else
                "; ".join(Node.put(path, value) for path, value in step.items()) for step in steps]
    script = "".join(f"sleep {pause}; {command}; " for command in commands) + f"sleep {pause}"
    return ["--period", "0.01", "--", "sh", "-ec", script]


def stat_text(cpus, busy_cpus, seconds):
    """/proc/stat with the first busy_cpus CPUs at work; the last of them may be so in part."""
    ticks = int(seconds * 100)
    busy = [int(ticks * min(1.0, max(0.0, busy_cpus - cpu))) for cpu in range(cpus)]
    lines = [f"cpu  {sum(busy)} 0 0 {ticks * cpus - sum(busy)} 0 0 0 0 0 0"]
    lines += [f"cpu{cpu} {used} 0 0 {ticks - used} 0 0 0 0 0 0" for cpu, used in enumerate(busy)]
    return "\n".join(lines)


def full_node(folder, build):
    """2 x 110 W of CPU, 2 x 12 W of DRAM and GPUs at 300 W and 250 W, in a node that draws 950 W.

    Returns the node and the environment that loads its GPUs.
    """
    node = Node(folder, cpus=32, busy_cpus=1)
    for socket in range(2):
        node.rapl(f"{socket}", f"package-{socket}", 110)
        node.rapl(f"{socket}:0", "dram", 12)
    node.hwmon(0, "coretemp", temp1_input=61000, temp1_label="Package id 0")
    node.hwmon(1, "power_meter", power1_average=950_000_000)
    for cpu in range(32):
        node.write(node.sys / f"devices/system/cpu/cpu{cpu}/cpufreq/scaling_cur_freq", 2_400_000)
    node.disk(read_per_s=50 << 20, written_per_s=20 << 20)
    cards = [gpus.Nvidia(watts=300.0), gpus.Nvidia(watts=250.0)]
    return node, gpus.nvidia(Path(folder), Path(build), cards)


def main(build, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        node, environment = full_node(folder, build)
        with node:
            return subprocess.call([f"{build}/bin/jobwatt", "run", *node.flags, *arguments],
                                   env={**os.environ, **environment})


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
