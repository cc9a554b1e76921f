from jobwatt.net import (generate_iface_barchart, group_barchart, heat_map, non_zero_bar_chart,
                         unit_barchart)

__all__ = ["generate_iface_barchart", "group_barchart", "heat_map", "non_zero_bar_chart",
           "unit_barchart"]
