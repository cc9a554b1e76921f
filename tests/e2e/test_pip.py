"""`pip install`, by a user with no root, no npm and no package index, away from the checkout."""

import base64
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import pytest
from pytest import approx

import main_job
from conftest import BUILD, ROOT
from node import Node
from roots import NOBODY

pytestmark = pytest.mark.once

PYTHON = "/usr/bin/python3" if os.path.exists("/usr/bin/python3") else sys.executable
OFFLINE = ["--no-build-isolation", "--no-index"]
SCRIPT = """
import sys, time
def use():
    time.sleep(0.15)
    with open(sys.argv[1], "r+") as meter:
        now = int(meter.read())
        meter.seek(0)
        meter.write(str(now + 5_000_000))
    time.sleep(0.15)
"""


class User:
    """Has a home of its own, and is nobody if we are root. Its npm only notes that it was run."""

    def __init__(self, home):
        self.home = home
        self.ids = dict(user=NOBODY, group=NOBODY, extra_groups=[]) if os.getuid() == 0 else {}
        (home / "tools").mkdir()
        (home / "tools/npm").write_text(f"#!/bin/sh\ntouch '{home}/npm-was-run'; exit 1\n")
        (home / "tools/npm").chmod(0o755)
        self.env = {"HOME": str(home), "PATH": f"{home}/tools:{os.environ['PATH']}",
                    "PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_CACHE_DIR": "1",
                    "PIP_BREAK_SYSTEM_PACKAGES": "1"}  # Debian asks for it even with --user
        self.env.update({name: value for name, value in os.environ.items()
                         if re.match("CONDA_PREFIX|CMAKE_.*_PATH|CPATH|LIBRARY_PATH", name)})
        self.source = home / "source"
        shutil.copytree(ROOT, self.source, ignore=lambda folder, names: [
            name for name in names if name in (".git", "node_modules", "__pycache__", "tests") or
            Path(folder) == ROOT and re.match("build|dist|.*egg-info|.*_cache", name)])
        if self.ids:
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", home], check=True)

    def run(self, *command, env=None, cwd=None, ok=True):
        done = subprocess.run(list(map(str, command)), cwd=cwd or self.home, timeout=3600,
                              env={**self.env, **(env or {})}, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, encoding="utf-8", **self.ids)
        assert ok is None or (done.returncode == 0) == ok, done.stdout
        assert not (self.home / "npm-was-run").exists()
        return done.stdout

    def pip(self, *arguments, python=PYTHON, **options):
        return self.run(python, "-m", "pip", *arguments, **options)

    def venv(self, name):
        """One that sees the system's pip and setuptools."""
        self.run(PYTHON, "-m", "venv", "--without-pip", "--system-site-packages", name)
        return self.home / name


@pytest.fixture(scope="module")
def user():
    if not (BUILD / "python/jobwatt").exists():
        pytest.skip("a wheel needs Python's headers")
    with tempfile.TemporaryDirectory() as home:
        user = User(Path(home))
        if user.run(PYTHON, "-c", "import setuptools, pip, venv", ok=None).count("Error"):
            pytest.skip(f"{PYTHON} lacks pip, setuptools or venv")
        yield user


@pytest.fixture(scope="module")
def wheel(user):
    """Built from the sdist, which must therefore be whole."""
    user.run(PYTHON, "-c", "from setuptools.build_meta import build_sdist; build_sdist('../dist')",
             cwd=user.source)
    [sdist] = user.home.glob("dist/jobwatt-*.tar.gz")
    user.pip("wheel", *OFFLINE, "--wheel-dir", "dist", sdist)
    [path] = user.home.glob("dist/*.whl")
    return path


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def check_installation(jobwatt, prefix, python, **variables):
    """The command and the package work, and find each other, with neither on PATH."""
    jobwatt.program = str(prefix / "bin/jobwatt")
    jobwatt.env.update(variables, PYTHONDONTWRITEBYTECODE="1")
    assert Path(jobwatt.program).read_bytes()[:4] == b"\x7fELF"
    main_job.measure(jobwatt)

    node = Node(jobwatt.folder / "other")
    meter = node.rapl("0", "package-0")
    jobwatt.env.update(JOBWATT_SYSFS=str(node.sys), JOBWATT_PROCFS=str(node.proc),
                       JOBWATT_PERIOD="0.01", PERUN_SAMPLING_PERIOD="0.01")
    done = subprocess.run([python, "-c", SCRIPT + """
import json, jobwatt
with jobwatt.measure() as block, jobwatt.region("fit"):
    use()
print(json.dumps([jobwatt.__file__, block.energy_j, block.regions["fit"].calls]))
""", meter], cwd=jobwatt.folder, env=jobwatt.env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    package, energy_j, calls = json.loads(done.stdout)
    assert package.startswith(f"{prefix}/") and (energy_j, calls) == (approx(5), 1)

    # In a Python that does not have the package.
    (jobwatt.folder / "train.py").write_text(SCRIPT + """
import perun
perun.monitor("step")(use)()
print(perun.__file__)
""")
    done = jobwatt("perun", "monitor", "--format", "json", "train.py", meter,
                   env={"JOBWATT_PYTHON": PYTHON, "PYTHONPATH": "", "PYTHONNOUSERSITE": "1"})
    assert done.returncode == 0, done.stderr
    assert Path(done.stdout.strip()).resolve().is_relative_to(Path(package).resolve().parent)
    report = jobwatt.report(next(jobwatt.folder.glob("perun_results/*.json")))
    assert report["energy_j"]["cpu"] == approx(5)
    assert [region["name"] for region in report["regions"]] == ["step"]


def test_the_wheel_says_what_it_is(jobwatt, wheel):
    version = jobwatt("--version").stdout.split()[-1]
    tag = "cp38-abi3-" + sysconfig.get_platform().replace("-", "_")
    assert wheel.name == f"jobwatt-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    info = f"jobwatt-{version}.dist-info"
    assert f"Root-Is-Purelib: false\nTag: {tag}\n" in files[f"{info}/WHEEL"].decode()
    assert f"{info}/licenses/NOTICE" in files
    assert set(files.pop(f"{info}/RECORD").decode().splitlines()) == {f"{info}/RECORD,,"} | {
        "%s,sha256=%s,%d" % (name, base64.urlsafe_b64encode(
            hashlib.sha256(data).digest()).decode().rstrip("="), len(data))
        for name, data in files.items()}
    # So nothing of a real perun is overwritten, and nothing for sites is there.
    assert {name.split("/")[0] for name in files} == {"jobwatt", info, f"jobwatt-{version}.data"}
    assert {name.split("/")[-1] for name in files if "/scripts/" in name} == {
        name for name in ("jobwatt", "jobwatt-hdf5", "jobwatt-stacks", "jobwatt-client")
        if (BUILD / "bin" / name).exists()}


def test_a_wheel_installs_in_a_venv_and_leaves_nothing(jobwatt, user, wheel):
    venv = user.venv("venv [1]")
    before = files_in(venv)
    user.pip("install", "--no-index", wheel, python=venv / "bin/python")
    check_installation(jobwatt, venv, venv / "bin/python")
    user.pip("uninstall", "-y", "jobwatt", python=venv / "bin/python")
    assert files_in(venv) == before


def test_a_wheel_installs_for_one_user(jobwatt, user, wheel):
    prefix = user.home / ".local"
    stale = prefix / "lib/python3.9/site-packages/jobwatt/compat"
    user.run("sh", "-ec", f"mkdir -p {stale}; touch -d 2020-01-01 {stale}")
    user.pip("install", "--no-index", "--user", wheel)
    check_installation(jobwatt, prefix, PYTHON, PYTHONUSERBASE=str(prefix))
    user.pip("uninstall", "-y", "jobwatt")
    assert not files_in(prefix)


@pytest.fixture(scope="module")
def target(user, wheel):
    user.pip("install", "--no-index", "--target", "target", wheel)
    return user.home / "target"


def test_a_wheel_installs_in_any_folder(jobwatt, target):
    check_installation(jobwatt, target, PYTHON, PYTHONPATH=str(target))


@pytest.mark.parametrize("helper", ["hdf5", "stacks", "client"])
def test_the_command_finds_its_helpers(jobwatt, target, helper):
    if not (BUILD / f"bin/jobwatt-{helper}").exists():
        pytest.skip(f"jobwatt-{helper} cannot be built here")
    jobwatt.program = str(target / "bin/jobwatt")
    if helper == "hdf5":
        main_job.measure(jobwatt)
        assert jobwatt("report", "--format", "hdf5", "-o", "run.hdf5").returncode == 0
        assert jobwatt.report("run.hdf5")["energy_j"]["total"] == approx(8)
    elif helper == "stacks":
        done = jobwatt("run", "--profile", "stacks", "--", "true")
        [stacks] = jobwatt.results.glob("*/*/*.stacks")  # also where the kernel allows no samples
        assert done.returncode == 0 and "not installed" not in done.stderr + stacks.read_text()
    else:
        done = jobwatt("jobs", "--help")
        assert done.returncode == 0 and "--server" in done.stdout, done.stderr


def test_c_links_to_the_wheels_library(jobwatt, node, user, wheel):
    venv = user.venv("for-c")
    user.pip("install", "--no-index", wheel, python=venv / "bin/python")
    jobwatt.program = str(venv / "bin/jobwatt")
    (jobwatt.folder / "marks.c").write_text(
        '#include <jobwatt.h>\nint main(void) { jobwatt_begin("c"); jobwatt_end("c"); }\n')
    subprocess.run(["cc", "marks.c", f"-I{venv}/include", f"-L{venv}/lib", "-ljobwatt",
                    f"-Wl,-rpath,{venv}/lib"], cwd=jobwatt.folder, check=True)
    report = jobwatt.measure(node, "--", "./a.out")
    assert [(region["name"], region["calls"]) for region in report["regions"]] == [("c", 1)]


@pytest.mark.full
def test_pip_installs_from_a_git_url(jobwatt, user):
    if not shutil.which("git"):
        pytest.skip("git is missing")
    user.run("sh", "-ec", "git init -q; git add -A; "
             "git -c user.name=test -c user.email=test@jobwatt.invalid commit -qm Test",
             cwd=user.source)
    venv = user.venv("from-git")
    # The wheel's tests have the usual build; this one is quick to make.
    user.pip("install", *OFFLINE, f"git+{user.source.as_uri()}", python=venv / "bin/python",
             env={"CMAKE_ARGS": "-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG= "
                                "-DJOBWATT_PARTS=python"})
    assert not (venv / "bin/jobwatt-client").exists()
    check_installation(jobwatt, venv, venv / "bin/python")


def refusal(user, **env):
    return " ".join(user.run(
        PYTHON, "-c", "from setuptools.build_meta import build_wheel; build_wheel('../refused')",
        cwd=user.source, env=env, ok=False).split())


@pytest.mark.parametrize("present, remedy", [
    ([], "conda install -c conda-forge cmake"),
    (["cmake"], "conda install -c conda-forge make"),
    (["cmake", "make"], "conda install -c conda-forge c-compiler")])
def test_a_missing_tool_names_the_remedy(user, present, remedy):
    folder = user.home / f"only-{len(present)}"
    folder.mkdir()
    for name in present:
        (folder / name).symlink_to(shutil.which(name))
    assert refusal(user, PATH=str(folder)).endswith(remedy)


@pytest.mark.parametrize("options, remedy", [
    ("-Djson-c_LIBRARY=", "conda install -c conda-forge json-c"),
    ("-Dinih_LIBRARY=", "apt-get download libinih-dev"),
    ("-Djson-c_INCLUDE_DIR={home}/old", "json-c 0.14 or later"),
    ("-DJOBWATT_AS_PERUN=ON", "would overwrite a real perun")])
def test_what_cannot_be_built_says_why(user, options, remedy):
    user.run("sh", "-ec", "mkdir -p old/json-c; echo >old/json-c/json_object.h")
    assert remedy in refusal(user, CMAKE_ARGS=options.format(home=user.home))


def test_an_editable_install_is_refused(user):
    said = user.pip("install", *OFFLINE, "-e", user.source, ok=False,
                    python=user.venv("editable") / "bin/python")
    assert "run pip install without -e" in said
