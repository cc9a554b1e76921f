"""Runs a known load on a real NVIDIA GPU and holds jobwatt's figures against nvidia-smi's.

Usage: check_gpu.py BUILD_DIR. It takes half a minute and needs an idle GPU with 4 GiB free.
Before Hopper, the gpu profiler is checked only if JOBWATT_DCGM_URL names a dcgm-exporter that
collects every profiling field each second.
"""

from __future__ import annotations

import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

MIB = 1 << 20
HELD_BYTES, SPIKE_BYTES = 1024 * MIB, 2048 * MIB
MAX_CONTEXT_BYTES = 1024 * MIB  # what CUDA itself may add
# The spike is shorter than the period, and the cycle is no multiple of it.
PERIOD_S, SPIKE_S, BUSY_S, IDLE_S, CYCLES = 0.5, 0.3, 1.15, 1.15, 10
BLOCKS_PER_SM, BLOCK_THREADS = 4, 256
COPY_BYTES = 256 * MIB  # to the GPU in each cycle

# Multiplies and adds until the GPU's own clock has advanced by so many nanoseconds.
KERNEL = """
.version 6.0
.target sm_50
.address_size 64
.visible .entry burn(.param .u64 result, .param .u64 duration)
{
    .reg .u64 address, now, end;
    .reg .u32 left;
    .reg .f32 x, y;
    .reg .pred more;
    ld.param.u64 address, [result];
    ld.param.u64 end, [duration];
    mov.u64 now, %globaltimer;
    add.u64 end, end, now;
    mov.f32 x, 0.25;
    mov.f32 y, 0.75;
BATCH:
    mov.u32 left, 4096;
STEP:
    fma.rn.f32 x, x, 0.999, 0.001;
    fma.rn.f32 y, y, 0.998, x;
    sub.u32 left, left, 1;
    setp.ne.u32 more, left, 0;
    @more bra STEP;
    mov.u64 now, %globaltimer;
    setp.lt.u64 more, now, end;
    @more bra BATCH;
    st.global.f32 [address], y;
    ret;
}
"""


class CheckError(Exception):
    """The check could not be made."""


def run_load(notes: Path) -> None:
    """The measured command. Notes when it ran, and for how long it kept the GPU busy."""
    started = time.time()
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise CheckError(str(error)) from error

    def call(name: str, *arguments: Any) -> None:
        status = getattr(cuda, name)(*arguments)
        if status:
            raise CheckError(f"{name} failed with CUDA error {status}")

    def allocate(size: int) -> ctypes.c_uint64:
        address = ctypes.c_uint64()
        call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(size))
        call("cuMemsetD8_v2", address, ctypes.c_ubyte(1), ctypes.c_size_t(size))
        call("cuCtxSynchronize")
        return address

    device, multiprocessors, threads = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    multiprocessor_count_attribute, threads_per_multiprocessor_attribute = 16, 39
    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(device), 0)
    call("cuDeviceGetAttribute", ctypes.byref(multiprocessors), multiprocessor_count_attribute,
         device)
    call("cuDeviceGetAttribute", ctypes.byref(threads), threads_per_multiprocessor_attribute,
         device)
    call("cuCtxCreate_v2", ctypes.byref(context), 0, device)
    call("cuModuleLoadData", ctypes.byref(module), KERNEL.encode())
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"burn")
    held, duration = allocate(HELD_BYTES), ctypes.c_uint64(int(BUSY_S * 1e9))
    parameters = (ctypes.c_void_p * 2)(ctypes.addressof(held), ctypes.addressof(duration))
    busy_s, copied = 0.0, ctypes.create_string_buffer(COPY_BYTES)
    for cycle in range(CYCLES):
        call("cuMemcpyHtoD_v2", held, copied, ctypes.c_size_t(COPY_BYTES))
        launched = time.monotonic()
        # Few enough blocks that all run at once, so that the launch lasts as long as one.
        call("cuLaunchKernel", kernel, BLOCKS_PER_SM * multiprocessors.value, 1, 1,
             BLOCK_THREADS, 1, 1, 0, None, parameters, None)
        call("cuCtxSynchronize")
        busy_s += time.monotonic() - launched
        if cycle == CYCLES // 2:
            spike = allocate(SPIKE_BYTES)
            time.sleep(SPIKE_S)
            call("cuMemFree_v2", spike)
        time.sleep(IDLE_S)
    call("cuCtxDestroy_v2", context)
    notes.write_text(json.dumps({"start": started, "end": time.time(), "busy_s": busy_s,
                                 "occupancy": BLOCKS_PER_SM * BLOCK_THREADS / threads.value}))


@dataclass
class Sample:
    time: float
    watts: float
    util_pct: float
    mem_bytes: float


@dataclass
class Row:
    name: str
    reference: str
    measured: float | None
    expected: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.measured is not None and abs(self.measured - self.expected) <= self.tolerance


def parse_log(text: str) -> list[Sample]:
    """Lines that are cut short or hold [N/A] are left out."""
    samples = []
    for line in text.splitlines(keepends=True):
        try:
            stamp, watts, util, mib = line.split(",")
            when = datetime.strptime(stamp, "%Y/%m/%d %H:%M:%S.%f").timestamp()
            if line.endswith("\n"):
                samples.append(Sample(when, float(watts), float(util), float(mib) * MIB))
        except ValueError:
            continue
    return samples


def compare(report: dict[str, Any], samples: list[Sample], notes: dict[str, float]) -> list[Row]:
    during = [sample for sample in samples if notes["start"] <= sample.time <= notes["end"]]
    if len(during) < 2 or during[-1].time - during[0].time < 0.9 * (notes["end"] - notes["start"]):
        raise CheckError("nvidia-smi did not log power, utilisation and memory for the whole run")
    gpus = report["hosts"][0]["gpus"]
    if len(gpus) != 1:
        raise CheckError(f"jobwatt measured {len(gpus)} GPUs, not 1: {report['warnings']}")

    def mean(name: str) -> float:
        area = sum((getattr(a, name) + getattr(b, name)) / 2 * (b.time - a.time)
                   for a, b in zip(during, during[1:]))
        return float(area / (during[-1].time - during[0].time))

    gpu, runtime_s = gpus[0], report["runtime_s"]
    joules = mean("watts") * runtime_s
    peak = gpu["mem_peak_bytes"] and gpu["mem_peak_bytes"] / MIB
    # What was there before, such as a display's, is in nvidia-smi's figure and not in the job's.
    slack_bytes = samples[0].mem_bytes + 64 * MIB
    return [
        Row("energy (J)", "nvidia-smi", gpu["energy_j"], joules, 0.05 * joules),
        Row("utilisation (%)", "nvidia-smi", gpu["util_pct"], mean("util_pct"), 8),
        Row("utilisation (%)", "the load", gpu["util_pct"], 100 * notes["busy_s"] / runtime_s, 10),
        Row("peak memory (MiB)", "nvidia-smi", peak,
            max(sample.mem_bytes for sample in during) / MIB, slack_bytes / MIB),
        Row("peak memory (MiB)", "the load", peak,
            (HELD_BYTES + SPIKE_BYTES + MAX_CONTEXT_BYTES / 2) / MIB, MAX_CONTEXT_BYTES / 2 / MIB),
    ]


def compare_profile(report: dict[str, Any], notes: dict[str, float]) -> list[Row]:
    """The kernel fills every SM to a known degree, and does FP32 arithmetic and no other."""
    status, gpu = report["profile"]["profilers"]["gpu"], report["profile"]["gpu"] or {}
    if status["state"] != "on" and "has no GPM" in status["reason"]:
        print(f"The gpu profiler is not checked: {status['reason']}")
        return []
    if status["state"] != "on":
        print(f"The gpu profiler is {status['state']}: {status['reason']}")
    busy_pct, copied_mib = 100 * notes["busy_s"] / report["runtime_s"], CYCLES * COPY_BYTES / MIB
    received = gpu.get("pcie_rx_bytes")
    return [
        Row("SM activity (%)", "the load", gpu.get("sm_pct"), busy_pct, 10),
        Row("occupancy (%)", "the load", gpu.get("occupancy_pct"),
            busy_pct * notes["occupancy"], 8),
        # Two of the loop's five instructions are FP32's, if the compiler unrolls nothing.
        Row("FP32 pipe (%)", "the load", gpu.get("fp32_pct"), 0.6 * busy_pct, 0.45 * busy_pct),
        Row("FP64 pipe (%)", "the load", gpu.get("fp64_pct"), 0, 1),
        Row("tensor pipe (%)", "the load", gpu.get("tensor_pct"), 0, 1),
        # PCIe's headers are counted too.
        Row("PCIe in (MiB)", "the load", received and received / MIB, 1.15 * copied_mib,
            0.25 * copied_mib),
    ]


def table(rows: list[Row]) -> str:
    lines = [f"{'':18}{'jobwatt':>10}{'expected':>10}{'within':>8}  according to"]
    for row in rows:
        measured = "none" if row.measured is None else f"{row.measured:.1f}"
        lines.append(f"{row.name:18}{measured:>10}{row.expected:10.1f}{row.tolerance:8.1f}  "
                     f"{row.reference:14}{'ok' if row.passed else 'MISS'}")
    return "\n".join(lines)


def output_of(command: list[str], environment: dict[str, str] | None = None) -> str:
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode:
        raise CheckError(f"{command[0]} failed: {(result.stderr or result.stdout).strip()}")
    return result.stdout


def choose_gpu() -> tuple[str, str]:
    """The UUID and description of the first GPU that this user was given."""
    command = ["nvidia-smi", "--query-gpu=uuid,name,driver_version", "--format=csv,noheader"]
    given = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    if not given:
        raise CheckError("no NVIDIA GPU to check: CUDA_VISIBLE_DEVICES is empty")
    try:
        uuid, name, driver = output_of([*command, f"--id={given}"]).strip().split(", ")
    except (OSError, ValueError, CheckError) as error:
        raise CheckError(f"no NVIDIA GPU to check: {error}") from error
    return uuid, f"{name}, driver {driver}"


def check(build: Path, folder: Path) -> list[Row]:
    uuid, description = choose_gpu()
    print(f"Loading {description} for {CYCLES * (BUSY_S + IDLE_S):.0f} s", flush=True)
    jobwatt, log, notes = str(build / "bin" / "jobwatt"), folder / "log", folder / "notes"
    with log.open("w") as file, subprocess.Popen(
        ["nvidia-smi", f"--id={uuid}", "--format=csv,noheader,nounits", "--loop-ms=50",
         "--query-gpu=timestamp,power.draw,utilization.gpu,memory.used"], stdout=file,
    ) as logger:
        try:
            time.sleep(1)
            output_of([jobwatt, "run", "--out", str(folder / "run"), "--period", str(PERIOD_S),
                       "--profile", "gpu", "--", sys.executable, __file__, "--load", str(notes)],
                      {**os.environ, "CUDA_VISIBLE_DEVICES": uuid})
        finally:
            logger.send_signal(signal.SIGINT)
    report = json.loads(output_of([jobwatt, "report", str(folder / "run"), "--format", "json"]))
    noted = json.loads(notes.read_text())
    return compare(report, parse_log(log.read_text()), noted) + compare_profile(report, noted)


def main(arguments: list[str]) -> int:
    try:
        if len(arguments) == 2 and arguments[0] == "--load":
            run_load(Path(arguments[1]))
            return 0
        if len(arguments) != 1 or arguments[0].startswith("-"):
            print(__doc__, file=sys.stderr)
            return 2
        with tempfile.TemporaryDirectory() as folder:
            rows = check(Path(arguments[0]), Path(folder))
    except (CheckError, OSError) as error:
        print(f"check-gpu: {error}", file=sys.stderr)
        return 1
    print(table(rows))
    return 0 if all(row.passed for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
