"""Measuring a block, with `jobwatt attach` as a child process."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import warnings
from typing import Any

from . import _marks, _program
from ._program import MARKS_VARIABLE
from ._run import Run, read_report

_STOP_PATIENCE_S = 120


def _warn(text: str) -> None:
    try:
        warnings.warn(f"jobwatt: {text}", RuntimeWarning)
    except RuntimeWarning as warning:  # under -W error
        print(warning, file=sys.stderr)


class Measurement(Run):
    """What `measure` gives. Its figures can be read once the block has ended."""

    def __init__(self, flags: list[str]) -> None:
        super().__init__(None, {})
        self.error: str | None = None
        self._flags = flags
        self._owner = 0
        self._ended = False
        self._address = ""
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def report(self) -> dict[str, Any]:
        if not self._ended:
            raise _program.Error("a measurement has figures only after its block has ended")
        return self._report

    def __enter__(self) -> Measurement:
        if self._owner:
            raise _program.Error("a measurement is used once; call jobwatt.measure() again")
        self._owner = os.getpid()
        try:
            self._start()
        except (OSError, _program.Error) as error:
            self._give_up(error)
        return self

    def __exit__(self, *_: object) -> None:
        self._ended = True
        # A forked child leaves the block too, while its parent is still in it.
        if not self._process or os.getpid() != self._owner:
            return
        try:
            self._stop(self._process)
        except (OSError, ValueError, subprocess.TimeoutExpired, _program.Error) as error:
            self._give_up(error)
        except KeyboardInterrupt:
            self.error = f"interrupted while finishing; try jobwatt.load({self.path!r})"
            raise

    def _start(self) -> None:
        # A session of its own keeps Ctrl-C away. It ends with this process, whatever ends that.
        process = subprocess.Popen(
            [_program.find(), "attach", *self._flags, str(self._owner)], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
        assert process.stdout
        try:
            line = process.stdout.readline()
        except BaseException:
            process.kill()
            process.communicate()
            raise
        if not line:
            complaint = process.communicate()[1]
            raise _program.failure(process.returncode, complaint)
        started = json.loads(os.fsdecode(line))
        self._process, self.path = process, started["folder"]
        self._address = started["marks"] or ""
        self._take_marks()

    def _take_marks(self) -> None:
        try:
            _marks.attach(self._address)
        except OSError as error:
            _warn(f"regions are not counted in this block: {error.strerror}")
        # Other programs mark in one place for good, so an enclosing run keeps them.
        if self._address and not os.environ.get(MARKS_VARIABLE):
            os.environ[MARKS_VARIABLE] = self._address

    def _stop(self, process: subprocess.Popen[bytes]) -> None:
        _marks.detach(self._address)
        if os.environ.get(MARKS_VARIABLE) == self._address:
            del os.environ[MARKS_VARIABLE]
        # Closing its input would not do: forked workers hold the pipe open.
        process.terminate()
        try:
            said = process.communicate(timeout=_STOP_PATIENCE_S)[1]
        except subprocess.TimeoutExpired:
            process.kill()
            raise
        if process.returncode or self.path is None:
            raise _program.failure(process.returncode, said)
        if said and sys.stderr:
            sys.stderr.write(said.decode(errors="replace"))
        self._report = read_report(self.path, [])

    def _give_up(self, error: Exception) -> None:
        self.error = str(error)
        _warn(f"not measured: {error}")

    def __repr__(self) -> str:
        if self.error:
            return f"<Measurement failed: {self.error}>"
        if not self._ended:
            return f"<Measurement {'running' if self._owner else 'not started'}>"
        return super().__repr__()


def measure(*, quiet: bool = True, **options: _program.Option) -> Measurement:
    """Measures a `with` block, and the processes that it starts.

    The keywords are the options of `jobwatt run`, such as name="fit" or country="FR"; a bad one
    raises ValueError before the block starts. Any other failure is a RuntimeWarning: the block
    runs, the figures are None, and `error` gives the cause.
    """
    return Measurement(_program.flags({**options, "quiet": quiet}))
