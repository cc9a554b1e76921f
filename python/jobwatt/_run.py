"""A saved run, as Python values. All arithmetic is the program's."""

from __future__ import annotations

import csv
import io
import json
import os
import subprocess
import sys
import tempfile
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, Callable, NamedTuple, Optional, cast

from . import _program


class RegionTotals(NamedTuple):
    calls: int
    runtime_s: Optional[float]
    energy_j: Optional[float]


def _text(cell: str) -> str:
    """Without the apostrophe that guards spreadsheets."""
    guarded = cell.startswith("'") and cell[1:].lstrip(" ").startswith(tuple("=+-@"))
    return sys.intern(cell[1:] if guarded else cell)


def _number(cell: str) -> float | None:
    return float(cell) if cell else None


@lru_cache(maxsize=1)
def _time(cell: str) -> datetime:
    return datetime.fromisoformat(cell.replace("Z", "+00:00"))


_READERS: dict[str, Callable[[str], object]] = {
    "time": _time, "elapsed_s": _number, "interval_s": _number, "round": int, "value": _number,
    "counted": lambda cell: cell == "true",
}


def _shown(value: float | None, unit: str) -> str:
    if value is None:
        return f"unknown {unit}"
    return f"{value:,.0f} {unit}" if value >= 1000 else f"{value:.3g} {unit}"


def read_report(path: str, flags: list[str]) -> dict[str, Any]:
    fixed = ["--format=json", "--output=-", "--watch=no"]
    text = _program.output("report", *flags, *fixed, "--", path)
    return cast("dict[str, Any]", json.loads(text))


class Run:
    """A run's totals. What was not measured is None, never 0."""

    def __init__(self, path: str | None, report: dict[str, Any]) -> None:
        self.path = path
        self._report = report

    @property
    def report(self) -> dict[str, Any]:
        """All of `jobwatt report --format json`."""
        return self._report

    def _figure(self, key: str) -> float | None:
        value = self.report.get(key)
        return None if value is None else float(value)

    @property
    def energy_j(self) -> float | None:
        """The node's CPUs and memory, and the job's GPUs."""
        total = self.report.get("energy_j", {}).get("total")
        return None if total is None else float(total)

    @property
    def own_energy_j(self) -> float | None:
        """The job's share of energy_j, which is less where others used the node."""
        return self._figure("own_energy_j")

    @property
    def runtime_s(self) -> float | None:
        return self._figure("runtime_s")

    @property
    def power_w(self) -> float | None:
        return self._figure("power_w")

    @property
    def co2e_g(self) -> float | None:
        return self._figure("co2e_g")

    @property
    def cost(self) -> float | None:
        return self._figure("cost")

    @property
    def components(self) -> dict[str, float | None]:
        """Joules for cpu, dram, gpu and other."""
        return {name: None if joules is None else float(joules)
                for name, joules in self.report.get("energy_j", {}).items() if name != "total"}

    @property
    def basis(self) -> dict[str, str | None]:
        """For each component: counter, integrated or modelled."""
        return dict(self.report.get("basis", {}))

    @property
    def regions(self) -> dict[str, RegionTotals]:
        return {entry["name"]: RegionTotals(entry["calls"], entry["runtime_s"], entry["energy_j"])
                for entry in self.report.get("regions", [])}

    @property
    def warnings(self) -> list[str]:
        return list(self.report.get("warnings", []))

    @cached_property
    def series(self) -> dict[str, list[Any]]:
        """The columns of `jobwatt series`, for pandas.DataFrame. Read when first asked for."""
        if not self.report or self.path is None:
            raise _program.Error("nothing was recorded")
        with tempfile.TemporaryFile() as complaint, subprocess.Popen(
                [_program.find(), "series", "--which=no", "--", self.path],
                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=complaint) as process:
            assert process.stdout
            rows = csv.reader(io.TextIOWrapper(process.stdout, encoding="utf-8", newline=""))
            columns: dict[str, list[Any]] = {name: [] for name in next(rows, [])}
            readers = [(column, _READERS.get(name, _text)) for name, column in columns.items()]
            for row in rows:
                for (column, read), cell in zip(readers, row):
                    column.append(read(cell))
            if process.wait():
                complaint.seek(0)
                raise _program.failure(process.returncode, complaint.read())
        return columns

    def __repr__(self) -> str:
        modelled = " (includes modelled energy)" if "modelled" in self.basis.values() else ""
        parts = [_shown(self.energy_j, "J") + modelled, _shown(self.runtime_s, "s"),
                 _shown(self.co2e_g, "g CO2e"),
                 _shown(self.cost, self.report.get("factors", {}).get("currency", "cost"))]
        if self.warnings:
            parts.append("see .warnings")
        return f"<{type(self).__name__} {self.report.get('app', '')}: {', '.join(parts)}>"


def load(path: str | os.PathLike[str] = "jobwatt_results", **options: _program.Option) -> Run:
    """Reads a run's folder, or the latest run below a folder.

    The keywords are the options of `jobwatt report`, such as pue=1.2. Raises ValueError for a bad
    option, and Error if there is no run to read.
    """
    path = os.path.abspath(path)
    # Settled now, so that the series is not that of a run which starts later.
    if os.path.isdir(path):
        path = os.fsdecode(_program.output("series", "--which", "--", path)[:-1])
    return Run(path, read_report(path, _program.flags(options)))
