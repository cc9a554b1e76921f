"""Makes the programs store known figures: a run's folder, an agent's state, and a database.

tests/fixtures/ keeps the result for each version of each format. So that those stay true, a figure
here is never changed; a new one is checked only from the version that has it.
"""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import engines
import gpus
import nics
from agent import SCOPE, cgroup, put
from node import Node, acts, stat_text
from servers import KWH_UJ, T0, job, message, quarter
from waiting import until

START_UJ = 1_000_000_000


def run_folder(jobwatt, place):
    """1,250 J of CPU, 125 of DRAM and 300 of GPU; a region has 1,000 and 100 of them."""
    # Relative paths, since a recording holds its command and its settings.
    os.chdir(jobwatt.folder)
    node = Node("node")
    cpu = node.rapl("0", "package-0", wrap=START_UJ + 500_000_000)
    dram = node.rapl("0:0", "dram")
    sent = nics.port(node.sys / "class/infiniband") / "port_xmit_data"
    cards = [gpus.Intel(watts=300)]
    gpus.intel(node.sys, cards)
    Path("grid.csv").write_text(
        "from,to,intensity (g/kWh)\n2000-01-01T00:00Z,2100-01-01T00:00Z,360\n")
    Path("node.model").write_text(
        "jobwatt_model = 1\nconstant_w = 0\nslope = 1.5\ncomponents = cpu dram gpu\n")
    steps = acts({cpu: START_UJ + 250_000_000, dram: START_UJ + 25_000_000},
                 "jobwatt mark begin solve",
                 {cpu: START_UJ + 499_000_000, dram: START_UJ + 125_000_000, sent: 1024},
                 {cpu: 1_000_000}, {cpu: 750_000_000}, "jobwatt mark end solve",
                 gpus.advance(node.sys, 1, intels=cards), "exit 3", pause=0.5)
    done = jobwatt("run", *node.flags, "--name", "app", "--run-id", 1, "--net", "full",
                   "--pue", 1.2, "--price", 0.36, "--carbon-file", "grid.csv",
                   "--model", "node.model", *steps,
                   env={"PATH": f"{jobwatt.build}/bin:{jobwatt.env['PATH']}"})
    assert done.returncode == 3, done.stderr
    shutil.move(jobwatt.results, place)
    return (place / "app/1/n1.jwr").read_bytes()[7]


def boot(node, name):
    node.write(node.proc / "sys/kernel/random/boot_id", name)


def spool(agent, place):
    """Killed with nothing sent. Of 750 J, job 1 has ended with 450, and job 2 runs with 150."""
    node = agent.node
    rapl = node.rapl("0", "package-0")
    boot(node, "first")
    agent.start("--idle-power", 0)
    for number in 1, 2:
        agent.hook("job-start", number, SLURM_JOB_USER=f"u{number}", SLURM_JOB_ACCOUNT="abc")
    with agent.paused():
        cgroup(node, f"{SCOPE}/job_1", 3)
        cgroup(node, f"{SCOPE}/job_2", 1)
        put(node.proc / "stat", stat_text(4, 1, 5))
        put(rapl, START_UJ + 750_000_000)
    agent.hook("job-end", 1)
    agent.spooled()
    agent.stop(signal.SIGKILL)
    shutil.move(agent.state, place)
    (place / "metrics.token").unlink()
    shutil.rmtree(node.sys / "fs")
    return json.loads((place / "state.json").read_text())["version"]


def fill(server):
    """Jobs 1 to 4 have as many kWh. Their ages leave them folded, packed, open and imported."""
    def flat(start_s):
        return [{"of": "power", "start_s": start_s, "step_s": 15, "values": [2000] * 60}]

    now = int(time.time()) // 900 * 900
    stacks = {"since_ms": 1, "period_us": 20000, "basis": "counter", "samples": 300,
              "frames": [{"name": "solve", "cpu_us": 6 * 10**6, "uj": 60 * 10**6}]}
    profile = {"of": "cpu", "seconds": 900, "counts": {"cycles": 1e12, "instructions": 3e12}}
    series = server.data.parent / "grid.csv"
    series.write_text(f"from,to,intensity (g/kWh)\n{T0},{T0 + 900},50\n")
    server.start("--carbon-file", series.name, cwd=series.parent)
    server.members(("abc", "u1002", True))
    server.token("u1002")
    server.push(
        message([job(1, [quarter(T0, KWH_UJ // 4, 3 * KWH_UJ // 4)], curves=flat(T0),
                     stacks=[stacks], profiles=[profile],
                     profilers=[{"name": "cpu", "state": "on"}])]),
        message([job(2, [quarter(now - 86400, 2 * KWH_UJ)], curves=flat(now - 86400))], sequence=2))
    listing = server.data.parent / "sacct.txt"
    listing.write_text("JobID|User|Account|JobName|State|Start|End|ConsumedEnergyRaw\n"
                       f"4|u1003|xyz|caf\u00e9|FAILED|{T0}|{T0 + 900}|14400000\n", "utf-8")
    assert server.run("import-sacct", listing).returncode == 0
    server.stop()
    server.start("--carbon-file", series.name, cwd=series.parent)
    until(lambda: all(task["succeeded"] for task in server.get("status")["tasks"]), "the upkeep")
    server.push(message([job(3, [quarter(now - 900, 3 * KWH_UJ)], True, curves=flat(now - 900))],
                        sequence=3))
    server.stop()


def keep_tokens(server, place):
    """They are made for this database, and open nothing else."""
    for path in server.data.glob("*.token"):
        shutil.move(path, place)
    server.tokens = {}


def sqlite(server, place):
    server.database = server.curves = None
    fill(server)
    version = server.rows("PRAGMA user_version")[0]["user_version"]
    place.mkdir()
    assert server.run("backup", place / "jobwatt.db").returncode == 0
    keep_tokens(server, place)
    shutil.rmtree(server.data)
    return version


def postgres(server, place):
    engine = engines.shared("postgres")
    engine.run("CREATE SCHEMA kept AUTHORIZATION jobwatt")
    server.database, server.curves = engine.url(schema="kept"), None
    fill(server)
    version = server.rows("SELECT version FROM jobwatt_state")[0]["version"]
    dump = subprocess.run([engine.programs / "pg_dump", "-n", "kept", engine.url("admin")],
                          capture_output=True, encoding="utf-8", check=True).stdout
    place.mkdir()
    # Without comments, and the commands for psql itself that only its later releases know.
    (place / "dump.sql").write_text("".join(
        line for line in dump.splitlines(True)
        if not line.startswith(("\n", "--", "\\restrict", "\\unrestrict"))), "utf-8")
    keep_tokens(server, place)
    engine.run("DROP SCHEMA kept CASCADE")
    shutil.rmtree(server.data)
    return version
