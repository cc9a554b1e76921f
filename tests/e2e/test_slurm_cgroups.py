"""Slurm with a kernel's real cgroup v2 and device limits, in a QEMU guest."""

import re
import subprocess

import pytest
from pytest import approx

from conftest import BUILD, ROOT
from guest import find_kernel, run_in_guest
from slurm_site import CPU_WATTS, MEMORY, WATTS, site_in_folder

pytestmark = pytest.mark.full

IDLE_WATTS = 20  # as slurm_guest.sh tells the agent
TWO, ONE, ALONE = 1, 2, 3


@pytest.fixture(scope="module", name="facts")
def facts_fixture():
    kernel = find_kernel(BUILD)
    with site_in_folder(BUILD) as (site, _):
        folder = site.folder
        (folder / "n1/nvml").rename(folder / "nvml.on")
        site.set_nvidia(on=False)
        site.agents["n1"].node.hwmon(0, "amd_hsmp_hwmon", power1_input="1".ljust(12))
        for name in "fs", "devices":
            (folder / "n1/sys" / name).symlink_to(f"/sys/{name}")
        lines = (folder / "n1.sh").read_text().splitlines(keepends=True)
        (folder / "n1.sh").write_text(
            "".join(line for line in lines if "mount" not in line and "PROCFS" not in line))
        (folder / "cgroup.conf").write_text(
            "CgroupPlugin=cgroup/v2\nIgnoreSystemd=yes\nConstrainCores=yes\nConstrainDevices=yes\n")
        with open(folder / "more.conf", "a") as conf:
            conf.write("ProctrackType=proctrack/cgroup\nTaskPlugin=task/cgroup\n"
                       "JobAcctGatherType=jobacct_gather/cgroup\nJobAcctGatherFrequency=task=10\n"
                       "AcctGatherNodeFreq=30\nAcctGatherProfileType=acct_gather_profile/none\n")
        (folder / "acct_gather.conf").unlink()
        subprocess.run(["mariadb-install-db", "--no-defaults", f"--datadir={folder}/db",
                        "--user=root", "--innodb-log-file-size=8M", "--skip-test-db"],
                       capture_output=True, check=True)
        text = run_in_guest(kernel, folder, "tail -qF log 2>/dev/null &\n"
                            f"ACCOUNTING=1 sh {ROOT}/tests/rig/slurm_cluster.sh {folder} "
                            f"sh {ROOT}/tests/rig/slurm_guest.sh {BUILD}/bin/jobwatt-agent\n")
    print(text)
    return {name: rest.split() for name, rest in re.findall(r"^fact (\S+) (.*)", text, re.M)}


def gpu_of(facts, job):
    return int(facts[f"gpu{job}"][0])


def test_cpu_energy_is_shared_by_cores_and_cpu_time(facts):
    """One job spins on two CPUs, and one on one. The kernel's own counters are the truth."""
    seconds, two_us, one_us, node_us = (float(after) - float(before)
                                        for before, after in zip(facts["before"], facts["after"]))
    assert 1.4 < two_us / one_us < 2.8
    # A guest on a busy host loses ticks, so its total can fall short of its jobs'.
    busy_us = max(node_us, two_us + one_us)
    for row, cpus, used_us in (
        (f"{TWO}.extern", 2, two_us),
        (f"{TWO}.0", 2, two_us),
        (f"{ONE}.extern", 1, one_us),
    ):
        watts = IDLE_WATTS * cpus / 4 + (CPU_WATTS - IDLE_WATTS) * used_us / busy_us
        assert int(facts[row][0]) == approx(watts * seconds, rel=0.1), row


def test_each_job_is_confined_to_its_gpu(facts):
    assert [facts[f"refused{job}"] for job in (TWO, ONE, ALONE)] == [["3"]] * 3


def test_with_no_agent_a_job_has_its_gpu_and_all_the_cpus(facts):
    """sstat's figures are each of some moment between two times."""
    watts = WATTS["n1"][gpu_of(facts, ALONE)] + CPU_WATTS
    (first, before, second), (third, after, last) = (
        map(float, facts[name]) for name in ("first", "second"))
    assert 0.98 * watts * (third - second) <= after - before <= 1.02 * watts * (last - first)
    assert facts["left"] == ["0"]


def test_gpu_memory_counts_once(facts):
    if not (BUILD / "lib/slurm/acct_gather_interconnect_jobwatt.so").exists():
        pytest.skip("only for Slurm 22.05")
    for job in TWO, ONE, ALONE:
        assert f"gres/gpumem={MEMORY['n1'][gpu_of(facts, job)]}," in facts[f"{job}.extern"][1]
