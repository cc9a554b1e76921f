"""Stacks in jobwatt run, sampled by the real kernel from programs whose work is known."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from pytest import approx

import gpus
from conftest import ROOT
from page_fixtures import show
from ranks import finish, slurm, start_rank
from stack_fixtures import FAST, Folded, paranoia
from waiting import until

PROFILE = ["--profile", "stacks", *FAST]
RIG = ROOT / "tests/rig/stacks"
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def folded(jobwatt, *options):
    done = jobwatt("report", "--format", "folded", *options)
    assert done.returncode == 0, done.stderr
    return Folded(done.stdout)


def profile(jobwatt, *command, **options):
    done = jobwatt("run", *PROFILE, "--", *command, **options)
    assert done.returncode == 0, done.stderr
    for line in done.stdout.splitlines():
        if line.startswith("/tmp/perf-"):
            Path(line).unlink(missing_ok=True)
    return folded(jobwatt)


def stacks_file(jobwatt):
    return next(jobwatt.results.glob("*/*/*.stacks"), None)


def written(jobwatt):
    return stacks_file(jobwatt).read_text() if stacks_file(jobwatt) else ""


def test_a_known_hot_function_is_found_in_every_report(jobwatt, burner):
    done = jobwatt("run", *FAST, "--", burner, "hot", 0.75, "cold", 0.25,
                   env={"JOBWATT_PROFILE": "stacks"})
    stacks, report = folded(jobwatt), jobwatt.report()
    assert stacks.spent(0.75, "main", "hot") and stacks.spent(0.25, "main", "cold")
    assert {stack[:2] for stack in stacks if "hot" in stack} == {("burner", "_start")}
    summary = report["stacks"]
    hot = next(row for row in summary["functions"] if row["cpu_s"])
    assert (hot["name"], hot["total_cpu_s"]) == ("hot", approx(stacks.under("hot")))
    assert (summary["rate_hz"], summary["hosts"], summary["complete"]) == (250, 1, True)
    assert summary["cpu_s"] == approx(stacks.exact / 1e6) and 0.98 < summary["cpu_s"] < 1.4
    assert "\nhot " in done.stderr and f"From {summary['samples']} samples" in done.stderr


def test_threads_forks_and_frames_that_are_hard_to_unwind(jobwatt, burner):
    acts = ["threads", "child", "plugin", "deep", "wide", "aligned", "signal", "generated"]
    stacks = profile(jobwatt, "sh", "-c", 'exec "$@"', "sh", burner,
                     *(word for act in acts for word in (act, 0.15)),
                     env={"GENERATED": "py::train:a;b.py"})
    assert stacks.spent(0.3, "in_thread", "hot")
    for calls in [("in_child", "cold"), ("plugin", "plugin_entry", "plugin_secret"),
                  ("deep", *["recurse"] * 100, "hot"), ("aligned", "hot"),
                  ("generated", "py::train:a:b.py", "hot")]:
        assert stacks.spent(0.15, "main", *calls), (calls, stacks)
    assert stacks.spent(0.15, "burner", "[callers unknown]", "wide", "hot")
    assert stacks.spent(0.15, "on_signal", "hot")
    assert all("signalled" in stack for stack in stacks if "on_signal" in stack)


@pytest.mark.once
def test_cpu_time_after_the_last_sample_is_counted(jobwatt, burner):
    done = jobwatt("run", "--profile=stacks", "--stack-rate=1", "--", burner, "hot", 0.3)
    assert folded(jobwatt).exact / 1e6 > 0.29 and "setuid" not in done.stderr


@pytest.mark.once
def test_brief_children_are_named_or_counted(jobwatt, burner):
    stacks = profile(jobwatt, "sh", "-c", f"for i in $(seq 15); do {burner} hot 0.03; done; "
                                          f"for i in $(seq 150); do {burner} cold 0.001; done")
    assert stacks.under("main", "hot") == stacks.under("hot") > 0
    assert stacks.exact / 1e6 > 0.45 + 0.15 - 0.01


@pytest.mark.once
@pytest.mark.skipif(not shutil.which("objcopy"), reason="needs binutils")
def test_a_stripped_library_is_unwound_and_named_from_its_debug_file(jobwatt, burner):
    library = "libburner_plugin.so"
    subprocess.run(f"objcopy --only-keep-debug {library} symbols && "
                   f"objcopy --strip-all --add-gnu-debuglink=symbols {library}",
                   shell=True, cwd=jobwatt.folder, check=True)
    assert profile(jobwatt, burner, "plugin", 0.15).spent(0.15, "plugin_entry", "plugin_secret")
    shutil.copy(jobwatt.folder / burner, jobwatt.folder / "symbols")  # of another build
    stacks = profile(jobwatt, burner, "plugin", 0.15)
    assert stacks.spent(0.15, "main", "plugin", "plugin_entry", f"[{library}]")


CXX = """#include "burn.h"
namespace grid { template <int N> struct Solver {
    APART void operator()(double seconds) const { burn(seconds, N); } }; }
int main() { grid::Solver<3>()(0.15); }
"""
FORTRAN = """module ocean
contains
  subroutine advect
    real :: now
    integer, volatile :: k
    do
      do k = 1, 400000
      end do
      call cpu_time(now)
      if (now > 0.15) exit
    end do
  end subroutine
end module
use ocean
call advect
end
"""


@pytest.mark.once
@pytest.mark.parametrize("compiler, file, source, calls", [
    ("g++", "a.cpp", CXX, ("main", "grid::Solver<3>::operator()")),
    ("gfortran", "a.f90", FORTRAN, ("MAIN__", "ocean::advect"))], ids=["c++", "fortran"])
def test_names_are_as_their_authors_wrote_them(jobwatt, burner, compiler, file, source, calls):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    (jobwatt.folder / file).write_text(source)
    subprocess.run([compiler, "-O1", "-fno-inline", f"-I{RIG}", file], cwd=jobwatt.folder,
                   check=True)
    assert profile(jobwatt, "./a.out").spent(0.15, *calls)


@needs_root
@pytest.mark.once
def test_a_container_has_its_own_files_and_process_ids(jobwatt, burner):
    unshare = ["unshare", "--mount", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("namespaces cannot be made here")
    # Its /tmp, with the program and the perf map, is not ours. It stays until it has been read.
    script = ("exec 3<burner; mount -t tmpfs none /tmp; cat <&3 >/tmp/inside; chmod +x /tmp/inside;"
              "/tmp/inside generated 0.3 rest 1.5 >/dev/null")
    stacks = profile(jobwatt, *unshare, "sh", "-ec", script, env={"GENERATED": "py::inside"})
    assert stacks.spent(0.3, "main", "generated", "py::inside", "hot")


@needs_root
@pytest.mark.once
def test_an_ordinary_user_needs_no_privileges(jobwatt, burner):
    if paranoia() != 2:
        pytest.skip("needs kernel.perf_event_paranoid to be 2")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for path in "bin/jobwatt", "bin/jobwatt-stacks", "rig/burner":
            shutil.copy(jobwatt.build / path, folder)
        subprocess.run(["./jobwatt", "run", "-q", *map(str, PROFILE), "--", burner, "hot", "0.2",
                        "kernel", "0.3"], cwd=folder, env=jobwatt.env, user=1001, check=True)
        stacks = folded(jobwatt, f"{folder}/jobwatt_results")
        assert not jobwatt.report(f"{folder}/jobwatt_results")["stacks"]["sees_kernel"]
    assert stacks.spent(0.2, "main", "hot") and stacks.under("[not sampled]") > 0.25
    assert profile(jobwatt, burner, "kernel", 0.2).spent(0.2, "in_kernel", "read", "[kernel]")


@needs_root
@pytest.mark.once
def test_what_a_setuid_program_hides_is_not_passed_over(jobwatt, burner):
    if os.statvfs(jobwatt.folder).f_flag & os.ST_NOSUID:
        pytest.skip("needs a file system that obeys setuid")
    os.chown(jobwatt.folder / burner, 1001, 1001)
    os.chmod(jobwatt.folder / burner, 0o4755)
    done = jobwatt("run", *PROFILE, "--", burner, "hot", 0.5)
    assert "in or below a setuid program" in " ".join(done.stderr.split())


def test_energy_goes_to_what_ran_while_it_was_used(jobwatt, burner, node):
    """The counter moves only in the middle of each act."""
    counter = node.rapl("0", "package-0", start=0)
    env = gpus.nvidia(jobwatt.folder, jobwatt.build, [gpus.Nvidia(watts=100.0)])
    script = "".join(
        f"{burner} {act} 60 & sleep 0.4; {node.put(counter, joules * 10**6)}; sleep 0.4; kill $!; "
        for act, joules in [("hot", 10), ("cold", 40), ("rest", 45)])
    report = jobwatt.measure(node, *PROFILE, "--period", 0.01, "--whole-node", "--", "sh", "-c",
                             script, env=env)
    stacks, energy = folded(jobwatt, "--weight", "energy"), report["energy_j"]
    assert energy["cpu"] == 45 and stacks.exact == round(energy["total"] * 1e6)
    assert stacks.under("[GPU]") == energy["gpu"] > 0
    assert report["stacks"]["energy_j"] == approx(energy["total"])
    # On a loaded machine the job waits for a CPU, and a part of the energy is nobody's.
    loose = stacks.under("[off CPU]") + stacks.under("[not sampled]") + stacks.under("sh")
    assert loose > 4.5
    assert 9 - (loose - 4.5) < stacks.under("hot") < 10.5
    assert 28 - (loose - 4.5) < stacks.under("cold") < 30.5


@pytest.mark.once
def test_ranks_and_hosts_are_merged(jobwatt, burner):
    finish([start_rank(jobwatt, slurm(rank, 3), *PROFILE, "--host", host, "--", burner, act, 0.2)
            for rank, (host, act) in enumerate([("a", "hot"), ("a", "cold"), ("b", "hot")])])
    stacks = folded(jobwatt)
    assert stacks.spent(0.4, "main", "hot") and stacks.spent(0.2, "main", "cold")
    assert jobwatt.report()["stacks"]["hosts"] == 2
    next(jobwatt.results.glob("*/*/b.stacks")).unlink()
    assert any("from 1 of 2 recordings" in line for line in jobwatt.report()["warnings"])


@pytest.mark.once
def test_attaching_finds_threads_that_are_running_already(jobwatt, burner):
    with subprocess.Popen([burner, "threads", "60"], cwd=jobwatt.folder) as job:
        try:
            until(lambda: len(os.listdir(f"/proc/{job.pid}/task")) == 3)
            with subprocess.Popen([jobwatt.program, "attach", "-q", "--profile=stacks",
                                   str(job.pid)], cwd=jobwatt.folder, env=jobwatt.env,
                                  stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
                until(lambda: "name hot" in written(jobwatt))
        finally:
            job.kill()
    assert folded(jobwatt).under("in_thread", "hot") > 0


def sampler_of(run):
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    return next(int(pid) for pid in children
                if Path(f"/proc/{pid}/comm").read_text() == "jobwatt-stacks\n")


@pytest.mark.once
@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_the_job_outlives_whatever_befalls_the_sampler(jobwatt, burner, fate):
    script = f"{burner} hot 0.1; read line; {burner} cold 0.2; echo done; read line; exit 7"
    with subprocess.Popen([jobwatt.program, "run", "--profile=stacks", "--stack-rate=1000", "--",
                           "sh", "-c", script], cwd=jobwatt.folder, env=jobwatt.env, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        until(lambda: "name hot" in written(jobwatt))
        sampler = sampler_of(run)
        os.kill(sampler, fate)
        print(file=run.stdin, flush=True)
        assert run.stdout.readline() == "done\n"
        if fate == signal.SIGSTOP:
            os.kill(sampler, signal.SIGCONT)
        run.stdin.close()
    stacks, report = folded(jobwatt), jobwatt.report()
    assert run.returncode == 7 and stacks.under("main", "hot") > 0
    assert report["stacks"]["complete"] == (fate != signal.SIGKILL)
    assert any("ended early" in line for line in report["warnings"]) == (fate == signal.SIGKILL)
    assert fate == signal.SIGKILL or stacks.spent(0.2, "main", "cold")


@pytest.mark.once
def test_lost_samples_are_counted_and_their_time_is_kept(jobwatt, burner):
    """While the sampler is stopped, more is sampled than any ring holds."""
    script = f"read line; {burner} hot 1.3; echo; read line; {burner} cold 0.1"
    cpu = {min(os.sched_getaffinity(0))}
    with subprocess.Popen([jobwatt.program, "run", "--profile=stacks", "--stack-rate=1000", "--",
                           "sh", "-c", script], cwd=jobwatt.folder, env=jobwatt.env, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          preexec_fn=lambda: os.sched_setaffinity(0, cpu)) as run:
        def slices():
            return written(jobwatt).count("slice")
        until(slices)
        os.kill(sampler_of(run), signal.SIGSTOP)
        print(file=run.stdin, flush=True)
        run.stdout.readline()
        before = slices()
        os.kill(sampler_of(run), signal.SIGCONT)
        until(lambda: slices() > before)
        run.stdin.close()
    summary = jobwatt.report()["stacks"]
    assert summary["lost"] > 200 and summary["cpu_s"] > 1.39
    assert folded(jobwatt).under("[not sampled]") > 0.2


def test_the_sampler_keeps_no_descriptor_that_it_was_left(jobwatt, burner):
    ours, its = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, its, open(jobwatt.folder / "secret", "w") as left, subprocess.Popen(
            [jobwatt.build / "bin/jobwatt-stacks", "49"], stdin=its, stdout=subprocess.PIPE,
            pass_fds=[left.fileno()]) as sampler:
        sampler.stdout.readline()
        files = [os.readlink(path) for path in Path(f"/proc/{sampler.pid}/fd").iterdir()]
        ours.close()
    assert files and not any(name.endswith("/secret") for name in files)


def test_without_its_program_it_says_so_and_costs_nothing_else(jobwatt):
    jobwatt.program = shutil.copy(jobwatt.program, jobwatt.folder)
    done = jobwatt("run", "--profile=stacks", "--", "sh", "-c", "exit 3")
    assert done.returncode == 3
    assert "jobwatt-stacks is not installed" in " ".join(done.stderr.split())
    assert jobwatt.report()["stacks"] is None and jobwatt.report()["complete"]
    done = jobwatt("report", "--format=folded")
    assert (done.returncode, done.stdout) == (1, "") and "is not installed" in done.stderr


@pytest.mark.once
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_refusal_by_the_kernel_is_explained(jobwatt, burner):
    done = subprocess.run(["strace", "-fo", "/dev/null", "--inject=perf_event_open:error=EACCES",
                           jobwatt.program, "run", "--profile=stacks", "--", "sh", "-c", "exit 3"],
                          cwd=jobwatt.folder, env=jobwatt.env, capture_output=True, text=True)
    assert done.returncode == 3 and "perf_event" in done.stderr
    assert jobwatt.report()["stacks"] is None


def test_it_is_off_unless_asked_for_and_allowed(jobwatt, burner):
    jobwatt("run", "--", "true")
    jobwatt("run", "--profile=stacks", "--", "true", env={"JOBWATT_PROFILE_FORBID": "stacks"})
    assert not stacks_file(jobwatt)
    assert jobwatt("run", "--profile=stacks", "--", "no-such-program").returncode == 127
    assert not (jobwatt.results / "no-such-program").exists()
    assert jobwatt("run", "--weight=mass", "--", "true").returncode == 2


def test_a_file_that_was_cut_or_damaged_gives_what_came_before(jobwatt, burner):
    profile(jobwatt, burner, "hot", 0.2, "cold", 0.2)
    path = stacks_file(jobwatt)
    text = path.read_text()
    whole = folded(jobwatt, "--weight=energy").exact
    path.write_bytes(text.replace("\n", " \r\n\n").encode())
    assert folded(jobwatt, "--weight=energy").exact == whole
    last = text.rindex("slice")
    for ending, said in [("sli", "ended early"), ("slice 1 2 3\n", "damaged in line"),
                         ("frame 99999 0\n", "damaged in line"), ("\0\n", "damaged in line")]:
        path.write_text(text[:last] + ending)
        assert any(said in line for line in jobwatt.report()["warnings"])
        assert folded(jobwatt).under("hot") > 0
        assert folded(jobwatt, "--weight=energy").exact == whole


@pytest.mark.once
def test_the_flame_graph_is_to_scale_and_zooms(jobwatt, burner, browser):
    name = '<img src=x onerror=alert(1)>"&amp'
    stacks = profile(jobwatt, burner, "hot", 0.4, "generated", 0.2,
                     env={"GENERATED": "py::" + name})
    assert name in show(jobwatt, browser, jobwatt.results)
    box = "[...document.querySelectorAll('.flame')[%d].querySelectorAll('span')].find(" \
          "span => span.textContent == '%s')"

    def part(graph, name):
        return browser(f"{box % (graph, name)}.getBoundingClientRect().width / "
                       f"{box % (graph, 'all')}.getBoundingClientRect().width")

    for graph, weights in enumerate([stacks, folded(jobwatt, "--weight=energy")]):
        assert part(graph, "generated") == approx(weights.under("generated") / weights.exact * 1e6,
                                                  abs=0.002)
    for name, wide in ("generated", True), ("all", False):
        place = browser(f"{box % (0, name)}.scrollIntoView(); "
                        f"{box % (0, name)}.getBoundingClientRect().toJSON()")
        for kind in "mousePressed", "mouseReleased":
            browser.call("Input.dispatchMouseEvent", type=kind, x=place["x"] + 5, y=place["y"] + 5,
                         button="left", clickCount=1)
        assert (part(0, "generated") == 1) == wide


@pytest.mark.once
def test_python_names_its_functions(jobwatt, burner):
    can = "import sys; sys.exit(not hasattr(sys, 'activate_stack_trampoline'))"
    python = next((path for path in map(shutil.which, [sys.executable, "python3.12", "python3.13"])
                   if path and subprocess.run([path, "-c", can]).returncode == 0), None)
    if not python:
        pytest.skip("needs Python 3.12")
    (jobwatt.folder / "a.py").write_text(
        "import os, time\nprint(f'/tmp/perf-{os.getpid()}.map')\n"
        "def inner():\n    return sum(range(50000))\n"
        "def outer():\n    while time.process_time() < 0.4:\n        inner()\nouter()\n")
    stacks = profile(jobwatt, python, "-X", "perf", "a.py")
    named = [[name.split(":")[2] for name in stack if name.startswith("py::")] for stack in stacks]
    assert ["<module>", "outer", "inner"] in named
