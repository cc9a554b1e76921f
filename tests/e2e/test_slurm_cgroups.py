"""Slurm with a kernel's real cgroup v2 and device limits, in a QEMU guest."""

import re
import subprocess

import pytest

from conftest import BUILD, ROOT
from guest import find_kernel, run_in_guest
from slurm_site import CPU_WATTS, MEMORY, WATTS, site_in_folder

pytestmark = pytest.mark.full

IDLE_WATTS = 20  # as slurm_guest.sh tells the agent
BUSY, IDLE, ALONE = 1, 2, 3


@pytest.fixture(scope="module", name="facts")
def facts_fixture():
    kernel = find_kernel(BUILD)
    with site_in_folder(BUILD) as (site, _):
        folder = site.folder
        for name in "fs", "devices":
            (folder / "n1/sys" / name).symlink_to(f"/sys/{name}")
        lines = (folder / "n1.sh").read_text().splitlines(keepends=True)
        (folder / "n1.sh").write_text(
            "".join(line for line in lines if "mount" not in line and "PROCFS" not in line)
        )
        (folder / "cgroup.conf").write_text(
            "CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\nConstrainCores=yes\nConstrainDevices=yes\n"
        )
        with open(folder / "more.conf", "a") as conf:
            conf.write(
                "ProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup\n"
                "JobAcctGatherType=jobacct_gather/cgroup\nJobAcctGatherFrequency=task=5\n"
                "AcctGatherNodeFreq=30\nAcctGatherProfileType=acct_gather_profile/none\n"
            )
        (folder / "acct_gather.conf").unlink()
        subprocess.run(
            [
                "mariadb-install-db",
                "--no-defaults",
                f"--datadir={folder}/db",
                "--user=root",
                "--innodb-log-file-size=8M",
                "--skip-test-db",
            ],
            capture_output=True,
            check=True,
        )
        text = run_in_guest(
            kernel,
            folder,
            f"ACCOUNTING=1 sh {ROOT}/tests/rig/slurm_cluster.sh {folder} "
            f"sh {ROOT}/tests/rig/slurm_guest.sh {BUILD}/bin/jobwatt-agent\n",
        )
    print(text)
    return {name: rest.split() for name, rest in re.findall(r"^fact (\S+) (.*)", text, re.M)}


def draws(facts, name, watts, slack):
    """Whether the energy that sstat gained fits that power, over a time known only so well."""
    (first, before, second), (third, after, last) = (
        map(float, facts[f"{when}.{name}"]) for when in ("before", "after")
    )
    return (watts - slack) * (third - second) <= after - before <= (watts + slack) * (last - first)


def gpu_of(facts, job):
    return int(facts[f"gpu{job}"][0])


def test_cpu_energy_is_shared_by_cores_and_cpu_time(facts):
    """One job spins, one sleeps, and a process outside Slurm spins too."""
    busy_us, idle_us, node_us = (
        float(after) - float(before)
        for before, after in zip(facts["before.cpu"], facts["after.cpu"])
    )
    assert 0.25 < busy_us / node_us < 0.6 and idle_us < 0.1 * busy_us
    for name, job, used_us in (
        (f"{BUSY}.extern", BUSY, busy_us),
        (f"{BUSY}.0", BUSY, busy_us),
        (f"{IDLE}.extern", IDLE, idle_us),
    ):
        cpu_watts = IDLE_WATTS / 4 + (CPU_WATTS - IDLE_WATTS) * used_us / node_us
        assert draws(facts, name, WATTS["n1"][gpu_of(facts, job)] + cpu_watts, slack=3), name


def test_each_job_is_confined_to_its_gpu(facts):
    assert [facts[f"refused{job}"] for job in (BUSY, IDLE, ALONE)] == [["3"]] * 3


def test_with_no_agent_a_job_has_its_gpu_and_all_the_cpus(facts):
    assert draws(facts, "alone", WATTS["n1"][gpu_of(facts, ALONE)] + CPU_WATTS, slack=3)
    assert facts["left"] == ["0"]


def test_gpu_memory_counts_once(facts):
    if not (BUILD / "lib/slurm/acct_gather_interconnect_jobwatt.so").exists():
        pytest.skip("only for Slurm 22.05")
    for job in BUSY, IDLE, ALONE:
        assert f"gres/gpumem={MEMORY['n1'][gpu_of(facts, job)]}," in facts[f"tres{job}"][0]
