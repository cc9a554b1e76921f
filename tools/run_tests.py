"""Runs the unit and end-to-end tests on each build, and counts their cases. For ./dev test."""

from __future__ import annotations

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

UNIT_LIMIT_S = 600
PYTEST_FOUND_NONE = 5

# What runs again with the server on its other engines: variables, files, and pytest's -k.
OTHER_ENGINES = [
    ({"JW_DATABASE": "postgres", "JW_CURVES": "victoria-metrics"},
     "server_api server_books server_store server_views server_folding sign_in sacct_import waste "
     "stacks_site profile_site",
     "not long_export and not the_agent"),
    # Those of them that read curves through a store of time series.
    ({"JW_CURVES": "prometheus"},
     "server_api server_books server_store server_views server_folding",
     "curves or band or traffic or route or view_of or power or first_schema or bad_requests"),
]


# What starts threads, and so runs under ThreadSanitizer.
THREADED_UNITS = ("agent_books agent_random_jobs cli_child region_streams sampler_ask "
                  "sampler_marks sampler_schedule slurm_follower")
THREADED = [
    "agent_service agent_jobs agent_steps agent_trust bmc_redfish profile_site server_site",
    "server_load server_api server_books server_store grid slurm_polling",
    "attach gpu_nvidia net_run parallel profile_run regions signals watch wrapped_command",
]
# To start, its runtime must write a file and reserve terabytes of address space. A thousand
# such starts take a minute.
NOT_WITH_TSAN = ["--deselect=tests/e2e/test_wrapped_command.py::test_a_file_size_limit[0]",
                 "-k", "not above_the_memory_limit and not more_ranks_on_a_node"]


class Suite(NamedTuple):
    build: Path
    arguments: list[str]
    variables: dict[str, str]
    may_be_empty: bool = False


def count_tap(text: str) -> Counter[str]:
    """A case that was planned and never reported, as after a crash, has failed."""
    planned = sum(map(int, re.findall(r"^1\.\.(\d+)$", text, re.MULTILINE)))
    counts = Counter(
        "skipped" if "# SKIP" in line else "passed" if line.startswith("ok") else "failed"
        for line in re.findall(r"^(?:not )?ok \d+.*", text, re.MULTILINE))
    return counts + Counter(failed=planned - sum(counts.values()))


def count_junit(path: Path) -> Counter[str]:
    if not path.exists():
        return Counter()
    outcomes = ({child.tag for child in case} for case in ElementTree.parse(path).iter("testcase"))
    return Counter(
        "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
        for tags in outcomes)


def settle(counts: Counter[str], status: int) -> Counter[str]:
    """A program can fail outside any case: a leak found at exit, or no case at all."""
    return counts | Counter(failed=1) if status or not counts else counts


def summary(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped"))


def run_unit(program: Path, **variables: str) -> Counter[str]:
    done = subprocess.run(["timeout", str(UNIT_LIMIT_S), program], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, encoding="utf-8", errors="replace",
                          env={**os.environ, **variables, "CMOCKA_MESSAGE_OUTPUT": "TAP"})
    counts = settle(count_tap(done.stdout), done.returncode)
    if counts["failed"]:
        print(done.stdout)
    print(f"{program} ({summary(counts)})", flush=True)
    return counts


def start_pytest(suite: Suite, folder: Path) -> subprocess.Popen[bytes]:
    # pytest reads its own pythonpath setting only from release 7.
    path = [str(Path("tests/rig").resolve()), *filter(None, [os.environ.get("PYTHONPATH")])]
    folder.mkdir()
    with open(folder / "log", "wb") as log:
        # In a session of its own, so that one build's tests of signals cannot reach the other's.
        return subprocess.Popen(
            [sys.executable, "-m", "pytest", "-q", "-rfEs", f"--junitxml={folder / 'results.xml'}",
             "--durations=5", *suite.arguments],
            env={**os.environ, **suite.variables, "JW_BUILD": str(suite.build.resolve()),
                 "PYTHONPATH": ":".join(path)},
            stdout=log, stderr=log, start_new_session=True)


def run_pytest(suites: list[Suite]) -> Counter[str]:
    """Side by side: these tests mostly wait, so the builds can share even a small machine."""
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as top:
        folders = [Path(top, str(index)) for index in range(len(suites))]
        runs = [start_pytest(suite, folder) for suite, folder in zip(suites, folders)]
        try:
            for suite, folder, run in zip(suites, folders, runs):
                status = run.wait()
                if status == PYTEST_FOUND_NONE and suite.may_be_empty:
                    continue
                title = " and ".join([str(suite.build), *suite.variables.values()])
                print(f"On {title}:", (folder / "log").read_text("utf-8", "replace"), sep="\n",
                      flush=True)
                counts += settle(count_junit(folder / "results.xml"), status)
        finally:
            for run in runs:
                if run.poll() is None:
                    os.killpg(run.pid, signal.SIGINT)
                    run.wait()
    return counts


def files_of(names: str) -> list[str]:
    return [f"tests/e2e/test_{name}.py" for name in names.split()]


def on_other_engines(build: Path) -> list[Suite]:
    if not (build / "bin/jobwatt-server").exists():
        return []
    return [Suite(build, ["-k", chosen, *files_of(names)], variables)
            for variables, names, chosen in OTHER_ENGINES]


def find_races(build: Path) -> Counter[str]:
    """Reports go to files, since a daemon's or a helper's own output may be read by nobody."""
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        # The programs end without joining their threads, as one may hang in a driver.
        options = {"TSAN_OPTIONS": f"log_path={folder}/r report_thread_leaks=0 atexit_sleep_ms=0"}
        for name in THREADED_UNITS.split():
            counts += run_unit(build / "unit" / name, **options)
        counts += run_pytest([Suite(build, [*NOT_WITH_TSAN, *files_of(names)], options)
                              for names in THREADED])
        for report in Path(folder).iterdir():
            print(report.read_text("utf-8", "replace"))
            counts["failed"] += 1
    return counts


def run_all(builds: list[Path], full: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    for build in builds:
        for source in sorted(Path("tests/unit").glob("*_*.c")):
            counts += run_unit(build / "unit" / source.stem)
    first = builds[0]
    print("Running the end-to-end tests, which takes some minutes", flush=True)
    counts += run_pytest([
        *(Suite(build, ["-m", "not full and not once"], {}) for build in builds),
        Suite(first, ["-m", "not full and once"], {}, may_be_empty=True), *on_other_engines(first)])
    return counts + run_pytest([Suite(first, ["-m", "full"], {})]) if full else counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="add slow tests, on the first build")
    parser.add_argument("--races", type=Path, help="a build with ThreadSanitizer")
    parser.add_argument("builds", nargs="*", type=Path)
    arguments = parser.parse_args()
    counts = run_all(arguments.builds, arguments.full) if arguments.builds else Counter()
    if arguments.races:
        counts += find_races(arguments.races)
    print(summary(counts))
    return 1 if counts["failed"] or not counts else 0


if __name__ == "__main__":
    sys.exit(main())
