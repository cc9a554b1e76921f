"""What the agent and the server use as their work grows, for scale.py."""

import contextlib
import json
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import Any, Iterator, Optional

from scale_inputs import JOBWATT, SERVER, START_S

OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
SCOPE = Path("sys/fs/cgroup/system.slice/slurmstepd.scope")
PERIOD_S = 0.1
Cost = tuple[float, float]  # CPU time in ms, and peak memory in MiB


class Daemon:
    def __init__(self, pid: int, address: str) -> None:
        self.proc, self.address, self.token = Path(f"/proc/{pid}"), address, ""

    def ask(self, path: str, body: Optional[dict[str, Any]] = None) -> str:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        data = json.dumps(body, separators=(",", ":")).encode() if body else None
        request = urllib.request.Request(f"http://{self.address}{path}", data, headers)
        with OPENER.open(request, timeout=60) as answer:
            return str(answer.read().decode())

    def cpu_ms(self) -> float:
        threads = self.proc.glob("task/*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6

    def peak_mib(self) -> float:
        return int((self.proc / "status").read_text().split("VmHWM:")[1].split()[0]) / 1024


@contextlib.contextmanager
def started(*command: str) -> Iterator[Daemon]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with subprocess.Popen([*command, "--listen", address], stderr=subprocess.DEVNULL) as process:
        daemon = Daemon(process.pid, address)
        try:
            for _ in range(600):
                with contextlib.suppress(OSError):
                    daemon.ask("/health")
                    break
                time.sleep(0.05)
            yield daemon
        finally:
            process.kill()


def message(node: int, jobs: int, steps: int) -> dict[str, Any]:
    usage: dict[str, Any] = {"run_ns": 10**9, "energy_uj": [9, None, None, None], "basis": "c---"}
    common: dict[str, Any] = {"start_ms": START_S * 1000}
    quarter = {"start_s": START_S, **usage,
               "steps": [{"id": str(i), **common, **usage} for i in range(steps)]}
    return {"version": 1, "node": f"n{node}", "epoch": 1, "sequence": 1,
            "time_ms": (START_S + 1) * 1000,
            "jobs": [{"id": str(i + 1), "user": "u", **common, "quarters": [quarter]}
                     for i in range(jobs)]}


def server(nodes: int, jobs: int, steps: int) -> Cost:
    """Each node tells of the same jobs, and then the first job is asked for."""
    with started(SERVER, "--data", "data", "--munge-socket", "none") as daemon:
        daemon.token = Path("data/agent.token").read_text().strip()
        before_ms = daemon.cpu_ms()
        for node in range(nodes):
            daemon.ask("/api/v1/ingest", message(node, jobs, steps))
        daemon.token = Path("data/admin.token").read_text().strip()
        daemon.ask("/api/v1/jobs/1")
        return daemon.cpu_ms() - before_ms, daemon.peak_mib()


def agent(jobs: int, steps: int) -> Cost:
    """Ten ticks and scrapes, once it has found the jobs."""
    groups = [SCOPE / f"job_{job + 1}" for job in range(jobs)]
    groups += [job / f"step_{step}" for job in groups for step in range(steps)]
    for group in SCOPE, *groups:
        group.mkdir(parents=True)
        (group / "cpu.stat").write_text("usage_usec 9000\nuser_usec 5000\nsystem_usec 4000\n")
        (group / "memory.current").write_text("11653120\n")
    with started(f"{JOBWATT}-agent", "--sysfs", "sys", "--state", "state", "--socket", "socket",
                 "--metrics-open", "--period", str(PERIOD_S), "--sources", "rapl") as daemon:
        time.sleep(10 * PERIOD_S)
        before_ms = daemon.cpu_ms()
        for _ in range(10):
            time.sleep(PERIOD_S)
            if f'job_id="{jobs}"' not in daemon.ask("/metrics"):
                raise SystemExit("bench: the agent did not find its jobs")
        return daemon.cpu_ms() - before_ms, daemon.peak_mib()
