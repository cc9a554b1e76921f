"""jobwatt net collect and net diff, on made-up NICs of known truth and on real captures."""

import csv
import html
import io
import json
import re
import shutil

import pytest
from pytest import approx

import nics
from captures import unpack
from commands import assert_fails
from nics import cassini, port

RANGE = 1 << 56


def diff(jobwatt, *arguments):
    done = jobwatt("net", "diff", "--format", "json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def pair(jobwatt, count=1, seconds=10, before={}, **growth):
    """Trees "a" and "b", between which the first NIC's counters grow so."""
    for number in range(count):
        cassini(jobwatt.folder / "a", number, **(before if number == 0 else {}))
        cassini(jobwatt.folder / "b", number, seconds, **(growth if number == 0 else {}))
    return "a", "b"


def levels(report):
    return {verdict["topic"]: verdict["level"] for verdict in report["network"]["verdicts"]}


def write_dump(jobwatt, tree, names):
    lines = [(nic / "device/telemetry" / name).read_text().strip() + "\n"
             for nic in sorted((jobwatt.folder / tree).iterdir()) for name in names]
    (jobwatt.folder / f"{tree}.txt").write_text("".join(lines))
    return jobwatt.folder / f"{tree}.txt"


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cassini")
    unpack("cassini.tar.gz", "cassini", folder)
    return folder


@pytest.mark.parametrize("before, after", [
    ("before", "after"), ("before.json", "after.json"), ("before.txt", "after.txt")])
def test_real_node_in_each_form(jobwatt, capture, before, after):
    report = diff(jobwatt, capture / before, capture / after, "--names", capture / "names.txt")
    assert [nic["changed"] for nic in report["nics"]] == [280, 143, 188, 187, 170, 146, 177, 215]
    first = report["nics"][0]
    assert (report["changed"], first["counters"]["hni_pkts_sent_by_tc_0"]) == (1506, 9651)
    assert (len(first["gauges"]), len(first["counters"])) == (411, 1890 - 411)
    assert (report["elapsed_s"], report["warnings"]) == (approx(44.15, abs=0.005), [])


def test_real_nics_swapped_for_each_other_are_strangers(jobwatt, capture):
    shutil.copytree(capture / "after/cxi3", jobwatt.folder / "other/cxi0")
    assert_fails(jobwatt("net", "diff", capture / "before/cxi0", "other"), "different nodes")


@pytest.mark.parametrize("archive, expected", [
    ("procfs", {"hfi1_0": 100e9, "mlx4_0:1": 32e9, "mlx4_0:2": 32e9, "mlx5_0": 25e9}),
    ("node_exporter", {"mlx4_0:1": 32e9, "mlx4_0:2": 32e9})])
def test_real_infiniband_trees(jobwatt, archive, expected):
    for name in "ab":
        unpack(f"sysfs/{archive}.tar.gz", f"{archive}/sys/class/infiniband", jobwatt.folder / name)
    data = jobwatt.folder / "b/mlx4_0/ports/2/counters/port_xmit_data"
    data.write_text(str(int(data.read_text()) + 1000))
    found = {nic["name"]: nic for nic in diff(jobwatt, "a", "b")["nics"]}
    assert {name: nic["link_bits_per_s"] for name, nic in found.items()} == expected
    assert (found["mlx4_0:1"]["tx_bytes"], found["mlx4_0:2"]["tx_bytes"]) == (0, 4000)


def test_figures_and_verdicts_of_a_troubled_nic(jobwatt):
    report = diff(jobwatt, *pair(
        jobwatt, 4, hni_sts_tx_ok_octets=200 * 10**9, hni_sts_rx_ok_octets=10**9,
        hni_pkts_sent_by_tc_0=60 * 10**6, hni_pkts_sent_by_tc_7=40 * 10**6,
        hni_tx_paused_1=2 * 10**9, hni_rx_paused_0=10**8, hni_tx_ok_8192_to_max=7, hni_tx_ok_ieee=9,
        parbs_tarb_pi_posted_pkts=10**8, parbs_tarb_pi_posted_blocked_cnt=9 * 10**8,
        lpe_net_match_priority_0=400, lpe_net_match_overflow_3=600, pct_spt_timeouts=2,
        pct_sct_timeouts=1, pct_retry_srb_requests=5, hni_pcs_uncorrected_cw=1))
    expected = dict(tx_bytes_per_s=20e9, link_share_pct=80, tx_packet_bytes=2000, tx_paused_pct=20,
                    rx_paused_pct=1, blocked_cycles_per_write=9, unexpected_pct=60, timeouts=3,
                    retries=5, link_errors=1, drops=0)
    for figures in report["network"], report["nics"][0]:
        assert {key: figures[key] for key in expected} == approx(expected)
    assert report["network"]["imbalance"] == approx(4)
    assert report["nics"][0]["tx_paused_pct_by_class"] == {**dict.fromkeys("01234567", 0), "1": 20}
    assert {size["bytes"]: size["tx_packets"] for size in report["network"]["packet_sizes"]
            if size["tx_packets"]} == {"8192+": 7}
    assert levels(report) == dict(
        bandwidth="note", packet_sizes="ok", congestion="problem", back_pressure="problem",
        unexpected_messages="problem", retries="note", timeouts="problem", drops="ok",
        link_errors="problem", imbalance="problem")


def test_cassini_2_counts_cycles_faster(jobwatt):
    report = diff(jobwatt, *pair(jobwatt, before=dict(version="2.0"), version="2.0",
                                 hni_tx_paused_0=11 * 10**8))
    assert report["network"]["tx_paused_pct"] == approx(10)


def test_text_leads_with_meaning_and_sets_idle_cycles_aside(jobwatt):
    paths = pair(jobwatt, 2, oxe_channel_idle=10**10, hni_pcs_good_cw=10**9, atu_at_stall_ccp=77,
                 hni_sts_tx_ok_octets=5000, pct_prf_spt_status_spt_in_use=-3)
    text = jobwatt("net", "diff", *paths).stdout
    assert text.index("Bandwidth") < text.index("CxiPerfStats") < text.index("Largest movers")
    movers = re.findall(r"^  (\w+) +(\d+)", text.split("Largest movers")[1], re.M)
    assert movers == [("hni_sts_tx_ok_octets", "5000"), ("atu_at_stall_ccp", "77")]
    everything = jobwatt("net", "diff", "--all-counters", *paths).stdout
    assert "in_use" not in text and re.search(r"spt_in_use +1000 -> 997 +gauge", everything)
    assert max(map(len, everything.splitlines())) <= 79


@pytest.mark.parametrize("count", [1, 4, 8, 20])
def test_any_number_of_nics_and_a_counter_on_one_side(jobwatt, count):
    paths = pair(jobwatt, count, hni_sts_rx_ok_octets=None, hni_sts_tx_ok_octets=9, newcomer=5)
    for tree in paths:
        assert jobwatt("net", "collect", tree, "-o", f"{tree}.json").returncode == 0
    report = diff(jobwatt, "a.json", "b.json")
    assert [nic["name"] for nic in report["nics"]] == [f"cxi{n}" for n in range(count)]
    first = report["nics"][0]
    assert (first["changed"], first["tx_bytes"], first["rx_bytes"]) == (1, 9, None)
    assert not {"newcomer", "hni_sts_rx_ok_octets", "ALL-in-binary"} & set(first["counters"])
    assert "2 counters of cxi0 are in one snapshot only" in report["warnings"][0]
    assert first["elapsed_s"] == 10
    for form in "text", "csv", "html":
        assert jobwatt("net", "diff", "--format", form, *paths).returncode == 0


@pytest.mark.parametrize("inner", ["cxi2", "cxi2/device", "cxi2/device/telemetry/"])
@pytest.mark.parametrize("form", ["json", "net-prof"])
def test_one_nic(jobwatt, inner, form):
    pair(jobwatt, 3)
    assert jobwatt("net", "collect", f"a/{inner}", "--format", form, "-o", "s").returncode == 0
    report = diff(jobwatt, "s", "b")
    assert [(nic["name"], nic["link_bits_per_s"]) for nic in report["nics"]] == [("cxi2", 200e9)]
    assert "cxi0 is in b only" in report["warnings"][0]


def test_collect_finds_the_node_s_nics(jobwatt, node):
    cassini(node.sys / "class/cxi")
    port(node.sys / "class/infiniband")
    node.write(node.proc / "net/dev", nics.net_dev(lo=1, hsn0=1, eth0=1))
    done = jobwatt("net", "collect", "--sysfs", node.sys, "--procfs", node.proc, "-o", "-")
    assert [nic["name"] for nic in json.loads(done.stdout)["nics"]] == ["cxi0", "mlx5_0", "eth0"]


def test_wrap_gauge_and_lone_reset(jobwatt):
    report = diff(jobwatt, *pair(
        jobwatt, before=dict(hni_sts_tx_ok_octets=RANGE - 1500, hni_sts_rx_ok_octets=10**12),
        pct_prf_spt_status_spt_in_use=-9, hni_pkts_sent_by_tc_0=4))
    nic = report["nics"][0]
    assert (nic["tx_bytes"], nic["rx_bytes"], nic["tx_packets"], nic["changed"]) == (
        1500, None, 4, 4)
    assert nic["gauges"] == {"pct_prf_spt_status_spt_in_use": dict(before=1000, after=991)}
    assert list(nic["reset"]) == ["hni_sts_rx_ok_octets"] and "reset" in report["warnings"][0]
    assert min(nic["counters"].values()) == 0 and not set(nic["gauges"]) & set(nic["counters"])


def test_a_restarted_nic_gives_no_number(jobwatt):
    report = diff(jobwatt, *pair(jobwatt, 2, base=3, hni_sts_tx_ok_octets=10**6))
    assert [nic["tx_bytes"] for nic in report["nics"]] == [None, 0]
    assert report["network"]["lower_bounds"] and "cxi0 fell: it was reset" in report["warnings"][0]


@pytest.mark.parametrize("seconds", [-3590, 3610])
def test_a_step_of_the_clock_leaves_rates_right(jobwatt, seconds):
    still = dict.fromkeys(nics.CLOCK, 0)
    report = diff(jobwatt, *pair(jobwatt, 1, seconds, still, hni_sts_tx_ok_octets=10**9,
                                 **{**still, nics.CLOCK[0]: 9 * 10**9, nics.CLOCK[1]: 10**9}))
    assert report["network"]["tx_bytes_per_s"] == approx(1e8)
    assert "step of the clock" in report["warnings"][0]


@pytest.mark.parametrize("rate", ["25 Gb/sec (1X EDR)", "400 Gb/sec (8X HDR)"])
def test_infiniband_words_absences_and_saturation(jobwatt, rate):
    port(jobwatt.folder / "a", rate=rate, port_rcv_data=4 * 10**9, symbol_error=65535)
    counters = port(jobwatt.folder / "b", rate=rate, port_xmit_data=1000, port_rcv_data=2**32 - 1,
                    symbol_error=65535, port_xmit_packets="N/A (no PMA)", port_rcv_packets=7)
    (counters / "port_xmit_wait").unlink()
    (counters / "port_xmit_wait").mkdir()
    nic, = diff(jobwatt, "a/mlx5_0/ports/1", counters)["nics"]
    assert [nic[key] for key in ("tx_bytes", "rx_bytes", "tx_packets", "rx_packets", "link_errors",
                                 "drops", "tx_bytes_per_s")] == [4000, None, None, 7, None, 0, None]
    assert set(nic["saturated"]) == {"port_rcv_data", "symbol_error"}


def test_dumps_find_their_names(jobwatt, node):
    pair(jobwatt, 2, atu_ats_inval_cntr=5)
    names = sorted(nics.CASSINI, key=lambda name: name.replace("_", ""))
    assert names != sorted(names)
    dumps = [write_dump(jobwatt, tree, names) for tree in "ab"]
    assert_fails(jobwatt("net", "diff", *dumps, env=dict(JOBWATT_SYSFS=str(node.sys))), "--names")
    cassini(node.sys / "class/cxi")
    (jobwatt.folder / "jobwatt.ini").write_text(f"sysfs = {node.sys}\n")
    listing = "total 0\r\n" + "".join(f"-r--r--r-- 1 root root 4.0K Jun  5 18:36 {name}\r\n"
                                      for name in ["ALL-in-binary", *names])
    for origin in "this node's", "names.txt":
        report = diff(jobwatt, *dumps)
        assert {k: v for k, v in report["nics"][0]["counters"].items() if v} == {
            "atu_ats_inval_cntr": 5}
        assert len(report["nics"]) == 2 and origin in report["warnings"][0]
        (jobwatt.folder / "names.txt").write_text(listing, encoding="utf-16", newline="")


@pytest.mark.parametrize("cut", [5, 26, 26 * len(nics.CASSINI)])
def test_truncated_dump(jobwatt, cut):
    pair(jobwatt, 2)
    (jobwatt.folder / "list").write_text("\n".join(nics.CASSINI))
    before, after = (write_dump(jobwatt, tree, nics.CASSINI) for tree in "ab")
    after.write_bytes(after.read_bytes()[:-cut])
    assert_fails(jobwatt("net", "diff", "--names", "list", before, after), "b.txt is truncated")


@pytest.mark.parametrize("content, words", [
    ("", "empty"), ('{"meta": {}, "counters": [{"id', "truncated"), ("{}", "no snapshot"),
    ("[1]", "no snapshot"), ("hello", "no snapshot"), ('{"a": }', "x:1: not valid JSON"),
    ('{"counters": [{"interface": 1, "counter_name": "n", "value": 3}]', "truncated"),
    ('{"counters": [{"interface": 1, "counter_name": "n", "value": 3}, {"int', "truncated"),
    ('{"net_snapshot": 2}', "later release"), ('{"counters": []}', "no counter"),
    ('[{"interface": 1, "counter_name": "n", "value": "3"}]', "not a count"),
    (json.dumps([dict(interface=1, counter_name="n", value=3)] * 2), "twice")])
def test_bad_files(jobwatt, content, words):
    (jobwatt.folder / "x").write_text(content)
    assert_fails(jobwatt("net", "diff", "x", "x"), words)


def test_snapshots_that_do_not_belong_together(jobwatt):
    pair(jobwatt, hni_sts_tx_ok_octets=5)
    assert_fails(jobwatt("net", "diff", "b", "a"), "swapped")
    cassini(jobwatt.folder / "same-time", hni_sts_tx_ok_octets=5)
    assert "may be swapped" in diff(jobwatt, "same-time", "a")["warnings"][-1]
    for tree, host in zip("ab", ["n1", "n2"]):
        jobwatt("net", "collect", tree, "--host", host, "-o", host)
    assert_fails(jobwatt("net", "diff", "n1", "n2"), "different nodes: n1 and n2")
    port(jobwatt.folder / "c", port_xmit_data=9)
    port(jobwatt.folder / "d")
    assert_fails(jobwatt("net", "diff", "c", "d"), "swapped")
    assert_fails(jobwatt("net", "diff", "a", "d"), "no NIC in common")


def test_misuse(jobwatt):
    (jobwatt.folder / "empty").mkdir()
    (jobwatt.folder / "kept").write_text("x")
    for arguments in ["empty"], ["nowhere"], ["--sysfs", "empty"]:
        assert_fails(jobwatt("net", "collect", *arguments, "-o", "kept"), "no NIC")
    assert (jobwatt.folder / "kept").read_text() == "x"
    assert_fails(jobwatt("net", "collect", "empty"), "-o FILE", 2)
    assert_fails(jobwatt("net", "diff", "kept"), "two snapshots", 2)
    assert_fails(jobwatt("net", "diff", "kept", "kept", "-o", "kept"), "overwrite", 2)
    assert_fails(jobwatt("net", "diff", "a", "b", "--format", "hdf5"), "csv and html only", 2)
    assert_fails(jobwatt("net", "diff", *pair(jobwatt), "-o", "/dev/full"), "No space")


def test_pages_stand_alone_and_names_stay_text(jobwatt):
    pair(jobwatt, 2, before={"=<b>x": 0}, hni_sts_tx_ok_octets=5 << 30, hni_tx_ok_64=1,
         **{"=<b>x": 3})
    cassini(jobwatt.folder / "c", 0, 10, hni_sts_tx_ok_octets=7 << 20)
    for after in "bc":
        jobwatt("net", "diff", "a", after, "--format", "html", "-o", f"out-{after}.html")
    one, other = (path.read_text() for path in sorted(jobwatt.folder.glob("out*")))
    assert "5.00 GiB" in one and "5.00 GiB" not in other and "7.00 MiB" in other
    for caption in "Traffic of each NIC", "Packet sizes.", "movers by NIC", "CxiOpPackets":
        assert caption in one
    assert "<b>x" not in one and "=<b>x" in html.unescape(one)
    assert not re.search(r'<(script|img)|(href|src)="(?!data:)', one)
    rows = csv.DictReader(io.StringIO(jobwatt("net", "diff", "a", "b", "--format", "csv").stdout))
    deltas = {row["counter"]: row["delta"] for row in rows if row["nic"] == "cxi0"}
    assert (deltas["'=<b>x"], deltas["tx_bytes"]) == ("3", str(5 << 30))
    assert float(deltas["elapsed_s"]) == 10


def test_compare_two_experiments(jobwatt):
    pair(jobwatt, hni_sts_tx_ok_octets=1000)
    cassini(jobwatt.folder / "c", 0, 10, hni_sts_tx_ok_octets=1500, pct_spt_timeouts=40,
            oxe_channel_idle=10**9)
    for after in "bc":
        jobwatt("net", "diff", "a", after, "--format", "json", "-o", f"{after}.json")
    done = jobwatt("compare", "--format", "json", "b.json", "c.json")
    network = json.loads(done.stdout)["network"]
    assert (network["tx_bytes"]["change_pct"], network["timeouts"]["change"]) == (50, 40)
    assert [item["name"] for item in network["counters"]] == [
        "pct_spt_timeouts", "hni_sts_tx_ok_octets"]
    assert re.search(r"Time-outs +0 +40", jobwatt("compare", "b.json", "c.json").stdout)
    jobwatt("net", "collect", "a", "-o", "a.json")
    assert_fails(jobwatt("compare", "a.json", "b.json"), "net diff")


def clock(seconds):
    return {**dict.fromkeys(nics.CLOCK, 0), nics.CLOCK[0]: seconds * 10**9}


def test_most_nics_being_strangers_is_enough(jobwatt):
    for number in range(4):
        cassini(jobwatt.folder / "a", number, **clock(5000))
        cassini(jobwatt.folder / "one", number, 10, base=1000 if number else 7,
                **clock(5010 if number else 9000))
        cassini(jobwatt.folder / "most", number, 10, base=7 if number else 1000, **clock(9000))
    assert_fails(jobwatt("net", "diff", "a", "most"), "different nodes")
    # The clock of a NIC that is not believed must not set the time for the others.
    report = diff(jobwatt, "a", "one")
    assert (report["elapsed_s"], len(report["warnings"])) == (10, 1)
    assert "different nodes" in diff(jobwatt, "a/cxi0", "most/cxi0")["warnings"][-1]


def test_errors_that_saturate_a_counter_are_a_problem(jobwatt):
    port(jobwatt.folder / "a", symbol_error=35, link_downed=255)
    port(jobwatt.folder / "b", symbol_error=65535, link_downed=255, port_rcv_errors=2)
    report = diff(jobwatt, "a", "b")
    nic, = report["nics"]
    assert (nic["link_errors"], nic["link_downs"], nic["lower_bounds"]) == (65502, None, True)
    assert levels(report)["link_errors"] == "problem"
    assert "At least 65502 link errors" in jobwatt("net", "diff", "a", "b").stdout


def test_a_quiet_nic_s_losses_do_not_hide_behind_a_busy_one_s(jobwatt):
    pair(jobwatt, 2, pct_retry_srb_requests=900, hni_pkts_sent_by_tc_0=10**9)
    cassini(jobwatt.folder / "b", 1, 10, pct_retry_srb_requests=500, hni_pkts_sent_by_tc_0=1000)
    verdicts = diff(jobwatt, "a", "b")["network"]["verdicts"]
    verdict, = (v for v in verdicts if v["topic"] == "retries")
    assert verdict["level"] == "problem" and "cxi1 had 500" in verdict["text"]


@pytest.mark.parametrize("seconds, expected", [(3600, ["ok", "note"]), (10, ["note", "problem"])])
def test_an_idle_node_s_chatter_is_no_problem(jobwatt, seconds, expected):
    for name, on in ("a", 0), ("b", 1):
        counters = dict(tx_bytes=on * 300_000, tx_packets=on * 3000, rx_packets=on * 3000,
                        rx_dropped=on * 1800)
        (jobwatt.folder / name).write_text(json.dumps(dict(net_snapshot=1, nics=[dict(
            name="eno1", unix_ns=(nics.STAMP + on * seconds) * 10**9, counters=counters)])))
    found = levels(diff(jobwatt, "a", "b"))
    assert [found["packet_sizes"], found["drops"]] == expected


def test_dumps_that_look_whole_but_may_not_be(jobwatt):
    pair(jobwatt, 11)
    (jobwatt.folder / "list").write_text("\n".join(nics.CASSINI))
    dump = write_dump(jobwatt, "b", nics.CASSINI)
    assert "cxi10 before cxi2" in diff(jobwatt, "a", dump, "--names", "list")["warnings"][0]
    dump.write_text("".join(dump.read_text().splitlines(True)[:-len(nics.CASSINI)]))
    warning, = diff(jobwatt, "a", dump, "--names", "list")["warnings"]
    assert "cxi10 is in a only" in warning and "b.txt may be truncated" in warning


def test_numbers_in_json_are_exact_or_refused(jobwatt):
    def save(name, value):
        entry = dict(interface=1.0, counter_name="n", value=value)
        (jobwatt.folder / name).write_text(json.dumps([entry]))
    save("a", 3.0)
    save("b", 2**56 - 1)
    assert diff(jobwatt, "a", "b")["nics"][0]["counters"] == {"n": 2**56 - 4}
    for value in 3.5, 2.0**55, 2**63 + 5, float("nan"):
        save("b", value)
        assert_fails(jobwatt("net", "diff", "a", "b"), "not a count")


def test_compare_takes_nothing_unknown_for_0(jobwatt):
    pair(jobwatt, before=dict(only_here=0), only_here=10**6, atu_at_stall_ccp=500,
         atu_ats_inval_cntr=70, hni_sts_tx_ok_octets=9)
    cassini(jobwatt.folder / "c", 0, 20, atu_at_stall_ccp=-1, hni_sts_tx_ok_octets=9)
    for after in "bc":
        report = diff(jobwatt, "a", after)
        report["network"]["rx_bytes"] = "n/a"
        (jobwatt.folder / f"{after}.json").write_text(json.dumps(report, indent=4, sort_keys=True))
    both = json.loads(jobwatt("compare", "--format", "json", "b.json", "c.json").stdout)
    assert both["network"]["counters"] == [dict(name="atu_ats_inval_cntr", before=70, after=0)]
    assert both["network"]["rx_bytes"]["change"] is None
    assert both["warnings"][0].startswith("c.json: On cxi0, atu_at_stall_ccp fell")
    text = jobwatt("compare", "b.json", "c.json").stdout
    assert "b.json, over 10.0 s" in text and "c.json, over 20.0 s" in text
    assert "Warning: c.json" in text and "Noise" not in text
