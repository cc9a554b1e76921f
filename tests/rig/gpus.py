"""GPUs that are not there: scenarios for the stand-in NVML, and AMD's and Intel's sysfs trees."""

from __future__ import annotations

import os
import shlex
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Sequence

from sizes import GIB

UPTIME_S = 1000  # for which the counters in sysfs have run at first

NOT_SUPPORTED, NO_PERMISSION, NOT_FOUND, DRIVER_NOT_LOADED = 3, 4, 6, 9
GPU_LOST, VERSION_MISMATCH = 15, 18
COMPUTE, GRAPHICS, MPS = 1, 2, 4
UNAVAILABLE = (1 << 64) - 1
JOB = "JOB_PID"  # as a pid: the shell that runs a command from nvidia_change


@dataclass
class Process:
    pid: int | str = JOB
    bytes: int = 0
    lists: int = COMPUTE  # 0: it has ended, and only accounting knows it
    max_bytes: int = 0
    start_unix_us: int | str = "NOW_US"  # by default, when nvidia_change's command runs


@dataclass
class Slice:
    gpu_slices: int = 1
    compute_slices: int | None = None  # all of its GPU instance
    gpu_instance: int | None = None  # one of its own
    compute_instance: int = 0
    mem_used: int = GIB
    handle_error: int = 0
    gpm: dict[int, float] = field(default_factory=dict)
    processes: list[Process] = field(default_factory=list)


@dataclass
class Nvidia:
    watts: float = 300.0
    util: int = 97
    mem_used: int = 40 * GIB
    mem_total: int = 80 * GIB
    mem_util: int = 41
    temperature_c: int = 71
    clock_mhz: int = 1410
    name: str = "NVIDIA A100-SXM4-80GB"
    counter_watts: float | None = None  # what the energy counter grows by, if not watts
    reasons: int = 0  # why the clocks are held down
    accounting: bool = False
    resets: int = 0  # raising it in mid-run restarts the energy counter
    bus: int | None = None
    handle_error: int = 0
    error: int = 0  # of every other call
    energy_error: int = 0
    power_error: int = 0
    gpm: dict[int, float] = field(default_factory=dict)  # by metric id; empty before Hopper
    gpm_error: int = 0
    processes: list[Process] = field(default_factory=list)
    slices: list[Slice] = field(default_factory=list)


def nvidia_uuid(card: int, part: int | None = None) -> str:
    kind, number = ("GPU", 0) if part is None else ("MIG", part + 1)
    return f"{kind}-{card:02x}{number:02x}c0de-1111-2222-3333-444455556666"


def pci_bus(card: int) -> int:
    return 0x10 + 8 * card


def _line(kind: str, values: dict[str, Any]) -> str:
    fields = (
        f"\t{key}={int(value) if isinstance(value, bool) else value}"
        for key, value in values.items()
        if value is not None and not isinstance(value, (list, dict))
    )
    return kind + "".join(fields) + "\n"


def _scenario(cards: Sequence[Nvidia], faults: dict[str, float]) -> str:
    known = {"init_error": 0, "init_delay_s": 0.0, "call_delay_s": 0.0, "record_bytes": 24,
             "init_crashes": 0, "call_crashes": 0}
    if faults.keys() - known.keys():
        raise TypeError(f"unknown faults among {sorted(faults)}")
    devices: list[dict[str, Any]] = []
    for index, card in enumerate(cards):
        parent = len(devices)
        devices.append({
            **vars(card), "parent": -1, "uuid": nvidia_uuid(index),
            "minor": len(cards) - 1 - index,  # on real nodes too it is not the index
            "bus": pci_bus(index) if card.bus is None else card.bus,
            "counter_watts": card.watts if card.counter_watts is None else card.counter_watts,
        })
        for number, part in enumerate(card.slices):
            devices.append({
                **vars(part), "parent": parent, "uuid": nvidia_uuid(index, number),
                "name": f"{card.name} MIG {part.gpu_slices}g.{10 * part.gpu_slices}gb",
                "mem_total": 10 * GIB * part.gpu_slices,
                "compute_slices": part.compute_slices or part.gpu_slices,
                "gpu_instance": number + 1 if part.gpu_instance is None else part.gpu_instance,
            })
    lines = [_line("faults", {**known, **faults})]
    for index, device in enumerate(devices):
        gpm = {f"gpm_{metric}": value for metric, value in device["gpm"].items()}
        lines.append(_line("device", {**device, **gpm}))
        lines += [_line("process", {**vars(p), "device": index}) for p in device["processes"]]
    return "".join(lines)


def _library_path(folder: Path) -> dict[str, str]:
    paths = [str(folder), os.environ.get("LD_LIBRARY_PATH", "")]
    return {"LD_LIBRARY_PATH": ":".join(filter(None, paths))}


def nvidia(folder: Path, build: Path, cards: list[Nvidia], **faults: float) -> dict[str, str]:
    """The environment in which NVML shows these cards.

    Faults: init_error, init_delay_s, call_delay_s, init_crashes, call_crashes, record_bytes (of
    the process lists), and old_driver for a library with few calls.
    """
    libraries = build / "rig" / "old" if faults.pop("old_driver", False) else build / "rig"
    _write(folder, {"nvml": _scenario(cards, faults)})
    return {"RIG_NVML": str(folder / "nvml"), **_library_path(libraries)}


def nvidia_change(folder: Path, cards: list[Nvidia], **faults: float) -> str:
    """A shell command after which NVML shows these cards, so that a job can act out a story."""
    step = folder / f"nvml.{len(list(folder.glob('nvml.*')))}"
    step.write_text(_scenario(cards, faults))
    edits = f'-e "s/{JOB}/$$/" -e "s/NOW_US/$(date +%s%6N)/"'
    return f'sed {edits} {shlex.quote(str(step))} >"$RIG_NVML~" && mv "$RIG_NVML~" "$RIG_NVML"'


def _write(folder: Path, files: dict[str, Any]) -> None:
    """Overwrites in place, as open descriptors need. None leaves a file out."""
    for name, value in files.items():
        if value is None:
            continue
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        data = value if isinstance(value, bytes) else f"{value}\n".encode()
        with open(os.open(folder / name, os.O_WRONLY | os.O_CREAT, 0o644), "wb") as file:
            file.write(data)
            file.truncate()


@dataclass
class Amd:
    watts: float = 300.0
    util: int = 97
    mem_used: int = 40 * GIB
    table: tuple[int, int] | None = (1, 3)  # gpu_metrics' version
    device_id: int | None = 0x740F  # MI210; None also leaves out uevent and unique_id
    hwmon: bool = True
    plain_files: bool = True  # beside the table: gpu_busy_percent and the like
    counter_watts: float | None = None
    throttled: bool = False
    suspended: bool = False
    partitions: int = 1
    link_kib_per_s: int = 0  # read on each of seven XGMI links; twice that is written


# By minor version: the size, then where temperature, power, activity, energy and the clock lie.
AMD_TABLES = {
    1: (96, 4, 22, 16, 24, 54), 2: (104, 4, 22, 16, 24, 54), 3: (120, 4, 22, 16, 24, 54),
    4: (288, 4, 10, 12, 24, 240), 5: (360, 4, 10, 12, 88, 312), 6: (1664, 4, 10, 12, 16, 264),
    7: (2208, 4, 10, 12, 24, 296), 8: (3872, 4, 10, 12, 24, 296),
}


def _amd_table(card: Amd, seconds: float) -> bytes | None:
    if card.table is None:
        return None
    major, minor = card.table
    if major != 1 or minor not in AMD_TABLES:
        return struct.pack("<HBB", 128, major, minor) + b"\x01" * 124
    size, temperature, power, activity, energy, clock = AMD_TABLES[minor]
    watts = card.watts if card.counter_watts is None else card.counter_watts
    table = bytearray(b"\xff" * size)
    struct.pack_into("<HBB", table, 0, size, major, minor)
    struct.pack_into("<H", table, temperature, 71)
    struct.pack_into("<H", table, power, round(card.watts))
    struct.pack_into("<HH", table, activity, card.util, 41)
    struct.pack_into("<Q", table, energy, round(watts * seconds * 65536))
    struct.pack_into("<H", table, clock, 1700)
    if minor <= 3:
        struct.pack_into("<I", table, 68, card.throttled)
    if minor >= 4:
        links = {4: 104, 5: 176, 6: 128, 7: 136, 8: 136}[minor]
        for way in 1, 2:
            kib = round(way * card.link_kib_per_s * seconds)
            struct.pack_into("<7Q", table, links + 64 * (way - 1), *[kib] * 7)
    if minor >= 6:
        cycles = int(seconds * 1000) % (1 << 32)
        struct.pack_into("<6I", table, energy + 16, cycles, 0, cycles * card.throttled, 0, 0, 0)
        first, stride = {6: (312, 168), 7: (344, 232), 8: (344, 440)}[minor]
        for part in range(card.partitions):
            struct.pack_into("<I", table, first + part * stride, card.util - part)
    return bytes(table)


def drm_device(sys: Path, card: int) -> Path:
    return sys / f"class/drm/card{card}/device"


def amd_uuid(card: int) -> str:
    return f"GPU-{0xA0 + card:02x}00c0de12345678"


def amd(sys: Path, cards: Sequence[Amd], seconds: float = 0) -> None:
    """Writes the cards' files as they are that long into a run."""
    for index, card in enumerate(cards):
        files: dict[str, Any] = {
            "gpu_metrics": _amd_table(card, UPTIME_S + seconds),
            "vendor": "0x1002", "mem_info_vram_used": card.mem_used,
            "mem_info_vram_total": 64 * GIB, "hwmon/hwmon3/name": "amdgpu",
            "hwmon/hwmon3/power1_average": round(card.watts * 1e6) if card.hwmon else None,
            "power/runtime_status": "suspended" if card.suspended else "active",
        }
        if card.plain_files:
            files.update({"gpu_busy_percent": card.util, "mem_busy_percent": 41,
                          "hwmon/hwmon3/temp1_input": 71000})
        if card.device_id is not None:
            files.update({
                "device": hex(card.device_id), "unique_id": amd_uuid(index)[4:],
                "uevent": f"DRIVER=amdgpu\nPCI_SLOT_NAME=0000:{pci_bus(index):02x}:00.0",
                f"drm/renderD{128 + 8 * index}/dev": f"226:{128 + 8 * index}",
            })
        _write(drm_device(sys, index), files)
        (sys / f"class/drm/card{index}-DP-1").mkdir(exist_ok=True)


def kfd_gpu_id(card: int, part: int = 0) -> int:
    return 5000 + 10 * card + part


def kfd(sys: Path, cards: Sequence[Amd], order: Sequence[int] | None = None) -> None:
    """The compute driver's topology: a CPU, then the cards in the order that the runtime sees."""
    nodes = [{"gpu_id": "0", "properties": "cpu_cores_count 64\nlocation_id 0"}]
    for index in order or range(len(cards)):
        nodes += [{
            "gpu_id": str(kfd_gpu_id(index, part)),
            "properties": f"cpu_cores_count 0\nlocation_id {pci_bus(index) << 8 | part}\n"
                          f"domain 0\ndrm_render_minor {128 + 8 * index + part}",
        } for part in range(cards[index].partitions)]
    for number, files in enumerate(nodes):
        _write(sys / f"class/kfd/kfd/topology/nodes/{number}", files)
    (sys / "class/kfd/kfd/proc").mkdir()


def rocm_smi(build: Path, watts: dict[int, float]) -> dict[str, str]:
    """The environment in which ROCm SMI lists these cards, by their number, in this order."""
    devices = " ".join(f"{pci_bus(card)}:{power}" for card, power in watts.items())
    return {"RIG_ROCM_SMI": devices, **_library_path(build / "rig")}


@dataclass
class Intel:
    watts: float | None = 300.0  # of the whole card
    driver: str = "i915"
    package_watts: float | None = None
    tiles: int = 0


def intel(sys: Path, cards: Sequence[Intel], seconds: float = 0) -> None:
    """Writes the cards' files as they are that long into a run."""
    def counter(watts: float | None) -> str | None:
        return None if watts is None else f"{round(watts * (UPTIME_S + seconds) * 1e6):20}"

    for index, card in enumerate(cards):
        files = {
            "vendor": "0x8086", "uevent": f"PCI_SLOT_NAME=0000:{pci_bus(index):02x}:00.0",
            "hwmon/hwmon9/name": card.driver,
            "hwmon/hwmon9/energy1_input": counter(card.watts),
            "hwmon/hwmon9/energy2_input": counter(card.package_watts),
        }
        for tile in range(card.tiles):
            files[f"hwmon/hwmon{tile}/name"] = f"i915_gt{tile}"
            files[f"hwmon/hwmon{tile}/energy1_input"] = counter(100)
        _write(drm_device(sys, index), files)


def advance(sys: Path, seconds: float, amds: Sequence[Amd] = (),
            intels: Sequence[Intel] = ()) -> str:
    """A shell command that moves the cards' counters on by exactly that much of their power."""
    later = sys.with_name(f"{sys.name}+{seconds}")
    amd(later, amds, seconds)
    intel(later, intels, seconds)
    counters = [*later.rglob("gpu_metrics"), *later.rglob("energy?_input")]
    return "; ".join(["true"] + [
        f"dd conv=notrunc status=none bs=8k if={shlex.quote(str(path))} "
        f"of={shlex.quote(str(sys / path.relative_to(later)))}" for path in counters])


class Bench:
    """Gives GPUs to conftest's node, and measures shell scripts on it."""

    def __init__(self, jobwatt: Any, node: Any) -> None:
        self.jobwatt, self.node = jobwatt, node
        self.folder, self.build, self.environment = jobwatt.folder, jobwatt.build, jobwatt.env
        self.sys, self.proc, self.dev = node.sys, node.proc, node.dev
        self.confined = False
        self.nvidia([], init_error=DRIVER_NOT_LOADED)  # hides the real GPUs

    def nvidia(self, cards: list[Nvidia], **faults: float) -> None:
        self.environment.update(nvidia(self.folder, self.build, cards, **faults))

    def forbid(self, path: Path) -> None:
        """Makes a file unreadable to jobwatt, even if the tests run as root."""
        path.chmod(0)
        self.confined = os.geteuid() == 0

    def run(self, script: str = "sleep 0.3", period: Any = 0.05, status: int = 0,
            **variables: Any) -> Any:
        """Gives the JSON report. The node's counters move only if the script moves them."""
        out = self.folder / f"run{len(list(self.folder.glob('run*')))}"
        launcher = ["--bounding-set=-dac_override,-dac_read_search", self.jobwatt.program]
        done = self.jobwatt(*launcher * self.confined, "run", "--out", out, *self.node.flags,
                            "--no-model", "--period", period, "--", "sh", "-ec", script,
                            env=variables, executable="setpriv" if self.confined else None)
        assert done.returncode == status, done.stderr
        return balanced(self.jobwatt.report(out))


def balanced(report: Any) -> Any:
    """Checks that the books balance, and hands the report back."""
    for figures in report, *report["hosts"]:
        energy = figures["energy_j"]
        parts = [energy[part] for part in figures["basis"] if energy[part] is not None]
        assert all((energy[part] is None) == (not basis)
                   for part, basis in figures["basis"].items())
        assert all(part >= 0 for part in parts)
        assert abs(energy["total"] - sum(parts)) < 1e-5 if parts else energy["total"] is None
        assert (figures["own_energy_j"] or 0) <= (energy["total"] or 0)
    return report


def warns(report: Any, *words: str) -> bool:
    return any(all(word in warning for word in words) for warning in report["warnings"])


def watts(report: dict[str, Any]) -> float:
    """The GPUs' mean power, which unlike their energy does not depend on the machine's load."""
    return float(report["energy_j"]["gpu"] / report["runtime_s"])
