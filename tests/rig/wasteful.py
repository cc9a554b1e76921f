"""Jobs of known waste, each as a run's recordings and as its agents' messages.

A node's CPUs draw 42 W at rest and 200 W when all are busy, its memory 10 W empty and 20 W full,
and a GPU 60 W and 400 W; agents find it at its power limit throughout. A job lasts two hours, and
in its tail everything is at rest.
"""

from dataclasses import dataclass, field

import servers
from recordings import write_run
from servers import T0
from sizes import GIB

SECONDS, CPUS, MEMORY, GPU_MEMORY = 7200, 8, 64 * GIB, 80 * GIB
CPU_REST_W, DRAM_REST_W, GPU_REST_W = 42, 10, 60
MODEL = "NVIDIA A100-SXM4-80GB"


@dataclass
class Gpu:
    util: float = 0.95
    peak_gib: float = 60
    slowed: float = 0
    degrees: int = 60

    @property
    def watts(self):
        return GPU_REST_W + 340 * self.util


@dataclass
class Node:
    busy: float = 7.6
    peak_gib: float = 48
    gpus: list = field(default_factory=list)

    @property
    def cpu_w(self):
        return CPU_REST_W + 158 * self.busy / CPUS

    @property
    def dram_w(self):
        return DRAM_REST_W + 10 * self.peak_gib * GIB / MEMORY


class Job:
    def __init__(self, *nodes, tail_s=0, state="COMPLETED"):
        self.nodes, self.tail_s, self.state = nodes, tail_s, state

    @property
    def joules(self):
        work_w = sum(n.cpu_w + n.dram_w + sum(gpu.watts for gpu in n.gpus) for n in self.nodes)
        rest_w = sum(CPU_REST_W + n.dram_w + GPU_REST_W * len(n.gpus) for n in self.nodes)
        return work_w * (SECONDS - self.tail_s) + rest_w * self.tail_s

    def record(self, jobwatt, name="run", **more):
        tail = SECONDS - self.tail_s, SECONDS
        status = {"FAILED": 1, "TIMEOUT": 143, "CANCELLED": 143}.get(self.state, 0)
        common = dict(
            seconds=SECONDS, period=4, scheduler="Slurm", allocated=CPUS, capacity=CPUS,
            allocated_memory=MEMORY, status=status, gpu_model=MODEL, gpu_total=GPU_MEMORY,
            deadline=SECONDS if self.state == "TIMEOUT" else 4 * SECONDS, level=[(*tail, 0)],
            cpu_extra=[(*tail, CPU_REST_W)], gpu_extra=[(*tail, GPU_REST_W)])
        hosts = [dict(
            host=f"n{i + 1}", watts=node.cpu_w, dram=node.dram_w, busy=node.busy, own=node.busy,
            dram_extra=[(*tail, node.dram_w)], memory=node.peak_gib * GIB,
            own_memory=node.peak_gib * GIB,
            gpu=[(k, gpu.watts, gpu.peak_gib * GIB, 100 * gpu.util, gpu.degrees,
                  SECONDS * gpu.slowed) for k, gpu in enumerate(node.gpus)]
        ) for i, node in enumerate(self.nodes)]
        return write_run(jobwatt, name, *({**common, **host, **more} for host in hosts))

    def quarter(self, node, start_s, offset_s):
        works, run_ns = offset_s < SECONDS - self.tail_s, 900 * 10**9
        gpus = [dict(
            uuid=f"GPU-{k}", name=f"gpu{k}", model=MODEL, held_ns=run_ns, basis="c",
            energy_uj=round(900e6 * (gpu.watts if works else GPU_REST_W)), watched_ns=run_ns,
            busy_ns=round(run_ns * gpu.util * works), mem_total=GPU_MEMORY,
            mem_peak=round(gpu.peak_gib * GIB), temp_max_c=gpu.degrees,
            throttled_ns=run_ns, slowed_ns=run_ns * (offset_s < SECONDS * gpu.slowed))
            for k, gpu in enumerate(node.gpus)]
        energy_uj = [round(900e6 * (node.cpu_w if works else CPU_REST_W)),
                     round(900e6 * node.dram_w),
                     sum(gpu["energy_uj"] for gpu in gpus) or None, None]
        return dict(start_s=start_s + offset_s, run_ns=run_ns, energy_uj=energy_uj, gpus=gpus,
                    basis="ccc-" if gpus else "cc--", cpu_ns=round(run_ns * node.busy * works),
                    mem_peak=round(node.peak_gib * GIB))

    def messages(self, job_id, start_s=T0, sequence=1, **more):
        return [servers.message(
            [servers.job(job_id, [self.quarter(node, start_s, at) for at in range(0, SECONDS, 900)],
                         **{"mem": MEMORY, **more})],
            node=f"n{i + 1}", sequence=sequence, cpus=CPUS) for i, node in enumerate(self.nodes)]

    def sacct(self, job_id, start_s=T0):
        return (f"JobID|Start|End|State|ExitCode|NNodes\n"
                f"{job_id}|{start_s}|{start_s + SECONDS}|{self.state}|"
                f"{int(self.state == 'FAILED')}:0|{len(self.nodes)}\n")
