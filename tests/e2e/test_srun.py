"""srun and scancel of a real Slurm, on two nodes that share this machine."""

import subprocess
import tempfile

import pytest
from pytest import approx

import gpus
from commands import write_script
from conftest import ROOT
from node import Node
from slurm_site import skip_without_slurm

pytestmark = pytest.mark.full

RANK = """
n=$SLURMD_NODENAME
exec "$JOBWATT" run --host $n --sysfs $n/sys --procfs $n/proc "$@"
"""
SCRIPT = """
srun -N2 --ntasks-per-node=2 -n4 --gpus-per-task=1 ./rank --name even -- sleep 1
srun -N2 --ntasks-per-node=2 -n4 ./rank --name uneven -- sh -c '[ $SLURM_LOCALID = 0 ] || sleep 2'
# With exec: a shell whose child Slurm happens to signal first exits by itself, with 143.
srun -N2 -n2 ./rank --name cancelled -- \
    sh -c 'touch up.$SLURM_PROCID $SLURM_JOB_ID.id; exec sleep 99' &
until [ -e up.0 ] && [ -e up.1 ]; do sleep 0.1; done
sleep 0.5
scancel "$(basename ./*.id .id)"
wait
"""


def in_cluster(jobwatt, script, variables):
    with tempfile.TemporaryDirectory() as cluster:
        return subprocess.run(
            ["sh", ROOT / "tests/rig/slurm_cluster.sh", cluster, "sh", "-c", script],
            cwd=jobwatt.folder, env={**jobwatt.env, **variables, "JOBWATT": jobwatt.program},
            capture_output=True, encoding="utf-8", timeout=180)


def test_a_script_that_a_step_submitted_is_no_rank_of_that_step(jobwatt):
    skip_without_slurm()
    write_script(jobwatt.folder / "script", """
        "$JOBWATT" run --name alone -- true
        srun -n2 "$JOBWATT" run --name ranks -- true
        touch ended""")
    in_cluster(jobwatt, """
        srun -N1 -n2 sh -c '[ $SLURM_PROCID = 1 ] || sbatch -N1 -n2 script'
        until [ -e ended ]; do sleep 0.1; done""", {})
    for name, run_id, ranks in ("alone", "2", []), ("ranks", "2.0", [0, 1]):
        report = jobwatt.report(jobwatt.results / name)
        assert (report["run_id"], report["complete"]) == (run_id, True), report["warnings"]
        assert sorted(rank["rank"] for rank in report["hosts"][0]["ranks"] or []) == ranks


def test_each_step_is_one_run(jobwatt):
    skip_without_slurm()
    for name, watts in ("n1", 100), ("n2", 200):
        Node(jobwatt.folder / name).hwmon(0, "amd_hsmp_hwmon", power1_input=watts * 1_000_000)
    write_script(jobwatt.folder / "rank", RANK)
    cards = [gpus.Nvidia(watts=watts) for watts in (50.0, 100.0, 400.0, 800.0)]
    library = gpus.nvidia(jobwatt.folder, jobwatt.build, cards)
    done = in_cluster(jobwatt, SCRIPT, library)
    # srun shows no output once its job is cancelled.
    assert [done.stderr.count(f"jobwatt report: {name}") for name in ("even", "uneven")] == [1, 1]
    assert "signal 15" in (jobwatt.results / "cancelled/3.0/report.txt").read_text()

    reports = {name: jobwatt.report(jobwatt.results / name)
               for name in ("even", "uneven", "cancelled")}
    assert [report["run_id"] for report in reports.values()] == ["1.0", "2.0", "3.0"]
    for report in reports.values():
        assert report["complete"], report["warnings"]
        assert [host["cpu_power_w"] for host in report["hosts"]] == approx([100, 200], rel=0.01)
    assert [host["gpu_power_w"] for host in reports["even"]["hosts"]] == approx([150, 150], rel=0.1)
    assert all(host["runtime_s"] >= 2 for host in reports["uneven"]["hosts"])
    assert reports["cancelled"]["exit_status"] == 143
