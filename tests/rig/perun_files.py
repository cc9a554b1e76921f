"""perun's files as its users' scripts see them, and made-up ones of known truth."""

import json

import pytest

h5py = pytest.importorskip("h5py")
np = pytest.importorskip("numpy")

RANGE = 262143328850
STARTED = "2024-05-01T12:00:00.000000"


def tree_of(path):
    """Every group, dataset and attribute, with its type."""
    def attributes(item):
        return {name: (repr(item.attrs.get_id(name).dtype), np.asarray(value).tolist())
                for name, value in item.attrs.items()}

    def note(name, item):
        data = (repr(item.dtype), item[()].tolist()) if isinstance(item, h5py.Dataset) else None
        found[name] = attributes(item), data

    found = {}
    with h5py.File(path, "r") as file:
        file.visititems(note)
    return found


class Node:
    """One of the tree's nodes: node["r1"]["0"] goes down, and node.ENERGY is a metric's value."""

    def __init__(self, group):
        self.group, self.attrs = group, dict(group.attrs)
        self.names = list(group["nodes"])

    def __getitem__(self, name):
        return Node(self.group["nodes"][name])

    def __getattr__(self, name):
        attributes = self.group["metrics"][name].attrs
        return attributes["value"] if "value" in attributes else dict(attributes)

    @property
    def metrics(self):
        return set(self.group["metrics"])

    def raw(self, name):
        return self.group["raw_data"][name][()]

    def region(self, name, metric):
        region = self.group["regions"][name]
        return dict((region if metric == "N_RUNS" else region["metrics"])[metric].attrs)


def app_in(path):
    file = h5py.File(path, "r")
    (name,) = file
    return Node(file[name])


def variables(node, host="n1"):
    """For a simulated node: perun has no flags for it."""
    return dict(JOBWATT_SYSFS=str(node.sys), JOBWATT_PROCFS=str(node.proc),
                JOBWATT_DEVFS=str(node.dev), JOBWATT_HOST=host)


def described(unit, dtype, mag=1.0, most=None):
    most = most or (3.4028234663852886e+38 if dtype == "float32" else int(np.iinfo(dtype).max))
    return dict(unit=unit, mag=mag, dtype=dtype, min=0, max=most, fill=0)


def make_node(name, level, children=(), device=None, metrics=None, **metadata):
    return dict(id=name, type=level, metadata=metadata, metrics=metrics or {}, regions=None,
                deviceType=device, processed=True,
                nodes=[{child["id"]: child for child in children}])


def counter(name, device, times, microjoules, derived=True):
    """Since 0.8 the counter is in alt_values, beside a power that is not to be trusted."""
    raw = dict(timesteps=times, values=microjoules, t_md=described("s", "float32"),
               v_md=described("J", "uint64", 1e-6, RANGE))
    if derived:
        raw.update(alt_values=microjoules, alt_v_md=raw["v_md"], values=[9999.0] * len(times),
                   v_md=described("W", "float32"))
    return {**make_node(name, 6, device=device), "raw_data": raw}


def gauge(name, device, times, values, unit, dtype, mag=1.0):
    return {**make_node(name, 6, device=device), "raw_data": dict(
        timesteps=times, values=values, t_md=described("s", "float32"),
        v_md=described(unit, dtype, mag))}


def make_host(name, sensors, ranks=(0,)):
    kinds = dict.fromkeys(sensor["deviceType"] for sensor in sensors)
    return make_node(name, 4, [
        make_node(kind, 5, [sensor for sensor in sensors if sensor["deviceType"] == kind], kind)
        for kind in kinds], mpi_ranks=list(ranks))


def make_run(name, hosts, regions=None, started=STARTED, **settings):
    only_round = make_node("0", 3, hosts)
    only_round["regions"] = {key: dict(id=key, raw_data=times)
                             for key, times in (regions or {}).items()}
    return make_node(name, 2, [only_round], execution_dt=started,
                     **{f"post-processing.{key}": value for key, value in settings.items()})


def make_app(*runs):
    return make_node("app", 1, runs, creation_dt=STARTED, last_execution_dt=STARTED)


def _write_descriptor(item, descriptor):
    item.attrs.update({key: descriptor[key] for key in ("unit", "mag", "dtype")})
    for ours, theirs in ("valid_min", "min"), ("valid_max", "max"), ("fill", "fill"):
        item.attrs.create(ours, descriptor[theirs], dtype=descriptor["dtype"])


def _write_node(parent, node):
    group = parent.create_group(node["id"])
    group.attrs.update(node["metadata"], type=node["type"])
    if node["deviceType"]:
        group.attrs["device_type"] = node["deviceType"]
    group.create_group("metrics")
    children = group.create_group("nodes")
    for child in node["nodes"][0].values():
        _write_node(children, child)
    raw = node.get("raw_data", {})
    for name, key in ("timesteps", "t_md"), ("values", "v_md"), ("alt_values", "alt_v_md"):
        if name in raw:
            _write_descriptor(group.create_dataset(f"raw_data/{name}", data=raw[name],
                                                   dtype=raw[key]["dtype"]), raw[key])
    for name, region in (node["regions"] or {}).items():
        for rank, times in region["raw_data"].items():
            group.create_dataset(f"regions/{name}/raw_data/{rank}", data=times, dtype="float32")


def write(path, top):
    """As JSON or HDF5, by the path's suffix. Lists in metadata become arrays, as before 0.9."""
    if path.suffix == ".json":
        path.write_text(json.dumps(top))
    else:
        with h5py.File(path, "w") as file:
            _write_node(file, top)
    return path
