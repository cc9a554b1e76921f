"""Inputs of any size for scale.py. Each is made in the working folder, and gives the command."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, Iterable

BUILD = Path(sys.argv[1]).resolve()
JOBWATT = str(BUILD / "bin/jobwatt")
SERVER = str(BUILD / "bin/jobwatt-server")
START_S = 1_700_006_400
Command = list[str]


def write(path: str, lines: Iterable[str]) -> str:
    Path(path).write_text("".join(line + "\n" for line in lines))
    return path


def report(*arguments: str) -> Command:
    return [JOBWATT, "report", *arguments]


def record(paths: Iterable[str], more: str = "seconds=10") -> None:
    """Each path may be followed by words of its own for make_recording, which go first."""
    lines = []
    for words in paths:
        Path(words.split()[0]).parent.mkdir(parents=True, exist_ok=True)
        line = f"path={words} {more} app=app id=1 host=n watts=99 period=1"
        lines.append(line.replace(" ", "\t"))
    subprocess.run([BUILD / "rig/make_recording"], input="\n".join(lines).encode(), check=True)


def log(rows: int, columns: int) -> Command:
    cells = "".join(f",{100 + i % 50}" for i in range(columns))
    header = "time" + "".join(f",cpu{i}_w" for i in range(columns))
    return report(write("log.csv", [header, *(f"{START_S + i}{cells}" for i in range(rows))]))


def series(points: int) -> Command:
    record(["run/n.jwr"])
    rows = (f"{START_S + 900 * i},{100 + i % 300}" for i in range(points))
    return report("run", "--carbon-file", write("carbon.csv", ["time,gCO2/kWh", *rows]))


def hosts(count: int, form: str) -> Command:
    record((f"run/{i}.jwr host=n{i} rank={i}:0 size={count}" for i in range(count)),
           "seconds=10 gpu=0:200:9 gpu=1:200:9 region=1:5:train")
    return report("run", "--all-hosts", "--format", form, "-o", "out")


def damaged_hosts(count: int) -> Command:
    record(f"run/{i}.jwr host=n{i}" for i in range(count))
    for path in Path("run").iterdir():
        with path.open("r+b") as file:
            file.seek(-1, os.SEEK_END)
            file.write(b"\xff" * 8)
    return report("run", "--format", "json")


def rounds(count: int) -> Command:
    """Each has regions of its own, as where an epoch's number is in the name."""
    record(f"run/{i}.jwr round={i} rounds={count} start={20 * i} "
           + " ".join(f"region={k}:{k + 1}:epoch{i}.{k}" for k in range(10)) for i in range(count))
    return [JOBWATT, "compare", "run", "run"]


def runs(count: int) -> Command:
    record(f"out/app/{i}/n.jwr id={i}" for i in range(count))
    return report("out")


def stacks(host_count: int, frames: int) -> Command:
    """No two hosts have a function in common."""
    record(f"run/{host}.jwr host=n{host}" for host in range(host_count))
    for host in range(host_count):
        write(f"run/{host}.stacks", [
            "jobwatt-stacks 1", "begin 0 1000 1", *(f"name f{host}_{i}" for i in range(frames)),
            *(f"frame {i // 4} {i}" for i in range(frames)),
            "slice 0 9000000000000 0" + "".join(f" {i + 1}:1" for i in range(frames)), "end"])
    return report("run", "--format", "html", "-o", "out")


def perun_node(name: str, level: int, children: list[Any], **more: Any) -> dict[str, Any]:
    nodes = [{child["id"]: child for child in children}]
    return {"id": name, "type": level, "metadata": {}, "nodes": nodes, **more}


def perun_json(host_count: int, regions: int, readings: int) -> Command:
    raw = {"timesteps": list(range(readings)), "values": [10**8 * i for i in range(readings)],
           "t_md": {"unit": "s", "mag": 1, "dtype": "float32"},
           "v_md": {"unit": "J", "mag": 1e-6, "dtype": "uint64", "min": 0, "max": 10**18}}
    sensor = perun_node("cpu_0_package-0", 6, [], deviceType="cpu", raw_data=raw)
    cpu = perun_node("cpu", 5, [sensor], deviceType="cpu")
    nodes = [perun_node(f"n{i}", 4, [cpu], metadata={"mpi_ranks": list(range(4 * i, 4 * i + 4))})
             for i in range(host_count)]
    times = {"raw_data": {rank: [1, 2] for rank in range(4 * host_count)}}
    only_round = perun_node("0", 3, nodes, regions={f"r{i}": times for i in range(regions)})
    app = perun_node("app", 1, [perun_node("1", 2, [only_round])])
    return report(write("app.json", [json.dumps(app)]), "--format", "json")


def perun_hdf5(host_count: int) -> Command:
    subprocess.run(hosts(host_count, "hdf5"), check=True, capture_output=True)
    return report("out")


def regions(count: int, form: str) -> Command:
    marks = "import jobwatt\nfor i in range(%d):\n    with jobwatt.region(f'r{i}'): pass" % count
    subprocess.run([JOBWATT, "run", "-q", "--out", "run", "--", sys.executable, "-c", marks],
                   env={**os.environ, "PYTHONPATH": str(BUILD / "python")}, check=True)
    return report("run", "--format", form, "-o", "out")


def perun_csv(rows: int) -> Command:
    header = "run id,hostname,device_group,sensor,unit,magnitude,timestep,value"
    return report(write("app_1.csv", [
        header, *(f"0,n{i % 4},cpu,cpu_0_package-0,W,1,{i // 4},100" for i in range(rows))]))


def snapshots(nics: int, counters: int) -> Command:
    for time in 1, 2:
        values = {f"pct_made_up_{i}": time * i for i in range(counters)}
        cards = [{"name": f"cxi{i}", "family": "cassini", "counters": values} for i in range(nics)]
        write(f"{time}.json", [json.dumps({"net_snapshot": 1, "nics": cards})])
    return [JOBWATT, "net", "diff", "1.json", "2.json", "--all-counters"]


def dumps(nics: int) -> Command:
    write("names.txt", (f"pct_made_up_{i}" for i in range(1890)))
    for time in 1, 2:
        write(f"{time}.txt", (f"{time * i}@{START_S + time}.000000000" for i in range(1890 * nics)))
    return [JOBWATT, "net", "diff", "1.txt", "2.txt", "--names", "names.txt"]


def sacct(jobs: int, steps: int, as_json: bool) -> Command:
    rows = ["JobID|User|Account|State|Start|End|NCPUS|ConsumedEnergyRaw"]
    objects = []
    for job in range(1, jobs + 1):
        start = START_S + 60 * job
        rows += (f"{job}{step}|u{job % 50}|a|COMPLETED|{start}|{start + 600}|8|9000"
                 for step in ["", *(f".{i}" for i in range(steps))])
        common: dict[str, Any] = {"time": {"start": start, "end": start + 600},
                                  "state": "COMPLETED"}
        objects.append({"job_id": job, "user": f"u{job % 50}", **common,
                        "steps": [{"step": {"id": f"{job}.{i}"}, **common} for i in range(steps)]})
    write("sacct", [json.dumps({"jobs": objects})] if as_json else rows)
    return ["sh", "-c", 'rm -rf data; exec "$0" import-sacct sacct --data data', SERVER]
