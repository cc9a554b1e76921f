"""jobwatt-server and munged in folders of their own, and agents' messages with known contents."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import engines
from agent import DIRECT
from commands import assert_no_sanitizer_spoke, program, succeed
from sizes import GIB
from waiting import until

KWH_UJ = 3_600_000_000_000
T0 = 1_700_006_400  # 2023-11-15, midnight in UTC
EVER = {"from": 0}


class Server:
    def __init__(self, build, folder, env):
        self.program, self.env = str(Path(build) / "bin/jobwatt-server"), env
        self.data, self.log = Path(folder) / "data", Path(folder) / "server.log"
        self.process, self.url, self.tokens = None, "http://127.0.0.1:0", {}
        self.database = engines.database_for(self.data)
        self.curves = engines.shared(engines.CURVES) if engines.CURVES else None

    def place(self):
        return ["--data", self.data, *(["--database", self.database] if self.database else [])]

    def rows(self, query, *values):
        return engines.rows(self.data, self.database, query, *values)

    def change(self, sql):
        engines.change(self.data, self.database, sql)

    def hand_over(self):
        """Waits until the curves of past hours lie only in the store of time series."""
        past = f"hour_s <= {int(time.time()) - 7200}"
        until(lambda: self.curves.flush() or not self.rows(
            f"SELECT hour_s FROM curve_bundles WHERE {past} UNION ALL SELECT hour_s"
            " FROM curve_hours LEFT JOIN remote_sends USING (node, part, hour_s) WHERE thinned = 0"
            f" AND {past} AND coalesce(wake_s, 0) < 1e18"), "the handing over of the curves")

    def start(self, *flags, **options):
        """After a stop, on the same port."""
        command = [self.program, *self.place(), "--listen", self.url.split("/")[-1],
                   "--munge-socket", "none", *(self.curves.flags if self.curves else []),
                   *map(str, flags)]
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(command, env=self.env, stderr=log, **options)
        until(lambda: "listening" in self.said() or self.process.poll() is not None, "the start")
        assert self.process.poll() is None, self.said()
        self.url = re.search(r"listening on (\S+)", self.said())[1]
        for name in "agent", "admin":
            if not self.database or (self.data / f"{name}.token").exists():
                self.tokens[name] = (self.data / f"{name}.token").read_text().strip()
        return self

    def said(self):
        return self.log.read_text()

    def stop(self, number=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(number)
            status = self.process.wait(30)
            assert status == (0 if number == signal.SIGTERM else -number), self.said()
        self.process = None
        if self.log.exists():
            assert_no_sanitizer_spoke(self.said())

    def run(self, *arguments):
        return subprocess.run([self.program, *self.place(), *map(str, arguments)], env=self.env,
                              capture_output=True, encoding="utf-8", timeout=60)

    def import_sacct(self, text, *flags):
        path = self.data.parent / "sacct.txt"
        path.write_text(text, "utf-8")
        succeed(self.run("import-sacct", path, *flags))

    def token(self, name, *flags):
        if name not in self.tokens:
            self.tokens[name] = self.run("token", "add", name, *flags).stdout.strip()
            (self.data / f"{name}.token").write_text(self.tokens[name])
        return self.tokens[name]

    def flags(self, who="admin"):
        """For the client."""
        self.token(who)
        return ["--server", self.url, "--token-file", str(self.data / f"{who}.token")]

    def ask(self, path, who="admin", body=None, method=None, headers=None, **parameters):
        """The status and the answer. A path without a leading slash is below /api/v1."""
        plots = path.endswith(("/curves", "/bands", "/network", "power"))
        if engines.CURVES and self.curves and plots:
            self.hand_over()
        url = self.url + (path if path[0] == "/" else f"/api/v1/{path}")
        url += "?" + urllib.parse.urlencode(parameters, True) if parameters else ""
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        sent = {"Content-Type": "application/json", **(headers or {})}
        if who:
            sent["Authorization"] = f"Bearer {self.token(who)}"
        try:
            answer = DIRECT.open(urllib.request.Request(url, data, sent, method=method), timeout=60)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            text = answer.read().decode()
            is_json = answer.headers["Content-Type"] == "application/json"
            return answer.status, json.loads(text) if is_json else text

    def get(self, path, who="admin", **parameters):
        status, answer = self.ask(path, who, **parameters)
        assert status == 200, answer
        return answer

    def push(self, *messages):
        for each in messages:
            self.get("ingest", "agent", body=each)

    def members(self, *rows):
        """Each is an account, a user, and whether they coordinate it."""
        keys = "account", "user", "coordinator"
        self.get("members", method="PUT", body={"members": [dict(zip(keys, row)) for row in rows]})


@contextlib.contextmanager
def munged():
    """Gives the socket of a munged with a key of its own."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        subprocess.run([program("mungekey"), "-c", "-k", f"{folder}/key"], check=True)
        files = [f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed")]
        with subprocess.Popen([program("munged"), "-F", "-f", f"--socket={folder}/s", *files],
                              stderr=subprocess.DEVNULL) as daemon:
            try:
                until(lambda: os.path.exists(f"{folder}/pid"), "munged's start")
                yield f"{folder}/s"
            finally:
                daemon.terminate()


def quarter(start_s, cpu_uj, gpu_uj=None, seconds=900, **more):
    """Of a job that keeps half of 8 CPUs busy, and its GPU at 90%."""
    run_ns = seconds * 10**9
    row = {"start_s": start_s, "run_ns": run_ns, "energy_uj": [cpu_uj, None, gpu_uj, None],
           "basis": "c---" if gpu_uj is None else "c-c-", "cpu_ns": 4 * run_ns, "mem_peak": GIB}
    if gpu_uj is not None:
        row["gpus"] = [{"uuid": "GPU-1", "name": "gpu0", "held_ns": run_ns, "energy_uj": gpu_uj,
                        "basis": "c", "watched_ns": run_ns, "busy_ns": run_ns * 9 // 10,
                        "mem_total": 80 * GIB, "mem_peak": more.pop("gpu_mem_peak", 40 * GIB)}]
    return {**row, **more}


def job(job_id, quarters, running=False, **more):
    start_ms = quarters[0]["start_s"] * 1000
    end_ms = quarters[-1]["start_s"] * 1000 + quarters[-1]["run_ns"] // 10**6
    return {
        "id": str(job_id),
        "start_ms": start_ms,
        "end_ms": None if running else end_ms,
        "user": "u1001",
        "account": "abc",
        "partition": "gpu",
        "verified": True,
        "cpus": 8,
        "quarters": quarters,
        **more,
    }


def message(jobs, node="n1", sequence=1, idle_uj=7, **more):
    """With books that balance."""
    books = {}
    for row in (row for each in jobs for row in each["quarters"]):
        used = books.setdefault(row["start_s"], [0] * 4)
        used[:] = [sum_uj + (uj or 0) for sum_uj, uj in zip(used, row["energy_uj"])]
    return {
        "version": 1,
        "node": node,
        "epoch": 1,
        "sequence": sequence,
        "time_ms": (max(books) + 900) * 1000,
        "jobs": jobs,
        "books": [
            {
                "start_s": start_s,
                "run_ns": 900 * 10**9,
                "basis": "cccc",
                "jobs_uj": used,
                "meter_uj": [used[0] + idle_uj, *used[1:]],
                "idle_uj": [idle_uj, 0, 0, 0],
                "system_uj": [0] * 4,
            }
            for start_s, used in books.items()
        ],
        **more,
    }
