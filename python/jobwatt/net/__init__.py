"""Snapshots of network counters, with the functions and summary keys of net-prof.

The jobwatt program reads, subtracts and reports; this package puts the result in net-prof's shape.
"""

from __future__ import annotations

import importlib
import sys
from pathlib import Path

from ._charts import (generate_iface_barchart, group_barchart, heat_map, non_zero_bar_chart,
                      unit_barchart)
from ._output import compare, dump, dump_html
from ._summary import collect, summarize

__all__ = ["collect", "summarize", "dump", "dump_html", "compare", "generate_iface_barchart",
           "group_barchart", "heat_map", "non_zero_bar_chart", "unit_barchart"]


def compat_path() -> str:
    """The folder that, on PYTHONPATH, makes `import net_prof` give this package."""
    return str(Path(__file__).absolute().parents[1] / "compat")


def install_as_net_prof() -> None:
    """Makes `import net_prof` give this package from now on, in this process."""
    for name in "", ".engine", ".visualize":
        sys.modules[f"net_prof{name}"] = importlib.import_module(f"jobwatt.compat.net_prof{name}")
