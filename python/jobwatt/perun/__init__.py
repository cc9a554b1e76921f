"""perun's Python interface: `from jobwatt import perun` in place of `import perun`."""

from ._api import monitor, perun, register_callback, register_live_callback

__version__ = "0.9.1"

__all__ = ["__version__", "monitor", "perun", "register_callback", "register_live_callback"]
