"""A real Slurm with jobwatt's plugin, on two simulated nodes with agents, and a server.

n1 has NVIDIA's GPUs and n2 AMD's. Each has four CPUs, which draw 100 W together whatever they do.
"""

import contextlib
import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

import gpus
from agent import Agent
from commands import program, write_script
from node import Node
from servers import Server
from sizes import GIB
from waiting import until

CPU_WATTS = 100
# By Slurm's index.
WATTS = {"n1": [100.0, 170.0, 290.0, 500.0], "n2": [130.0, 220.0, 370.0, 630.0]}
UTIL = {"n1": [90, 70, 50, 30], "n2": [80, 60, 40, 20]}
MEMORY = {
    "n1": [10 * GIB, 20 * GIB, 30 * GIB, 40 * GIB],
    "n2": [5 * GIB, 15 * GIB, 25 * GIB, 45 * GIB],
}
SLURM_PLUGINS = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", "slurm-wlm")
AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]


def skip_without_slurm():
    """For whatever runs slurm_cluster.sh."""
    if os.geteuid() != 0:
        pytest.skip("a private Slurm needs root")
    if not all(map(program, ["slurmd", "slurmctld", "srun", "munged", "ip"])):
        pytest.skip("needs slurmd, slurmctld, srun, munge and ip")
    spaces = ["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*spaces, "test", "-d", "/sys/fs/cgroup"], capture_output=True).returncode:
        pytest.skip("a private Slurm needs namespaces of its own, and /sys")


def skip_unless_possible(build):
    skip_without_slurm()
    if not all(map(program, ["slurmdbd", "mariadbd"])):
        pytest.skip("needs slurmdbd and MariaDB")
    if not all((build / name).exists()
               for name in ["lib/slurm/acct_gather_energy_jobwatt.so", "bin/jobwatt-server"]):
        pytest.skip("Slurm's plugin or the server was left out of the build")
    if "JOBWATT_SANITIZE:STRING=\n" not in (build / "CMakeCache.txt").read_text():
        pytest.skip("Slurm cannot load a plugin that was built with sanitizers")


def wait_for(look, what):
    """As until, for what Slurm may take long over."""
    return until(look, what, seconds=180, pause_s=0.2)


class Site:
    def __init__(self, folder, build):
        self.folder, self.build, self.agents = folder, build, {}
        self.env = {"PATH": os.environ["PATH"] + ":/usr/sbin", "HOME": str(folder), "TZ": "UTC",
                    "SLURM_CONF": str(folder / "slurm.conf")}
        self.server = Server(build, folder, self.env)
        self.work = folder / "work"
        self.work.mkdir()
        self.work.chmod(0o777)
        # Laid out as installed, so that the plugin has to find the agent from its own place.
        shutil.copytree(build / "lib/slurm", folder / "a prefix/lib/jobwatt/slurm")
        (folder / "a prefix/bin").symlink_to(build / "bin")
        (folder / "plugins").symlink_to("a prefix/lib/jobwatt/slurm")
        for name in WATTS:
            self.add_node(name)
        self.set_nvidia(on=True)
        self.set_amd(0, on=False)
        self.plugstack()
        self.configure()

    def add_node(self, name):
        home = self.folder / name
        node = Node(home)
        node.hwmon(0, "amd_hsmp_hwmon", power1_input=CPU_WATTS * 10**6)
        (home / "run").mkdir()
        variables = {
            **gpus.nvidia(home, self.build, [], init_error=gpus.DRIVER_NOT_LOADED),
            "JOBWATT_SYSFS": node.sys,
            "JOBWATT_PROCFS": node.proc,
            "JOBWATT_DEVFS": node.dev,
        }
        (self.folder / f"{name}.sh").write_text(f"mount --bind {home}/run /run\n" + "".join(
            f"export {key}={shlex.quote(str(value))}\n" for key, value in variables.items()))
        env = {**self.env, **{key: str(value) for key, value in variables.items()}}
        self.agents[name] = Agent(SimpleNamespace(build=self.build, folder=home, env=env), node)
        self.agents[name].socket = Path("run/jobwatt/agent.sock")

    def set_nvidia(self, on):
        """Gives the time of the change. The stand-in's first card is the last in gres.conf."""
        cards = [gpus.Nvidia(watts=watts * on, util=util, mem_used=memory)
                 for watts, util, memory in zip(WATTS["n1"], UTIL["n1"], MEMORY["n1"])][::-1]
        gpus.nvidia(self.folder / "next", self.build, cards)
        (self.folder / "next/nvml").rename(self.folder / "n1/nvml")
        return (self.folder / "n1/nvml").stat().st_mtime

    def set_amd(self, seconds, on):
        gpus.amd(self.folder / "n2/sys",
                 [gpus.Amd(watts=watts * on, counter_watts=watts, util=util, mem_used=memory)
                  for watts, util, memory in zip(WATTS["n2"], UTIL["n2"], MEMORY["n2"])], seconds)

    def plugstack(self, *arguments):
        """Each step reads it anew."""
        (self.folder / "plugstack.conf").write_text(
            f"optional {self.folder}/plugins/acct_gather_energy_jobwatt.so "
            f"{' '.join(arguments)}\n")

    def start_agent(self, name):
        """All the CPUs' power counts as idle power, which is shared by allocation."""
        self.agents[name].start("--host", name, "--server", self.server.url,
                                "--token-file", self.server.data / "agent.token",
                                "--idle-power", 2000, "--no-model", "--period", 1,
                                "--push-period", 2, "--cluster", "test")

    def configure(self, energy="acct_gather_energy/jobwatt"):
        has_hdf5 = (SLURM_PLUGINS / "acct_gather_profile_hdf5.so").exists()
        has_tres = (self.folder / "plugins/acct_gather_interconnect_jobwatt.so").exists()
        (self.folder / "acct_gather.conf").write_text(f"ProfileHDF5Dir={self.work}\n" * has_hdf5)
        (self.folder / "more.conf").write_text("\n".join([
            f"PluginDir={SLURM_PLUGINS}:{self.folder}/plugins",
            f"AcctGatherEnergyType={energy}",
            "AcctGatherNodeFreq=2",
            "JobAcctGatherFrequency=task=1,energy=1",
            "PrologFlags=Contain",
            "AcctGatherInterconnectType=acct_gather_interconnect/jobwatt" * has_tres,
            "AcctGatherProfileType=acct_gather_profile/hdf5" * has_hdf5,
            "MessageTimeout=60", ""]))

    def start(self, stack):
        self.cluster = stack.enter_context(
            subprocess.Popen(["sh", Path(__file__).with_name("slurm_cluster.sh"), self.folder, "sh",
                              "-c", "echo ready; read -r _"], env={**self.env, "ACCOUNTING": "1"},
                             text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        spaces = f"/proc/{self.cluster.pid}/ns"
        self.inside = ["nsenter", f"--net={spaces}/net", f"--uts={spaces}/uts"]
        assert self.cluster.stdout.readline() == "ready\n"
        for name in "sacct", "sacctmgr":
            write_script(self.folder / name, f'exec {shlex.join(self.inside)} {name} "$@"')
        stack.callback(self.server.stop)
        self.server.start("--slurm", "--slurm-comment", "--slurm-period", 1,
                          "--slurm-history", 0.01, "--sacct", self.folder / "sacct",
                          "--sacctmgr", self.folder / "sacctmgr", "--pue", 1.5,
                          "--carbon-intensity", 400, "--price", 0.3)
        for name, agent in self.agents.items():
            stack.callback(agent.stop)
            self.start_agent(name)

    def run(self, *command, check=True):
        done = subprocess.run([*self.inside, *map(str, command)], cwd=self.work, env=self.env,
                              capture_output=True, text=True, timeout=180)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout if check else done

    def submit(self, script, *flags):
        """As an ordinary user. In the script, `hold` waits for this site's `release`."""
        hold = "touch held.$SLURM_JOB_ID; until [ -e go.$SLURM_JOB_ID ]; do sleep 0.1; done"
        return self.run(*AS_NOBODY, "sbatch", "--parsable", "-o", "%j.out", *flags,
                        "--wrap", f"hold() {{ {hold}; }}; {script}").strip()

    def await_hold(self, *jobs):
        wait_for(lambda: all((self.work / f"held.{job}").exists() for job in jobs), "the start")

    def release(self, *jobs):
        for job in jobs:
            (self.work / f"go.{job}").touch()

    def output(self, job):
        return (self.work / f"{job}.out").read_text()

    def log(self, node):
        return (self.folder / f"{node}.log").read_text()

    def table(self, command, job, fields, *flags):
        """A row for the job, under "", and for each step."""
        text = self.run(*AS_NOBODY, command, "-j", job, "-nP", "--noconvert", *flags,
                        "-o", "JobID," + fields)
        return {cells[0].partition(".")[2]: dict(zip(fields.split(","), cells[1:]))
                for cells in (line.split("|") for line in text.splitlines())}

    def finished(self, job):
        """sacct's rows, once all have ended, each with its energy as "joules"."""

        def look():
            rows = self.table("sacct", job, "State,ConsumedEnergyRaw,TRESUsageInMax,TRESUsageInAve")
            ended = all(row["State"] not in ("RUNNING", "PENDING") for row in rows.values())
            told = all(row["TRESUsageInAve"] for step, row in rows.items() if step)
            return ended and told and {"batch", "extern"} <= rows.keys() and rows

        return {step: {**row, "joules": int(row["ConsumedEnergyRaw"] or -1)}
                for step, row in wait_for(look, f"the end of job {job}").items()}

    def reported(self, job, hosts=1):
        """What the server has of a job, once every agent has told of its end."""

        def look():
            status, answer = self.server.ask(f"jobs/{job}")
            return status == 200 and answer["end"] and len(answer["hosts"]) == hosts and answer

        for agent in self.agents.values():
            until(lambda: not agent.process or not agent.tick()("agent_unsent_messages"))
        return wait_for(look, f"the report of job {job}")


@contextlib.contextmanager
def site_in_folder(build):
    """Not yet started. pytest's own folders are closed to other users, and long for sockets."""
    skip_unless_possible(build)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        os.chmod(folder, 0o755)
        yield Site(Path(folder), build), stack
