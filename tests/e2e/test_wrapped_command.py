"""The command runs as it would without jobwatt, whatever becomes of the measurement."""

import json
import os
import random
import re
import resource
import signal
import subprocess
import sys

import pytest

from commands import write_script


def launch(jobwatt, *command, wrapped=True, **options):
    prefix = [jobwatt.program, "run", "--quiet", "--"] if wrapped else []
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": jobwatt.env, **options}
    return subprocess.run([*prefix, *command], cwd=jobwatt.folder, timeout=60, **options)


@pytest.mark.parametrize("status", [0, 7, 127, 255])
def test_exit_status(jobwatt, status):
    done = jobwatt("run", "--", "sh", "-c", f"exit {status}")
    assert (done.returncode, done.stdout) == (status, "")
    assert f"Exit status {status}." in done.stderr
    assert jobwatt.report()["exit_status"] == status


@pytest.mark.parametrize("name", ["TERM", "KILL", "SEGV", "ABRT", "PIPE"])
def test_death_by_signal(jobwatt, name):
    number = signal.Signals["SIG" + name]
    done = jobwatt("run", "--", "sh", "-c", f"ulimit -c 0; kill -{name} $$")
    assert done.returncode == -number
    report = jobwatt.report()
    assert (report["exit_status"], report["complete"]) == (128 + number, True)


@pytest.mark.parametrize("command, status", [
    ("no-such-program", 127), ("./missing", 127), ("./data", 126), ("/", 126)])
def test_a_command_that_cannot_start_leaves_no_run(jobwatt, command, status):
    (jobwatt.folder / "data").write_text("true\n")
    done = jobwatt("run", "--", command)
    assert done.returncode == status
    assert done.stderr.startswith(f"jobwatt: cannot run {command}: ")
    assert done.stderr.count("\n") == 1
    assert not list(jobwatt.results.glob("*/*"))


@pytest.mark.skipif(os.geteuid() == 0, reason="root may search any folder")
def test_a_missing_command_with_a_forbidden_folder_on_the_path(jobwatt):
    forbidden = jobwatt.folder / "forbidden"
    forbidden.mkdir(0o600)
    assert jobwatt("run", "--", "missing", env={"PATH": str(forbidden)}).returncode == 127


@pytest.mark.parametrize("ending, status", [
    ("sys.exit(0)", 0), ("sys.exit('no data')", 1), ("raise ValueError('bad shape')", 1)])
def test_python_keeps_its_status_and_traceback(jobwatt, ending, status):
    (jobwatt.folder / "train.py").write_text(f"import sys\n{ending}\n")
    bare = launch(jobwatt, sys.executable, "train.py", wrapped=False)
    done = jobwatt("run", "--", sys.executable, "train.py")
    assert done.returncode == status
    assert done.stderr.startswith(bare.stderr.decode() + "\njobwatt report: train,")
    assert jobwatt.report()["exit_status"] == status


def test_streams_pass_byte_for_byte(jobwatt):
    data = random.Random(1).getrandbits(8 << 20).to_bytes(1 << 20, "little")
    done = launch(jobwatt, "sh", "-c", "tee copy; cat copy >&2", input=data)
    assert done.stdout == data and done.stderr == data


def test_input_that_the_command_leaves_is_still_there(jobwatt):
    done = launch(jobwatt, "sh", "-c", '"$0" run -q -- true; cat', jobwatt.program, wrapped=False,
                  input=b"next line\n")
    assert done.stdout == b"next line\n"


def test_arguments_pass_unchanged(jobwatt):
    words = [b"", b"a b", b"--help", b"--", b"--pue", b"\xff\n", b"$HOME", b"x" * 100_000]
    assert launch(jobwatt, "printf", r"%s\0", *words).stdout.split(b"\0")[:-1] == words


def test_options_end_at_the_command_without_dashes(jobwatt):
    assert jobwatt("run", "echo", "-q", "--pue", "0").stdout == "-q --pue 0\n"


def test_a_script_without_an_interpreter_line(jobwatt):
    script = jobwatt.folder / "job"
    script.write_text('echo "got $1"; exit 3\n')
    script.chmod(0o755)
    done = jobwatt("run", "--", "./job", "a b")
    assert (done.returncode, done.stdout) == (3, "got a b\n")


def unusual_start():
    os.umask(0o027)
    os.nice(1)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGTERM])
    for number in signal.SIGHUP, signal.SIGCHLD, signal.SIGPIPE:
        signal.signal(number, signal.SIG_IGN)


@pytest.mark.parametrize("start", [None, unusual_start])
@pytest.mark.parametrize("probe", [
    ["env"], ["nice"], ["pwd"], ["cat", "/proc/self/limits"], ["ls", "/proc/self/fd"],
    ["grep", "-E", "^(Umask|Sig(Blk|Ign|Pnd)|ShdPnd|Cpus_allowed|NoNewPrivs)", "/proc/self/status"],
], ids=lambda probe: probe[0])
def test_the_command_inherits_what_it_would_have(jobwatt, probe, start):
    with open(os.devnull) as extra:
        bare, wrapped = (launch(jobwatt, *probe, wrapped=wrapped, preexec_fn=start,
                                pass_fds=[extra.fileno()]) for wrapped in (False, True))
    # One variable is added, which tells libjobwatt where its marks go.
    assert bare.stdout and re.sub(rb"(?m)^JOBWATT_MARKS=.*\n", b"", wrapped.stdout) == bare.stdout
    assert (wrapped.returncode, wrapped.stderr) == (0, b"")


def test_the_status_survives_an_ignored_sigchld(jobwatt):
    assert launch(jobwatt, "sh", "-c", "exit 7", preexec_fn=unusual_start).returncode == 7


@pytest.mark.parametrize("closed", [[0], [1], [2], [0, 1, 2]])
def test_closed_streams_stay_closed(jobwatt, closed):
    probe = "s=0; for n in 0 1 2; do [ -e /proc/$$/fd/$n ] || s=$((s + (1 << n))); done; exit $s"
    done = jobwatt("run", "--", "sh", "-c", probe, preexec_fn=lambda: list(map(os.close, closed)))
    assert done.returncode == sum(1 << fd for fd in closed)
    assert jobwatt.report()["complete"]


def test_nobody_reads_standard_error(jobwatt):
    reading, writing = os.pipe()
    os.close(reading)
    done = launch(jobwatt, jobwatt.program, "run", "--", "sh", "-c", "exit 7", wrapped=False,
                  stderr=writing)
    os.close(writing)
    assert done.returncode == 7
    assert "Exit status 7" in next(jobwatt.results.glob("sh/*/report.txt")).read_text()


def test_a_child_left_behind_neither_delays_the_end_nor_is_ended(jobwatt):
    with subprocess.Popen([jobwatt.program, "run", "-q", "--", "sh", "-c",
                           "exec 3<&0; cat <&3 & exit 5"], cwd=jobwatt.folder, env=jobwatt.env,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.wait(30) == 5
        assert process.communicate(b"alive", timeout=30)[0] == b"alive"


def test_an_orphans_status_is_not_the_commands(jobwatt):
    assert jobwatt("run", "--", "sh", "-c", "( (exit 9) & ) | cat; sleep 0.1").returncode == 0


def test_the_command_may_delete_the_results(jobwatt):
    done = jobwatt("run", "--", "sh", "-c", "rm -r jobwatt_results; exit 4")
    assert done.returncode == 4
    assert "Exit status 4" in done.stderr and "cannot save" in done.stderr


def test_eight_runs_with_one_name_end_together(jobwatt):
    gate, opener = os.pipe()
    runs = [subprocess.Popen([jobwatt.program, "run", "-q", "--name", "app", "--run-id", "1", "--",
                              "sh", "-c", f"echo; cat; exit {n}"], cwd=jobwatt.folder,
                             env=jobwatt.env, stdin=gate, stdout=subprocess.PIPE) for n in range(8)]
    for run in runs:
        run.stdout.readline()
    os.close(opener)
    os.close(gate)
    for n, run in enumerate(runs):
        run.communicate(timeout=30)
        assert run.returncode == n
    reports = [jobwatt.report(file.parent) for file in jobwatt.results.glob("app/*/report.txt")]
    assert sorted(report["exit_status"] for report in reports) == list(range(8))
    assert len({report["run_id"] for report in reports}) == 8
    assert reports[0]["all_runs"]["runs"] == 8


def assert_ran_on_with_one_warning(done):
    assert (done.returncode, done.stdout.split("\n")[0]) == (7, "finished"), done.stderr
    assert done.stderr.lower().count("warning") == 1, done.stderr
    assert "This run used" in done.stderr


@pytest.mark.parametrize("limit", [0, 100, 4000])
def test_a_file_size_limit(jobwatt, node, limit):
    jobwatt("run", *node.flags, "--name", "app", "--", "true")
    earlier = {path: path.read_bytes() for path in jobwatt.results.glob("app/*/*")}
    script = ('until [ "$(cat jobwatt_results/app/full/n1.* | wc -c)" -ge "$0" ]; do sleep 0.05; '
              "done; sleep 0.05; echo finished; exit 7")
    done = jobwatt("run", *node.flags, "--name", "app", "--run-id", "full", "--period", "0.001",
                   "--", "sh", "-c", script, limit,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert_ran_on_with_one_warning(done)
    assert earlier and all(path.read_bytes() == data for path, data in earlier.items())
    assert jobwatt.report(next(iter(earlier)).parent)["complete"]


FILL = "cat /dev/zero >disk/filler 2>/dev/null"


@pytest.mark.parametrize("mount, before, during", [
    ("", FILL, ":"),
    (",nr_inodes=20", "for n in $(seq 20); do touch disk/$n 2>/dev/null; done", ":"),
    ("", ":", FILL + "; sleep 0.5"),
], ids=["full", "no_inodes", "filling"])
def test_a_full_disk(jobwatt, node, mount, before, during):
    (jobwatt.folder / "disk").mkdir()
    private = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    setup = f"mount -t tmpfs -o size=64k{mount} none disk"
    if launch(jobwatt, *private, setup, wrapped=False).returncode:
        pytest.skip("no private mount namespace here")
    script = f"""{setup} || exit
        "$0" run "$@" -q --run-id earlier -- true
        {before}
        "$0" run "$@" --period 0.001 -- sh -c '{during}; echo finished; exit 7'
        status=$?
        "$0" report disk/app/earlier --format json
        exit $status"""
    done = launch(jobwatt, *private, script, jobwatt.program, *node.flags, "--out", "disk",
                  "--name", "app", wrapped=False, encoding="utf-8")
    assert_ran_on_with_one_warning(done)
    assert "No space left on device" in " ".join(done.stderr.split())
    assert json.loads(done.stdout.partition("\n")[2])["complete"]


@pytest.mark.parametrize("command, app", [
    ("python3 -u -X dev work/train.py --epochs 3", "train"), ("python3 -m pkg.fit", "pkg.fit"),
    ("python3 -c pass", "python3"), ("bash -e job.sh", "job"), ("perl -ne print", "perl"),
    ("bash -euo pipefail job.sh", "job"), ("gzip data.txt", "gzip")])
def test_the_application_is_named_after_the_script(jobwatt, command, app):
    program, *arguments = command.split()
    write_script(jobwatt.folder / program, "")
    jobwatt("run", "--", f"./{program}", *arguments, env={"SLURM_JOB_ID": "4711"})
    assert (jobwatt.results / app / "4711/report.txt").exists()
