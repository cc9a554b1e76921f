"""jobwatt when: from a file and from the providers' forecasts, as Slurm reads its answer."""

import glob
import json
import os
import random
import struct
import subprocess
import sys
import time

import pytest

from grid_fixtures import PROVIDERS
from grid_services import DAY, HOUR, foretold, moment, stamp
from waiting import eventually

LIBSLURM = glob.glob("/usr/lib*/**/slurm*/libslurmfull.so") + glob.glob(
    "/usr/lib*/slurm/libslurmfull.so")


def write_forecast(jobwatt, values, step=HOUR):
    """From the present hour on. Returns its start."""
    start = int(time.time()) // HOUR * HOUR
    (jobwatt.folder / "carbon.csv").write_text("time,g/kWh\n" + "".join(
        f"{stamp(start + i * step)},{value}\n" for i, value in enumerate(values) if value))
    return start


def when(jobwatt, *flags, **env):
    return jobwatt("when", "--carbon-file", "carbon.csv", *flags, env=env)


def test_the_cleanest_start_depends_on_the_length_and_the_wait(jobwatt):
    start = write_forecast(
        jobwatt, [400] * 8 + [50] + [400] * 3 + [100] * 6 + [400] * 10 + [10] * 9)
    done = when(jobwatt, "--hours", 6, "--within", 20)
    assert (done.returncode, done.stdout) == (0, stamp(start + 12 * HOUR, "%FT%T\n"))
    assert "at 100 g/kWh. That is 75% less carbon than 400 g/kWh from now" in " ".join(
        done.stderr.split())
    assert done.stderr.split()[-2:] == ["Forecast:", "carbon.csv."]
    assert when(jobwatt).stdout == stamp(start + 8 * HOUR, "%FT%T\n")
    assert when(jobwatt, "--hours=6", "--within=48").stdout == stamp(start + 28 * HOUR, "%FT%T\n")
    assert "covers only starts from now to" in " ".join(when(jobwatt, "--within=48").stderr.split())
    assert when(jobwatt, "--within", 3).stdout == "now\n"
    # A format that is meant for reports must not reach sbatch.
    assert when(jobwatt, "--within", 3, JOBWATT_FORMAT="json").stdout == "now\n"


def test_no_minute_is_cleaner_than_the_one_named(jobwatt):
    chance = random.Random(5)
    for minutes in 25, 200, 437:
        values = [chance.randrange(50, 500) for _ in range(100)]
        start = write_forecast(jobwatt, values, 1800)
        answer = json.loads(when(jobwatt, "--hours", minutes / 60, "--format=json").stdout)

        def mean(at):
            return sum(value * max(0, min(at + 60 * minutes, start + 1800 * (i + 1)) - max(
                at, start + 1800 * i)) for i, value in enumerate(values)) / 60 / minutes

        now = moment(answer["first_start"])
        assert answer["g_per_kwh"] == pytest.approx(mean(moment(answer["start"])))
        assert answer["g_per_kwh"] == pytest.approx(min(map(mean, [
            now, now + DAY, *range(now // 60 * 60 + 60, now + DAY, 60)])))
        assert answer["saving_pct"] == pytest.approx(100 - 100 * answer["g_per_kwh"] / mean(now))


def test_a_gap_is_not_clean_and_too_short_a_forecast_names_no_time(jobwatt):
    start = write_forecast(jobwatt, [400] * 6 + [10, None, None, 10] + [300] * 8)
    assert when(jobwatt, "--hours", 3).stdout == stamp(start + 9 * HOUR, "%FT%T\n")
    for flags, status, cause in [(["--hours=12"], 1, "carbon.csv covers no 12 h without a gap"),
                                 (["--hours=0"], 2, "hours must be a number"),
                                 (["--format=csv"], 2, "text and json")]:
        done = when(jobwatt, *flags)
        assert (done.returncode, done.stdout) == (status, "") and cause in done.stderr
    (jobwatt.folder / "carbon.csv").write_text("time,g/kWh\n1700000000,1\n1700003600,2\n")
    assert "no intensities for the time to come" in when(jobwatt).stderr


@pytest.mark.skipif(not LIBSLURM, reason="needs Slurm's library")
@pytest.mark.parametrize("hours_ahead, is_repeated",
                         [(5, False), (10, True), (11, True), (12, False)])
def test_slurm_reads_the_time_that_was_meant_when_clocks_go_back(jobwatt, hours_ahead, is_repeated):
    start = write_forecast(jobwatt, [100 if i == hours_ahead else 400 for i in range(30)])
    # A zone's file, as RFC 8536 has it, in which clocks go from UTC+6:30 to +5:30 in 11 hours.
    zone = str(jobwatt.folder / "zone")
    with open(zone, "wb") as file:
        file.write(b"TZif" + struct.pack(">16x6I2I2BiBBiBB", 0, 0, 0, 2, 2, 8, start - 99 * DAY,
                                         start + 11 * HOUR, 1, 0, 19800, 0, 0, 23400, 1, 4)
                   + b"AAA\0BBB\0")
    begin = when(jobwatt, TZ=zone).stdout.strip()
    parse = ("import ctypes, os, sys; slurm = ctypes.CDLL(sys.argv[1], os.RTLD_LAZY); "
             "slurm.parse_time.restype = ctypes.c_long; "
             "print(slurm.parse_time(sys.argv[2].encode(), 0))")
    read = subprocess.check_output([sys.executable, "-c", parse, LIBSLURM[0], begin],
                                   env={**os.environ, "TZ": zone})
    assert int(read) == start + hours_ahead * HOUR and begin.startswith("uts") == is_repeated


def test_each_providers_forecast_serves_when_and_stays_out_of_accounts(
        jobwatt, server, services):
    services.clean_from = clean = int(time.time()) // HOUR * HOUR + 30 * HOUR
    server.start(*services.flags, *sum(PROVIDERS.values(), []), "--carbon-intensity", 1000,
                 cwd=jobwatt.folder)
    for name, scale in ("emaps", 1), ("uk", 1), ("watttime", 0.45359237):
        eventually(lambda: server.get("forecast", provider=name)["g_per_kwh"])
        answer = server.json("when", "--hours=6", "--within=36", "--provider", name)
        assert moment(answer["start"]) == clean
        assert answer["g_per_kwh"] == pytest.approx(scale * foretold(clean, clean))
        assert answer["saving_pct"] == pytest.approx(75)
    assert server.client("when", "--hours=6", "--within=36") == stamp(clean, "%FT%T\n")
    done = jobwatt("when", "--provider=rte", *server.flags())
    assert (done.returncode, done.stdout) == (1, "") and "the provider emaps has one" in done.stderr

    server.import_sacct(f"JobID|Start|ElapsedRaw|ConsumedEnergyRaw\n1|{clean}|3600|3600000\n")
    by_provider = server.get("jobs/1", all_providers="true")["co2e_g_by_provider"]
    assert [by_provider[name] for name in PROVIDERS] == pytest.approx([1000] * 4)


def test_a_plan_with_a_short_forecast_or_none(jobwatt, server, services):
    services.horizon_hours = 0
    server.start(*services.flags, *PROVIDERS["emaps"], cwd=jobwatt.folder)
    eventually(lambda: "emaps: no forecast: access is refused" in server.said())
    done = jobwatt("when", *server.flags())
    assert done.returncode == 1 and "no provider on this server has a forecast" in done.stderr
    assert all(task["failure"] is None for task in server.get("status")["tasks"])
    server.stop()
    services.horizon_hours = 24
    server.start(*services.flags, *PROVIDERS["emaps"], cwd=jobwatt.folder)
    assert 92 < len(eventually(lambda: server.get("forecast")["g_per_kwh"])) <= 100


def test_a_configured_file_of_the_past_gives_way_to_the_servers(jobwatt, server):
    start = write_forecast(jobwatt, [400] * 5 + [100] + [400] * 5)
    server.start("--carbon-file", jobwatt.folder / "carbon.csv")
    (jobwatt.folder / "past.csv").write_text("time,g/kWh\n1700000000,1\n1700003600,2\n")
    done = jobwatt("when", *server.flags("u1001")[2:],
                   env={"JOBWATT_CARBON_FILE": "past.csv", "JOBWATT_SERVER": server.url})
    assert done.stdout == stamp(start + 5 * HOUR, "%FT%T\n")
