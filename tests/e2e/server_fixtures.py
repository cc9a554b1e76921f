import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from commands import program
from servers import Server, munged


@pytest.fixture(name="server")
def server_fixture(jobwatt):
    """Not yet started. Its `client` gives what a command prints, and `json` that as JSON."""
    if not (jobwatt.build / "bin/jobwatt-server").exists():
        pytest.skip("jobwatt-server was left out of the build")
    server = Server(jobwatt.build, jobwatt.folder, jobwatt.env)

    def client(*arguments, who="admin"):
        done = jobwatt(*arguments, *server.flags(who))
        assert done.returncode == 0, done.stderr
        return done.stdout

    server.client = client
    server.json = lambda *words, who="admin": json.loads(client(*words, "--format=json", who=who))
    yield server
    server.stop()


@pytest.fixture(name="munge")
def munge_fixture():
    if not program("munged"):
        pytest.skip("needs munged")
    with munged() as socket:
        yield socket


def sql(path, script="", query="PRAGMA user_version"):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)
        return database.execute(query).fetchall()


def first_schema(server, more=""):
    server.data.mkdir()
    path = server.data / "jobwatt.db"
    sql(path, (Path(__file__).parents[1] / "rig/store_v1.sql").read_text() + more)
    return path
