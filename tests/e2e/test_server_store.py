"""The database over the years: migrations, backups, retention, clusters and repeated imports."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

from server_fixtures import first_schema, sql
from servers import EVER, KWH_UJ, T0, Server, job, message, quarter
from sizes import GIB
from waiting import until


def load(server, columns, row, *flags):
    server.import_sacct(f"State|Start|End|{columns}\nCOMPLETED|{T0}|{T0 + 900}|{row}\n", *flags)


def joules(server, who="admin", **parameters):
    found = server.get("jobs", who, sort="energy", order="asc", **parameters)["jobs"]
    return [each["energy_j"]["total"] for each in found]


@pytest.mark.sqlite
def test_a_database_of_the_first_schema_is_migrated_with_all_it_holds(server, jobwatt, tmp_path):
    path, fresh = first_schema(server), Server(jobwatt.build, tmp_path / "fresh", jobwatt.env)
    assert server.run("backup", tmp_path / "before").returncode == 0
    assert sql(path) == sql(tmp_path / "before") == [(1,)]
    server.start("--thin-after", 99999)
    assert "making a new database" in fresh.run("token", "add", "u1001").stderr
    for query in "PRAGMA user_version", "SELECT name, sql FROM sqlite_master ORDER BY name":
        assert sql(path, query=query) == sql(fresh.data / "jobwatt.db", query=query)
    assert sql(path)[0][0] > 1
    assert joules(server, "u1002") == [3.6e6, 10.8e6]
    assert server.get("usage", **EVER)["total"]["cost"] == approx(4 * 0.25)
    assert server.get("jobs/1/curves")["curves"][0]["values"][:3] == [100, None, 200]
    server.push(message([job(1, [quarter(T0, 2 * KWH_UJ, 2 * KWH_UJ)])], sequence=2))
    assert server.get("usage", **EVER)["total"]["energy_j"]["total"] == 18e6
    assert server.get("audit")["nodes"][0]["balanced"]


@pytest.mark.sqlite
def test_a_migration_that_fails_changes_nothing(server):
    path = first_schema(server, "CREATE TABLE members_by_account (x);")
    done = server.run("token", "list")
    assert (done.returncode, done.stderr.count("\n"), sql(path)) == (1, 1, [(1,)])


@pytest.mark.sqlite
def test_the_wrong_folder_is_not_backed_up_as_empty(server, tmp_path):
    for command in ("backup", tmp_path / "copy"), ("token", "list"), ("token", "revoke", 1):
        done = server.run(*command)
        assert done.returncode == 1 and "there is no database" in done.stderr
    assert not server.data.exists() and not (tmp_path / "copy").exists()


@pytest.mark.sqlite
def test_a_backup_amid_writes_is_of_one_moment(server, jobwatt, tmp_path):
    copy = Server(jobwatt.build, tmp_path / "copy", jobwatt.env)
    over, stored = threading.Event(), []
    copy.data.mkdir(parents=True)

    def write():
        while not over.is_set():
            number = len(stored) + 1
            told = job(number, [quarter(T0 + 900 * number, 10**6)])
            server.push(message([told], sequence=number))
            stored.append(number)

    server.start()
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            until(lambda: len(stored) > 5, "the first messages")
            before = len(stored)
            assert server.run("backup", copy.data / "jobwatt.db").returncode == 0
        finally:
            over.set()
        writing.result()
    for name in "agent.token", "admin.token":
        (copy.data / name).write_bytes((server.data / name).read_bytes())
    try:
        total = copy.start().get("usage", **EVER)["total"]
        [books], count = copy.get("audit")["nodes"], total["jobs"]
        assert before <= count <= len(stored) and total["energy_j"]["total"] == count
        assert (books["jobs_uj"], books["balanced"]) == (count * 10**6, True)
        assert [copy.ask(f"jobs/{number}")[0] for number in (count, count + 1)] == [200, 404]
    finally:
        copy.stop()


def test_retention_goes_by_age_and_spares_totals(server):
    def told(days):
        start_s = (int(time.time()) - days * 86400) // 3600 * 3600
        curve = {"of": "power", "start_s": start_s, "step_s": 15, "values": [1000, 3000] * 30}
        return message([job(days, [quarter(start_s, KWH_UJ)], curves=[curve])], f"n{days}")

    def shape(days):
        answer = server.get(f"jobs/{days}/curves")
        return [(answer["step_s"], c["values"][0], max(c["peaks"])) for c in answer["curves"]]

    server.curves = None
    server.start("--thin-after", 99999).push(told(9), told(11), told(21))
    server.stop()
    server.start("--thin-after", 10, "--keep-curves", 20)
    until(lambda: server.get("status")["tasks"][-1]["succeeded"], "the upkeep")
    assert [shape(days) for days in (9, 11, 21)] == [[(15, 100, 300)], [(300, 200, 300)], []]
    assert joules(server) == [3.6e6] * 3 and server.get("usage")["total"]["cost"] == approx(0.75)


def test_clusters_with_the_same_names_stay_apart(server):
    server.start()
    for cluster, used, user, leader in ("a", 1, "u1001", "u1003"), ("b", 2, "u1002", "u1004"):
        server.push(message([job(7, [quarter(T0, used * 10**6)], user=user)], cluster=cluster))
        load(server, "JobID|Cluster|User|Account|JobName", f"7|{cluster}|{user}|abc|on-{cluster}")
        members = [{"account": "abc", "user": leader, "coordinator": True}]
        server.get("members", method="PUT", body={"members": members}, cluster=cluster)
    assert [joules(server, who) for who in ("admin", "u1003", "u1004")] == [[1, 2], [1], [2]]
    assert server.get("usage", "u1004", **EVER)["total"]["energy_j"]["total"] == 2
    assert [server.json("job", 7, "-M", name)["name"] for name in "ab"] == ["on-a", "on-b"]
    assert "Also with this id" in server.client("job", 7)
    assert [(row["cluster"], row["name"], row["jobs_uj"], row["balanced"]) for row in server.json(
        "audit")["nodes"]] == [("a", "n1", 10**6, True), ("b", "n1", 2 * 10**6, True)]


def test_a_listing_with_fewer_columns_takes_nothing_away(server):
    server.start()
    load(server, "JobID|NCPUS|TotalCPU|MaxRSS|ConsumedEnergyRaw", "1|2|15:00|1G|500")
    for columns, row, expected in ("JobID", "1", 500), ("JobID|ConsumedEnergyRaw", "1|600", 600):
        load(server, columns, row)
        found = server.get("jobs/1")
        assert found["energy_j"]["total"] == expected
        assert (found["mem_peak_bytes"], found["cpu_util_pct"]) == (GIB, 50)


def test_slurms_energy_can_be_disowned_afterwards(server):
    server.start()
    for flags in [], ["--no-slurm-energy"]:
        load(server, "JobID|NCPUS|ConsumedEnergyRaw", "1|2|500000", *flags)
    for found in server.get("jobs/1"), server.get("usage", **EVER)["total"]:
        assert found["energy_j"]["total"] == approx(2 * 3.5 * 900)
        assert found["total_basis"] == "modelled"


def test_array_tasks_count_once_with_and_without_raw_ids(server):
    def bare(task):
        load(server, "JobID|ConsumedEnergyRaw", f"18_{task}|500")

    def raw(task):
        load(server, "JobID|JobIDRaw|ConsumedEnergyRaw", f"18_{task}|{26 + task}|500")

    server.start().push(message([job(28, [quarter(T0, 7 * 10**6)])]))
    for step, task in (bare, 0), (raw, 0), (raw, 1), (bare, 1), (bare, 2), (raw, 2):
        step(task)
    assert joules(server) == [7, 500, 500] and server.get("jobs/18_2")["raw_id"] == "28"
    total = server.get("usage", **EVER)["total"]
    assert (total["jobs"], total["energy_j"]["total"]) == (3, 1007)
    assert "jobwatt jobs -j 18 lists all" in server.client("job", 26)


def test_totals_tell_of_nodes_that_no_agent_reported(server):
    server.start().push(message([job(1, [quarter(T0, 10**6)])]))
    load(server, "JobID|NNodes", "1|4")
    assert "Only 25% of the nodes' time" in server.client("usage", "--all")
    server.push(*(message([job(1, [quarter(T0, 10**6)])], f"n{i}") for i in (2, 3, 4)))
    total = server.get("usage", **EVER)["total"]
    assert (total["coverage"], total["node_s"]) == (1, 3600)
