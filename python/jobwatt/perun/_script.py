"""What `jobwatt perun monitor` starts: all of a script's rounds, in this one interpreter."""

from __future__ import annotations

import builtins
import functools
import os
import signal
import socket
import subprocess
import sys
import types

from .. import _program
from ._rounds import Rounds, live, running_mpi, status_of


@functools.lru_cache(maxsize=None)
def _compile(path: str) -> types.CodeType:
    """Once, so that editing a script does not change the rounds that are still to come."""
    with open(path, "rb") as file:
        code: types.CodeType = compile(file.read(), path, "exec", dont_inherit=True)
    return code


def _stragglers() -> list[str]:
    """The script's own threads and processes that Python would wait for. Pools' may be idle."""
    threading, process = map(sys.modules.get, ("threading", "multiprocessing.process"))
    workers = [*(threading.enumerate() if threading else ()),
               *(process.active_children() if process else ())]
    return sorted(each.name for each in workers
                  if not each.daemon and each.name.startswith(("Thread-", "Process-"))
                  and not type(each).__module__.startswith("concurrent."))


def _run_script(path: str, argv: list[str], folder: str) -> None:
    """As Python itself would run it, from the same folder and with fresh globals each time."""
    os.chdir(folder)
    sys.argv = list(argv)
    code = _compile(path)
    module = types.ModuleType("__main__")
    vars(module).update(__file__=path, __builtins__=builtins)
    sys.modules["__main__"] = module
    try:
        exec(code, vars(module))
    except SystemExit as error:
        if status_of(error):
            raise
    left = _stragglers()
    if left:
        print(f"jobwatt: warning: the script has ended, so what {', '.join(left)} still does is "
              "not counted with it; join that first, or use -b", file=sys.stderr)


def _run_program(argv: list[str]) -> None:
    """For a program with live callbacks, which need an interpreter beside it."""
    try:
        process = subprocess.Popen(argv, close_fds=False)
    except OSError as error:
        print(f"jobwatt: cannot run {argv[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)
    for number in signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2:
        signal.signal(number, lambda number, _: process.send_signal(number))
    if process.wait():
        sys.exit(process.returncode if process.returncode > 0 else 128 - process.returncode)


def _fail(error: BaseException) -> None:
    """Ends as Python would, with a traceback that has none of our frames."""
    status = status_of(error)
    if status and running_mpi():
        # Else MPI_Finalize would wait for ranks that are waiting for this one.
        running_mpi()._set_abort_status(status)
    if isinstance(error, SystemExit):
        raise error
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals.get("__package__") == __package__:
        trace = trace.tb_next
    if isinstance(error, _program.Error) and not trace:
        sys.exit(f"jobwatt: {error}")
    sys.excepthook(type(error), error.with_traceback(trace), trace)
    if isinstance(error, KeyboardInterrupt):
        sys.excepthook = lambda *_: None
        raise error
    sys.exit(status)


def main() -> None:
    descriptor, kind, *words = sys.argv[1:]
    split = words.index("--")
    argv = words[split + 1:]
    connection = socket.socket(fileno=int(descriptor))
    connection.set_inheritable(False)
    body = functools.partial(_run_program, argv)
    if kind == "script":
        sys.path.insert(0, os.path.dirname(os.path.realpath(argv[0])))
        body = functools.partial(_run_script, os.path.abspath(argv[0]), argv, os.getcwd())
    rounds = Rounds(connection)
    try:
        for path in words[:split]:
            exec(_compile(path), {"__name__": "perun_live_callbacks", "__file__": path})
        rounds.run(body)
    except BaseException as error:
        _fail(error)
    finally:
        rounds.close()
        live.forget()
