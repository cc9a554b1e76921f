"""The server asks sacct for jobs and sacctmgr for members."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

from conftest import ROOT
from site_data import Site
from slurm_programs import Programs
from waiting import eventually

DAY = 86400


@pytest.fixture
def site(jobwatt):
    return Site(jobwatt)


@pytest.fixture
def slurm(tmp_path):
    programs = Programs(tmp_path)
    programs.flags += ["--slurm", "--slurm-period", 0.02, "--slurm-history", 3]
    return programs


def job(number, ago, seconds=100, **more):
    start = int(time.time()) - ago
    ending = {"End": start + seconds, "State": "COMPLETED"} if seconds <= ago else {}
    return {"JobID": number, "Cluster": "c", "User": "ann", "Submit": start, "Start": start,
            "ElapsedRaw": min(ago, seconds), "NCPUS": 2, "State": "RUNNING", **ending, **more}


def test_a_job_is_followed_to_its_end(site, slurm):
    running = job(2, 50)
    slurm.set(jobs=[job(1, 2 * DAY, ConsumedEnergyRaw=900), running, job(3, 4 * DAY),
                    job(4, 5, State="PENDING", Start="Unknown", ElapsedRaw=0)])
    with site.serving(*slurm.flags):
        eventually(lambda: site.jobs("id", "state", "energy_j") == [
            ("1", "COMPLETED", 900), ("2", "RUNNING", 2 * 3.5 * 50)])
        slurm.set(jobs=[{**running, "State": "FAILED", "End": running["Start"] + 50,
                         "ConsumedEnergyRaw": 777}])
        eventually(lambda: site.jobs("id", "state", "energy_j")[1:] == [("2", "FAILED", 777)])


def test_a_name_cannot_pose_as_a_row(site, slurm):
    forged = "|".join(["9", "9", "c", "bob"] + [""] * 24)
    names = [f"x\n{forged}\n{forged}\ny", "$(touch owned)" + "\n" * 200 + "z"]
    slurm.set(jobs=[job(1, 200, JobName=names[0], WorkDir="/a|b\nc"), job(2, 200, JobName=names[1]),
                    job(3, 200, Start="soon"), job(4, 200)])
    with site.serving(*slurm.flags):
        eventually(lambda: len(slurm.windows()) > 6)
    assert site.jobs("id", "username", "name") == [
        ("1", "ann", names[0].replace("\n", "?")), ("2", "ann", names[1].replace("\n", "?")),
        ("4", "ann", "")]
    assert site.log.count('Start cannot be "soon"') == 1


def test_it_catches_up_from_where_it_stopped(site, slurm):
    slurm.set(jobs=[job(day, day * DAY) for day in range(1, 9)])
    flags = [*slurm.flags, "--slurm-history", 9, "--sacctmgr", "none"]
    with site.serving(*flags, "--slurm-period", 600):
        eventually(lambda: site.jobs("id") != [])
    slurm.set(fault="sacct: error: Connection refused")
    with site.serving(*flags):
        eventually(lambda: "sacct failed: sacct: error: Connection refused" in site.log)
        slurm.set(fault=None)
        eventually(lambda: len(site.jobs("id")) == 8)
    windows = slurm.windows()
    assert all(end - start <= DAY + 1 for start, end in windows)
    assert all(later[0] < earlier[1] for earlier, later in zip(windows, windows[1:]))
    assert sum(start < windows[0][0] + 3600 for start, _ in windows) == 1


@pytest.mark.sqlite
def test_a_record_that_reaches_slurmdbd_late_is_found(site, slurm):
    with site.serving(*slurm.flags, "--slurm-history", 0):
        eventually(lambda: len(slurm.windows()) > 1)
    # As if the server had last polled an hour ago, when slurmdbd went down.
    with contextlib.closing(sqlite3.connect(site.data / "jobwatt.db")) as database:
        database.executescript("UPDATE cursors SET value = value - 3600 WHERE name LIKE 'sacct/%'")
    before = len(slurm.windows())
    with site.serving(*slurm.flags, "--sacctmgr", "none", "--slurm-history", 0):
        eventually(lambda: len(slurm.windows()) > before + 1)
        slurm.set(jobs=[job(1, 2000)])
        eventually(lambda: site.jobs("id") == [("1",)])


def test_a_slow_sacct_is_asked_about_less_at_a_time(site, slurm):
    slurm.set(jobs=[job(1, 200)], slow_beyond=DAY / 2)
    with site.serving(*slurm.flags, "--slurm-history", 0.8, "--slurm-timeout", 2):
        eventually(lambda: site.jobs("id") == [("1",)])
    assert "sacct did not finish within 2 s" in site.log


def test_a_hung_sacct_ends_with_the_server(site, slurm):
    slurm.set(fault="hang")
    with site.serving(*slurm.flags, "--sacctmgr", "none"):
        pid = eventually(lambda: (slurm.folder / "hung").exists()
                         and (slurm.folder / "hung").read_text())
    assert not Path("/proc", pid).exists()


def test_a_missing_program_is_named(site):
    with site.serving("--slurm", "--sacct", "./absent", "--sacctmgr", "none"):
        eventually(lambda: "cannot run ./absent: No such file" in site.log)


def test_members_follow_slurm_and_outlast_its_failures(site, slurm):
    slurm.set(associations=["a|phys|", "a|phys|ann", "a|phys|ann", "b|phys|", "b|bio|bob"],
              accounts=["phys|ann,cy", "bio|"])
    expected = {("a", "phys", "ann", 1), ("a", "phys", "cy", 1), ("b", "phys", "ann", 1),
                ("b", "phys", "cy", 1), ("b", "bio", "bob", 0)}
    with site.serving(*slurm.flags):
        eventually(lambda: site.members() == expected)
        for associations, cause in ([], "no associations"), (["a|phys|x|ann"], "an odd line"):
            slurm.set(associations=associations)
            eventually(lambda: cause in site.log)
            assert site.members() == expected
        slurm.set(associations=["a|phys|", "a|phys|ann"], accounts=["phys|"])
        site.ask("members?cluster=pbs", {"members": [{"account": "geo", "user": "di"}]})
        eventually(lambda: site.members() == {("a", "phys", "ann", 0), ("pbs", "geo", "di", 0)})
        slurm.set(associations=["a|phys|bob"])
        eventually(lambda: site.members() == {("a", "phys", "bob", 0), ("pbs", "geo", "di", 0)})


WORK = """
set -e
sacctmgr -i add account phys
sacctmgr -i add account optics parent=phys
sacctmgr -i add user root account=optics
sacctmgr -i add user nobody account=root
sacctmgr -i add coordinator account=phys names=nobody
sbatch -A optics -J "$(printf 'a|b\\nc')" --array=0-1 --gres=gpu:2 --wrap 'srun sleep 1'
sbatch -J het -n1 : -J het -n2 --wrap true
again=$(sbatch --parsable -J again --wrap 'test -n "$SLURM_RESTART_COUNT" || sleep 600')
until [ "$(squeue -h -j $again -o %T)" = RUNNING ]; do sleep 0.2; done
sleep 2
scontrol requeue $again
until [ "$(squeue -h -j $again -o %T)" = PENDING ]; do sleep 0.2; done
sleep 2 # slurmd refuses a start in the second in which it revoked the last
until [ -z "$(squeue -h)" ]; do scontrol update job=$again starttime=now || true; sleep 1; done
exec "$@"
"""


@pytest.mark.full
def test_a_real_slurmdbd(site, tmp_path):
    programs = ("slurmdbd", "mariadbd", "slurmd", "slurmctld", "munged")
    if os.geteuid() or not all(shutil.which(name, path="/usr/sbin") for name in programs):
        pytest.skip("needs root, Slurm with slurmdbd, and MariaDB")
    rig = ROOT / "tests/rig/slurm_accounting.sh"
    (tmp_path / "slurm").mkdir()
    server = [*site.command, "--slurm", "--slurm-period", "0.5", "--slurm-history", "1.5"]
    cluster = subprocess.Popen(["sh", rig, tmp_path / "slurm", "sh", "-c", WORK, "sh", *server],
                               cwd=tmp_path, env={**site.env, "TZ": "Asia/Tokyo"})
    try:
        eventually(lambda: cluster.poll() is not None or sorted(
            site.jobs("name", "state", "account", "cpus", "gpus")) == [
                ("again", "COMPLETED", "root", 1, 0), ("again", "REQUEUED", "root", 1, 0),
                *[("a|b?c", "COMPLETED", "optics", 1, 2)] * 2, ("het", "COMPLETED", "root", 1, 0),
                ("het", "COMPLETED", "root", 2, 0), ("probe", "COMPLETED", "root", 2, 0)], 400)
        assert cluster.poll() is None
        assert {alias for alias, in site.jobs("alias")} == {"", "2_0", "2_1", "3+0", "3+1"}
        assert all(abs(start / 1000 - time.time()) < 600 for start, in site.jobs("start_ms"))
        eventually(lambda: site.members() >= {
            ("test", "optics", "root", 0), ("test", "phys", "nobody", 1),
            ("test", "optics", "nobody", 1), ("test", "root", "nobody", 0)})
    finally:
        cluster.kill()
        cluster.wait()
