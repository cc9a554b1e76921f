import shutil
from types import SimpleNamespace

import pytest

import gpus
from agent import SCOPE, Agent, Ingest, cgroup, put
from node import START_UJ, Node, stat_text


@pytest.fixture(name="agent")
def agent_fixture(jobwatt, node):
    agent = Agent(jobwatt, node)
    if not (jobwatt.build / "bin/jobwatt-agent").exists():
        pytest.skip("the agent was left out of the build")
    jobwatt.env.update(
        gpus.nvidia(jobwatt.folder, jobwatt.build, [], init_error=gpus.DRIVER_NOT_LOADED))
    yield agent
    agent.stop()


@pytest.fixture(name="ingest")
def ingest_fixture():
    with Ingest() as ingest:
        yield ingest
        ingest.shutdown()


class Machine:
    """Its meter moves only when told to, so the truth is known to the microjoule."""

    def __init__(self, jobwatt, name, *flags):
        folder = jobwatt.folder / name
        self.node, self.name, self.used_uj, self.busy_s = Node(folder), name, 0, 0
        self.meter = self.node.rapl("0", "package-0")
        cgroup(self.node, f"{SCOPE}/system", 0)
        self.agent = Agent(SimpleNamespace(build=jobwatt.build, folder=folder, env=jobwatt.env),
                           self.node)
        self.flags = ["--host", name, "--push-period", 0.2, "--no-model", *flags]

    def begin(self, number):
        self.job, self.job_s = number, 0
        cgroup(self.node, f"{SCOPE}/job_{number}", 0, cpuset_cpus="0-3")
        self.agent.hook("job-start", number, SLURM_JOB_USER="u1001", SLURM_JOB_ACCOUNT="abc")

    def burn(self, uj, in_job=True):
        with self.agent.paused():
            self.used_uj += uj
            put(self.meter, START_UJ + self.used_uj)
            if in_job:
                self.busy_s, self.job_s = self.busy_s + 1, self.job_s + 1
                put(self.node.proc / "stat", stat_text(4, 1, self.busy_s))
                cgroup(self.node, f"{SCOPE}/job_{self.job}", self.job_s)

    def end(self):
        self.agent.hook("job-end", self.job)
        shutil.rmtree(self.node.sys / f"fs/cgroup/{SCOPE}/job_{self.job}")


@pytest.fixture(name="machines")
def machines_fixture(jobwatt):
    if not (jobwatt.build / "bin/jobwatt-agent").exists():
        pytest.skip("jobwatt-agent was left out of the build")
    machines = []
    yield machines
    for machine in machines:
        machine.agent.stop()
