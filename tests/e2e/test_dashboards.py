"""Runs each of the Playwright cases in web/tests/ against the demo."""

import contextlib
import itertools
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from browser import PROGRAM
from conftest import BUILD, ROOT, Jobwatt
from servers import Server

WEB = ROOT / "web"
SOURCE = "".join(path.read_text("utf-8") for path in sorted(WEB.glob("tests/*.test.js")))
CASES = re.findall(r'^test\(\s*"(.+?)",', SOURCE, re.M)
assert len(set(CASES)) == len(re.findall(r"(?<![.\w])test\(", SOURCE)), "a case would never run"

pytestmark = pytest.mark.once


@contextlib.contextmanager
def running(command, env, stop):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=env, encoding="utf-8", **pipes) as process:
        try:
            yield process
        finally:
            stop(process)


@pytest.fixture(scope="module", name="demo")
def demo_fixture(tmp_path_factory):
    """What the cases need to know of it, as variables."""
    if not (PROGRAM and shutil.which("node") and (WEB / "node_modules/playwright-core").exists()):
        pytest.skip("needs Chromium, and npm ci in web/")
    if not (BUILD / "bin/jobwatt-server").exists():
        pytest.skip("jobwatt-server was left out of the build")
    top = tmp_path_factory.mktemp("dashboards")
    env, folder = Jobwatt(top).env, top / "demo"
    command = [sys.executable, ROOT / "tests/rig/demo.py", BUILD, "--days", "6", "--folder", folder]
    with running(command, env, subprocess.Popen.terminate) as demo:
        text = "".join(itertools.takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
        link = re.search(r"u1001: +((\S+)/#\S+)", text)
        assert link, text
        server = Server(BUILD, folder, env)
        server.token("u1002")
        yield {"DEMO_LINK": link[1], "DEMO_URL": link[2], "DEMO_DATA": str(server.data)}


@pytest.fixture(scope="module", name="runner")
def runner_fixture(demo):
    env = {**os.environ, **demo, "CHROMIUM": PROGRAM}
    with running(["node", WEB / "tests/run.js"], env, lambda node: node.stdin.close()) as node:
        yield node


@pytest.mark.parametrize("case", CASES)
def test_dashboards(runner, case):
    print(case, file=runner.stdin, flush=True)
    failure = json.loads(runner.stdout.readline())
    if failure:
        pytest.fail(failure, pytrace=False)
