"""Finding the jobwatt program, and spelling its options."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path
from typing import Mapping, Union

Option = Union[str, int, float, bool, "os.PathLike[str]", None]

USAGE_STATUS = 2
MARKS_VARIABLE = "JOBWATT_MARKS"


class Error(Exception):
    """The jobwatt program is missing, or could not do what was asked."""


def find() -> str:
    """Prefers the program that was built or installed with the package, since their marks match."""
    folders = Path(os.path.abspath(__file__)).parents
    # pip's TARGET/jobwatt, BUILD/python/jobwatt, and PREFIX/lib/pythonX.Y/site-packages/jobwatt.
    for prefix in (folders[depth] for depth in (1, 2, 4) if depth < len(folders)):
        found = shutil.which(str(prefix / "bin/jobwatt"))
        if found:
            return found
    found = shutil.which("jobwatt")
    if not found:
        raise Error("the jobwatt program is neither beside this package nor on PATH")
    return os.path.abspath(found)


def flags(options: Mapping[str, Option]) -> list[str]:
    words = []
    for key, value in options.items():
        flag = "--" + key.replace("_", "-")
        if key == "help":
            raise ValueError("help is not a setting; see jobwatt --help")
        if isinstance(value, bool):
            words.append(flag if value else f"{flag}=no")
        elif value is not None:
            words.append(f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}")
    return words


def failure(status: int, complaint: bytes) -> Exception:
    lines = complaint.decode(errors="replace").strip().splitlines()
    text = lines[-1] if lines else f"jobwatt ended with status {status}"
    text = text[len("jobwatt: "):] if text.startswith("jobwatt: ") else text
    return ValueError(text) if status == USAGE_STATUS else Error(text)


def output(*arguments: str) -> bytes:
    done = subprocess.run([find(), *arguments], stdin=subprocess.DEVNULL, capture_output=True,
                          start_new_session=True)
    if done.returncode:
        raise failure(done.returncode, done.stderr)
    return done.stdout
