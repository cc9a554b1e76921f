"""Curves in VictoriaMetrics and Prometheus: sent, read back, and never in accounting's way."""

import contextlib
import random
import signal
import time

import pytest
from pytest import approx

import engines
from commands import freeze
from servers import T0, job, message, quarter
from waiting import until

both = pytest.mark.parametrize("name", engines.CURVE_STORES)
HOUR = 3600


@pytest.fixture
def use(server, jobwatt):
    """Points the server at the shared store of that name, or at one of its own."""
    with contextlib.ExitStack() as stack:
        def use(name, own=False, **options):
            if reason := engines.lacking(jobwatt.build, name):
                pytest.skip(reason)
            if own:
                server.curves = engines.CurveStore(name, **options)
                stack.callback(server.curves.close)
            else:
                server.curves = engines.shared(name)
            return server.curves

        yield use


def told(values, start_s=T0, number=1, sequence=1, more=(), **details):
    """A job whose GPU drew those tenths of a watt."""
    curve = {"of": "power", "device": "gpu0", "start_s": start_s, "step_s": 15, "values": values}
    rows = [quarter(at_s, 10**6) for at_s in range(start_s // 900 * 900,
                                                   start_s + len(values) * 15, 900)]
    return message([job(number, rows, curves=[curve, *more], **details)], sequence=sequence)


def watts(server, number=1, who="admin", **parameters):
    [curve] = (each for each in server.get(f"jobs/{number}/curves", who, **parameters)["curves"]
               if each["of"] == "power")
    return curve["values"], curve["peaks"]


def expected(values, from_s, step_s, count):
    """Means and peaks, second by second, of samples that begin at T0."""
    seconds = [value and value / 10 for value in values for _ in range(15)]
    steps = [[each for each in seconds[max(0, at_s):max(0, at_s + step_s)] if each is not None]
             for at_s in range(from_s - T0, from_s - T0 + count * step_s, step_s)]
    return ([approx(sum(step) / len(step), abs=0.0051) if step else None for step in steps],
            [max(step, default=None) for step in steps])


def check_plots(server, values):
    for from_s, step_s, count in ((T0, 15, 1200), (T0 - 30, 105, 175), (T0 + 45, 4995, 4),
                                  (T0 + 7, 100, 150), (T0 + HOUR, 5, 30), (T0 - HOUR, 86400, 1)):
        found = watts(server, to=from_s + step_s * count, step=step_s, **{"from": from_s})
        assert found == expected(values, from_s, step_s, count), (from_s, step_s)


def failure(server):
    return next(task["failure"] or "" for task in server.get("status")["tasks"]
                if task["name"] == "remote-curves")


def kept(server):
    return [row["hour_s"] for row in server.rows("SELECT hour_s FROM curve_hours ORDER BY 1")]


@both
def test_curves_leave_the_database_and_read_the_same(server, use, name):
    store, noise = use(name), random.Random(1)
    values = [noise.randrange(500, 7000) for _ in range(5 * 240)]
    values[100], values[300:500], values[700] = None, [None] * 200, 0
    memory = {"of": "memory", "start_s": T0, "step_s": 60, "values": [3_000_001, 5]}
    odd = 'a"},{b\\é'
    server.start().push(told(values, more=[memory]), {**told([9] * 4, number=2), "node": odd})
    check_plots(server, values)
    server.hand_over()
    assert kept(server) == []
    check_plots(server, values)
    answer = server.get("jobs/1/curves", to=T0 + 120, step=60)["curves"]
    assert (answer[0]["of"], answer[0]["values"]) == ("memory", [3_000_001 << 20, 5 << 20])
    assert server.get("jobs/1/curves", points=5000)["step_s"] == 15
    assert watts(server, 2, to=T0 + 60, step=30)[0] == [0.9, 0.9]

    [site] = server.rows("SELECT value FROM cursors WHERE name = 'curves/site'")
    [series] = store.query(f'jobwatt_curve{{site="{site["value"]}",job_id="2"}}[1m]', T0 + 50)
    assert [series["metric"][key] for key in ("node", "device", "of", "unit")] == [
        odd, "gpu0", "power", "W"]
    assert series["values"] == [[T0 + 15 * i, "0.9"] for i in range(4)]

    assert watts(server, who="u1001") == watts(server)
    assert server.ask("jobs/1/curves", "u1002")[0] == server.ask("jobs/9/curves", "u1002")[0] == 404
    assert server.ask("nodes/n1/curves", "u1001")[0] == 403

    # Late points fill a hole in one hour, and correct another, which then stays in the database.
    values[310:312], values[800] = [11, 12], 9999
    whole = {"start_ms": T0 * 1000, "end_ms": (T0 + 5 * HOUR) * 1000}
    server.push(told([11, 12], T0 + 310 * 15, sequence=2, **whole),
                told([9999], T0 + 800 * 15, sequence=3, **whole))
    check_plots(server, values)
    server.hand_over()
    assert kept(server) == [T0 + 3 * HOUR] and not failure(server)
    check_plots(server, values)


@pytest.mark.once
@both
def test_accounting_goes_on_while_the_store_is_down_and_curves_catch_up(server, use, name):
    store = use(name, own=True)
    server.start().push(told([10] * 60))
    until(lambda: failure(server), "the complaint")
    assert watts(server, step=450)[0] == [1, 1]
    store.start()
    server.hand_over()
    store.stop()
    server.push(told([20] * 60, T0 + HOUR, 2, sequence=2))
    status, answer = server.ask("jobs/1/curves")
    assert status == 503 and "the store of curves failed" in answer["error"]
    assert watts(server, 2, step=450)[0] == [2, 2]
    assert server.get("jobs/1")["energy_j"]["total"] == 1
    assert server.get("usage", **{"from": 0})["total"]["energy_j"]["total"] == 2
    assert server.get("audit")["nodes"][0]["balanced"]
    store.start()
    server.hand_over()
    until(lambda: not failure(server), "the all-clear")
    assert kept(server) == [] and [watts(server, i, step=900)[0] for i in (1, 2)] == [[1], [2]]

    # A store that hangs holds up one request, and the next is not kept waiting.
    server.stop()
    server.start("--curves-timeout", 0.5)
    freeze(store.process)
    assert "no answer within" in server.ask("jobs/1/curves")[1]["error"]
    until(lambda: "a moment ago" in server.ask("jobs/1/curves")[1]["error"], "the refusal")
    assert len(server.get("jobs")["jobs"]) == 2
    store.process.send_signal(signal.SIGCONT)
    until(lambda: server.ask("jobs/1/curves")[0] == 200, "the recovery")


@pytest.mark.once
@both
def test_what_is_too_old_for_the_store_stays_in_the_database(server, use, name):
    """Prometheus refuses it, and VictoriaMetrics drops it without a word."""
    store = use(name, own=True, strict=True).start()
    lately_s = int(time.time()) // HOUR * HOUR - 2 * HOUR
    server.start().push(told([20] * 60, lately_s, 2))
    server.hand_over()
    server.push(told([10] * 60, sequence=2), told([30] * 60, lately_s, 3, sequence=3))
    until(lambda: store.flush() or len(server.rows("SELECT * FROM remote_spans")) == 2)
    assert kept(server) == [T0]
    server.change("UPDATE remote_sends SET sent_s = sent_s - 3600")
    until(lambda: "stay in the database" in failure(server), "the complaint")
    assert [watts(server, i, step=900)[0] for i in (1, 2, 3)] == [[1], [2], [3]]


@pytest.mark.once
def test_the_last_hours_power_needs_no_query_of_the_store(server, use):
    store, last_s = use("prometheus", own=True).start(), int(time.time()) // HOUR * HOUR - HOUR
    curve = {"of": "power", "start_s": last_s - HOUR, "step_s": 60, "values": [1000] * 180}
    server.start().push({**told([10] * 4, last_s + 2 * HOUR), "curves": [curve]})
    server.hand_over()
    store.stop(signal.SIGKILL)
    server.curves = None
    assert server.get("power")["power_w"][:-1] == [100] * 59


@pytest.mark.once
def test_a_login_comes_from_a_file_and_is_never_shown(server, use, tmp_path):
    store = use("victoria-metrics", own=True).start("jobwatt:s3cret")
    secret = tmp_path / "secret"
    secret.touch(0o600)
    secret.write_text("jobwatt:s3cret-wrong\n")
    server.start("--curves-secret-file", secret, "--curves-write-url",
                 store.url + "/prometheus/api/v1/write").push(told([10] * 60))
    until(lambda: "access is refused" in failure(server), "the refusal")
    secret.write_text("jobwatt:s3cret\n")
    server.hand_over()
    assert kept(server) == [] and watts(server, step=900)[0] == [1]
    assert "s3cret" not in server.said()
    for flags, cause in ((["--curves-url", f"http://u:s3cret@{store.address}"], "a login goes in"),
                         (["--curves-url", store.address], "must begin with"),
                         (["--curves-write-url", store.url], "needs --curves-url")):
        done = server.run("--listen", "127.0.0.1:0", *flags)
        assert done.returncode == 2 and cause in done.stderr and "s3cret" not in done.stderr
