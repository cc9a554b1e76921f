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


def test_version_1_counts_nothing_twice_after_a_restart(agent, node):
    """Slurm makes the freezer's folders first, so the agent may know a group by those."""
    job = "slurm/uid_1234/job_8"
    for hierarchy in "cpu,cpuacct", "freezer":
        cgroup(node, hierarchy)
    agent.start()
    with agent.paused():
        cgroup(node, f"freezer/{job}/step_0")
    with agent.paused():
        for path in "slurm", job, f"{job}/step_0":
            cgroup(node, f"cpu,cpuacct/{path}", cpuacct_usage=3_000_000_000)
    agent.stop()
    for path in "slurm", job, f"{job}/step_0":
        cgroup(node, f"cpu,cpuacct/{path}", cpuacct_usage=4_000_000_000)
    assert agent.start().tick()("job_cpu_seconds_total") == 4
    [job] = merge(agent.spooled())[1]
    assert sum(total(row["steps"], "cpu_ns") for row in job["quarters"].values()) == 4_000_000_000


def test_version_1_groups_that_are_made_again_between_ticks(agent, node):
    """Under AddressSanitizer, this shows a step that outlives its job's group."""
    def make(hierarchy, **files):
        for path in "job_8", "job_8/step_batch":
            cgroup(node, f"{hierarchy}/slurm/uid_1/{path}", **files)
    for hierarchy in "cpuacct", "freezer":
        cgroup(node, hierarchy)
    agent.start().hook("job-start", 8)
    with agent.paused():
        make("freezer")
    with agent.paused():
        make("cpuacct", cpuacct_usage=3_000_000_000)
    with agent.paused():
        for hierarchy in "cpuacct", "freezer":
            (node.sys / f"fs/cgroup/{hierarchy}/slurm/uid_1").rename(agent.folder / hierarchy)
        make("freezer")
        make("cpuacct", cpuacct_usage=1_000_000_000)
    [job] = merge(agent.spooled())[1]
    assert total(job["quarters"], "cpu_ns") == 4_000_000_000
    assert sum(total(row["steps"], "cpu_ns") for row in job["quarters"].values()) == 4_000_000_000


@pytest.mark.parametrize("effective, cpus", [("0-2", 1), ("0-1", 2)])
def test_cpus_inherited_from_the_scheduler_are_not_the_jobs(agent, node, effective, cpus):
    cgroup(node, SCOPE, **{"cpuset_cpus.effective": "0-2"})
    agent.start().hook("job-start", 1, SLURM_JOB_CPUS_PER_NODE=1)
    with agent.paused():
        cgroup(node, f"{SCOPE}/job_1", 1, **{"cpuset_cpus.effective": effective})
    assert agent.metrics()("job_cpus") == cpus


def test_a_job_with_no_prolog_and_all_the_schedulers_cpus_holds_those(agent, node):
    inherited = {"cpuset_cpus.effective": "0-2"}
    cgroup(node, SCOPE, **inherited)
    cgroup(node, f"{SCOPE}/job_1", 0, **inherited)
    process(node, 9, f"{SCOPE}/job_1/step_batch/user/task_0", SLURM_JOB_ID=1, SLURM_CPUS_ON_NODE=3)
    assert agent.start().tick()("job_cpus") == 3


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


def show_hidden(node, *groups):
    """Each group is a CPU time and a set of CPUs. Together they draw 100 J for each second."""
    seconds = sum(cpu_s for cpu_s, _ in groups)
    for number, (cpu_s, cpus) in enumerate(groups):
        cgroup(node, f"{SCOPE}/s5K1KKYAYG5D0{number}", cpu_s, cpuset_cpus=cpus)
    cgroup(node, SCOPE, seconds)
    put(node.proc / "stat", stat_text(4, 1, seconds))
    put(node.sys / "class/powercap/intel-rapl:0/energy_uj", START_UJ + seconds * 100_000_000)


def run_hidden(agent, node, *groups):
    with agent.paused():
        show_hidden(node, *groups)
    return agent.metrics()


@pytest.fixture
def announce(agent, node):
    def start(*prologs):
        node.rapl("0", "package-0")
        cgroup(node, SCOPE, 0)
        agent.start("--idle-power", 0)
        for job, variables in enumerate(prologs, 1):
            agent.hook("job-start", job, **variables)
    return start


@pytest.mark.parametrize("prologs, groups, seconds", [
    ([{}], [(3, "")], [3]),
    ([{"SLURM_JOB_SLUID": f"s5K1KKYAYG5D0{n}"} for n in (1, 0)], [(3, "0"), (1, "1")], [1, 3]),
    ([{"SLURM_JOB_CPUS_PER_NODE": n} for n in (1, 2)], [(3, "0-1"), (1, "2")], [1, 3]),
])
def test_a_sluid_with_hidden_processes_goes_to_the_only_job_that_fits(
        agent, node, announce, prologs, groups, seconds):
    announce(*prologs)
    metrics = run_hidden(agent, node, *groups)
    for job, cpu_s in enumerate(seconds, 1):
        assert metrics("job_cpu_seconds_total", job_id=job) == cpu_s
        assert metrics.joules(job, "cpu") == 100 * cpu_s
    assert "SLUID" not in agent.said()


def test_sluids_that_cannot_be_told_apart_are_shared_by_estimate(agent, node, announce):
    announce(*[{"SLURM_JOB_CPUS_PER_NODE": 2}] * 2)
    run_hidden(agent, node, (3, "0-1"), (1, "2-3"))
    assert "cannot be told apart" in agent.said()
    agent.stop()
    agent.start("--idle-power", 0)
    metrics = run_hidden(agent, node, (6, "0-1"), (2, "2-3"))
    for job in 1, 2:
        assert metrics("job_cpu_seconds_total", job_id=job) == 4
        assert metrics.joules(job, "cpu") == 400
        assert metrics("job_coverage_ratio", job_id=job) < 1
    shutil.rmtree(node.sys / f"fs/cgroup/{SCOPE}/s5K1KKYAYG5D01")
    agent.hook("job-end", 2)
    with agent.paused():
        cgroup(node, f"{SCOPE}/s5K1KKYAYG5D00", 9, memory_current=5000)
        cgroup(node, SCOPE, 11)
    metrics = agent.metrics()
    assert [labels["job_id"] for labels, _ in metrics.select("job_running")] == ["1", "2"]
    assert (metrics("job_cpu_seconds_total", job_id=1), metrics("job_memory_bytes")) == (7, 5000)


def test_a_job_gets_nothing_of_what_hidden_ones_used_before_it_began(agent, node, announce):
    announce(*[{"SLURM_JOB_CPUS_PER_NODE": 1}] * 2)
    run_hidden(agent, node, (3, "0"), (3, "1"))
    time.sleep(0.6)  # for the ticks that new cgroups cause
    show_hidden(node, (6, "0"), (6, "1"))
    agent.hook("job-start", 3, SLURM_JOB_CPUS_PER_NODE=1)
    metrics = agent.tick()
    assert [metrics("job_cpu_seconds_total", job_id=job) for job in (1, 2, 3)] == [6, 6, 0]
    assert [metrics.joules(job, "cpu") for job in (1, 2)] == [600, 600]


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


def held_cards(agent, job):
    rows = agent.tick().select("job_gpu_energy_joules_total", job_id=job)
    return [labels["gpu"] for labels, _ in rows]


@pytest.fixture
def gres_conf(agent):
    """The agent is running, and job 1 holds /dev/nvidia0, which is the last of three cards."""
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, [gpus.Nvidia()] * 3))
    conf = agent.folder / "gres.conf"
    conf.write_text("Name=gpu File=/dev/nvidia[0-2]")
    agent.start("--gres-conf", conf).hook("job-start", 1, SLURM_JOB_GPUS=0)
    assert held_cards(agent, 1) == ["gpu2"]
    return conf


def test_a_changed_gres_conf_is_for_new_jobs_only(agent, gres_conf):
    gres_conf.write_text("# /dev/nvidia0 is faulty\nName=gpu File=/dev/nvidia[1-2]")
    agent.hook("job-start", 2, SLURM_JOB_GPUS=0)
    assert [held_cards(agent, job) for job in (1, 2)] == [["gpu2"], ["gpu1"]]
    agent.stop()
    agent.start("--gres-conf", gres_conf)
    assert [held_cards(agent, job) for job in (1, 2)] == [["gpu2"], ["gpu1"]]


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, None], ids=["hung", "unreadable", "gone"])
def test_a_gres_conf_that_cannot_be_read_counts_as_it_was(agent, gres_conf, make):
    gres_conf.unlink()
    if make:
        make(gres_conf)
    agent.hook("job-start", 2, SLURM_JOB_GPUS=2)
    assert [held_cards(agent, job) for job in (1, 2)] == [["gpu2"], ["gpu0"]]
    assert ("gres.conf" in agent.said()) == bool(make)


def test_gres_conf_is_beside_the_slurm_conf_that_a_prolog_names(agent, node):
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, [gpus.Nvidia()] * 3))
    put(agent.folder / "old/gres.conf", "Name=gpu File=/dev/nvidia[0-2]")
    process(node, 9, f"{SCOPE}/job_9/step_batch/user/task_0", SLURM_JOB_ID=9, SLURM_JOB_GPUS=2)
    agent.start()
    for job, folder in enumerate(["old", "new"], 1):
        agent.hook("job-start", job, SLURM_JOB_GPUS=0,
                   SLURM_CONF=agent.folder / folder / "slurm.conf")
    assert [held_cards(agent, job) for job in (1, 2)] == [["gpu2"], ["gpu0"]]
    assert "gpu0" in held_cards(agent, 9)


@pytest.mark.parametrize("held", [0, None])
def test_a_batch_script_has_not_the_gpus_of_the_step_that_submitted_it(agent, node, held):
    """sbatch passes on SLURM_STEP_ID and SLURM_STEP_GPUS, and Slurm leaves them in."""
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, [gpus.Nvidia()] * 2))
    process(node, 9, f"{SCOPE}/job_3/step_batch/user/task_0", SLURM_JOB_ID=3, SLURM_STEP_ID=0,
            SLURM_STEP_GPUS=1, **({} if held is None else {"SLURM_JOB_GPUS": held}))
    rows = agent.start().tick().select("job_gpu_energy_joules_total")
    assert [labels["gpu"] for labels, _ in rows] == ([] if held is None else ["gpu0"])


@pytest.mark.parametrize("before", [{}, {1: 3, 2: 3}])
def test_a_card_that_a_prolog_slices_anew_is_not_booked_in_silence(agent, node, before):
    def cut(sizes):
        """By the number of the GPU instance. The stand-in's first card is /dev/nvidia1."""
        folder = node.proc / "driver/nvidia/capabilities/gpu1/mig"
        shutil.rmtree(folder, ignore_errors=True)
        for instance in sizes:
            (folder / f"gi{instance}/ci0").mkdir(parents=True)
        return [gpus.Nvidia(slices=[gpus.Slice(size, gpu_instance=instance)
                                    for instance, size in sizes.items()]), gpus.Nvidia()]

    def gap_part(job):
        [record] = [each for each in merge(agent.spooled())[1] if each["id"] == str(job)]
        return total(record["quarters"], "gap_ns", 2) / total(record["quarters"], "run_ns")
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, cut(before)))
    agent.start().hook("job-start", 1, SLURM_JOB_GPUS=gpus.nvidia_uuid(1))
    agent.hook("job-start", 2, SLURM_JOB_GPUS=0)
    assert "MIG" not in agent.said()
    subprocess.run(gpus.nvidia_change(agent.folder, cut({2: 3, 9: 1})), shell=True, env=agent.env,
                   check=True)
    with agent.paused():
        cgroup(node, f"{SCOPE}/job_2/step_batch", 0)
    assert "MIG slices of gpu0 have changed" in agent.said()
    assert gap_part(1) == 0 and gap_part(2) > 0
    agent.hook("job-start", 3, SLURM_JOB_GPUS=1)
    assert gap_part(3) == 1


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


def test_a_job_with_shards_on_two_cards_has_its_own_memory_on_each(agent, node):
    cards = [gpus.Nvidia(processes=[gpus.Process(1, size * GIB)]) for size in (5, 2)]
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, cards))
    process(node, 1, f"{SCOPE}/job_1/step_batch/user/task_0", SLURM_JOB_ID=1, SLURM_JOB_GPUS="0,1",
            SLURM_SHARDS_ON_NODE=2)
    agent.start().tick()
    metrics = agent.tick()
    for name in "job_gpu_memory_bytes", "job_gpu_memory_peak_bytes":
        assert [metrics(name, gpu=gpu) for gpu in ("gpu0", "gpu1")] == [5 * GIB, 2 * GIB]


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


def test_gpu_utilisation_is_unknown_while_the_agent_is_away(agent):
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, [gpus.Nvidia()]))
    agent.start("--period", 0.1).hook("job-start", 1, SLURM_JOB_GPUS=0)
    agent.stop()
    time.sleep(6)
    agent.start("--period", 0.1)
    [job] = merge(agent.spooled())[1]
    rows = [gpu for row in job["quarters"].values() for gpu in row["gpus"]]
    assert total(rows, "held_ns") - total(rows, "watched_ns") > 6e9
    assert total(rows, "busy_ns") / total(rows, "watched_ns") == approx(0.97)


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
