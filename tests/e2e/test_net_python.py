"""jobwatt.net, in scripts that are written for net-prof."""

import importlib.util
import os
import subprocess
import sys

import pytest

import nics
from captures import unpack
from commands import sanitizer_variables
from nics import cassini


@pytest.fixture
def script(jobwatt):
    package = jobwatt.build / "python"
    if not (package / "jobwatt/net").exists():
        pytest.skip("the Python package was not built")
    extra = sanitizer_variables(jobwatt.program)

    def run(text, *launcher, paths=(package / "jobwatt/compat",)):
        (jobwatt.folder / "script.py").write_text(text)
        path = os.pathsep.join(map(str, [package, *paths]))
        done = subprocess.run([sys.executable, *launcher, "script.py"], cwd=jobwatt.folder,
                              env={**jobwatt.env, **extra, "PYTHONPATH": path},
                              capture_output=True, encoding="utf-8", timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout
    return run


@pytest.fixture
def trees(jobwatt):
    for number in range(4):
        cassini(jobwatt.folder / "a", number)
        cassini(jobwatt.folder / "b", number, 10, hni_tx_paused_0=number,
                pct_prf_spt_status_spt_in_use=-5)
        cassini(jobwatt.folder / "c", number, 10, hni_tx_paused_0=100, aaa=0)


def test_a_script_runs_unchanged(jobwatt, script, trees):
    output = script("""
import json, net_prof
from net_prof.engine import compare
def experiment(tree):
    net_prof.collect("a", "before.json")
    net_prof.collect(tree, "after.json")
    return net_prof.summarize("before.json", "after.json")
one, other = experiment("b"), experiment("c")
entry = json.load(open("before.json"))["counters"][0]
assert (entry["id"], entry["interface"], entry["counter_name"], entry["value"]) == (
    1, 1, "atu_at_stall_ccp", 1000)
assert entry["timestamp_ISO_8601"].startswith("2025-05-02T16:41:11")
assert one["collected"][0] == entry
assert (one["total_non_zero"], one["non_zero_per_iface"]) == (7, {1: 1, 2: 2, 3: 2, 4: 2})
assert [(row["metric_name"], row["diff"]) for row in one["top20_per_iface"][4][:3]] == [
    ("pct_prf_spt_status_spt_in_use", -5), ("hni_tx_paused_0", 3), ("atu_ats_inval_cntr", 0)]
paused, = (n for n, m in one["important_metrics"].items() if m["metric_name"] == "hni_tx_paused_0")
assert one["important_metrics"][paused]["diffs"] == {1: 0, 2: 1, 3: 2, 4: 3}
assert one["after_meta"]["input_path"] == "b"
net_prof.dump(one)
net_prof.dump_html(one, "out/one.html")
result = compare(one, other, "out/both.html", label_a="<idle>", min_diff=99)
assert result == dict(delta_non_zero_per_iface={1: 0, 2: -1, 3: -1, 4: -1}, changed_metrics={
    (1, paused): dict(old=0, new=100, delta=100), (2, paused): dict(old=1, new=100, delta=99)})
shifted = net_prof.summarize("c", "c")
assert shifted["metric_names"][1] == "aaa"
assert compare(one, shifted, "x.html")["changed_metrics"][4, paused]["delta"] == -3
try:
    net_prof.collect("out", "x.json")
except ValueError as error:
    print(error)
""")
    assert "Total non-zero diffs: 7" in output and "Bandwidth" in output and "no NIC" in output
    assert sorted(os.listdir(jobwatt.folder / "out")) == ["both.html", "one.html"]
    assert "Total non-zero diffs: 7" in (jobwatt.folder / "out/one.html").read_text()
    both = (jobwatt.folder / "out/both.html").read_text()
    assert "&lt;idle&gt;" in both and "<idle>" not in both and "Sending paused" in both


def test_a_reset_is_not_left_out_in_silence(jobwatt, script, trees):
    cassini(jobwatt.folder / "c", 0, 10, atu_at_stall_ccp=-1)
    script("""
import net_prof, warnings
with warnings.catch_warnings(record=True) as caught:
    whole = net_prof.summarize("a", "b")
    assert not caught
    net_prof.compare(whole, net_prof.summarize("a", "c"), "both.html", label_b="Later")
assert "atu_at_stall_ccp fell" in str(caught[0].message)
assert "After: Later, over 10.00 s\\n  Warning: On cxi0" in open("both.html").read()
""")


def test_the_name_is_taken_only_on_request(jobwatt, script, trees):
    script("import jobwatt.net, sys; assert 'net_prof' not in sys.modules", paths=())
    # A dump's names come from a net-prof that is installed too.
    names = jobwatt.folder / "site/net_prof/data/metrics.txt"
    names.parent.mkdir(parents=True)
    (names.parents[1] / "__init__.py").write_text("raise ImportError")
    names.write_text("-r--r--r-- 1 root root 4.0K Jun  5 18:36 zebra\nantelope\n")
    for name, seconds in ("before.txt", 0), ("after.txt", 9):
        (jobwatt.folder / name).write_text(f"{nics.stamped(seconds, seconds)}\n5@1.000000000\n")
    script("from net_prof import summarize\n"
           "assert summarize('before.txt', 'after.txt')['full_diffs'] == {(1, 1): 9, (1, 2): 0}",
           "-m", "jobwatt.net", paths=[jobwatt.folder / "site"])


def test_real_node_has_net_prof_s_ids(jobwatt, script):
    unpack("cassini.tar.gz", "cassini", jobwatt.folder / "data")
    script("""
from jobwatt.net import summarize
named, dumped = (summarize(f"data/before.{form}", f"data/after.{form}") for form in ("json", "txt"))
assert named["full_diffs"] == dumped["full_diffs"] and len(named["full_diffs"]) == 15120
assert list(named["metric_names"].values()) == open("data/names.txt").read().split()
assert (named["total_non_zero"], sum(d < 0 for d in named["full_diffs"].values())) == (1506, 22)
assert list(named["important_metrics"]) == [
    17, 18, 22, 564, 565, 613, 614, 835, 839, 869, 873, 1597, 1598, 1599, 1600, 1724]
""")


def test_single_charts(jobwatt, script, trees):
    if not importlib.util.find_spec("matplotlib"):
        pytest.skip("matplotlib is not installed")
    script("""
from net_prof import *
collect("a", "a.json")
summary = summarize("a.json", "b")
generate_iface_barchart(summary, 2, "bars.svg", color="red")
from net_prof.visualize import iface2_barchart
iface2_barchart(summary, "second.svg")
non_zero_bar_chart(summary, "counts.svg")
group_barchart(summary, "groups.svg")
unit_barchart(summary, "units.svg")
heat_map(summary, output_path="heat.svg")
""")
    for name, label in dict(bars="hni_tx_paused_0", counts="Interface 4", groups="CxiCongestion",
                            units="cycles", heat="spt_in_use", second="interface 2").items():
        assert label in (jobwatt.folder / f"{name}.svg").read_text()
