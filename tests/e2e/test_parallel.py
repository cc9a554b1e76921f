"""One launch is one run, under real Open MPI and MPICH and under other launchers' variables."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

import gpus
from commands import write_script
from node import Node
from ranks import finish, slurm, start_rank
from waiting import until

REPORT = "jobwatt report:"
# Puts two ranks on each simulated host; its arguments are jobwatt's.
PLACE = """
host=n$(( ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} / 2 ))
exec "$JOBWATT" run --host $host --sysfs $host/sys --procfs $host/proc "$@"
"""
# Each rank adds its number; the one that is named fails after the sum, while the others wait.
PROGRAM = r"""
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int rank, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    usleep(300000);
    if (argc > 1 && rank == atoi(argv[1]))
        raise(SIGKILL);
    if (argc > 1)
        sleep(600);
    if (rank == 0)
        printf("sum %d\n", sum);
    return MPI_Finalize();
}
"""


def steady_node(folder, watts):
    node = Node(folder)
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=watts * 1_000_000)
    return node


class Mpi:
    """Two simulated hosts, at 100 W and 200 W."""

    def __init__(self, jobwatt, flavour, program):
        self.jobwatt, self.program = jobwatt, program
        self.launcher = [f"mpirun.{flavour}"]
        if flavour == "openmpi":
            self.launcher += ["--oversubscribe", "--allow-run-as-root",
                              "--mca", "btl", "self,vader",
                              "--mca", "oob_tcp_if_include", "lo"]
        else:
            self.launcher += ["-localhost", "127.0.0.1"]
        for number, watts in enumerate([100, 200]):
            steady_node(jobwatt.folder / f"n{number}", watts)
        write_script(jobwatt.folder / "place", PLACE)
        # Where /sys is missing, UCX complains, by default on standard output.
        self.env = {**jobwatt.env, "JOBWATT": jobwatt.program, "UCX_TLS": "self,sm",
                    "UCX_LOG_FILE": "stderr"}

    def start(self, *words, before=(), ranks=4):
        return subprocess.Popen([*before, *self.launcher, "-n", str(ranks), *map(str, words)],
                                cwd=self.jobwatt.folder, env=self.env, stdin=subprocess.DEVNULL,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")

    def run(self, *words, **options):
        with self.start(*words, **options) as process:
            try:
                out, err = process.communicate(timeout=60)
            finally:
                process.terminate()
        return subprocess.CompletedProcess(words, process.returncode, out, err)


@pytest.fixture(scope="module", params=["openmpi", "mpich"])
def built(request, tmp_path_factory):
    flavour = request.param
    if not (shutil.which(f"mpirun.{flavour}") and shutil.which(f"mpicc.{flavour}")):
        pytest.skip(f"{flavour} is not installed")
    program = tmp_path_factory.mktemp(flavour) / "app"
    subprocess.run([f"mpicc.{flavour}", "-x", "c", "-o", program, "-"], input=PROGRAM.encode(),
                   check=True)
    return flavour, program


@pytest.fixture
def mpi(jobwatt, built):
    return Mpi(jobwatt, *built)


def runs(jobwatt):
    return sorted(path.parent for path in jobwatt.results.glob("*/*/report.txt"))


def check_two_hosts(report):
    assert report["complete"], report["warnings"]
    assert [host["name"] for host in report["hosts"]] == ["n0", "n1"]
    assert [host["power_w"] for host in report["hosts"]] == [
        approx(100, rel=0.01), approx(200, rel=0.01)]


def test_a_launch_gives_one_report_with_each_host_once(jobwatt, mpi):
    done = mpi.run("./place", "--no-model", "--", mpi.program)
    assert (done.returncode, done.stdout) == (0, "sum 6\n"), done.stderr
    assert done.stderr.count(REPORT) == 1
    [folder] = runs(jobwatt)
    assert (folder / "report.txt").read_text() in done.stderr
    assert "\nn1 " in done.stderr
    check_two_hosts(jobwatt.report())


@pytest.mark.parametrize("flags", [[], ["--run-id", "same"]])
def test_launches_never_mix(jobwatt, mpi, flags):
    together = [mpi.start("./place", *flags, "--", "sleep", "0.2") for _ in range(2)]
    assert [process.communicate(timeout=60)[1].count(REPORT) for process in together] == [1, 1]
    assert mpi.run("./place", *flags, "--", "sleep", "0.2").returncode == 0
    assert len(runs(jobwatt)) == 3
    for folder in runs(jobwatt):
        check_two_hosts(jobwatt.report(folder))


@pytest.mark.parametrize("victim", [0, 3])
def test_a_rank_that_is_killed_ends_the_job_and_leaves_the_readings(jobwatt, mpi, victim):
    assert mpi.run("./place", "--", mpi.program, victim).returncode != 0
    until(lambda: runs(jobwatt))
    report = jobwatt.report()
    assert report["exit_status"] > 128
    assert [host["runtime_s"] > 0.3 for host in report["hosts"]] == [True, True]
    assert [host["cpu_power_w"] for host in report["hosts"]] == approx([100, 200], rel=0.01)


def test_repeat_makes_the_launches_rounds_of_one_run(jobwatt, mpi):
    repeat = [jobwatt.program, "repeat", "--rounds", "2", "--warmup", "1", "--"]
    done = mpi.run("./place", "--", mpi.program, before=repeat)
    assert (done.returncode, done.stdout) == (0, "sum 6\n" * 3), done.stderr
    assert (done.stderr.count(REPORT), len(runs(jobwatt))) == (1, 1)
    report = jobwatt.report()
    assert report["complete"]
    assert [(host["round"], host["name"]) for host in report["hosts"]] == [
        (0, "n0"), (0, "n1"), (1, "n0"), (1, "n1")]


@pytest.mark.parametrize("ranks", [1, 4])
def test_rounds_inside_a_launch_are_refused(jobwatt, mpi, ranks):
    done = mpi.run("./place", "--rounds", "2", "--", "touch", "ran", ranks=ranks)
    assert done.returncode != 0 and "jobwatt repeat --rounds 2" in done.stderr
    assert not (jobwatt.folder / "ran").exists()


LAUNCHERS = {
    "4711.2": slurm,
    "torchrun-29500": lambda rank, size: {
        "RANK": rank, "WORLD_SIZE": size, "LOCAL_RANK": 0, "LOCAL_WORLD_SIZE": size,
        "MASTER_ADDR": "localhost", "MASTER_PORT": 29500, "TORCHELASTIC_RUN_ID": "none"},
    "pals-77ab": lambda rank, size: {"PALS_RANKID": rank, "PALS_APID": "77ab"},
    "f3xyz": lambda rank, size: {"FLUX_TASK_RANK": rank, "FLUX_JOB_SIZE": size,
                                 "FLUX_JOB_ID": "f3xyz"},
    "88.head": lambda rank, size: {"PBS_JOBID": "88.head", "PBS_TASKNUM": rank + 2,
                                   "PBS_VNODENUM": rank},
}


@pytest.mark.parametrize("run_id", LAUNCHERS)
def test_four_ranks_share_a_node_that_uses_1000_joules(jobwatt, node, run_id):
    counter = node.rapl("0", "package-0", start=0)
    # The last rank outlives the others, and only then does the counter move.
    last = f"read line; sleep 0.15; {node.put(counter, 1_000_000_000)}; sleep 0.15"
    ranks = [start_rank(jobwatt, LAUNCHERS[run_id](rank, 4), *node.flags, "--name", "app",
                        "--period", 0.01, "--", "sh", "-c",
                        "echo; " + (last if rank == 3 else "true"))
             for rank in range(4)]
    ranks[3].stdout.readline()
    early = finish(ranks[:3])
    assert REPORT not in early
    assert finish(ranks[3:]).count(REPORT) == 1
    report = jobwatt.report()
    assert (report["run_id"], report["complete"], len(report["hosts"])) == (run_id, True, 1)
    assert report["energy_j"]["cpu"] == approx(1000)


@pytest.mark.parametrize(
    "variable", ["SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "OAR_JOB_ID"])
def test_a_run_is_named_after_its_job(jobwatt, variable):
    jobwatt("run", "--", "true", env={variable: "4711"})
    assert jobwatt.report()["run_id"] == "4711"


def test_a_batch_script_is_not_a_rank(jobwatt):
    done = jobwatt("run", "--", "true",
                   env={"SLURM_JOB_ID": "9", "SLURM_PROCID": "0", "SLURM_NTASKS": "8"})
    assert REPORT in done.stderr
    assert (jobwatt.report()["run_id"], jobwatt.report()["complete"]) == ("9", True)


@pytest.mark.parametrize("job_control, ranks", [("-m", []), ("+m", [0])])
def test_a_command_typed_in_sruns_shell_is_not_a_rank(jobwatt, job_control, ranks):
    variables = {key: str(value) for key, value in slurm(0, 4, 1, SLURM_PTY_PORT=4000).items()}
    script = f'set {job_control}; SLURM_TASK_PID=$$ "$0" run --wait 0 -- true; exit'
    jobwatt("-c", script, jobwatt.program, executable="bash", env=variables, start_new_session=True)
    report = jobwatt.report()
    assert [rank["rank"] for rank in report["hosts"][0]["ranks"] or []] == ranks
    assert report["complete"] == (not ranks)


def test_the_node_has_the_gpus_of_all_its_ranks_once(jobwatt, node):
    cards = [gpus.Nvidia(watts=watts) for watts in (100.0, 200.0, 400.0, 800.0)]
    library = gpus.nvidia(jobwatt.folder, jobwatt.build, cards)
    ranks = [start_rank(jobwatt, slurm(rank, 3, CUDA_VISIBLE_DEVICES=visible, **library),
                        *node.flags, "--", "sleep", "0.6")
             for rank, visible in enumerate(["0", "0,1", "2"])]
    finish(ranks)
    report = jobwatt.report()
    assert sorted(gpu["power_w"] for gpu in report["hosts"][0]["gpus"]) == approx(
        [100, 200, 400], rel=0.1)
    assert report["gpu_power_w"] == approx(700, rel=0.1)


def test_the_ranks_processes_are_the_commands(jobwatt):
    burn = "import time\nwhile time.process_time() < 0.3: pass"
    finish([start_rank(jobwatt, slurm(rank, 2), "--", sys.executable, "-c", burn)
            for rank in range(2)])
    assert jobwatt.report()["command_cpu_s"] == approx(0.62, abs=0.1)


@pytest.mark.once
@pytest.mark.parametrize("count, is_warned", [(1024, False), (1025, True)])
def test_more_ranks_on_a_node_than_are_followed_are_warned_of(jobwatt, node, count, is_warned):
    # A shell starts them, since as many pipes would pass the usual limit on open files.
    script = f'for r in $(seq 0 {count - 1}); do SLURM_PROCID=$r "$@" & done; wait'
    subprocess.run(["sh", "-c", script, "sh", jobwatt.program, "run", *node.flags, "--", "true"],
                   env={**jobwatt.env, **{k: str(v) for k, v in slurm(0, count).items()}},
                   cwd=jobwatt.folder, capture_output=True, timeout=120, check=True)
    report = jobwatt.report()
    assert report["complete"]
    assert any("More than 1024 ranks" in text for text in report["warnings"]) == is_warned


def on_host(jobwatt, rank, size, *arguments):
    node = steady_node(jobwatt.folder / f"n{rank}", 100)
    variables = slurm(rank, size, f"1(x{size})", SLURM_STEP_NODELIST=f"n[0-{size - 1}]",
                      SLURM_NODEID=rank)
    return start_rank(jobwatt, variables, *node.flags, "--host", f"n{rank}", "--name", "app",
                      "--no-model", *arguments)


def test_missing_hosts_are_named_and_late_ones_count_later(jobwatt):
    late = on_host(jobwatt, 1, 3, "--", "sh", "-c", "echo; cat")
    late.stdout.readline()
    text = " ".join(finish([on_host(jobwatt, 0, 3, "--wait", "0.2", "--", "true")]).split())
    warnings = text.partition("Warning:")[2]
    assert "INCOMPLETE" in text and "n1" in warnings and "n2" in warnings
    assert REPORT not in finish([late, on_host(jobwatt, 2, 3, "--", "true")])
    report = jobwatt.report()
    assert (report["complete"], len(report["hosts"])) == (True, 3)


def test_hosts_with_no_shared_folder_agree_on_the_run(jobwatt):
    finish([on_host(jobwatt, rank, 2, "--out", f"disk{rank}", "--wait", "0", "--", "sleep", "0.5")
            for rank in range(2)])
    report = jobwatt.report("disk0", "disk1")
    assert (report["run_id"], report["complete"], report["warnings"]) == ("4711.2", True, [])
    assert [host["power_w"] for host in report["hosts"]] == approx([100, 100], rel=0.01)


def test_the_sampler_outlives_the_rank_that_started_it(jobwatt, node):
    first = start_rank(jobwatt, slurm(0, 2), *node.flags, "--", "sh", "-c", "echo; cat")
    until(lambda: list(jobwatt.results.glob("*/*/*.jwr")))
    second = start_rank(jobwatt, slurm(1, 2), *node.flags, "--", "sh", "-c", "echo; cat; sleep 0.5")
    first.stdout.readline()
    first.kill()
    assert finish([second, first]).count(REPORT) == 1
    report = jobwatt.report()
    assert report["runtime_s"] >= 0.5 and report["exit_status"] == 128 + signal.SIGKILL


def test_commands_one_after_another_in_a_launch_are_runs_of_their_own(jobwatt):
    run = f"{jobwatt.program} run --name app --"
    ranks = [subprocess.Popen(f"{run} sleep 0.{rank * 4}; {run} true", shell=True,
                              cwd=jobwatt.folder, stderr=subprocess.PIPE, encoding="utf-8",
                              env={**jobwatt.env, **{k: str(v) for k, v in slurm(rank, 2).items()}})
             for rank in range(2)]
    assert finish(ranks).count(REPORT) == 2
    assert [jobwatt.report(folder)["complete"] for folder in runs(jobwatt)] == [True, True]


def test_an_unwritable_folder_stops_every_rank(jobwatt):
    (jobwatt.folder / "file").touch()
    ranks = [start_rank(jobwatt, slurm(rank, 2), "--out", "file/x", "--", "touch", "ran")
             for rank in range(2)]
    assert finish(ranks).count("Not a directory") == 2
    assert [rank.returncode for rank in ranks] == [1, 1]
    assert not (jobwatt.folder / "ran").exists()


def test_no_process_is_left_behind(jobwatt, node):
    finish([start_rank(jobwatt, slurm(rank, 2, CUDA_VISIBLE_DEVICES=rank), *node.flags,
                       "--", "true") for rank in range(2)])

    def left():
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if os.readlink(process / "cwd") == str(jobwatt.folder):
                    return True
            except OSError:
                pass
        return False

    until(lambda: not left())
    assert jobwatt.report()["complete"]


@pytest.mark.parametrize("nodes, warns", [("4", True), ("1", False)])
def test_a_launcher_as_the_command_is_told_what_it_misses(jobwatt, nodes, warns):
    launcher = jobwatt.folder / "mpirun"
    launcher.symlink_to(shutil.which("true"))
    jobwatt("run", "--", launcher, env={"SLURM_JOB_ID": "9", "SLURM_JOB_NUM_NODES": nodes})
    warnings = json.dumps(jobwatt.report()["warnings"])
    assert ("this node only" in warnings and "mpirun ... jobwatt run --" in warnings) == warns
