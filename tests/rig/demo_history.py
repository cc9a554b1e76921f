"""Made-up jobs on made-up nodes, as agents and sacct would have told of them."""

import itertools
import math
import random
from dataclasses import dataclass

from servers import GIB, message

CLUSTER = "simulated"
ACCOUNTS = {
    "abc@a100": ["u1001", "u1002", "u1003"],
    "abc@cpu": ["u1001", "u1002"],
    "xyz@a100": ["u1004", "u1005"],
    "xyz@cpu": ["u1004", "u1006"],
}
PARTITIONS = {"a100": ["g1", "g2"], "cpu": ["c1", "c2"]}
IDLE_WATTS = {"a100": 150, "cpu": 95}
CURVE_STEP_S = 300
SACCT_HEADER = (
    "JobID|Cluster|JobName|User|Account|Partition|State|ExitCode|Submit|Start|End|"
    "NodeList|AllocTRES"
)


@dataclass
class Job:
    id: int
    account: str
    user: str
    name: str
    state: str
    nodes: list
    start_s: int
    end_s: int
    load: float
    gpus: int
    memory: int

    def load_at(self, time_s):
        return self.load * (0.85 + 0.15 * math.sin(time_s / 700 + self.id))

    def sacct(self):
        count = len(self.nodes)
        held = f"cpu={32 * count},mem={128 * count}G,node={count},gres/gpu={self.gpus * count}"
        return "|".join(
            map(
                str,
                [
                    self.id,
                    CLUSTER,
                    self.name,
                    self.user,
                    self.account,
                    self.account.split("@")[1],
                    self.state,
                    f"{int(self.state == 'FAILED')}:0",
                    self.start_s - 60,
                    self.start_s,
                    self.end_s,
                    ",".join(self.nodes),
                    held,
                ],
            )
        )

    def quarter(self, start_s):
        seconds = min(self.end_s, start_s + 900) - max(self.start_s, start_s)
        load, run_ns = self.load_at(start_s + 450), seconds * 10**9
        gpu_uj = round((60 + 300 * load) * seconds * 1e6)
        cpu_load = load * (0.3 if self.gpus else 1)
        usage = {
            "run_ns": run_ns,
            "basis": "ccc-" if self.gpus else "cc--",
            "energy_uj": [
                round((80 + 260 * cpu_load) * seconds * 1e6),
                22 * seconds * 10**6,
                gpu_uj * self.gpus or None,
                None,
            ],
            "cpu_ns": round(32 * cpu_load * run_ns),
            "mem_peak": self.memory,
            "mem_kib_s": self.memory // 1024 * seconds,
        }
        gpus = [
            {
                "uuid": f"GPU-simulated-{index}",
                "name": f"gpu{index}",
                "model": "Simulated GPU",
                "mem_total": 80 * GIB,
                "held_ns": run_ns,
                "energy_uj": gpu_uj,
                "basis": "c",
                "watched_ns": run_ns,
                "busy_ns": round(load * run_ns),
                "mem_peak": self.memory,
                "mem_kib_s": self.memory // 1024 * seconds,
                "temp_max_c": round(40 + 35 * load),
            }
            for index in range(self.gpus)
        ]
        step = {"id": "0", "start_ms": self.start_s * 1000, "end_ms": self.end_s * 1000, **usage}
        return {"start_s": start_s, **usage, "gpus": gpus, "steps": [step]}

    def curves(self):
        first_s = self.start_s // CURVE_STEP_S * CURVE_STEP_S
        loads = [self.load_at(time_s) for time_s in range(first_s, self.end_s, CURVE_STEP_S)]
        cpu = 0.3 if self.gpus else 1
        lines = [
            ("power", "", 1020, 2600 * cpu),
            ("util", "", 0, 3200 * cpu),
            ("memory", "", self.memory >> 20, 0),
        ]
        for name in (f"gpu{index}" for index in range(self.gpus)):
            lines += [
                ("power", name, 600, 3000),
                ("util", name, 0, 100),
                ("memory", name, self.memory >> 20, 0),
                ("temperature", name, 40, 35),
            ]
        return [
            {
                "of": of,
                "device": device,
                "start_s": first_s,
                "step_s": CURVE_STEP_S,
                "values": [round(base + slope * load) for load in loads],
            }
            for of, device, base, slope in lines
        ]

    def record(self):
        return {
            "id": str(self.id),
            "start_ms": self.start_s * 1000,
            "end_ms": self.end_s * 1000,
            "cpus": 32,
            "mem": 128 * GIB,
            "curves": self.curves(),
            "quarters": [
                self.quarter(start_s)
                for start_s in range(self.start_s // 900 * 900, self.end_s, 900)
            ],
        }


def make_jobs(from_s, to_s):
    """Jobs never share a quarter hour of a node, so one message holds all of that quarter."""
    chance, jobs, ids = random.Random(1), [], itertools.count(1000)
    for partition, nodes in PARTITIONS.items():
        at_s = from_s
        while (end_s := at_s + chance.randint(200, 30_000)) < to_s:
            groups = [nodes] if chance.random() < 0.3 else [[node] for node in nodes]
            for group in groups:
                account = chance.choice([name for name in ACCOUNTS if name.endswith(partition)])
                start_s = chance.randint(at_s, (3 * at_s + end_s) // 4)
                jobs.append(
                    Job(
                        next(ids),
                        account,
                        chance.choice(ACCOUNTS[account]),
                        "simulated-" + chance.choice(["train", "infer", "md", "cfd", "mesh"]),
                        chance.choices(
                            ["COMPLETED", "FAILED", "TIMEOUT", "CANCELLED"], [16, 2, 1, 1]
                        )[0],
                        group,
                        start_s,
                        chance.randint((start_s + end_s) // 2, end_s),
                        chance.uniform(0.1, 1),
                        chance.randint(1, 2) * (partition == "a100"),
                        chance.randint(4, 76) * GIB,
                    )
                )
            at_s = (end_s // 900 + chance.randint(1, 8)) * 900
    return jobs


def messages(jobs):
    for job in jobs:
        record = job.record()
        for node in job.nodes:
            told = message([record], node, job.id, idle_uj=0, cluster=CLUSTER, cpus=32)
            for books, row in zip(told["books"], record["quarters"]):
                idle_uj = (
                    IDLE_WATTS[job.account.split("@")[1]] * (900 * 10**9 - row["run_ns"]) // 1000
                )
                books["idle_uj"][0] += idle_uj
                books["meter_uj"][0] += idle_uj
            yield told


def carbon_csv(from_s, to_s):
    def grams(time_s):
        return 250 + 110 * math.cos(time_s / 86400 * math.tau) + 60 * math.sin(time_s / 5e5)

    hours = range(from_s // 3600 * 3600, to_s, 3600)
    return "time,carbon intensity g/kWh\n" + "".join(f"{at},{grams(at):.0f}\n" for at in hours)
