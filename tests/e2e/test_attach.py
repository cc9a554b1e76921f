"""jobwatt attach: measuring a process that is already running."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from waiting import until


@pytest.fixture
def target():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        yield process


def await_readings(jobwatt):
    """Keeps a counter's step away from the run's edges, where an interval may be cut."""
    def count():
        done = jobwatt("series")
        assert done.returncode == 0, done.stderr
        return done.stdout.count(",energy,") + done.stdout.count(",energy_reading,")
    enough = count() + 3
    until(lambda: count() >= enough, "three more readings", seconds=60)


@pytest.mark.parametrize("stop", ["input", "death", signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_every_way_of_stopping_completes_the_run(jobwatt, node, target, stop):
    package = node.rapl("0", "package-0", start=0)
    with subprocess.Popen([jobwatt.program, "attach", *node.flags, "--period", "0.01",
                           str(target.pid)],
                          cwd=jobwatt.folder, env=jobwatt.env, encoding="utf-8",
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as attach:
        started = json.loads(attach.stdout.readline())
        await_readings(jobwatt)
        subprocess.run(node.put(package, 5_000_000), shell=True, check=True)
        await_readings(jobwatt)
        if stop == "input":
            attach.stdin.close()
        elif stop == "death":
            target.kill()  # and left a zombie
        else:
            attach.send_signal(stop)
        assert attach.wait(60) == 0
        said = attach.stderr.read()
    report = jobwatt.report(started["folder"])
    assert (report["app"], report["complete"], report["energy_j"]["cpu"]) == ("cat", True, 5)
    assert report["exit_status"] is None and "Exit status" not in said
    assert started["marks"]
    assert (Path(started["folder"]) / "report.txt").read_text().strip() == said.strip()
    assert stop == "death" or target.poll() is None


@pytest.mark.parametrize("operands, status", [
    ([], 2), (["x"], 2), (["0"], 2), (["99999999999"], 2), (["2147483647"], 1)])
def test_a_bad_process_leaves_nothing_behind(jobwatt, operands, status):
    done = jobwatt("attach", *operands, input="")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1)
    assert not jobwatt.results.exists()
