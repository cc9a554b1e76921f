"""scale.py BUILD_DIR [WORD...]: ten times the input may cost ten times as much, and half again."""

import contextlib
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterator, Union

import scale_daemons as daemons
import scale_inputs as inputs

LIMIT = 1.5
TRIALS = 3
QUICK_MS = 100  # what takes longer is tried once

# What grows, its usual size, the part of the build that it needs, and the work.
CASES: list[tuple[str, int, str, Callable[[int], Union[inputs.Command, daemons.Cost]]]] = [
    ("Power log, rows", 86400, "", lambda n: inputs.log(n, 4)),
    ("Power log, columns", 100, "", lambda n: inputs.log(1000, n)),
    ("Carbon series, points", 35040, "", inputs.series),
    ("Hosts, as text", 500, "", lambda n: inputs.hosts(n, "text")),
    ("Hosts, as JSON", 500, "", lambda n: inputs.hosts(n, "json")),
    ("Hosts, as HTML", 200, "", lambda n: inputs.hosts(n, "html")),
    ("Hosts, as HDF5", 20, "bin/jobwatt-hdf5", lambda n: inputs.hosts(n, "hdf5")),
    ("Hosts, all damaged", 1000, "", inputs.damaged_hosts),
    ("Regions, as JSON", 400, "python", lambda n: inputs.regions(n, "json")),
    ("Regions, as HDF5", 100, "bin/jobwatt-hdf5", lambda n: inputs.regions(n, "hdf5")),
    ("Rounds, compared", 200, "", inputs.rounds),
    ("Runs in a folder", 500, "", inputs.runs),
    ("Stacks, frames", 5000, "", lambda n: inputs.stacks(1, n)),
    ("Stacks, hosts", 300, "", lambda n: inputs.stacks(n, 20)),
    ("perun's JSON, readings", 20000, "", lambda n: inputs.perun_json(1, 1, n)),
    ("perun's JSON, hosts", 200, "", lambda n: inputs.perun_json(n, 4, 4)),
    ("perun's JSON, regions", 400, "", lambda n: inputs.perun_json(1, n, 4)),
    ("perun's HDF5, hosts", 20, "bin/jobwatt-hdf5", inputs.perun_hdf5),
    ("perun's CSV, rows", 20000, "", inputs.perun_csv),
    ("Snapshots, NICs", 8, "", lambda n: inputs.snapshots(n, 1890)),
    ("Snapshots, counters", 1600, "", lambda n: inputs.snapshots(4, n)),
    ("Dumps, NICs", 8, "", inputs.dumps),
    ("sacct, jobs", 1000, "bin/jobwatt-server", lambda n: inputs.sacct(n, 2, False)),
    ("sacct's JSON, jobs", 500, "bin/jobwatt-server", lambda n: inputs.sacct(n, 2, True)),
    ("sacct, steps of a job", 4000, "bin/jobwatt-server", lambda n: inputs.sacct(1, n, False)),
    ("Message, jobs", 100, "bin/jobwatt-server", lambda n: daemons.server(1, n, 1)),
    ("Message, steps", 400, "bin/jobwatt-server", lambda n: daemons.server(1, 1, n)),
    ("Server, nodes of a job", 20, "bin/jobwatt-server", lambda n: daemons.server(n, 1, 1)),
    ("Agent, jobs", 64, "bin/jobwatt-agent", lambda n: daemons.agent(n, 1)),
    ("Agent, steps of a job", 64, "bin/jobwatt-agent", lambda n: daemons.agent(1, n)),
]


def children_cpu_ms() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e3


def measure(command: inputs.Command) -> daemons.Cost:
    """Through GNU time, since a child of ours would start with our own peak."""
    least_ms = float("inf")
    for _ in range(TRIALS):
        before_ms = children_cpu_ms()
        subprocess.run(["/usr/bin/time", "-f", "%M", "-o", "rss.txt", *command], check=True,
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        least_ms = min(least_ms, children_cpu_ms() - before_ms)
        if least_ms > QUICK_MS:
            break
    return least_ms, int(Path("rss.txt").read_text()) / 1024


@contextlib.contextmanager
def in_new_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory(dir=".") as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir("..")


def judge(work: str, ours: float, reference: float, unit: str) -> bool:
    ratio = ours / reference
    print(f"{work:44} {ours:8.4g} {reference:8.4g} {unit:3} {ratio:6.3f} {LIMIT:5.4g}",
          "met" if ratio <= LIMIT else "MISSED", flush=True)
    return ratio <= LIMIT


def main() -> int:
    all_met = True
    for name, usual, needed, work in CASES:
        if not all(word in name for word in sys.argv[2:]):
            continue
        if not (inputs.BUILD / needed).exists():
            print(f"{name}: left out, for want of {needed}")
            continue
        costs = []
        for size in usual, 10 * usual:
            with in_new_folder():
                made = work(size)
                costs.append(measure(made) if isinstance(made, list) else made)
        (usual_ms, usual_mib), (large_ms, large_mib) = costs
        all_met &= judge(f"{name}: {10 * usual} / 10 x {usual}", large_ms, 10 * usual_ms, "ms")
        all_met &= judge("  peak memory", large_mib, 10 * usual_mib, "MiB")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
