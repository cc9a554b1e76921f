"""The plugin in a real two-node Slurm, with agents on simulated nodes and a server."""

import json
import re
import signal
import time

import pytest
from pytest import approx

from commands import freeze, program
from conftest import BUILD, Jobwatt
from slurm_site import CPU_WATTS, MEMORY, UTIL, WATTS, site_in_folder, wait_for
from waiting import until

pytestmark = pytest.mark.once

UNITS = {"J": 1, "kJ": 1e3}
GPUS = "echo gpus $SLURMD_NODENAME $SLURM_JOB_GPUS"
STEP_GPUS = "sh -c 'echo gpus $SLURMD_NODENAME $SLURM_STEP_GPUS'"
CLOCK = "date +'time %s.%N'"


@pytest.fixture(scope="module", name="site")
def site_fixture():
    with site_in_folder(BUILD) as (site, stack):
        site.start(stack)
        yield site


def held(site, job):
    """The nodes and indices of the GPUs that the job's output names."""
    return [(node, int(index)) for node, indices in re.findall(
        r"^gpus (\w+) (\S+)", site.output(job), re.M) for index in indices.split(",")]


def gpu_watts(site, job):
    return sum(WATTS[node][index] for node, index in held(site, job))


def summary_joules(text):
    amount, unit = re.search(r"Energy +([\d.]+) (k?J)", text).groups()
    return float(amount) * UNITS[unit]


def tres(text):
    return dict(entry.split("=") for entry in text.split(",") if entry)


def burst(site, seconds, amd_seconds=0):
    """Every GPU draws its watts for a while, and else none. Gives exactly how long."""
    began = site.set_nvidia(on=True)
    while time.time() - began < seconds:
        site.set_amd(amd_seconds + max(0, time.time() - began), on=True)
        time.sleep(0.05)
    seconds = site.set_nvidia(on=False) - began
    site.set_amd(amd_seconds + seconds, on=False)
    for agent in site.agents.values():
        agent.tick()
    return seconds


@pytest.fixture(scope="module", name="crowd")
def crowd_fixture(site):
    """Jobs on all eight GPUs, which draw power before and after them too. Only GPUs count."""
    site.plugstack("components=gpu")
    before = burst(site, 0.5)
    step = ("srun --exact -n1 -c1 --gres=gpu:1 sh -c 'touch held.step$SLURM_STEP_ID; "
            "echo step $SLURM_STEP_ID $SLURM_STEP_GPUS; until [ -e go.steps ]; do sleep 0.1; done'")
    jobs = {
        "wide": site.submit(f"srun {STEP_GPUS}; hold", "-N2", "--gres=gpu:1"),
        "one": site.submit(f"{GPUS}; hold", "-wn1", "--gres=gpu:1"),
        "two": site.submit(f"{GPUS}; {step} & {step} & hold; wait", "-wn1", "-n2", "--gres=gpu:2"),
        "cancelled": site.submit(f"{GPUS}; hold", "-wn2", "--gres=gpu:1"),
    }
    array = site.submit(f"{GPUS}; hold", "-wn2", "--gres=gpu:1", "--array=0-1")
    jobs.update(first=str(int(array) + 1), last=array)
    site.await_hold(*jobs.values(), "step0", "step1")
    for agent in site.agents.values():
        agent.tick()
    seconds = burst(site, 3, before)
    time.sleep(2.5)  # for a poll by Slurm, and a second in which nothing is drawn
    live = site.table("sstat", f"{jobs['one']}.extern",
                      "ConsumedEnergyRaw,TRESUsageInMax")["extern"]
    site.run("scancel", jobs["cancelled"])
    site.release("steps", *(job for name, job in jobs.items() if name != "cancelled"))
    names = {**jobs, "first": f"{array}_0", "last": f"{array}_1"}
    rows = {name: site.finished(job) for name, job in names.items()}
    wait_for(lambda: not site.run("squeue", "-h"), "the epilogs")
    burst(site, 0.5, before + seconds)
    site.set_nvidia(on=True)
    site.plugstack()
    return {"jobs": jobs, "names": names, "rows": rows, "seconds": seconds, "live": live}


def test_sacct_and_the_server_have_each_jobs_own_gpus(site, crowd):
    every = sorted(gpu for job in crowd["jobs"].values() for gpu in held(site, job))
    assert every == [(node, index) for node in ("n1", "n2") for index in range(4)]
    assert crowd["rows"]["cancelled"][""]["State"].startswith("CANCELLED")
    for name, job in crowd["jobs"].items():
        truth = gpu_watts(site, job) * crowd["seconds"]
        site.reported(job, hosts=2 if name == "wide" else 1)
        done = Jobwatt(site.folder)("job", crowd["names"][name], "--format=json",
                                    *site.server.flags())
        assert json.loads(done.stdout)["energy_j"]["gpu"] == approx(truth, rel=0.01), name
        assert crowd["rows"][name]["extern"]["joules"] == approx(truth, rel=0.01), name
    assert int(crowd["live"]["ConsumedEnergyRaw"]) == approx(
        gpu_watts(site, crowd["jobs"]["one"]) * crowd["seconds"], rel=0.01)


def test_overlapping_steps_divide_their_job(site, crowd):
    job, rows = crowd["jobs"]["two"], crowd["rows"]["two"]
    steps = re.findall(r"^step (\d) (\d)$", site.output(job), re.M)
    assert {step: rows[step]["joules"] for step in "01"} == approx(
        {step: WATTS["n1"][int(index)] * crowd["seconds"] for step, index in steps}, rel=0.01)
    assert rows["batch"]["joules"] == approx(gpu_watts(site, job) * crowd["seconds"], rel=0.01)
    assert crowd["rows"]["wide"]["0"]["joules"] == 0


def test_gpu_memory_and_utilisation_in_sacct(site, crowd):
    for name, job in crowd["jobs"].items():
        own = held(site, job)
        peak = max(MEMORY[node][index] for node, index in own)
        util = sum(UTIL[node][index] for node, index in own) // len(own)
        comment = wait_for(lambda: site.table("sacct", crowd["names"][name],
                                              "AdminComment")[""]["AdminComment"], "the comment")
        assert comment == f"gpu_mem_peak_mib={peak >> 20} gpu_util_pct={util}", name
        if (site.folder / "plugins/acct_gather_interconnect_jobwatt.so").exists():
            row = crowd["rows"][name]["extern"]
            assert int(tres(row["TRESUsageInMax"])["gres/gpumem"]) == peak, name
            assert int(tres(row["TRESUsageInAve"])["gres/gpuutil"]) == util, name
            assert (name != "one"
                    or int(tres(crowd["live"]["TRESUsageInMax"])["gres/gpumem"]) == peak)


def test_the_summary_ends_the_output_also_of_a_cancelled_job(site, crowd):
    for name in "one", "cancelled":
        job = crowd["jobs"][name]
        [(node, index)] = held(site, job)
        text = site.output(job).partition(f"jobwatt: job {job} on {node}\n")[2]
        joules, reported = summary_joules(text), site.reported(job)
        gpu, unit = re.search(r"GPU ([\d.]+) (k?J)", text).groups()
        assert float(gpu) * UNITS[unit] == approx(WATTS[node][index] * crowd["seconds"], rel=0.02)
        assert joules <= 1.01 * reported["energy_j"]["total"]
        kwh = joules / 3.6e6 * 1.5
        assert float(re.search(r"([\d.]+) g CO2e, at PUE 1.5\d* and 400", text)[1]) == approx(
            kwh * 400, rel=0.01)
        assert float(re.search(r"Cost +([\d.]+) €", text)[1]) == approx(kwh * 0.3, rel=0.01)
        assert re.search(rf"GPUs +1, {UTIL[node][index]}(\.0)? ?% busy, peak memory "
                         rf"{MEMORY[node][index] >> 30}(\.0*)? GiB\n$", text), text
    assert "on n1 ONLY, 1 of its 2 nodes" in site.output(crowd["jobs"]["wide"])


def test_a_jobs_profile_opens_with_h5py(site, crowd):
    h5py = pytest.importorskip("h5py")
    if not (BUILD / "bin/jobwatt-hdf5").exists():
        pytest.skip("jobwatt-hdf5 was left out of the build")
    job, jobwatt = crowd["jobs"]["wide"], Jobwatt(site.folder)
    site.reported(job, hosts=2)
    done = jobwatt("job", job, "--format", "hdf5", "-o", "job.h5", *site.server.flags())
    assert done.returncode == 0, done.stderr
    with h5py.File(site.folder / "job.h5") as file:
        assert (file.attrs["id"], file.attrs["user"]) == (job, "nobody")
        for node, index in held(site, job):
            [gpu] = [item for item in file["hosts"][node].values() if isinstance(item, h5py.Group)]
            curves = {name: [value for value in curve if value == value]
                      for name, curve in gpu.items()}
            assert len(gpu["power_w"]) == len(file["time_s"])
            assert sum(curves["power_w"]) * file.attrs["step_s"] == approx(
                WATTS[node][index] * crowd["seconds"], rel=0.02)
            assert set(curves["util_pct"]) == {UTIL[node][index]}
            assert set(curves["memory_bytes"]) == {MEMORY[node][index]}
            assert set(curves["temperature_c"]) == {71}


def node_watts(site, node):
    return [int(watts) for watts in re.findall(r"(?:Current|Ave)Watts=(\d+)",
                                               site.run("scontrol", "show", "node", node))]


def test_scontrol_has_the_whole_node(site, crowd):
    whole = CPU_WATTS + sum(WATTS["n1"])
    wait_for(lambda: node_watts(site, "n1")[:1] == [approx(whole, rel=0.01)],
             "the idle node's watts")
    assert CPU_WATTS < node_watts(site, "n1")[1] < whole


class Timed:
    """A job that draws constant power. Its energy lies between that of its script's time and that
    of all the time from its submission until Slurm has it as finished."""

    def __init__(self, site, script, *flags):
        self.site, self.began = site, time.time()
        self.id = site.submit(f"{GPUS}; {CLOCK}; {script}; {CLOCK}", *flags)

    def finish(self):
        self.site.release(self.id)
        self.rows = self.site.finished(self.id)
        self.most_s, self.text = time.time() - self.began, self.site.output(self.id)
        first, last = map(float, re.findall(r"^time (\S+)", self.text, re.M)[-2:])
        self.least_s = last - first
        return self

    def drew(self, joules, cpu_watts, most_cpu_watts=None):
        watts = gpu_watts(self.site, self.id)
        return (0.98 * (watts + cpu_watts) * self.least_s - 1 <= joules
                <= 1.02 * (watts + (most_cpu_watts or cpu_watts)) * self.most_s)


@pytest.fixture(scope="module", name="mixed")
def mixed_fixture(site, crowd):
    look = "ls /proc/self/fd | xargs echo fds; grep SigBlk /proc/self/status"
    jobs = {
        "wide": Timed(site, "sleep 3", "-N2"),
        "short": Timed(site, "sleep 0.5", "-wn1", "--gres=gpu:1", "--acctg-freq=task=300"),
        "quiet": Timed(site, f"{look}; srun sh -c '{look}'", "-wn2", "--energy-report=no"),
        "profiled": Timed(site, "sleep 4", "-wn1", "--gres=gpu:2", "--profile=energy"),
    }
    return {name: job.finish() for name, job in jobs.items()}


def test_a_job_gets_its_part_of_the_cpus(site, mixed):
    for name, cpus in ("wide", 2), ("short", 1), ("profiled", 1):
        job = mixed[name]
        assert job.drew(job.rows["extern"]["joules"], cpus * CPU_WATTS / 4), (name, job.rows)
        assert job.drew(job.rows["batch"]["joules"], CPU_WATTS / 4), (name, job.rows)
    reported = site.reported(mixed["profiled"].id)
    assert reported["verified"] and reported["energy_j"]["cpu"] == approx(
        CPU_WATTS / 4 * reported["hosts"][0]["runtime_s"], rel=0.02)


def test_the_summary_says_which_nodes_it_covers(mixed):
    """Slurm gathers the other nodes' energy, unless the machine is too busy for that."""
    job = mixed["wide"]
    of_all = "on all its 2 nodes" in job.text
    assert of_all or "on n1 ONLY, 1 of its 2 nodes" in job.text
    assert job.drew(summary_joules(job.text), (1 + of_all) * CPU_WATTS / 4), job.text


def test_the_option_overrides_the_site(site, mixed):
    assert "jobwatt" not in mixed["quiet"].text
    site.plugstack("report=no", "colour=blue")
    jobs = [site.submit("sleep 0.3", *flags) for flags in ([], ["--energy-report=yes"])]
    assert [site.finished(job) and "jobwatt: job" in site.output(job) for job in jobs] == [
        False, True]
    site.plugstack()
    refused = site.run("sbatch", "--energy-report=maybe", "--wrap=true", check=False)
    assert refused.returncode and "must be yes or no" in refused.stderr


def test_tasks_inherit_nothing(mixed):
    text = mixed["quiet"].text
    assert re.findall(r"^fds (.*)", text, re.M) == ["0 1 2 3"] * 2
    assert re.findall(r"^SigBlk:\s*0*(.*)", text, re.M) == [""] * 2


def test_slurms_own_profile_has_each_gpu(site, mixed):
    h5py = pytest.importorskip("h5py")
    if not program("sh5util"):
        pytest.skip("needs Slurm's HDF5 plugin")
    job = mixed["profiled"].id
    site.run("sh5util", "-j", job, "--user=nobody", "-o", "merged.h5")
    with h5py.File(site.work / "merged.h5") as file:
        rows = file["Steps/batch/Nodes/n1/Energy"][:]
    found = {(round(rows[f"GPU{gpu}Utilization"][-1]), rows[f"GPU{gpu}MemoryMiB"][-1],
              rows[f"GPU{gpu}Temperature"][-1]): rows[f"GPU{gpu}Power"][-1] for gpu in range(2)}
    assert found == approx({(UTIL[node][index], MEMORY[node][index] >> 20, 71): WATTS[node][index]
                            for node, index in held(site, job)}, rel=0.1)


def test_a_requeued_job_starts_from_nothing(site, mixed):
    job = Timed(site, '[ "$SLURM_RESTART_COUNT" ] || hold; sleep 0.5', "-wn1", "--gres=gpu:1",
                "--requeue")
    site.await_hold(job.id)
    time.sleep(2)
    site.run("scontrol", "requeuehold", job.id)
    wait_for(lambda: site.run("squeue", "-h", "-j", job.id, "-o", "%T") == "PENDING\n",
             "the requeue")
    time.sleep(2)  # slurmd refuses a start in the second in which it revoked the last
    job.began = time.time()
    site.run("scontrol", "update", f"JobId={job.id}", "StartTime=now")
    site.run("scontrol", "release", job.id)
    wait_for(lambda: site.output(job.id).count("time ") == 2, "the second attempt")
    assert job.finish().drew(job.rows["extern"]["joules"], CPU_WATTS / 4), job.rows
    assert len(site.reported(job.id)["attempts"]) == 2


def test_an_agent_that_comes_and_goes(site, mixed):
    """It restarts, vanishes, comes back without its state, and hangs, all within one job."""
    agent = site.agents["n1"]
    job = Timed(site, "hold", "-wn1", "--gres=gpu:2")
    site.await_hold(job.id)
    time.sleep(2)
    agent.stop(signal.SIGKILL)
    site.start_agent("n1")
    time.sleep(1)
    said = len(site.log("n1"))
    agent.stop()
    until(lambda: f"[{job.id}.extern] jobwatt: no answer" in site.log("n1")[said:], "the stand-in")
    assert "so CPU energy is the whole node's" in site.log("n1")[said:]
    late = Timed(site, "sleep 2", "-wn1", "--gres=gpu:1").finish()
    assert late.drew(late.rows["extern"]["joules"], CPU_WATTS), late.rows
    assert "the whole node's CPU and DRAM energy was counted" in late.text
    assert node_watts(site, "n1")[0] == approx(CPU_WATTS + sum(WATTS["n1"]), rel=0.05)
    (agent.state / "state.json").unlink()
    site.start_agent("n1")
    until(lambda: f"[{job.id}.extern] jobwatt: the agent answers" in site.log("n1"), "the return")
    assert agent.tick().select("job_running", job_id=job.id, verified="yes")
    time.sleep(1)
    freeze(agent.process)
    try:
        job.finish()
    finally:
        agent.process.send_signal(signal.SIGCONT)
    assert job.drew(job.rows["extern"]["joules"], CPU_WATTS / 4, CPU_WATTS), job.rows
    until(lambda: not agent.tick()("job_running", job_id=job.id), "the end in the agent's books")
