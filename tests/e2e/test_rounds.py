"""--rounds and --warmup run the command again and again, and stop when it fails or is told to."""

import os
import pty
import signal
import subprocess

import pytest
from pytest import approx

from node import acts

COUNT = "echo x >> runs; n=$(wc -l < runs)"


def times_run(jobwatt):
    return len((jobwatt.folder / "runs").read_text().split())


def test_warm_up_is_not_measured_and_each_round_is(jobwatt, node):
    counter = node.rapl("0", "package-0", start=0)
    # The nth run uses 100 n J.
    step = f"printf '%-24s\\n' $((n * (n + 1) * 50000000)) 1<> {counter}"
    done = jobwatt("run", *node.flags, "--rounds", "3", "--warmup", "2",
                   *acts(f"{COUNT}; {step}"))
    assert (done.returncode, done.stderr.count("jobwatt report:")) == (0, 1)
    assert "round 1 of" not in done.stderr
    report = jobwatt.report()
    assert [(host["round"], host["energy_j"]["cpu"]) for host in report["hosts"]] == [
        (0, approx(300)), (1, approx(400)), (2, approx(500))]
    assert report["runtime_s"] == approx(sum(host["runtime_s"] for host in report["hosts"]))
    assert (report["complete"], report["all_runs"]["runs"]) == (True, 1)


@pytest.mark.parametrize("outer", [False, True])
def test_a_failure_ends_the_rounds(jobwatt, outer):
    words = ["repeat", "--rounds", "5", "--", jobwatt.program, "run"] if outer else [
        "run", "--rounds", "5"]
    done = jobwatt(*words, "--", "sh", "-c", f"{COUNT}; [ $n -lt 2 ] || exit 7")
    assert (done.returncode, times_run(jobwatt), done.stderr.count("jobwatt report:")) == (7, 2, 1)
    report = jobwatt.report()
    assert (len(report["hosts"]), report["exit_status"], report["complete"]) == (2, 7, False)


@pytest.mark.parametrize("script, warned", [("true", 1), ('"$0" run -- true', 0)])
def test_repeat_warns_if_nothing_inside_it_measures(jobwatt, script, warned):
    done = jobwatt("repeat", "--rounds", "2", "--warmup", "1", "--", "sh", "-c", script,
                   jobwatt.program)
    assert (done.returncode, done.stderr.count("left no run")) == (0, warned)


def test_a_failed_warm_up_measures_nothing(jobwatt):
    done = jobwatt("run", "--warmup", "2", "--", "sh", "-c", f"{COUNT}; exit 3")
    assert (done.returncode, times_run(jobwatt)) == (3, 1)
    assert "warm-up" in done.stderr and not list(jobwatt.results.glob("*/*"))


def test_a_signal_that_the_command_survives_still_ends_the_rounds(jobwatt):
    script = f"{COUNT}; trap 'exit 0' TERM; echo; while :; do sleep 0.02; done"
    with subprocess.Popen([jobwatt.program, "run", "-q", "--rounds", "5", "--", "sh", "-c", script],
                          cwd=jobwatt.folder, env=jobwatt.env, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
    assert times_run(jobwatt) == 1


def test_later_rounds_inherit_what_the_first_did(jobwatt):
    look = "ulimit -Sn; ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status"
    script = 'ulimit -Sn 200; "$@"'
    plain, wrapped = (subprocess.run(["sh", "-c", script, "sh", *before, "sh", "-c", look],
                                     cwd=jobwatt.folder, env=jobwatt.env,
                                     capture_output=True).stdout
                      for before in ([], [jobwatt.program, "run", "--rounds", "3", "--"]))
    assert plain.startswith(b"200\n") and wrapped == plain * 3


def test_a_terminal_is_shown_the_progress(jobwatt):
    reader, terminal = pty.openpty()
    subprocess.run([jobwatt.program, "run", "--rounds", "2", "--warmup", "1", "--", "true"],
                   cwd=jobwatt.folder, env=jobwatt.env, stderr=terminal, check=True, timeout=60)
    os.close(terminal)
    with open(reader, "rb") as screen:
        assert [screen.readline().strip() for _ in range(3)] == [
            b"jobwatt: warm-up 1 of 1", b"jobwatt: round 1 of 2", b"jobwatt: round 2 of 2"]
