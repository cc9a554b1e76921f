"""./dev on machines that lack things, and the count that ./dev test ends with."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import readme
from commands import write_script
from conftest import ROOT
from roots import NOBODY, Root


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8",
                          **{"timeout": 60, **options})


class BareMachine:
    """A checkout, and a PATH with no compiler, for a user with no privileges."""

    def __init__(self, folder):
        self.folder, self.bin, self.checkout = folder, folder / "bin", folder / "a checkout"
        for path in (self.bin, self.checkout / "src", self.checkout / "cmake"):
            path.mkdir(parents=True)
        (self.checkout / "CMakeLists.txt").touch()
        shutil.copy(ROOT / "dev", self.checkout)
        shutil.copytree(ROOT / "tools", self.checkout / "tools",
                        ignore=shutil.ignore_patterns("install_packages.sh"))
        for name in ("bash", "sh", "cat", "dirname", "env", "find", "grep", "readlink"):
            (self.bin / name).symlink_to(shutil.which(name))
        write_script(self.bin / "id", "echo users")

    def carry(self, build):
        (self.checkout / "build/bin").mkdir(parents=True)
        shutil.copy(build / "bin/jobwatt", self.checkout / "build/bin")

    def dev(self, *arguments, env=None, **options):
        run("chmod", "-R", "a+rwX", self.folder, check=True)
        if os.geteuid() == 0:
            options.update(user=NOBODY, group=NOBODY, extra_groups=[])
        return run(self.checkout / "dev", *arguments, cwd=self.folder,
                   env={"PATH": str(self.bin), **(env or {})}, **options)


@pytest.fixture
def bare():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as folder:
        yield BareMachine(Path(folder).resolve())


@pytest.mark.parametrize("manager, packages", [
    ("apt-get", "gcc libc6-dev make cmake"), ("dnf", "gcc make cmake")])
def test_a_user_who_may_not_install_is_told_what_to_ask_for(bare, manager, packages):
    write_script(bare.bin / manager, "echo TRIED")
    write_script(bare.bin / "sudo", '[ "$1" = -n ] || echo TRIED; exit 1')
    done = bare.dev("run", "--", "sh", "-c", "echo TRIED")
    assert (done.returncode, done.stdout) == (1, "")
    assert "administrator" in done.stderr and f"{manager} install {packages}" in done.stderr
    assert ("EPEL" in done.stderr) == (manager == "dnf")
    assert "TRIED" not in done.stderr


def test_only_what_is_missing_is_asked_for(bare):
    for name in ("apt-get", "cc", "make"):
        write_script(bare.bin / name, "exit 0")
    for header in ("json-c/json.h", "ini.h"):
        write_script(bare.folder / "conda/include" / header, "")
    done = bare.dev("build", env={"CONDA_PREFIX": str(bare.folder / "conda")})
    assert done.returncode == 1
    assert "    apt-get install cmake\n" in done.stdout


def test_run_leaves_the_command_its_folder_streams_and_environment(bare, jobwatt):
    bare.carry(jobwatt.build)
    done = bare.dev("run", "--name", "app", "--", "sh", "-c", "pwd; cat; env; exit 7",
                    input="typed\n", env={"CC": "mine", **jobwatt.env, "PATH": str(bare.bin),
                                          "HOME": str(bare.folder)})
    assert done.returncode == 7, done.stderr
    assert done.stdout.startswith(f"{bare.folder}\ntyped\n")
    assert "CC=mine\n" in done.stdout and "CMAKE" not in done.stdout
    assert list(bare.folder.glob("jobwatt_results/app/*/report.txt"))


def test_run_does_not_use_a_program_older_than_its_source(bare, jobwatt):
    bare.carry(jobwatt.build)
    os.utime(bare.checkout / "build/bin/jobwatt", (0, 0))
    done = bare.dev("run", "--", "sh", "-c", ":")
    assert done.returncode == 1 and "cmake" in done.stderr


def test_check_gpu_uses_a_carried_program(bare, jobwatt):
    bare.carry(jobwatt.build)
    os.utime(bare.checkout / "build/bin/jobwatt", (0, 0))
    write_script(bare.bin / "python3", '[ "$1" = -c ] || echo "$@"')
    done = bare.dev("check-gpu")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == f"{bare.checkout}/tools/check_gpu.py {bare.checkout}/build\n"


@pytest.mark.parametrize("arguments", [[], ["bild"], ["test", "--ful"], ["lint", "src"]])
def test_a_mistyped_command_gets_the_usage(bare, arguments):
    done = bare.dev(*arguments)
    assert done.returncode == 2 and done.stderr.startswith("Usage:")


@pytest.mark.parametrize("unit, python, count", [
    ("echo 1..2; echo ok 1; echo 'not ok 2 # SKIP'", "pass", "2 passed, 0 failed, 1 skipped"),
    ("echo 1..3; echo ok 1; kill -KILL $$", "pass", "2 passed, 2 failed, 0 skipped"),
    ("echo 1..1; echo ok 1; exit 23", "pytest.skip()", "1 passed, 1 failed, 1 skipped"),
    ("echo 1..1; echo not ok 1; exit 1", "assert 0", "0 passed, 2 failed, 0 skipped"),
    ("exit 0", "os._exit(0)", "0 passed, 2 failed, 0 skipped"),
])
def test_the_count_includes_crashes(tmp_path, unit, python, count):
    write_script(tmp_path / "tests/unit/a_b.c", "")
    write_script(tmp_path / "build/unit/a_b", unit)
    (tmp_path / "test_it.py").write_text(f"import os, pytest\ndef test_it(): {python}\n")
    done = run(sys.executable, ROOT / "tools/run_tests.py", "build", cwd=tmp_path)
    assert done.stdout.splitlines()[-1] == count
    assert (done.returncode == 0) == (" 0 failed" in count)


@pytest.fixture(scope="module")
def fresh_root(tmp_path_factory):
    """Runs shell commands in a checkout, in a minimal root of this machine's own release."""
    root = Root(tmp_path_factory.mktemp("root")).bootstrap()
    shutil.copytree(ROOT, root.path / "srv/checkout", ignore=lambda folder, names: [
        name for name in names
        if name == "node_modules" or Path(folder) == ROOT and re.match(r"build|\.git$", name)])
    yield lambda command, user=0: root(f"cd /srv/checkout; {command}", user)
    root.remove()


@pytest.mark.full
def test_run_on_a_fresh_machine(fresh_root):
    done = fresh_root("./dev run -- true", user=NOBODY)
    assert done.returncode == 1
    assert "apt-get install gcc libc6-dev make cmake libjson-c-dev libinih-dev\n" in done.stderr

    done = fresh_root("seq 3000000 >/tmp/large; ./dev run -- gzip -k -9 /tmp/large;"
                      "gzip -t /tmp/large.gz; test ! -e /usr/sbin/policy-rc.d; echo /proc/[0-9]*")
    assert done.returncode == 0, done.stderr
    assert "kWh" in done.stderr
    assert done.stdout == "/proc/1\n", "the output is not the command's, or a process lives on"


@pytest.mark.full
@pytest.mark.parametrize("line", readme.ON_A_FRESH_MACHINE)
def test_the_readmes_commands_on_a_fresh_machine(fresh_root, line):
    if line == "./dev demo":
        done = fresh_root(f"{line} >/tmp/said & until grep Ctrl-C /tmp/said; do kill -0 $!;"
                          "sleep 1; done; grep -o 'http://.*#' /tmp/said")
    else:
        done = fresh_root(line)
    assert done.returncode == 0, done.stdout + done.stderr
    if line == "./dev test":
        assert re.search(r"\n[1-9]\d* passed, 0 failed, \d+ skipped\n$", done.stdout)
    if line.startswith("cmake --install"):
        assert "kWh" in fresh_root("~/.local/bin/jobwatt run -- true").stderr
