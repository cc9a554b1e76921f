"""What a callback is given: a run's tree, with perun's names for everything."""

from __future__ import annotations

import enum
import importlib
from dataclasses import dataclass
from typing import Any


class _Name(str, enum.Enum):
    def __str__(self) -> str:
        return str(self.value)


def _names(title: str, names: str, **others: str) -> Any:
    maker: Any = _Name
    return maker(title, {**{name.upper(): name for name in names.split()}, **others},
                 module=__name__)


MetricType = _names(
    "MetricType", "runtime power cpu_power gpu_power dram_power other_power cpu_util gpu_util "
    "other_util dram_mem gpu_mem net_read net_write disk_read disk_write energy cpu_energy "
    "gpu_energy dram_energy other_energy cpu_clock gpu_clock n_runs money co2",
    OTHER_MEM="other_memory")
AggregateType = _names("AggregateType", "sum mean max min")
DeviceType = _names("DeviceType", "rack node cpu gpu ram disk net fan other")
NodeType = enum.Enum("NodeType", "APP MULTI_RUN RUN NODE DEVICE_GROUP SENSOR")


class Unit(_Name):
    JOULE = "J"
    WATT = "W"
    BYTE = "B"
    SECOND = "s"
    PERCENT = "%"
    SCALAR = ""
    GRAM = "g"
    HZ = "Hz"

    @property
    def symbol(self) -> str:
        return str(self)


class Magnitude(float, enum.Enum):
    PICO = 1e-12
    NANO = 1e-9
    MICRO = 1e-6
    MILI = 1e-3
    ONE = 1
    KILO = 1e3
    MEGA = 1e6
    GIGA = 1e9
    TERA = 1e12

    @property
    def symbol(self) -> str:
        return "p,n,µ,m,,k,M,G,T".split(",")[list(Magnitude).index(self)]

    def __str__(self) -> str:
        return self.symbol


@dataclass
class MetricMetaData:
    unit: Unit
    mag: Magnitude
    dtype: Any
    min: float
    max: float
    fill: float


@dataclass
class Metric:
    type: Any
    value: float
    metric_md: MetricMetaData
    agg: Any


@dataclass
class Stats:
    type: Any
    metric_md: MetricMetaData
    sum: float
    mean: float
    std: float
    max: float
    min: float

    @property
    def value(self) -> float:
        return self.mean


@dataclass
class RawData:
    timesteps: Any
    values: Any
    t_md: MetricMetaData
    v_md: MetricMetaData
    alt_values: Any = None
    alt_v_md: MetricMetaData | None = None


@dataclass
class Region:
    id: str
    raw_data: dict[int, Any]
    runs_per_rank: Metric | Stats
    metrics: dict[Any, Metric | Stats]
    processed: bool = True


@dataclass(repr=False)
class DataNode:
    id: str
    type: Any
    metadata: dict[str, Any]
    nodes: dict[str, DataNode]
    metrics: dict[Any, Metric | Stats]
    deviceType: Any = None
    raw_data: RawData | None = None
    regions: dict[str, Region] | None = None
    processed: bool = True


class _Reader:
    """Makes nodes of perun's JSON. Series are numpy's arrays where it is installed, else lists."""

    def __init__(self) -> None:
        try:
            self._numpy: Any = importlib.import_module("numpy")
        except ImportError:
            self._numpy = None

    def _series(self, values: list[float], dtype: Any) -> Any:
        return self._numpy.array(values, dtype) if self._numpy else values

    def _descriptor(self, found: dict[str, Any]) -> MetricMetaData:
        dtype = self._numpy.dtype(found["dtype"]) if self._numpy else found["dtype"]
        return MetricMetaData(Unit(found["unit"]), Magnitude(found["mag"]), dtype, found["min"],
                              found["max"], found["fill"])

    def _metric(self, found: dict[str, Any]) -> Metric | Stats:
        kind, descriptor = MetricType(found["type"]), self._descriptor(found["metric_md"])
        if "value" in found:
            return Metric(kind, found["value"], descriptor, AggregateType(found["agg"]))
        return Stats(kind, descriptor, *(found[key] for key in "sum mean std max min".split()))

    def _metrics(self, found: Any) -> dict[Any, Metric | Stats]:
        return {metric.type: metric for metric in map(self._metric, found)}

    def _raw_data(self, found: dict[str, Any]) -> RawData:
        times, values = self._descriptor(found["t_md"]), self._descriptor(found["v_md"])
        raw = RawData(self._series(found["timesteps"], times.dtype),
                      self._series(found["values"], values.dtype), times, values)
        if found["alt_v_md"]:
            raw.alt_v_md = self._descriptor(found["alt_v_md"])
            raw.alt_values = self._series(found["alt_values"], raw.alt_v_md.dtype)
        return raw

    def _region(self, found: dict[str, Any]) -> Region:
        times = {int(rank): self._series(series, "float32")
                 for rank, series in found["raw_data"].items()}
        return Region(found["id"], times, self._metric(found["runs_per_rank"]),
                      self._metrics(found["metrics"]))

    def node(self, found: dict[str, Any]) -> DataNode:
        node = DataNode(found["id"], NodeType(found["type"]), found["metadata"],
                        {name: self.node(child) for name, child in found["nodes"][0].items()},
                        self._metrics(found["metrics"].values()))
        if "mpi_ranks" in node.metadata:
            node.metadata["mpi_ranks"] = list(map(int, node.metadata["mpi_ranks"][1:-1].split(",")))
        if found["deviceType"]:
            node.deviceType = DeviceType(found["deviceType"])
        if "raw_data" in found:
            node.raw_data = self._raw_data(found["raw_data"])
        if node.type is NodeType.RUN:
            node.regions = {name: self._region(region)
                            for name, region in (found["regions"] or {}).items()}
        return node


def node_from_json(found: dict[str, Any]) -> DataNode:
    return _Reader().node(found)
