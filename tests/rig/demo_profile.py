"""What the profilers would have told of one of the demo's jobs."""

# At full load. The GPUs give no FP64 figure, so that one is unknown.
GPU_PARTS = {"sm": 0.9, "occupancy": 0.45, "tensor": 0.6, "fp32": 0.12, "memory_bandwidth": 0.5}
GPU_BYTES_PER_S = {"pcie_rx": 4e9, "link_tx": 9e10}
IO_PER_S = {"read_bytes": 6e8, "write_bytes": 3e7, "reads": 2400, "writes": 30}
IPC, GHZ, FAULTS_PER_S, SWITCHES_PER_S = 1.7, 2.9, 5200, 1900
PERIOD_US = 20_408
STACKS = {
    "load_batch;decode_batch;inflate": 0.25,
    "load_batch;decode_batch;tokenize": 0.11,
    "load_batch;decode_batch;tokenize;hash_lookup": 0.04,
    "load_batch;read;[kernel]": 0.08,
    "run_step;forward;launch_kernel;[libcuda.so]": 0.13,
    "run_step;backward;launch_kernel;[libcuda.so]": 0.17,
    "run_step;backward;all_reduce;poll_ring": 0.12,
    "run_step;update_weights": 0.06,
    "save_checkpoint;write;[kernel]": 0.04,
}


def profiles(job, loads):
    seconds = job.end_s - job.start_s
    loaded_s = [sum(each) * job.step_s for each in loads]
    task_ns = 0.7 * 32 * loaded_s[0] * 1e9
    cpu = {
        "task_ns": task_ns,
        "cycles_ns": task_ns,
        "cycles": GHZ * task_ns,
        "instructions": IPC * GHZ * task_ns,
        "page_faults": FAULTS_PER_S * loaded_s[0],
        "context_switches": SWITCHES_PER_S * loaded_s[0],
    }
    io = {name: rate * loaded_s[0] for name, rate in IO_PER_S.items()}
    yield {"of": "cpu"}, cpu
    yield {"of": "io"}, io
    yield {"of": "mount", "name": "/scratch", "label": "lustre"}, io
    for index, busy_s in enumerate(loaded_s):
        counts = {f"{name}_watched_ns": seconds * 1e9 for name in {**GPU_PARTS, **GPU_BYTES_PER_S}}
        counts.update((f"{name}_ns", part * busy_s * 1e9) for name, part in GPU_PARTS.items())
        counts.update((f"{name}_bytes", rate * busy_s) for name, rate in GPU_BYTES_PER_S.items())
        yield {"of": "gpu", "name": f"gpu{index}", "label": f"GPU-simulated-gpu{index}"}, counts


def curves(job, loads):
    def curve(of, device, full, index=0):
        return job.curve(of, device, (full * load for load in loads[index]))

    mean = sum(loads[0]) / len(loads[0])
    yield curve("ipc", "", IPC * 1000 / mean)
    yield job.curve("frequency_ghz", "", (GHZ * 1000 for _ in loads[0]))
    yield curve("page_faults_per_s", "", FAULTS_PER_S * 10)
    yield curve("context_switches_per_s", "", SWITCHES_PER_S * 10)
    for device in "", "/scratch":
        for name in "read_bytes", "write_bytes":
            yield curve(f"{name}_per_s", device, IO_PER_S[name] / 1000)
    memory = [job.readings(at_s, job.nodes[0])["memory", ""] for at_s in job.times()]
    for name, part in ("resident", 0.75), ("cache", 0.25):
        yield job.curve(f"memory_{name}", "", (part * mib for mib in memory))
    yield curve("tx_packets_per_s", "ib0", 7e4)
    yield curve("rx_packets_per_s", "ib0", 9e4)
    for index in range(job.gpus):
        for name, part in GPU_PARTS.items():
            yield curve(f"{name}_pct", f"gpu{index}", part * 10_000, index)
        for name, rate in GPU_BYTES_PER_S.items():
            yield curve(f"{name}_bytes_per_s", f"gpu{index}", rate / 1000, index)


def stacks(job, quarters):
    cpu_us = sum(quarter["cpu_ns"] for quarter in quarters) // 1000
    host_uj = sum(sum(quarter["energy_uj"][:2]) for quarter in quarters)
    frames = [{"name": "[GPU]", "uj": sum(quarter["energy_uj"][2] for quarter in quarters)}]
    places = {(): 0}
    for stack, part in STACKS.items():
        names = ("train", "main", *stack.split(";"))
        for path in (names[:depth] for depth in range(1, len(names) + 1)):
            if path not in places:
                frames.append({"parent": places[path[:-1]], "name": path[-1]})
                places[path] = len(frames)
        frames[places[names] - 1].update(cpu_us=round(part * cpu_us), uj=round(part * host_uj))
    facts = {"period_us": PERIOD_US, "samples": cpu_us // PERIOD_US, "basis": "counter"}
    return {"since_ms": job.start_s * 1000, **facts, "frames": frames}


def profiled(job, node, quarters):
    loads = [[job.load_at(at_s, node, index) for at_s in job.times()] for index in range(job.gpus)]
    return {
        "profilers": [{"name": name, "state": "on"} for name in ("gpu", "cpu", "io", "stacks")],
        "profiles": [
            {**head, "seconds": job.end_s - job.start_s,
             "counts": {name: round(count) for name, count in counts.items()}}
            for head, counts in profiles(job, loads)
        ],
        "profile_curves": list(curves(job, loads)),
        "stacks": [stacks(job, quarters)],
    }
