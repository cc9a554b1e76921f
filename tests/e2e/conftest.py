"""Runs the built jobwatt as a user would, in a folder and an environment of its own."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import engines
from agent_fixtures import agent_fixture, ingest_fixture, machines_fixture  # noqa: F401
from commands import assert_no_sanitizer_spoke
from grid_fixtures import services  # noqa: F401
from node import Node
from page_fixtures import browser_fixture  # noqa: F401
from perun_fixtures import needs_hdf5, sample  # noqa: F401
from server_fixtures import munge_fixture, server_fixture  # noqa: F401
from stack_fixtures import burner_fixture  # noqa: F401

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JW_BUILD", ROOT / "build")).resolve()


class Jobwatt:
    def __init__(self, folder):
        self.folder = folder
        self.build = BUILD
        self.program = str(BUILD / "bin/jobwatt")
        self.results = folder / "jobwatt_results"
        kept = ("PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")
        self.env = {name: os.environ[name] for name in kept if name in os.environ}
        self.env.update(HOME=str(folder / "home"), TZ="UTC")

    def __call__(self, *arguments, env=None, **options):
        done = subprocess.run([self.program, *map(str, arguments)], cwd=self.folder,
                              env={**self.env, **(env or {})}, capture_output=True,
                              encoding="utf-8", timeout=60, **options)
        assert_no_sanitizer_spoke(done.stderr)
        return done

    def report(self, *arguments, env=None):
        """The JSON report; of the latest run, unless a path is given."""
        done = self("report", "--format", "json", *arguments, env=env)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def measure(self, node, *arguments, env=None):
        """Runs a command on the simulated node. The JSON report comes with the text as "text"."""
        with node:
            done = self("run", *node.flags, *arguments, env=env)
        assert done.returncode == 0, done.stderr
        return {**self.report(), "text": done.stderr}


def pytest_runtest_setup(item):
    if engines.DATABASE and item.get_closest_marker("sqlite"):
        pytest.skip("is about SQLite's file")
    for name in filter(None, [engines.DATABASE, engines.CURVES]):
        if reason := engines.lacking(BUILD, name):
            pytest.skip(reason)


@pytest.fixture
def jobwatt(tmp_path):
    return Jobwatt(tmp_path)


@pytest.fixture
def node(tmp_path):
    return Node(tmp_path / "node")
