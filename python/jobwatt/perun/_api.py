"""The four functions that scripts use."""

from __future__ import annotations

import enum
import functools
import os
import socket
import subprocess
from typing import Any, Callable

from .. import _program, _regions
from . import _rounds
from ._live import Callback

_Function = Callable[..., Any]

MonitorStatus = enum.Enum(
    "MonitorStatus", "SETUP READY RUNNING PROCESSING SCRIPT_ERROR PERUN_ERROR SP_ERROR MPI_ERROR "
    "FILE_NOT_FOUND CLOSED")


def monitor(region_name: str | None = None) -> Callable[[_Function], _Function]:
    """Marks each call of a function as a region, by default under the function's name."""
    return lambda function: _regions.monitor(
        region_name or getattr(function, "__name__", None))(function)


def _measure(flags: list[str], name: str, body: Callable[[], Any]) -> Any:
    ours, theirs = socket.socketpair()
    ours.settimeout(None)
    theirs.settimeout(None)
    with theirs:
        # A session of its own keeps Ctrl-C away. It ends with this process, whatever ends that.
        process = subprocess.Popen([_program.find(), "perun", "attach", *flags, "--", name],
                                   stdin=theirs.fileno(), stdout=subprocess.DEVNULL,
                                   start_new_session=True)
    rounds, owner = _rounds.Rounds(ours), os.getpid()
    try:
        return rounds.run(body)
    finally:
        rounds.close()
        if os.getpid() == owner:
            process.wait()


def perun(configuration_file: str = "./.perun.ini",
          **conf_kwargs: Any) -> Callable[[_Function], _Function]:
    """Measures each call of a function as a run. The keywords are perun's configuration keys.

    The call then returns (MonitorStatus, the last round's result). What the function raises is
    raised, after the run has been saved.
    """
    flags = [f"--configuration={os.fspath(configuration_file)}"]
    flags += [f"--{key}={'' if value is None else value}" for key, value in conf_kwargs.items()]

    def decorate(function: _Function) -> _Function:
        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            name = getattr(function, "__name__", type(function).__name__)
            return MonitorStatus.PROCESSING, _measure(flags, name,
                                                      lambda: function(*args, **kwargs))
        return wrapper
    return decorate


def register_callback(func: Callable[[Any], object]) -> None:
    """Has rank 0 call it with the run's node, once the files are written."""
    # Each round of a script defines the function anew, and it is still the same one.
    code = getattr(func, "__code__", None)
    place = (code.co_filename, code.co_firstlineno) if code else None
    _rounds.callbacks[getattr(func, "__qualname__", type(func).__qualname__), place] = func


def register_live_callback(obj: Callable[[], Callback], id: str) -> None:
    """Calls `obj` once, and what it returns with {"HOST_SENSOR": raw value} at each sample."""
    _rounds.live.register(obj, id)
