from functools import partial

from jobwatt.net import (generate_iface_barchart, group_barchart, heat_map, non_zero_bar_chart,
                         unit_barchart)
from jobwatt.net._summary import PathLike, Summary

__all__ = ["generate_iface_barchart", "group_barchart", "heat_map", "non_zero_bar_chart",
           "unit_barchart"]


def _one_interface(iface: int, summary: Summary, output_path: PathLike) -> None:
    generate_iface_barchart(summary, iface, output_path)


globals().update({f"iface{n}_barchart": partial(_one_interface, n) for n in range(1, 9)})
