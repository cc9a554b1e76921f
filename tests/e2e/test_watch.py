"""Reports of a job that is still running."""

import json
import os
import pty
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest

from commands import assert_fails
from recordings import rounds, write_run
from report_fixtures import row, text_of
from sizes import GIB


@contextmanager
def watching(jobwatt, *arguments, stdout=subprocess.PIPE):
    with subprocess.Popen([jobwatt.program, "report", "--watch", *arguments], cwd=jobwatt.folder,
                          env={**jobwatt.env, "TERM": "xterm"}, stdout=stdout,
                          stderr=subprocess.PIPE, encoding="utf-8") as process:
        guard = threading.Timer(60, process.kill)
        guard.start()
        try:
            yield process
        finally:
            guard.cancel()
            process.kill()


def advance(jobwatt, folder, **recording):
    """Puts a later state of the recording in place, all at once."""
    draft = write_run(jobwatt, "drafts", recording)
    (jobwatt.folder / folder).mkdir(parents=True, exist_ok=True)
    os.replace(draft / "1.jwr", jobwatt.folder / folder / "n1.jwr")


def test_a_running_job_shows_each_gpus_memory(jobwatt):
    folder = write_run(jobwatt, "run", dict(running=1, gpu=[(0, 200, 3 * GIB), (1, 200, 5 * GIB)]))
    text = text_of(jobwatt, folder)
    assert "3.00 GiB" in row(text, "gpu0") and "5.00 GiB" in row(text, "gpu1")
    assert "INCOMPLETE" in text and "still running" in text


def test_watch_waits_follows_and_ends(jobwatt):
    with watching(jobwatt, "--format", "json", "out") as process:
        assert "waiting" in process.stderr.readline()
        advance(jobwatt, "out/app/1", running=1, seconds=3)
        first = json.loads(process.stdout.readline())
        advance(jobwatt, "out/app/2", id="2", start=5)
        advance(jobwatt, "out/app/1", seconds=8)
        [last] = map(json.loads, process.stdout)
        assert (process.wait(), process.stderr.read()) == (0, "")
    assert (first["complete"], first["runtime_s"]) == (False, 3)
    assert (last["complete"], last["runtime_s"], last["run_id"]) == (True, 8, "1")


@pytest.mark.parametrize("terminal", [True, False])
def test_text_is_redrawn_only_on_a_terminal(jobwatt, terminal):
    advance(jobwatt, "run", running=1, seconds=3)
    ours, theirs = pty.openpty() if terminal else os.pipe()
    with watching(jobwatt, "run", stdout=theirs) as process, open(ours, "rb", 0) as screen:
        os.close(theirs)
        shown = screen.read(1)
        advance(jobwatt, "run", seconds=8)
        with suppress(OSError):  # how a terminal ends
            while more := screen.read(4096):
                shown += more
        assert process.wait() == 0
    assert (shown.count(b"jobwatt report:"), shown.count(b"\033[2J")) == (2, int(terminal))


def test_watch_gives_up_on_a_silent_run(jobwatt):
    advance(jobwatt, "run", running=1)
    os.utime(jobwatt.folder / "run/n1.jwr", (1e9, 1e9))
    done = jobwatt("report", "--watch", "run")
    assert done.returncode == 1 and "silent" in done.stderr
    assert done.stdout.count("INCOMPLETE") == 1


def test_watch_ends_with_a_failed_round(jobwatt):
    folder = write_run(jobwatt, "run", dict(rounds(1, 1, 1)[0], status=2))
    done = jobwatt("report", "--watch", folder)
    assert done.returncode == 0 and "Exit status 2" in done.stdout
    assert_fails(jobwatt("report", "--watch", "--format", "csv", folder), "text and json", status=2)
