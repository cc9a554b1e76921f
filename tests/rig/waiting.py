"""Waits for what other processes do in their own time."""

import contextlib
import sqlite3
import time


def until(look, what="it", seconds=30, pause_s=0.02):
    """The first true value that look gives."""
    deadline = time.monotonic() + seconds
    while not (value := look()):
        assert time.monotonic() < deadline, f"{what} did not happen"
        time.sleep(pause_s)
    return value


def eventually(check, seconds=60):
    """As until, for a check that may also fail, or find no database yet."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(AssertionError, sqlite3.OperationalError):
            if value := check():
                return value
        time.sleep(0.05)
    return until(check, seconds=0)
