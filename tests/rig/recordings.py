"""Recordings of known truth, written by make_recording.c.

A recording is a dict. Its keys, besides those in DEFAULTS:
round, rounds, annex   as in the header
size, hosts            the launch's number of ranks, and its host list
start                  whole seconds after a fixed date
status, running        the exit status; or 1 for a recording without an end
cores                  so many logical CPUs with a clock
rank                   a list of (rank, exit status), or (rank,) for one that has not ended
gpu                    a list of (index, watts, bytes in use[, utilisation[, degrees[, seconds
                       slowed by heat]]])
gpu_model, gpu_total   every GPU's name and bytes
region                 a list of (from seconds, to seconds, name)
calls                  a list of (from, to, every so many seconds, how many, name)
dram, node             the watts of a memory's and of a whole node's meter
busy, memory, rated    the CPU's load from 0 to 1, the bytes in use, and the CPU's rated watts
own, allocated         the command's part of that load; how many of 8 CPUs a scheduler gave it
scheduler, deadline    its name, and the seconds that it allows
allocated_memory       in bytes; own_memory is what the command uses
capacity               the CPUs of which `busy` and `own` count, if not 1
level                  a list of (from, to, factor on power and load[, every so many seconds])
cpu_extra, gpu_extra   the same with further watts, for the CPU or for each GPU; dram_extra likewise
reset                  a list of (from, to): the CPU's counter is unreadable, then starts anew
noise                  each reading loses a random part of its level, up to this
"""

import subprocess

DEFAULTS = dict(app="app", id="1", host="n1", seconds=10, watts=100, period=1)


def write_run(jobwatt, name, *recordings, **common):
    """Writes them into the folder of that name, under file names that say nothing, and gives it."""
    folder = jobwatt.folder / name
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for n, recording in enumerate(recordings):
        words = [f"path={folder}/{len(recordings) - n}.jwr"]
        for key, value in {**DEFAULTS, **common, **recording}.items():
            items = value if isinstance(value, list) else [(value,)]
            words += [f"{key}={':'.join(map(str, item))}" for item in items]
        lines.append("\t".join(words) + "\n")
    subprocess.run([jobwatt.build / "rig/make_recording"], input="".join(lines), encoding="utf-8",
                   env=jobwatt.env, check=True, timeout=60)
    return folder


def rounds(*seconds, **common):
    """One host's rounds, of these lengths."""
    return [dict(round=n, rounds=len(seconds), start=1000 * n, seconds=s, **common)
            for n, s in enumerate(seconds)]
