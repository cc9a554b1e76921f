"""Regions in C and in shell scripts, from the mark to the report."""

import os
import resource
import signal
import subprocess
import sys

import pytest


@pytest.fixture
def marker(jobwatt):
    return str(jobwatt.build / "rig/marker")


def run(jobwatt, node, *command, status=0, **options):
    """The regions by name, the warnings about marks, and what the command printed."""
    meter = node.rapl("0", "package-0")
    path = f"{jobwatt.build / 'bin'}:{jobwatt.env['PATH']}"
    with node:
        done = jobwatt("run", *node.flags, "--no-model", "--period", "0.01", "--", *command,
                       env={"METER": str(meter), "PATH": path}, **options)
    assert done.returncode == status, done.stderr
    report = jobwatt.report()
    warnings = [text for text in report["warnings"] if "mark" in text or "region" in text.lower()]
    return {region["name"]: region for region in report["regions"]}, " ".join(warnings), done.stdout


def calls(regions):
    return {name: region["calls"] for name, region in regions.items()}


def within(value, least, most):
    return least - 1e-5 <= value <= most + 1e-5


def test_a_recursive_region_counts_its_time_and_energy_once(jobwatt, node, marker):
    regions, warnings, output = run(jobwatt, node, marker, "recursion")
    t = [float(line) for line in output.split()]
    solve = regions["solve"]
    assert calls(regions) == {"solve": 2} and not warnings
    assert within(solve["runtime_s"], t[6] - t[1], t[7] - t[0])
    assert within(solve["per_call"]["runtime_s"]["min"], t[4] - t[3], t[5] - t[2])
    assert solve["energy_j"] == pytest.approx(3 + 5, rel=0.2)
    assert jobwatt.report()["energy_j"]["total"] == pytest.approx(3 + 5 + 7)


def test_threads_in_one_region_count_its_time_and_energy_once(jobwatt, node, marker):
    regions, warnings, output = run(jobwatt, node, marker, "overlapping-threads")
    t = [float(line) for line in output.split()]
    assert calls(regions) == {"work": 4} and not warnings
    assert within(regions["work"]["runtime_s"], t[2] - t[1], t[3] - t[0])
    assert regions["work"]["energy_j"] == pytest.approx(5, rel=0.2)


@pytest.mark.parametrize("scenario, expected", [
    ("brief-threads", {"brief": 800 * 50}),
    ("forks", {"parent": 1, "child": 4000}),
    ("tight-loop", {"tight": 1_000_000}),
])
def test_every_call_is_counted(jobwatt, node, marker, scenario, expected):
    regions, warnings, _ = run(jobwatt, node, marker, scenario)
    assert calls(regions) == expected and not warnings


def test_marks_survive_the_killing_of_the_program(jobwatt, node, marker):
    regions, warnings, _ = run(jobwatt, node, marker, "killed", status=-signal.SIGKILL)
    assert regions["done"]["calls"] == 5000
    assert "fatal" in warnings and "done" not in warnings


def test_unmatched_marks_are_named_in_warnings(jobwatt, node, marker):
    regions, warnings, _ = run(jobwatt, node, marker, "unmatched")
    assert regions["sound"]["calls"] == 2
    assert all(name in warnings for name in ("never begun", "solve", "sovle"))


def test_any_bytes_make_a_name_of_their_own(jobwatt, node, marker):
    regions, warnings, _ = run(jobwatt, node, marker, "odd-names")
    long = {name: 1 for name in regions if name.startswith("x" * 190 + "~")}
    assert len(long) == 2 and not warnings
    assert calls(regions) == {"(unnamed)": 2, r"caf\xe9\x0a": 1, r"caf\xe8\x0a": 1, "café": 1,
                              "part 0": 3, "part 1": 3, **long}


def test_marks_past_the_last_name_are_counted_as_lost(jobwatt, node, marker):
    regions, warnings, _ = run(jobwatt, node, marker, "too-many-names")
    assert calls(regions) == {f"r{i}": 1 for i in range(4096)}
    assert str(2 * (5000 - 4096)) in warnings.replace(",", "") and "4096 region names" in warnings


def test_marks_made_with_no_descriptor_to_spare_are_counted_as_lost(jobwatt, node, marker):
    regions, warnings, _ = run(jobwatt, node, marker, "no-descriptors")
    assert calls(regions) == {"late": 2}
    assert "6 " in warnings and "descriptor" in warnings


def test_marks_made_with_no_address_space_to_spare_are_counted_as_lost(jobwatt, node, marker):
    regions, warnings, _ = run(jobwatt, node, marker, "no-address-space")
    assert not regions and "8 " in warnings and "ulimit -v" in warnings


def test_a_descendant_that_inherits_no_descriptor_can_mark(jobwatt, node, marker):
    script = f"import subprocess; subprocess.run([{marker!r}, 'errno'], close_fds=True, cwd='/')"
    regions, _, output = run(jobwatt, node, sys.executable, "-c", script)
    assert calls(regions) == {"once": 1} and output == "kept\n"


def test_a_soft_limit_on_file_size_is_no_obstacle(jobwatt, node, marker):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE,
                           (1 << 20, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    regions, _, output = run(jobwatt, node, "sh", "-c", f"{marker} errno; ulimit -f",
                             preexec_fn=limit)
    assert calls(regions) == {"once": 1} and output.split() == ["kept", "2048"]


@pytest.mark.parametrize("address", [None, "", "nonsense", "1:{pid}:{fd}:{inode}", "1:{pid}:999:1"])
def test_outside_a_run_marks_do_nothing(jobwatt, marker, address):
    with open(jobwatt.folder / "bystander", "w+b") as file:
        env = dict(jobwatt.env)
        if address is not None:
            env["JOBWATT_MARKS"] = address.format(pid=os.getpid(), fd=file.fileno(),
                                                  inode=os.fstat(file.fileno()).st_ino)
        done = subprocess.run([marker, "errno"], env=env, capture_output=True, text=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, "kept\n", "")
        assert file.read() == b""


def test_a_scripts_marks_pair_up_across_processes_and_may_overlap(jobwatt, node):
    script = """jobwatt mark begin a; (jobwatt mark begin 'b c'); jobwatt mark end a
                for i in 1 2 3 4; do (jobwatt mark begin job; jobwatt mark end job) & done; wait
                sh -c "jobwatt mark end 'b c'" """
    regions, warnings, _ = run(jobwatt, node, "sh", "-ec", script)
    assert calls(regions) == {"a": 1, "b c": 1, "job": 4} and not warnings
    assert regions["b c"]["runtime_s"] > regions["job"]["runtime_s"]


def test_the_mark_command_fails_only_when_misused(jobwatt):
    done = jobwatt("mark", "begin", "setup")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    done = jobwatt("mark", "end", "setup", env={"JOBWATT_MARKS": f"1:{os.getpid()}:999:1"})
    assert done.returncode == 0 and "the mark is lost" in done.stderr
    for arguments in [], ["begin"], ["start", "setup"], ["begin", "a", "b"]:
        assert jobwatt("mark", *arguments).returncode == 2


def test_a_command_that_ends_at_once_keeps_its_marks(jobwatt, marker):
    jobwatt("run", "--rounds", 5, "--", marker, "errno")
    assert [region["calls"] for region in jobwatt.report()["regions"]] == [5]
