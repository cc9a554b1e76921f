"""The totals of all an application's runs follow the run folders, whatever is done to them."""

import json
import shutil

import pytest
from pytest import approx


class Runs:
    """Runs of one application on a node that draws a steady 200 W."""

    def __init__(self, jobwatt, node):
        node.hwmon(0, "power_meter", power1_average=200_000_000)
        self.jobwatt, self.node = jobwatt, node
        self.folder = jobwatt.results / "app"
        self.joules = {}

    def add(self, run_id, *flags, out="jobwatt_results"):
        """Returns the totals as that run saw them."""
        self.jobwatt("run", *self.node.flags, "--no-model", "--name", "app", "--run-id", run_id,
                     "--out", out, "--format", "json", "--price", "3.6",
                     "--carbon-intensity", "360", *flags, "--", "sleep", "0.02")
        saved = self.jobwatt.folder / out / "app" / run_id / "report.json"
        report = json.loads(saved.read_bytes())
        self.joules[run_id] = 200 * report["runtime_s"]
        return report["all_runs"]

    def check(self, totals, count):
        joules = sum(self.joules.values())
        assert totals["runs"] == count
        assert [totals[key] for key in ("facility_energy_j", "co2e_g", "cost")] == approx(
            [joules, joules / 1e4, joules / 1e6], rel=1e-4)

    def text(self, *flags):
        return " ".join(self.jobwatt("report", *flags).stdout.split())


@pytest.fixture
def runs(jobwatt, node):
    runs = Runs(jobwatt, node)
    runs.check(runs.add("a"), 1)
    runs.check(runs.add("b"), 2)
    return runs


def test_only_this_applications_runs_count(jobwatt, runs):
    jobwatt("run", "--", "true")
    (runs.folder / "plots").mkdir()
    (runs.folder / "notes.txt").touch()
    runs.check(runs.add("c"), 3)
    runs.check(jobwatt.report(runs.folder / "a")["all_runs"], 3)
    assert "All 3 runs of app" in runs.text()


def test_a_deleted_run_stops_counting(runs):
    shutil.rmtree(runs.folder / "a")
    del runs.joules["a"]
    runs.check(runs.add("c"), 2)


def test_a_run_made_again_counts_once(runs):
    shutil.rmtree(runs.folder / "a")
    runs.check(runs.add("a"), 2)
    runs.check(runs.add("c"), 3)


def test_a_killed_run_counts_up_to_its_last_reading(jobwatt, runs):
    jobwatt("run", *runs.node.flags, "--no-model", "--name", "app", "--run-id", "killed",
            "--period", "0.01", "--price", "3.6", "--carbon-intensity", "360", "--", "sh", "-c",
            'until "$0" report --format json | grep -Eq \'^  "runtime_s": (0\\.)?[1-9]\'; do '
            "sleep 0.05; done; kill -9 $PPID", jobwatt.program)
    killed = jobwatt.report()
    assert not killed["complete"]
    runs.joules["killed"] = 200 * killed["runtime_s"]
    runs.check(runs.add("c"), 4)


def test_a_run_that_is_copied_in_counts(jobwatt, runs):
    runs.add("far", out="elsewhere")
    shutil.copytree(jobwatt.folder / "elsewhere/app/far", runs.folder / "far")
    runs.check(runs.add("c"), 4)


def test_a_host_that_is_copied_into_a_run_counts(jobwatt, runs):
    runs.add("far", "--host", "n2", out="elsewhere")
    shutil.copy(jobwatt.folder / "elsewhere/app/far/n2.jwr", runs.folder / "a")
    runs.check(runs.add("c"), 3)


def test_a_run_that_cannot_be_read_is_owned_up_to(runs):
    (runs.folder / "broken").mkdir()
    (runs.folder / "broken/n1.jwr").write_bytes(bytes(100))
    totals = runs.add("c")
    runs.check(totals, 4)
    assert totals["runs_without_energy"] == 1


@pytest.mark.parametrize("spoil", [
    None, lambda data: data[:-5], lambda data: data * 2, lambda data: bytes(len(data)),
    lambda data: data[:-20] + bytes([data[-20] ^ 0x40]) + data[-19:],
], ids=["missing", "torn", "doubled", "zeros", "bit"])
def test_the_cache_is_only_a_cache(runs, spoil):
    cache = runs.folder / ".totals"
    if spoil:
        cache.write_bytes(spoil(cache.read_bytes()))
    else:
        cache.unlink()
    runs.check(runs.add("c"), 3)
    runs.check(runs.add("d"), 4)


def test_currencies_are_not_added_together(runs):
    totals = runs.add("c", "--currency", "USD")
    assert totals["facility_energy_j"] == approx(sum(runs.joules.values()), rel=1e-4)
    assert totals["cost"] == approx(runs.joules["c"] / 1e6, rel=1e-4)
    assert totals["runs_in_other_currency"] == 2
    assert "2 priced in another currency" in runs.text()


def test_reporting_with_other_factors_changes_no_later_total(runs):
    assert "the others with the factors given at the time" in runs.text("--pue", "2")
    assert "at the time" not in runs.text()
    runs.check(runs.add("c"), 3)


def test_one_modelled_run_marks_the_total(runs):
    runs.add("modelled", "--no-model=no", "--exclude", "hwmon")
    assert runs.add("c")["modelled"]
    assert "so far used ~" in runs.text()


def test_many_runs_with_names_that_differ_by_little_all_count(runs):
    """Neighbouring names get neighbouring inodes, which a weak cache key would confuse."""
    for name in "cdefghijklmnopqrstuvwxy":
        shutil.copytree(runs.folder / "a", runs.folder / name)
        runs.joules[name] = runs.joules["a"]
    runs.check(runs.add("z"), 26)


def test_a_large_folder_is_followed_though_it_is_not_listed_each_time(jobwatt, runs):
    def copy(name):
        shutil.copytree(runs.folder / "a", runs.folder / name)
        runs.joules[name] = runs.joules["a"]

    def add_three(stem):
        for number in range(3):
            runs.check(runs.add(f"{stem}{number}"), len(runs.joules))

    for number in range(40):
        copy(f"copy{number}")
    add_three("first")
    # As many folders as before, but not the same ones.
    shutil.rmtree(runs.folder / "b")
    del runs.joules["b"]
    copy("instead")
    add_three("swapped")
    saved = runs.folder / ".sum"
    saved.write_bytes(saved.read_bytes()[:32] + bytes(4) + saved.read_bytes()[36:])
    add_three("spoilt")
    assert runs.add("dollars", "--currency", "USD")["runs_in_other_currency"] == 51
