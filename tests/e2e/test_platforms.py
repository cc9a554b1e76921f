"""Builds for RHEL 8's glibc, compiler and SQLite, and for aarch64, with tools from build/vendor.

`jobwatt` is built and installed as users do; all the rest is built at -O1, which is quicker.
"""

import copy
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import main_job
from conftest import BUILD, ROOT

pytestmark = pytest.mark.full

VENDOR = ROOT / "build/vendor"
OLD, OLD_SQLITE, ARM = VENDOR / "el8", VENDOR / "sqlite-3.26", VENDOR / "arm64"
OLD_LIBRARIES = OLD / "x86_64-conda-linux-gnu/sysroot/lib64"
JOBS = str(len(os.sched_getaffinity(0)))
# Between them, these reach the store's SQL.
SERVER_TESTS = ("server_api server_books server_store server_views server_folding sign_in "
                "sacct_import waste stacks_site profile_site stored_data")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          encoding="utf-8", errors="replace", **options)
    assert done.returncode == 0, done.stdout[-20000:]
    return done.stdout


class Platform:
    def __init__(self, name, cmake, options, parts, launcher):
        self.folder = BUILD / "platforms" / name  # kept, so that the next run builds only changes
        self.cmake, self.options, self.parts, self.launcher = cmake, options, parts, launcher

    def build(self, name, *options):
        folder = self.folder / name
        run(self.cmake, "-S", ROOT, "-B", folder, "-DJOBWATT_WERROR=ON", *self.options, *options)
        run(self.cmake, "--build", folder, "-j", JOBS)
        return folder

    def build_all(self):
        no_dashboards = self.folder / "no-dashboards"
        no_dashboards.mkdir(parents=True, exist_ok=True)
        return self.build("all", "-DJOBWATT_TESTS=ON", f"-DJOBWATT_PARTS={self.parts}",
                          f"-DJOBWATT_WEB_FILES={no_dashboards}", "-DCMAKE_BUILD_TYPE=Debug",
                          "-DCMAKE_C_FLAGS_DEBUG=-O1")

    def install(self, prefix):
        """Returns a script that starts the installed program."""
        run(self.cmake, "--install", self.build("jobwatt", "-DJOBWATT_PARTS=none"),
            "--prefix", prefix)
        script = prefix / "start"
        words = shlex.join(map(str, [*self.launcher, prefix / "bin/jobwatt"]))
        script.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        script.chmod(0o755)
        return str(script)


@pytest.fixture(scope="module")
def old():
    if not (OLD / "bin/cmake").exists() or not (OLD_SQLITE / "lib/libsqlite3.a").exists():
        pytest.skip("conda-forge's sysroot is not in build/vendor")
    # conda-forge has no inih and no Slurm. Only these are taken from the system, lest its glibc's
    # headers be found too.
    found = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M))
    if not found["inih_LIBRARY"].endswith(".a"):
        pytest.skip("inih has no static archive here")
    headers = BUILD / "platforms/include"
    headers.mkdir(parents=True, exist_ok=True)
    shutil.copy2(Path(found["inih_INCLUDE_DIR"], "ini.h"), headers)
    parts = "hdf5,stacks,client,agent,postgres,remote-write,yajl"
    if Path(found.get("slurm_INCLUDE_DIR", "none"), "slurm").is_dir():
        shutil.copytree(Path(found["slurm_INCLUDE_DIR"], "slurm"), headers / "slurm",
                        dirs_exist_ok=True)
        parts += ",slurm"
    return Platform("el8", OLD / "bin/cmake", [
        f"-DCMAKE_C_COMPILER={OLD}/bin/x86_64-conda-linux-gnu-gcc", f"-DCMAKE_PREFIX_PATH={OLD}",
        f"-DCMAKE_INCLUDE_PATH={headers}", "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF",
        f"-Dinih_LIBRARY={found['inih_LIBRARY']}", f"-Dsqlite3_INCLUDE_DIR={OLD_SQLITE}/include",
        f"-Dsqlite3_LIBRARY={OLD_SQLITE}/lib/libsqlite3.a"], parts,
        [OLD_LIBRARIES / "ld-2.28.so", "--inhibit-cache", "--library-path", OLD_LIBRARIES])


@pytest.fixture(scope="module")
def arm():
    if not (ARM.exists() and all(map(shutil.which, ["aarch64-linux-gnu-gcc", "qemu-aarch64"]))):
        pytest.skip("needs aarch64-linux-gnu-gcc, qemu-aarch64, and the libraries in build/vendor")
    return Platform("aarch64", "cmake", [
        f"-DCMAKE_TOOLCHAIN_FILE={ROOT}/cmake/aarch64-linux-gnu.cmake", f"-DCMAKE_SYSROOT={ARM}"],
        "stacks,client,agent,yajl,slurm", ["qemu-aarch64", "-L", ARM])


def newest_glibc(path):
    needed = re.findall(r"Name: GLIBC_([\d.]+)", run("readelf", "--version-info", "--wide", path))
    return max(tuple(map(int, version.split("."))) for version in needed)


def run_unit_tests(build):
    said = run("ctest", "-j", JOBS, "--output-on-failure", "--timeout", 3600, cwd=build)
    sources = [path.stem for path in ROOT.glob("tests/unit/*_*.c")]
    assert sorted(re.findall(r"Test +#\d+: (\w+) \.* +Passed", said)) == sorted(sources)


def test_jobwatt_runs_on_glibc_2_28(jobwatt, old, tmp_path):
    jobwatt.program = old.install(tmp_path / "prefix")
    for path in tmp_path / "prefix/bin/jobwatt", *tmp_path.glob("prefix/lib*/libjobwatt.so"):
        assert newest_glibc(path) <= (2, 28)
    main_job.measure(jobwatt)
    maps = jobwatt("run", "--", "sh", "-c", "cat /proc/$PPID/maps").stdout
    libraries = {Path(path) for path in re.findall(r"/.*\.so.*", maps)}
    assert {path.parent for path in libraries} == {OLD_LIBRARIES.resolve()}
    assert "libc-2.28.so" in {path.name for path in libraries}


def test_every_part_builds_for_glibc_2_28(old):
    build = old.build_all()
    programs = [*build.glob("bin/*"), *build.glob("lib/**/*.so")]
    assert {"jobwatt-agent", "jobwatt-server", "libjobwatt.so"} <= {path.name for path in programs}
    assert max(map(newest_glibc, programs)) <= (2, 28)
    run_unit_tests(build)


def test_the_server_works_on_sqlite_3_26(old):
    build = old.build_all()
    server = (build / "bin/jobwatt-server").read_bytes()
    assert b"3.26.0\x00" in server and b"libsqlite3.so" not in server
    run(sys.executable, "-m", "pytest", "-q", "--tb=short",
        *(f"tests/e2e/test_{name}.py" for name in SERVER_TESTS.split()),
        cwd=ROOT, env={**os.environ, "JW_BUILD": str(build)})


def test_the_unit_tests_pass_on_aarch64(arm):
    run_unit_tests(arm.build_all())


@pytest.mark.parametrize("recorder", ["aarch64", "native"])
def test_a_recording_gives_one_report_on_both_architectures(jobwatt, arm, tmp_path, recorder):
    emulated = copy.copy(jobwatt)
    emulated.program = arm.install(tmp_path / "prefix")
    assert "AArch64" in run("readelf", "--file-header", tmp_path / "prefix/bin/jobwatt")
    main_job.measure(emulated if recorder == "aarch64" else jobwatt, pause=0.5)
    for command in [["series"], *(["report", "--country", "FR", "--pue", "1.3", "--format", form]
                                  for form in ("text", "json", "csv", "html"))]:
        here, there = jobwatt(*command), emulated(*command)
        assert (here.returncode, there.returncode) == (0, 0), there.stderr
        assert here.stdout and here.stdout == there.stdout
