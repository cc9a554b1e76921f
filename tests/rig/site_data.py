"""A server's data folder: what import-sacct and the background tasks have put in it."""

import contextlib
import json
import math
import re
import struct
import subprocess
import urllib.request

import engines
from agent import DIRECT
from commands import assert_no_sanitizer_spoke
from waiting import eventually


class Site:
    def __init__(self, jobwatt):
        self.folder, self.env = jobwatt.folder, jobwatt.env
        self.data = self.folder / "data"
        self.command = [jobwatt.build / "bin/jobwatt-server", "--data", self.data]
        self.database = engines.database_for(self.data)
        self.command += ["--database", self.database] if self.database else []

    def __call__(self, *arguments, env=None, **options):
        done = subprocess.run([*self.command, *map(str, arguments)], cwd=self.folder, timeout=60,
                              env={**self.env, **(env or {})}, capture_output=True,
                              encoding="utf-8", **options)
        assert_no_sanitizer_spoke(done.stderr)
        return done

    def load(self, text, *flags, env=None):
        done = self("import-sacct", "-", *flags, input=text, env=env)
        assert done.returncode == 0, done.stderr
        return done

    @contextlib.contextmanager
    def serving(self, *flags):
        with open(self.folder / "log", "w") as log:
            server = subprocess.Popen([*self.command, "--listen", "127.0.0.1:0", *map(str, flags)],
                                      cwd=self.folder, env=self.env, stderr=log)
        try:
            yield self
        finally:
            server.terminate()
            try:
                server.wait(20)
            finally:
                server.kill()
        assert server.returncode == 0, self.log

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def ask(self, route, body=None):
        """The API's answer to an admin; with a body, to a PUT."""
        url = eventually(lambda: re.findall(r"listening on (\S+)\n", self.log))[0]
        request = urllib.request.Request(
            f"{url}/api/v1/{route}", body and json.dumps(body).encode(),
            {"Authorization": "Bearer " + (self.data / "admin.token").read_text().strip(),
             "Content-Type": "application/json"}, method="PUT" if body else "GET")
        with DIRECT.open(request, timeout=60) as reply:
            return json.loads(reply.read() or "null")

    def rows(self, query, *values):
        return engines.rows(self.data, self.database, query, *values)

    def jobs(self, *columns):
        """A tuple for each attempt, in order of id and time."""
        return [tuple(row.values()) for row in self.rows(
            f"SELECT {', '.join(columns)} FROM jobs ORDER BY cast(id AS INT), at_ms")]

    def members(self):
        return {tuple(row.values()) for row in self.rows(
            "SELECT cluster, account, username, coordinator FROM members")}

    def factors(self, name):
        """The value of each quarter hour that has one, by its start."""
        return {row["day_s"] + 900 * index: value
                for row in self.rows("SELECT day_s, body FROM factors WHERE name = ?", name)
                for index, value in enumerate(struct.unpack_from("96d", row["body"]))
                if not math.isnan(value)}
