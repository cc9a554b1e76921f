"""Taking snapshots, and summarising two of them."""

from __future__ import annotations

import codecs
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any, Dict, Iterable, Union

from .. import _program

PathLike = Union[str, "os.PathLike[str]"]
Summary = Dict[str, Any]

TOP = 20
IMPORTANT = {
    "atu_cache_evictions", "pct_trs_rsp_nack_drops",
    *(f"atu_cache_hit_{size}_page_size_0" for size in ("base", "derivative1")),
    *(f"hni_{way}_paused_{traffic_class}" for way in ("rx", "tx") for traffic_class in (0, 1)),
    *(f"lpe_{what}_0" for what in ("net_match_overflow", "net_match_priority", "rndzv_puts",
                                   "rndzv_puts_offloaded")),
    *(f"parbs_tarb_pi_{path}_{what}" for path in ("posted", "non_posted")
      for what in ("blocked_cnt", "pkts")),
}


def call(*arguments: PathLike) -> str:
    """What the program prints. Its complaints become ValueError, as in net-prof."""
    done = subprocess.run([_program.find(), *arguments], stdin=subprocess.DEVNULL,
                          capture_output=True)
    if done.returncode:
        raise ValueError(str(_program.failure(done.returncode, done.stderr)))
    return done.stdout.decode()


def collect(input_path: PathLike, output_file: PathLike) -> None:
    """Saves the counters of a folder of cxiN entries, or of one cxiN/device/telemetry."""
    call("net", "collect", "--format=net-prof", "-o", os.path.abspath(output_file), "--",
         os.path.normpath(input_path))
    print(f"Collected the counters of {os.fspath(input_path)} in {os.fspath(output_file)}")


def _read_text(path: PathLike) -> str:
    data = Path(path).read_bytes()
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace")


def _read_json(path: PathLike) -> dict[str, Any] | None:
    """None for a dump or a folder, and for what the program will refuse."""
    try:
        content = None if os.path.isdir(path) else json.loads(_read_text(path))
    except ValueError:
        return None
    return {"counters": content} if isinstance(content, list) else \
        content if isinstance(content, dict) else None


def _find_names(snapshot: PathLike, is_dump: bool) -> Path | None:
    """A list beside the dump, or else that of a net-prof that is installed too."""
    places = [Path(snapshot).parent / name for name in ("names.txt", "metrics.txt") if is_dump]
    places += [Path(folder) / "net_prof/data/metrics.txt" for folder in sys.path]
    return next((place for place in places if os.path.isfile(place)), None)


def _read_names(path: PathLike) -> list[str]:
    lines = [line.strip() for line in _read_text(path).splitlines()]
    names = [line.split()[-1].split("/")[-1] for line in lines
             if line and not line.startswith(("#", "total "))]
    return [name for name in names if name and name[0] != "." and name != "ALL-in-binary"]


def _differences(nic: dict[str, Any]) -> dict[str, int]:
    """net-prof counts a gauge's change too. A counter that was reset has no difference."""
    gauges = {name: pair["after"] - pair["before"] for name, pair in nic["gauges"].items()}
    return {**nic["counters"], **gauges}


def _number(listed: list[str], present: Iterable[str]) -> dict[int, str]:
    """net-prof's list is in the order of a shell that overlooks underscores."""
    rest = sorted(set(present) - set(listed), key=lambda name: (name.replace("_", ""), name))
    return dict(enumerate(listed + rest, start=1))


def _meta(content: dict[str, Any] | None) -> dict[str, Any]:
    head = (content or {}).get("meta", content) or {}
    return {key: value for key, value in head.items()
            if key not in ("net_snapshot", "host", "boot_id", "nics", "counters")}


def _tabulate(names: dict[int, str], nics: dict[int, dict[str, int]]) -> Summary:
    full = {(iface, number): diffs[name] for number, name in names.items()
            for iface, diffs in nics.items() if name in diffs}
    rows: dict[int, list[dict[str, Any]]] = {iface: [] for iface in nics}
    important: dict[int, dict[str, Any]] = {}
    for (iface, number), diff in full.items():
        name = names[number]
        rows[iface].append(dict(iface=iface, metric_id=number, metric_name=name, diff=diff))
        if name in IMPORTANT:
            important.setdefault(number, dict(metric_name=name, diffs={}))["diffs"][iface] = diff
    non_zero = {iface: sum(row["diff"] != 0 for row in own) for iface, own in rows.items()}
    top = {iface: sorted(own, key=lambda row: -abs(int(row["diff"])))[:TOP]
           for iface, own in rows.items()}
    return dict(total_non_zero=sum(non_zero.values()), non_zero_per_iface=non_zero,
                top20_per_iface=top, important_metrics=important, full_diffs=full)


def summarize(before_path: PathLike, after_path: PathLike,
              metrics_path: PathLike | None = None) -> Summary:
    """What changed between two snapshots: JSON files, text dumps or telemetry folders.

    Beside net-prof's keys, "metric_names" maps ids to names, and "jobwatt" holds the report as
    "json", "text" and "html", so that the files may be overwritten afterwards. What
    limits the result, such as a counter that was reset, raises a RuntimeWarning.
    """
    before, after = _read_json(before_path), _read_json(after_path)
    is_dump = before is None and not os.path.isdir(before_path)
    names_path = metrics_path or _find_names(before_path, is_dump)
    flags = [f"--names={os.fspath(names_path)}"] if names_path else []
    reports = {form: call("net", "diff", f"--format={form}", "-o", "-", *flags, "--", before_path,
                          after_path) for form in ("json", "text", "html")}
    report = json.loads(reports["json"])
    for warning in report["warnings"]:
        warnings.warn(warning, RuntimeWarning, stacklevel=2)
    nics = {int(nic["name"][len("cxi"):]) + 1: _differences(nic)
            for nic in report["nics"] if nic["family"] == "cassini"}
    # A list that the caller names also chooses the counters.
    present = [] if metrics_path else [name for diffs in nics.values() for name in diffs]
    names = _number(_read_names(names_path) if names_path else [], present)
    return dict(before_meta=_meta(before), after_meta=_meta(after), **_tabulate(names, nics),
                collected=(before or {}).get("counters", []), metric_names=names, jobwatt=reports)
