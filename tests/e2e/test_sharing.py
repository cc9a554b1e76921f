"""The command's share of a node, against values worked out from the accounting rule.

The node has 32 CPUs in two sockets of 100 W each. A job that sleeps is charged only idle power.
"""

import os
import sys

import pytest
from pytest import approx

import captures
import gpus
from gpus import balanced
from node import Node
from recordings import write_run

W = 1_000_000
SLEEP = ["--", "sleep", "0.3"]
QUARTER = {"SLURM_JOB_ID": "7", "SLURM_CPUS_ON_NODE": "8"}
JOB = "/system.slice/slurmstepd.scope/job_7"


@pytest.fixture
def measure(jobwatt):
    jobwatt.env.update(gpus.nvidia(jobwatt.folder, jobwatt.build, []))  # hides the real GPUs
    return lambda node, *arguments, **env: balanced(jobwatt.measure(node, *arguments, env=env))


@pytest.fixture
def busy(tmp_path):
    def make(busy_cpus, cpus=32):
        node = Node(tmp_path / "node", cpus, busy_cpus)
        for socket in range(2):
            node.hwmon(socket, "amd_hsmp_hwmon", power1_input=100 * W)
        return node
    return make


def power(report, key="own_energy_j"):
    return report[key] / report["runtime_s"]


def near(watts):
    """Starting `sleep` takes a little CPU time, which is charged too."""
    return approx(watts, abs=1.5)


def test_idle_power_goes_by_allocation(measure, busy):
    report = measure(busy(16), "--idle-power", 40, *SLEEP, **QUARTER)
    host = report["hosts"][0]
    assert (host["shared"], host["allocated_cpus"], host["cpu_idle_power_w"]) == (
        "allocation", 8, approx(80))
    assert power(report) == near(80 / 4)
    assert report["facility_energy_j"] == approx(report["own_energy_j"])
    assert report["energy_j"]["total"] / report["runtime_s"] == approx(200, rel=1e-3)
    assert "Slurm gave the job 8 of the node's 32 CPUs" in report["text"]


@pytest.mark.parametrize("first, second, cause", [
    (dict(own=0.2), dict(own=0.2),
     "on 2 of the job's 2 nodes, other processes took some of the CPUs,"),
    (dict(allocated=2), dict(own=0.9),
     "on 1 of the job's 2 nodes, it was given only some of the CPUs,"),
    (dict(allocated=2), dict(own=0.2), "some of the CPUs or other processes took some,"),
])
def test_several_hosts_are_said_to_be_shared_for_the_true_reason(jobwatt, first, second, cause):
    run = write_run(jobwatt, "run", dict(host="a", **first), dict(host="b", **second), busy=0.9)
    assert cause in " ".join(jobwatt("report", run).stdout.split())


def test_power_above_idle_goes_by_cpu_time(measure, busy):
    report = measure(busy(4), "--idle-power", 40, "--period", 0.1, "--", sys.executable, "-ISc",
                     "import time\nwhile time.process_time() < 0.8: pass", **QUARTER)
    # Each of the four busy CPUs accounts for (200 - 80) / 4 W.
    assert report["own_energy_j"] - 20 * report["runtime_s"] == approx(30 * 0.8, rel=0.15)


def test_idle_power_is_estimated_on_a_node_that_is_never_quiet(measure, busy):
    report = measure(busy(16), *SLEEP, **QUARTER)
    idle = 200 * 0.21 / (0.21 + 0.79 * 0.5)
    assert report["hosts"][0]["cpu_idle_power_w"] == approx(idle, rel=0.01)
    assert power(report) == near(idle / 4) and "an estimate" in " ".join(report["text"].split())


@pytest.mark.parametrize("memory, part", [
    ({}, 1 / 4), ({"SLURM_MEM_PER_NODE": "32768"}, 1 / 2), ({"SLURM_MEM_PER_CPU": "1024"}, 1 / 8),
])
def test_each_component_on_a_quiet_node(measure, jobwatt, busy, memory, part):
    node = busy(0)
    node.rapl("0:0", "dram", 40)
    node.hwmon(2, "power_meter", power1_average=900 * W)
    card = gpus.nvidia(jobwatt.folder, jobwatt.build, [gpus.Nvidia(util=0)])
    report = measure(node, *SLEEP, **QUARTER, **memory, **card, SLURM_JOB_GPUS="0")
    energy = report["energy_j"]
    assert report["hosts"][0]["cpu_idle_power_w"] == approx(200, rel=1e-3)
    assert report["own_energy_j"] == approx(
        (energy["cpu"] + energy["other"]) / 4 + energy["dram"] * part + energy["gpu"], rel=0.005)


@pytest.mark.parametrize("names, alive, sockets", [
    (["package-0-die-0", "package-0-die-1", "package-1-die-0", "package-1-die-1"], 4, 2),
    (["package-0", "package-1"], 1, 1),
], ids=["dies", "one dead"])
def test_idle_power_is_for_each_measured_socket(measure, node, names, alive, sockets):
    for zone, name in enumerate(names):
        node.rapl(zone, name, 100 if zone < alive else None)
    report = measure(node, "--idle-power", 30, "--", "sleep", 0.4)
    assert report["hosts"][0]["cpu_idle_power_w"] == approx(30 * sockets)


@pytest.mark.parametrize("options, job, overhead", [([], 20, 25), (["--whole-node"], 200, 100)])
def test_the_overhead_is_shared_like_the_node(measure, busy, options, job, overhead):
    report = measure(busy(16), "--idle-power", 40, "--overhead", 100, "--pue", 1.2, *options,
                     *SLEEP, **QUARTER)
    assert power(report, "facility_energy_j") == near(1.2 * (job + overhead))
    assert power(report) == near(20)


@pytest.mark.parametrize("cgroup, files, stated, held", [
    (f"0::{JOB}/step_0/user/task_0", {f"{JOB}/cpuset.cpus.effective": "0-3,16-19"}, None, 8),
    (f"0::{JOB}", {f"{JOB}/cpuset.cpus.effective": "0-3,16-19"}, 4, 8),
    (f"0::{JOB}", {f"{JOB}/cpuset.cpus.effective": "0-31", f"{JOB}/cpuset.cpus": ""}, 16, 16),
    (f"0::{JOB}", {f"{JOB}/cpuset.cpus.effective": "0-31", f"{JOB}/cpuset.cpus": "0-31"}, 16, 32),
    (f"0::{JOB}", {"/cpuset.cpus.effective": "0-29"}, 2, 2),
    ("5:memory:/other\n3:cpuset:/slurm/uid_1/job_7\n0::/",
     {"/cpuset/slurm/uid_1/job_7/cpuset.effective_cpus": "4-9"}, None, 6),
], ids=["v2", "threads", "unconfined", "all cores with their threads", "all jobs' set", "v1"])
def test_the_allocation_by_cpuset(measure, busy, cgroup, files, stated, held):
    node = busy(0)
    node.write(node.proc / "self/cgroup", cgroup)
    for name, cpus in files.items():
        node.write(node.sys / f"fs/cgroup{name}", cpus)
    variables = {"SLURM_CPUS_ON_NODE": str(stated)} if stated else {}
    report = measure(node, "--", "sleep", 0.15, SLURM_JOB_ID="7", **variables)
    assert report["hosts"][0]["allocated_cpus"] == held
    assert power(report, "facility_energy_j") == near(200 * held / 32)


@pytest.mark.parametrize("step, held", [("batch", 2), ("1", 1)])
def test_a_capture_of_slurms_cgroups(measure, busy, step, held):
    node = busy(0, cpus=2)
    captures.unpack("slurm/cgroup-v2.tar.gz", "cgroup-v2/tree", node.sys / "fs/cgroup")
    node.write(node.proc / "self/cgroup",
               f"0::/system.slice/n1_slurmstepd.scope/job_1/step_{step}/user/task_0")
    report = measure(node, "--", "sleep", 0.15, SLURM_JOB_ID="1")
    assert report["hosts"][0]["allocated_cpus"] == held
    assert power(report, "facility_energy_j") == near(100 * held)


@pytest.mark.parametrize("others, variables, shared", [
    (1, {}, None), (3, {}, "others"), (16, {**QUARTER, "SLURM_CPUS_ON_NODE": "32"}, None),
], ids=["under 5%", "over 5%", "the whole node is allocated"])
def test_other_processes(measure, busy, others, variables, shared):
    report = measure(busy(others), "--idle-power", 90, *SLEEP, **variables)
    host = report["hosts"][0]
    assert (host["shared"], host["others_cpu_pct"]) == (shared, approx(100 * others / 32, abs=0.5))
    assert power(report, "facility_energy_j") == near(0 if shared else 200)
    assert ("other processes took" in report["text"]) == bool(shared)


def test_a_job_whose_allocation_is_unknown_goes_by_what_others_used(measure, busy):
    if len(os.sched_getaffinity(0)) < os.cpu_count():
        pytest.skip("the tests' CPU affinity would pass for an allocation")
    report = measure(busy(3), "--idle-power", 90, *SLEEP, OAR_JOB_ID="7")
    assert report["hosts"][0]["shared"] == "others"
    assert power(report, "facility_energy_j") == near(0)


@pytest.mark.parametrize("hosts, held", [
    ("n1 8", 8), ("n10 2 n1.cluster 4 n2 16", 4), (" n2 16  n1 64 ", 32)])
def test_the_allocation_by_lsfs_slots(measure, busy, hosts, held):
    report = measure(busy(0), *SLEEP, LSB_JOBID="7", LSB_MCPU_HOSTS=hosts, LSB_DJOB_NUMPROC="22")
    assert report["hosts"][0]["allocated_cpus"] == held
    assert power(report, "facility_energy_j") == near(200 * held / 32)


def test_outside_a_scheduler_the_command_holds_what_it_uses(measure, busy):
    report = measure(busy(8), "--idle-power", 40, "--period", 0.1, "--", sys.executable, "-ISc",
                     "import time\nwhile time.process_time() < 0.8: pass")
    assert report["facility_energy_j"] == approx(0.8 * (80 / 32 + 120 / 8), rel=0.15)
