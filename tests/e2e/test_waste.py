"""The rankings of waste: their sums, their corrections, and who sees them."""

import csv
import io

import pytest

from servers import T0
from waiting import eventually
from wasteful import CPU_REST_W, GPU_REST_W, SECONDS, Gpu, Job, Node

DAY = 86400
IDLE_J, CORES_J = GPU_REST_W * SECONDS, CPU_REST_W * SECONDS * 0.75
FAILED = Job(Node(), state="FAILED")


def idle(count, busy=7.6):
    return Job(Node(busy, gpus=[Gpu(0, 0)] * count))


def waste(server, who="admin", **parameters):
    eventually(lambda: not server.get("waste")["pending"])
    return server.get("waste", who, **{"from": 0, **parameters})


def rows(answer, key):
    return [(row[key], row["jobs"], round(row["energy_j"])) for row in answer["rows"]]


def worst(answer):
    return [(job["id"], round(job["energy_j"])) for job in answer["worst"]]


@pytest.fixture(name="site")
def site_fixture(server):
    server.start("--advice-period", 0.05, "--carbon-intensity", 400, "--pue", 1.5)
    jobs = [(idle(1, 2), "u1001", "abc"), (idle(3), "u1002", "abc"), (Job(Node(2)), "u1003", "xyz"),
            (Job(Node()), "u1001", "abc"), (FAILED, "u1003", "xyz"), (idle(2), "u1002", "abc")]
    for number, (job, user, account) in enumerate(jobs, 1):
        server.push(*job.messages(number, T0 + number * DAY, number, user=user, account=account))
    server.push(*idle(8).messages(7, T0 + 7 * DAY, 7, running=True))
    server.import_sacct(FAILED.sacct(5, T0 + 5 * DAY))
    server.members(("abc", "u1001", False), ("abc", "u1002", True), ("xyz", "u1003", False))
    return server


def test_waste_is_ranked_by_kind_user_account_and_job(site):
    failed_j, total_j = round(FAILED.joules), 6 * IDLE_J + 2 * CORES_J + FAILED.joules
    answer = waste(site)
    assert rows(answer, "kind") == [
        ("idle_gpu", 3, 6 * IDLE_J), ("failed", 1, failed_j), ("unused_cores", 2, 2 * CORES_J)]
    kwh = 1.5 * total_j / 3.6e6
    assert answer["total"] == pytest.approx(dict(
        jobs=5, energy_j=total_j, modelled=False, facility_energy_j=1.5 * total_j, co2e_g=400 * kwh,
        cost=0.25 * kwh))
    assert worst(answer) == [("5", failed_j), ("2", 3 * IDLE_J), ("6", 2 * IDLE_J),
                             ("1", IDLE_J + CORES_J), ("3", CORES_J)]
    assert answer["worst"][3]["kinds"] == ["idle_gpu", "unused_cores"]
    assert rows(waste(site, group="user"), "user") == [
        ("u1002", 2, 5 * IDLE_J), ("u1003", 2, failed_j + CORES_J), ("u1001", 1, IDLE_J + CORES_J)]
    answer = waste(site, group="account", kind="idle_gpu,unused_cores", worst=2, limit=1)
    assert rows(answer, "account") == [("abc", 3, 6 * IDLE_J + CORES_J)] and answer["next"] == "1"
    assert worst(answer) == [("2", 3 * IDLE_J), ("6", 2 * IDLE_J)]
    assert worst(waste(site, kind="unused_cores", account="abc")) == [("1", CORES_J)]

    # Energy counts when it was used, and a job when it ended.
    answer = waste(site, **{"from": T0 + 2 * DAY + 3600, "to": T0 + 3 * DAY + 1800})
    assert rows(answer, "kind") == [("idle_gpu", 1, 1.5 * IDLE_J), ("unused_cores", 0, CORES_J / 4)]
    assert worst(answer) == [("2", 3 * IDLE_J)]
    assert waste(site, to=T0)["total"]["energy_j"] == 0
    for parameters in {"kind": "idle"}, {"group": "day"}, {"worst": 101}:
        assert site.ask("waste", **parameters)[0] == 400


def test_members_see_their_projects_sums_and_only_coordinators_its_jobs(site):
    for who, users, jobs in [("u1001", ["u1002", "u1001"], ["1"]),
                             ("u1002", ["u1002", "u1001"], ["2", "6", "1"]),
                             ("u1003", ["u1003"], ["5", "3"]), ("u1004", [], [])]:
        answer = waste(site, who, group="user")
        assert [row["user"] for row in answer["rows"]] == users
        assert [job["id"] for job in answer["worst"]] == jobs
    assert worst(waste(site, "u1001", worst=1)) == [("1", IDLE_J + CORES_J)]
    assert waste(site, "u1003", account="abc")["total"]["jobs"] == 0
    assert site.ask("waste", "agent")[0] == 403


def test_the_command_line_shows_them(site):
    waste(site)
    text = site.client("waste", "--all")
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert lines[:2] == ["Kind Jobs At stake CO2e Cost", "idle_gpu 3 2.59 MJ 432 g 0.27"]
    assert "5 u1003 - failed 1.51 MJ 100% 0.16" in lines and max(map(len, text.splitlines())) < 80
    table = site.client("waste", "--from=0", "--by=user,kind", "--format=csv", who="u1002")
    assert [(row["user"], row["kind"], float(row["energy_j"])) for row in
            csv.DictReader(io.StringIO(table))] == [("u1002", "idle_gpu", 5 * IDLE_J)]
    assert site.client("waste", "-a", "--by=job", "--worst=2", "-n", "-o", "id") == "5\n2\n"
    assert site.json("waste", "-a", "--kinds=failed")["total"]["jobs"] == 1
    assert "nothing" in site.client("waste")


def test_late_data_and_new_thresholds_correct_the_sums(server):
    server.start("--advice-period", 0.05)
    server.push(*idle(1).messages(1))
    assert rows(waste(server), "kind") == [("idle_gpu", 1, IDLE_J)]
    server.push(*idle(2).messages(1, sequence=2))
    assert rows(waste(server, group="account"), "account") == [("abc", 1, 2 * IDLE_J)]
    server.import_sacct(f"JobID|Start|End|State|Account\n1|{T0}|{T0 + SECONDS}|TIMEOUT|xyz\n")
    answer = waste(server, group="account,kind")
    assert [row["account"] for row in answer["rows"]] == ["xyz", "xyz"]
    assert rows(answer, "kind") == [("timeout", 1, round(idle(2).joules)), ("idle_gpu", 1, 0)]

    # More jobs than are worked out at once; nobody knows their energy.
    server.import_sacct("JobID|Start|End|State\n" + "".join(
        f"{n}|{T0 + n}|{T0 + n + 600}|FAILED\n" for n in range(2, 1202)))
    assert waste(server, kind="failed")["total"] == dict(
        jobs=1200, energy_j=None, modelled=False, facility_energy_j=None, co2e_g=None, cost=None)
    server.stop()
    server.start("--advice-period", 0.05, "--advice-skip", "timeout,failed")
    assert rows(waste(server), "kind") == [("idle_gpu", 1, 2 * IDLE_J)]


def test_carbon_follows_the_hours_and_the_provider_and_agrees_with_the_job(server, tmp_path):
    # The job crosses midnight, with an hour at 100 g/kWh and one at 500.
    (tmp_path / "carbon.csv").write_text(f"time,g/kWh\n{T0 - 3600},100\n{T0},500\n")
    server.start("--advice-period", 0.05, "--carbon-file", tmp_path / "carbon.csv",
                 "--carbon-intensity", 50)
    server.push(*idle(1).messages(1, T0 - 3600))
    answer = waste(server)
    assert [answer["total"]["co2e_g"], answer["worst"][0]["co2e_g"],
            server.get("jobs/1")["advice"][0]["co2e_g"]] == pytest.approx([0.06 * 600] * 3)
    assert waste(server, provider="fixed")["total"]["co2e_g"] == pytest.approx(0.12 * 50)


def test_uploads_stay_out_and_models_are_marked(jobwatt, server):
    server.start("--advice-period", 0.05)
    server.get("runs", body=jobwatt.report(FAILED.record(jobwatt)))
    assert waste(server)["rows"] == []
    server.import_sacct(f"JobID|Start|End|State|AllocCPUS\n2|{T0}|{T0 + SECONDS}|FAILED|4\n")
    total = waste(server)["total"]
    assert total["modelled"] and "~" in server.client("waste", "--all")
    assert total["energy_j"] == pytest.approx(server.get("jobs/2")["energy_j"]["total"])
