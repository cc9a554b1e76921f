"""The examples in C, Fortran and shell, built as a user would against the installed library."""

import re
import shutil
import subprocess

import pytest

from conftest import BUILD, ROOT

SOLVER_CALLS = {"setup": 1, "solve": 1, "step": 100}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD / "src/region", "--prefix", folder], check=True)
    return folder


def library_folder(prefix):
    return next(prefix.rglob("libjobwatt.so")).parent


def build(jobwatt, prefix, compiler, *arguments):
    if not shutil.which(compiler):
        pytest.skip(f"there is no {compiler}")
    cache = (BUILD / "CMakeCache.txt").read_text()
    sanitizers = re.findall(r"^JOBWATT_SANITIZE:\w+=(.+)", cache, re.MULTILINE)
    library = library_folder(prefix)
    subprocess.run([compiler, "-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{prefix}/include",
                    *arguments, *(f"-fsanitize={names}" for names in sanitizers), f"-L{library}",
                    f"-Wl,-rpath,{library}", "-ljobwatt", "-o", "program"],
                   cwd=jobwatt.folder, check=True)
    return jobwatt.folder / "program"


def calls(jobwatt, node, program, env=None):
    report = jobwatt.measure(node, "--", program, env=env)
    return {region["name"]: region["calls"] for region in report["regions"]}


@pytest.mark.parametrize("compiler, options", [("cc", ["-std=c99"]), ("c++", ["-x", "c++"])])
def test_c(jobwatt, node, prefix, compiler, options):
    program = build(jobwatt, prefix, compiler, *options, ROOT / "examples/regions.c")
    assert calls(jobwatt, node, program) == SOLVER_CALLS
    assert subprocess.check_output([program], env=jobwatt.env) == b"0.50\n"


def test_fortran(jobwatt, node, prefix):
    program = build(jobwatt, prefix, "gfortran", "-std=f2003", prefix / "include/jobwatt.f90",
                    ROOT / "examples/regions.f90")
    assert calls(jobwatt, node, program) == SOLVER_CALLS


def test_the_compiled_fortran_module_trims_names(jobwatt, node, prefix):
    if not (prefix / "include/jobwatt.mod").exists():
        pytest.skip("the build found no Fortran compiler")
    (jobwatt.folder / "padded.f90").write_text("""
        use jobwatt
        character(len=40) :: name = "a b"
        call jobwatt_begin(name)
        call jobwatt_end("a b")
        end\n""")
    program = build(jobwatt, prefix, "gfortran", "padded.f90", "-ljobwatt_fortran")
    assert calls(jobwatt, node, program) == {"a b": 1}


def test_shell(jobwatt, node):
    env = {"PATH": f"{BUILD / 'bin'}:{jobwatt.env['PATH']}"}
    assert calls(jobwatt, node, ROOT / "examples/regions.sh", env) == {"setup": 1, "compress": 3}


def test_the_library_exports_two_functions_and_needs_only_libc(prefix):
    library = library_folder(prefix) / "libjobwatt.so"
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    assert re.findall(r" [B-Z] (\w+)", symbols) == ["jobwatt_begin", "jobwatt_end"]
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    assert re.findall(r"SONAME.*\[(.*)\]", dynamic) == ["libjobwatt.so.1"]
    needed = set(re.findall(r"NEEDED.*\[(lib\w+)", dynamic))
    assert needed - {"libasan", "libubsan"} == {"libc"}
