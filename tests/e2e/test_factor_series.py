"""--carbon-file and --price-file. A steady kilowatt makes each hour a kWh."""

import csv
import json
import re
import time
from datetime import datetime, timedelta, timezone

import pytest
from pytest import approx

from captures import DATA, needs
from recordings import write_run

PARIS = "CET-1CEST,M3.5.0,M10.5.0/3"
DAY = datetime(2024, 3, 20, tzinfo=timezone.utc)


def at(hours, start=DAY):
    return (start + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")


def hourly(names, *values):
    """None leaves the hour's row out."""
    return f"time,{names}\n" + "".join(
        f"{at(n)},{value}\n" for n, value in enumerate(values) if value is not None)


class Grid:
    def __init__(self, jobwatt):
        self.jobwatt = jobwatt
        self.work(4)

    def work(self, hours, start=DAY):
        (self.jobwatt.folder / "log.csv").write_text(
            f"time,cpu_w\n{at(0, start)},1000\n{at(hours, start)},1000\n")

    def arguments(self, kind, text, options):
        (self.jobwatt.folder / "s.csv").write_bytes(text.encode())
        return ["log.csv", f"--{kind}-file", "s.csv", "--carbon-intensity", 1000, "--price", 1,
                *options]

    def report(self, kind, text, *options, zone="UTC"):
        return self.jobwatt.report(*self.arguments(kind, text, options), env={"TZ": zone})

    def refusal(self, kind, text, *options):
        done = self.jobwatt("report", *self.arguments(kind, text, options))
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
        return done.stderr


@pytest.fixture
def grid(jobwatt):
    return Grid(jobwatt)


def test_each_kwh_has_its_own_hours_intensity(grid):
    grid.work(2)
    report = grid.report("carbon", hourly("intensity", 100, 500))
    assert (report["co2e_g"], report["warnings"]) == (approx(600), [])
    assert report["factors"]["carbon_intensity_g_per_kwh"] == approx(300)
    assert report["factors"]["carbon_series"]["coverage"] == 1


def test_energy_counts_when_it_was_used(grid, jobwatt):
    """A ramp from 0 to 4 kW over two hours is 1 kWh and then 3; the model's constant is even."""
    (jobwatt.folder / "log.csv").write_text(
        f"time,cpu_w,bmc_w\n{at(0)},0,500\n{at(1)},2000,2500\n{at(2)},4000,4500\n")
    (jobwatt.folder / "m").write_text("jobwatt_model=1\nconstant_w=250\nslope=1.1\ncomponents=cpu")
    series = hourly("value", 100, 500)
    assert grid.report("carbon", series)["co2e_g"] == approx(1.5 * 100 + 3.5 * 500)
    report = grid.report("carbon", series, "--model", "m", "--overhead", 50, "--pue", 2)
    assert report["co2e_g"] == approx(2 * (1.4 * 100 + 3.6 * 500))
    report = grid.report("carbon", series, "--from", at(0.5), "--to", at(1.5))
    assert report["co2e_g"] == approx(1 * 100 + 1.5 * 500)


def test_hosts_and_rounds_each_have_their_own_time(jobwatt):
    run = write_run(jobwatt, "run", dict(host="a"), dict(host="b", start=50),
                    dict(host="a", round=1, start=1000), rounds=2, seconds=100, watts=360)
    (jobwatt.folder / "s.csv").write_text("start,end,value\n1700000000,1700000100,100\n"
                                          "1700000100,1700000200,200\n1700001000,1700001100,900\n")
    report = jobwatt.report(run, "--carbon-file", "s.csv")
    assert report["co2e_g"] == approx(1 + 1.5 + 9)
    assert report["factors"]["carbon_series"]["outside"] == []
    table = jobwatt("report", run, "--carbon-file", "s.csv", "--format", "csv").stdout
    assert [float(row["co2e_g"]) for row in csv.DictReader(table.splitlines())
            if row["scope"] == "host"] == approx([1, 1.5, 9])


@pytest.mark.parametrize("values, grams, outside", [
    ((None, 10, 20), 2030, [(0, 1), (3, 4)]),
    ((10, "", 30, 40), 1080, [(1, 2)]),
    ((10, 20, None, 40, 50, 60), 1070, [(2, 3)]),
    ((None,) * 6 + (10, 20), 4000, [(0, 4)]),
])
def test_time_outside_is_named_and_has_the_fixed_value(grid, values, grams, outside):
    report = grid.report("carbon", hourly("intensity", *values))
    assert report["co2e_g"] == approx(grams)
    assert [(span["start"][:19] + "Z", span["end"][:19] + "Z")
            for span in report["factors"]["carbon_series"]["outside"]] == [
        (at(a), at(b)) for a, b in outside]
    (warning,) = report["warnings"]
    assert all(f"from {at(a)} to {at(b)}" in warning for a, b in outside) and "1000 g" in warning


@pytest.mark.parametrize("hours, cost", [
    ([0, 9, 24, 33], 9 * 0.1 + 15 * 0.2 + 9 * 0.3 + 1 * 0.4),
    ([0, 1, 2, 3, 3.25, 3.5, 3.75, 4, 4.25], 0.1 + 0.2 + 0.3 + (0.4 + 0.5 + 0.6 + 0.7) / 4),
])
def test_uneven_steps_are_no_holes(grid, hours, cost):
    grid.work(34 if hours[1] > 1 else 4)
    text = "time,price\n" + "".join(f"{at(h)},{(n + 1) / 10}\n" for n, h in enumerate(hours))
    report = grid.report("price", text)
    assert (report["cost"], report["warnings"]) == (approx(cost), [])


def test_a_tariff_with_ends(grid):
    text = f"valid_to,valid_from,rate\n{at(1)},{at(-900)},0.1\n,{at(2)},0.3\n"
    assert grid.report("price", text)["cost"] == approx(0.1 + 1 + 0.6)


@pytest.mark.parametrize("kind, name, cell, options, value, currency", [
    ("carbon", "kg/MWh", 300, [], 300, "€"),
    ("carbon", "kgCO2e_per_kWh", 0.3, [], 300, "€"),
    ("carbon", "Emission factor (tCO₂/MWh)", 0.3, [], 300, "€"),
    ("carbon", "co2_lbs_per_mwh", 1000, [], 453.59237, "€"),
    ("carbon", "value,units", "1000,lbs_co2_per_mwh", [], 453.59237, "€"),
    ("carbon", "moer", 1000, ["--carbon-unit", "lbs/MWh"], 453.59237, "€"),
    ("carbon", "renewable_pct,carbonIntensity", "50,300", [], 300, "€"),
    ("carbon", "Carbon intensity gCO₂eq/kWh (direct),Carbon intensity gCO₂eq/kWh (Life cycle)",
     "200,300", [], 300, "€"),
    ("carbon", "CI (direct),CI (LCA)", "200,300", ["--carbon-column", "2"], 200, "€"),
    ("carbon", "price,intensity", "0.2,300", [], 300, "€"),
    ("price", "price,intensity", "0.2,300", [], 0.2, "€"),
    ("price", "Day-ahead [EUR/MWh]", -20, [], -0.02, "€"),
    ("price", "Preis (ct/kWh)", 31.5, [], 0.315, "€"),
    ("price", "Unit rate (p/kWh)", 24, [], 0.24, "GBP"),
    ("price", "price", "-$0.05", [], -0.05, "$"),
    ("price", "price", "(0.05)", [], -0.05, "€"),
    ("price", "Price （EUR/MWh）", "50-", [], -0.05, "€"),
    ("price", "price", "0.25 €", [], 0.25, "€"),
    ("price", "price", 80, ["--price-unit", "USD/MWh"], 0.08, "USD"),
    ("price", "price", 0, [], 0, "€"),
])
def test_columns_and_units(grid, kind, name, cell, options, value, currency):
    report = grid.report(kind, hourly(name, *[cell] * 4), *options)
    assert report["co2e_g" if kind == "carbon" else "cost"] == approx(4 * value, abs=1e-9)
    assert (report["factors"]["currency"], report["warnings"]) == (currency, [])


def test_another_currency_is_named(grid):
    report = grid.report("price", hourly("GBP/MWh", 1, 2, 3, 4), "--currency", "€")
    assert "nothing is converted" in report["warnings"][0]


def test_actual_values_beat_forecasts(grid):
    text = hourly("forecast,actual,index", "1,10,low", "2,20,low", "300,,high", "400,,high")
    assert grid.report("carbon", text)["co2e_g"] == approx(730)
    assert grid.report("carbon", text, "--carbon-column", "forecast")["co2e_g"] == approx(703)


def test_one_of_several_zones(grid):
    text = "time,Zone Id,intensity\n" + "".join(
        f"{at(n)},{zone},{value}\n" for n in range(4) for zone, value in (("DE", 400), ("FR", 50)))
    assert "s.csv:3" in (said := grid.refusal("carbon", text)) and "--carbon-zone" in said
    assert grid.report("carbon", text, "--carbon-zone", "fr")["co2e_g"] == approx(200)
    assert "no row with 'PL'" in grid.refusal("carbon", text, "--carbon-zone", "PL")


@pytest.mark.parametrize("day, clocks", [(datetime(2024, 10, 27), [1, 2, 2, 3]),
                                         (datetime(2024, 3, 31), [0, 1, 3, 4])])
def test_the_clocks_change(grid, day, clocks):
    grid.work(4, day - timedelta(hours=1))
    text = "time,intensity\n" + "".join(
        f"{day:%d.%m.%Y} {hour:02}:00,{10 ** n}\n" for n, hour in enumerate(clocks))
    report = grid.report("carbon", text, "--to", at(2.5, day), zone=PARIS)
    assert (report["co2e_g"], report["warnings"]) == (approx(111 + 500), [])


@pytest.mark.parametrize("names, row", [
    ('"MTU (UTC)","Day-ahead Price [EUR/MWh]","Currency","BZN|DE-LU"',
     '"{0:%d.%m.%Y %H:%M} - {1:%d.%m.%Y %H:%M}","{2}","EUR"'),
    ('"MTU (UTC)","Area","Sequence","Day-ahead Price (EUR/MWh)","Intraday Price (EUR/MWh)"',
     '"{0:%d/%m/%Y %H:%M:%S} - {1:%d/%m/%Y %H:%M:%S}","BZN|NL","Without Sequence","{2}",""'),
    ("period,EUR/MWh", "{0:%Y-%m-%dT%H:%MZ}/{1:%Y-%m-%dT%H:%MZ},{2}"),
    ("EUR/MWh;Zeitraum", "{2};{0:%d.%m.%Y %H:%M} \u2013 {1:%H:%M}"),
    ("Date;Hours;EUR/MWh", "{0:%d.%m.%Y;%H:%M}-{1:%H:%M};{2}"),
    ("Datum;bis;von;EUR/MWh", "{0:%d.%m.%Y};{1:%H:%M};{0:%H:%M};{2}"),
    ("Start date,Start time,End date,End time,EUR/MWh", "{0:%F,%H:%M},{1:%F,%H:%M},{2}"),
])
def test_spans_as_exchanges_write_them(grid, names, row):
    """Across midnight. The first row has no value, and the hour after midnight has no row."""
    grid.work(5, DAY - timedelta(hours=3))
    text = names + "\n" + "".join(
        row.format(DAY + timedelta(hours=a), DAY + timedelta(hours=b), value) + "\n"
        for a, b, value in [(-4, -3, "n/e"), (-3, -1, 10), (-1, 0, 200), (1, 2, -4)])
    report = grid.report("price", text)
    assert report["cost"] == approx(2 * 0.01 + 0.2 + 1 - 0.004)
    (warning,) = report["warnings"]
    assert f"(from {at(0)} to {at(1)})" in warning


@pytest.mark.parametrize("day, step_h, spans", [
    ("31.03.2024", 1, ["01:00 - 02:00", "02:00 - 03:00", "03:00 - 04:00"]),
    ("31.03.2024", 1, ["01:00 - 03:00", "03:00 - 04:00"]),
    ("31.03.2024", 1, ["01:00 (CET) - 03:00 (CEST)", "03:00 (CEST) - 04:00"]),
    ("27.10.2024", 1, ["01:00 - 02:00", "02:00 - 03:00", "02:00 - 03:00", "03:00 - 04:00"]),
    ("27.10.2024", 0.5, ["01:00 - 01:30", "01:30 - 02:00", "02:00 - 02:30", "02:30 - 02:00",
                         "02:00 - 02:30", "02:30 - 03:00", "03:00 - 03:30"]),
    ("27.10.2024", 1, ["01:00 - 02:00 (CEST)", "02:00 (CEST) - 02:00 (CET)",
                       "02:00 (CET) - 03:00"]),
])
def test_central_european_ranges_when_the_clocks_change(grid, day, step_h, spans):
    """Read in New York. In March, a row for the hour that did not exist has no value."""
    spring = day == "31.03.2024"
    values = ["" if spring and span < "03" and span > "02" else 2 ** n
              for n, span in enumerate(spans)]
    held = [value for value in values if value]
    grid.work(len(held) * step_h, datetime(2024, 3, 31) if spring else datetime(2024, 10, 26, 23))
    text = "MTU (CET/CEST),Price [EUR/MWh]\n" + "".join(
        f"{day} {span.replace('- ', f'- {day} ')},{value}\n" for span, value in zip(spans, values))
    report = grid.report("price", text, zone="EST5EDT")
    assert (report["cost"], report["warnings"]) == (approx(sum(held) * step_h / 1000), [])


def test_a_spreadsheets_day_numbers_are_dates(grid):
    text = "time,intensity\n45371,100\n45371.125,500\n"
    assert grid.report("carbon", text)["co2e_g"] == approx(3 * 100 + 500)


def test_an_offset_is_no_range(grid):
    text = "time,intensity\n" + "".join(f"2024-03-19 {19 + n}:00-05:00,{n}0\n" for n in range(4))
    assert grid.report("carbon", text)["co2e_g"] == approx(60)


def test_a_zone_in_the_header_that_is_not_the_local_one_is_named(grid):
    text = "Time (CET),intensity\n" + "".join(f"2024-03-20 0{n}:00,{n}0\n" for n in range(6))
    report = grid.report("carbon", text, zone=PARIS)
    assert (report["co2e_g"], report["warnings"]) == (approx(100), [])
    assert "read as UTC" in grid.report("carbon", text)["warnings"][0]


def test_the_time_at_which_a_row_was_made_is_not_its_time(grid):
    text = "created_time,period,intensity\n" + "".join(
        f"{at(n - 2)},{at(n)},{n}0\n" for n in range(6))
    assert grid.report("carbon", text)["co2e_g"] == approx(60)


def test_a_file_as_a_spreadsheet_saves_it(grid):
    rows = [f"20.03.2024;{n:02}:00;{value}" for n, value in
            [(2, "30,5"), (0, "10,25"), (3, "40"), (1, "20"), (1, "20")]]
    text = "\r\n".join(["Netzdaten;;", ";;", "DATUM;UHRZEIT;CO2 (G/KWH)", *rows, "Summe;;100,75"])
    report = grid.report("carbon", "\ufeff" + text)
    assert (report["co2e_g"], report["warnings"]) == (approx(100.75), [])


@pytest.mark.parametrize("kind, text, cause", [
    ("carbon", hourly("intensity", 10, 20) + f"{at(1)},30\n", "s.csv:4: .* on line 3"),
    ("carbon", hourly("intensity", 10, -5), "s.csv:3: .*no grid"),
    ("carbon", hourly("intensity", 10, 99999), "s.csv:3: .*no grid"),
    ("carbon", hourly("intensity", 0.3, 0.4), "--carbon-unit"),
    ("carbon", hourly("moer", 900, 950), "--carbon-unit"),
    ("carbon", hourly("co2_per_mwh", 900, 950), "--carbon-unit"),
    ("carbon", hourly("DE,FR", "400,50", "410,55"), "--carbon-column"),
    ("carbon", hourly("price", 30, 40), "no column of carbon"),
    ("carbon", hourly("intensity", 10), "only one time"),
    ("carbon", "time,intensity\n0,100\n3600,200\n", "no date"),
    ("carbon", "time,intensity\n01/02/2024 00:00,9\n01/02/2024 01:00,8\n", "--date-order"),
    ("carbon", f"period_end,value\n{at(1)},100\n{at(2)},200\n", "when values end"),
    ("carbon", "Datum;Zeit bis;CO2\n20.03.2024;01:00;9\n20.03.2024;02:00;8\n", "when values end"),
    ("carbon", "date,hour,co2\n2024-03-20,1,9\n2024-03-20,2,8\n", "s.csv:3: .*time of day"),
    ("price", f"time,price\n{at(0)} - {at(2)},1\n{at(1)} - {at(3)},2\n", "s.csv:2: .*line 3"),
    ("price", f"time,price\n{at(2)} - {at(0)},1\n", "s.csv:2: .*not after"),
    ("price", hourly("price", 80, 95), "--price-unit"),
    ("price", hourly("price", "20 ct", "0.2 EUR"), "s.csv:3: .*another unit"),
    ("price", hourly("price", "0.2", "20 ct"), "s.csv:3: .*another unit"),
    ("price", f"from,to,price\n{at(0)},{at(2)},1\n{at(1)},{at(3)},2\n", "s.csv:2: .*line 3"),
])
def test_what_is_ambiguous_is_refused(grid, kind, text, cause):
    assert re.search(cause, grid.refusal(kind, text))


def test_a_log_without_dates_is_refused(grid, jobwatt):
    (jobwatt.folder / "log.csv").write_text("time_s,cpu_w\n0,100\n60,100\n")
    assert "no dates" in grid.refusal("carbon", hourly("intensity", 10, 20))


@needs("carbon")
def test_electricity_maps_export(grid, jobwatt):
    grid.work(31 * 24, datetime(2024, 1, 1))
    report = jobwatt.report("log.csv", "--carbon-file",
                            DATA / "carbon/electricitymaps-DE-2024-01.csv", env={"TZ": PARIS})
    assert (report["co2e_g"] / (31 * 24), report["warnings"]) == (approx(369.118, abs=1e-3), [])


@needs("carbon")
def test_half_hourly_forecast(grid, jobwatt):
    path = DATA / "carbon/uk-half-hourly.csv"
    with open(path) as file:
        values = [float(row["intensity"]) for row in csv.DictReader(file)]
    grid.work(48, datetime(2023, 5, 4, 12, 30))
    report = jobwatt.report("log.csv", "--carbon-file", path)
    assert (report["co2e_g"], report["warnings"]) == (approx(sum(values) / 2), [])


def around_now(value):
    now = int(time.time())
    return "time,value\n" + "".join(f"{now + 3600 * n},{value}\n" for n in range(-2, 3))


def intensity(report):
    return report["co2e_g"] / report["facility_energy_j"] * 3.6e6


@pytest.fixture
def run(jobwatt, node):
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=100_000_000)
    (jobwatt.folder / "s.csv").write_text(around_now(100))
    return lambda *options, command=("sleep", 0.1), **env: jobwatt.measure(
        node, "--whole-node", "--exclude", "nvml", "--name", "app", *options, "--", *command,
        env=env)


def test_a_bad_file_is_refused_before_the_command_starts(jobwatt):
    (jobwatt.folder / "s.csv").write_text(hourly("price", 80, 95))
    for path, cause in ("s.csv", "--price-unit"), ("absent", "cannot read"), (".", "plain file"):
        done = jobwatt("run", "--price-file", path, "--", "touch", "ran")
        assert done.returncode == 2 and cause in done.stderr and done.stderr.count("\n") == 1
    assert not (jobwatt.folder / "ran").exists() and not jobwatt.results.exists()


def test_later_reports_agree_with_the_run(run, jobwatt):
    run("--carbon-file", "s.csv", "--run-id", 1, "--format", "json")
    first = json.loads((jobwatt.results / "app/1/report.json").read_text())
    assert intensity(first) == approx(100)
    series, home = jobwatt.folder / "s.csv", jobwatt.folder
    jobwatt.folder = home / "elsewhere"
    jobwatt.folder.mkdir()
    assert jobwatt.report(jobwatt.results) == first
    series.write_text(around_now(700))
    assert intensity(jobwatt.report(jobwatt.results, "--carbon-file", series)) == approx(700)
    for change in ("has changed", "is gone"):
        later = jobwatt.report(jobwatt.results, env={"JOBWATT_CARBON_FILE": str(series)})
        assert later["co2e_g"] == first["co2e_g"]
        assert any(f"{series} {change}" in warning for warning in later["warnings"])
        series.unlink(missing_ok=True)
    (jobwatt.results / "app/1/carbon.series").write_text("jobwatt series 1\ntorn")
    later = jobwatt.report(jobwatt.results)
    assert intensity(later) == approx(472.94) and "gone or spoilt" in " ".join(later["warnings"])


def test_a_file_that_grows_during_the_run_is_read_at_its_end(run, jobwatt):
    (jobwatt.folder / "s.csv").rename(jobwatt.folder / "next.csv")
    (jobwatt.folder / "s.csv").write_text(hourly("value", 5, 6))
    report = run("--carbon-file", "s.csv", command=("mv", "next.csv", "s.csv"))
    assert intensity(report) == approx(100) and "outside" not in report["text"]


def test_all_runs_keep_their_own_series(run, jobwatt):
    first = run("--carbon-file", "s.csv", "--run-id", 1)
    (jobwatt.folder / "s.csv").write_text(around_now(700))
    second = run("--carbon-file", "s.csv", "--run-id", 2)
    grams = (first["facility_energy_j"] * 100 + second["facility_energy_j"] * 700) / 3.6e6
    assert second["all_runs"]["co2e_g"] == approx(grams)
    (jobwatt.results / "app/.totals").unlink()
    assert jobwatt.report()["all_runs"]["co2e_g"] == approx(grams)


def test_a_fixed_value_from_a_higher_place_replaces_the_series(run, jobwatt):
    assert intensity(run("--carbon-intensity", 300, JOBWATT_CARBON_FILE="s.csv")) == approx(300)
    assert intensity(run("--carbon-file", "s.csv", JOBWATT_CARBON_INTENSITY="300")) == approx(100)
    assert jobwatt.report()["factors"]["carbon_series"]["fallback"] == 300
    assert intensity(jobwatt.report("--carbon-file", "none")) == approx(300)
    assert intensity(jobwatt.report("--carbon-intensity", 50)) == approx(50)
    assert intensity(jobwatt.report(env={"JOBWATT_COUNTRY": "FR"})) == approx(100)


def test_how_one_file_is_read_does_not_pass_to_another(run, jobwatt):
    report = run("--carbon-file", "s.csv", "--carbon-unit", "lbs/MWh")
    assert intensity(report) == approx(45.359237)
    (jobwatt.folder / "t.csv").write_text(around_now(100))
    assert intensity(jobwatt.report("--carbon-file", "t.csv")) == approx(100)
