"""What the server makes of agents' messages."""

import random
import resource
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

from servers import EVER, KWH_UJ, T0, Server, job, message, quarter
from sizes import GIB
from waiting import until


def total(server, **parameters):
    return server.get("usage", **{**EVER, **parameters})["total"]


def sacct(server, *rows):
    header = "JobID|User|Account|State|Submit|Start|End|NNodes|ConsumedEnergyRaw\n"
    server.import_sacct(header + "".join("|".join(map(str, row)) + "\n" for row in rows))


def test_any_order_and_any_repeats_give_the_same_books(server):
    def told(number, node, sequence):
        step = {"id": str(sequence), "start_ms": T0 * 1000, "run_ns": 1,
                "energy_uj": [10**6, None, None, None], "basis": "c---"}
        rows = [quarter(T0, sequence * 10**8, sequence * 10**9, 150 * sequence, steps=[step],
                        gpu_mem_peak=sequence * GIB)]
        late = ({"account": "abc", "restart": 0}
                if sequence > 2 else {"account": "", "verified": False})
        return message([job(number, rows, running=sequence < 6, **late)], f"{node}-{number}",
                       sequence)

    server.start()
    for number in range(8):
        messages = [told(number, node, sequence) for node in "ab" for sequence in range(1, 7)] * 2
        random.Random(number).shuffle(messages)
        with ThreadPoolExecutor(1 + number % 2 * 7) as pool:
            list(pool.map(server.push, messages))
        found = server.get(f"jobs/{number}")
        assert found["energy_j"] == {
            "total": 13200, "cpu": 1200, "dram": None, "gpu": 12000, "other": None}
        assert (found["state"], found["runtime_s"], found["cpus"], found["gpus"]) == (
            "ENDED", 900, 16, 2)
        assert (found["cpu_util_pct"], found["gpu_util_pct"], found["gpu_mem_peak_bytes"]) == (
            50, 90, 6 * GIB)
        assert [step["energy_j"]["total"] for step in found["steps"]] == [2] * 6
        assert [host["gpus"][0]["energy_j"] for host in found["hosts"]] == [6000, 6000]
    [row] = server.get("usage", group="account", **EVER)["rows"]
    assert (row["account"], row["jobs"], row["energy_j"]["total"]) == ("abc", 8, 8 * 13200)
    assert {(row["meter_uj"], row["charged_uj"], row["balanced"])
            for row in server.get("audit")["nodes"]} == {(6_600_000_007, 6_600_000_000, True)}


def test_requeues_reused_ids_clusters_and_a_lost_state(server):
    def run(start_s, joules, **more):
        return [job(7, [quarter(start_s, joules * 10**6)], **more)]

    server.start().push(message(run(T0, 1, restart=0), cluster="a"),
                        message(run(T0 + 900, 2, restart=1), "n2", cluster="a"),
                        message(run(T0 + 1800, 4, restart=1), "n2", 2, cluster="a"),
                        message(run(T0, 8, restart=0), cluster="b"),
                        message(run(T0 + 9000, 16, running=True), "n3", cluster="a"),
                        message(run(T0 + 9900, 32, partial=True), "n3", epoch=2, cluster="a"))
    found = server.get("jobs", order="asc")["jobs"]
    assert [(each["energy_j"]["total"], each["state"], each["cpus"]) for each in found] == [
        (joules, "ENDED", 8) for joules in (1, 8, 2, 4, 48)]
    assert server.get("jobs/7")["energy_j"]["total"] == 48
    assert server.get("jobs/7", attempt=found[1]["attempt"])["cluster"] == "b"
    assert (total(server)["jobs"], total(server)["energy_j"]["total"]) == (5, 63)


def test_an_id_that_is_reused_at_once_is_another_attempt(server):
    def run(node, start_s, joules, uid, running=False):
        told = job(7, [quarter(start_s, joules * 10**6)], running, uid=uid)
        return message([told], node, start_s)

    server.start().push(run("n1", T0, 1, 1001), run("n2", T0, 2, 1001, running=True))
    server.push(run("n1", T0 + 900, 4, 1001), run("n3", T0 + 1800, 8, 1002))
    assert [each["energy_j"]["total"] for each in server.get("jobs")["jobs"]] == [8, 4, 3]


def test_agents_replace_the_schedulers_energy_whichever_comes_first(server):
    def slurm(number):
        sacct(server, (number, "u1002", "xyz", "FAILED", T0 - 9, T0 + 2, T0 + 900, 2, 555))

    server.start()
    slurm(1)
    assert total(server)["energy_j"]["total"] == 555
    server.push(message([job(number, [quarter(T0, 10**8)]) for number in (1, 2)]))
    slurm(2)
    for found in server.get("jobs")["jobs"]:
        assert (found["user"], found["state"], found["energy_j"]["total"]) == (
            "u1002", "FAILED", 100)
        assert found["coverage"] == 0.5 and "1 of its 2 nodes" in found["warnings"][0]
    [row] = server.get("usage", group="account", **EVER)["rows"]
    assert (row["account"], row["jobs"], row["energy_j"]["total"]) == ("xyz", 2, 200)


def test_the_scheduler_parts_attempts_that_agents_could_not(server):
    server.start().push(message([job(5, [quarter(T0, 10**6)], running=True)]),
                        message([job(5, [quarter(T0 + 1800, 2 * 10**6)])], "n2"))
    sacct(server, (5, "u1001", "abc", "NODE_FAIL", T0, T0, T0 + 900, 1, ""),
          (5, "u1001", "abc", "COMPLETED", T0 + 900, T0 + 1801, T0 + 2700, 1, ""))
    assert [(each["state"], each["energy_j"]["total"]) for each in server.get("jobs")["jobs"]] == [
        ("COMPLETED", 2), ("NODE_FAIL", 1)]
    assert (total(server)["jobs"], total(server)["energy_j"]["total"]) == (2, 3)


def test_sums_beyond_64_bits_stay_exact(server):
    most = 2**53 - 8
    server.start()
    for part in range(3):
        rows = [quarter(T0 + 900 * (1000 * part + i), most) for i in range(1000)]
        server.push(message([job(1, rows, start_ms=T0 * 1000)], sequence=part + 1))
    [books] = server.get("audit")["nodes"]
    assert books["jobs_uj"] == books["charged_uj"] == 3000 * most > 2**64
    assert server.get("jobs/1")["energy_j"]["total"] == approx(3000 * most / 1e6, rel=1e-14)


def test_carbon_and_cost_with_fixed_factors(server):
    server.start().push(
        message([job(1, [quarter(T0, KWH_UJ)]), job(2, [quarter(T0, KWH_UJ * 3128 // 1000)])]))
    assert "World" in server.get("jobs/1")["provider_title"]
    for number, grams, price, expected in (
        (1, 400, 0.30, (400, 0.30)),
        (2, 417.8, 0.3251, (1306.878, 1.016913)),
    ):
        server.stop()
        found = server.start("--carbon-intensity", grams, "--price", price).get(f"jobs/{number}")
        assert (found["co2e_g"], found["cost"]) == approx(expected)


def test_factors_apply_by_quarter_hour_also_across_days(server, tmp_path):
    flags = []
    for name, column, values in (
        ("carbon", "g/kWh", (100, 500)),
        ("pue", "PUE", (1, 1.5)),
        ("price", "EUR/MWh", (100, 400)),
    ):
        (tmp_path / name).write_text(f"time,{column}\n{T0 - 900},{values[0]}\n{T0},{values[1]}\n")
        flags += [f"--{name}-file", tmp_path / name]
    rows = [quarter(T0 + 900 * i, KWH_UJ // 2, KWH_UJ // 2) for i in (-1, 0, 1)]
    server.start(*flags, "--carbon-intensity", 10, "--pue", 2).push(message([job(1, rows)]))
    until(lambda: server.get("jobs/1")["provider_coverage"], "the file's reading")
    for found in server.get("jobs/1"), total(server), total(server, group="15min", to=T0 + 9000):
        assert [
            found[key] for key in ("facility_energy_j", "co2e_g", "cost", "provider_coverage")
        ] == approx([4.5 * 3.6e6, 100 + 750 + 20, 0.1 + 0.6 + 0.5, 2 / 3])
    assert total(server, provider="fixed")["co2e_g"] == approx(45)
    assert total(server, to=T0 + 900, **{"from": T0})["co2e_g"] == approx(750)
    for offset, grams in (0, [100, 770]), (-15, [850, 20]), (60, [870]):
        assert [row["co2e_g"] for row in server.get("usage", group="day", utc_offset=offset,
                                                    to=T0 + 9000)["rows"]] == approx(grams)
    assert "PUE of 1.5" in server.client("job", 1)


def test_a_bad_pue_file_stops_the_start(server, tmp_path):
    (tmp_path / "pue").write_text(f"time,pue\n{T0},1.2\n{T0 + 900},0.5\n")
    done = server.run("--listen", "127.0.0.1:0", "--munge-socket", "none",
                      "--pue-file", tmp_path / "pue")
    assert done.returncode == 2 and "PUE of 0.5" in done.stderr


def stored(server, query):
    [[value]] = (row.values() for row in server.rows(query))
    return value


def test_curves_are_packed_small_and_thinned_with_their_peaks(server):
    server.curves = None
    noise, count = random.Random(1), 4 * 240
    levels = {("power", ""): 2400, ("power", "gpu0"): 3000, ("util", ""): 750, ("util", "gpu0"): 90,
              ("memory", ""): 20000, ("temperature", "gpu0"): 70}
    truth = {key: [round(noise.gauss(level, level * 0.03)) for _ in range(count)]
             for key, level in levels.items()}
    truth["power", "gpu0"][100], truth["power", "gpu0"][101] = 7000, None

    def told(sequence, values):
        curves = [{"of": of, "device": device, "start_s": T0, "step_s": 15, "values": each}
                  for (of, device), each in values.items()]
        return message([job(1, [quarter(T0 + 900 * i, 1) for i in range(16)], curves=curves)],
                       sequence=sequence)

    def gpu_power(points):
        answer = server.get("jobs/1/curves", points=points)
        return answer["step_s"], *(next(curve[key] for curve in answer["curves"]
                                        if (curve["of"], curve["device"]) == ("power", "gpu0"))
                                   for key in ("values", "peaks"))

    exact = [value and value / 10 for value in truth["power", "gpu0"]]
    server.start("--thin-after", 99999).push(told(2, truth), told(1, {("power", "gpu0"): [1, 1]}))
    assert gpu_power(5000) == (15, exact, exact)
    server.stop()
    server.start("--thin-after", 99999)
    until(lambda: stored(server, "SELECT count(*) FROM curve_bundles") == 0, "packing")
    assert gpu_power(5000) == (15, exact, exact)
    assert stored(server, "SELECT sum(length(body)) FROM curve_hours") < 1.7 * count * len(levels)
    server.stop()
    server.start()
    until(lambda: stored(server, "SELECT min(thinned) FROM curve_hours"), "thinning")
    step_s, means, peaks = gpu_power(5000)
    assert (step_s, peaks[5]) == (300, 700) and means[0] == approx(sum(exact[:20]) / 20, abs=0.051)
    server.stop()
    server.start("--keep-curves", 1)
    until(lambda: not server.get("jobs/1/curves")["curves"], "their removal")
    assert server.get("jobs/1")["energy_j"]["total"] == 16e-6


@pytest.mark.sqlite
def test_what_was_acknowledged_survives_a_kill_and_is_in_a_backup(server, jobwatt, tmp_path):
    server.start().push(message([job(1, [quarter(T0, 10**6)])]))
    copy = Server(jobwatt.build, tmp_path / "copy", jobwatt.env)
    copy.data.mkdir(parents=True)
    assert server.run("backup", copy.data / "jobwatt.db").returncode == 0
    assert "exists" in server.run("backup", copy.data / "jobwatt.db").stderr
    server.stop(signal.SIGKILL)
    assert total(server.start())["energy_j"]["total"] == 1
    subprocess.run(["cp", *server.data.glob("*.token"), copy.data], check=True)
    try:
        assert total(copy.start())["energy_j"]["total"] == 1
    finally:
        copy.stop()
    with sqlite3.connect(copy.data / "jobwatt.db") as database:
        database.execute("PRAGMA user_version = 99")
    assert "later version" in copy.run("token", "list").stderr


@pytest.mark.sqlite
def test_a_write_that_fails_is_refused_whole_and_can_be_repeated(server):
    server.start()
    big = message([job(1, [quarter(T0 + 900 * i, 10**6) for i in range(1000)])])
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (200_000, resource.RLIM_INFINITY))
    assert server.ask("ingest", "agent", big)[0] == 503
    assert server.get("jobs")["jobs"] == [] and not server.get("/health")["storing"]
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    server.push(big)
    assert total(server)["energy_j"]["total"] == 1000
