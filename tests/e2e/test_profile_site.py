"""Profiles from the agent, through the server, to jobwatt job."""

import itertools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx

import gpus
import mounts
import nics
from agent import SCOPE, cgroup, merge, process, put, total
from conftest import ROOT
from guest import find_kernel, run_in_guest
from servers import T0, job, message, quarter
from sizes import MIB
from waiting import until

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


def latest(agent, job_id="7"):
    return next(each for each in merge(agent.spooled())[1] if each["id"] == job_id)


def rows_of(record):
    return {row.get("name", row["of"]): row["counts"] for row in record.get("profiles", [])}


def states_of(record):
    return {each["name"]: each["state"] for each in record.get("profilers", [])}


def settle(agent, look):
    """A reading may count only at a later tick."""
    return until(lambda: agent.tick() and look(latest(agent)))


def fake(node, pid, parent, written, name="a.out", start=5):
    fields = ["S", parent, *[0] * 15, 1, 0, start, 0, 100]
    put(node.proc / f"{pid}/stat", f"{pid} ({name}) {' '.join(map(str, fields))} 0")
    put(node.proc / f"{pid}/io", f"rchar: 0\nwchar: {written}\nsyscr: 0\nsyscw: 1")


def test_io_is_counted_once_as_processes_come_and_go(agent, node):
    step = f"{SCOPE}/job_7/step_0"

    def check(written):
        settle(agent, lambda record: rows_of(record).get("io", {}).get("write_bytes", 0) >= written)
        agent.tick()
        assert rows_of(latest(agent))["io"]["write_bytes"] == written

    def end(*pids):
        for pid in pids:
            shutil.rmtree(node.proc / str(pid))

    agent.start("--profile-variables", "CEEMS_IO=io")
    with agent.paused():
        cgroup(node, f"{SCOPE}/job_7", 1)
        process(node, 30, f"{step}/user/task_0", SLURM_JOB_ID=7, CEEMS_IO="true")
        cgroup(node, f"{step}/user/task_0", cgroup_procs="30\n20\n10\n40")
        cgroup(node, f"{step}/slurm", cgroup_procs=5)
        fake(node, 5, 1, 10**9, "slurmstepd")
        for pid, parent, written in (30, 5, 1), (20, 30, 20), (10, 20, 300), (40, 1, 4000):
            fake(node, pid, parent, written)
    check(4321)
    with agent.paused():  # a child and its own child are waited for, having written 50000 more
        end(20, 10)
        fake(node, 30, 5, 50321)
    check(54321)
    with agent.paused():  # an orphan goes to init, and its id to a new process
        fake(node, 40, 30, 600000, start=9)
    check(654321)
    agent.stop()
    fake(node, 30, 5, 50321)
    agent.start("--profile-variables", "CEEMS_IO=io")
    agent.tick()
    check(654321)
    with agent.paused():
        fake(node, 30, 5, 7050321)
    check(7654321)
    with agent.paused():  # a process that cannot be read, and its child
        cgroup(node, f"{step}/user/task_0", cgroup_procs="30\n40\n50\n60")
        fake(node, 50, 30, 0)
        fake(node, 60, 50, 80000000)
        (node.proc / "50/io").unlink()
    check(87654321)
    assert "could not be read" in latest(agent)["profilers"][0]["reason"]
    with agent.paused():
        end(60)
    check(87654321)
    with agent.paused():
        end(50)
        fake(node, 30, 5, 987050321)
    check(987654321)


def own_cgroup():
    """Only read: its counts hold those of the test's processes, and of any others beside them."""
    paths = [line[3:] for line in Path("/proc/self/cgroup").read_text().splitlines()
             if line.startswith("0::")]
    for top in "/sys/fs/cgroup", "/sys/fs/cgroup/unified":
        if paths and os.geteuid() == 0 and Path(top + paths[0], "cgroup.controllers").exists():
            return top + paths[0]
    pytest.skip("needs root, and cgroups of version 2")


def link_own_cgroup(node, group):
    link = node.sys / "fs/cgroup/perf_event" / group
    link.parent.mkdir(parents=True)
    link.symlink_to(own_cgroup())


@pytest.mark.once
def test_cycles_that_come_late_bring_their_time(jobwatt, agent, node):
    """Else the frequency would be too high."""
    group, taken = "slurm/uid_1000/job_7", jobwatt.folder / "taken"
    link_own_cgroup(node, group)
    taken.touch()
    jobwatt.env.update(LD_PRELOAD=str(jobwatt.build / "rig/pmu.so"), RIG_PMU_TAKEN=str(taken))
    agent.start("--profile-force", "cpu")
    cgroup(node, f"cpuacct/{group}", cpuacct_usage=10**9)
    until(lambda: agent.tick()("job_running", job_id=7))

    def counts_with(name):
        def look(record):
            if "perf_event_open" in record["profilers"][0].get("reason", ""):
                pytest.skip("perf_event is refused")
            return rows_of(record).get("cpu", {}).get(name) and rows_of(record)["cpu"]
        return settle(agent, look)

    assert "cycles" not in counts_with("task_ns")
    taken.unlink()
    counts = counts_with("cycles")
    assert counts["cycles_ns"] == approx(counts["task_ns"], rel=1e-6)


def test_a_real_job_from_agent_to_client(jobwatt, agent, server, node):
    """The job's cgroups are plain folders, but for perf_event's; its processes are real."""
    group, work = "slurm/uid_1000/job_7", jobwatt.build / "rig/workload"
    link_own_cgroup(node, group)
    server.start()
    agent.start("--server", server.url, "--token-file", server.data / "agent.token", "--procfs",
                "/proc", "--period", "0.2", "--push-period", "0.5", "--profile-forbid", "stacks")

    def profile():
        status, answer = server.ask("jobs/7/profile")
        return answer if status == 200 else {"cpu": None, "profilers": {"cpu": {"reason": ""}}}

    script = (f"{work} write /dev/null 20 hold; {work} faults 30000 read /dev/zero 15; "
              f"{work} write /dev/null 5 hold")
    variables = {"SLURM_JOB_ID": "7", "JOBWATT_PROFILE": "all"}
    with subprocess.Popen(["/bin/sh", "-c", script], env=variables, **PIPES) as shell:
        shell.stdout.readline()
        children = Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text().strip()
        cgroup(node, f"cpuacct/{group}", cpuacct_usage=10**9)
        cgroup(node, f"cpuacct/{group}/step_0", cgroup_procs=f"{shell.pid}\n{children}")
        first = until(lambda: (now := profile())["cpu"] and now or "perf_event_open" in (
            now["profilers"]["cpu"]["reason"] or "") and pytest.skip("perf_event is refused"))
        os.write(shell.stdin.fileno(), b"\n")
        shell.stdout.readline()
        until(lambda: profile()["cpu"]["page_faults"] >= first["cpu"]["page_faults"] + 30000
              and profile()["io"]["read_bytes"] > 15 * MIB)
        shutil.rmtree(node.sys / "fs/cgroup/cpuacct" / group)
        until(lambda: server.get("jobs/7")["end"], "the job's end")
    found = server.json("job", "7")["profile"]
    assert {name: each["state"] for name, each in found["profilers"].items()} == {
        "gpu": "not_supported", "cpu": "on", "stacks": "forbidden", "io": "on"}
    assert found["io"]["write_bytes"] == 20 * MIB + 1  # the last child is in no cgroup's list
    assert found["io"]["read_bytes"] == approx(15 * MIB, abs=50_000)
    text = " ".join(server.client("job", "7").split())
    assert "Written 20.0 MiB" in text and "Page faults" in text and "topmost process" in text
    assert "stacks profiler is forbidden" in text and "the job holds no GPU" in text
    series = server.client("job", "7", "--series", "--profile-curves")
    assert ",page_faults_per_s,1/s," in series and ",power," not in series


def test_without_a_cgroup_for_perf_event(agent, node):
    agent.start("--profile-force", "cpu")
    cgroup(node, "cpuacct/slurm/uid_1000/job_7", cpuacct_usage=10**9)
    until(lambda: agent.tick()("job_running", job_id=7))
    reason = settle(agent, lambda record: "no process" not in record["profilers"][0]["reason"]
                    and record["profilers"][0]["reason"])
    if "perf_event_open" in reason:
        pytest.skip(reason)
    assert "version 1" in reason and states_of(latest(agent)) == {"cpu": "not_supported"}


def test_gpus_and_mounts_of_the_job_that_asks(jobwatt, agent, node):
    cards = [gpus.Nvidia(gpm={2: 80, 20: 3}, reasons=0x4), gpus.Nvidia(gpm={2: 10})]
    jobwatt.env.update(gpus.nvidia(jobwatt.folder, jobwatt.build, cards))
    put(node.proc / "1/mountstats", mounts.nfs("/home", 100) + mounts.nfs("/idle", 100))
    agent.start()
    for number, gpu, asked in (7, 0, "gpu,io,later"), (8, 1, "none"):
        agent.hook("job-start", number, SLURM_JOB_GPUS=gpu)
        cgroup(node, f"{SCOPE}/job_{number}", 1)
        process(node, number, f"{SCOPE}/job_{number}/step_0/user/task_0", SLURM_JOB_ID=number,
                JOBWATT_PROFILE=asked)
        fake(node, number, 1, 0)
    settle(agent, lambda record: {"gpu0", "io"} <= rows_of(record).keys())
    with agent.paused():
        put(node.proc / "1/mountstats", mounts.nfs("/home", 4196) + mounts.nfs("/idle", 100)
            + mounts.nfs("/idle/automounted", 100))
    rows = settle(agent, lambda record: "/home" in rows_of(record) and rows_of(record))
    assert rows["/home"]["read_bytes"] == 4096 and not any("/idle" in name for name in rows)
    gpu = rows["gpu0"]
    assert gpu["sm_ns"] == approx(0.8 * gpu["sm_watched_ns"], rel=0.01) and "fp64_ns" not in gpu
    assert gpu["pcie_tx_bytes"] == approx(3 * MIB * gpu["pcie_tx_watched_ns"] / 1e9, rel=0.01)
    assert [path.name[-40:] for path in jobwatt.folder.glob("nvml-sampled-*")] == [
        gpus.nvidia_uuid(0)]
    assert not {"profilers", "profiles", "profile_curves"} & latest(agent, "8").keys()
    for number, part in ("7", 1), ("8", 0):
        held = [row for each in latest(agent, number)["quarters"].values() for row in each["gpus"]]
        assert total(held, "throttled_ns") == approx(part * total(held, "held_ns"), rel=1e-6)


def test_io_draws_the_page_cache_packets_and_a_mounts_errors(agent, server, node):
    def carry(read, packets, errors):
        put(node.proc / "net/dev", nics.net_dev(eth0=9).replace(" 10 ", f" {packets} "))
        put(node.proc / "1/mountstats", mounts.nfs("/home", read, errors=errors))

    def curves():
        status, answer = server.ask("jobs/7/curves", profile="true", step=1)
        return {each["of"]: each for each in answer["curves"]} if status == 200 else {}

    def values(of):
        return [value for value in curves().get(of, {}).get("values", []) if value is not None]

    carry(0, 10, 0)
    server.start()
    agent.start("--server", server.url, "--token-file", server.data / "agent.token", "--period",
                "0.2", "--push-period", "0.5", "--profile-force", "io")
    with agent.paused():
        cgroup(node, f"{SCOPE}/job_7", 1, memory_current=100 * MIB,
               memory_stat=f"anon {50 * MIB}\nfile {40 * MIB}\nshmem {10 * MIB}")
        process(node, 30, f"{SCOPE}/job_7/step_0/user/task_0", SLURM_JOB_ID=7)
        fake(node, 30, 1, 0)
    reads = itertools.count(1)
    until(lambda: carry(next(reads), 10, 0) or len(values("errors_per_min")) > 1, "the mount")
    carry(next(reads), 5010, 3)
    until(lambda: sum(values("tx_packets_per_s")) == approx(5000, rel=0.01), "the packets")
    until(lambda: sum(values("errors_per_min")) == approx(3 * 60, rel=0.01), "the errors")
    assert (values("memory_resident")[-1], values("memory_cache")[-1]) == (70 * MIB, 30 * MIB)
    assert set(values("rx_packets_per_s")) == {0} and curves()["tx_packets_per_s"]["node_wide"]
    kinds = {band["of"]: band["kind"] for band in server.get("jobs/7/bands", profile=1)["bands"]}
    assert [kinds[of] for of in ("memory_cache", "tx_packets_per_s", "errors_per_min")] == [
        "host", "network", "mount"]


def profiled(cycles, instructions, sm_ns, **more):
    return {"profilers": [{"name": "cpu", "state": "on"}, {"name": "gpu", "state": "on"},
                          {"name": "io", "state": "not_permitted", "reason": "it is hidden"}],
            "profiles": [
                {"of": "cpu", "seconds": 900, "counts": {
                    "cycles": cycles, "instructions": instructions, "page_faults": 1800}},
                {"of": "gpu", "name": "gpu0", "label": "GPU-1", "seconds": 900,
                 "counts": {"sm_ns": sm_ns, "sm_watched_ns": 10**11}},
                {"of": "mount", "name": "/home", "label": "nfs", "seconds": 900,
                 "counts": {"read_bytes": 9000}}], **more}


def test_the_server_sums_hosts_and_keeps_the_latest(server):
    def curve(name, values, **more):
        return {"of": name, "start_s": T0, "step_s": 450, "values": values, **more}

    def push(node, sequence, **fields):
        row = quarter(T0, 1, 1)
        row["gpus"][0]["throttled_ns"] = 90 * 10**9
        server.push(message([job(7, [row], **fields)], node, sequence))

    server.start()
    push("n1", 2, **profiled(1e18, 3e18, 2 * 10**10, curves=[curve("power", [10, 20])],
                             profile_curves=[curve("ipc", [1500, None]),
                                             curve("read_bytes_per_s", [2, 4], device="/home")]))
    push("n1", 1, **profiled(5, 5, 5))
    push("n2", 1, **profiled(3e18, 3e18, 6 * 10**10))
    push("n3", 1, **profiled(9e18, None, None))
    push("n4", 1)
    found = server.get("jobs/7/profile", "u1001", limit=1)
    assert [found["cpu"][key] for key in ("ipc", "cycles", "page_faults_per_s", "cache_miss_pct")
            ] == [1.5, 1.3e19, 6, None]
    assert found["gpu"]["sm_pct"] == 40 and found["io"] is None and found["host_count"] == 4
    assert [(each["read_bytes_per_s"], each["node_wide"]) for each in found["mounts"]] == [
        (30, True)]
    assert [(host["name"], host["cpu"]["ipc"]) for host in found["hosts"]] == [("n1", 3)]
    assert server.get("jobs/7/profile", cursor=found["next"])["hosts"][0]["gpus"][0]["sm_pct"] == 60
    assert [tuple(each.values()) for each in found["profilers"].values()] == [
        ("on", None, "JOBWATT_PROFILE=gpu", 3), ("on", None, "JOBWATT_PROFILE=cpu", 3),
        ("not_asked", None, "JOBWATT_PROFILE=stacks", 0),
        ("not_permitted", "it is hidden", "JOBWATT_PROFILE=io", 0)]
    assert server.ask("jobs/7/profile", "u1002")[0] == 404
    assert server.get("jobs/7")["hosts"][0]["gpus"][0]["throttled_s"] == 90

    def curves(**more):
        return [(each["of"], each["device"], each["unit"], each["values"])
                for each in server.get("jobs/7/curves", step=450, **more)["curves"]]
    assert curves() == [("power", None, "W", [1, 2])]
    assert curves(profile="true") == [("ipc", None, "1", [1.5, None]),
                                      ("read_bytes_per_s", "/home", "B/s", [2000, 4000])]
    bands = server.get("jobs/7/bands", profile="true")["bands"]
    assert [(band["kind"], band["node_wide"]) for band in bands] == [
        ("host", False), ("mount", True)]
    text = " ".join(server.client("job", "7").split())
    assert "1.50 per cycle" in text and "n2 gpu0 60.0%" in text and "only 3 of the 4 hosts" in text
    assert "The io profiler is not permitted: it is hidden." in text

    status, answer = server.ask("ingest", "agent", body=message(
        [job(9, [quarter(T0, 1)], **profiled(-1, 1, 1))]))
    assert status in (400, 422) and "profiles[0].counts.cycles" in answer["error"]


@pytest.mark.full
def test_a_real_cgroup_counts_the_job_and_nothing_else(jobwatt):
    script = ROOT / "tests/rig/profile_guest.sh"
    text = run_in_guest(find_kernel(jobwatt.build), jobwatt.folder,
                        f"timeout 600 sh {script} {jobwatt.build}")
    print(text)
    found = json.loads(re.search(r"^job (\{.*\})", text, re.M)[1])["profile"]
    assert 40000 <= found["cpu"]["page_faults"] <= 41500 and found["cpu"]["context_switches"] >= 200
    assert found["io"]["write_bytes"] == approx(32 * MIB, abs=100)
