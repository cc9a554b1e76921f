"""Writes the CPU nanoseconds of a call under jobwatt.monitor and under a pass-through decorator."""

import functools
import statistics
import sys
import time
import timeit
from typing import Any, Callable

import jobwatt

CALLS = 2000
TRIALS = 101


def pass_through(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)
    return wrapper


def nothing() -> None:
    pass


def trial(function: Callable[[], None]) -> float:
    # The pause lets the sampler take the marks: one that finds no room would be cheaper.
    time.sleep(0.005)
    return timeit.Timer(function, timer=time.thread_time).timeit(CALLS) / CALLS * 1e9


sides: "list[Callable[[], None]]" = [jobwatt.monitor(nothing), pass_through(nothing)]
trials = [[trial(side) for side in sides] for _ in range(TRIALS)]
with open(sys.argv[1], "w") as out:
    print(*map(statistics.median, zip(*trials)), file=out)
