"""PostgreSQL, VictoriaMetrics and Prometheus, each in a folder of its own.

JW_DATABASE=postgres, and JW_CURVES=victoria-metrics or prometheus, put every test's server on them.
"""

import atexit
import base64
import contextlib
import functools
import glob
import hashlib
import json
import os
import pwd
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

from agent import DIRECT
from commands import program
from waiting import until

DATABASE, CURVES = os.environ.get("JW_DATABASE"), os.environ.get("JW_CURVES")
CURVE_STORES = "victoria-metrics", "prometheus"


def postgres_programs():
    found = glob.glob("/usr/lib/postgresql/*/bin/initdb") or [program("initdb")]
    return found[-1] and Path(found[-1]).resolve().parent


def lacking(build, name):
    """Why that engine cannot be tested, or None."""
    if not (postgres_programs() if name == "postgres" else program(name)):
        return f"needs {name}"
    header = "pq" if name == "postgres" else "snappy"
    if f"{header}_INCLUDE_DIR:PATH=/" not in (Path(build) / "CMakeCache.txt").read_text():
        return f"the build lacks lib{header}"
    return None


class Postgres:
    """On a socket in its folder. Its collation is not bytewise, as at most sites."""

    def __init__(self, durable=False):
        self.programs, self.process, self.durable = postgres_programs(), None, durable
        self.folder = Path(tempfile.mkdtemp(prefix="jobwatt-pg-", dir="/tmp"))
        self.options = {"cwd": self.folder, "env": {}}
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(self.folder, user.pw_uid, user.pw_gid)
            self.options.update(user=user.pw_uid, group=user.pw_gid, extra_groups=[])
        init = [self.programs / "initdb", "-Ddata", "-Uadmin", "-EUTF8", "--no-sync", "--no-locale"]
        for more in ["--locale-provider=icu", "--icu-locale=en"], []:
            done = subprocess.run(init + more, capture_output=True, **self.options)
            if done.returncode == 0:
                break
        assert done.returncode == 0, done.stderr
        (self.folder / "data/pg_hba.conf").write_text(
            "local all guarded scram-sha-256\nlocal all all trust\n")
        self.start().run("CREATE ROLE jobwatt LOGIN")

    def start(self):
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                [self.programs / "postgres", "-Ddata", "-k", self.folder, "-h", "", "-N", "200",
                 *([] if self.durable else ["-F"])], stderr=log, **self.options)
        ready = [self.programs / "pg_isready", "-q", "-h", self.folder, "-Uadmin", "-dpostgres"]
        until(lambda: subprocess.run(ready).returncode == 0, "PostgreSQL's start")
        return self

    def stop(self):
        """Abruptly: it recovers from its log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, user="jobwatt", schema="public"):
        return f"postgresql://{user}@/postgres?host={self.folder}&options=-csearch_path%3D{schema}"

    def run(self, sql, url=None):
        done = subprocess.run(
            [self.programs / "psql", "-XAtq", "-vON_ERROR_STOP=1", url or self.url("admin")],
            input=sql, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def site(self, name):
        """The URL of a schema of that name's own, for a user with no other rights."""
        schema = "site_" + hashlib.sha256(str(name).encode()).hexdigest()[:16]
        self.run(f"CREATE SCHEMA IF NOT EXISTS {schema} AUTHORIZATION jobwatt")
        return self.url(schema=schema)

    def rows(self, url, query, *values):
        for value in values:
            query = query.replace("?", "'{}'".format(str(value).replace("'", "''")), 1)
        rows = json.loads(self.run(f"SELECT json_agg(t) FROM ({query}) t", url) or "[]")
        return [{key: bytes.fromhex(value[2:]) if str(value).startswith("\\x") else value
                 for key, value in row.items()} for row in rows]


class CurveStore:
    """Unless it is strict, it takes samples of any age."""

    def __init__(self, name, strict=False):
        self.name, self.strict, self.process = name, strict, None
        self.folder = Path(tempfile.mkdtemp(prefix="jobwatt-curves-"))
        # Bound but not listening, so that the port stays its own while it is stopped.
        self.holder = socket.socket()
        self.holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.holder.bind(("127.0.0.1", 0))
        self.address = "127.0.0.1:%d" % self.holder.getsockname()[1]
        self.url = f"http://{self.address}"
        self.flags = ["--curves-url", self.url, "--curves-period", "0.2", "--curves-timeout", "50",
                      "--thin-after", "99999"]

    def command(self, secret):
        if self.name == "victoria-metrics":
            login = secret and secret.split(":")
            return [f"-httpListenAddr={self.address}", "-storageDataPath=data",
                    "-memory.allowedBytes=128MiB",
                    *([] if self.strict else ["-retentionPeriod=50y"]),
                    *([f"-httpAuth.username={login[0]}", f"-httpAuth.password={login[1]}"]
                      if login else [])]
        window = "1d" if self.strict else "50y"
        (self.folder / "config").write_text(
            f"storage: {{tsdb: {{out_of_order_time_window: {window}}}}}")
        return [f"--web.listen-address={self.address}", "--storage.tsdb.path=data",
                "--config.file=config", "--web.enable-remote-write-receiver",
                "--storage.tsdb.retention.time=50y"]

    def is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        route = "/-/ready" if self.name == "prometheus" else "/health"
        with contextlib.suppress(OSError), DIRECT.open(self.url + route, timeout=10):
            return True

    def start(self, secret=None):
        self.headers = {"Authorization": b"Basic " + base64.b64encode((secret or "").encode())}
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen([program(self.name), *self.command(secret)],
                                            cwd=self.folder, stderr=log, env={})
        until(self.is_up, f"{self.name}'s start")
        return self

    def flush(self):
        """VictoriaMetrics otherwise takes up to 10 s to show a new series."""
        if self.name == "victoria-metrics":
            asked = urllib.request.Request(self.url + "/internal/force_flush", None, self.headers)
            DIRECT.open(asked, timeout=60).close()

    def stop(self, number=signal.SIGTERM):
        if self.process:
            self.process.send_signal(number)
            self.process.wait()

    def close(self):
        self.stop(signal.SIGKILL)
        self.holder.close()
        shutil.rmtree(self.folder)

    def query(self, text, at_s):
        asked = urllib.parse.urlencode({"query": text, "time": at_s, "nocache": 1})
        with DIRECT.open(f"{self.url}/api/v1/query?{asked}", timeout=60) as answer:
            return json.load(answer)["data"]["result"]


@functools.lru_cache(None)
def shared(name):
    """Started when first wanted, for the rest of the run."""
    engine = Postgres() if name == "postgres" else CurveStore(name).start()
    atexit.register(engine.close)
    return engine


def database_for(folder):
    """None for SQLite."""
    return shared(DATABASE).site(folder) if DATABASE else None


def rows(folder, url, query, *values):
    if url:
        return shared("postgres").rows(url, query, *values)
    address = f"file:{folder}/jobwatt.db?mode=ro"
    with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(query, values)]


def change(folder, url, sql):
    if url:
        shared("postgres").run(sql, url)
        return
    with contextlib.closing(sqlite3.connect(folder / "jobwatt.db", timeout=60)) as database:
        database.executescript(sql)
