"""`jobwatt calibrate` and `--model`, on a node that draws 300 W + 1.2 x its components."""

import csv
import random
import re

import pytest
from pytest import approx

from captures import DATA, needs
from recordings import write_run

START = 1710928800  # 2024-03-20T10:00:00Z
LEVELS = [200, 900, 500, 1500, 200, 1200, 700, 1800, 300, 1000]  # a minute each
MODEL = "jobwatt_model = 1\nconstant_w = 300\nslope = 1.2\ncomponents = cpu gpu\nerror_pct = 1.5\n"


def load(seconds):
    return LEVELS[int(min(max(seconds, 0), 599) // 60)]


def wall(seconds):
    return 300 + 1.2 * load(seconds)


def write_log(path, names, values, period=1.0, seconds=600, start=START):
    """A row for which `values` gives None is left out."""
    rows = [(n * period, values(n * period)) for n in range(int(seconds / period) + 1)]
    path.write_text(f"time,{names}\n" + "".join(
        f"{start + at},{','.join(map(str, row))}\n" for at, row in rows if row is not None))
    return path


def text_of(output):
    return " ".join(output.split())


class Bench:
    def __init__(self, jobwatt):
        self.jobwatt = jobwatt
        self.model = jobwatt.folder / "node.model"
        self.parts(load)
        self.meter(wall)

    def parts(self, watts, **options):
        write_log(self.jobwatt.folder / "parts.csv", "cpu_w,gpu_w",
                  lambda t: None if watts(t) is None else (100, watts(t) - 100),
                  **{"period": 0.5, **options})

    def meter(self, watts, **options):
        write_log(self.jobwatt.folder / "meter.csv", "wall_w",
                  lambda t: None if watts(t) is None else (watts(t),), **options)

    def fit(self, *options, path="parts.csv", meter=("--meter", "meter.csv")):
        done = self.jobwatt("calibrate", path, *meter, "-o", self.model, *options)
        assert done.returncode == 0, done.stderr
        self.said = text_of(done.stdout)
        self.keys = dict(re.findall(r"^(\w+) = (.*)$", self.model.read_text(), re.MULTILINE))
        return float(self.keys["constant_w"]), float(self.keys["slope"])

    def refusal(self, *options, status=1):
        done = self.jobwatt("calibrate", "parts.csv", "--meter", "meter.csv", "-o", self.model,
                            *options)
        assert (done.returncode, done.stderr.count("\n")) == (status, 1), done.stderr
        assert not self.model.exists()
        return done.stderr


@pytest.fixture
def bench(jobwatt):
    return Bench(jobwatt)


TRUTH = (approx(300, abs=6), approx(1.2, abs=0.008))


@needs("power")
@pytest.mark.parametrize("name", ["idle", "mg", "lu", "ep"])
def test_a_published_phase_is_predicted_from_the_others(bench, jobwatt, name):
    node = DATA / "power/v100-node"
    with open(node / "published.csv") as file:
        phase = next(row for row in csv.DictReader(file) if row["phase"] == name)
    bench.fit("--exclude", f"{phase['start']},{phase['end']}", path=node / "components.csv",
              meter=("--meter", node / "wall.csv"))
    report = jobwatt.report(node / "components.csv", "--model", bench.model,
                            "--from", phase["start"], "--to", phase["end"])
    error_pct = 100 * abs(report["wall_energy_j"] / 3.6e6 / float(phase["wall_kwh"]) - 1)
    assert error_pct < 3 and error_pct < report["wall_error_pct"]


@pytest.mark.parametrize("period", [0.2, 1, 5])
def test_the_line_is_found_at_any_rate_and_through_noise(bench, period):
    noise = random.Random(1)
    bench.meter(lambda t: wall(t) * noise.uniform(0.99, 1.01), period=period)
    assert bench.fit() == (approx(300, abs=12), approx(1.2, abs=0.015))
    assert (bench.keys["components"], bench.keys["gpus"]) == ("cpu gpu", "1")
    assert 0 < float(bench.keys["error_pct"]) < 3 and "Warning" not in bench.said


@pytest.mark.parametrize("lag, word", [(4, "behind"), (-45, "ahead of"), (100, "behind")])
def test_lag_is_found(bench, lag, word):
    bench.meter(wall, start=START + lag)
    assert bench.fit() == TRUTH
    found = float(re.search(rf"meter is ([\d.]+) s {word}", bench.said)[1])
    assert found == approx(abs(lag), abs=1)


@pytest.mark.parametrize("lag", [0, 6])
@pytest.mark.parametrize("rising", [
    lambda t: 200 + 200 * min(t // 100, 5),
    lambda t: [200, 500, 1000, 1300, 1700, 1750][int(min(t // 100, 5))],
], ids=["even stairs", "uneven stairs"])
def test_a_curve_under_a_staircase_is_not_taken_for_lag(bench, rising, lag):
    """Shifted by a whole stair, the logs overlap less, and the rest of the curve is straighter."""
    bench.parts(rising, period=1)
    bench.meter(lambda t: 200 + rising(t) + rising(t) ** 2 / 4000, start=START + lag)
    assert bench.fit() == approx(bench.fit("--meter-lag", lag), rel=0.02)


def test_a_curve_under_a_ramp_is_not_taken_for_lag(bench):
    bench.parts(lambda t: 200 + 2 * t, period=1)
    bench.meter(lambda t: 400 + 2 * t + (200 + 2 * t) ** 2 / 4000)
    bench.fit()
    assert "Lag" not in bench.said


def test_a_clock_an_hour_off_is_refused_and_can_be_given(bench):
    bench.meter(wall, start=START + 3600)
    said = bench.refusal()
    assert "do not overlap" in said and "2024-03-20T10:10:00" in said and "T11:00:00" in said
    assert bench.fit("--meter-lag", 3600) == TRUTH


def test_a_load_that_repeats_quickly_is_neither_averaged_away_nor_shifted(bench):
    def square(t):
        return 1000 if t % 10 < 5 else 200
    bench.parts(square, period=1)
    bench.meter(lambda t: 300 + 1.2 * square(t))
    assert bench.fit() == TRUTH and "Lag" not in bench.said


def test_gaps_and_dropouts_are_not_bridged(bench):
    bench.parts(lambda t: None if 170 < t < 250 else load(t))
    bench.meter(lambda t: None if 410 < t < 490 else 0 if 70 < t < 100 else wall(t))
    assert bench.fit() == TRUTH


def test_a_brief_stray_is_left_out_and_named(bench):
    bench.meter(lambda t: wall(t) + 3000 * (200 < t < 210))
    assert bench.fit() == TRUTH and "off the line" in bench.said


def test_what_is_left_out_does_not_count(bench):
    bench.meter(lambda t: wall(t) + 200 * (t < 50 or 130 < t < 170 or 310 < t < 350 or t > 550))
    assert bench.fit() != TRUTH
    assert bench.fit("--from", START + 51, "--to", "2024-03-20T10:09:09Z",
                     "--exclude", f"{START + 129},{START + 171}",
                     "--exclude", "2024-03-20T10:05:09Z,2024-03-20T10:05:51Z") == TRUTH


def test_the_error_is_honest_about_a_curve_under_a_repeating_load(bench):
    """Every fifth of the time is alike, so holding out time alone would show no error."""
    def stairs(t):
        return [200, 1000, 1800][int(t % 120 // 40)]
    bench.parts(stairs, period=1)
    bench.meter(lambda t: {200: 600, 1000: 1400, 1800: 2600}[stairs(t)])
    bench.fit()
    assert float(bench.keys["error_pct"]) > 100 * (1600 / 1400 - 1) * 0.9
    assert "fits this node poorly" in bench.said


def test_two_levels_cannot_vouch_for_others(bench):
    bench.parts(lambda t: 200 if t < 300 else 1000, period=1)
    bench.meter(lambda t: 540 if t < 300 else 1500)
    assert bench.fit() == TRUTH and "too few levels" in bench.said


@pytest.mark.parametrize("parts, meter, cause", [
    (lambda t: 500, lambda t: 900, "never varies"),
    (lambda t: 500 + random.Random(t).uniform(-15, 15), wall, "never varies"),
    (load, lambda t: 2000, "does not follow"),
    (load, lambda t: random.Random(t).uniform(1000, 3000), "does not follow"),
    (load, lambda t: wall(t) / 1000, "below the components"),
    (load, lambda t: wall(t) if 58 < t < 63 else None, "overlap too little"),
    (load, lambda t: 0, "no readings above 0 W"),
])
def test_what_allows_no_fit_is_refused(bench, parts, meter, cause):
    bench.parts(parts)
    bench.meter(meter)
    assert cause in bench.refusal()


@pytest.mark.parametrize("options, cause", [
    (["--exclude", "12"], "two times"),
    (["--exclude", f"{START + 9},{START}"], "must come before"),
    (["--from", "soon"], "--from"),
    (["-o", "meter.csv"], "would overwrite"),
])
def test_usage_errors(bench, options, cause):
    assert cause in bench.refusal(*options, status=2)


def test_the_sources_setting_is_not_a_time(bench, jobwatt):
    (jobwatt.folder / "jobwatt.ini").write_text("exclude = rapl\nmodel = node.model\n")
    jobwatt.env["JOBWATT_EXCLUDE"] = "nvml"
    assert bench.fit() == TRUTH


def test_a_meter_with_several_columns(bench, jobwatt):
    write_log(jobwatt.folder / "meter.csv", "outlet1_w,outlet2_w", lambda t: (50, wall(t)))
    assert "--meter-column" in bench.refusal()
    assert bench.fit("--meter-column", "outlet2_w") == TRUTH


def test_the_nodes_own_meter_serves(bench, jobwatt):
    write_log(jobwatt.folder / "both.csv", "cpu_w,gpu_w,bmc_w",
              lambda t: (100, load(t) - 100, wall(t - 3)))
    assert bench.fit(path="both.csv", meter=()) == TRUTH
    assert "--meter" in jobwatt("calibrate", "parts.csv", "-o", "-").stderr


def test_one_host_is_chosen_and_its_rounds_are_joined(bench, jobwatt):
    watts = [100, 400, 250, 600]
    run = write_run(jobwatt, "run", *[
        dict(host=host, round=n, rounds=4, start=100 * n, seconds=60, watts=w + 50 * (host == "a"))
        for host in "ab" for n, w in enumerate(watts)])
    bench.meter(lambda t: 300 + 1.2 * watts[int(t // 100)], seconds=399, start=1700000000)
    assert "--host" in jobwatt("calibrate", run, "--meter", "meter.csv", "-o", "-").stderr
    assert bench.fit("--host", "b", path=run) == TRUTH


@pytest.fixture
def modelled(jobwatt):
    """The report of 100 s of steady watts, under MODEL and any further lines."""
    def report(names, watts, *options, more=""):
        (jobwatt.folder / "m").write_text(MODEL + more)
        path = write_log(jobwatt.folder / "log.csv", names, lambda t: watts, seconds=100)
        return jobwatt.report(path, "--model", "m", *options)
    return report


def test_the_footprint_starts_from_the_wall(modelled, jobwatt):
    report = modelled("cpu_w,gpu_w", (100, 400), "--pue", 1.5, "--carbon-intensity", 360)
    assert (report["energy_j"]["total"], report["wall_energy_j"]) == approx((50000, 90000))
    assert (report["facility_energy_j"], report["co2e_g"]) == approx((135000, 13.5))
    assert (report["wall_error_pct"], report["warnings"]) == (1.5, [])
    text = text_of(jobwatt("report", "log.csv", "--model", "m").stdout)
    assert "Wall energy: ~90.0 kJ" in text and "within 1.5%" in text and "used ~0.025" in text
    assert jobwatt.report("log.csv")["wall_energy_j"] is None


def test_a_node_meter_is_not_counted_twice(modelled):
    report = modelled("cpu_w,gpu_w,bmc_w", (100, 400, 850))
    assert (report["energy_j"]["total"], report["facility_energy_j"]) == approx((85000, 90000))
    assert report["warnings"] == []
    report = modelled("bmc_w", (850,))
    assert (report["wall_energy_j"], report["facility_energy_j"]) == (None, approx(85000))
    assert "not applied" in report["warnings"][0]


def test_overhead_is_added_with_a_warning(modelled):
    report = modelled("cpu_w,gpu_w", (100, 400), "--overhead", 50, "--pue", 2)
    assert report["facility_energy_j"] == approx(2 * 95000) and "overhead" in report["warnings"][0]


@pytest.mark.parametrize("names, watts, more, wall_w, doubt", [
    ("cpu_w", (100,), "", 420, "lacking here (gpu)"),
    ("cpu_w,dram_w,gpu_w", (100, 30, 400), "", 900, "without some of the readings here (dram)"),
    ("cpu_w,gpu_w", (100, 400), "gpus = 8\nleast_w = 2000\nmost_w = 3000", 900, "with 8 GPUs"),
    ("cpu_w,gpu_w", (100, 400), "cpu_modelled = yes", 900, "on modelled CPU power"),
    ("cpu_w,gpu_w", (100, 400), "least_w = 100\nmost_w = 300", 900, "far above"),
    ("cpu_w,gpu_w", (100, 400), "least_w = 900\nmost_w = 1500", 900, "far below"),
    ("cpu_w,gpu_w,bmc_w", (100, 400, 1200), "", 900, "node's own meter saw 120 kJ"),
])
def test_an_unlike_node_is_named(modelled, names, watts, more, wall_w, doubt):
    report = modelled(names, watts, more=more)
    assert report["wall_energy_j"] == approx(100 * wall_w)
    assert len(report["warnings"]) == 1 and doubt in report["warnings"][0]


def test_every_host_and_round_has_its_constant(jobwatt):
    (jobwatt.folder / "m").write_text(MODEL)
    run = write_run(jobwatt, "run", *[dict(host=h, round=n, rounds=2, start=500 * n)
                                      for h in "ab" for n in range(2)], gpu=[(0, 400, 0)])
    report = jobwatt.report(run, "--model", "m")
    assert [host["wall_energy_j"] for host in report["hosts"]] == approx([9000] * 4)
    assert (report["wall_energy_j"], report["facility_energy_j"]) == approx((36000, 36000))


@pytest.mark.parametrize("text, cause", [
    (None, "cannot read"),
    ("time,wall_w\n1,2\n", "not a wall model"),
    (MODEL.replace("= 1\n", "= 2\nnovelty = 1\n"), "later jobwatt"),
    (MODEL.replace("slope = 1.2\n", ""), "lacks slope"),
    (MODEL.replace("1.2", "-1"), "m:3: slope"),
    (MODEL.replace("gpu", "fans"), "m:4: components"),
    (MODEL + "slop = 2\n", "m:6: unknown key"),
])
def test_a_bad_model_is_refused_before_the_command_starts(jobwatt, text, cause):
    if text:
        (jobwatt.folder / "m").write_text(text)
    done = jobwatt("run", "--model", "m", "--", "touch", "ran")
    assert done.returncode == 2 and cause in done.stderr and done.stderr.count("\n") == 1
    assert not (jobwatt.folder / "ran").exists()


def test_a_run_keeps_its_model(jobwatt, node):
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=100_000_000)
    configuration = jobwatt.folder / "home/.config/jobwatt"
    configuration.mkdir(parents=True)
    (configuration / "config.ini").write_text("model = m\nexclude = nvml\n")
    model = configuration / "m"
    model.write_text(MODEL.replace("cpu gpu", "cpu"))
    first = jobwatt.measure(node, "--whole-node", "--", "sleep", 0.2)
    assert first["wall_energy_j"] / first["runtime_s"] == approx(420, rel=1e-3)
    assert "Wall energy: ~" in first["text"] and first["all_runs"]["modelled"]
    model.write_text(MODEL.replace("300", "500"))
    assert jobwatt.report("--model", model)["wall_energy_j"] / first["runtime_s"] == approx(
        620, rel=1e-3)
    assert jobwatt.report("--model", "none")["wall_energy_j"] is None
    for change in ("has changed", "is gone"):
        later = jobwatt.report()
        assert later["facility_energy_j"] == first["wall_energy_j"]
        assert any(f"{model} {change}" in warning for warning in later["warnings"])
        model.unlink(missing_ok=True)
