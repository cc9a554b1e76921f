"""slurm_timing.py BUILD FILE: the rows of ./dev bench slurm, or a line that says why not."""

import contextlib
import signal
import sys
import time
from pathlib import Path

ROUNDS = 9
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
    clock, flags = "date +%s.%N", ["-Q", "-wn1", "--gres=gpu:1", "sh", "-c"]
    began = time.time()
    first, last = map(float, site.run("srun", *flags, f"{clock}; sleep 0.2; {clock}").split())
    ended = time.time()
    steps = site.run("salloc", *flags, f"srun true; {clock}; srun true; {clock}").split()
    return [1e3 * span for span in (first - began, ended - last, float(steps[1]) - float(steps[0]))]


def compare(site_in_folder, build):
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
    least = {state: sum(map(min, zip(*rows))) for state, rows in times.items()}
    return "".join(f"Slurm job, {state} / no plugin\t{least[state]} {least['no plugin']}\n"
                   for state in STATES)


def rows(build):
    try:
        import pytest
    except ImportError:
        return "Slurm job: left out, for want of pytest\n"
    from slurm_site import site_in_folder

    try:
        return compare(site_in_folder, build)
    except pytest.skip.Exception as reason:
        return f"Slurm job: left out; {reason}\n"


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(rows(Path(sys.argv[1]).resolve()))
