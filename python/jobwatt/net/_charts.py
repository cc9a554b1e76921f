"""net-prof's single charts, as image files. Only these need matplotlib."""

from __future__ import annotations

import importlib
import math
from collections import Counter
from contextlib import contextmanager
from typing import Any, Collection, Iterator, Sequence

from ._summary import PathLike, Summary


@contextmanager
def _axes(title: str, rows: int, path: PathLike | None) -> Iterator[Any]:
    """Without a path, the chart is shown."""
    pyplot = importlib.import_module("matplotlib.pyplot")
    figure, axes = pyplot.subplots(figsize=(9, 1.5 + 0.3 * rows), constrained_layout=True)
    try:
        axes.set_title(title)
        yield axes
        if path is None:
            pyplot.show()
        else:
            figure.savefig(path)
    finally:
        pyplot.close(figure)


def _bars(title: str, bars: Sequence[tuple[str, int]], path: PathLike | None,
          color: str | None = None) -> None:
    if not bars:
        print(f"{title}: nothing to draw")
        return
    with _axes(title, len(bars), path) as axes:
        axes.barh([name for name, _ in bars], [value for _, value in bars], color=color)
        axes.invert_yaxis()


def generate_iface_barchart(summary: Summary, iface: int, output_path: PathLike, *,
                            color: str | None = None) -> None:
    rows = summary["top20_per_iface"].get(iface, [])
    _bars(f"Largest differences of interface {iface}",
          [(row["metric_name"], row["diff"]) for row in rows], output_path, color)


def non_zero_bar_chart(summary: Summary, output_path: PathLike | None = None, *,
                       title: str = "Items that changed", facecolor: str | None = None) -> None:
    _bars(title, [(f"Interface {iface}", count)
                  for iface, count in summary["non_zero_per_iface"].items()], output_path,
          facecolor)


def group_barchart(summary: Summary, output_path: PathLike, top_n: int = 15, *,
                   exclude: Collection[str] = ("UNGROUPED",)) -> None:
    groups = Counter(group for entry in summary["collected"] for group in entry.get("groups", [])
                     if group not in exclude)
    _bars("Counters in each group", groups.most_common(top_n), output_path)


def unit_barchart(summary: Summary, output_path: PathLike, *,
                  exclude: Collection[str] = ("No Units",)) -> None:
    units = Counter(unit for entry in summary["collected"] for unit in entry.get("units", [])[:1]
                    if unit not in exclude)
    _bars("Counters of each unit", units.most_common(), output_path)


def heat_map(summary: Summary, metric_ids: Sequence[int] | None = None,
             output_path: PathLike | None = None, *, cmap: str = "viridis") -> None:
    """By default, of the first interface's top 20."""
    top = summary["top20_per_iface"]
    if metric_ids is None:
        metric_ids = [row["metric_id"] for rows in list(top.values())[:1] for row in rows]
    cells = [[float(summary["full_diffs"].get((iface, number), math.nan)) for iface in top]
             for number in metric_ids]
    if not cells:
        print("Heat map: nothing to draw")
        return
    with _axes("Differences by interface", len(cells), output_path) as axes:
        axes.figure.colorbar(axes.imshow(cells, cmap=cmap, aspect="auto"), ax=axes)
        axes.set_xticks(range(len(top)))
        axes.set_xticklabels(list(top))
        axes.set_yticks(range(len(cells)))
        axes.set_yticklabels([summary.get("metric_names", {}).get(n, n) for n in metric_ids])
