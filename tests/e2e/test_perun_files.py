"""Reading and writing perun's files."""

import csv
import json
import shutil
import subprocess

import pytest
from pytest import approx

from commands import succeed
from perun_files import (RANGE, app_in, counter, gauge, h5py, make_app, make_host, make_node,
                         make_run, tree_of, write)
from recordings import rounds, write_run

TIMES = [0.0, 1.0, 2.0, 3.0, 4.0]
pytestmark = pytest.mark.usefixtures("needs_hdf5")
both_formats = pytest.mark.parametrize("suffix", ["json", "hdf5"])


def cpu(joules, times=TIMES, start=10 ** 9, **options):
    readings = [0 if j is None else (start + round(j * 1e6)) % RANGE for j in joules]
    return counter("cpu_0_package-0", "cpu", times, readings, **options)


def steady(name="r1", watts=100, **options):
    return make_run(name, [make_host("n1", [cpu([watts * t for t in TIMES])])], **options)


@both_formats
def test_totals_of_peruns_own_files_come_from_their_counters(jobwatt, sample, suffix):
    run = app_in(f"{sample}.hdf5")["r1"]
    truth = {"cpu": 0, "ram": 0}
    for host in (run[number]["vm"] for number in run.names):
        for kind in set(truth) & set(host.names):
            for sensor in (host[kind][name] for name in host[kind].names if name.startswith(kind)):
                readings = sensor.raw("alt_values")
                truth[kind] += int(readings[-1] - readings[0]) / 1e6
    report = jobwatt.report(f"{sample}.{suffix}")
    assert (report["app"], report["run_id"]) == (sample.name, "r1")
    assert report["energy_j"]["cpu"] == approx(truth["cpu"], abs=1e-5)
    assert report["energy_j"]["dram"] == (approx(truth["ram"], abs=1e-5) if truth["ram"] else None)
    assert {region["name"]: region["calls"] for region in report["regions"]} == {
        "regions": {"load": 1, "train": 3}, "mpi_app": {"work": 8}}.get(sample.name, {})


@both_formats
def test_peruns_own_files_go_through_our_writer_unchanged(jobwatt, sample, suffix):
    succeed(jobwatt("report", f"{sample}.{suffix}", "--format", "hdf5", "-o", "again.hdf5"))
    assert tree_of(jobwatt.folder / "again.hdf5") == tree_of(f"{sample}.hdf5")


def test_exports_equal_peruns_own(jobwatt, sample):
    def table(path):
        return [[float(cell) if n in (7, 8) and row[0] else cell for n, cell in enumerate(row)]
                for row in csv.reader(path.open())]

    shutil.copy(f"{sample}.hdf5", jobwatt.folder)
    for format in "text", "json", "csv", "bench":
        succeed(jobwatt("perun", "export", f"{sample.name}.hdf5", format))
    ours, theirs = (lambda end, folder=folder: folder / (sample.name + end)
                    for folder in (jobwatt.folder, sample.parent))
    assert ours("_r1.txt").read_bytes() == theirs("_r1.txt").read_bytes()
    assert json.loads(ours(".json").read_text()) == json.loads(theirs(".json").read_text())
    assert table(ours("_r1.csv")) == [approx(row, rel=1e-7) for row in table(theirs("_r1.csv"))]
    assert json.loads(ours("_r1.json").read_text()) == [
        approx(entry, rel=1e-5, abs=1e-6) for entry in json.loads(theirs("_r1.json").read_text())]


@both_formats
@pytest.mark.parametrize("sensor, joules, whole", [
    (cpu([0, 100, 200, 300, 400], start=RANGE - 150 * 10 ** 6), 400, True),
    (cpu([0, 100, 200, 300, 400], derived=False), 400, True),
    (cpu([0, 100, None, 300, 400]), 400, True),
    (cpu([0, 100, 200, -999, -899]), 400, False),
    (cpu([0, 100, 100, 300, 400], times=[0.0, 1.0, 1.0, 3.0, 4.0]), 400, True),
], ids=["wrap", "before 0.8", "failed read", "reset", "repeated time"])
def test_peruns_faults_are_undone(jobwatt, suffix, sensor, joules, whole):
    app = make_app(make_run("r1", [make_host("n1", [sensor])]))
    report = jobwatt.report(write(jobwatt.folder / f"app.{suffix}", app))
    assert report["energy_j"]["total"] == approx(joules)
    assert (report["coverage"] == 1, report["runtime_s"]) == (whole, 4)
    assert report["exit_status"] is None


@both_formats
def test_hosts_gpus_regions_and_factors(jobwatt, suffix):
    gpu = [gauge("CUDA:1_POWER", "gpu", TIMES, [300000] * 5, "W", "uint32", 1e-3),
           gauge("CUDA:1_MEM", "gpu", TIMES, [1, 5000, 3, 4, 5], "B", "uint64")]
    hosts = [make_host("n1", [cpu([0, 100, 200, 300, 400])], [0, 1]),
             make_host("n2", [cpu([0, 50, 100, 150, 200]), *gpu], [2])]
    regions = {"step": {"0": [0, 1, 2, 3], "1": [0.5, 1], "2": [1, 2]}}
    run = make_run("r1", hosts, regions, pue="1.5", emissions_factor="360", price_factor="3.6")
    path = write(jobwatt.folder / f"app.{suffix}", make_app(run))
    report = jobwatt.report(path)
    assert report["energy_j"] == dict(total=1800, cpu=600, dram=None, gpu=1200, other=None)
    assert report["basis"]["gpu"] == "integrated"
    assert report["hosts"][1]["gpus"][0]["mem_peak_bytes"] == 5000
    (step,) = report["regions"]
    assert (step["calls"], step["energy_j"]) == (4, approx(200 + 350))
    assert (report["facility_energy_j"], report["co2e_g"], report["cost"]) == approx(
        (2700, 0.27, 0.0027))
    assert jobwatt.report(path, "--pue", 2)["facility_energy_j"] == approx(3600)
    assert jobwatt.report(path, "--from", "2024-05-01T12:00:03Z")["energy_j"]["total"] == 450


def renumbered(node):
    children = {name: renumbered(child) for name, child in node["nodes"][0].items()}
    return {**node, "type": node["type"] - 1, "nodes": [children]}


@both_formats
@pytest.mark.parametrize("count", [1, 3])
def test_files_from_before_0_4(jobwatt, suffix, count):
    names = dict(app_name="old", startime="2023-03-01T10:00:00")
    host = make_host("n1", [cpu([0, 100, 200, 300, 400], derived=False)])
    runs = [make_node(str(n), 3, [host], **names) for n in range(count)]
    top = renumbered(runs[0] if count == 1 else make_node("series", 2, runs, **names))
    report = jobwatt.report(write(jobwatt.folder / f"old.{suffix}", top))
    assert (report["app"], report["energy_j"]["cpu"]) == ("old", 400 * count)


def test_json_without_readings_gives_peruns_totals_and_says_so(jobwatt):
    metrics = dict(energy=dict(type="energy", value=500), runtime=dict(type="runtime", value=5))
    sensor = make_node("cpu_0_package-0", 6, device="cpu", metrics=metrics)
    report = jobwatt.report(write(jobwatt.folder / "a.json",
                                  make_app(make_run("r1", [make_host("n1", [sensor])]))))
    assert report["energy_j"]["cpu"] == approx(500)
    assert any("no readings" in warning for warning in report["warnings"])


@both_formats
def test_the_latest_run_is_read_unless_one_is_named(jobwatt, suffix):
    path = write(jobwatt.folder / f"app.{suffix}", make_app(
        steady("a", 150, started="2024-06-01T00:00:00"), steady("b", 100)))
    latest = jobwatt.report(path)
    assert (latest["run_id"], latest["energy_j"]["total"]) == ("a", 600)
    assert "2 runs" in latest["warnings"][0]
    assert jobwatt.report(path, "--run-id", "b")["energy_j"]["total"] == 400
    assert "it has a, b" in jobwatt("report", path, "--run-id", "c").stderr


def test_compare_takes_them(jobwatt):
    before = write(jobwatt.folder / "a.hdf5", make_app(steady(watts=100)))
    after = write(jobwatt.folder / "b.json", make_app(steady(watts=150)))
    assert "energy rose by 50%" in jobwatt("compare", before, after, "--threshold", 10).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_as_an_editor_saves_it(jobwatt, encoding):
    text = json.dumps(make_app(steady()), indent=4, sort_keys=True).replace("\n", "\r\n")
    (jobwatt.folder / "app.txt").write_bytes(text.encode(encoding))
    assert jobwatt.report("app.txt")["energy_j"]["total"] == 400


def test_bad_files_get_one_line(jobwatt):
    for suffix in "json", "hdf5":
        whole = write(jobwatt.folder / f"cut.{suffix}", make_app(steady()))
        whole.write_bytes(whole.read_bytes()[:-200])
    with h5py.File(jobwatt.folder / "foreign.h5", "w") as file:
        file["x"] = [1, 2]
    with h5py.File(jobwatt.folder / "circle.h5", "w") as file:
        circle = file.create_group("a")
        circle["b"] = circle
    uneven = make_run("r1", [make_host("n1", [cpu([0, 100])])])
    write(jobwatt.folder / "uneven.json", make_app(uneven))
    for name, cause in [("cut.json", "not valid JSON"), ("cut.hdf5", "truncated"),
                        ("foreign.h5", "perun's tree"), ("circle.h5", "too large"),
                        ("uneven.json", "as many values")]:
        done = jobwatt("report", name)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert name in done.stderr and cause in done.stderr


def test_a_recording_becomes_peruns_tree(jobwatt):
    run = write_run(jobwatt, "run", *rounds(10, 20, gpu=[(0, 300, 1000)], rank=[(0, 0), (1, 0)],
                                            region=[(2, 4, "a/b"), (5, 9, "a/b")]))
    succeed(jobwatt("report", run, "--format", "hdf5", "-o", "out.hdf5", "--pue", 1.5,
                    "--overhead", 20, "--carbon-intensity", 360, "--price", 3.6))
    app = app_in(jobwatt.folder / "out.hdf5")
    first, host = app["1"]["0"], app["1"]["0"]["n1"]
    assert (host.RUNTIME, host.CPU_ENERGY, host.GPU_ENERGY, host.GPU_MEM) == (10, 1000, 3000, 1000)
    assert (host.ENERGY, host.POWER, host.attrs["mpi_ranks"]) == (4200, 420, "[0, 1]")
    assert (first.ENERGY, first.POWER) == (6300, 420)
    assert (first.CO2, first.MONEY) == approx((0.63, 0.0063))
    assert [app.ENERGY[key] for key in ("sum", "mean", "std")] == [18900, 9450, 3150]
    sensor = host["cpu"]["cpu_0_package-0"]
    assert sensor.raw("timesteps").tolist() == list(range(11))
    assert sensor.raw("values").tolist() == [100] * 11
    assert first.region("a_b", "N_RUNS")["mean"] == 2
    assert first.region("a_b", "RUNTIME")["mean"] == 3
    assert first.region("a_b", "POWER")["mean"] == 400
    assert first.region("a_b", "ENERGY")["sum"] == 2400

    ours, again = jobwatt.report(run), jobwatt.report("out.hdf5")
    for key in "energy_j", "basis", "runtime_s", "exit_status":
        assert again[key] == ours[key]
    assert [(r["name"], r["calls"], r["energy_j"]) for r in again["regions"]] == [("a/b", 4, 4800)]
    assert again["facility_energy_j"] == approx(18900)


def test_an_eight_hour_run_is_exact(jobwatt):
    run = write_run(jobwatt, "run", dict(seconds=28800, watts=200))
    piped = subprocess.run([jobwatt.program, "report", run, "--format", "hdf5"], env=jobwatt.env,
                           stdout=subprocess.PIPE, check=True)
    (jobwatt.folder / "out.hdf5").write_bytes(piped.stdout)
    assert app_in(jobwatt.folder / "out.hdf5").ENERGY["sum"] == 5760000
    assert jobwatt.report("out.hdf5")["energy_j"]["total"] == 5760000


def test_a_file_with_other_runs_is_not_replaced(jobwatt):
    path = write(jobwatt.folder / "app.hdf5", make_app(steady("a"), steady("b")))
    before = path.read_bytes()
    write(jobwatt.folder / "app.json", make_app(steady("a")))
    done = jobwatt("perun", "export", "app.json", "hdf5")
    assert done.returncode == 1 and "run b would be lost" in done.stderr
    assert path.read_bytes() == before


def test_names_stay_text_in_a_spreadsheet(jobwatt):
    host = make_host('=cmd|"x",1', [cpu([0, 100, 200, 300, 400])])
    path = write(jobwatt.folder / "app.json", make_app(make_run("r1", [host])))
    succeed(jobwatt("perun", "export", path, "csv"))
    rows = list(csv.DictReader((jobwatt.folder / "app_r1.csv").open()))
    assert [row["hostname"] for row in rows] == ["'" + '=cmd|"x",1'] * 5


def test_pickle_is_refused_with_a_pointer_to_json(jobwatt):
    for words in ["export", "a.hdf5", "pickle"], ["export", "a.pkl", "text"], [
            "monitor", "-f", "pickle", "-b", "true"]:
        done = jobwatt("perun", *words)
        assert done.returncode == 2 and "pickle" in done.stderr and "json" in done.stderr


def test_a_flag_overrules_a_configured_pickle(jobwatt):
    (jobwatt.folder / ".perun.ini").write_text("[output]\nformat = pickle\n")
    assert jobwatt("perun", "monitor", "-b", "true").returncode == 2
    assert "format = pickle" in succeed(jobwatt("perun", "showconf", "")).stdout
    succeed(jobwatt("perun", "monitor", "-f", "json", "-b", "true"))
    assert (jobwatt.folder / "perun_results/true.json").exists()


def test_runs_are_appended_to_the_applications_file(jobwatt, node):
    meter = node.rapl("0", "package-0", start=0)
    for name, total in ("a", 10), ("b", 40):
        jobwatt.measure(node, "--format", "hdf5", "--name", "app", "--run-id", name, "--", "sh",
                        "-c", f"sleep 0.1; {node.put(meter, total * 10 ** 6)}")
    app = app_in(jobwatt.results / "app.hdf5")
    assert [app[name].ENERGY["sum"] for name in app.names] == [10, 30] and app.ENERGY["sum"] == 40
    assert app_in(jobwatt.results / "app/b/report.hdf5").names == ["b"]
    assert jobwatt.report(jobwatt.results)["run_id"] == "b"


def test_naming_a_file_with_other_runs_loses_none(jobwatt):
    def convert(folder, **recording):
        run = write_run(jobwatt, folder, recording)
        return succeed(jobwatt("report", run, "--format", "hdf5", "-o", "out.hdf5")).stderr

    def energy(name):
        return app_in(jobwatt.folder / name).ENERGY["sum"]

    assert convert("a") == convert("a") == ""
    assert "run 2 is added" in convert("b", id=2, watts=200)
    assert "out.hdf5.~1~" in convert("c", app="other", watts=400)
    assert "out.hdf5.~2~" in convert("d", app="other", watts=800, start=500)
    assert list(map(energy, ["out.hdf5.~1~", "out.hdf5.~2~", "out.hdf5"])) == [3000, 4000, 8000]
    done = jobwatt("report", "a", "--format", "json", "-o", "out.hdf5")
    assert done.returncode == 2 and "would overwrite measurements" in done.stderr


def test_a_copied_tree_does_not_pretend_to_other_factors(jobwatt):
    path = write(jobwatt.folder / "app.json", make_app(steady(pue="1.2")))
    words = "report", path, "--format", "hdf5", "-o", "out.hdf5"
    assert succeed(jobwatt(*words)).stderr == ""
    for more in ["--pue", 2], ["--from", "2024-05-01T12:00:03Z"]:
        assert "copied as it stands" in succeed(jobwatt(*words, *more)).stderr


def test_each_round_has_the_intensity_and_price_of_its_time(jobwatt):
    run = write_run(jobwatt, "run", *rounds(100, 100, watts=360))
    for name, first, second in ("carbon", 100, 900), ("price", 0.5, -0.1):
        (jobwatt.folder / name).write_text(f"start,end,value\n1700000000,1700001000,{first}\n"
                                           f"1700001000,1700002000,{second}\n")
    succeed(jobwatt("report", run, "--carbon-file", "carbon", "--price-file", "price", "--pue", 2,
                    "--format", "hdf5", "-o", "out.hdf5"))
    found = app_in(jobwatt.folder / "out.hdf5")["1"]
    assert [found[number].CO2 for number in "01"] == approx([2, 18])
    assert [found[number].MONEY for number in "01"] == approx([0.01, -0.002])
    again = jobwatt.report("out.hdf5")
    assert (again["co2e_g"], again["cost"]) == approx((20, 0.008))


def test_a_wall_model_is_kept_beside_the_measured_energy(jobwatt):
    run = write_run(jobwatt, "run", {})
    (jobwatt.folder / "m").write_text("jobwatt_model=1\nconstant_w=250\nslope=1.1\ncomponents=cpu")
    done = succeed(jobwatt("report", run, "--model", "m", "--format", "hdf5", "-o", "out.hdf5"))
    assert "without the wall model" in done.stderr
    host = app_in(jobwatt.folder / "out.hdf5")["1"]["0"]["n1"]
    assert (host.ENERGY, float(host.attrs["jobwatt_wall_energy_j"])) == approx((1000, 3600))
    assert jobwatt.report("out.hdf5", "--model", "m")["wall_energy_j"] == approx(3600)
