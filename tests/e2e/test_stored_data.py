"""What any version stored opens whole. JW_KEEP=1 adds today's formats to tests/fixtures/."""

import os
import shutil
from datetime import datetime

import pytest
from pytest import approx

import engines
import stored_data
from conftest import ROOT
from servers import KWH_UJ, job, message, quarter
from waiting import until

FIXTURES = ROOT / "tests/fixtures"
TODAY = "today"
EVER = {"from": 0, "to": "2100-01-01T00:00Z"}


def versions(kind):
    kept = sorted(int(path.name.split("-")[1]) for path in FIXTURES.glob(f"{kind}-*"))
    return pytest.mark.parametrize("version", [*kept, TODAY])


def stored(kind, version, make, maker, place):
    """Puts that version's data in place, and gives its number. Today's must be among the kept."""
    if version != TODAY:
        shutil.copytree(FIXTURES / f"{kind}-{version}", place)
        return version
    version = make(maker, place)
    kept = FIXTURES / f"{kind}-{version}"
    if os.environ.get("JW_KEEP") and not kept.exists():
        shutil.copytree(place, kept)
    assert kept.exists(), "a new version of the format: run this test with JW_KEEP=1"
    return version


@versions("recording")
def test_a_run(jobwatt, tmp_path, monkeypatch, version):
    monkeypatch.chdir(tmp_path)
    stored("recording", version, stored_data.run_folder, jobwatt, tmp_path / "kept")
    report = jobwatt.report("kept")
    assert [report[key] for key in ("app", "run_id", "complete", "exit_status", "coverage")] == [
        "app", "1", True, 3, 1]
    assert report["energy_j"] == {"total": 1675, "cpu": 1250, "dram": 125, "gpu": 300,
                                  "other": None}
    kwh = 1675 * 1.5 * 1.2 / 3.6e6
    assert (report["co2e_g"], report["cost"]) == approx((kwh * 360, kwh * 0.36))
    assert report["all_runs"]["co2e_g"] == approx(kwh * 360)
    [region], [nic] = report["regions"], report["hosts"][0]["nics"]
    assert (region["name"], region["calls"], region["energy_j"]) == ("solve", 1, approx(1100))
    assert nic["tx_bytes"] == 4096 and nic["counters"] == {"port_xmit_data": 1024}


@versions("spool")
def test_a_spool_after_an_upgrade_and_a_reboot(agent, server, node, tmp_path, version):
    stored("spool", version, stored_data.spool, agent, tmp_path / "kept")
    agent.state = tmp_path / "kept"
    node.rapl("0", "package-0", start=0)
    stored_data.boot(node, "second")
    server.start()
    agent.start("--server", server.url, "--token-file", server.data / "agent.token",
                "--idle-power", 0, "--push-period", 1)
    # Only the state says that job 2 was running, so that the reboot has ended it.
    until(lambda: server.ask("jobs/2")[1].get("end"), "the end of job 2")
    assert "afresh" not in agent.said() and not list(agent.state.glob("spool/*.refused"))
    assert [(each["user"], each["account"], each["energy_j"]["cpu"])
            for each in (server.get("jobs/1"), server.get("jobs/2"))] == [
        ("u1", "abc", 450), ("u2", "abc", 150)]
    [books] = server.get("audit", **EVER)["nodes"]
    assert (books["jobs_uj"], books["system_uj"], books["balanced"]) == (6e8, 1.5e8, True)


def check_database(server, place, version):
    server.data = place
    series = place.parent / "grid.csv"
    series.write_text("from,to,intensity (g/kWh)\n2000-01-01T00:00Z,2000-01-02T00:00Z,9\n")
    server.tokens = {"u1002": (place / "u1002.token").read_text()}
    server.start("--thin-after", 99999, "--carbon-file", series.name, cwd=series.parent)
    found = [server.get(f"jobs/{number}") for number in (1, 2, 3, 4)]
    assert [each["energy_j"]["total"] for each in found] == [3.6e6, 7.2e6, 10.8e6, 14.4e6]
    assert found[0]["co2e_g"] == approx(50), "the factor of a file that no longer has it"
    assert found[0]["hosts"][0]["gpus"][0]["energy_j"] == 2.7e6
    assert [found[3][key] for key in ("user", "name", "state")] == ["u1003", "caf\u00e9", "FAILED"]
    for number in 1, 2, 3:
        assert set(server.get(f"jobs/{number}/curves")["curves"][0]["values"]) - {None} == {200}
    # The token and the membership: a coordinator sees the project's jobs, and no others.
    assert server.get("usage", "u1002", **EVER)["total"]["energy_j"]["total"] == 6 * 3.6e6
    if version >= 13:
        assert server.get("jobs/1/stacks")["energy_j"] == 60
        assert server.get("jobs/1/profile")["cpu"]["ipc"] == 3

    # The running job goes on in its open quarter.
    start_s = int(datetime.strptime(found[2]["start"], "%Y-%m-%dT%H:%M:%S%z").timestamp())
    server.push(message([job(3, [quarter(start_s, 5 * KWH_UJ)])], sequence=4))
    assert server.get("usage", **EVER)["total"]["energy_j"]["total"] == 12 * 3.6e6
    [books] = server.get("audit", **EVER)["nodes"]
    assert (books["charged_uj"], books["balanced"]) == (8 * KWH_UJ, True)


@versions("sqlite")
def test_an_sqlite_database(server, tmp_path, version):
    version = stored("sqlite", version, stored_data.sqlite, server, tmp_path / "kept")
    server.database = server.curves = None
    check_database(server, tmp_path / "kept", version)


@pytest.mark.once
@versions("postgres")
def test_a_postgres_database(jobwatt, server, tmp_path, version):
    if reason := engines.lacking(jobwatt.build, "postgres"):
        pytest.skip(reason)
    version = stored("postgres", version, stored_data.postgres, server, tmp_path / "kept")
    engine = engines.shared("postgres")
    engine.run((tmp_path / "kept/dump.sql").read_text("utf-8"))
    server.database, server.curves = engine.url(schema="kept"), None
    try:
        check_database(server, tmp_path / "kept", version)
    finally:
        server.stop()
        engine.run("DROP SCHEMA kept CASCADE")
