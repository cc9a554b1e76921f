"""jobwatt series: readings over time, whose counted rows add up to the report."""

import csv
import io
import shutil

import pytest

from node import acts, full_node


def series(jobwatt, *arguments):
    done = jobwatt("series", *arguments)
    assert done.returncode == 0, done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout)))


def pick(rows, **cells):
    return [row for row in rows if cells.items() <= row.items()]


def total(rows, **cells):
    return sum(float(row["value"]) for row in pick(rows, **cells) if row["value"])


def test_only_the_meters_of_the_total_are_counted(jobwatt, node):
    package = node.rapl("0", "package-0", start=262_143_328_850 - 1_000_000)
    core, dram = node.rapl("0:0", "core", start=0), node.rapl("0:1", "dram", start=0)
    node.hwmon(0, "coretemp", temp1_input=-5000)
    jobwatt.measure(node, *acts({package: 4_000_000, core: 3_000_000, dram: 2_000_000}))
    rows = series(jobwatt)
    assert total(rows, metric="energy", counted="true") == pytest.approx(7)
    assert total(rows, metric="energy", device="package-0") == pytest.approx(5)
    assert total(rows, metric="energy", counted="false") == pytest.approx(3)
    assert {(row["value"], row["unit"]) for row in pick(rows, metric="temperature")} == {
        ("-5", "degC")}
    assert sum(float(row["value"]) * float(row["interval_s"]) for row in
               pick(rows, metric="power", counted="true")) == pytest.approx(7)
    assert {(row["host"], row["round"]) for row in rows} == {("n1", "0")}


def test_a_full_node_adds_up_to_its_report(jobwatt, tmp_path):
    node, env = full_node(tmp_path / "full", jobwatt.build)
    report = jobwatt.measure(node, "--period", "0.05", "--", "sleep", "0.5", env=env)
    rows = series(jobwatt)
    assert {row["kind"] for row in pick(rows, counted="true")} == {"cpu", "dram", "gpu"}
    for kind, watts in ("cpu", 220), ("dram", 24), ("gpu", 550):
        counted = pick(rows, metric="energy", counted="true", kind=kind)
        # The report cuts the first and last intervals at the command's start and end.
        beyond_s = sum(float(row["interval_s"]) for row in counted) / 2 - report["runtime_s"]
        assert total(counted) == pytest.approx(report["energy_j"][kind], rel=0.01,
                                               abs=2 * watts * abs(beyond_s))
    assert {row["value"] for row in pick(rows, kind="node", metric="power")} == {"950"}


def test_a_reset_and_a_failed_reading_are_empty(jobwatt, node):
    package = node.rapl("0", "package-0", start=9_000_000, wrap=None)
    jobwatt.measure(node, *acts({package: 10_000_000}, {package: 1_000_000}, {package: "x"},
                                {package: 3_000_000}))
    rows = pick(series(jobwatt), metric="energy")
    assert total(rows) == pytest.approx(3)
    assert len([row for row in pick(rows, value="") if row["interval_s"]]) == 1
    assert pick(rows, value="", interval_s="")


def test_text_is_safe_and_a_copy_is_left_out(jobwatt, node):
    jobwatt.measure(node, "--host", '=a,"b"', "--", "true")
    rows = series(jobwatt)
    assert {row["host"] for row in rows} == {"'=a,\"b\""}
    (recording,) = jobwatt.results.glob("*/*/*.jwr")
    assert series(jobwatt, recording) == rows
    shutil.copy(recording, recording.with_name("copy.jwr"))
    assert series(jobwatt) == rows


def test_a_copy_made_during_the_run_gives_way_to_the_whole(jobwatt, node):
    package = node.rapl("0", "package-0", start=0)
    jobwatt.measure(node, "--host", "n1", *acts({package: 4_000_000}))
    (recording,) = jobwatt.results.glob("*/*/*.jwr")
    whole = recording.read_bytes()
    rows = series(jobwatt)
    recording.with_name("early.jwr").write_bytes(whole[:-60])
    done = jobwatt("series")
    assert "early.jwr: a copy" in done.stderr and "incomplete" not in done.stderr
    assert series(jobwatt) == rows
    assert total(rows, metric="energy", counted="true") == pytest.approx(4)


@pytest.mark.parametrize("path", ["missing", ".", "notes.txt"])
def test_what_is_not_a_run_is_refused(jobwatt, path):
    (jobwatt.folder / "notes.txt").write_text("time,watts\n")
    done = jobwatt("series", path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)


def test_a_gpu_in_two_recordings_of_a_host_counts_once(jobwatt, tmp_path):
    node, env = full_node(tmp_path / "full", jobwatt.build)
    for name, visible in ("a", "0"), ("b", "0,1"):
        jobwatt.measure(node, "--name", name, "--sources", "nvml", "--", "sleep", "0.1",
                        env={**env, "CUDA_VISIBLE_DEVICES": visible})
        shutil.copy(next(jobwatt.results.glob(f"{name}/*/*.jwr")), tmp_path / f"{name}.jwr")
    rows = pick(series(jobwatt, tmp_path), metric="energy")
    assert len({row["uuid"] for row in rows}) == 2
    assert list(dict.fromkeys((row["device"], row["counted"]) for row in rows)) == [
        ("gpu0", "true"), ("gpu0", "false"), ("gpu1", "true")]
