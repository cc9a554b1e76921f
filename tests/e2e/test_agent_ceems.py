"""The series and labels on which CEEMS's recording rules select and join."""

import re

from pytest import approx

import gpus
import redfish
from agent import SCOPE, cgroup, put
from node import stat_text
from sizes import GIB
from waiting import until


def test_jobs_and_node(agent, node):
    node.rapl("0", "package-0")
    put(node.sys / "devices/system/cpu/cpu0/topology/thread_siblings_list", "0,2")
    cgroup(node, f"{SCOPE}/job_1", 4, cpuset_cpus="0", memory_current=GIB)
    metrics = agent.start("--ceems-metrics").tick()
    assert [metrics(f"ceems_compute_unit_{name}", uuid=1, manager="slurm", hostname="n1")
            for name in ("cpu_user_seconds_total", "cpu_system_seconds_total", "cpus",
                         "memory_used_bytes", "memory_total_bytes")] == [4, 0, 1, GIB, 64 * GIB]
    assert [metrics(f"ceems_{name}") for name in (
        "compute_units", "cpu_count", "cpu_per_core_count", "meminfo_MemAvailable_bytes",
        "rapl_package_joules_total")] == [1, 4, 2, 56 * GIB, 0]
    # Counters bear the tick's time, for irate. Gauges do not, so that they go stale with the job.
    tick_ms = round(metrics("agent_tick_timestamp_seconds") * 1000)
    stamped = re.findall(rf"^(\w+)\S* \S+ {tick_ms}$", metrics.text, re.M)
    assert stamped == [name for name, _, _ in metrics if re.fullmatch("ceems_.*_total", name)]


def test_user_time_does_not_fall_when_system_time_catches_up(agent, node):
    job = "cpuacct/slurm/uid_1/job_1"
    cgroup(node, job, cpuacct_usage=1_009_000_000, cpuacct_stat="user 50\nsystem 50")
    before = agent.start("--ceems-metrics").tick()
    cgroup(node, job, cpuacct_usage=1_011_000_000, cpuacct_stat="user 50\nsystem 51")
    assert [metrics("ceems_compute_unit_cpu_user_seconds_total")
            for metrics in (before, agent.tick())] == [0.5, 0.5]


def test_idle_time_does_not_fall_when_busy_time_catches_up(agent, node):
    agent.start("--ceems-metrics")
    until(lambda: agent.tick()("ceems_cpu_seconds_total", mode="idle") > 4)
    before = agent.tick()("ceems_cpu_seconds_total", mode="idle")
    put(node.proc / "stat", stat_text(4, 4, 1))
    metrics = agent.tick()
    assert metrics("ceems_cpu_seconds_total", mode="busy") == 4
    assert metrics("ceems_cpu_seconds_total", mode="idle") >= before


def test_a_power_reading_that_has_ceased_gives_way_to_the_counter(agent, node):
    folder = node.cray(energy=1, power=700)
    node.follow(folder / "energy", lambda t: f"{1000 + round(500 * t)} J")

    def watts():
        return agent.tick()("ceems_cray_pm_counters_power_watts", domain="node")
    with node:
        agent.start("--ceems-metrics")
        assert watts() == 700
        put(folder / "power", "")
        until(lambda: watts() == approx(500, rel=0.05), "the counter's power")


def test_slices_and_shards(agent):
    slices = [gpus.Slice(3, gpu_instance=2), gpus.Slice(1, gpu_instance=9)]
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build,
                                 [gpus.Nvidia(slices=slices), gpus.Nvidia()]))
    agent.start("--ceems-metrics")
    for job, (gpu, shards) in enumerate([(0, ""), (1, ""), (2, 3), (2, 1)], 1):
        agent.hook("job-start", job, SLURM_JOB_GPUS=gpu, SLURM_SHARDS_ON_NODE=shards)
    metrics, cards = agent.tick(), [gpus.nvidia_uuid(card) for card in (0, 1)]
    assert [(labels["gpuuuid"], labels["gpuiid"], value)
            for labels, value in metrics.select("ceems_compute_unit_gpu_index_flag")] == [
        (cards[0], "2", 1), (cards[0], "9", 1), (cards[1], "", 0.75), (cards[1], "", 0.25)]
    sizes = [metrics("ceems_compute_unit_gpu_sm_count", gpuiid=number) for number in (2, 9)]
    assert sizes[0] == 3 * sizes[1] > 0


def test_whole_node_meters(agent, node):
    node.cray(energy=1, power=700, cpu_energy=1, cpu_power=100, memory_energy=1, memory_power=20,
              accel0_energy=1, accel0_power=300)
    put(agent.folder / "reading", "Current Power : 520 Watts\nPower Measurement : Active")
    put(agent.folder / "secret", f"{redfish.USER}:{redfish.PASSWORD}")
    (agent.folder / "secret").chmod(0o600)
    bmc = redfish.RedfishBmc().start()
    bmc.add_chassis("System.Embedded-_1", Power=redfish.power(450))
    try:
        agent.start("--ceems-metrics", "--dcmi-command", "cat reading", "--redfish-url", bmc.url,
                    "--redfish-insecure", "--redfish-credentials-file", "secret", "--period", 0.2)
        until(lambda: agent.metrics()("ceems_ipmi_dcmi_current_watts") == 520)
        until(lambda: agent.metrics()("ceems_redfish_current_watts",
                                      chassis="System_Embedded_1") == 450)
    finally:
        bmc.stop()
    assert {labels["domain"]: watts for labels, watts
            in agent.metrics().select("ceems_cray_pm_counters_power_watts")} == {
        "node": 700, "cpu": 100, "memory": 20, "accel0": 300}
