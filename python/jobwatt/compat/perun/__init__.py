"""`import perun`, for an interpreter that has the folder above this one on its path.

`jobwatt perun monitor` arranges that for the script alone, so other programs still find a real
perun.
"""

import importlib
import importlib.util
import os
import sys

# perun's modules that scripts import from, and where we keep what they hold.
_MODULES = {"api": None, "api.decorator": "_api", "data_model": None, "data_model.data": "_data",
            "data_model.measurement_type": "_data", "data_model.sensor": "_data",
            "monitoring": None, "monitoring.monitor": "_api"}


def _load_jobwatt() -> None:
    """Takes the package that this file came with, without adding its neighbours to the path."""
    folder = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
    spec = importlib.util.spec_from_file_location("jobwatt", os.path.join(folder, "__init__.py"))
    assert spec and spec.loader
    sys.modules["jobwatt"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["jobwatt"])


def _add_modules() -> None:
    for name, ours in _MODULES.items():
        module = type(sys)(f"{__name__}.{name}")
        if ours:
            held = vars(importlib.import_module(f"jobwatt.perun.{ours}"))
            vars(module).update({key: value for key, value in held.items() if key[0] != "_"})
        else:
            module.__path__ = []
        sys.modules[module.__name__] = module
        parent, _, last = module.__name__.rpartition(".")
        setattr(sys.modules[parent], last, module)


if "jobwatt" not in sys.modules:
    _load_jobwatt()
_add_modules()

from jobwatt.perun import (  # noqa: E402
    __version__, monitor, perun, register_callback, register_live_callback)

__all__ = ["__version__", "monitor", "perun", "register_callback", "register_live_callback"]
