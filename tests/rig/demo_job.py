"""A made-up job on made-up nodes, as agents and sacct would have told of it."""

import math
from dataclasses import dataclass, field

from sizes import GIB

CLUSTER = "simulated"
QUARTER_S = 900
SACCT_HEADER = ("JobID|Cluster|JobName|User|Account|Partition|QOS|State|ExitCode|Submit|Start|End|"
                "NodeList|AllocTRES")
CPUS, MEMORY, DRAM_WATTS, GPU_IDLE_WATTS = 32, 128 * GIB, 22, 55
SETUP_S = 240  # the first step reads its input, and leaves the GPUs idle
# A partition's GPUs: how many a node has, their GiB, and their watts at full load.
GPUS = {"v100": (4, 32, 300), "a100": (4, 80, 400), "h100": (4, 80, 700)}


@dataclass
class Job:
    id: int
    name: str
    user: str
    account: str
    nodes: list
    start_s: int
    end_s: int
    load: float = 0.9
    filled: float = 0.7  # of its memory
    state: str = "COMPLETED"
    step_s: int = QUARTER_S  # of its curves
    odd_loads: dict = field(default_factory=dict)  # of the nodes that stand apart
    basis: str = "c"  # of CPU and DRAM
    gap_s: int = 0  # in each quarter
    more: object = None  # gives further keys of its record

    def __post_init__(self):
        self.partition = self.account.split("@")[1]
        self.gpus, self.gpu_gib, self.gpu_watts = GPUS.get(self.partition, (0, 0, 0))

    def sacct(self):
        count = len(self.nodes)
        held = f"cpu={CPUS * count},mem={128 * count}G,node={count},gres/gpu={self.gpus * count}"
        nodes = ",".join(self.nodes) if count < 10 else f"w[0001-{count:04}]"
        head = [self.id, CLUSTER, self.name, self.user, self.account, self.partition, "normal"]
        run = [self.state, f"{int(self.state == 'FAILED')}:0", self.start_s - 60, self.start_s]
        rows = [[*head, *run, self.end_s, nodes, held]]
        for step, name, first_s, end_s in self.steps():
            state = "COMPLETED" if end_s < self.end_s else self.state
            names = [f"{self.id}.{step}", CLUSTER, name, "", self.account, "", ""]
            rows.append([*names, state, "0:0", first_s, first_s, end_s, nodes, held])
        return "\n".join("|".join(map(str, row)) for row in rows)

    def steps(self):
        middle_s = self.start_s + SETUP_S
        if middle_s >= self.end_s:
            return [("0", "main", self.start_s, self.end_s)]
        return [("0", "setup", self.start_s, middle_s), ("1", "main", middle_s, self.end_s)]

    def times(self):
        return range(self.start_s // self.step_s * self.step_s, self.end_s, self.step_s)

    def load_at(self, time_s, node, gpu=0):
        """Sways, differs a little from node to node, and dips for a checkpoint."""
        age_s, place = time_s + self.step_s / 2 - self.start_s, int(node[1:]) + 3 * gpu
        sway = 0.04 * math.sin(age_s / 400 + self.id) + 0.015 * math.sin(age_s * (place + 7) % 97)
        is_waiting = self.step_s < QUARTER_S and (age_s < SETUP_S or age_s % 1200 < 60)
        level = self.odd_loads.get(node, self.load) * (0.93 + sway - 0.03 * math.sin(place * 2.4))
        return level * (0.2 if is_waiting else 1)

    def readings(self, time_s, node):
        """By quantity and device, in the protocol's units."""
        cpu = self.load_at(time_s, node) * (0.7 if self.gpus else 1)
        warm = 1 - 0.8 * math.exp(-(time_s + self.step_s - self.start_s) / 300)
        values = {("power", ""): 10 * (80 + 260 * cpu + DRAM_WATTS), ("util", ""): 100 * CPUS * cpu,
                  ("memory", ""): self.filled * warm * (MEMORY >> 20)}
        for index in range(self.gpus):
            load, name = self.load_at(time_s, node, index), f"gpu{index}"
            values["power", name] = 10 * (GPU_IDLE_WATTS + load * (self.gpu_watts - GPU_IDLE_WATTS))
            values["util", name] = 100 * load
            values["memory", name] = self.filled * warm * self.gpu_gib * (1024 - 20 * index)
            values["temperature", name] = 34 + 2 * index + 30 * warm * self.load + 6 * load
        sent = 2e6 * self.load_at(time_s, node) if len(self.nodes) > 1 else 4e4 * cpu
        return {**values, ("tx", "ib0"): sent, ("rx", "ib0"): 0.9 * sent + 1e5 * (1 - warm)}

    def usage(self, samples, first_s, end_s):
        """The sums of the readings between these times, of each GPU, and of the NIC."""
        area, peak = dict.fromkeys(samples[0][1], 0), dict.fromkeys(samples[0][1], 0)
        for time_s, values in samples:
            seconds = min(end_s, time_s + self.step_s) - max(first_s, time_s)
            for key, value in values.items() if seconds > 0 else ():
                area[key] += value * seconds
                peak[key] = max(peak[key], value)
        seconds, run_ns = end_s - first_s, (end_s - first_s) * 10**9

        def memory(name):
            return {"mem_peak": round(peak["memory", name]) << 20,
                    "mem_kib_s": round(area["memory", name] * 1024)}

        gpus = [{"uuid": f"GPU-simulated-{name}", "name": name,
                 "model": f"Simulated {self.partition.upper()}", "mem_total": self.gpu_gib * GIB,
                 "held_ns": run_ns, "energy_uj": round(area["power", name] * 1e5), "basis": "c",
                 "watched_ns": run_ns, "busy_ns": round(area["util", name] * 1e7),
                 "temp_max_c": round(peak["temperature", name]), **memory(name)}
                for name in (f"gpu{index}" for index in range(self.gpus))]
        dram_uj, gpu_uj = DRAM_WATTS * seconds * 10**6, sum(gpu["energy_uj"] for gpu in gpus)
        usage = {
            "run_ns": run_ns,
            "gap_ns": [min(self.gap_s * 10**9, run_ns)] * 2 + [0, 0],
            "basis": 2 * self.basis + ("c-" if gpus else "--"),
            "energy_uj": [round(area["power", ""] * 1e5) - dram_uj, dram_uj, gpu_uj or None, None],
            "cpu_ns": round(area["util", ""] * 1e7),
            "gpu_mem_peak": max((gpu["mem_peak"] for gpu in gpus), default=None),
            **memory(""),
        }
        nic = {"name": "ib0", **{way: round(area[way, "ib0"] * 1000) for way in ("tx", "rx")}}
        return usage, gpus, nic

    def quarter(self, samples, start_s):
        first_s, end_s = max(self.start_s, start_s), min(self.end_s, start_s + QUARTER_S)
        samples = [each for each in samples if start_s <= each[0] < end_s]
        usage, gpus, nic = self.usage(samples, first_s, end_s)
        steps = []
        for step, _, since_s, until_s in self.steps():
            span = max(first_s, since_s), min(end_s, until_s)
            if span[0] < span[1]:
                own = usage if span == (first_s, end_s) else self.usage(samples, *span)[0]
                times = {"start_ms": since_s * 1000, "end_ms": until_s * 1000}
                steps.append({"id": step, **times, **own})
        return {"start_s": start_s, **usage, "gpus": gpus, "steps": steps}, nic

    def curve(self, of, device, values):
        grid = {"start_s": self.times()[0], "step_s": self.step_s}
        return {"of": of, "device": device, **grid, "values": [round(value) for value in values]}

    def told(self, node):
        """Its record on the node, the NIC's traffic by quarter, and the NIC's curves."""
        samples = [(time_s, self.readings(time_s, node)) for time_s in self.times()]
        starts = range(self.start_s // QUARTER_S * QUARTER_S, self.end_s, QUARTER_S)
        quarters, nics = zip(*(self.quarter(samples, start_s) for start_s in starts))
        curves = [self.curve(*key, (each[key] for _, each in samples)) for key in samples[0][1]]
        record = {
            "id": str(self.id),
            "start_ms": self.start_s * 1000,
            "end_ms": self.end_s * 1000,
            "cpus": CPUS,
            "mem": MEMORY,
            "curves": curves[:-2],
            "quarters": quarters,
            **(self.more(self, node, quarters) if self.more else {}),
        }
        return record, dict(zip(starts, nics)), curves[-2:]
