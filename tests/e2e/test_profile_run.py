"""jobwatt run's cpu and io profilers, on real processes whose work is known."""

import csv
import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx

import captures
import mounts
from agent import put
from sizes import MIB

START_FAULTS = 400  # at most, of a shell or a small program
START_BYTES = 100_000  # likewise, that the loader reads; with what jobwatt's threads read meanwhile
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")


@pytest.fixture(name="work")
def work_fixture(jobwatt):
    return str(jobwatt.build / "rig/workload")


def profile(jobwatt, names, script, *flags, env=None):
    done = jobwatt("run", "--profile", names, *flags, "--", "sh", "-c", script, env=env)
    assert done.returncode == 0, done.stderr
    return counted(jobwatt.report(), done.stderr)


def counted(report, text=""):
    cpu = report["profile"]["profilers"]["cpu"]
    if cpu["state"] != "not_asked" and "perf_event_open" in (cpu["reason"] or ""):
        pytest.skip(cpu["reason"])
    return {**report["profile"], "report": report, "text": " ".join(text.split())}


def with_pmu(jobwatt):
    return {"LD_PRELOAD": str(jobwatt.build / "rig/pmu.so")}


def without_rights(jobwatt, *arguments, env=None):
    """As an ordinary user is, to perf_event."""
    if not PARANOID.exists() or PARANOID.read_text().strip() != "2":
        pytest.skip("needs a perf_event_paranoid of 2")
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("needs setpriv")
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    done = subprocess.run([*drop, jobwatt.program, "run", *arguments], cwd=jobwatt.folder,
                          env={**jobwatt.env, **(env or {})}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return counted(jobwatt.report(), done.stderr)


def test_off_by_default(jobwatt):
    text = jobwatt("run", "--", "true").stderr
    assert jobwatt.report()["profile"] is None and " profile" not in text
    assert b"profile_" not in next(jobwatt.results.rglob("*.jwr")).read_bytes()


def test_the_site_forbids_forces_and_names_variables(jobwatt):
    site = {"JOBWATT_PROFILE_FORBID": "stacks,cpu", "JOBWATT_PROFILE_FORCE": "io",
            "JOBWATT_PROFILE_VARIABLES": "CEEMS_ENABLE_PERF=cpu", "CEEMS_ENABLE_PERF": "1"}
    done = jobwatt("run", "--", "true", env=site)
    profilers = jobwatt.report()["profile"]["profilers"]
    states = {name: each["state"] for name, each in profilers.items()}
    assert states == {"gpu": "not_asked", "cpu": "forbidden", "stacks": "not_asked", "io": "on"}
    assert "The cpu profiler is forbidden on this site." in done.stderr
    done = jobwatt("run", "--", "true", env={"JOBWATT_PROFILE": "cpu,disk"})
    assert done.returncode == 2 and 'JOBWATT_PROFILE: "disk" is no profiler' in done.stderr


def test_page_faults_of_brief_children_and_orphans(jobwatt, work):
    found = profile(jobwatt, "cpu", f"for i in 1 2 3 4; do {work} faults 5000; done; "
                                    f"({work} faults 10000 naps 100 &) | cat")
    assert 30000 <= found["cpu"]["page_faults"] <= 30000 + 8 * START_FAULTS
    assert found["cpu"]["context_switches"] >= 100
    assert found["cpu"] == approx(found["report"]["hosts"][0]["profile"]["cpu"])
    assert f"Page faults {found['cpu']['page_faults']}" in found["text"]


def test_nothing_of_jobwatt_is_counted(jobwatt, work):
    done = jobwatt("run", "--profile", "cpu,io", "--period", "0.001", "--", work, "naps", 3000)
    found = counted(jobwatt.report(), done.stderr)
    assert found["cpu"]["page_faults"] < START_FAULTS
    # jobwatt writes once a tick; only ticks during its wait for the ended command can slip in.
    assert found["io"]["writes"] < found["report"]["runtime_s"] * 1000 / 4


@pytest.mark.once
def test_hardware_counts_are_scaled_for_their_turns(jobwatt, work):
    cpu = profile(jobwatt, "cpu", f"{work} spin 0.2 & {work} spin 0.1; wait",
                  env=with_pmu(jobwatt))["cpu"]
    assert cpu["cpu_s"] >= 0.3 and cpu["cycles"] == approx(2e9 * cpu["cpu_s"], rel=0.02)
    assert [cpu[key] for key in ("ipc", "cache_miss_pct", "branch_miss_pct", "l1d_miss_pct")
            ] == approx([1.5, 20, 1, 5], rel=0.02)
    assert cpu["frequency_ghz"] == approx(2, rel=0.2)
    assert cpu["llc_read_miss_pct"] is None  # the processor lacks it
    assert cpu["ref_frequency_ghz"] is None  # it never had its turn


@pytest.mark.once
def test_two_kinds_of_core_are_owned_up_to(jobwatt, node):
    put(node.sys / "devices/cpu_atom/cpus", "8-15")
    with node:
        found = profile(jobwatt, "cpu", "true", *node.flags, env=with_pmu(jobwatt))
    assert "efficiency cores is estimated" in found["text"]


@pytest.mark.once
def test_an_ordinary_user_gets_no_false_zero(jobwatt, work):
    found = without_rights(jobwatt, "--profile", "cpu", "--", work, "faults", "9000", "naps", "200",
                           "spin", "0.2", env=with_pmu(jobwatt))
    cpu = found["cpu"]
    assert 9000 <= cpu["page_faults"] <= 9000 + START_FAULTS
    assert cpu["context_switches"] >= 200 and cpu["cpu_migrations"] is None
    assert cpu["frequency_ghz"] > 1.9 and "work in the kernel is not counted" in found["text"]
    part = jobwatt.report("--to", found["report"]["end"])["profile"]["cpu"]
    assert part["page_faults"] > 8000 and part["context_switches"] is None


@pytest.mark.once
def test_a_refused_profiler_says_so_and_costs_nothing_else(jobwatt):
    done = jobwatt("run", "--profile", "cpu,io", "--", "sh", "-c", "exit 3",
                   env={**with_pmu(jobwatt), "RIG_PMU_REFUSES": "1"})
    report = jobwatt.report()
    states = report["profile"]["profilers"]
    assert (done.returncode, states["cpu"]["state"], states["io"]["state"]) == (
        3, "not_permitted", "on")
    assert report["profile"]["cpu"] is None and report["energy_j"]["total"] is not None
    assert sum("perf_event_paranoid" in warning for warning in report["warnings"]) == 1


@pytest.mark.once
@pytest.mark.parametrize("names", ["--rounds=2", "--warmup=1"])
def test_rounds_add_up_and_warm_ups_do_not(jobwatt, work, names):
    found = profile(jobwatt, "cpu,io", f"{work} faults 8000 write /dev/null 9", names)
    rounds = 2 if "rounds" in names else 1
    assert found["cpu"]["page_faults"] == approx(rounds * 8000, abs=rounds * 2 * START_FAULTS)
    assert found["io"]["write_bytes"] == approx(rounds * 9 * MIB, abs=START_BYTES)
    assert found["io"]["write_bytes_per_s"] == approx(
        found["io"]["write_bytes"] / found["report"]["runtime_s"], rel=1e-3)


def test_io_of_children_that_end_between_readings_and_after_them(jobwatt, work):
    """None of it touches a disk, as on a network file system."""
    found = profile(jobwatt, "io", f"({work} write /dev/null 30; sleep 0.7); "
                                   f"{work} read /dev/zero 20; ({work} write /dev/null 12 &) | cat",
                    "--period", "0.1")
    calls = found["io"]
    assert 42 * MIB <= calls["write_bytes"] <= 42 * MIB + START_BYTES
    assert 20 * MIB <= calls["read_bytes"] <= 20 * MIB + START_BYTES
    assert 42 <= calls["writes"] <= 50 and found["report"]["command_write_bytes"] < MIB
    assert "Written 42.0 MiB" in found["text"]


def test_ranks_are_counted_once_each_even_if_late(jobwatt, work):
    def start(rank, *words):
        launch = {"SLURM_JOB_ID": "5", "SLURM_STEP_ID": "0", "SLURM_PROCID": str(rank),
                  "SLURM_NTASKS": "3", "SLURM_STEP_NUM_TASKS": "3"}
        return subprocess.Popen(
            [jobwatt.program, "run", "--host", "n1", "--profile", "cpu,io", "--", work, "faults",
             "7000", "write", "/dev/null", "10", *words], cwd=jobwatt.folder,
            env={**jobwatt.env, **launch}, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    with start(0, "hold") as first, start(1, "hold") as second:
        assert first.stdout.readline() and second.stdout.readline()
        start(2).communicate(timeout=60)
        second.stdin.close()
    found = counted(jobwatt.report())
    assert [rank["exit_status"] for rank in found["report"]["hosts"][0]["ranks"]] == [0] * 3
    assert 21000 <= found["cpu"]["page_faults"] <= 21000 + 3 * START_FAULTS
    assert found["io"]["write_bytes"] == approx(30 * MIB, abs=START_BYTES)


def test_rounds_of_perun_ranks_count_each_call_once(jobwatt, work):
    def start(rank):
        launch = {"SLURM_JOB_ID": "5", "SLURM_STEP_ID": "0", "SLURM_PROCID": str(rank),
                  "SLURM_NTASKS": "2", "SLURM_STEP_NUM_TASKS": "2", "JOBWATT_PROFILE": "io"}
        return subprocess.Popen(
            [jobwatt.program, "perun", "monitor", "--rounds", "3", "-b", work, "write",
             "/dev/null", "10"], cwd=jobwatt.folder, env={**jobwatt.env, **launch})

    with start(0) as first, start(1) as second:
        assert (first.wait(timeout=60), second.wait(timeout=60)) == (0, 0)
    rounds = jobwatt.report("perun_results/.jobwatt")["hosts"]
    assert [host["profile"]["io"]["write_bytes"] for host in rounds] == approx(
        [20 * MIB] * 3, abs=START_BYTES)


def test_attaching_counts_from_then_on(jobwatt, work):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    words = "faults 9000 write /dev/null 50 hold faults 3000 write /dev/null 5 hold".split()
    with subprocess.Popen([work, *words], **pipes) as target:
        target.stdout.readline()
        with subprocess.Popen([jobwatt.program, "attach", "--profile", "cpu,io", str(target.pid)],
                              cwd=jobwatt.folder, env=jobwatt.env, **pipes) as attached:
            assert json.loads(attached.stdout.readline())
            os.write(target.stdin.fileno(), b"\n")
            target.stdout.readline()
            attached.communicate(timeout=60)
    found = counted(jobwatt.report())
    assert found["cpu"]["page_faults"] == approx(3000, abs=START_FAULTS)
    assert found["io"]["write_bytes"] == 5 * MIB + 1


def on_mounts(jobwatt, node, before, after):
    """Each gives the texts of files under the node's folder."""
    moves = []
    for name, text in before.items():
        put(node.sys.parent / name, text)
    for number, (name, text) in enumerate(after.items()):
        put(jobwatt.folder / str(number), text)
        moves.append(f"mv {number} {node.sys.parent / name}")
    # A tick must see the change: a last reading that comes late counts only in proportion.
    with node:
        return profile(jobwatt, "io", " && ".join([*moves, "sleep 1.5"]), *node.flags)


def test_mounts_are_node_wide(jobwatt, node):
    table, stats = "proc/self/mountstats", "sys/kernel/debug/lustre/llite/my-fs-ffff9a/stats"
    others = mounts.LUSTRE.format("my-fs/projects", "/scratch") + mounts.nfs("/idle", 5, 5, 5, 5)
    found = on_mounts(
        jobwatt, node,
        {table: others + mounts.nfs("/home", 1000, 2000, 10, 20, 30, 1), stats: mounts.lustre()},
        {table: others + mounts.nfs("/home", 1000 + 5 * MIB, 2500, 15, 21, 37, 3),
         stats: mounts.lustre(8 * MIB, 2048, 6)})
    keys = "type", "read_bytes", "write_bytes", "reads", "writes", "metadata_ops", "errors"
    assert {mount["name"]: [mount[key] for key in keys] for mount in found["mounts"]} == {
        "/idle": ["nfs", 0, 0, 0, 0, 0, 0], "/home": ["nfs", 5 * MIB, 500, 5, 1, 7, 2],
        "/scratch": ["lustre", 0, 8 * MIB, 0, 2048, 6, None]}
    assert all(mount["node_wide"] for mount in found["mounts"])
    assert "/home 5.00 MiB 500 B 5 1 7 2" in found["text"] and "/idle" not in found["text"]
    assert "other jobs' traffic is in them" in found["text"]


def test_lustre_that_only_root_can_read(jobwatt, node):
    found = on_mounts(jobwatt, node, {"proc/self/mountstats": mounts.LUSTRE.format("a", "/a")}, {})
    assert found["mounts"] == [] and "only root can read" in found["text"]


def test_a_real_lustre_client(jobwatt, node):
    captures.unpack("sysfs/lustre_exporter.tar.gz", "lustre_exporter/proc/fs/lustre/llite",
                    jobwatt.folder / "llite")
    name = "proc/fs/lustre/llite/lustrefs-ffff88105db50000/stats"
    real = next(jobwatt.folder.glob("llite/*/stats")).read_text()
    [mount] = on_mounts(jobwatt, node, {name: mounts.lustre()}, {name: real})["mounts"]
    assert [mount[key] for key in ("name", "read_bytes", "reads", "write_bytes", "writes")] == [
        "lustrefs", 4194304, 1, 93813797294080, 89467810]


@pytest.mark.once
def test_csv_and_html(jobwatt, work):
    found = profile(jobwatt, "cpu,io", f"{work} write /dev/null 6 spin 0.1; sleep 1.2",
                    env=with_pmu(jobwatt))
    rows = list(csv.DictReader(io.StringIO(jobwatt("report", "--format", "csv").stdout)))
    assert all(None not in row and None not in row.values() for row in rows)
    values = {(row["scope"], row["figure"]): float(row["value"]) for row in rows
              if row["figure"] and row["host"] == "All"}
    assert values["profile_io", "write_bytes"] == found["io"]["write_bytes"]
    assert values["profile_cpu", "ipc"] == approx(1.5, rel=0.02)
    page = jobwatt("report", "--format", "html").stdout
    assert all(text in page for text in ("1.50 per cycle", "Instructions per cycle", "Bandwidth"))
