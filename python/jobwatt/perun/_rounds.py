"""Going through the rounds that the jobwatt program asks for. See its cli/perun/monitor.c."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import sys
import traceback
from typing import Any, Callable, Iterator

from .. import _marks, _program
from .._program import MARKS_VARIABLE
from ._live import LiveCallbacks

callbacks: dict[object, Callable[[Any], object]] = {}
live = LiveCallbacks()


def status_of(error: BaseException) -> int:
    """As the process would have it, if that went uncaught."""
    if isinstance(error, SystemExit):
        return error.code & 255 if isinstance(error.code, int) else int(error.code is not None)
    return 128 + signal.SIGINT if isinstance(error, KeyboardInterrupt) else 1


def running_mpi() -> Any:
    """mpi4py's MPI, if the script has started it. We never do."""
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi if mpi and mpi.Is_initialized() and not mpi.Is_finalized() else None


class Rounds:
    _depth = 0  # a decorated function may be measured inside a monitored script

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._lines = connection.makefile("rb")
        self._owner = os.getpid()
        self._folder = os.getcwd()
        self._is_outermost = not Rounds._depth

    def _say(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._connection.sendall(text.replace("\n", " ").encode() + b"\n", socket.MSG_NOSIGNAL)

    def _ask(self, text: str) -> Any:
        self._say(text)
        try:
            return json.loads(self._lines.readline().decode(errors="replace"))
        except (OSError, ValueError):
            raise _program.Error("the connection to the jobwatt program is lost") from None

    def _next(self) -> dict[str, Any]:
        step: dict[str, Any] = self._ask(f"next {sys.version}")
        if step["error"]:
            raise _program.Error(step["error"])
        return step

    @contextlib.contextmanager
    def _measured(self, step: dict[str, Any]) -> Iterator[None]:
        address, before = step.get("marks"), os.environ.get(MARKS_VARIABLE)
        if address:
            try:
                _marks.attach(address)
            except OSError as error:
                print(f"jobwatt: regions are not counted: {error.strerror}", file=sys.stderr)
            os.environ[MARKS_VARIABLE] = address
        if "live" in step and self._is_outermost:
            live.begin(step["live"], self._folder)
        Rounds._depth += 1
        try:
            yield
        finally:
            Rounds._depth -= 1
            if address:
                _marks.detach(address)
                os.environ.pop(MARKS_VARIABLE, None)
            if address and before is not None:
                os.environ[MARKS_VARIABLE] = before

    def _end(self, status: int) -> None:
        self._say(f"end {status}")
        if self._is_outermost:
            live.end()

    def run(self, body: Callable[[], Any]) -> Any:
        """Gives the last round's result. What a round raises is raised once the run is saved."""
        result = None
        step = self._next()
        while step["step"] != "done":
            try:
                with self._measured(step):
                    result = body()
                    if os.getpid() != self._owner:  # a fork that has come to the script's end
                        raise SystemExit
                    if step["parallel"] and running_mpi():
                        running_mpi().COMM_WORLD.Barrier()
            except BaseException as error:
                if os.getpid() == self._owner:
                    self._end(status_of(error) or 1)
                    with contextlib.suppress(_program.Error):
                        self._next()
                raise
            self._end(0)
            try:
                step = self._next()
                if step["step"] == "done":
                    self._call_back()
            except _program.Error as error:
                print(f"jobwatt: no further round is run or saved: {error}", file=sys.stderr)
                break
        return result

    def _call_back(self) -> None:
        found = self._ask("run") if callbacks else None
        if not found:
            return
        from ._data import node_from_json
        node = node_from_json(found)
        for callback in list(callbacks.values()):
            try:
                callback(node)
            except Exception:
                traceback.print_exc()

    def close(self) -> None:
        if os.getpid() == self._owner:
            with contextlib.suppress(OSError):
                self._connection.shutdown(socket.SHUT_RDWR)
        with contextlib.suppress(OSError):  # a script may have closed every descriptor
            self._lines.close()
            self._connection.close()
