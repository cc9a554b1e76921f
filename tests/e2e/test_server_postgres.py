"""Servers that share PostgreSQL: failover, restarts, secrets, and the move from SQLite."""

import contextlib
import http.client
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import engines
from commands import freeze
from conftest import ROOT
from servers import EVER, KWH_UJ, T0, Server, job, message, quarter
from slurm_programs import Programs
from waiting import until


@pytest.fixture
def postgres(server, jobwatt):
    if reason := engines.lacking(jobwatt.build, "postgres"):
        pytest.skip(reason)
    server.database = engines.shared("postgres").site(server.data)
    return engines.shared("postgres")


@pytest.fixture
def twin(server, postgres, jobwatt, tmp_path):
    """A second server, with a folder of its own."""
    (tmp_path / "twin").mkdir()
    twin = Server(jobwatt.build, tmp_path / "twin", jobwatt.env)
    twin.database, twin.tokens = server.database, server.tokens
    yield twin
    twin.stop()


class Load:
    """Nodes of one job, whose sums every message changes. None is repeated once acknowledged."""

    def __init__(self, servers, nodes=8):
        self.servers, self.stored, self.failures = servers, [0] * nodes, 0
        self.over, self.pool = threading.Event(), ThreadPoolExecutor(nodes)
        self.runs = [self.pool.submit(self.run, node) for node in range(nodes)]

    def run(self, node):
        while not self.over.is_set():
            count = self.stored[node]
            told = job(1, [quarter(T0 + 900 * count, 1000 + node)], True, start_ms=T0 * 1000)
            body, turns = message([told], f"n{node}", count + 1), iter(range(node + count, 10**9))
            deadline = time.monotonic() + 180
            while not self.deliver(self.servers[next(turns) % len(self.servers)], body):
                assert time.monotonic() < deadline
                time.sleep(0.03)
            self.stored[node] += 1

    def deliver(self, server, body):
        with contextlib.suppress(OSError, http.client.HTTPException):
            status, answer = server.ask("ingest", "agent", body)
            assert status in (200, 503), answer
            if status == 200:
                return True
        self.failures += 1

    def goes_on(self):
        before = list(self.stored)
        until(lambda: all(now >= then + 8 for now, then in zip(self.stored, before)), "the load")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.over.set()
        for run in self.runs:
            run.result()

    def check(self, server):
        used = [count * (1000 + node) for node, count in enumerate(self.stored)]
        assert self.failures
        assert [(row["jobs_uj"], row["balanced"]) for row in server.get("audit", **EVER)["nodes"]
                ] == [(each, True) for each in used]
        total = server.get("usage", **EVER)["total"]
        assert total["energy_j"]["total"] == server.get("jobs/1")["energy_j"]["total"]
        assert (total["jobs"], round(total["energy_j"]["total"] * 1e6)) == (1, sum(used))


def test_the_stores_unit_tests_pass_on_postgres(postgres, jobwatt):
    postgres.run("CREATE SCHEMA IF NOT EXISTS unit")
    for name in "server_db", "server_store":
        env = {**jobwatt.env, "JW_STORE_URL": postgres.url("admin", "unit")}
        done = subprocess.run([jobwatt.build / "unit" / name], env=env, capture_output=True,
                              encoding="utf-8", timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr


def test_killing_one_of_two_servers_under_load_loses_nothing(server, twin):
    with Load([server.start(), twin.start()]) as load:
        for victim in server, twin:
            load.goes_on()
            victim.stop(signal.SIGKILL)
            load.goes_on()
            victim.start()
    load.check(server)
    load.check(twin)


def test_a_crash_of_the_database_under_load_loses_nothing(server, postgres):
    with contextlib.closing(engines.Postgres()) as own:
        server.database = own.site("crash")
        with Load([server.start()]) as load:
            load.goes_on()
            own.stop()
            until(lambda: "cannot reach the database" in server.said(), "the complaint")
            status, answer = server.ask("jobs")
            assert status == 503 and str(own.folder) not in answer["error"]
            own.start()
            load.goes_on()
        until(lambda: all(server.ask("me")[0] == 200 for _ in range(8)), "every connection")
        load.check(server)
        server.stop()


def test_servers_share_tokens_sessions_factors_and_members(server, twin, tmp_path):
    (tmp_path / "carbon").write_text(f"time,g/kWh\n{T0},100\n{T0 + 900},100\n")
    with ThreadPoolExecutor() as pool:  # two first starts at once
        list(pool.map(lambda one: one.start("--carbon-file", tmp_path / "carbon"), [server, twin]))
    assert len(list(tmp_path.rglob("admin.token"))) == 1
    server.push(message([job(1, [quarter(T0, KWH_UJ)])]))
    twin.members(("abc", "u1002", True))
    assert [each.get("jobs/1", "u1002")["co2e_g"] for each in (server, twin)] == [100, 100]
    link = {"secret": server.get("sign-in-links", "u1002", body={})["secret"]}
    assert [each.ask("sign-in", None, link)[0] for each in (twin, server)] == [200, 401]
    assert twin.run("token", "revoke", 3).returncode == 0
    assert server.ask("jobs/1", "u1002")[0] == 401


def test_one_server_polls_and_another_takes_over(server, twin, tmp_path):
    def poll_of(each):
        return next(task for task in each.get("status")["tasks"] if task["name"] == "sacct")

    now = int(time.time())
    slurms = [Programs(each.data.parent) for each in (server, twin)]
    for number, slurm in enumerate(slurms):
        slurm.set(jobs=[{"JobID": number, "Submit": now, "Start": now, "State": "RUNNING"}])
        slurm.flags += ["--slurm", "--slurm-period", 0.1, "--slurm-history", 0, "--sacctmgr=none"]
    server.start(*slurms[0].flags)
    until(lambda: poll_of(server)["succeeded"], "the first poll")
    twin.start(*slurms[1].flags)
    slurms[0].set(fault="slurmdbd is down")
    until(lambda: "slurmdbd is down" in (poll_of(twin)["failure"] or ""), "the shared status")
    assert poll_of(twin)["server"].endswith(f"[{server.process.pid}]") and not slurms[1].windows()
    server.stop(signal.SIGKILL)
    until(lambda: not poll_of(twin)["failure"], "the takeover")
    assert sorted(each["id"] for each in twin.get("jobs")["jobs"]) == ["0", "1"]
    assert poll_of(twin)["server"].endswith(f"[{twin.process.pid}]") and poll_of(twin)["failures"]


@pytest.mark.full
def test_a_frozen_server_loses_the_lock_and_its_tasks(server, twin, postgres):
    def froze_while_writing():
        freeze(server.process)
        if server.rows("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objid = 0 AND"
                       " classid = current_schema()::regnamespace AND granted"):
            return True
        server.process.send_signal(signal.SIGCONT)

    def runs_all(each):
        return all((task["server"] or "").endswith(f"[{each.process.pid}]")
                   for task in twin.get("status")["tasks"])

    server.start()
    until(lambda: all(task["succeeded"] for task in server.get("status")["tasks"]), "the tasks")
    assert twin.start() and runs_all(server)
    with Load([server]) as load:
        load.goes_on()
        until(froze_while_writing, "the freezing")
        try:
            body = message([job(2, [quarter(T0, 0)])], "n9")
            assert any(load.deliver(twin, body) for _ in range(3))
            # PostgreSQL drops a frozen server's session only after 30 s.
            until(lambda: runs_all(twin), "the takeover", seconds=60)
        finally:
            server.process.send_signal(signal.SIGCONT)
        load.goes_on()
    used = [count * (1000 + node) for node, count in enumerate(load.stored)]
    assert [row["jobs_uj"] for row in twin.get("audit", **EVER)["nodes"]] == [*used, 0]
    assert round(twin.get("usage", **EVER)["total"]["energy_j"]["total"] * 1e6) == sum(used)


def test_a_server_stops_serving_once_a_later_one_has_changed_the_tables(server, postgres):
    server.start().change("UPDATE jobwatt_state SET version = version + 1")
    for status, answer in server.ask("jobs"), server.ask("ingest", "agent", b"{}"):
        assert status == 503 and "later version" in answer["error"]
    assert "later version" in server.run("token", "list").stderr


def test_a_password_is_never_on_show(server, postgres, jobwatt, tmp_path):
    def attempt(*arguments, url=None):
        env = {**jobwatt.env, **({"JOBWATT_DATABASE": url} if url else {})}
        done = subprocess.run([server.program, "token", "add", "u1001", "--data", server.data,
                               *arguments], env=env, capture_output=True, encoding="utf-8")
        assert "s3" not in done.stderr and "cret" not in done.stderr, done.stderr
        return done.stderr if done.returncode else "done"

    postgres.run("DROP ROLE IF EXISTS guarded;"
                 "CREATE ROLE guarded LOGIN PASSWORD 's3@cret' IN ROLE jobwatt")
    bare = server.database.replace("jobwatt@", "guarded@")
    url = bare.replace("@", ":s3%40cret@")
    assert attempt(url=url) == "done"
    assert "authentication failed" in attempt(url=url.replace("cret", "cret2"))
    folder = str(postgres.folder).replace("/", "%2F")
    for spilt in "s3@cret", "s3/cret", "s3%cret":
        assert "must be like" in attempt(url=f"postgresql://guarded:{spilt}@{folder}/postgres")
    for shown in url, bare + "&password=s3%40cret":
        assert "every user can read" in attempt("--database", shown)
    assert "goes after" in attempt(url) and "goes after" in attempt("--data", url)
    assert "must begin with" in attempt("--database", "password=s3cret")

    config, passwords = tmp_path / "home/.config/jobwatt/config.ini", tmp_path / "pgpass"
    config.parent.mkdir(parents=True)
    config.write_text(f"[server]\ndatabase = {url}\n")
    config.chmod(0o644)
    assert "every user can read" in attempt()
    config.chmod(0o640)
    passwords.touch(0o600)
    passwords.write_text("*:*:*:guarded:s3@cret\n")
    assert attempt() == attempt("--database", f"{bare}&passfile={passwords}") == "done"


def test_commands_tell_of_an_empty_or_missing_database(server, postgres):
    assert "there is no database" in server.run("token", "list").stderr
    assert "pg_dump" in server.run("backup", "copy").stderr
    server.database = postgres.url(schema="missing")
    assert "no schema" in server.run("token", "add", "u1001").stderr
    assert "there is no database in" in server.run("move").stderr and not server.data.exists()


def everything(server):
    asked = [("jobs", {}), ("jobs/1", {}), ("jobs/1/curves", {}), ("jobs/7", {}),
             ("audit", {"to": T0 + 10**7}), ("usage", {"group": "user,day", "to": T0 + 10**7})]
    return [server.get(route, **more) for route, more in asked] + [server.get("me", "u1002")]


def test_a_site_is_moved_whole_and_goes_on(server, postgres):
    url, server.database = server.database, None
    curve = {"of": "power", "start_s": T0, "step_s": 15, "values": [10, None, 30]}
    server.start("--thin-after", 99999).members(("abc", "u1002", True))
    server.push(message([job(1, [quarter(T0, KWH_UJ, KWH_UJ)], curves=[curve], name="caf\u00e9")]))
    server.import_sacct("JobID|User|Start|ElapsedRaw|ConsumedEnergyRaw\n" + "".join(
        f"{number}|u{number % 7}|{T0 + number}|60|3600\n" for number in range(2, 3002)))
    server.change("UPDATE jobs SET folder = CAST(x'61ff' AS TEXT) WHERE id = '9'")
    before = everything(server)
    assert "stop the server first" in server.run("move", "--database", url).stderr
    assert everything(server) == before
    server.stop()
    assert "has a database of its own" in server.run("token", "list", "--database", url).stderr

    done = server.run("move", "--database", url)
    assert done.returncode == 0 and "3001 jobs and 5.000 kWh" in done.stdout, done.stderr
    assert done.stderr.count("% copied and checked") > 3
    for again in ["token", "list"], ["move", "--database", url]:
        assert "has been moved" in server.run(*again).stderr
    server.database = url
    assert everything(server.start("--thin-after", 99999)) == before
    server.push(message([job(5000, [quarter(T0, KWH_UJ)], user="u1009")], "n2"))
    assert server.get("usage", "u1009", **EVER)["total"]["energy_j"]["total"] == 3.6e6
    assert server.get("usage", **EVER)["total"]["energy_j"]["total"] == 6 * 3.6e6


def test_a_move_that_fails_leaves_both_sides_as_they_were(server, postgres):
    url, server.database = server.database, None
    server.data.mkdir()
    server.change((ROOT / "tests/rig/store_v1.sql").read_text()
                  + "UPDATE nodes SET cpus = cpus + 0.5, gpus = 0.5;")
    done = server.run("move", "--database", url)
    assert done.returncode == 1 and "nodes does not read back as it was sent" in done.stderr
    assert server.rows("PRAGMA user_version") == [{"user_version": 1}]
    server.change("UPDATE nodes SET cpus = 8, gpus = 0")
    assert "2 jobs and 4.000 kWh" in server.run("move", "--database", url).stdout

    os.rename(server.data / "jobwatt.db.moved", server.data / "jobwatt.db")
    assert "a site's tables already" in server.run("move", "--database", url).stderr
    assert server.run("token", "list").returncode == 0


def test_sqlite_alone_loads_neither_library(server):
    server.database = server.curves = None
    loaded = Path(f"/proc/{server.start().process.pid}/maps").read_text()
    assert "libsqlite3" in loaded and "libpq" not in loaded and "libsnappy" not in loaded
