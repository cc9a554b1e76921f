"""Reports of parallel jobs: annexes, what is missing, merged folders and many hosts."""

import json
import shutil
import subprocess

import pytest
from pytest import approx

from commands import assert_fails
from recordings import write_run
from report_fixtures import row, rows_of, text_of
from sizes import GIB


def hosts(count, **common):
    return [dict(host=f"n{n + 1}", rank=[(n, 0)], **common) for n in range(count)]


def missing(report):
    return {key: value for key, value in report["missing"].items() if value}


def test_annexes_add_their_gpus_once(jobwatt):
    report = jobwatt.report(write_run(
        jobwatt, "run", dict(gpu=[(0, 200, GIB)], rank=[(0, 0), (1, 0), (2, 0)]),
        dict(annex=1, watts=0, gpu=[(1, 300, GIB)], seconds=12, status=9),
        dict(annex=2, watts=0, gpu=[(0, 200, GIB), (2, 50, GIB)]), size=3))
    [host] = report["hosts"]
    assert {gpu["name"]: gpu["energy_j"] for gpu in host["gpus"]} == approx(
        dict(gpu0=2000, gpu1=3000, gpu2=500))
    assert (report["runtime_s"], report["energy_j"]["total"]) == approx((10, 6500))
    assert (report["complete"], report["exit_status"]) == (True, 0)
    assert [rank["rank"] for rank in host["ranks"]] == [0, 1, 2]


def test_an_annex_stays_with_its_host_and_round(jobwatt):
    annex = dict(annex=1, watts=0, gpu=[(1, 300, GIB)])
    report = jobwatt.report(write_run(jobwatt, "run", {}, dict(round=1), dict(annex, round=1),
                                      dict(annex, host="n2")))
    assert [host["energy_j"]["total"] for host in report["hosts"]] == approx([1000, 4000])
    assert not report["complete"] and "recording of n2 that is missing" in report["warnings"][0]


def test_too_many_annexes_are_not_dropped_in_silence(jobwatt):
    annexes = [dict(annex=n + 1, watts=0, gpu=[(n, 1, GIB)]) for n in range(64)]
    report = jobwatt.report(write_run(jobwatt, "run", {}, *annexes))
    assert len(report["hosts"][0]["gpus"]) == 63
    assert not report["complete"] and "left out" in " ".join(report["warnings"])


@pytest.mark.parametrize("planned, names, warning", [
    ("n[1-5]", ["n3", "n4", "n5"], "from n[3-5]"),
    ("n1.site,n2.site,m7.site", ["m7.site"], "from m7.site"),
    ("", [], "Ranks 2-4 of 5"), ("other[1-5]", [], "Ranks 2-4 of 5"), ("n[1-", [], "Ranks 2-4")])
def test_hosts_that_never_started(jobwatt, planned, names, warning):
    report = jobwatt.report(write_run(jobwatt, "run", *hosts(2), size=5, hosts=planned))
    assert (report["complete"], report["exit_status"]) == (False, None)
    assert (report["missing"]["hosts"], report["missing"]["ranks"]) == (names, [2, 3, 4])
    assert warning in report["warnings"][0]


def test_an_allocated_host_without_ranks_is_not_missing(jobwatt):
    report = jobwatt.report(write_run(jobwatt, "run", *hosts(2), size=2, hosts="n[1-3]"))
    assert (report["complete"], missing(report), report["warnings"]) == (True, {}, [])


def test_hosts_that_died_share_a_warning(jobwatt):
    dead = [dict(host=f"n{n + 1}", rank=[(n,)], running=1, seconds=4) for n in (1, 2, 3)]
    report = jobwatt.report(write_run(jobwatt, "run", *hosts(1), *dead, size=4))
    assert missing(report) == {"unfinished_hosts": ["n2", "n3", "n4"]}
    assert (report["complete"], report["exit_status"]) == (False, None)
    [warning] = report["warnings"]
    assert warning.startswith("n[2-4]: The recording is incomplete")
    assert report["energy_j"]["total"] == approx(1000 + 3 * 400)


def test_the_first_failure_is_the_exit_status(jobwatt):
    report = jobwatt.report(write_run(
        jobwatt, "run", dict(rank=[(0, 143), (1, 143), (2,)], status=143),
        dict(host="n2", rank=[(3, 7), (4, 0)], status=7, seconds=9), size=5))
    assert (report["complete"], report["exit_status"]) == (True, 7)
    assert missing(report) == {"failed_ranks": [0, 1, 3], "killed_ranks": [2]}
    assert report["warnings"] == ["Rank 3 on n2 failed with exit status 7.",
                                  "Ranks 0-1 on n1 failed with exit status 143.",
                                  "Rank 2 on n1 was killed."]


def test_folders_merge_and_a_copy_counts_once(jobwatt):
    one, two, three = hosts(3, size=3)
    first = write_run(jobwatt, "a/app/1", one, dict(two, running=1, seconds=3))
    write_run(jobwatt, "b/app/1", two, dict(three, start=2))
    shutil.copytree(first, jobwatt.folder / "c")
    report = jobwatt.report("a", "b/app/1", "c/2.jwr")
    assert (report["complete"], report["warnings"]) == (True, [])
    assert report["energy_j"]["total"] == approx(3000)


@pytest.mark.parametrize("other, cause", [
    (dict(app="else"), "app and else"), (dict(start=60), "do not overlap")])
def test_folders_of_different_runs_are_refused(jobwatt, other, cause):
    write_run(jobwatt, "a", {})
    write_run(jobwatt, "b", dict(other, host="n2"))
    assert_fails(jobwatt("report", "a", "b"), cause)
    assert_fails(jobwatt("report", "a", "nowhere"), "nowhere")


def test_differing_run_ids_are_a_warning(jobwatt):
    report = jobwatt.report(write_run(jobwatt, "a", {}),
                            write_run(jobwatt, "b", dict(host="n2", id="2")))
    assert len(report["hosts"]) == 2 and "ids 1 and 2 differ" in report["warnings"][0]


def test_many_hosts_are_summarised(jobwatt):
    many = [dict(host, watts=100 + n, gpu=[(0, 200, GIB)]) for n, host in enumerate(hosts(21))]
    many[20].update(watts=600)
    many[4].update(gpu=[(0, 200, 9 * GIB)])
    folder = write_run(jobwatt, "run", *many, size=21)
    text = text_of(jobwatt, folder)
    for label, figures in [("Least", "10.0 s 3.00 kJ"), ("Median", "10.0 s 3.10 kJ"),
                           ("Most", "10.0 s 8.00 kJ"), ("n21", "10.0 s 8.00 kJ"),
                           ("All", "10.0 s 69.9 kJ"), ("n5 gpu0", "2.00 kJ")]:
        assert row(text, label).startswith(f"{label} {figures}")
    assert text.count("\nn") == 2 and "Of 21 hosts" in text and "Of 21 GPUs" in text
    full = text_of(jobwatt, folder, "--all-hosts")
    assert full.count("\nn") == 42 and "Median" not in full
    assert len(rows_of(jobwatt, folder)) == 43


@pytest.mark.parametrize("form", ["text", "json"])
def test_640_hosts_take_little_memory(jobwatt, form):
    if b"__asan_init" in (jobwatt.build / "bin/jobwatt").read_bytes():
        pytest.skip("a sanitizer reserves address space")
    gpus = [(n, 200, GIB) for n in range(4)]
    folder = write_run(jobwatt, "run", *hosts(640), size=640, seconds=2, cores=64, gpu=gpus)
    done = subprocess.run(["sh", "-c", 'ulimit -v 32768 && exec "$@"', "sh", jobwatt.program,
                           "report", "--format", form, folder], env=jobwatt.env, check=True,
                          capture_output=True, encoding="utf-8", timeout=60)
    if form == "json":
        assert [len(host["cores"]) for host in json.loads(done.stdout)["hosts"]] == [64] * 640
    else:
        assert row(done.stdout, "All").startswith("All 2.00 s 1.15 MJ")


def test_regions_have_rows_in_csv(jobwatt):
    folder = write_run(jobwatt, "run", *hosts(2), size=2, region=[(2, 6, "=solve,1")])
    [region] = [item for item in rows_of(jobwatt, folder) if item["scope"] == "region"]
    assert (region["region"], region["calls"], region["cost"]) == ("'=solve,1", "2", "")
    assert [float(region[key]) for key in ("runtime_s", "energy_j", "power_w")] == approx(
        [4, 800, 200])
