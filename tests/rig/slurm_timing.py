#!/usr/bin/env python3
"""slurm_timing.py BUILD: how long jobs take with the plugin, and without it. Needs root."""

import contextlib
import signal
import sys
import time
from pathlib import Path

from slurm_site import site_in_folder

ROUNDS = 7
STATES = ["all up", "agent down", "agent hung", "server hung"]


@contextlib.contextmanager
def state_of(site, state):
    agent = site.agents["n1"]
    process = site.server.process if state == "server hung" else agent.process
    if state == "agent down":
        agent.stop()
    elif state != "all up":
        process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        site.start_agent("n1") if state == "agent down" else process.send_signal(signal.SIGCONT)


def measure(site):
    """Milliseconds: to a job's first instruction, from its last to srun's return, a whole step."""
    began = time.time()
    first, last = map(
        float,
        site.run(
            "srun", "-wn1", "--gres=gpu:1", "sh", "-c", "date +%s.%N; sleep 0.2; date +%s.%N"
        ).split(),
    )
    ended = time.time()
    steps = site.run(
        "salloc",
        "-Q",
        "-wn1",
        "--gres=gpu:1",
        "sh",
        "-c",
        "srun true; date +%s.%N; srun true; date +%s.%N",
    ).split()
    return [1e3 * span for span in (first - began, ended - last, float(steps[1]) - float(steps[0]))]


def main(build):
    with site_in_folder(build) as (site, stack), site_in_folder(build) as (bare, bare_stack):
        bare.configure("acct_gather_energy/none")
        (bare.folder / "plugstack.conf").unlink()
        site.start(stack)
        bare.start(bare_stack)
        times = {state: [] for state in ["no plugin", *STATES]}
        for _ in range(ROUNDS):
            times["no plugin"].append(measure(bare))
            for state in STATES:
                with state_of(site, state):
                    times[state].append(measure(site))
    print(f"{'least ms':12}{'start':>8}{'end':>8}{'step':>8}")
    for state, rows in times.items():
        print(f"{state:12}" + "".join(f"{min(column):8.0f}" for column in zip(*rows)))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
