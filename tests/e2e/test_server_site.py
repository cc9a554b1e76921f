"""Real agents with the server, and the demo."""

import itertools
import json
import os
import re
import signal
import subprocess
import sys
import threading
from http.client import HTTPException

from agent import Ingest
from agent_fixtures import Machine
from conftest import ROOT
from waiting import until


class Muddle(Ingest):
    """Keeps every third message back until three more have passed, and sends each one twice."""

    def __init__(self, server):
        super().__init__()
        self.server, self.held, self.count, self.late = server, [], 0, 0
        self.lock, self.answer = threading.Lock(), self.relay

    def relay(self, body):
        with self.lock:
            self.count += 1
            if self.count % 3 == 0:
                self.held.append(body)
                return 200, {}
            try:
                self.server.push(body, body, *self.held[:-1][::-1])
            except (OSError, HTTPException, AssertionError):
                return 503, {}
            self.late += len(self.held[:-1])
            del self.held[:-1]
            return 200, {}


def test_three_agents_through_a_kill_an_outage_and_a_muddle(server, jobwatt, machines, munge):
    server.start("--munge-socket", munge)
    muddle, token = Muddle(server), ["--token-file", server.data / "agent.token"]
    by_munge = ["--munge-socket", munge] if os.geteuid() == 0 else token
    machines += [Machine(jobwatt, "n1", "--server", muddle.url, *token),
                 Machine(jobwatt, "n2", "--server", server.url, *token),
                 Machine(jobwatt, "n3", "--server", server.url, *by_munge)]
    for machine, number in zip(machines, (1, 1, 2)):
        machine.agent.start(*machine.flags)
        machine.burn(5_000_000, in_job=False)
        machine.begin(number)
        machine.burn(11_000_001)
    until(lambda: server.ask("jobs/2")[1].get("energy_j", {}).get("total") == 11.000001,
          "first figures")
    assert server.get("jobs/2")["state"] == "RUNNING"
    server.stop(signal.SIGKILL)
    for machine in machines:
        machine.burn(13_000_003)
    machines[2].end()
    machines[2].begin(3)
    machines[2].burn(7_000_007)
    server.start("--munge-socket", munge)
    for machine in machines:
        machine.burn(17_000_005)
        machine.end()

    def states():
        return [(each["state"], each["nodes"])
                for each in server.get("jobs", sort="energy")["jobs"]]

    until(lambda: states() == [("ENDED", 2), ("ENDED", 1), ("ENDED", 1)] and muddle.late
          and sum(row["meter_uj"] for row in server.get("audit")["nodes"])
          == sum(each.used_uj for each in machines)
          and all(row["balanced"] for row in server.get("audit")["nodes"]), "the backlog's arrival")
    assert {each["id"]: each["energy_j"]["total"] for each in server.json("jobs", who="u1001")} == {
        "1": 82.000018, "2": 24.000004, "3": 24.000012}
    assert [(row["name"], row["meter_uj"], row["jobs_uj"], row["idle_uj"] + row["system_uj"])
            for row in server.json("audit")["nodes"]] == [
                (each.name, each.used_uj, each.used_uj - 5_000_000, 5_000_000) for each in machines]
    assert server.json("usage", who="u1001")["total"]["energy_j"]["total"] == 130.000034


def test_the_demo(server, jobwatt, machines):
    script = ROOT / "tests/rig/demo.py"
    with subprocess.Popen([sys.executable, script, jobwatt.build, "--listen", "127.0.0.1:0",
                           "--days", "3", "--folder", jobwatt.folder / "demo"], env=jobwatt.env,
                          stdout=subprocess.PIPE, start_new_session=True, encoding="utf-8") as demo:
        try:
            text = "".join(itertools.takewhile(lambda line: "Ctrl-C" not in line, demo.stdout))
            assert "JOBWATT_SERVER" in text
            env = dict(re.findall(r"(JOBWATT_\w+)=(\S+)", text))
            lines = re.findall(r"^  jobwatt (.*?)(?:  +#.*)?$", text, re.M)
            assert len(lines) == text.count("\n  jobwatt ") > 0
            for line in lines:
                done = jobwatt(*line.replace("--watch", "").split(), env=env)
                assert done.returncode == 0 and done.stdout, (line, done.stderr)
            jobs = json.loads(jobwatt("jobs", "--all", "--format", "json", env=env).stdout)
            assert {each["cluster"] for each in jobs} == {"simulated"}
            assert {"RUNNING", "COMPLETED"} <= {each["state"] for each in jobs}
        finally:
            os.killpg(demo.pid, signal.SIGINT)  # as Ctrl-C does
    assert demo.returncode == 0
