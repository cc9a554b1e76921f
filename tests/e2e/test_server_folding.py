"""What keeps the store small and quick must change no figure: folded days, and wider sums."""

import random

import pytest
from pytest import approx

from server_fixtures import first_schema
from servers import EVER, T0, job, message, quarter
from waiting import until

QUARTERS = 200  # over three days


def told(index, cpu_uj, gpu_uj, sequence, seconds=900, details=None, **more):
    """A quarter of job 1, whose step "0" takes a microjoule less."""
    step = {"id": "0", "start_ms": T0 * 1000, "run_ns": seconds * 10**9, "basis": "c---",
            "energy_uj": [cpu_uj - 1, None, None, None]}
    row = quarter(T0 + 900 * index, cpu_uj, gpu_uj, seconds, steps=[step])
    return message([job(1, [row], running=True, start_ms=T0 * 1000, **(details or {}))],
                   sequence=sequence, **more)


def restart(server):
    server.stop()
    server.start()
    until(lambda: all(task["succeeded"] for task in server.get("status")["tasks"]), "the upkeep")


def microjoules(server, **parameters):
    found = server.get("jobs/1")
    figures = [found["energy_j"]["cpu"], found["hosts"][0]["gpus"][0]["energy_j"],
               found["steps"][0]["energy_j"]["cpu"],
               server.get("usage", **EVER, **parameters)["total"]["energy_j"]["total"]]
    [books] = server.get("audit")["nodes"]
    assert books["balanced"]
    return [round(joules * 1e6) for joules in figures] + [books["charged_uj"]]


def test_folded_days_keep_every_figure_and_still_take_late_messages(server):
    chance = random.Random(11)
    used = [(chance.randrange(2, 10**11), chance.randrange(10**11)) for _ in range(QUARTERS)]
    sent = [told(i, *uj, sequence=10 * i + 5, seconds=450 if i == 7 else 900)
            for i, uj in enumerate(used)]

    def truth(rows):
        cpu, gpu = map(sum, zip(*rows))
        return [cpu, gpu, cpu - len(rows), cpu + gpu, cpu + gpu]

    server.start().push(*sent)
    before = server.get("jobs/1")
    restart(server)
    assert server.rows("SELECT start_s FROM quarters") == []
    assert len(server.rows("SELECT day_s FROM quarter_days")) == 2 * 3
    assert microjoules(server) == truth(used) and server.get("jobs/1") == before

    server.push(sent[0], sent[100], sent[-1], told(7, 2, 1, sequence=74, seconds=5))
    assert microjoules(server) == truth(used)
    restart(server)

    used[7] = 2 * used[7][0], 2 * used[7][1]
    server.push(told(7, *used[7], sequence=76), told(8, 50, 60, sequence=1, epoch=2))
    used.append((50, 60))
    assert microjoules(server) == truth(used)
    restart(server)
    assert microjoules(server) == truth(used)

    # Each quarter hour moves to the account that Slurm names, at its own time.
    server.import_sacct(f"JobID|State|Start|Account\n1|RUNNING|{T0}|xyz\n")
    assert microjoules(server, account="xyz") == truth(used)
    rows = server.get("usage", group="account,15min", to=T0 + 3 * 86400, **EVER)["rows"]
    assert {row["account"] for row in rows} == {"xyz"}
    assert rows[150]["energy_j"]["total"] == approx(sum(used[150]) / 1e6, rel=1e-12)


@pytest.mark.parametrize("moved_on", [False, True])
def test_a_message_that_changed_no_detail_still_outranks_an_earlier_one(server, moved_on):
    server.start().push(told(0, 5, 5, sequence=1), told(1, 5, 5, sequence=3))
    if moved_on:
        server.push(message([job(2, [quarter(T0 + 1800, 1)])], sequence=4))
    server.push(told(0, 5, 5, sequence=2, details={"cpus": 99}))
    found = server.get("jobs/1")
    assert (found["cpus"], found["runtime_s"]) == (8, 1800)
    server.import_sacct(f"JobID|State|Start|Account\n1|RUNNING|{T0}|xyz\n")
    assert server.get("jobs/1")["runtime_s"] == 1800


def test_sums_of_accounts_and_partitions_keep_to_what_each_may_see(server):
    owners = [("u1001", "abc", "gpu"), ("u1002", "abc", "cpu"), ("u1001", "old", "gpu"),
              ("u1002", "old", "gpu"), ("u1003", "xyz", "cpu")]
    server.start().push(message([
        job(i, [quarter(T0, 10**6 << i)], user=user, account=account, partition=partition)
        for i, (user, account, partition) in enumerate(owners)]))
    server.members(("abc", "u1001", False), ("abc", "u1002", False), ("old", "u1002", False))

    def sums(who, group, **filters):
        rows = server.get("usage", who, group=group, **EVER, **filters)["rows"]
        return {row[group]: row["energy_j"]["total"] for row in rows}

    assert sums("admin", "partition") == {"cpu": 18, "gpu": 13}
    assert sums("admin", "account") == {"abc": 3, "old": 12, "xyz": 16}
    assert sums("admin", "partition", account="abc") == {"cpu": 2, "gpu": 1}
    assert sums("admin", "account", user="u1001") == {"abc": 1, "old": 4}
    assert sums("u1001", "account") == {"abc": 3, "old": 4}
    assert sums("u1001", "partition") == {"cpu": 2, "gpu": 5}
    assert sums("u1001", "account", partition="cpu") == {"abc": 2}
    assert sums("u1001", "account", account="xyz") == {}
    assert sums("u1003", "partition") == {"cpu": 16}


@pytest.mark.sqlite
def test_what_the_first_schema_holds_comes_into_the_wider_sums(server):
    first_schema(server)
    server.start()
    for _ in range(2):
        for group in "partition", "account", "user":
            total = server.get("usage", group=group, **EVER)["total"]
            assert (total["jobs"], total["energy_j"]["total"]) == (2, 14.4e6)
        restart(server)
    assert server.rows("SELECT key FROM subjects WHERE kind = 0 AND parent = 0") == []


@pytest.mark.sqlite
def test_points_that_the_first_schema_had_not_packed_join_their_hour(server):
    # 100 W in the fourth step of 15 s.
    piece = f"1, 1, {T0}, 1, 2, 0, X'00001E0602D20F'"
    first_schema(server, f"INSERT INTO curve_pieces VALUES ({piece});")
    server.start("--thin-after", 99999)
    until(lambda: not server.rows("SELECT key FROM curve_bundles"), "packing")
    assert server.get("jobs/1/curves")["curves"][0]["values"][:5] == [100, None, 200, 100, None]


@pytest.mark.parametrize("seed", range(3))
def test_every_quarter_has_its_own_sum_whichever_is_told_of_last(server, seed):
    chance = random.Random(seed)
    used = {(node, index): chance.randrange(10**6, 10**9)
            for node in (1, 2) for index in (0, 1, 2, 95, 96, 200)}
    sent = [message([job(node, [quarter(T0 + 900 * index, uj * half // 2, seconds=450 * half)],
                         running=True, start_ms=T0 * 1000, user=f"u100{node}")],
                    node=f"n{node}", sequence=2 * index + half)
            for (node, index), uj in used.items() for half in (1, 2)]
    sent += chance.sample(sent, 6)
    if seed:
        chance.shuffle(sent)
    server.start("--pue", 1.5).push(*sent)

    def sums(route, group, first=0, end=288):
        rows = server.get(route, group=group, utc_offset=0,
                          **{"from": T0 + 900 * first, "to": T0 + 900 * end})["rows"]
        return [round(row.get("jobs_j", row["energy_j"]["total"]) * 1e6) for row in rows]

    def truth(*spans, nodes=(1, 2)):
        return [sum(used[node, index] for node in nodes for index in span) for span in spans]

    days = (0, 1, 2, 95), (96,), (200,)
    for route in "usage", "books":
        assert sums(route, "15min") == truth((0,), (1,), (2,), (95,), (96,), (200,))
        assert sums(route, "day") == truth(*days)
        assert sums(route, "day", 1, 200) == truth((1, 2, 95), (96,))
        assert sums(route, "day", 200, 201) == truth((200,))
    assert sums("usage", "user,day") == truth(*days, nodes=[1]) + truth(*days, nodes=[2])
    total = server.get("usage", **EVER)["total"]
    assert total["facility_energy_j"] == approx(1.5 * sum(used.values()) / 1e6, rel=1e-12)
    assert all(node["balanced"] for node in server.get("audit")["nodes"])


def test_the_first_day_is_known_from_the_first_message(server):
    server.start().push(told(1, 10**6, 0, sequence=1))
    [row] = server.get("usage", group="day", utc_offset=0, to=T0 + 2 * 86400, **EVER)["rows"]
    assert (row["jobs"], row["energy_j"]["total"]) == (1, 1)
