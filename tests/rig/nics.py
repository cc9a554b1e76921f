"""Stand-ins for network hardware: sysfs folders as HPE's and the RDMA core's drivers lay them out.

Files are padded, so that a job can overwrite them in place with Node.put.
"""

from node import Node

STAMP = 1_746_204_071
CLOCK = ("cq_cq_tou_num_idles", "cq_cq_tou_num_flits", "cq_cq_tou_num_stalls")
CASSINI = [
    *(f"hni_sts_{way}_ok_octets" for way in ("tx", "rx")),
    *(f"hni_{what}_{n}" for n in range(8)
      for what in ("pkts_sent_by_tc", "pkts_recv_by_tc", "tx_paused", "rx_paused", "discard_cntr")),
    *(f"hni_{way}_ok_{size}" for way in ("tx", "rx") for size in ("64", "8192_to_max", "ieee")),
    *(f"lpe_net_match_{how}_{n}" for how in ("priority", "overflow") for n in range(4)),
    *(f"parbs_tarb_pi_{path}posted_{what}" for path in ("", "non_")
      for what in ("pkts", "blocked_cnt")),
    "pct_spt_timeouts", "pct_sct_timeouts", "pct_retry_srb_requests", "pct_no_trs_nacks",
    "pct_trs_rsp_nack_drops", "hni_pcs_good_cw", "hni_pcs_corrected_cw", "hni_pcs_uncorrected_cw",
    "hni_llr_tx_replay_event", "hni_llr_rx_replay_event", "oxe_channel_idle",
    "pct_prf_spt_status_spt_in_use", "atu_at_stall_ccp", "atu_ats_inval_cntr"]
PORT = ["port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets",
        "port_xmit_wait", "symbol_error", "port_rcv_errors", "port_xmit_discards", "link_downed"]


def stamped(value, seconds=0):
    return f"{value}@{STAMP + seconds}.000000000"


def cassini(folder, number=0, seconds=0, speed=200_000, version="1.1", base=1000, **growth):
    """Makes FOLDER/cxiN, and returns its telemetry. A counter is base + growth; None omits it."""
    device = folder / f"cxi{number}/device"
    for name, value in dict(speed=speed, link=1, cassini_version=version).items():
        Node.write(device / "properties" / name, value)
    for name, value in {**dict.fromkeys(CASSINI, 0), **growth}.items():
        if value is not None:
            Node.write(device / "telemetry" / name, stamped(base + value, seconds).ljust(48))
    (device / "telemetry/ALL-in-binary").write_bytes(b"7@1.0\0\xff" * 99)
    return device / "telemetry"


def port(folder, name="mlx5_0", number=1, rate="100 Gb/sec (4X EDR)", layer="InfiniBand", **values):
    """Makes FOLDER/NAME/ports/N, and returns its counters, which are 0 unless given."""
    top = folder / name / "ports" / str(number)
    for file, value in dict(rate=rate, link_layer=layer, state="4: ACTIVE").items():
        Node.write(top / file, value)
    for file, value in {**dict.fromkeys(PORT, 0), **values}.items():
        Node.write(top / "counters" / file, str(value).ljust(24))
    return top / "counters"


def net_dev(**interfaces):
    """The text of /proc/net/dev, for {name: bytes sent}. Each received twice as much."""
    return "Inter-|   Receive |  Transmit\n face |bytes packets|bytes packets\n" + "\n".join(
        f"{name:>6}:{2 * sent:12} 20 0 0 0 0 0 0 {sent:12} 10 0 0 0 0 0 0"
        for name, sent in interfaces.items())


def interface(node, name, hardware=True, lower=None, **files):
    """Makes /sys/class/net/NAME, a link as in the kernel."""
    folder = node.sys / "devices" / ("pci0000:00" if hardware else "virtual") / "net" / name
    for file, value in {"type": 1, **files, **({f"lower_{lower}": ""} if lower else {})}.items():
        node.write(folder / file, value)
    (node.sys / "class/net").mkdir(parents=True, exist_ok=True)
    (node.sys / "class/net" / name).symlink_to(folder)
