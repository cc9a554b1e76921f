"""CPU, memory and disk figures of the node, and those of the command's own processes."""

import os
import resource
import subprocess
import sys

import pytest
from pytest import approx

import captures
import gpus
from gpus import balanced
from node import Node, acts
from sizes import GIB, MIB
from waiting import until

NAP = ["--", "sleep", "0.15"]


@pytest.fixture
def measure(jobwatt, node):
    jobwatt.env.update(gpus.nvidia(jobwatt.folder, jobwatt.build, []))  # hides the real GPUs
    return lambda *arguments, on=node: balanced(jobwatt.measure(on, *arguments))


def replace_text(path, text):
    """A shell command that overwrites a file with a text at least as long, in one write."""
    later = path.with_name(f"{path.name}.{len(list(path.parent.iterdir()))}")
    later.write_text(text)
    return f"dd conv=notrunc status=none bs=64k if={later} of={path}"


def test_cpu_use_and_frequency_per_core(measure, tmp_path):
    node = Node(tmp_path / "n", cpus=12, busy_cpus=10.5)
    for cpu in range(12):
        node.write(node.sys / f"devices/system/cpu/cpu{cpu}/cpufreq/scaling_cur_freq",
                   2_000_000 + 100_000 * cpu)
    report = measure("--period", 0.1, "--", "sleep", 1, on=node)
    cores = report["hosts"][0]["cores"]
    assert report["cpu_util_pct"] == approx(87.5, abs=0.5)
    assert [core["cpu"] for core in cores] == list(range(12))
    assert [core["util_pct"] for core in cores] == approx([100] * 10 + [50, 0], rel=0.15)
    assert [core["frequency_mhz"] for core in cores] == approx(list(range(2000, 3200, 100)))
    assert "mean clock 2.55 GHz" in report["text"]


def test_waiting_stolen_and_guest_time_are_not_work(measure, node):
    def stat(seconds):
        ticks = int(seconds * 100)
        # user, nice, system, idle, iowait, irq, softirq, steal, guest, guest_nice
        return "cpu  " + " ".join(str(ticks * part) for part in (3, 1, 2, 4, 5, 1, 1, 3, 2, 1))
    node.follow(node.proc / "stat", stat)
    assert measure("--", "sleep", 0.3)["cpu_util_pct"] == approx(100 * 8 / 20)


def test_the_nodes_peak_memory_leaves_out_the_cache(measure, node):
    def step(used):
        return replace_text(node.proc / "meminfo", f"MemTotal: {64 << 20} kB\nMemFree: 1024 kB\n"
                                                   f"MemAvailable: {64 - used << 20} kB\n")
    assert measure(*acts(step(30), step(9)))["mem_peak_bytes"] == 30 * GIB


def test_a_capture_of_proc(jobwatt, node):
    captures.unpack("sysfs/procfs.tar.gz", "procfs/proc", node.proc)
    kib = {line.split(":")[0]: int(line.split()[1])
           for line in (node.proc / "meminfo").read_text().splitlines()}
    jobwatt("run", *node.flags, *NAP)  # a running node would overwrite the captured files
    report = jobwatt.report()
    assert report["mem_peak_bytes"] == 1024 * (
        kib["MemTotal"] - kib["MemFree"] - kib["Buffers"] - kib["Cached"])
    assert report["hosts"][0]["cpus"] == 8


@pytest.mark.parametrize("mib, total", [
    ({"sda": 3, "sda1": 1, "sda10": 2, "sdaa": 4, "sdaa1": 4, "mmcblk0": 8, "mmcblk0p1": 8}, 15),
    ({"nvme0n1": 1, "nvme0n1p1": 1, "nvme0n10": 2, "nvme10n1": 4}, 7),
    ({"loop0": 9, "zram0": 9, "vda": 1, "vdb": 2, "md127": 3, "md127p1": 3, "dm-0": 3}, 3),
    ({"nvme0c0n1": 1, "nvme0c1n1": 2, "nvme0n1": 3, "nvme0n1p1": 3, "nvme1n1": 4}, 7),
    ({"nvme0c0n1": 1, "nvme0c1n1": 2, "nvme0n1": 0, "nvme0n1p1": 0, "nvme0n2": 4}, 7),
], ids=["partitions", "namespaces", "stacked", "multipath", "multipath on an older kernel"])
def test_disk_traffic_counts_once(measure, node, mib, total):
    def text(moved):
        return "".join(f" 259 {minor:7} {name} 5 6 {1000 + moved * amount * 2048} 7 8 9 "
                       f"{2000 + moved * amount * 4096} 1 0 2 3 0 0 0 0\n"
                       for minor, (name, amount) in enumerate(mib.items()))
    (node.proc / "diskstats").write_text(text(0))
    report = measure(*acts(replace_text(node.proc / "diskstats", text(1))))
    assert (report["disk_read_bytes"], report["disk_write_bytes"]) == (total * MIB, 2 * total * MIB)


def test_a_node_without_disks_has_no_traffic_figure(measure, node):
    node.write(node.proc / "diskstats", "7 0 loop0 1 0 8 0 1 0 8 0 0 0 0")
    assert measure(*NAP)["disk_read_bytes"] is None


def python(measure, code, period=0.1):
    prelude = ("import os, time\n"
               "def burn(seconds):\n"
               "    while time.process_time() < seconds: pass\n")
    return measure("--period", period, "--", sys.executable, "-ISc", prelude + code)


@pytest.mark.parametrize("code", [
    "if os.fork(): os.wait()\nelif os.fork(): os.wait()\nburn(0.2)",
    # The pipe closes when the orphans have ended.
    "r, w = os.pipe()\n"
    "if not os.fork():\n"
    "    if os.fork() and os.fork(): os._exit(0)\n"
    "    burn(0.3); os._exit(0)\n"
    "os.close(w); os.read(r, 1)",
    # This child outlives the command.
    "r, w = os.pipe(); r2, w2 = os.pipe()\n"
    "if os.fork(): os.read(r, 1)\n"
    "else: os.close(w2); burn(0.6); os.write(w, b'.'); os.read(r2, 1); time.sleep(0.3)",
    "import threading\n"
    "def work():\n"
    "    if os.fork(): os.wait()\n"
    "    else: burn(0.6); os._exit(0)\n"
    "thread = threading.Thread(target=work); thread.start(); thread.join()",
], ids=["grandchildren", "orphans", "left running", "a thread's child"])
def test_the_commands_cpu_time(measure, code):
    assert python(measure, code)["command_cpu_s"] == approx(0.62, abs=0.12)


def test_what_the_shell_started_earlier_is_not_the_commands(jobwatt):
    # As in `server & exec jobwatt run ...`, where jobwatt inherits the shell's children.
    burn = "import time\nwhile time.process_time() < 0.4: pass"
    script = '"$1" -ISc "$2" & exec "$0" run -- sleep 0.8'
    done = jobwatt("-c", script, jobwatt.program, sys.executable, burn, executable="sh")
    assert done.returncode == 0, done.stderr
    assert jobwatt.report()["command_cpu_s"] < 0.1


def test_a_memory_peak_between_readings(measure):
    report = python(measure, "block = b'x' * (200 << 20); del block", period=60)
    assert 200 * MIB < report["command_mem_peak_bytes"] < 240 * MIB


def test_the_memory_of_processes_adds_up(jobwatt):
    # Both hold their memory until a reading has seen it, and then end together.
    code = "import os; print(flush=True); os.fork(); block = b'x' * (100 << 20); os.read(0, 1)"
    with subprocess.Popen([jobwatt.program, "run", "-q", "--period", "0.1", "--", sys.executable,
                           "-ISc", code], cwd=jobwatt.folder, env=jobwatt.env,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        until(lambda: (jobwatt.report()["command_mem_peak_bytes"] or 0) > 200 * MIB)
    assert 200 * MIB < jobwatt.report()["command_mem_peak_bytes"] < 250 * MIB


def test_the_commands_storage_traffic(measure, tmp_path):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_oublock
    with open(tmp_path / "in", "wb") as file:
        file.write(os.urandom(4 * MIB))
        file.flush()
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    if resource.getrusage(resource.RUSAGE_SELF).ru_oublock == before:
        pytest.skip("the temporary folder is not on a disk")
    # Traffic through the pipe and from the cache is not storage's.
    report = measure(*acts("sh -c 'cat in in in | cat >out'", pause=0.3))
    assert report["command_read_bytes"] == approx(4 * MIB, abs=MIB)
    assert report["command_write_bytes"] == approx(12 * MIB, abs=MIB)
