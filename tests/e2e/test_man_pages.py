"""The pages in man/ are sound, and describe the programs as they are."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from conftest import BUILD, ROOT

pytestmark = pytest.mark.once

PAGES = sorted(ROOT.glob("man/*.[1-8]"))


def text_of(page):
    return re.sub(r"\\f[BIR]", "", page.read_text()).replace(r"\-", "-")


def test_pages_and_completion_are_those_of_the_programs(jobwatt):
    if not all((BUILD / f"bin/jobwatt-{name}").exists() for name in ("agent", "client", "server")):
        pytest.skip("a program was left out of the build")
    done = subprocess.run([sys.executable, "-B", ROOT / "tools/make_manual.py", "--check", BUILD],
                          env=jobwatt.env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_pages_are_clean():
    if not shutil.which("mandoc"):
        pytest.skip("there is no mandoc")
    said = subprocess.run(["mandoc", "-Tlint", *PAGES], capture_output=True, text=True)
    # That one depends on this machine's clock.
    assert [line for line in (said.stdout + said.stderr).splitlines()
            if "date in the future" not in line] == []


def test_what_the_pages_point_to_exists():
    text = "".join(map(text_of, PAGES))
    pages = {".".join(name) for name in re.findall(r"(jobwatt[\w.-]*)\((\d)\)", text)}
    assert pages == {page.name for page in PAGES}
    docs = set(re.findall(r"[\w/-]+\.md", text))
    assert docs and [name for name in docs if not (ROOT / "docs" / name).exists()] == []


def test_the_configurations_page_has_every_key(jobwatt):
    own = text_of(ROOT / "man/jobwatt.ini.5").split(".SS [agent]")[0]
    keys = json.loads(jobwatt("config", "--format", "json").stdout)
    assert re.findall(r"^(\w+) = .* \(JOBWATT_", own, re.M) == list(keys)


def test_the_plugins_page_has_every_argument():
    plugin = BUILD / "lib/slurm/acct_gather_energy_jobwatt.so"
    if not plugin.exists():
        pytest.skip("Slurm's plugin was left out of the build")
    refusal = re.search(rb"one of \w+=[^\0]*", plugin.read_bytes())[0].decode()
    listed = re.findall(r"^\.TP\n(\w+=)", text_of(ROOT / "man/jobwatt-slurm.8"), re.M)
    assert sorted(listed) == sorted(re.findall(r"\w+=", refusal))
