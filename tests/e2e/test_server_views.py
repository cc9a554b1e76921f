"""What the dashboards ask beyond jobs and sums: exports, bands, traffic, books and rankings."""

import contextlib
import csv
import io
import random
import sqlite3
import statistics
import time

import pytest
from pytest import approx

import engines
from servers import EVER, KWH_UJ, T0, job, message, quarter
from waiting import until


def curve(of, values, device="", start_s=T0, step_s=300):
    return {"of": of, "device": device, "start_s": start_s, "step_s": step_s, "values": values}


def export(server, who="admin", **parameters):
    text = server.get("jobs.csv", who, **parameters)
    assert text[0] == "\ufeff"
    return list(csv.DictReader(io.StringIO(text[1:], newline="")))


def test_the_export_is_the_callers_list_and_safe_in_a_spreadsheet(server):
    server.start("--carbon-intensity", 100, "--pue", 1.5, "--price", 0.2).push(message([
        job(1, [quarter(T0, KWH_UJ, 3 * KWH_UJ)], name='=SUM(A1,"é")'),
        job(2, [quarter(T0, 2 * KWH_UJ)], name="plain", running=True),
        job(3, [quarter(T0, KWH_UJ)], user="u1002"),
    ]))
    first, second = export(server, "u1001", sort="energy", all_providers=1)
    expected = {
        "id": 1, "energy_kwh": 4, "host_energy_kwh": 1, "gpu_energy_kwh": 3, "cost": 1.2,
        "facility_energy_kwh": 6, "energy_j.total": 14.4e6, "co2e_g": 600, "gpu_util_pct": 90,
        "host_co2e_g_by_provider.fixed": 150, "gpu_co2e_g_by_provider.fixed": 450,
    }
    assert {key: float(first[key]) for key in expected} == approx(expected)
    assert (first["name"], first["start"]) == ('\'=SUM(A1,"é")', "2023-11-15T00:00:00Z")
    assert second["gpu_energy_kwh"] == second["gpu_co2e_g_by_provider.fixed"] == second["end"] == ""
    assert "fell silent" in second["warnings"] and None not in second
    assert [row["id"] for row in export(server, search="PLAIN")] == ["2"]
    assert export(server, "u1002", user="u1001") == []
    assert server.ask("jobs.csv", provider="none")[0] == 400


@pytest.mark.once
def test_a_long_export_holds_each_job_once(server):
    rows = (f"{n}|u1001|abc|COMPLETED|{T0}|{T0 + 60}|{n % 7 + 1}\n" for n in range(1, 20_502))
    server.start().import_sacct(
        "JobID|User|Account|State|Start|End|ConsumedEnergyRaw\n" + "".join(rows))
    rows = export(server, sort="energy")
    assert sorted((int(row["id"]), float(row["energy_j.total"])) for row in rows) == [
        (n, n % 7 + 1) for n in range(1, 20_502)]


def test_every_order_pages_through_the_callers_jobs(server, tmp_path):
    """Job 10 uses least energy, but in the dirty quarter. Job 9 has no GPU, and 100 still runs."""
    def at(job_id, index, kwh, cpus, gpu_pct=None, **more):
        row = quarter(T0 + 900 * index, kwh * KWH_UJ, gpu_pct and 1)
        for gpu in row.get("gpus", []):
            gpu["busy_ns"] = gpu["watched_ns"] * gpu_pct // 100
        return job(job_id, [row], cpus=cpus, **more)

    carbon = tmp_path / "carbon.csv"
    carbon.write_text("time,carbon intensity g/kWh\n" + "".join(
        f"{T0 + 900 * index},{grams}\n" for index, grams in enumerate((10, 10, 900, 10, 10))))
    server.start("--carbon-file", carbon).push(message([
        at(100, 0, 3, 4, 70, running=True), at(9, 1, 2, 16), at(10, 2, 1, 8, 20),
        at(11, 3, 5, 32, 50, user="u1002")]))

    def ids(sort, order):
        found, cursor = [], ""
        while cursor is not None:
            page = server.get("jobs", "u1001", sort=sort, order=order, limit=1, cursor=cursor,
                              provider="file")
            found, cursor = found + [int(each["id"]) for each in page["jobs"]], page["next"]
        assert found == [int(row["id"]) for row in export(
            server, "u1001", sort=sort, order=order, provider="file")]
        return found

    rising = {"id": [9, 10, 100], "end": [9, 10, 100], "co2e": [9, 100, 10],
              "cpu_util": [9, 10, 100]}
    for sort, expected in rising.items():
        assert (ids(sort, "asc"), ids(sort, "desc")) == (expected, expected[::-1]), sort
    assert (ids("gpu_util", "asc"), ids("gpu_util", "desc")) == ([10, 100, 9], [100, 10, 9])
    assert sorted(ids("gpu_mem_used", "asc")) == [9, 10, 100]
    server.push(message([at(9, 1, 2, 16)], "n2"))
    assert ids("nodes", "desc")[0] == 9


@pytest.mark.once
@pytest.mark.skipif(bool(engines.DATABASE), reason="copies its rows in SQLite's file")
def test_a_list_too_long_to_export_or_to_rank_is_refused(server):
    server.start().push(message([job(1, [quarter(T0, 1)]), job(2, [quarter(T0, 1)], user="u1002")]))
    server.stop()
    with contextlib.closing(sqlite3.connect(server.data / "jobwatt.db")) as db, db:
        columns = ", ".join(row[1] for row in db.execute("PRAGMA table_info(jobs)") if not row[5])
        db.execute("WITH RECURSIVE n (i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < "
                   f"500000) INSERT INTO jobs ({columns}) SELECT {columns} FROM jobs, n "
                   "WHERE id = '1'")
    server.start()
    for _ in range(3):  # a refused export gives its place back
        status, answer = server.ask("jobs.csv")
        assert status == 400 and "over 500000 jobs" in answer["error"]
    status, answer = server.ask("jobs", sort="co2e")
    assert status == 400 and "at most 50000 jobs" in answer["error"]
    assert [row["id"] for row in export(server, "u1002", sort="co2e")] == ["2"]


@pytest.mark.once
def test_bands_with_too_many_values_are_refused(server):
    curves = [curve("util", [1], f"gpu{n}") for n in range(200)]
    server.start()
    for n in range(42):
        server.push(message([job(1, [quarter(T0, 1)], curves=curves)], f"n{n}"))
    status, answer = server.ask("jobs/1/bands", step=1, to=T0 + 2000)
    assert status == 400 and "ask for fewer points" in answer["error"]
    assert server.get("jobs/1/bands")["bands"][0]["members"] == 8400


def test_only_its_owner_sees_any_view_of_a_job(server):
    server.start().push(message([job(1, [quarter(T0, 1)], curves=[curve("power", [1])])]))
    server.members(("abc", "u1001", False), ("abc", "u1002", False))
    attempt = server.get("jobs/1")["attempt"]
    server.push(message([job(2, [quarter(T0, 1)], user="u1002")], "n2"))
    for view in "", "/curves", "/bands", "/network", "/profile", "/stacks":
        assert server.ask(f"jobs/1{view}", "u1001")[0] == 200
        assert server.ask(f"jobs/1{view}", "u1002")[0] == 404
        assert server.ask(f"jobs/2{view}", "u1002", attempt=attempt)[0] == 404
    assert server.ask("books", "u1001")[0] == 403


def test_a_band_has_the_quantiles_and_names_the_odd_nodes(server):
    """Node 7 idles, a GPU of node 30 is slow, and node 9 misses the last step."""
    dice, watts = random.Random(8), {}
    server.start()
    for n in range(40):
        watts[n] = [100 if n == 7 else dice.randint(395, 405) for _ in range(2 if n == 9 else 3)]
        curves = [
            curve("power", [10 * each for each in watts[n]]),
            curve("util", [90] * 3, "gpu0"),
            curve("util", [20 if n == 30 else 91] * 3, "gpu1"),
        ]
        traffic = [curve("tx", [n] * 3, "ib0"), curve("tx", [100] * 3, "ib1")]
        server.push(message([job(1, [quarter(T0, 1)], curves=curves)], f"n{n}", curves=traffic))
    answer = server.get("jobs/1/bands", "u1001", network=1)
    bands = {(band["kind"], band["of"]): band for band in answer["bands"]}
    power, util, sent = bands["host", "power"], bands["gpu", "util"], bands["network", "tx"]
    assert (answer["hosts"], answer["step_s"], len(bands)) == (40, 300, 3)
    for i in range(3):
        column = [values[i] for values in watts.values() if i < len(values)]
        tenths = statistics.quantiles(column, n=10, method="inclusive")
        assert [power[key][i] for key in ("min", "low", "median", "high", "max", "sum")] == approx(
            [100, tenths[0], tenths[4], tenths[8], max(column), sum(column)])
    assert (power["members"], power["reporting"], util["members"]) == (40, [40, 40, 39], 80)
    assert power["outliers"] == [{"host": "n7", "device": None, "values": [100] * 3}]
    assert util["outliers"] == [{"host": "n30", "device": "gpu1", "values": [20] * 3}]
    assert (sent["min"], sent["max"], sent["outliers"]) == ([100_000] * 3, [139_000] * 3, [])

    chosen = server.get("jobs/1/bands", gpu="gpu0", node="n30,n31", to=T0 + 1200)["bands"][-1]
    assert (chosen["members"], chosen["median"], chosen["sum"][3]) == (2, [90] * 3 + [None], None)
    curves = server.get("jobs/1/curves", node="n30", gpu="gpu1")["curves"]
    assert [(each["device"], each["of"]) for each in curves] == [(None, "power"), ("gpu1", "util")]
    assert server.ask("jobs/1/bands", step=1, to=T0 + 5000)[0] == 400


def test_a_jobs_traffic_is_its_nodes_while_it_ran(server):
    """Job 2 runs in the middle quarter: between others on n1, beside one on n2, unseen on n3."""
    def at(job_id, index):
        return job(job_id, [quarter(T0 + 900 * index, 1)])

    traffic = [curve("tx", [9000] * 3 + [10, 20, 30] + [9000] * 3, "ib0"),
               curve("rx", [9000] * 3 + [5, 5, 5], "ib0"), curve("power", [7] * 9)]
    server.start().push(
        message([at(1, 0), at(2, 1), at(3, 2)], "n1", curves=traffic),
        message([at(2, 1), at(4, 1)], "n2", curves=[curve("tx", [1] * 5, "eth0")]),
        message([at(2, 1)], "n3"),
    )
    answer = server.get("jobs/2/network", "u1001")
    keys = "tx_bytes", "rx_bytes", "node_wide", "coverage"
    assert [tuple(host[key] for key in keys) for host in [*answer["hosts"], answer]] == [
        (18_000_000, 4_500_000, False, 1),
        (600_000, None, True, approx(2 / 3)),
        (None, None, False, None),
        (18_600_000, 4_500_000, True, approx(5 / 9)),
    ]
    assert answer["hosts"][1]["nics"] == [{"name": "eth0", "tx_bytes": 600_000, "rx_bytes": None}]
    for step, values in (
        (300, [None] * 3 + [10_000, 20_000, 30_000] + [None] * 3),
        (600, [None, 10_000, 25_000, None, None]),
        (2700, [20_000]),
    ):
        curves = server.get("jobs/2/curves", network=1, node="n1", step=step, to=T0 + 2700,
                            **{"from": T0})["curves"]
        assert [(each["of"], each["node_wide"]) for each in curves] == [
            ("tx", False), ("rx", False)]
        assert curves[0]["values"] == values
    assert server.get("jobs/2/curves")["curves"] == []


def test_books_and_partitions_over_time(server):
    server.start("--carbon-intensity", 100, "--pue", 2)
    for node, partition, gpu_uj in ("n1", "cpu", None), ("n2", "gpu", 2 * KWH_UJ):
        sent = message([job(node, [quarter(T0, KWH_UJ, gpu_uj), quarter(T0 + 3600, KWH_UJ, gpu_uj)],
                            partition=partition)], node, idle_uj=KWH_UJ // 2)
        sent["books"][0]["system_uj"][0] += KWH_UJ
        sent["books"][0]["meter_uj"][0] += KWH_UJ
        server.push(sent)
    books = server.get("books", group="hour", to=T0 + 7200, **EVER)
    keys = "jobs_j", "idle_j", "system_j"
    assert [[row[key] / 3.6e6 for key in keys] for row in [*books["rows"], books["total"]]] == [
        [4, 1, 2], [4, 1, 0], [8, 2, 2]]
    keys = "power_w", "gpu_power_w", "co2e_g_per_h", "partial"
    assert [books["rows"][0][key] for key in keys] == approx([7000, 2000, 1400, False])
    rows = server.get("usage", group="partition,15min", to=T0 + 900, **EVER)["rows"]
    assert [[row[key] for key in ("partition", *keys)] for row in rows] == [
        ["cpu", 4000, None, approx(800), False], ["gpu", 12000, 8000, approx(2400), False]]
    assert server.ask("books", group="user")[0] == 400


def test_the_nodes_power_is_summed_by_the_minute(server):
    def push(node, *curves, **more):
        server.push(message([job(node, [quarter(T0, 1)])], node, curves=curves, **more))

    server.start()
    push("n1", curve("power", [1000, 3000, 5000, 5000], step_s=30),
         curve("power", [500, 700], "gpu", step_s=60), curve("power", [900], "jobs", step_s=60))
    push("n2", curve("power", [100], step_s=60), curve("util", [77], step_s=60))
    push("n3", curve("power", [70_000], step_s=60), cluster="other")
    period = {"from": T0, "to": T0 + 180}
    assert server.get("power", **period) == {
        "start_s": T0, "step_s": 60, "points": 3, "power_w": [7210, 500, None],
        "gpu_power_w": [50, 70, None], "reporting": [3, 1, 0]}
    assert server.get("power", cluster="other", **period)["power_w"] == [7000, None, None]
    assert server.ask("power", **EVER)[0] == 400


def test_a_span_that_goes_on_is_rated_by_its_elapsed_part(server):
    start_s = int(time.time()) // 900 * 900 - 900
    server.start().push(message([job(1, [quarter(start_s, KWH_UJ)])]))
    offset = -(start_s % 86400 // 60)
    before = int(time.time())
    [row] = server.get("usage", group="day", utc_offset=offset + 1440 * (offset < -720),
                       to=start_s + 86400, **{"from": start_s})["rows"]
    assert row["partial"]
    assert before - 1 <= start_s + 3.6e6 / row["power_w"] <= time.time() + 1


def test_the_top_users_come_first_and_the_total_is_of_all(server):
    used = {f"u{1000 + n}": n * 7 % 23 + 1 for n in range(23)}
    server.start().push(message([
        job(user, [quarter(T0, kwh * KWH_UJ)], user=user) for user, kwh in used.items()]))
    ranked = sorted(used, key=used.get, reverse=True)
    for sort in "energy", "co2e", "cost":
        first = server.get("usage", group="user", sort=sort, limit=3, **EVER)
        then = server.get("usage", group="user", sort=sort, limit=2, cursor=first["next"], **EVER)
        assert [row["user"] for row in first["rows"] + then["rows"]] == ranked[:5]
        assert first["total"]["energy_j"]["total"] == 276 * 3.6e6
    own = server.get("usage", "u1001", group="user", sort="energy", **EVER)["rows"]
    assert [row["user"] for row in own] == ["u1001"]


def test_nodes_in_trouble_and_the_factors(server):
    server.start("--pue", 1.2, "--price", 0.3, "--currency", "CHF")
    for node, state, period_ms in (
        ("well", "ok", 10**7), ("broken", "failed", 10**7), ("locked", "denied", 10**7),
        ("gone", "ok", 1),
    ):
        server.push(message([job(1, [quarter(T0, 1)])], node, push_period_ms=period_ms,
                            sensors=[{"name": "rapl", "state": state}]))
    until(lambda: server.get("nodes")["counts"]["silent"], "a node's silence")
    answer = server.get("nodes", trouble=1)
    assert answer["counts"] == {"nodes": 4, "silent": 1, "failing": 2}
    assert [(node["name"], node["silent"], node["failing"]) for node in answer["nodes"]] == [
        ("broken", False, True), ("gone", True, False), ("locked", False, True)]
    factors = server.get("providers", "u1001")
    assert [factors[key] for key in ("pue", "pue_varies", "price", "currency")] == [
        1.2, False, 0.3, "CHF"]
    assert all(word in " ".join(factors["left_out"]) for word in ("Cooling", "switches", "storage"))
