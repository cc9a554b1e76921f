"""Live callbacks. They get a sampler of their own, so a slow one cannot harm the recording."""

from __future__ import annotations

import json
import subprocess
import threading
import traceback
from typing import Callable, Dict

from .. import _program

Callback = Callable[[Dict[str, float]], object]

_LAST_CALL_PATIENCE_S = 60


class LiveCallbacks:
    def __init__(self) -> None:
        self._makers: dict[str, Callable[[], Callback]] = {}
        self._made: dict[str, Callback | None] = {}
        self._launch: tuple[list[str], str] | None = None  # during a round
        self._running: tuple[subprocess.Popen[bytes], threading.Thread] | None = None

    def register(self, maker: Callable[[], Callback], name: str) -> None:
        self._makers.setdefault(name, maker)
        self._start()

    def begin(self, flags: list[str], folder: str) -> None:
        self._launch = flags, folder
        self._start()

    def _start(self) -> None:
        if self._running or not self._launch or not self._makers:
            return
        flags, folder = self._launch
        try:
            process = subprocess.Popen(
                [_program.find(), "perun", "-c", "/dev/null", "live", *flags], cwd=folder,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)
        except (OSError, _program.Error):
            traceback.print_exc()
            return
        thread = threading.Thread(target=self._listen, args=(process,), daemon=True)
        thread.start()
        self._running = process, thread

    def end(self) -> None:
        """Returns once the callbacks have had the last sample."""
        running, self._running, self._launch = self._running, None, None
        if not running:
            return
        process, thread = running
        assert process.stdin
        try:
            process.stdin.write(b"\n")  # closing would not do: forked workers hold the pipe open
        except BrokenPipeError:
            pass
        process.stdin.close()
        thread.join(_LAST_CALL_PATIENCE_S)
        process.kill()
        process.wait()

    def forget(self) -> None:
        """Lets their destructors run while Python can still import."""
        self._made.clear()
        self._makers.clear()

    def _listen(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        with process.stdout, open(process.stdout.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                for name in list(self._makers):
                    self._call(name, json.loads(line))

    def _call(self, name: str, values: dict[str, float]) -> None:
        """One that raises is reported once, and not called again."""
        try:
            if name not in self._made:
                self._made[name] = self._makers[name]()
            callback = self._made[name]
            if callback:
                callback(values)
        except Exception:
            self._made[name] = None
            traceback.print_exc()
