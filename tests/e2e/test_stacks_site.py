"""Stacks from the agent to the server, its API and jobwatt job."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from pytest import approx

from agent import SCOPE, cgroup, process, put
from conftest import ROOT
from guest import find_kernel, run_in_guest
from servers import T0, job, message, quarter
from stack_fixtures import FAST, Folded, paranoia
from waiting import until

OWNER = 1001
PACKAGING = ROOT / "packaging"


def stacks(*frames, since_ms=1, **more):
    """Each frame is a parent, a name, CPU seconds and joules."""
    return {"since_ms": since_ms, "period_us": 20000, "basis": "counter", "samples": 500,
            "frames": [{"parent": parent, "name": name, "cpu_us": cpu_s * 10**6, "uj": j * 10**6}
                       for parent, name, cpu_s, j in frames], **more}


def told(node, sequence, *each):
    return message([job(7, [quarter(T0, 10**9)], stacks=list(each))], node, sequence)


def test_hosts_add_up_and_old_messages_change_nothing(server):
    server.start()
    early = told("n1", 1, stacks((0, "app", 0, 0), (1, "solve", 1, 10), incomplete=True))
    late = told("n1", 2, stacks((0, "app", 0, 0), (1, "solve", 6, 60), (2, "solve", 2, 5)))
    restarted = told("n1", 3, stacks((0, "app", 0, 0), (1, "solve", 1, 1), since_ms=2, lost=4))
    other = told("n2", 1, stacks((0, "app", 0, 0), (1, "io", 1, 4), (0, "[GPU]", 0, 30)))
    server.push(late, early, other, restarted, late, early, told("n3", 1))
    answer = server.get("jobs/7/stacks", "u1001")
    assert [answer[key] for key in ("hosts", "samples", "lost", "rate_hz", "complete", "cpu_s",
                                    "energy_j")] == [2, 1500, 4, 50, True, 10, 100]
    assert answer["functions"][0] == {"name": "solve", "cpu_s": 9, "energy_j": 66,
                                      "total_cpu_s": 9, "total_energy_j": 66}
    assert [(frame["parent"], frame["name"], frame["total_energy_j"])
            for frame in answer["frames"]] == [(None, "[GPU]", 30), (None, "app", 70), (1, "io", 4),
                                               (1, "solve", 66), (3, "solve", 5)]
    assert server.get("jobs/7/stacks", node="n2")["energy_j"] == 34
    few = server.get("jobs/7/stacks", frames=4)["frames"]
    assert len(few) <= 4 and sum(frame["energy_j"] for frame in few) == 100
    assert server.ask("jobs/7/stacks", "u1002")[0] == 404

    assert server.client("job", 7, "--format=folded") == (
        "app;io 1000000\napp;solve 7000000\napp;solve;solve 2000000\n")
    assert Folded(server.client("job", 7, "--format=folded", "--weight=energy")).exact == 10**8
    assert server.json("job", 7)["stacks"]["functions"] == answer["functions"]
    text = server.client("job", 7)
    assert ["solve", "9.00", "s", "90.0%", "90.0%", "66.0", "J", "66.0%"] in map(
        str.split, text.splitlines())
    assert "from 2 of the job's 3 nodes" in text


def test_jobs_without_stacks_and_bad_stacks(server, jobwatt):
    server.start()
    server.push(told("n1", 1))
    answer = server.get("jobs/7/stacks")
    assert (answer["hosts"], answer["frames"], answer["cpu_s"]) == (0, [], None)
    assert server.json("job", 7)["stacks"] is None
    done = jobwatt("job", 7, "--format=folded", *server.flags())
    assert done.returncode == 1 and "JOBWATT_PROFILE=stacks" in done.stderr
    assert jobwatt("jobs", "--format=folded", *server.flags()).returncode == 2
    for bad in (stacks((1, "own parent", 1, 1)), stacks((0, "a", 1, -1)), stacks(period_us=0),
                stacks((0, "a", 1, 1), basis="none"), stacks(*[(0, "a", 1, 1)] * 3001)):
        assert server.ask("ingest", "agent", body=told("n1", 2, bad))[0] in (400, 413, 422)

    server.push(told("n1", 2, stacks((0, "[hidden]", 1, 1))))
    assert "not known to be the owner's" in " ".join(server.client("job", 7).split())
    server.push(told("n1", 3, stacks(*[(i, "a;b", 1, 0) for i in range(3000)], basis="none")))
    deep = Folded(server.client("job", 7, "--format=folded"))
    assert deep.exact == 3000 * 10**6 and max(map(len, deep)) == 260
    assert {name for stack in deep for name in stack} == {"a:b", "[other]"}
    assert server.get("jobs/7/stacks")["energy_j"] is None
    done = jobwatt("job", 7, "--format=folded", "--weight=energy", *server.flags())
    assert done.returncode == 1 and "no energy" in done.stderr


@pytest.fixture
def home(jobwatt, burner):
    """A folder that the job's owner can read."""
    if os.geteuid() != 0 or paranoia() > 2:
        pytest.skip("needs root, and kernel.perf_event_paranoid of 2 at most")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copy(jobwatt.folder / burner, folder)
        shutil.copy(jobwatt.folder / "libburner_plugin.so", folder)
        yield Path(folder)


def samplers(agent):
    children = "".join(path.read_text() for path in
                       Path(f"/proc/{agent.process.pid}/task").glob("*/children")).split()
    return [Path("/proc", pid) for pid in children]


def confine(agent, *files):
    """To the capabilities that those files for systemd give."""
    if not shutil.which("setpriv"):
        pytest.skip("needs setpriv")
    text = "".join((PACKAGING / name).read_text() for name in files)
    names = " ".join(re.findall(r"^CapabilityBoundingSet=(.*)", text, re.M)).lower().split()
    kept = ",".join(name.replace("cap_", "+") for name in names)
    command = agent.command
    agent.command = lambda *flags: ["setpriv", f"--bounding-set=-all,{kept}", *command(*flags)]


def refusal(server):
    state = server.ask("jobs/7/profile")[1].get("profilers", {}).get("stacks", {})
    return state.get("state") == "not_permitted" and state["reason"]


def test_the_agent_samples_a_job_as_its_owner(agent, server, node, home):
    """The groups are plain folders, so this is the way for cgroups without perf_event."""
    node.sys = home / "sys"
    counter = node.rapl("0", "package-0", start=0)
    cgroup(node, f"{SCOPE}/system", 0)
    server.start()
    confine(agent, "jobwatt-agent.service", "jobwatt-agent-profiling.conf")
    agent.start("--server", server.url, "--token-file", server.data / "agent.token", "--exclusive",
                "--period", 0.2, "--push-period", 0.4, *FAST)
    script = "read line; ./burner hot 0.4 plugin 0.2; echo; read line"
    with subprocess.Popen(["sh", "-c", script], cwd=home, user=OWNER, group=77, extra_groups=[],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        group = f"{SCOPE}/job_7/step_0/user/task_0"
        agent.hook("job-start", 7, SLURM_JOB_UID=OWNER)
        process(node, shell.pid, group, OWNER, SLURM_JOB_ID=7, JOBWATT_PROFILE="stacks")
        cgroup(node, f"{SCOPE}/job_7", 0)
        sampler, = until(lambda: samplers(agent), "the sampler's start")
        until(lambda: "perf_event" in (sampler / "maps").read_text(), "the sampling")
        status = (sampler / "status").read_text().replace("\t", " ")
        assert f"Uid: {OWNER} {OWNER} {OWNER} {OWNER}\nGid: 77 77 77 77" in status
        assert "CapPrm: 0000000000000000" in status
        assert (sampler / "mem").stat().st_uid == 0  # so the owner cannot look into it
        print(file=shell.stdin, flush=True)
        shell.stdout.readline()
        put(counter, 20 * 10**6)
        running = until(lambda: (answer := server.ask("jobs/7/stacks")[1]).get("hosts") and answer)
        assert not running["complete"]
        agent.tick()
    agent.hook("job-end", 7)
    answer = until(lambda: (answer := server.get("jobs/7/stacks"))["complete"] and answer)
    found = Folded(server.client("job", 7, "--format=folded"))
    assert found.spent(0.4, "main", "hot") and found.spent(0.2, "plugin_entry", "plugin_secret")
    whole = server.json("job", 7)["energy_j"]
    assert whole["cpu"] == 20 and answer["energy_j"] == approx(whole["total"], abs=1e-5)
    until(lambda: not agent.tick() or not samplers(agent), "the sampler's end")


@pytest.mark.once
def test_the_agent_never_reads_programs_as_root(agent, server, node, burner):
    cgroup(node, f"{SCOPE}/system", 0)
    server.start()
    agent.start("--server", server.url, "--token-file", server.data / "agent.token",
                "--profile-force=stacks", "--period", 0.2, "--push-period", 0.2)
    agent.hook("job-start", 7, SLURM_JOB_UID=0)
    cgroup(node, f"{SCOPE}/job_7", 0)
    assert "root" in (reason := until(lambda: refusal(server)))
    answer = server.get("jobs/7/stacks")
    assert (answer["hosts"], answer["problems"]) == (0, [f"n1: {reason}."])
    assert reason in agent.jobwatt("job", 7, "--format=folded", *server.flags()).stderr


@pytest.mark.once
def test_without_the_drop_in_the_agent_says_what_it_lacks(agent, server, node, home):
    cgroup(node, f"{SCOPE}/system", 0)
    server.start()
    confine(agent, "jobwatt-agent.service")
    agent.start("--server", server.url, "--token-file", server.data / "agent.token",
                "--profile-force=stacks", "--period", 0.2, "--push-period", 0.2)
    with subprocess.Popen(["cat"], user=OWNER, stdin=subprocess.PIPE) as task:
        agent.hook("job-start", 7, SLURM_JOB_UID=OWNER)
        process(node, task.pid, f"{SCOPE}/job_7/step_0/user/task_0", OWNER, SLURM_JOB_ID=7)
        cgroup(node, f"{SCOPE}/job_7", 0)
        assert "jobwatt-agent-profiling.conf" in until(lambda: refusal(server))


@pytest.mark.full
def test_the_agent_follows_a_real_cgroup(jobwatt, home):
    """Where the job's owner may not use perf_event at all."""
    script = ROOT / "tests/rig/stacks/in_guest.sh"
    text = run_in_guest(find_kernel(jobwatt.build), home,
                        f"timeout 600 sh {script} {jobwatt.build}/bin")
    print(text)
    found = Folded("\n".join(re.findall(r"^folded (.*)", text, re.M)))
    assert found.spent(2, "main", "hot") and found.spent(1, "plugin_entry", "plugin_secret")
    # One of root's, one that is setuid, and one outside the job
    assert found.under("[hidden]") + found.under("[not sampled]") > 1.7 and not found.under("cold")
    assert found.under("in_thread", "hot") > 0
