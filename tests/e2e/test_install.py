"""cmake --install into a home folder, which is then moved; all else is done with what is there."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import gpus
from agent import Agent
from conftest import BUILD, ROOT, Jobwatt
from node import Node, acts
from servers import Server

pytestmark = pytest.mark.once

SOLVER_CALLS = {"setup": 1, "solve": 1, "step": 100}
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"there is no {Path(program).name}")


def need_built(*parts):
    """Looks in the build, so that a part which was built but not installed fails its tests."""
    need(*(BUILD / f"bin/jobwatt-{part}" for part in parts))


def install(prefix, component="", **variables):
    """Gives the manifest's paths, and leaves the build's own manifest as it was."""
    manifest = BUILD / f"install_manifest{'_' * bool(component)}{component}.txt"
    before = manifest.read_text() if manifest.exists() else None
    try:
        output("cmake", "--install", BUILD, "--prefix", prefix,
               *(["--component", component] if component else []), env={**os.environ, **variables})
        return set(map(Path, manifest.read_text().splitlines()))
    finally:
        manifest.unlink(missing_ok=True) if before is None else manifest.write_text(before)


def files(folder):
    return {path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()}


@pytest.fixture(scope="module")
def prefix():
    """Not below pytest's folder, which no other user may enter."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name).resolve()
        home.chmod(0o755)
        assert install(home / ".local") == files(home)
        yield (home / ".local").rename(home / "moved here")


@pytest.fixture
def jobwatt(prefix):
    """The installed program, which is not on PATH."""
    installed = Jobwatt(Path(tempfile.mkdtemp(dir=prefix.parent)))
    installed.folder.chmod(0o777)
    installed.build, installed.program = prefix, str(prefix / "bin/jobwatt")
    installed.env.update(gpus.nvidia(installed.folder, BUILD, []),  # hides the real GPUs
                         JOBWATT_SOCKET="agent.sock", PYTHONDONTWRITEBYTECODE="1")
    return installed


@pytest.fixture
def node(jobwatt):
    return Node(jobwatt.folder / "node")


def calls(report):
    return {region["name"]: region["calls"] for region in report["regions"]}


def test_an_ordinary_user_measures_a_job(jobwatt, node):
    package, dram = node.rapl("0", "package-0", start=0), node.rapl("0:0", "dram", start=0)
    for counter in package, dram:
        counter.chmod(0o666)
    done = jobwatt("run", *node.flags, "--sources", "rapl", "--whole-node", "--pue", 2,
                   *acts({package: 30_000_000, dram: 2_000_000}), **NOBODY)
    assert done.returncode == 0 and "32.0 J" in done.stderr, done.stderr
    report = jobwatt.report()
    assert report["energy_j"] == {"total": 32, "cpu": 30, "dram": 2, "gpu": None, "other": None}
    assert report["facility_energy_j"] == 64


def test_jobwatt_finds_its_helpers(jobwatt, node, prefix):
    need_built("hdf5", "stacks", "client", "server")
    jobwatt.measure(node, "--profile", "stacks", "--run-id", "77", "--", "sleep", "0.1")
    assert next(jobwatt.results.rglob("n1.stacks")).read_text().startswith("jobwatt-stacks 1\n")
    assert jobwatt("report", "--format", "hdf5", "-o", "run.hdf5").returncode == 0
    assert (jobwatt.folder / "run.hdf5").read_bytes().startswith(b"\x89HDF")
    server = Server(prefix, jobwatt.folder, jobwatt.env)
    server.start("--munge-socket", "none")
    try:
        done = jobwatt("upload", *server.flags(), input=json.dumps(jobwatt.report()))
        assert "Uploaded as job 77" in done.stdout, done.stderr
    finally:
        server.stop()


@pytest.fixture
def packages(prefix):
    if not (BUILD / "python/jobwatt").exists():
        pytest.skip("the Python package was left out")
    [module] = prefix.rglob("_marks.abi3.so")
    return module.parents[1]


def test_the_python_package_finds_the_program(jobwatt, node, packages):
    script = f"""if True:
        import jobwatt
        with jobwatt.measure(sysfs="{node.sys}", procfs="{node.proc}", devfs="{node.dev}",
                             out="jobwatt_results"):
            with jobwatt.region("inner"):
                pass"""
    output(sys.executable, "-c", script, cwd=jobwatt.folder,
           env={**jobwatt.env, "PATH": "", "PYTHONPATH": str(packages)})
    assert calls(jobwatt.report()) == {"inner": 1}


def test_perun_monitor_finds_the_package(jobwatt, node, prefix, packages):
    need_built("hdf5")
    (jobwatt.folder / "app.py").write_text("import perun\nprint(perun.__file__)\n")
    done = jobwatt("perun", "monitor", "app.py",
                   env={"JOBWATT_PYTHON": sys.executable, "JOBWATT_SYSFS": str(node.sys),
                        "JOBWATT_PROCFS": str(node.proc), "JOBWATT_DEVFS": str(node.dev)})
    assert done.returncode == 0, done.stderr
    assert packages in Path(done.stdout.splitlines()[0]).resolve().parents
    assert (jobwatt.folder / "perun_results/app.hdf5").exists()


@pytest.mark.parametrize("compiler, source", [("cc", "regions.c"), ("gfortran", "regions.f90")])
def test_building_with_pkg_config(jobwatt, node, prefix, compiler, source):
    need("pkg-config", compiler)
    folder = next(prefix.rglob("jobwatt.pc")).parent

    def ask(*flags):
        return shlex.split(output("pkg-config", *flags, "jobwatt",
                                  env={**jobwatt.env, "PKG_CONFIG_PATH": str(folder)}))
    assert ask("--modversion") == jobwatt("--version").stdout.split()[1:]
    module = [prefix / "include/jobwatt.f90"] if compiler == "gfortran" else []
    output(compiler, *module, ROOT / "examples" / source, *ask("--cflags", "--libs"),
           f"-Wl,-rpath,{folder.parent}", "-o", "solver", cwd=jobwatt.folder)
    assert calls(jobwatt.measure(node, "--", "./solver")) == SOLVER_CALLS


def configure_consumer(jobwatt, language, source, target, version):
    (jobwatt.folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.18)
        project(solver {language})
        find_package(jobwatt {version} REQUIRED)
        add_executable(solver "{ROOT}/examples/{source}")
        target_link_libraries(solver jobwatt::{target})""")
    return subprocess.run(["cmake", "-B", "built", f"-DCMAKE_PREFIX_PATH={jobwatt.build}"],
                          cwd=jobwatt.folder, capture_output=True, text=True)


@pytest.mark.parametrize("language, source, target",
                         [("C", "regions.c", "jobwatt"), ("Fortran", "regions.f90", "fortran")])
def test_building_with_cmake(jobwatt, node, prefix, language, source, target):
    if language == "Fortran" and not (BUILD / "include/jobwatt.mod").exists():
        pytest.skip("the build found no Fortran compiler")
    version = jobwatt("--version").stdout.split()[1]
    done = configure_consumer(jobwatt, language, source, target, version)
    assert done.returncode == 0, done.stderr
    output("cmake", "--build", jobwatt.folder / "built")
    assert calls(jobwatt.measure(node, "--", "built/solver")) == SOLVER_CALLS


def test_cmake_refuses_it_for_a_later_version(jobwatt):
    done = configure_consumer(jobwatt, "C", "regions.c", "jobwatt", 99)
    assert done.returncode and 'requested version "99"' in " ".join(done.stderr.split())


def test_the_prologs_script_finds_the_agent(jobwatt, node, prefix):
    """As Slurm runs it: with no PATH, and perhaps through a link."""
    need_built("agent")
    agent = Agent(jobwatt, node).start()
    try:
        for verb, running in ("start", 1), ("end", 0):
            link = jobwatt.folder / verb
            link.symlink_to(next(prefix.rglob(f"jobwatt-job-{verb}")))
            output(link, cwd=jobwatt.folder, env={
                "JOBWATT_SOCKET": str(agent.socket), "SLURM_JOB_ID": "77", "SLURM_JOB_UID": "1000"})
            assert (agent.tick()("job_running", job_id=77, verified="yes") or 0) == running
    finally:
        agent.stop()


@pytest.mark.parametrize("name, says", [("jobwatt-run", "--carbon-intensity G"),
                                        ("jobwatt_begin", "#include <jobwatt.h>")])
def test_man_finds_the_pages_from_path(jobwatt, prefix, name, says):
    need("man")
    path = f"{prefix}/bin:{os.environ['PATH']}"
    assert says in output("man", name, env={**jobwatt.env, "PATH": path})


def test_the_manuals_links_hold(prefix):
    top = prefix / "share/doc/jobwatt"
    targets = {(page.parent / link).resolve() for page in top.rglob("*.md")
               for link in re.findall(r"\]\((?!https?:)([\w./-]+)[#)]", page.read_text("utf-8"))}
    assert {top / name for name in ("README.md", "NOTICE", "docs/site.md", "examples")} <= targets
    assert [path for path in targets if not path.exists()] == []


def test_nothing_leads_back_to_the_build(prefix):
    if not re.search(r"^CMAKE_BUILD_TYPE:\w+=.*Rel", (BUILD / "CMakeCache.txt").read_text(), re.M):
        pytest.skip("a build for debugging names its sources")
    folders = b"|".join(re.escape(bytes(folder)) for folder in (ROOT, BUILD))
    trace = re.compile(rb"(?:%s)(?![\w.-])" % folders)

    def leads_back(data):  # not as the tail of some other path
        return any(not re.match(rb"[a-z0-9.}]", data[found.start() - 1:found.start()])
                   for found in trace.finditer(data))
    assert [path for path in files(prefix) if leads_back(
        os.fsencode(os.readlink(path)) if path.is_symlink() else path.read_bytes())] == []


def test_components_divide_the_files_and_units_name_the_final_prefix(prefix, tmp_path):
    need_built("agent", "server")
    final, staged = Path("/opt/job watt"), {}
    for component in "client", "agent", "server", "slurm":
        install(final, component, DESTDIR=str(tmp_path / component))
        root = tmp_path / component / final.relative_to("/")
        staged[component] = {str(path.relative_to(root)) for path in files(tmp_path / component)}
    assert sorted(name for names in staged.values() for name in names) == sorted(
        str(path.relative_to(prefix)) for path in files(prefix))
    assert {"bin/jobwatt", "include/jobwatt.h", "share/man/man1/jobwatt.1"} <= staged["client"]
    assert all("slurm" in name for name in staged["slurm"])
    for daemon in "agent", "server":
        assert {f"bin/jobwatt-{daemon}", f"share/man/man8/jobwatt-{daemon}.8"} <= staged[daemon]
        unit = next((tmp_path / daemon).rglob("*.service"))
        assert rf"ExecStart=/opt/job\x20watt/bin/jobwatt-{daemon}" in unit.read_text().split()
        assert unit.stat().st_mode & 0o777 == 0o644


def test_a_part_that_is_asked_for_is_never_left_out(tmp_path):
    def configure(parts):  # as on a machine without libmunge
        return subprocess.run(["cmake", "-S", ROOT, "-B", tmp_path, f"-DJOBWATT_PARTS={parts}",
                               "-Dmunge_LIBRARY=OFF"], capture_output=True, text=True)
    assert configure("none").returncode == 0
    compiled = json.loads((tmp_path / "compile_commands.json").read_text())
    assert [Path(entry["file"]).parent.name for entry in compiled
            if entry["file"].endswith("/main.c")] == ["cli"]
    done = configure("agent")
    assert done.returncode and "asks for agent" in done.stderr and "libmunge" in done.stderr
    done = configure("agnet")
    assert done.returncode and '"agnet"' in done.stderr
    done = configure("auto")
    assert done.returncode == 0 and "jobwatt-agent is left out" in done.stdout
