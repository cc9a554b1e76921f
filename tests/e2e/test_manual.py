"""The README's commands work as they stand, its report is jobwatt's, and no link is dead."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from urllib.parse import unquote

import pytest

import readme
from commands import write_script
from conftest import ROOT
from slurm_site import skip_without_slurm

pytestmark = pytest.mark.once

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture
def shell(jobwatt):
    """Runs a line in a folder that has the files which the README takes its reader to have."""
    folder, hour = jobwatt.folder, int(time.time()) // 3600 * 3600
    for name in "python", "python3":
        write_script(folder / "bin" / name, f'exec {sys.executable} "$@"')
    (folder / "train.py").write_text("open('ran', 'a').write('x')\nsum(range(10 ** 7))\n")
    for name in "app", "job.sh":
        write_script(folder / name, "python train.py")
    (folder / "forecast.csv").write_text("time,intensity (g/kWh)\n" + "".join(
        f"{hour + 3600 * n},{20 if 10 <= n < 16 else 400}\n" for n in range(-1, 40)))
    # ./dev finds the program built, and newer than its sources.
    (folder / "build").symlink_to(jobwatt.build)
    for name in "src", "cmake":
        (folder / name).mkdir()
    (folder / "CMakeLists.txt").touch()
    os.utime(folder / "CMakeLists.txt", (0, 0))
    shutil.copy(ROOT / "dev", folder)
    (folder / "tools").symlink_to(ROOT / "tools")
    env = {**jobwatt.env, "PATH": f"{folder}/bin:{jobwatt.build}/bin:{jobwatt.env['PATH']}"}

    def run(line, *around):
        (folder / "ran").write_text("")
        done = subprocess.run([*around, "sh", "-ec", line], cwd=folder, env=env, timeout=300,
                              capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL)
        assert done.returncode == 0, (line, done.stderr)
        return done.stdout + done.stderr, len((folder / "ran").read_text())
    return run


def test_the_commands_in_their_order(shell, jobwatt):
    if not (jobwatt.build / "python/jobwatt").exists():
        pytest.skip("the Python package was left out of the build")
    for line in readme.ON_ONE_MACHINE:
        said, runs = shell(line)
        measures = line.endswith(("train.py", "./app"))
        assert (runs, "report" in said.lower()) == (measures, measures), line
    assert "<svg" in (jobwatt.folder / "run.html").read_text()


def test_the_commands_for_slurm(shell):
    skip_without_slurm()
    with tempfile.TemporaryDirectory() as cluster:
        said, runs = shell("\n".join([*readme.UNDER_SLURM, "squeue -h -t PD -o 'waits for %r'"]),
                           "sh", ROOT / "tests/rig/slurm_cluster.sh", cluster)
    assert runs == 1 and "CO2e" in said and "waits for BeginTime" in said


def test_the_report_is_what_jobwatt_prints(jobwatt):
    def shape(text):
        return re.sub(r"[\d.]+( ?[kMG]?(J|W|s|iB|%))?", "0", " ".join(text.split()))

    printed = subprocess.run(
        [sys.executable, ROOT / "tests/rig/node.py", jobwatt.build, "--name=train", "sleep", "1"],
        cwd=jobwatt.folder, env=jobwatt.env, capture_output=True, encoding="utf-8").stderr
    for paragraph in readme.REPORT.split("\n\n"):
        assert shape(paragraph) in shape(printed)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = unquote(target).partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", prose(page), re.M)}


def test_every_link_leads_somewhere():
    assert [(page.name, path.name, anchor) for page in PAGES for path, anchor in links(page)
            if not path.exists() or anchor and anchor not in anchors(path)] == []


def test_every_page_is_in_a_table_of_contents():
    listed = {path for page in PAGES if page.name == "README.md" for path, _ in links(page)}
    assert [page.name for page in PAGES[1:] if page not in listed] == []
