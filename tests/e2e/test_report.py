"""Reports in each format, of whole runs, parts of them, several hosts and damaged recordings."""

import os
import shutil
from datetime import datetime

import pytest
from pytest import approx

from commands import assert_fails
from node import Node, full_node
from report_fixtures import assert_plain, rows_of


def record(jobwatt, *flags, watts=200, host="n1", run_id="1", command="sleep 0.05"):
    """A run on a node whose one meter always reads so many watts. Returns its recording."""
    node = Node(jobwatt.folder / f"node-{watts}")
    if watts:
        node.hwmon(0, "power_meter", power1_average=watts * 1_000_000)
    jobwatt("run", *node.flags, "--no-model", "--period", "0.01", "--name", "app", "--host", host,
            "--run-id", run_id, *flags, "--", "sh", "-c", command)
    return jobwatt.results / "app" / run_id / f"{host}.jwr"


def measure_full(jobwatt, *arguments):
    node, env = full_node(jobwatt.folder / "node", jobwatt.build)
    return jobwatt.measure(node, *arguments, "--", "sleep", "0.2", env=env)


def assert_types(found, **types):
    assert {key: type(found[key]) for key in types} == types


def test_json_has_the_documented_keys(jobwatt):
    report = measure_full(jobwatt, "--run-id", "4711")
    assert_types(report, schema=int, app=str, run_id=str, complete=bool, exit_status=int,
                 runtime_s=float, coverage=float, own_energy_j=float, wall_energy_j=type(None),
                 facility_energy_j=float, co2e_g=float, cost=float, regions=list, advice=list,
                 warnings=list)
    assert_types(report["energy_j"], total=float, cpu=float, dram=float, gpu=float, other=float)
    assert report["schema"] == 1
    assert report["basis"] == dict(cpu="counter", dram="counter", gpu="counter", other="integrated")
    [host] = report["hosts"]
    assert_types(host, name=str, round=int, runtime_s=float, energy_j=dict, nics=list)
    assert len(host["gpus"]) == 2
    assert_types(host["gpus"][0], uuid=str, energy_j=float, util_pct=float, mem_peak_bytes=int)
    assert host["gpus"][0]["temp_max_c"] == 71


def test_csv_agrees_with_json(jobwatt):
    report = measure_full(jobwatt, "--pue", "1.5")
    rows, [host] = rows_of(jobwatt), report["hosts"]
    assert [row["scope"] for row in rows] == ["run", "host", "gpu", "gpu"]
    for row, item in zip(rows, [report, host, *host["gpus"]]):
        if isinstance(item["energy_j"], dict):
            item = {**item, **{f"{part}_energy_j": j for part, j in item["energy_j"].items()},
                    "energy_j": item["energy_j"]["total"]}
        numbers = {key: item[key] for key in row if type(item.get(key)) in (int, float)}
        assert {"energy_j", "power_w", "mem_peak_bytes"} <= set(numbers)
        assert {key: float(row[key]) for key in numbers} == numbers


def test_what_was_not_measured_is_not_zero(jobwatt):
    record(jobwatt, watts=None)
    report, row = jobwatt.report(), rows_of(jobwatt)[0]
    assert {*report["energy_j"].values(), report["co2e_g"], report["cost"]} == {None}
    assert {row["energy_j"], row["co2e_g"], row["cost"]} == {""}
    assert "no energy figure" in jobwatt("report").stdout


def test_printed_saved_and_later_text_are_one(jobwatt):
    text = measure_full(jobwatt, "--run-id", "1", "--pue", "1.5", "--country", "FR")["text"]
    assert_plain(text)
    saved = (jobwatt.results / "sleep/1/report.txt").read_text(encoding="utf-8")
    assert text == "\n" + saved and jobwatt("report").stdout == saved


@pytest.mark.parametrize("name, shown", [
    *((name, name) for name in ["../../up", "..", ".", "a/b", "a,\"b\";'c' \\", "%s%n", "-rf",
                                "x.jwr", "w" * 200, "能" * 66, "=1+1", "@SUM(A1)"]),
    ("a\x1b[31m\r\nb", "a?[31m??b"), (os.fsdecode(b"caf\xe9\x9b"), "caf??")],
    ids=lambda name: ascii(name[:8]))
def test_odd_names_stay_text_inside_the_results(jobwatt, name, shown):
    done = jobwatt("run", "--out", "a/b/out", "--name", name, "--run-id", name, "--host", name,
                   "--", "true", name)
    assert done.returncode == 0
    assert_plain(done.stderr)
    files = [path.relative_to(jobwatt.folder).parts for path in jobwatt.folder.rglob("*")
             if path.is_file() and path.name != ".totals"]
    assert [(parts[:3], len(parts)) for parts in files] == [(("a", "b", "out"), 6)] * 2
    report, row = jobwatt.report("a/b/out"), rows_of(jobwatt, "a/b/out")[1]
    assert {report["app"], report["run_id"], report["hosts"][0]["name"]} == {shown}
    assert report["all_runs"]["runs"] == 1
    assert {row["app"], row["run_id"], row["host"]} == {"'" * (shown[0] in "=@-") + shown}


@pytest.mark.parametrize("seconds, watts, kwh", [
    (3600, 1000, "3.000 kWh"), (36_000_000, 1500, "45000 kWh"), (0.036, 0.001, "0.00000000003")])
def test_huge_and_tiny_figures(jobwatt, seconds, watts, kwh):
    lines = [f"{1.7e9 + seconds * n / 4:.3f},{watts},{watts},{watts}\n" for n in range(5)]
    (jobwatt.folder / "log.csv").write_text("time,cpu_w,dram_w,gpu_w\n" + "".join(lines))
    text = jobwatt("report", "log.csv", "--host", "h" * 200, "--price", "1e9").stdout
    assert_plain(text)
    assert f"used {kwh}" in text


def unix_time(text):
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()


def test_adjoining_windows_add_up(jobwatt):
    whole = measure_full(jobwatt, "--period", "0.03")
    first, second = (f"{unix_time(whole['start']) + s:.6f}" for s in (0.05, 0.15))
    parts = [jobwatt.report("--to", first), jobwatt.report("--from", first, "--to", second),
             jobwatt.report("--from", second)]
    assert parts[1]["runtime_s"] == approx(0.1, abs=1e-5)
    assert sum(part["runtime_s"] for part in parts) == approx(whole["runtime_s"])
    for key in "cpu", "dram", "gpu":
        assert sum(part["energy_j"][key] for part in parts) == approx(whole["energy_j"][key])
    assert "This part of the run" in jobwatt("report", "--to", first).stdout


def test_a_window_around_or_beside_the_run(jobwatt):
    record(jobwatt)
    assert jobwatt.report("--from", "2001-01-01", "--to", "2200-01-01T00:00Z") == jobwatt.report()
    assert_fails(jobwatt("report", "--to", "2001-01-01"), "the readings go from")
    assert_fails(jobwatt("report", "--from", "2200-01-01"), "the readings go from")


def test_a_run_keeps_its_factors_until_others_are_given(jobwatt):
    record(jobwatt, "--pue", "1.5", "--carbon-intensity", "400", "--price", "0.3")
    (jobwatt.folder / "jobwatt.ini").write_text("pue = 3\ncountry = FR")
    for flags, pue, grams, price in [
            ("", 1.5, 400, 0.3), ("--pue 2", 2, 400, 0.3),
            ("--carbon-intensity 50 --price 1", 1.5, 50, 1), ("", 1.5, 400, 0.3)]:
        report = jobwatt.report(*flags.split())
        kwh = pue * 200 * report["runtime_s"] / 3.6e6
        assert (report["co2e_g"], report["cost"]) == approx((kwh * grams, kwh * price), rel=1e-4)


def test_the_latest_run_is_the_one_that_started_last(jobwatt):
    older = record(jobwatt, run_id="9")
    record(jobwatt, run_id="10")
    record(jobwatt, "--name", "another", run_id="2")
    os.utime(older, (4e9, 4e9))
    for path, run_id in [(".", "2"), ("jobwatt_results/app/", "10"), (older.parent, "9"),
                         (older, "9")]:
        assert jobwatt.report(path)["run_id"] == run_id


def test_nothing_to_report(jobwatt):
    assert_fails(jobwatt("report"), "jobwatt_results")
    assert_fails(jobwatt("report", "."), "no run")


def test_output_to_a_file(jobwatt):
    recording = record(jobwatt)
    assert jobwatt("report", "-o", "copy.txt").stdout == ""
    assert (jobwatt.folder / "copy.txt").read_text(encoding="utf-8") == jobwatt("report").stdout
    assert_fails(jobwatt("report", "-o", "nowhere/copy.txt"), "nowhere/copy.txt")
    assert_fails(jobwatt("report", "-o", "/dev/full"), "No space")
    assert_fails(jobwatt("report", "-o", recording), "overwrite", status=2)
    assert jobwatt.report()["complete"]


@pytest.mark.parametrize("spoil, warning", [
    (lambda data: data[:-300], "incomplete"),
    (lambda data: data[:-300] + bytes([data[-300] ^ 1]) + data[-299:], "damaged|incomplete"),
    (lambda data: data[:-300] + bytes(300), "damaged")], ids=["cut", "bit", "zeros"])
def test_a_spoilt_end_leaves_the_rest(jobwatt, spoil, warning):
    recording = record(jobwatt, "--period", "0.001", command="sleep 0.3")
    whole_s = jobwatt.report()["runtime_s"]
    recording.write_bytes(spoil(recording.read_bytes()))
    report = jobwatt.report()
    assert not report["complete"] and 0 < report["runtime_s"] <= whole_s
    assert report["energy_j"]["total"] == approx(200 * report["runtime_s"], rel=1e-4)
    assert any(word in report["warnings"][0] for word in warning.split("|"))
    assert "warning" in jobwatt("report", "--format", "csv").stderr
    assert_plain(jobwatt("report").stdout)


@pytest.mark.parametrize("spoil, cause", [
    (lambda data: b"", "cut off"), (lambda data: data[:30], "cut off"),
    (lambda data: data[:30] + b"\xff" + data[31:], "damaged"),
    (lambda data: bytes(len(data)), "not a jobwatt recording"),
    (lambda data: data[:7] + b"\x02" + data[8:], "later jobwatt")])
def test_a_recording_that_cannot_be_read(jobwatt, spoil, cause):
    recording = record(jobwatt)
    recording.write_bytes(spoil(recording.read_bytes()))
    for path in recording, jobwatt.results:
        assert_fails(jobwatt("report", path), cause)


def gather(jobwatt, *recordings):
    folder = jobwatt.folder / "gathered"
    folder.mkdir()
    for n, recording in enumerate(recordings):
        shutil.copy(recording, folder / f"{n}.jwr")
    return folder


def test_several_hosts(jobwatt):
    folder = gather(jobwatt, record(jobwatt, host="n10", watts=300, command="sleep 0.1; exit 3"),
                    record(jobwatt, host="n2", run_id="2"))
    report = jobwatt.report(folder)
    low_s, high_s = (host["runtime_s"] for host in report["hosts"])
    assert report["energy_j"]["total"] == approx(200 * low_s + 300 * high_s, rel=1e-4)
    assert report["runtime_s"] == max(low_s, high_s)
    assert (report["exit_status"], report["warnings"]) == (3, [])
    assert [row["host"] for row in rows_of(jobwatt, folder)] == ["All", "n2", "n10"]
    text = jobwatt("report", folder).stdout
    assert_plain(text)
    assert all(f"\n{name} " in text for name in ("n2", "n10", "All"))


@pytest.mark.parametrize("second, warning, complete", [
    ("copy", "a copy", True), ("empty", "1.jwr", False), ("unmetered", "n2 gave no energy", True)])
def test_a_recording_that_adds_nothing_is_named(jobwatt, second, warning, complete):
    first = record(jobwatt)
    runtime_s = jobwatt.report()["runtime_s"]
    others = {"copy": first, "empty": os.devnull,
              "unmetered": record(jobwatt, host="n2", run_id="2", watts=None)}
    report = jobwatt.report(gather(jobwatt, first, others[second]))
    assert report["energy_j"]["total"] == approx(200 * runtime_s, rel=1e-4)
    assert warning in " ".join(report["warnings"]) and report["complete"] == complete


@pytest.mark.parametrize("flags, warning", [
    ("--host n2 --pue 2", "different factors"), ("", "n1 has several recordings")])
def test_recordings_that_do_not_belong_together(jobwatt, flags, warning):
    record(jobwatt)
    record(jobwatt, *flags.split(), run_id="2")
    folder = gather(jobwatt, *jobwatt.results.glob("app/*/*.jwr"))
    assert warning in " ".join(jobwatt.report(folder)["warnings"])
