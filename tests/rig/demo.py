#!/usr/bin/env python3
"""Runs a server with simulated history, and agents on simulated nodes, until it is interrupted."""

import argparse
import contextlib
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import demo_history
import gpus
import nics
from agent import SCOPE, Agent, cgroup, put
from demo_job import CLUSTER, SACCT_HEADER
from node import Node, stat_text
from servers import Server
from sizes import GIB
from waiting import until

ADVICE = """
Everything here is simulated: the cluster, its users, its jobs and the carbon file.
Open the dashboards with one of these links. Each works once, within an hour.

  As the user u1001:  {user_link}
  As an admin:        {admin_link}

Job 8001 is profiled, 8002 ran on a thousand nodes, 8004 had a failed sensor, and 9001 runs now.
In another terminal, as the user u1001:

  export PATH={bin}:$PATH
  export JOBWATT_SERVER={url} JOBWATT_TOKEN_FILE={data}/u1001.token

  jobwatt jobs --from now-7days
  jobwatt job 8001                    # one that has ended
  jobwatt job 9001 --watch            # one that runs now
  jobwatt top
  jobwatt web                         # a new link
  jobwatt usage --accounts abc@a100 --by user
  jobwatt usage --by month --provider country
  jobwatt audit --token-file {data}/admin.token

The API is described at {url}/api/v1/openapi.json
Ctrl-C ends the demo."""


class LiveNode:
    """Has two GPUs, and one job that holds the first and half of the CPUs."""

    def __init__(self, build, folder, env, number):
        self.node, self.number, self.energy_j, self.busy_s = Node(folder, cpus=32), number, 0, 0
        self.meter, self.group = (self.node.rapl("0", "package-0", start=1),
                                  f"{SCOPE}/job_900{number}")
        cards = [gpus.Nvidia(watts=330.0 - 70 * number, util=110 - 20 * number,
                             mem_used=17 * number * GIB, name="Simulated GPU"),
                 gpus.Nvidia(watts=55.0, util=0, mem_used=0, name="Simulated GPU")]
        nics.interface(self.node, "eth0")
        env = {**env, **gpus.nvidia(folder, build, cards)}
        self.agent = Agent(SimpleNamespace(build=build, folder=folder, env=env), self.node)
        self.began = self.last = None

    def start(self, server):
        cgroup(self.node, f"{SCOPE}/system", 0)
        put(self.node.proc / "net/dev", nics.net_dev(eth0=0))
        self.agent.start("--host", f"live{self.number}", "--cluster", CLUSTER, "--period", 2,
                         "--push-period", 5, *server.flags("agent"))
        self.began = self.last = time.monotonic()
        self.advance()
        self.agent.hook("job-start", f"900{self.number}", SLURM_JOB_GPUS=0,
                        SLURM_JOB_USER=f"u100{self.number}", SLURM_JOB_UID=1000 + self.number,
                        SLURM_JOB_ACCOUNT="abc@a100", SLURM_JOB_PARTITION="a100",
                        SLURM_JOB_NAME="simulated-live")

    def advance(self):
        now = time.monotonic()
        load, seconds, self.last = (0.6 + 0.4 * math.sin(now / 40 + self.number), now - self.last,
                                    now)
        self.energy_j += (80 + 130 * load) * seconds
        self.busy_s += 16 * load * seconds
        put(self.node.proc / "net/dev", nics.net_dev(eth0=round(self.busy_s * 3e6)))
        put(self.meter, 1 + round(self.energy_j * 1e6) % 262143328850)
        put(self.node.proc / "stat",
            stat_text(32, self.busy_s / (now - self.began), now - self.began))
        for group in self.group, f"{self.group}/step_batch":
            cgroup(self.node, group, self.busy_s, cpuset_cpus="0-15", memory_max=32 * GIB,
                   memory_current=round((2 + 4 * load) * GIB))


def fill(server, from_s, to_s):
    jobs = demo_history.ordinary_jobs(from_s, to_s) + demo_history.special_jobs(from_s, to_s)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(server.push, demo_history.messages(jobs, to_s)))
    server.import_sacct("\n".join([SACCT_HEADER, *(job.sacct() for job in jobs), ""]))
    server.members(*((account, user, user == users[0])
                     for account, users in demo_history.ACCOUNTS.items() for user in users))


def sign_in_link(build, server, who):
    command = [build / "bin/jobwatt", "web", "--valid", "3600", *server.flags(who)]
    done = subprocess.run(command, env=server.env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def run(options, folder, stack):
    build, now_s = Path(options.build).resolve(), int(time.time())
    from_s = (now_s - round(options.days * 86400)) // 900 * 900
    env = {name: value for name, value in os.environ.items() if not name.startswith("JOBWATT_")}
    env["XDG_CONFIG_HOME"] = str(folder)
    (folder / "carbon.csv").write_text(demo_history.carbon_csv(from_s, now_s + 7 * 86400))
    server = Server(build, folder, env)
    server.url = f"http://{options.listen}"
    stack.callback(server.stop)
    server.start("--cluster", CLUSTER, "--pue", 1.2, "--price", 0.18, "--currency", "EUR",
                 "--country", "FR", "--carbon-intensity", 60,
                 "--carbon-file", folder / "carbon.csv", "--advice-period", 2)
    print(f"Simulating {options.days:g} days of jobs...", flush=True)
    fill(server, from_s, now_s // 900 * 900)
    nodes = [LiveNode(build, folder / f"live{number}", env, number) for number in (1, 2, 3)]
    for node in nodes:
        stack.callback(node.agent.stop)
        node.start(server)
    server.token("u1001")

    def has_pushed():
        for node in nodes:
            node.advance()
        return server.ask("jobs/9001", "u1001")[0] == 200

    until(has_pushed, "the first push")
    user_link, admin_link = (sign_in_link(build, server, who) for who in ("u1001", "admin"))
    places = {"bin": build / "bin", "url": server.url, "data": server.data}
    print(ADVICE.format(user_link=user_link, admin_link=admin_link, **places), flush=True)
    while True:
        time.sleep(0.2)
        for node in nodes:
            node.advance()


def main():
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__)
    parser.add_argument("build", help=argparse.SUPPRESS)
    parser.add_argument("--listen", default="127.0.0.1:0", metavar="ADDR:PORT",
                        help="by default a free port")
    parser.add_argument("--days", type=float, default=90, help="of history [90]")
    parser.add_argument("--folder", type=Path,
                        help="a new folder to keep it all in; by default a temporary one")
    options = parser.parse_args()
    signal.signal(signal.SIGINT, lambda *_: sys.exit(0))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with contextlib.ExitStack() as stack:
        if options.folder:
            options.folder.mkdir(parents=True)
        folder = options.folder or Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="jobwatt-demo-")))
        run(options, folder.resolve(), stack)


if __name__ == "__main__":
    main()
