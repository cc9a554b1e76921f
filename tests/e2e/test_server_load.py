"""The server when all agents come at once, when strangers hold bodies open, and on a full disk."""

import contextlib
import errno
import http.client
import json
import re
import resource
import select
import shlex
import socket
import sqlite3
import subprocess
from pathlib import Path

import pytest

from agent_fixtures import Machine
from commands import write_script
from servers import EVER, T0, job, message, quarter
from sizes import MIB
from waiting import until

MOST_WAITING = 1024


def begin_post(server, body, token=None, length=None, kind="application/json"):
    link = socket.create_connection(("127.0.0.1", int(server.url.rsplit(":", 1)[1])), 60)
    head = (f"POST /api/v1/ingest HTTP/1.1\r\nHost: x\r\nContent-Type: {kind}\r\n"
            f"Authorization: Bearer {token or server.tokens['agent']}\r\n"
            f"Content-Length: {length or len(body)}\r\n\r\n")
    link.sendall(head.encode() + body)
    return link


def answer_on(link):
    with link, contextlib.closing(http.client.HTTPResponse(link)) as answer:
        answer.begin()
        return answer.status, answer.headers


def held_bytes(server):
    return int(re.search(r"^\w+waiting_bytes (\d+)", server.get("/metrics"), re.M)[1])


def joules(server):
    assert all(node["balanced"] for node in server.get("audit")["nodes"])
    return server.get("usage", **EVER)["total"]["energy_j"]["total"]


@pytest.fixture(name="many_files")
def many_files_fixture():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    if before[1] < 2048:
        pytest.skip("needs 2,048 open files")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(before[0], 2048), before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@pytest.mark.sqlite
def test_agents_beyond_the_queue_are_told_to_wait_while_people_are_answered(server, many_files):
    extra = 50
    bodies = [json.dumps(message([job(i, [quarter(T0, 10**6)])], f"n{i}")).encode()
              for i in range(MOST_WAITING + extra)]
    server.start()
    with contextlib.closing(sqlite3.connect(server.data / "jobwatt.db", timeout=60)) as slow_writer:
        slow_writer.execute("BEGIN IMMEDIATE")
        links, watch = [begin_post(server, body) for body in bodies], select.poll()
        for link in links:
            watch.register(link, select.POLLIN)
        until(lambda: len(watch.poll(0)) >= extra, "the refusals")
        assert server.get("/health")["status"] == "ok" and server.get("jobs")["jobs"] == []
    answers = [answer_on(link) for link in links]
    refused = [i for i, (status, _) in enumerate(answers) if status != 200]
    assert len(refused) == extra and joules(server) == MOST_WAITING
    assert {(answers[i][0], answers[i][1]["Retry-After"]) for i in refused} == {(503, "5")}
    assert {headers["Connection"] for _, headers in answers} == {"close"}
    server.push(*(bodies[i] for i in refused))
    assert joules(server) == len(bodies) and held_bytes(server) == 0


def test_strangers_who_hold_bodies_open_do_not_delay_agents(server):
    large = json.dumps(message([job(1, [quarter(T0 + 900 * i, 10**6) for i in range(500)])]))
    unfinished = b" " * (MIB - 1)
    server.start()
    wrong = [begin_post(server, unfinished, "wrong", MIB) for _ in range(40)]
    assert held_bytes(server) == 0
    sealed = [begin_post(server, unfinished, None, MIB, "application/x-munge") for _ in range(40)]
    until(lambda: held_bytes(server) > 16 * MIB, "the bodies' arrival")
    server.push(large.encode())
    server.get("ingest", "agent", body=iter([large[:9].encode(), large[9:].encode()]))
    assert joules(server) == 500 and held_bytes(server) < 17 * MIB
    for link in wrong + sealed:
        link.sendall(b" ")
    assert {answer_on(link)[0] for link in wrong} == {401}
    assert {answer_on(link)[0] for link in sealed} <= {401, 503}
    until(lambda: held_bytes(server) == 0, "their release")


@pytest.fixture(name="small_disk")
def small_disk_fixture(server):
    """Puts the server's folder on 8 MiB in a namespace, and gives the way in from outside."""
    server.start().stop()
    script = ('cd "$0" && mount -t tmpfs -o size=8m small "$0" && cp ./* "$0" && echo mounted '
              "&& exec cat")
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, server.data],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs user namespaces, to mount a small disk")
        server.program = str(write_script(
            server.data.parent / "in-namespace",
            f"exec nsenter -t {holder.pid} -U -m --preserve-credentials "
            f'{shlex.quote(server.program)} "$@"'))
        yield Path(f"/proc/{holder.pid}/root{server.data}")


def fill(path):
    with pytest.raises(OSError) as failure, open(path, "ab", 0) as file:
        while True:
            file.write(bytes(4096))
    assert failure.value.errno == errno.ENOSPC


@pytest.mark.sqlite
def test_a_full_disk_refuses_cleanly_and_the_agent_brings_all_later(server, small_disk, jobwatt):
    server.start().push(message([job(1, [quarter(T0, 10**6)])], "other"))
    machine = Machine(jobwatt, "n1", *server.flags("agent"))
    machine.agent.start(*machine.flags)
    try:
        until(lambda: len(server.get("nodes")["nodes"]) == 2, "the agent's first message")
        fill(small_disk / "filler")
        large = message([job(2, [quarter(T0 + 900 * i, 10**6) for i in range(500)])], "third")
        status, headers = answer_on(begin_post(server, json.dumps(large).encode()))
        assert (status, headers["Retry-After"]) == (503, "5")
        until(lambda: "disk is full" in machine.agent.said(), "the agent's refusal")
        machine.begin(3)
        machine.burn(7_000_000)
        machine.end()
        assert not server.get("/health")["storing"] and joules(server) == 1
        assert server.ask("jobs/2")[0] == 404 and "disk is full" in server.said()

        (small_disk / "filler").unlink()
        until(lambda: server.ask("jobs/3")[1].get("end"), "the agent's backlog")
        assert server.get("/health")["storing"]
        assert server.get("audit", node="n1")["nodes"][0]["meter_uj"] == 7_000_000
    finally:
        machine.agent.stop()
    before = joules(server)
    server.push(large)
    server.stop()
    assert joules(server.start()) == pytest.approx(before + 500, rel=1e-12)


def generate(jobwatt, *words):
    """Its rows. It gives up, with status 2, on any figure of the server's that is not the truth."""
    program = jobwatt.build / "bench/server-load"
    if not program.exists():
        pytest.skip("jobwatt-server was left out of the build")
    done = subprocess.run([program, jobwatt.build, *words], cwd=jobwatt.folder, env=jobwatt.env,
                          capture_output=True, encoding="utf-8", timeout=400)
    assert (done.returncode, done.stderr) in ((0, ""), (1, ""))  # 1: a timing was missed
    return done.stdout


@pytest.mark.sqlite
@pytest.mark.once
def test_an_hours_backlog_comes_in_whole(jobwatt):
    said = generate(jobwatt, "outage", "nodes=12", "seconds=600")
    assert re.search(r"still behind / all +0 +12 ", said), said


@pytest.mark.once
@pytest.mark.sqlite
def test_the_benchmarks_copied_jobs_are_those_that_the_store_would_write(jobwatt):
    generate(jobwatt, "history")
    with contextlib.closing(sqlite3.connect(jobwatt.folder / "copied/jobwatt.db")) as copied:
        assert copied.execute("SELECT count(*) FROM jobs").fetchone() == (3000,)
