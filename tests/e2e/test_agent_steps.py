"""What the agent and the server do for Slurm's plugin, with no Slurm."""

import signal
import socket
import subprocess
import time

import pytest
from pytest import approx

import gpus
from commands import assert_no_sanitizer_spoke, freeze
from servers import T0, job, message, quarter
from waiting import until

CARDS = [gpus.Intel(watts=100), gpus.Intel(watts=300)]


def now_ms():
    return round(time.time() * 1000)


class Step:
    def __init__(self, name, job_id=7, **keys):
        self.keys = {
            "step": name,
            "time_ms": now_ms(),
            "job_ms": now_ms(),
            "SLURM_JOB_ID": job_id,
            "SLURM_JOB_UID": 1000,
            "SLURM_JOB_GPUS": "0,1",
            "SLURM_JOB_CPUS_PER_NODE": 4,
            **keys,
        }

    def request(self, verb):
        keys = {**self.keys, "time_ms": now_ms()} if verb == "step-end" else self.keys
        return f"jobwatt 1 {verb}\n" + "".join(f"{key}={value}\n" for key, value in keys.items())

    def tell(self, agent, verb="step"):
        agent.tick()
        agent.ask(self.request(verb))
        agent.tick()
        return agent.ask(self.request("step"))


def advance(agent, node, seconds):
    with agent.paused():
        gpus.intel(node.sys, CARDS, seconds)


def test_steps_divide_their_job_over_a_restart(agent, node):
    gpus.intel(node.sys, CARDS)
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=100_000_000)
    agent.start("--idle-power", 2000)
    batch, first, second = Step("batch"), Step(0, gpus=0, cpus=1), Step(1, gpus=1, cpus=2)
    for step in batch, first, second:
        step.tell(agent, "step-start")
    advance(agent, node, 1)
    agent.stop()
    gpus.intel(node.sys, CARDS, 1.5)
    agent.start("--idle-power", 2000)
    ended = first.tell(agent, "step-end")
    assert (int(ended["gpu_uj"]), ended["gpu0"].split()[1]) == (150e6, "150000000")
    assert int(ended["cpu_uj"]) * 1e3 / int(ended["run_ns"]) == approx(25, rel=0.05)
    advance(agent, node, 2)
    assert [int(step.tell(agent)["gpu_uj"]) for step in (first, second, batch)] == [
        150e6, 600e6, 800e6]


def test_the_job_ends_with_its_extern_step_and_all_others(agent):
    agent.start()
    extern, batch = Step("extern"), Step("batch")
    for step in extern, batch:
        step.tell(agent, "step-start")
    extern.tell(agent, "step-end")
    assert agent.tick()("job_running", job_id=7, verified="yes") == 1
    batch.tell(agent, "step-end")
    assert agent.tick()("job_running", job_id=7) == 0
    time.sleep(0.01)
    Step(5).tell(agent, "step-start")
    assert agent.tick()("job_running", job_id=7) == 1


def test_an_earlier_attempts_step_does_not_disturb_a_later_one(agent):
    agent.start()
    old, new = Step("batch"), Step("batch", SLURM_JOB_RESTART_COUNT=1)
    old.tell(agent, "step-start")
    new.tell(agent, "step-start")
    assert "later attempt" in old.tell(agent, "step-end")["reason"]
    assert agent.ask("jobwatt 1 job\nid=7\nstep=batch")["running"] == "1"
    assert "lacks" in agent.ask("jobwatt 1 step\nstep=0")["reason"]


def test_shards_divide_a_gpu_as_slurm_tells(agent, node):
    gpus.intel(node.sys, CARDS)
    agent.start()
    steps = [Step("batch", job_id, SLURM_JOB_GPUS=1, shards=shards)
             for job_id, shards in ((1, 1), (2, 2))]
    for step in *steps, Step(0, 2, SLURM_JOB_GPUS=1, shards=1):
        step.tell(agent, "step-start")
    advance(agent, node, 1)
    assert [int(step.tell(agent)["gpu_uj"]) for step in steps] == [100e6, 200e6]
    assert Step("batch", 3, SLURM_JOB_GPUS=5).tell(agent, "step-start")["blind"] == "1"


def test_a_meter_that_fails_in_mid_job_is_told_as_a_gap(agent, node):
    gpus.intel(node.sys, CARDS)
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=100_000_000)
    agent.start("--idle-power", 2000)
    step = Step("batch")
    step.tell(agent, "step-start")
    assert "cpu_gap_ns" not in step.tell(agent)
    with agent.paused():
        node.hwmon(0, "amd_hsmp_hwmon", power1_input=0)
    step.tell(agent)
    before = step.tell(agent)
    time.sleep(0.3)
    after = step.tell(agent)
    gap, run = (int(after[key]) - int(before[key]) for key in ("cpu_gap_ns", "run_ns"))
    assert gap == approx(run, rel=0.01) and run > 0.3e9


def test_the_factors_are_the_servers_or_else_the_agents(agent, server, munge):
    def factors(answer):
        return [answer.get(key) for key in ("pue", "g_per_kwh", "price", "currency")]

    step = Step("batch")
    agent.start("--pue", 1.1, "--carbon-intensity", 50)
    assert factors(step.tell(agent)) == ["1.1", "50", "0.25", "€"]
    agent.stop()
    server.start("--pue", 1.5, "--carbon-intensity", 400, "--price", 0.3, "--currency", "CHF",
                 "--munge-socket", munge)
    freeze(server.process)
    try:
        agent.start("--server", server.url, "--token-file", server.data / "agent.token")
        assert factors(step.tell(agent)) == [None] * 4
    finally:
        server.process.send_signal(signal.SIGCONT)
    until(lambda: factors(step.tell(agent)) == ["1.5", "400", "0.3", "CHF"], "the factors")
    agent.stop()
    agent.start("--server", server.url, "--munge-socket", munge)
    until(lambda: step.tell(agent).get("pue") == "1.5", "the factors by MUNGE")


def test_the_stand_in_gives_the_steps_gpus_and_the_whole_nodes_cpus(agent, node):
    gpus.intel(node.sys, CARDS)
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=100_000_000)
    request = Step(0, gpus=1, SLURM_JOB_CPUS_PER_NODE=1).request("step").encode()
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, theirs, open(agent.log, "w") as log:
        subprocess.run([agent.program, "stand-in", *node.flags], stdin=theirs, stderr=log,
                       env=agent.env, check=True)
        theirs.close()
        ours.settimeout(30)
        for seconds in 0, 1, 1, 1:
            time.sleep(0.2)
            gpus.intel(node.sys, CARDS, seconds)
            ours.send(request)
            answer = dict(line.split("=", 1) for line in ours.recv(8192).decode().splitlines()[1:])
        ours.shutdown(socket.SHUT_WR)
        assert ours.recv(1) == b""
    assert int(answer["gpu_uj"]) == 300e6
    assert int(answer["cpu_uj"]) * 1e3 / int(answer["run_ns"]) == approx(100, rel=0.01)
    assert_no_sanitizer_spoke(agent.said())


def test_a_jobs_curves_as_hdf5(jobwatt, server):
    h5py = pytest.importorskip("h5py")
    if not (jobwatt.build / "bin/jobwatt-hdf5").exists():
        pytest.skip("jobwatt-hdf5 was left out of the build")
    curve = {"of": "power", "device": "gpu0", "start_s": T0, "step_s": 300,
             "values": [1000, None, 3005]}
    server.start().push(message([job(1, [quarter(T0, 10**6, 5 * 10**6)], curves=[curve]),
                                 job(2, [quarter(T0, 10**6)])], node="rack/n1"))
    with open(jobwatt.folder / "1.h5", "wb") as out:
        subprocess.run([jobwatt.program, "job", "1", "--format=hdf5", *server.flags()], stdout=out,
                       env=jobwatt.env, check=True)
    with h5py.File(jobwatt.folder / "1.h5") as file:
        gpu = file["hosts/rack_n1/gpu0"]
        assert list(file["time_s"]) == [T0, T0 + 300, T0 + 600]
        assert list(gpu["power_w"]) == approx([100, float("nan"), 300.5], nan_ok=True)
        assert (gpu.attrs["uuid"], gpu.attrs["energy_j"], file.attrs["energy_j"]) == ("GPU-1", 5, 6)
    for words, status, cause in (
        (["job", 2, "--format=hdf5", "-o", "1.h5"], 1, "has no curves"),
        (["job", 1, "--format=hdf5", "-o", "no/1.h5"], 1, "cannot write no/1.h5"),
        (["job", 1, "-o", "1.h5"], 2, "-o is for"),
        (["jobs", "--format=hdf5"], 2, "json or csv"),
    ):
        done = jobwatt(*words, *server.flags())
        assert done.returncode == status and cause in done.stderr, done.stderr
    assert h5py.is_hdf5(jobwatt.folder / "1.h5")
