"""What a job's owner can and cannot tell the agent, or learn from it."""

import os
import pwd
import time

import pytest

from agent import SCOPE, process
from roots import NOBODY


@pytest.mark.parametrize("claim", ["SLURM_JOB_USER", "USER"])
def test_a_job_cannot_take_another_users_name(agent, node, claim):
    process(node, 9, f"{SCOPE}/job_1/step_0/user/task_0", NOBODY, SLURM_JOB_ID=1,
            SLURM_JOB_UID=0, **{claim: "root"})
    [(labels, _)] = agent.start().tick().select("job_running")
    assert (labels["uid"], labels["user"]) == (str(NOBODY), pwd.getpwuid(NOBODY).pw_name)


@pytest.mark.parametrize("prolog_is_first", [True, False])
def test_a_jobs_variables_do_not_overrule_the_prolog(agent, node, prolog_is_first):
    def prolog():
        agent.hook("job-start", 1, SLURM_JOB_CPUS_PER_NODE=2, SLURM_JOB_USER="u1",
                   SLURM_JOB_ACCOUNT="own")

    def task():
        process(node, 9, f"{SCOPE}/job_1/step_0/user/task_0", 7, SLURM_JOB_ID=1,
                SLURM_CPUS_ON_NODE=4, SLURM_JOB_USER="u2", SLURM_JOB_ACCOUNT="others")
        agent.tick()
    agent.start()
    for event in (prolog, task) if prolog_is_first else (task, prolog):
        event()
    metrics = agent.tick()
    assert metrics("job_running", uid=1000, user="u1", account="own", verified="yes") == 1
    assert metrics("job_cpus") == 2


def ask_as(agent, uid, request):
    """The kernel takes a peer's credentials when it connects."""
    folder = os.open(agent.folder, os.O_PATH)
    os.seteuid(uid)
    try:
        link = agent.connect(folder)
    finally:
        os.seteuid(0)
        os.close(folder)
    return agent.ask(request, link)


@pytest.fixture(name="shared")
def shared_fixture(agent, node):
    """Job 1 is nobody's, and job 2 another user's."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to be another user")
    agent.folder.chmod(0o755)
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=100_000_000)
    agent.start("--period", 0.02).hook("job-start", 1, SLURM_JOB_UID=NOBODY)
    agent.hook("job-start", 2)
    return agent


def test_a_users_figures_are_no_finer_than_100_ms(shared):
    def moments(uid, count):
        answers, deadline = {}, time.monotonic() + 30
        while len(answers) < count and time.monotonic() < deadline:
            answer = ask_as(shared, uid, "jobwatt 1 job\nid=1")
            assert answers.setdefault(int(answer["run_ns"]), answer) == answer
        times = sorted(answers)
        return [b - a for a, b in zip(times, times[1:])], answers[times[-1]]
    steps_ns, last = moments(NOBODY, 12)
    assert len(steps_ns) == 11 and min(steps_ns) >= 100_000_000
    assert int(last["cpu_uj"]) > 0 and "cpu_mw" not in last
    # The agent does tick faster than that, as root can see.
    steps_ns, last = moments(0, 30)
    assert min(steps_ns) < 100_000_000 and "cpu_mw" in last


@pytest.mark.parametrize("request_text", ["node", "job", "job\nid=2", "job\nid=1\nstep=0",
                                          "job-end\nSLURM_JOB_ID=2", "job-start\nSLURM_JOB_ID=3"])
def test_a_user_is_refused_the_rest(shared, request_text):
    answer = ask_as(shared, NOBODY, f"jobwatt 1 {request_text}")
    assert answer.keys() == {"", "reason"} and shared.tick()("job_running") == 2
