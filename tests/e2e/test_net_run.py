"""NICs during a run: stand-ins whose counters the job moves, and a real veth pair."""

import csv
import io
import json
import os
import re
import resource
import shutil
import subprocess
import sys

import pytest

import nics
from captures import unpack
from nics import cassini, port, stamped
from node import Node, acts

# The sources read every 20 or 50 ms.
PAUSE = 0.25


def by_name(report):
    return {nic["name"]: nic for nic in report["hosts"][0]["nics"]}


def grow(telemetry, **growth):
    return {telemetry / name: stamped(1000 + value, 1) for name, value in growth.items()}


def test_each_kind_of_nic_counts_once(jobwatt, node):
    telemetry = cassini(node.sys / "class/cxi")
    counters = port(node.sys / "class/infiniband", port_rcv_packets="N/A (no PMA)")
    roce = port(node.sys / "class/infiniband", "mlx5_1", layer="Ethernet")
    for name in "hsn0", "eno1", "eno2":
        nics.interface(node, name, speed=10000)
    nics.interface(node, "fabric0", type=32)
    for name, lower in dict(bond0="eno1", vlan7="bond0", br0="vlan7", veth1=None, lo=None).items():
        nics.interface(node, name, hardware=False, lower=lower)
    names = os.listdir(node.sys / "class/net")
    dev = node.write(node.proc / "net/dev", nics.net_dev(**dict.fromkeys(names, 100)))
    step = {**grow(telemetry, hni_sts_tx_ok_octets=5 << 20, hni_pkts_sent_by_tc_3=5),
            counters / "port_xmit_data": 1000, roce / "port_xmit_data": 1,
            dev: nics.net_dev(**dict.fromkeys(names, 400))}
    report = jobwatt.measure(node, *acts(step, pause=0))
    found = by_name(report)
    assert {name: nic["tx_bytes"] for name, nic in found.items()} == dict(
        cxi0=5 << 20, mlx5_0=4000, mlx5_1=4, eno1=300, eno2=300)
    assert (found["cxi0"]["tx_packets"], found["mlx5_0"]["rx_packets"]) == (5, None)
    assert (found["eno1"]["rx_bytes"], found["eno1"]["link_bits_per_s"]) == (600, 10e9)
    assert report["network"]["tx_bytes"] == (5 << 20) + 4604
    assert "traffic of the whole node: 5.00 MiB sent, 1.17 KiB received.\n" in report["text"]
    assert "cxi0" not in report["text"] and not report["warnings"]
    rows = list(csv.DictReader(io.StringIO(jobwatt("report", "--format", "csv").stdout)))
    assert [(row["scope"], row["nic"], row["tx_bytes"]) for row in rows[1:4]] == [
        ("host", "", str((5 << 20) + 4604)), ("nic", "cxi0", str(5 << 20)),
        ("nic", "mlx5_0", "4000")]

    without = jobwatt.measure(node, "--exclude", "cxi,infiniband", "--", "true")
    assert set(by_name(without)) == {"hsn0", "fabric0", "eno1", "eno2"}
    off = jobwatt.measure(node, "--net", "off", "--", "true")
    assert (off["hosts"][0]["nics"], off["network"]) == ([], None)
    assert jobwatt("run", "--net", "all", "--", "true").returncode == 2


def test_captured_nodes(jobwatt, node):
    unpack("sysfs/procfs.tar.gz", "procfs/sys/class/infiniband", node.sys / "class/infiniband")
    unpack("sysfs/procfs.tar.gz", "procfs/proc/net", node.proc / "net")
    found = by_name(jobwatt.measure(node, "--", "true"))
    assert {name: nic["tx_bytes"] for name, nic in found.items()} == dict.fromkeys(
        ["hfi1_0", "mlx4_0:1", "mlx4_0:2", "mlx5_0", "eth0"], 0)


def test_wrap_reset_and_saturation(jobwatt, node):
    wrapping = cassini(node.sys / "class/cxi", 0, hni_sts_tx_ok_octets=(1 << 56) - 1100)
    restarting = cassini(node.sys / "class/cxi", 1, hni_sts_tx_ok_octets=10**15)
    counters = port(node.sys / "class/infiniband", port_xmit_data=2**32 - 99, symbol_error=65535)
    sent = "hni_sts_tx_ok_octets"
    report = jobwatt.measure(node, *acts(
        {wrapping / sent: stamped(50).ljust(48), restarting / sent: stamped(7).ljust(48),
         counters / "port_xmit_data": 2**32 - 1, counters / "port_rcv_data": 2},
        {restarting / sent: stamped(507)}, pause=PAUSE))
    assert [(nic["tx_bytes"], nic["lower_bounds"]) for nic in by_name(report).values()] == [
        (150, False), (500, True), (None, False)]
    assert (by_name(report)["mlx5_0"]["rx_bytes"], by_name(report)["mlx5_0"]["link_errors"]) == (
        8, None)
    assert "cxi1 were reset" in report["warnings"][0] and "mlx5_0 stuck" in report["warnings"][1]
    assert "at least 650 B sent" in report["text"]


def test_regions_problems_and_the_chart(jobwatt, node):
    telemetry = cassini(node.sys / "class/cxi")
    mark = f"{jobwatt.program} mark"
    report = jobwatt.measure(node, *acts(
        grow(telemetry, hni_sts_tx_ok_octets=111), f"{mark} begin reduce",
        grow(telemetry, hni_sts_tx_ok_octets=111 + (8 << 20), pct_spt_timeouts=2,
             hni_tx_paused_1=10**6, hni_pkts_recv_by_tc_1=30),
        f"{mark} end reduce", grow(telemetry, pct_spt_timeouts=3), pause=PAUSE))
    region, = report["regions"]
    assert [region[key] for key in ("tx_bytes", "rx_bytes", "rx_packets", "net_errors",
                                    "tx_paused_s", "tx_wait_ticks")] == [
        8 << 20, 0, 30, 2, pytest.approx(0.001), None]
    rate, = re.findall(r"^reduce +8.00 MiB +0 B +([\d.]+) MB/s", report["text"], re.M)
    assert float(rate) == pytest.approx((8 << 20) / region["runtime_s"] / 1e6, rel=0.01)
    assert "Time-outs: 3 time-outs on cxi0" in report["text"]
    assert "Bandwidth over time" in jobwatt("report", "--format", "html").stdout
    rows = csv.DictReader(io.StringIO(jobwatt("series").stdout))
    assert sum(float(row["value"] or 0) for row in rows if row["metric"] == "tx") == 111 + (8 << 20)


def test_a_busy_link_is_told_without_asking(jobwatt, node):
    telemetry = cassini(node.sys / "class/cxi")
    port(node.sys / "class/infiniband", port_xmit_data=2**64 - 1)
    step = grow(telemetry, hni_sts_tx_ok_octets=10**11, pct_retry_srb_requests=3)
    report = jobwatt.measure(node, *acts(step, pause=0))
    assert "  Bandwidth: " in report["text"] and "  Retries: 3 " in report["text"]
    assert "Time-outs" not in report["text"]
    assert by_name(report)["mlx5_0"]["tx_bytes"] is None


def test_full_snapshots_in_each_round_and_their_comparison(jobwatt, node):
    file = cassini(node.sys / "class/cxi") / "atu_at_stall_ccp"
    for run_id, step in ("a", 5), ("b", 500):
        script = f"printf '%s@9.0\\n' $(($(cut -d@ -f1 {file}) + {step})) >new; cat new >{file}"
        report = jobwatt.measure(node, "--net", "full", "--rounds", "2", "--run-id", run_id, "--",
                                 "sh", "-c", script)
        assert [(host["nics"][0]["changed"], host["nics"][0]["counters"])
                for host in report["hosts"]] == [(1, {"atu_at_stall_ccp": step})] * 2
    assert "Largest movers" in report["text"]
    run = jobwatt.results / "sh/b"
    assert "atu_at_stall_ccp" in jobwatt("net", "diff", *(
        run / f"n1.net-{moment}.json" for moment in ("start", "end"))).stdout
    done = jobwatt("compare", "--format", "json", jobwatt.results / "sh/a", run)
    assert json.loads(done.stdout)["network"]["counters"] == [
        dict(name="atu_at_stall_ccp", before=5, after=500)]
    (run / "n1.net-end.json").write_text('{"net_snapshot": 1, "ni')
    assert "truncated" in " ".join(jobwatt.report(run)["warnings"])


@pytest.mark.once
def test_snapshots_where_the_stack_limit_is_above_the_memory_limit(jobwatt, node):
    def limit():
        resource.setrlimit(resource.RLIMIT_STACK, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))

    if 0 <= resource.getrlimit(resource.RLIMIT_STACK)[1] < 4 << 30:
        pytest.skip("the stack limit cannot be raised here")
    cassini(node.sys / "class/cxi")
    done = jobwatt("run", *node.flags, "--net", "full", "--", "true", preexec_fn=limit)
    assert sorted(path.name for path in jobwatt.results.glob("*/*/*.net-*")) == [
        "n1.net-end.json", "n1.net-start.json"], done.stderr


def test_full_on_every_node_of_a_parallel_job(jobwatt):
    ranks = []
    hosts = [f"x4306c7s{rank}b0n0" for rank in range(2)]
    for rank in range(2):
        node = Node(jobwatt.folder / f"node{rank}")
        file, *_ = (cassini(node.sys / "class/cxi", n) / "hni_sts_tx_ok_octets" for n in range(4))
        command = [jobwatt.program, "run", *node.flags, "--host", hosts[rank], "--net", "full",
                   "--", "sh", "-c", node.put(file, stamped(1000 + 10**rank, 1))]
        ranks += [":", "-n", "1", *command]
    if not shutil.which("mpirun.mpich"):
        pytest.skip("MPICH is not installed")
    subprocess.run(["mpirun.mpich", *ranks[1:]], cwd=jobwatt.folder, env=jobwatt.env, check=True,
                   timeout=60, stdin=subprocess.DEVNULL)
    report = jobwatt.report()
    assert [host["nics"][0]["counters"] for host in report["hosts"]] == [
        {"hni_sts_tx_ok_octets": 1}, {"hni_sts_tx_ok_octets": 10}]
    assert report["network"]["tx_bytes"] == 11
    text = jobwatt("report").stdout
    assert re.search(rf"^{hosts[1]}/cxi0 +10 B ", text, re.M)
    assert f"hni_sts_tx_ok_octets  11  91% on {hosts[1]}/cxi0\n" in text
    page = jobwatt("report", "--format", "html").stdout
    assert f"<td>11<td>10<td>{hosts[1]}/cxi0" in page and f"<b>5</b> {hosts[1]}/cxi0" in page


def test_full_never_fails_the_job(jobwatt, node):
    done = jobwatt("run", *node.flags, "--net", "full", "--", "sh", "-c", "exit 3")
    assert done.returncode == 3 and "no Cassini or InfiniBand NIC" in " ".join(done.stderr.split())
    cassini(node.sys / "class/cxi")
    report = jobwatt.measure(node, "--net", "full", "--", "rm", "-r", node.sys / "class/cxi")
    assert "none was saved at the end" in " ".join(report["warnings"])
    cassini(node.sys / "class/cxi")
    assert jobwatt("run", *node.flags, "--net", "full", "--", "./absent").returncode == 127
    assert not (jobwatt.results / "absent").exists()


def test_a_snapshot_that_hangs_is_given_up(jobwatt, node):
    """Only a snapshot lists the folder, and strace makes that slow."""
    telemetry = cassini(node.sys / "class/cxi")
    slowly = ["strace", "-f", "-o", os.devnull, "-P", telemetry, "-e", "trace=getdents64", "-e",
              "inject=getdents64:delay_enter=4000000:when=1"]
    if not shutil.which("strace") or subprocess.run([*slowly, "true"]).returncode:
        pytest.skip("strace cannot inject a delay here")
    subprocess.run([*slowly, jobwatt.program, "run", *node.flags, "--net", "full", "--", "sleep",
                    "1.5"], cwd=jobwatt.folder, env=jobwatt.env, check=True, timeout=60)
    assert "did not answer in time" in " ".join(jobwatt.report()["warnings"])
    assert not list(jobwatt.results.glob("*/*/*.net-*"))


SENDER = """
import socket
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind(("top", 0))
for _ in range(5000):
    wire.send(b"\\xff" * 6 + b"\\x02" * 6 + b"\\x88\\xb5" + bytes(986))
"""


@pytest.mark.parametrize("own_sysfs", [False, True])
def test_a_real_veth_pair(jobwatt, own_sysfs):
    """The frames pass a bridge on their way. Without IPv6, nothing else is sent."""
    setup = ("mount -t sysfs none /sys; " * own_sysfs +
             "f=/proc/sys/net/ipv6/conf/default/disable_ipv6; [ ! -e $f ] || echo 1 >$f; "
             "ip link add near type veth peer name far; "
             "ip link add top type bridge mcast_snooping 0; ip link set near master top; "
             "for i in near far top; do ip link set $i up; done; ")
    private = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec"]
    if not shutil.which("ip") or subprocess.run([*private, setup]).returncode:
        pytest.skip("a network namespace with a veth and a bridge cannot be made here")
    ready = "until bridge link | grep -q forwarding && ip -o link show top | grep -q 'state UP'"
    subprocess.run([*private, f'{setup}{ready}; do sleep 0.05; done; exec "$@"', "-",
                    jobwatt.program, "run", "--", sys.executable, "-c", SENDER],
                   cwd=jobwatt.folder, env=jobwatt.env, check=True, timeout=60)
    report = jobwatt.report()
    assert {name: (nic["tx_bytes"], nic["rx_bytes"], nic["tx_packets"])
            for name, nic in by_name(report).items()} == dict(
        near=(5_000_000, 0, 5000), far=(0, 5_000_000, 0))
    assert "4.77 MiB sent" in jobwatt("report").stdout


def test_trees_with_nothing_but_a_counter(jobwatt, node):
    data = node.write(node.sys / "class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", 0)
    names = "eth0", "eno1", "eno1.7", "bond0"
    for name in names:
        (node.sys / "class/net" / name).mkdir(parents=True)
    shutil.copytree(node.sys, jobwatt.folder / "before")
    dev = node.write(node.proc / "net/dev", nics.net_dev(**dict.fromkeys(names, 100)))
    step = {data: 1000, dev: nics.net_dev(**dict.fromkeys(names, 400))}
    report = jobwatt.measure(node, *acts(step, pause=0))
    assert {name: nic["tx_bytes"] for name, nic in by_name(report).items()} == dict(
        mlx5_0=4000, eno1=300, eth0=300)
    assert ": 4.49 KiB sent, at least 1.17 KiB received." in " ".join(report["text"].split())
    text = " ".join(jobwatt("net", "diff", "before", node.sys).stdout.split())
    assert "1 item changed" in text and ": 3.91 KiB sent and an unknown amount received" in text
