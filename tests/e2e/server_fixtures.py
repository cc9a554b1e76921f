import json

import pytest

from agent import program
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
