"""jobwatt-agent on a simulated node, Slurm's cgroups as plain folders, and a server's stand-in."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from commands import assert_no_sanitizer_spoke, freeze
from waiting import until

SCOPE = "system.slice/slurmstepd.scope"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def put(path, value):
    """Overwrites in place and at one go, as the agent keeps its files open."""
    path.parent.mkdir(parents=True, exist_ok=True)
    fd = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
    os.write(fd, f"{value}\n".ljust(os.fstat(fd).st_size).encode())
    os.close(fd)


def cgroup(node, path, cpu_s=None, **files):
    """Keyword names have "_" for the first dot: memory_current."""
    folder = node.sys / "fs/cgroup" / path
    folder.mkdir(parents=True, exist_ok=True)
    if cpu_s is not None:
        files["cpu_stat"] = f"usage_usec {round(cpu_s * 1e6)}\nuser_usec {round(cpu_s * 1e6)}"
    for name, value in files.items():
        put(folder / name.replace("_", ".", 1), value)
    return folder


def process(node, pid, group, uid=1000, title="a.out", **variables):
    folder = node.proc / str(pid)
    put(folder / "status", f"Name:\ta.out\nUid:\t{uid}\t{uid}\t{uid}\t{uid}")
    put(folder / "cgroup", f"0::/{group}")
    (folder / "cmdline").write_text(title + "\0")
    (folder / "environ").write_text("".join(f"{k}={v}\0" for k, v in variables.items()))
    cgroup(node, group, cgroup_procs=pid)


class Metrics(list):
    def __init__(self, text):
        self.text = text
        for name, labels, value in re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)(?: \d+)?$", text, re.M):
            self.append((name, dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)),
                         float(value)))

    def select(self, name, **wanted):
        return [(labels, value) for found, labels, value in self
                if found in (name, "jobwatt_" + name)
                and all(labels.get(key) == str(text) for key, text in wanted.items())]

    def __call__(self, name, **wanted):
        """The sum of the samples with those labels; None if there are none."""
        values = [value for _, value in self.select(name, **wanted)]
        return sum(values) if values else None

    def joules(self, job, component):
        return self("job_energy_joules_total", job_id=job, component=component)


class Agent:
    def __init__(self, jobwatt, node):
        self.jobwatt, self.node, self.process = jobwatt, node, None
        self.program = str(jobwatt.build / "bin/jobwatt-agent")
        self.state, self.log = jobwatt.folder / "state", jobwatt.folder / "agent.log"
        self.socket = Path("agent.sock")  # relative, since a socket's path is short
        self.folder, self.env = jobwatt.folder, jobwatt.env

    def command(self, *flags):
        return [self.program, *self.node.flags, "--state", str(self.state), "--socket",
                str(self.socket), "--listen", "127.0.0.1:0", "--period", "25", *map(str, flags)]

    def start(self, *flags):
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(self.command(*flags), cwd=self.folder, env=self.env,
                                            stderr=log)
        until(lambda: "metrics on" in self.said() or self.process.poll() is not None, "the start")
        assert self.process.poll() is None, self.said()
        self.address = re.search(r"metrics on (\S+)", self.said())[1]
        return self

    def said(self):
        return self.log.read_text()

    def stop(self, number=signal.SIGTERM):
        if self.process:
            self.process.send_signal(number)
            status, self.process = self.process.wait(30), None
            assert status == (0 if number == signal.SIGTERM else -number), self.said()
            assert_no_sanitizer_spoke(self.said())

    @contextlib.contextmanager
    def paused(self):
        """The changes made meanwhile fall into one interval, which ends afterwards."""
        self.tick()
        time.sleep(0.3)
        freeze(self.process)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)
        self.tick()

    def hook(self, verb, job, user=None, **variables):
        env = {**self.env, "SLURM_JOB_ID": job, "SLURM_JOB_UID": 1000, **variables}
        began = time.time()
        done = subprocess.run([self.program, verb, "--socket", self.socket], cwd=self.folder,
                              env={key: str(value) for key, value in env.items()}, user=user,
                              capture_output=True, encoding="utf-8", timeout=30)
        assert done.returncode == 0, done.stderr
        if self.process and not user:
            self.tick(began)
        return done.stderr

    def connect(self, folder_fd=None):
        link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        link.settimeout(30)
        folder = os.dup(folder_fd) if folder_fd else os.open(self.folder, os.O_PATH)
        link.connect(os.path.join(f"/proc/self/fd/{folder}", self.socket))
        os.close(folder)
        return link

    def ask(self, request, link=None):
        with link or self.connect() as link:
            link.send(request.encode())
            head, *lines = link.recv(8192).decode().splitlines()
        return {"": head, **dict(line.split("=", 1) for line in lines)}

    def get(self, path, token=None):
        request = urllib.request.Request(f"http://{self.address}{path}")
        if token:
            request.add_header("Authorization", f"Bearer {token}")
        try:
            with DIRECT.open(request, timeout=30) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as refusal:
            return refusal.code, refusal.read().decode()

    def metrics(self):
        return Metrics(self.get("/metrics", (self.state / "metrics.token").read_text().strip())[1])

    def tick(self, after=None):
        """The metrics from a tick that began after this call."""
        after = after or time.time()

        def look():
            self.ask("jobwatt 1 node")
            metrics = self.metrics()
            return metrics if metrics("agent_tick_timestamp_seconds") > after else None
        return until(look, "a tick")

    def spooled(self):
        """Every message that has been written, after one more."""
        before = set(self.state.glob("spool/*"))
        self.hook("job-end", "none")
        until(lambda: {path for path in self.state.glob(
            "spool/*") if path.suffix != ".new"} - before)
        return [json.loads(line) for path in sorted(self.state.glob("spool/*"))
                if path.suffix != ".new" for line in path.read_text().splitlines()]


def merge(messages):
    """By the protocol's rules: the node's rows, and each job's details with its "quarters"."""
    books, jobs = {}, {}
    for message in sorted(messages, key=lambda each: (each["epoch"], each["sequence"])):
        books.update({(message["epoch"], row["start_s"]): row for row in message.get("books", [])})
        for job in message.get("jobs", []):
            quarters = jobs.get((job["id"], job["start_ms"]), {}).get("quarters", {})
            for row in job.get("quarters", []):
                quarters[message["epoch"], row["start_s"]] = row
            jobs[job["id"], job["start_ms"]] = {**job, "quarters": quarters}
    return list(books.values()), list(jobs.values())


def total(rows, key, index=None):
    rows = rows.values() if isinstance(rows, dict) else rows
    return sum((row[key] if index is None else row[key][index]) or 0 for row in rows if key in row)


class Ingest(ThreadingHTTPServer):
    """Takes pushes on loopback. `answer` may be replaced: from a body to a status and headers."""

    def __init__(self):
        ingest = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status, headers = ingest.answer(body)
                ingest.requests.append((time.monotonic(), self.path, self.headers, body, status))
                self.send_response(status)
                for name, value in {"Content-Length": 0, **headers}.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.answer = [], lambda _: (204, {})
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def taken(self):
        return [json.loads(body) for *_, body, status in list(self.requests) if status < 300]
