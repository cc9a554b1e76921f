"""For pip: a wheel of what CMake installs for users, with the native programs as its commands.

The wheel is packed here, since setuptools before 70.1 needs another package for that, which a new
venv lacks and a cluster with no network cannot get. See docs/installing.md.
"""

from __future__ import annotations

import base64
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

from setuptools import Command, setup  # type: ignore[import]

ROOT = Path(__file__).resolve().parent
MOST_JOBS = 8  # a login node is shared
TAG = "cp38-abi3-" + re.sub(r"[-.]", "_", sysconfig.get_platform())


def version() -> str:
    found = re.search(r"^project\(jobwatt VERSION ([\d.]+)",
                      (ROOT / "CMakeLists.txt").read_text("utf-8"), re.MULTILINE)
    assert found
    return found[1]


def check_tools() -> None:
    if sys.platform != "linux" or sysconfig.get_config_var("Py_GIL_DISABLED"):
        sys.exit("jobwatt needs Linux, and a Python that is not free-threaded")
    compilers = shlex.split(os.environ.get("CC", ""))[:1] or ["cc", "gcc", "clang"]
    for what, programs, package, conda_package in [
            ("CMake 3.18 or later", ["cmake"], "cmake", "cmake"),
            ("make or ninja", ["make", "ninja"], "make", "make"),
            (f"a C compiler ({', '.join(compilers)})", compilers, "gcc", "c-compiler")]:
        if not any(map(shutil.which, programs)):
            sys.exit(f"jobwatt needs {what} on PATH. Install the package {package}, or with no "
                     f"root load a module or run: conda install -c conda-forge {conda_package}")


def cmake(*arguments: str | Path) -> None:
    variables = {"CMAKE_GENERATOR": "Unix Makefiles" if shutil.which("make") else "Ninja",
                 "CMAKE_BUILD_PARALLEL_LEVEL": str(min(len(os.sched_getaffinity(0)), MOST_JOBS)),
                 **os.environ}
    # Where conda and modules put libraries.
    for name, others in [("CMAKE_PREFIX_PATH", ["CONDA_PREFIX"]),
                         ("CMAKE_INCLUDE_PATH", ["CPATH", "C_INCLUDE_PATH"]),
                         ("CMAKE_LIBRARY_PATH", ["LIBRARY_PATH"])]:
        variables[name] = ":".join(filter(None, map(os.environ.get, [name, *others])))
    if subprocess.call(["cmake", *arguments], env=variables):
        sys.exit("jobwatt could not be built; the cause is above")


def install_with_cmake(build: Path, prefix: Path) -> None:
    """Leaves the Python package in PREFIX/jobwatt, as `pip install --target` does."""
    headers = Path(sysconfig.get_path("include"))
    cmake("-S", ROOT, "-B", build, "-DJOBWATT_PARTS=python,hdf5?,stacks?,client?",
          "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_C_FLAGS_RELEASE=-O2 -DNDEBUG",
          *([f"-DPython_INCLUDE_DIR={headers}"] if (headers / "Python.h").exists() else []),
          *shlex.split(os.environ.get("CMAKE_ARGS", "")),
          f"-DCMAKE_INSTALL_PREFIX={prefix}", "-DCMAKE_INSTALL_LIBDIR=lib",
          "-DJOBWATT_PYTHON_DIR=.")
    if (build / "bin/perun").is_symlink():
        sys.exit("pip would overwrite a real perun's files, so a wheel cannot have "
                 "JOBWATT_AS_PERUN; link to jobwatt instead, as docs/perun.md shows")
    cmake("--build", build)
    cmake("--install", build, "--component", "client")


def place_in_wheel(file: Path, stem: str) -> str:
    top, *rest = file.parts
    places = {"jobwatt": "jobwatt", "bin": f"{stem}.data/scripts"}
    return "/".join([places.get(top, f"{stem}.data/data/{top}"), *rest])


def pack(wheel: Path, files: dict[str, Path], record_name: str) -> None:
    """A wheel holds no links, so each becomes a copy."""
    record = []
    with zipfile.ZipFile(wheel, "w") as archive:
        def add(name: str, data: bytes, executable: bool = False) -> None:
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100755 if executable else 0o100644) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)

        for name, path in files.items():
            data = path.read_bytes()
            add(name, data, bool(path.stat().st_mode & 0o100))
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record.append(f"{name},sha256={digest},{len(data)}\n")
        add(record_name, "".join([*record, f"{record_name},,\n"]).encode())


class Wheel(Command):  # type: ignore[misc]
    user_options = [("dist-dir=", "d", "where to put the wheel"),
                    ("dist-info-dir=", None, "ignored: the metadata is made again, the same")]

    def initialize_options(self) -> None:
        self.dist_dir = "dist"
        self.dist_info_dir = None

    def finalize_options(self) -> None:
        pass

    def egg2dist(self, _egg_info: str, dist_info: str | Path) -> None:
        """Writes the metadata. setuptools calls this when pip asks for that alone."""
        folder = Path(dist_info)
        folder.mkdir(exist_ok=True)
        with open(folder / "METADATA", "w", encoding="utf-8") as file:
            self.distribution.metadata.write_pkg_file(file)
        (folder / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: jobwatt\nRoot-Is-Purelib: false\nTag: {TAG}\n")
        (folder / "licenses").mkdir(exist_ok=True)
        for name in "LICENSE", "NOTICE":
            shutil.copyfile(ROOT / name, folder / "licenses" / name)

    def run(self) -> None:
        check_tools()
        stem = f"jobwatt-{version()}"
        with tempfile.TemporaryDirectory() as work:
            prefix, info = Path(work, "prefix"), Path(work, f"{stem}.dist-info")
            install_with_cmake(Path(work, "build"), prefix)
            self.egg2dist("", info)
            files = {place_in_wheel(path.relative_to(prefix), stem): path
                     for path in sorted(prefix.rglob("*")) if path.is_file()}
            files.update({str(path.relative_to(work)): path
                          for path in sorted(info.rglob("*")) if path.is_file()})
            os.makedirs(self.dist_dir, exist_ok=True)
            pack(Path(self.dist_dir, f"{stem}-{TAG}.whl"), files, f"{info.name}/RECORD")


class Refused(Wheel):
    """setuptools' other ways to install would succeed, and install nothing."""

    def run(self) -> None:
        sys.exit("jobwatt is installed as a wheel: run pip install without -e. To work on it, run "
                 "./dev build, and add build/bin to PATH and build/python to PYTHONPATH")


setup(
    name="jobwatt",
    version=version(),
    description="What a job used and cost: energy, carbon, money, GPUs and network",
    long_description=(ROOT / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0 AND CC-BY-SA-4.0",
    license_files=["LICENSE", "NOTICE"],
    python_requires=">=3.8",
    packages=[],
    cmdclass={"bdist_wheel": Wheel, "editable_wheel": Refused, "install": Refused},
)
