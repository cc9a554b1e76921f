"""How the agent finds jobs, and what it gives each of them."""

import os
import shutil
import subprocess
import time

import pytest
from pytest import approx

import captures
import gpus
from agent import SCOPE, cgroup, merge, process, put, total
from node import START_UJ, stat_text
from sizes import GIB
from waiting import until


@pytest.mark.parametrize("scope", [SCOPE, "system.slice/node1_slurmstepd.scope",
                                   "system.slice/docker-1f.scope/hpc.slice/slurmstepd.scope"])
def test_version_2(agent, node, scope):
    cgroup(node, f"{scope}/system", 9)
    agent.start()
    with agent.paused():
        cgroup(node, f"{scope}/job_7", 1.5, cpuset_cpus="0,2", memory_current=5000,
               memory_peak=9000,
               io_stat="8:0 rbytes=10 wbytes=1 dbytes=7\n8:16 rbytes=20 wbytes=2 dbytes=7",
               io_pressure="some avg10=0.00 total=250000\nfull avg10=0.00 total=1")
        cgroup(node, f"{scope}/job_x", 1)
    metrics = agent.metrics()
    assert [labels["job_id"] for labels, _ in metrics.select("job_running")] == ["7"]
    assert [metrics(f"job_{name}") for name in ("cpu_seconds_total", "cpus", "memory_bytes",
                                                "memory_peak_bytes")] == [1.5, 2, 5000, 9000]
    assert [metrics("job_io_bytes_total", direction=way) for way in ("read", "write")] == [30, 3]
    assert metrics.select("job_pressure_seconds_total") == [
        ({"job_id": "7", "resource": "io"}, 0.25)]
    shutil.rmtree(node.sys / f"fs/cgroup/{scope}/job_7")
    until(lambda: agent.metrics()("job_running") == 0, "its end, with no tick due")


@pytest.mark.parametrize("top", ["slurm", "slurm_node1"])
def test_version_1(agent, node, top):
    agent.start()
    with agent.paused():
        job = f"{top}/uid_1234/job_8"
        cgroup(node, f"cpu,cpuacct/{job}", cpuacct_usage=2_500_000_000)
        cgroup(node, f"cpu,cpuacct/{job}/step_0", cpuacct_usage=2_000_000_000)
        cgroup(node, f"memory/{job}", memory_usage_in_bytes=70, memory_max_usage_in_bytes=90,
               memory_limit_in_bytes=9223372036854771712)
        cgroup(node, f"cpuset/{job}", cpuset_cpus="1-3")
    [job] = merge(agent.spooled())[1]
    assert (job["id"], job["uid"], job["cpus"], job.get("mem")) == ("8", 1234, 3, None)
    assert total(job["quarters"], "cpu_ns") == 2_500_000_000
    assert {row["mem_peak"] for row in job["quarters"].values()} == {90}
    assert sum(total(row["steps"], "cpu_ns") for row in job["quarters"].values()) == 2_000_000_000


def test_a_sluid_gets_its_id_from_slurmstepd_not_from_the_user(agent, node):
    job = f"{SCOPE}/s5K1KKYAYG5D00"
    cgroup(node, job, 3)
    process(node, 50, f"{job}/step_0/slurm", 0, "slurmstepd: [4711.0]")
    process(node, 51, f"{job}/step_0/user/task_0", SLURM_JOB_ID=1, SLURM_JOB_UID=5)
    process(node, 52, f"{job}/step_0/user/task_1", SLURM_JOB_ID=4711, SLURM_JOB_UID=5,
            SLURM_JOB_ACCOUNT='a"b\\')
    [(labels, _)] = agent.start().tick().select("job_running")
    assert labels == {"job_id": "4711", "uid": "1000", "user": "", "account": r'a\"b\\',
                      "partition": "", "verified": "no"}


@pytest.mark.parametrize("announced, seconds", [([6], [3]), ([6, 7], [0, 0])])
def test_a_sluid_with_hidden_processes_goes_to_the_only_job_waiting(
        agent, node, announced, seconds):
    cgroup(node, SCOPE, 0)
    agent.start()
    for job in announced:
        agent.hook("job-start", job)
    with agent.paused():
        cgroup(node, f"{SCOPE}/s5K1KKYAYG5D00", 3)
        cgroup(node, SCOPE, 3)
    assert [agent.metrics()("job_cpu_seconds_total", job_id=job) for job in announced] == seconds


def test_other_schedulers(agent, node):
    cgroup(node, "pbs_jobs.service/jobid/12.head", 1)
    cgroup(node, "cpuacct/lsf/alpha/job.13.77.1700", cpuacct_usage=1)
    agent.start("--cgroup-pattern", "pbs_jobs.service/jobid/{job},lsf/*/job.{job}.*")
    assert {labels["job_id"] for labels, _ in agent.tick().select("job_running")} == {
        "12.head", "13"}


def test_a_real_tree(agent, node):
    captures.unpack("slurm/cgroup-v2.tar.gz", "cgroup-v2/tree", node.sys / "fs/cgroup")
    captures.unpack("slurm/cgroup-v2.tar.gz", "cgroup-v2/proc", node.proc)
    metrics = agent.start().tick()
    assert [metrics(f"job_{name}", job_id=1)
            for name in ("cpu_seconds_total", "cpus", "memory_bytes")] == [9.320889, 2, 11653120]
    [job] = merge(agent.spooled())[1]
    assert (job["partial"], job["mem"]) == (True, 400 << 20)
    assert {step["id"] for row in job["quarters"].values() for step in row["steps"]} == {
        "0", "1", "batch", "extern"}


@pytest.mark.parametrize("node_cpu_s, shares, system",
                         [(5, (450, 150), 150), (4 / 1.2, (562.5, 187.5), 0)])
def test_cpu_energy_goes_by_cpu_time(agent, node, node_cpu_s, shares, system):
    rapl = node.rapl("0", "package-0")
    agent.start("--idle-power", 0)
    for job in 1, 2:
        agent.hook("job-start", job)
    with agent.paused():
        cgroup(node, f"{SCOPE}/job_1", 3)
        cgroup(node, f"{SCOPE}/job_2", 1)
        put(node.proc / "stat", stat_text(4, 1, node_cpu_s))
        put(rapl, START_UJ + 750_000_000)
    metrics = agent.metrics()
    assert (metrics.joules(1, "cpu"), metrics.joules(2, "cpu")) == shares
    assert metrics("node_booked_joules_total", to="system") == system
    assert metrics("node_energy_joules_total") == metrics("node_booked_joules_total") == 750
    assert metrics.select("core_energy_joules_total", cpu=0) == [
        ({"cpu": "0", "basis": "divided"}, 750)]


def test_a_short_job_whose_cgroup_was_never_seen(agent, node):
    rapl = node.rapl("0", "package-0")
    cgroup(node, SCOPE, 100)
    agent.start("--idle-power", 0)
    agent.hook("job-start", 5, SLURM_JOB_USER="u1", SLURM_JOB_ACCOUNT="abc",
               SLURM_JOB_RESTART_COUNT=2)
    with agent.paused():
        cgroup(node, SCOPE, 102)
        put(node.proc / "stat", stat_text(4, 1, 2))
        put(rapl, START_UJ + 200_000_000)
    agent.hook("job-end", 5)
    put(rapl, START_UJ + 300_000_000)
    books, [job] = merge(agent.spooled())
    assert (job["user"], job["account"], job["restart"], job["verified"]) == ("u1", "abc", 2, True)
    assert total(job["quarters"], "cpu_ns") == 2_000_000_000 and job["end_ms"] > job["start_ms"]
    assert total(job["quarters"], "energy_uj", 0) == total(books, "jobs_uj", 0) == 200_000_000
    assert total(books, "meter_uj", 0) == 300_000_000


def gpu_parts(agent, jobs):
    """Each job's part of the node's GPU power, which no load on this machine changes."""
    before = agent.tick()
    time.sleep(0.3)
    after = agent.tick()
    node_j = (after("node_energy_joules_total", component="gpu")
              - before("node_energy_joules_total", component="gpu"))
    return [((after.joules(job, "gpu") or 0) - (before.joules(job, "gpu") or 0)) / node_j
            for job in jobs]


def test_gres_conf_names_device_files(agent, node):
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, [gpus.Nvidia()] * 7))
    put(agent.folder / "gres.conf", "NodeName=n[2-9] Name=gpu File=/dev/nvidia6\n"
        "NodeName=n[0-1] Name=gpu Type=a100 File=/dev/nvidia[0-6] # all")
    agent.start().hook("job-start", 1, SLURM_JOB_GPUS=0, SLURM_CONF=agent.folder / "slurm.conf")
    [(labels, _)] = agent.tick().select("job_gpu_energy_joules_total")
    assert labels["uuid"] == gpus.nvidia_uuid(6)


def test_slices_divide_their_card(agent):
    card = gpus.Nvidia(watts=52.7, slices=[gpus.Slice(size) for size in (3, 2, 1, 1)])
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, [card]))
    agent.start()
    for job, held in enumerate(["0", "1,2", gpus.nvidia_uuid(0, 3)], 1):
        agent.hook("job-start", job, SLURM_JOB_GPUS=held)
    assert gpu_parts(agent, [1, 2, 3]) == approx([3 / 7, 3 / 7, 1 / 7], rel=1e-4)


def test_shards_divide_their_card_and_its_memory_goes_by_process(agent, node):
    card = gpus.Nvidia(processes=[gpus.Process(pid, pid * GIB) for pid in (1, 2)])
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, [card]))
    for job, shards in (1, 3), (2, 1):
        process(node, job, f"{SCOPE}/job_{job}/step_batch/user/task_0", SLURM_JOB_ID=job,
                SLURM_JOB_GPUS=0, SLURM_SHARDS_ON_NODE=shards)
    assert gpu_parts(agent.start(), [1, 2]) == approx([0.75, 0.25], rel=1e-4)
    metrics = agent.metrics()
    assert [metrics("job_gpu_memory_peak_bytes", job_id=job) for job in (1, 2)] == [GIB, 2 * GIB]


def test_the_second_die_of_an_mi250x_has_half_its_card(agent, node):
    dies = [gpus.Amd(watts=watts, device_id=0x7408, table=None)
            for watts in (89, 0, 93, 0, 88, 0, 88, 0)]
    gpus.amd(node.sys, dies)
    agent.start().hook("job-start", 1, SLURM_JOB_GPUS=1)
    assert gpu_parts(agent, [1]) == approx([44.5 / 358], rel=1e-4)
    assert agent.metrics()("node_power_watts", component="gpu") == approx(358, rel=1e-3)


def test_a_spike_of_gpu_memory_between_ticks(agent, node):
    def cards(used):
        return [gpus.Nvidia(mem_used=GIB), gpus.Nvidia(mem_used=used * GIB)]
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, cards(2)))
    process(node, 9, f"{SCOPE}/job_3/step_0/user/task_0", SLURM_JOB_ID=3, SLURM_STEP_ID=0,
            SLURM_JOB_GPUS="0,1", SLURM_STEP_GPUS=1, CUDA_VISIBLE_DEVICES=0)
    agent.start().tick()
    story = [gpus.nvidia_change(agent.folder, cards(70)), "sleep 0.5",
             gpus.nvidia_change(agent.folder, cards(2))]
    subprocess.run(";".join(story), shell=True, env=agent.env, check=True)
    [job] = merge(agent.spooled())[1]
    rows = [gpu for row in job["quarters"].values() for gpu in row["gpus"]]
    assert {(row["name"], row["temp_max_c"]) for row in rows} == {("gpu1", 71)}
    assert max(row["mem_peak"] for row in rows) == 70 * GIB
    assert total(rows, "busy_ns") / total(rows, "watched_ns") == approx(0.97)
    steps = [step for row in job["quarters"].values() for step in row["steps"]]
    assert total(steps, "energy_uj", 2) == total(rows, "energy_uj") > 0


def test_an_exclusive_job_holds_every_gpu_and_core(agent, node):
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, [gpus.Nvidia()] * 2))
    rapl = node.rapl("0", "package-0")
    cgroup(node, f"{SCOPE}/job_1", 0, cpuset_cpus="0")
    assert gpu_parts(agent.start("--exclusive"), [1]) == approx([1])
    with agent.paused():
        put(rapl, START_UJ + 80_000_000)
    assert agent.metrics().joules(1, "cpu") == 80


def test_a_job_whose_processes_come_after_its_cgroup_is_asked_again(agent, node):
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, [gpus.Nvidia()]))
    task = f"{SCOPE}/job_4/step_batch/user/task_0"
    staged = cgroup(node, "staged/step_batch/user/task_0").parents[2]
    cgroup(node, SCOPE)
    agent.start()
    staged.rename(node.sys / f"fs/cgroup/{SCOPE}/job_4")
    until(lambda: agent.metrics()("job_running"))
    process(node, 9, task, 1234, SLURM_JOB_ID=4, SLURM_JOB_GPUS=0)
    metrics = until(lambda: (now := agent.metrics()).joules(4, "gpu") and now)
    assert metrics("job_running", uid=1234) == 1
    assert metrics("job_runtime_seconds_total") < 20  # the next tick is due at 25 s


def test_an_epilog_whose_restart_count_is_ahead_ends_the_job(agent):
    agent.start().hook("job-start", 1, SLURM_JOB_RESTART_COUNT=1)
    agent.hook("job-end", 1, SLURM_JOB_RESTART_COUNT=0)
    assert agent.metrics()("job_running") == 1
    agent.hook("job-end", 1, SLURM_JOB_RESTART_COUNT=2)
    assert agent.metrics()("job_running") == 0


@pytest.mark.parametrize("text", ["usage_usec nine", "", f"usage_usec {1 << 53}"])
def test_an_odd_cgroup_costs_only_itself(agent, node, text):
    rapl = node.rapl("0", "package-0")
    cgroup(node, SCOPE, 0)
    agent.start("--idle-power", 0)
    for job in 1, 2:
        agent.hook("job-start", job)
    with agent.paused():
        cgroup(node, f"{SCOPE}/job_1", 3)
        odd = cgroup(node, f"{SCOPE}/job_2", cpu_stat=text, memory_current=1 << 62,
                     cpuset_cpus="9-x", io_stat="\0")
        os.mkfifo(odd / "memory.stat")
        cgroup(node, SCOPE, 4)
        put(node.proc / "stat", stat_text(4, 1, 4))
        put(rapl, START_UJ + 400_000_000)
    for _ in range(5):
        metrics = agent.tick()
    assert [metrics.joules(job, "cpu") for job in (1, 2)] == [300, 100]
    assert metrics("job_memory_peak_bytes") is None
    assert agent.said().count("job_2 gives no usable CPU time") == 1


@pytest.mark.parametrize("first, second", [(70, 2), (2, 70)])
def test_a_gpu_that_changes_hands_between_ticks_keeps_the_peaks_apart(agent, node, first, second):
    def begin(job):
        process(node, job, f"{SCOPE}/job_{job}/step_batch/user/task_0", SLURM_JOB_ID=job,
                SLURM_JOB_GPUS=0)
    agent.env.update(
        gpus.nvidia(agent.folder, agent.jobwatt.build, [gpus.Nvidia(mem_used=first * GIB)]))
    begin(1)
    with agent.start().paused():
        shutil.rmtree(node.sys / f"fs/cgroup/{SCOPE}/job_1")
        begin(2)
        change = gpus.nvidia_change(agent.folder, [gpus.Nvidia(mem_used=second * GIB)])
        subprocess.run(f"{change}; sleep 0.2", shell=True, env=agent.env, check=True)
    metrics = agent.tick()
    assert [metrics("job_gpu_memory_peak_bytes", job_id=job) for job in (1, 2)] == [
        first * GIB, second * GIB]
