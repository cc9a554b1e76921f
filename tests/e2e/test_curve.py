"""The power curve in the text report."""

import os
import pty
import subprocess
from contextlib import suppress

import pytest

from recordings import rounds, write_run


def on_terminal(jobwatt, *arguments, **variables):
    ours, theirs = pty.openpty()
    with subprocess.Popen([jobwatt.program, *map(str, arguments)], cwd=jobwatt.folder,
                          env={**jobwatt.env, "TERM": "xterm", **variables}, stdout=theirs,
                          stderr=theirs) as process:
        os.close(theirs)
        text = b""
        with suppress(OSError):  # which is how a terminal ends
            while more := os.read(ours, 4096):
                text += more
    os.close(ours)
    assert process.returncode == 0, text
    return curves(text.decode())


def curves(text):
    return [line for line in text.splitlines() if line.startswith("Power: ")]


@pytest.mark.parametrize("locale, low, high", [
    (dict(LANG="en_GB.UTF-8"), "▂", "█"), (dict(LC_CTYPE="C.utf8", LANG="C"), "▂", "█"),
    (dict(LC_ALL="C", LANG="en_GB.UTF-8"), ".", "#"), ({}, ".", "#")])
def test_the_curve_follows_the_power_and_the_locale(jobwatt, locale, low, high):
    folder = write_run(jobwatt, "run", dict(host="a"), dict(host="b"), seconds=540, watts=200,
                       level=[(0, 180, 0.25)])
    assert on_terminal(jobwatt, "report", folder, **locale) == [
        f"Power: {low * 18}{high * 36} 0 to 400 W"]


def test_rounds_follow_each_other_and_time_without_a_host_is_blank(jobwatt):
    folder = write_run(jobwatt, "run", *rounds(18, 12), dict(host="b", rounds=2, start=30,
                                                             seconds=12, watts=50))
    assert on_terminal(jobwatt, "report", folder) == [
        f"Power: {'#' * 18}{' ' * 12}{'-' * 12}{'#' * 12} 0 to 100 W"]


def test_there_is_no_curve_without_a_terminal_or_a_meter(jobwatt):
    folder = write_run(jobwatt, "run", {})
    assert curves(jobwatt("report", folder, env=dict(TERM="xterm")).stdout) == []
    assert on_terminal(jobwatt, "report", folder, TERM="dumb") == []
    assert on_terminal(jobwatt, "report", write_run(jobwatt, "none", dict(watts=0))) == []


def test_run_draws_it_and_saves_the_report_without(jobwatt, node):
    with node:
        (curve,) = on_terminal(jobwatt, "run", *node.flags, "--", "sleep", "0.3")
    assert len(curve) <= 79 and "#" in curve
    (saved,) = jobwatt.results.glob("*/*/report.txt")
    assert curves(saved.read_text()) == []
