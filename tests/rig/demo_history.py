"""The demo's past: ordinary jobs by chance, and one for each thing that the pages can show."""

import math
import random

from demo_job import CLUSTER, CPUS, GPU_IDLE_WATTS, MEMORY, QUARTER_S, Job
from demo_profile import profiled

DAY_S = 86400
# The first of each coordinates it.
ACCOUNTS = {
    "abc@cpu": ["u1002", "u1001"],
    "abc@v100": ["u1003", "u1001"],
    "abc@a100": ["u1001", "u1002", "u1003"],
    "abc@h100": ["u1002", "u1001", "u1007"],
    "xyz@a100": ["u1004", "u1005"],
    "xyz@cpu": ["u1004", "u1006"],
}
PARTITIONS = {"cpu": ["c1", "c2"], "v100": ["v1"], "a100": ["a1"], "h100": ["h1"]}
NAMES = ["train-resnet", "finetune", "md-membrane", "cfd-wing", "mesh", "climate-ens", "infer"]
PROFILED, WIDE, HOSTILE, MODELLED, UNSEEN, FOREIGN = range(8001, 8007)
HOSTILE_NAME = "<img src=x onerror=alert(1)>"
OUTLIERS = {"w0137": 0.35, "w0712": 0.6}
SILENT_NODE, BROKEN_NODE = "c3", "c4"
BROKEN_SENSOR = {"name": "rapl", "state": "failed", "reason": "the counter stands still"}
IDLE_WATTS, SYSTEM_WATTS = 95, 9


def ordinary_jobs(from_s, to_s):
    """Jobs never share a quarter hour of a node, so one message holds all of that quarter."""
    chance, jobs = random.Random(1), []
    for partition, nodes in PARTITIONS.items():
        at_s = from_s
        while to_s - at_s > 2 * QUARTER_S:
            start_s = at_s + chance.randint(0, 800)
            longest_s = 40_000 if to_s - at_s > 3 * DAY_S else 12_000
            end_s = min(to_s, start_s + chance.randint(20, longest_s))
            account = chance.choice([name for name in ACCOUNTS if name.endswith(partition)])
            job = Job(0, chance.choice(NAMES), chance.choice(ACCOUNTS[account]), account, nodes,
                      start_s, end_s, chance.triangular(0.05, 1, 1), chance.uniform(0.15, 0.95))
            job.state = chance.choices(["COMPLETED", "FAILED", "TIMEOUT", "CANCELLED"],
                                       [30, 2, 1, 1])[0]
            job.step_s = 60 if to_s - start_s < DAY_S else QUARTER_S
            jobs.append(job)
            is_weekend = (end_s // DAY_S + 3) % 7 > 4
            at_s = (end_s // QUARTER_S + chance.randint(1, 50 if is_weekend else 10)) * QUARTER_S
    for number, job in enumerate(sorted(jobs, key=lambda job: job.start_s), 1000):
        job.id = number
    return jobs


def special_jobs(from_s, to_s):
    """Each has nodes of its own. The wide one is old, or it would dwarf the week's charts."""
    at_s, wide_s = to_s // QUARTER_S * QUARTER_S, max(from_s, to_s - 9 * DAY_S) // 900 * 900
    thousand = [f"w{number:04}" for number in range(1, 1001)]
    return [
        Job(PROFILED, "train-llm", "u1001", "abc@h100", ["h2"], at_s - 9000, at_s - 1680,
            load=0.98, filled=0.8, step_s=30, more=profiled),
        Job(WIDE, "cfd-thousand-nodes", "u1001", "abc@cpu", thousand, wide_s, wide_s + 900,
            step_s=30, odd_loads=OUTLIERS),
        Job(HOSTILE, HOSTILE_NAME, "u1001", "abc@cpu", [SILENT_NODE], at_s - 1500, at_s - 1498,
            step_s=1),
        Job(MODELLED, "mesh", "u1001", "abc@cpu", [BROKEN_NODE], at_s - 7200, at_s - 3600,
            load=0.2, filled=0.1, step_s=60, basis="m", gap_s=90),
        Job(UNSEEN, "postprocess", "u1001", "abc@cpu", ["p1"], at_s - 5400, at_s - 3000),
        Job(FOREIGN, "confidential", "u1004", "xyz@cpu", ["c5"], at_s - 5400, at_s - 3000),
    ]


def books(job, start_s, quarter, nic):
    """The node is idle for the rest of the quarter."""
    idle_us = (QUARTER_S * 10**9 - quarter["run_ns"]) // 1000
    used = [uj or 0 for uj in quarter["energy_uj"]]
    idle = [IDLE_WATTS * idle_us, 0, job.gpus * GPU_IDLE_WATTS * idle_us, 0]
    system = [SYSTEM_WATTS * QUARTER_S * 10**6, 0, 0, 0]
    basis = 2 * job.basis + ("c-" if job.gpus else "--")
    meter = [None if letter == "-" else sum(uj) for letter, *uj in zip(basis, used, idle, system)]
    return {
        "start_s": start_s,
        "run_ns": QUARTER_S * 10**9,
        "gap_ns": quarter.get("gap_ns", [0] * 4),
        "basis": basis,
        "meter_uj": meter,
        "jobs_uj": used,
        "idle_uj": idle,
        "system_uj": system,
        "nics": [nic],
    }


def power_curves(rows):
    """The node's and its GPUs', as the books have them."""
    grid = {"of": "power", "start_s": rows[0]["start_s"], "step_s": QUARTER_S}
    for device, parts in ("", slice(4)), ("gpu", slice(2, 3)):
        energies = [sum(filter(None, row["meter_uj"][parts])) for row in rows]
        if any(energies):
            values = [round(uj / QUARTER_S / 1e5) for uj in energies]
            yield {**grid, "device": device, "values": values}


def message(job, node, until_s):
    """Of the job, and of the node's idle time after it."""
    record, nics, curves = job.told(node)
    quarters = {quarter["start_s"]: quarter for quarter in record["quarters"]}
    idle, quiet = {"run_ns": 0, "energy_uj": [0] * 4}, {"name": "ib0", "tx": 0, "rx": 0}
    rows = [books(job, at_s, quarters.get(at_s, idle), nics.get(at_s, quiet))
            for at_s in range(min(quarters), until_s, QUARTER_S)]
    return {
        "version": 1,
        "cluster": CLUSTER,
        "node": node,
        "epoch": 1,
        "sequence": job.id,
        "time_ms": until_s * 1000,
        # These nodes send nothing more, and just one of them is to count as silent.
        "push_period_ms": 1 if node == SILENT_NODE else 30 * DAY_S * 1000,
        "cpus": CPUS,
        "mem": MEMORY,
        "gpus": job.gpus,
        "sensors": [BROKEN_SENSOR if node == BROKEN_NODE else {"name": "rapl", "state": "ok"}],
        "jobs": [record],
        "curves": [*curves, *power_curves(rows)],
        "books": rows,
    }


def messages(jobs, to_s):
    next_s = {node: to_s for nodes in PARTITIONS.values() for node in nodes}
    for job in sorted(jobs, key=lambda job: -job.start_s):
        for node in job.nodes if job.id != UNSEEN else ():
            yield message(job, node, next_s.get(node, job.end_s))
            next_s[node] = job.start_s // QUARTER_S * QUARTER_S


def carbon_csv(from_s, to_s):
    def grams(time_s):
        return 48 + 16 * math.cos(time_s / DAY_S * math.tau) + 14 * math.sin(time_s / 5e5)

    hours = range(from_s // 3600 * 3600, to_s, 3600)
    return "time,carbon intensity g/kWh\n" + "".join(f"{at},{grams(at):.0f}\n" for at in hours)
