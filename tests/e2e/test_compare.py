"""Means over rounds, the bench format, and comparisons of two runs."""

import json

import pytest
from pytest import approx

from commands import assert_fails
from recordings import rounds, write_run
from report_fixtures import row, rows_of, text_of


def compare(jobwatt, before, after, *flags, status=0):
    folders = write_run(jobwatt, "before", *before), write_run(jobwatt, "after", *after)
    done = jobwatt("compare", "--format", "json", *flags, *folders)
    text = jobwatt("compare", *flags, *folders)
    assert done.returncode == text.returncode == status, done.stderr
    assert max(map(len, text.stdout.split("\n"))) <= 79
    return {**json.loads(done.stdout), "text": text.stdout, "stderr": text.stderr}


def test_means_over_rounds_of_two_hosts(jobwatt):
    folder = write_run(jobwatt, "run", *rounds(8, 10, 12), *rounds(4, 5, 6, host="n2"))
    report, text = jobwatt.report(folder), text_of(jobwatt, folder)
    assert (report["runtime_s"], report["energy_j"]["total"]) == approx((30, 4500))
    means = report["rounds"]
    assert means["runtime_s"] == approx(dict(mean=10, stddev=2, min=8, max=12))
    assert means["energy_j"] == approx(dict(mean=1500, stddev=300, min=1200, max=1800))
    assert means["power_w"] == approx(dict(mean=150, stddev=0, min=150, max=150))
    assert [each["round"] for each in means["each"]] == [0, 1, 2]
    assert row(text, "3 n2").startswith("3 n2 6.00 s 600 J")
    assert row(text, "Runtime") == "Runtime 10.0 s 2.00 s 8.00 s 12.0 s"
    assert "all 3 rounds together, used 0.001250 kWh" in text
    assert [(item["scope"], item["round"]) for item in rows_of(jobwatt, folder)][:5] == [
        ("run", ""), ("round", "0"), ("host", "0"), ("host", "0"), ("round", "1")]


def test_a_round_that_broke_off_is_in_the_totals_but_not_the_means(jobwatt):
    planned = rounds(10, 12, 1, 9, 9)
    folder = write_run(jobwatt, "run", *planned[:2], dict(planned[2], status=3))
    report = jobwatt.report(folder)
    assert (report["complete"], report["exit_status"], report["runtime_s"]) == (False, 3, 23)
    assert (report["rounds"]["counted"], report["rounds"]["runtime_s"]["mean"]) == (2, 11)
    assert report["missing"]["rounds"] == [3, 4]
    assert report["warnings"] == ["Rounds 4-5 of the 5 planned have not run."]
    assert "incomplete: round 3." in text_of(jobwatt, folder)


def test_many_rounds_are_summarised(jobwatt):
    text = text_of(jobwatt, write_run(jobwatt, "run", *rounds(30, *[10] * 29)))
    assert row(text, "Median").startswith("Median 10.0 s") and row(text, "1").startswith("1 30.0 s")
    assert "Of 30 rounds" in text and "\n2 " not in text


def test_bench_format(jobwatt):
    runs = rounds(8, 10, 12)
    runs[0].update(region=[(1, 7, "setup")])
    done = jobwatt("report", "--format", "bench", write_run(jobwatt, "run", *runs))
    entries = json.loads(done.stdout)
    assert {entry["name"]: entry["value"] for entry in entries} == approx({
        "app - runtime": 10, "app - energy": 1000,
        "app / setup - runtime": 2, "app / setup - energy": 200})
    assert [(entry["unit"], entry["range"]) for entry in entries[:2]] == [
        ("s", "± 2"), ("J", "± 200")]


def test_bench_leaves_out_what_is_unknown(jobwatt):
    folder = write_run(jobwatt, "run", dict(watts=0, status=1))
    done = jobwatt("report", "--format", "bench", folder)
    assert json.loads(done.stdout) == [
        dict(name="app - runtime", unit="s", value=10, extra="1 round; the run failed")]


def test_changes_by_component_and_region(jobwatt):
    result = compare(
        jobwatt, rounds(9.9, 10, 10.1, gpu=[(0, 200, 1)], region=[(0, 4, "a"), (4, 6, "old")]),
        rounds(7.9, 8, 8.1, gpu=[(0, 250, 1)], region=[(0, 2, "a"), (4, 6, "new" * 60)]))
    energy = result["energy_j"]
    assert (result["runtime_s"]["change"], result["runtime_s"]["noise"]) == (approx(-2), "beyond")
    assert [energy[key]["change"] for key in ("total", "cpu", "gpu")] == approx([-200, -200, 0])
    assert (energy["gpu"]["noise"], energy["dram"]["change"]) == ("within", None)
    assert [region["energy_j"]["change"] for region in result["regions"]] == [
        approx(700 - 1200), None, None]
    assert row(result["text"], "Runtime") == "Runtime 10.0 s 8.00 s -20.0% beyond"
    assert result["warnings"] == []


@pytest.mark.parametrize("before, after, exceeded", [
    (rounds(10), rounds(11), ["runtime", "energy"]),
    (rounds(10), rounds(10, watts=120), ["energy"]),
    (rounds(10), rounds(10.5), []), (rounds(10), rounds(5), []),
    (rounds(9.9, 10, 10.1), rounds(10.9, 11, 11.1, watts=50), ["runtime"]),
    (rounds(7, 10, 13), rounds(8, 11, 14), [])])
def test_threshold(jobwatt, before, after, exceeded):
    result = compare(jobwatt, before, after, "--threshold", "5", status=int(bool(exceeded)))
    assert result["exceeded"] == exceeded
    assert [line.split()[1] for line in result["stderr"].splitlines()] == exceeded
    assert ("noise is unknown" in result["text"]) == (len(before) == 1)


@pytest.mark.parametrize("fate, words", [
    (dict(status=4), "failed"), (dict(running=1), "incomplete")])
def test_a_broken_run_fails_the_threshold_though_it_looks_fast(jobwatt, fate, words):
    result = compare(jobwatt, [{}], [dict(seconds=1, **fate)], "--threshold", "5", status=1)
    assert result["exceeded"] == ["failure"] and words in result["stderr"]


def test_help_lists_only_its_own_formats(jobwatt):
    text = jobwatt("compare", "--help").stdout
    assert "text or json" in text and "csv" not in text


@pytest.mark.parametrize("after, warning", [
    (dict(host="n2"), "n1 before, n2 after"), (dict(status=4), "failed, with exit status 4"),
    (dict(running=1), "after is incomplete"), (dict(watts=0), "no energy figure"),
    (dict(gpu=[(0, 1, 1)]), "gpu energy differs (none before, counter after)")])
def test_runs_that_are_not_alike(jobwatt, after, warning):
    assert warning in " ".join(compare(jobwatt, [{}], [after])["warnings"])


def test_misuse(jobwatt):
    folder = write_run(jobwatt, "run", {})
    assert_fails(jobwatt("compare", folder), "two runs", status=2)
    assert_fails(jobwatt("compare", "--format", "csv", folder, folder), "text and json", status=2)
    assert_fails(jobwatt("compare", folder, "nowhere"), "nowhere")
    assert_fails(jobwatt("compare", folder, write_run(jobwatt, "empty", dict(seconds=0))),
                 "no readings")
