"""Runs libFuzzer on each target for some CPU time, and names what it finds. For ./dev fuzz."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

SEEDS = Path(__file__).resolve().parents[1] / "tests/fuzz/seeds"
# Importing a job of 400 days, the longest allowed, takes 8 s of CPU under these sanitizers.
LIMITS = ["-max_len=16384", "-timeout=60", "-rss_limit_mb=2048", "-malloc_limit_mb=1024"]
# The targets write their inputs as files, thousands of times a second.
SCRATCH = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def run(command: list[str], log: Path, seconds: float) -> tuple[int, float]:
    """Gives the exit status and the CPU time. libFuzzer's own limit is on the wall clock."""
    used = 0.0
    with tempfile.TemporaryDirectory(dir=SCRATCH) as scratch, open(log, "wb") as out:
        variables = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ, "TMPDIR": scratch}
        with subprocess.Popen(command, env=variables, stdout=out, stderr=out) as fuzzer:
            while fuzzer.poll() is None:
                used = cpu_seconds(fuzzer.pid)
                # Before it has loaded the corpus, it may not handle the signal yet.
                if used >= seconds and b"INITED" in log.read_bytes():
                    fuzzer.send_signal(signal.SIGUSR1)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    fuzzer.wait(0.5)
    return fuzzer.returncode, used


def fuzz(build: Path, target: str, seconds: float) -> bool:
    """Whether nothing was found."""
    corpus, found = build / "corpus" / target, build / "found" / target
    for folder in corpus, found:
        folder.mkdir(parents=True, exist_ok=True)
    log = found / "log"
    status, used = run([str(build / "fuzz" / target), *LIMITS, "-print_final_stats=1",
                        "-print_funcs=0",
                        f"-artifact_prefix={found}/", str(corpus), str(SEEDS / target)],
                       log, seconds)
    text = log.read_text("utf-8", "replace")

    def last(pattern: str) -> str:
        return str(["?", *re.findall(pattern, text)][-1])

    runs, edges = last(r"executed_units: (\d+)"), last(r" cov: (\d+)")
    print(f"{target}: {runs} inputs in {used:.0f} s of CPU, {edges} edges", flush=True)
    if status:
        for cause in re.findall(r"^Check failed: .*|^SUMMARY: .*", text, re.MULTILINE)[:1]:
            print(f"  {cause}")
        print("  input:", last(r"Test unit written to (.*)"), f"\n  log: {log}", flush=True)
    return status == 0


def main() -> int:
    targets = sorted(folder.name for folder in SEEDS.iterdir())
    parser = argparse.ArgumentParser(prog="./dev fuzz", description="Targets: " + " ".join(targets))
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="by default, all")
    parser.add_argument("--seconds", type=float, default=60, metavar="N",
                        help="of CPU time for each [60]")
    arguments = parser.parse_intermixed_args()
    for target in arguments.targets:
        if target not in targets:
            parser.error(f"no target {target}; there are {', '.join(targets)}")
    return int(not all([fuzz(arguments.build.resolve(), target, arguments.seconds)
                        for target in arguments.targets or targets]))


if __name__ == "__main__":
    sys.exit(main())
