"""What a piece of Python used and cost: energy, carbon and money.

`monitor` and `region` mark code for the report of `jobwatt run`; `measure` needs no wrapper; `load`
reads a saved run.
"""

from ._measure import Measurement, measure
from ._program import Error
from ._regions import monitor, region
from ._run import RegionTotals, Run, load

__all__ = ["Error", "Measurement", "RegionTotals", "Run", "load", "measure", "monitor", "region"]
