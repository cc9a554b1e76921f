"""NVIDIA GPUs, through the stand-in NVML. Jobs act out their stories by changing its scenario."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from typing import Any

import pytest

import gpus
from gpus import Bench, Nvidia, Process, Slice, nvidia_uuid, warns, watts
from sizes import GIB

STRANGER = os.getpid()  # jobwatt's parent, so no part of the job
EIGHT = [Nvidia(watts=100 + 10 * i, energy_error=gpus.NOT_SUPPORTED) for i in range(8)]


@pytest.fixture
def bench(jobwatt: Any, node: Any) -> Bench:
    return Bench(jobwatt, node)


def only_gpu(report: dict[str, Any]) -> dict[str, Any]:
    (gpu,) = report["hosts"][0]["gpus"]
    return dict(gpu)


def uuids(report: dict[str, Any]) -> list[str]:
    return [gpu["uuid"] for gpu in report["hosts"][0]["gpus"]]


def story(bench: Bench, card: Nvidia, *steps: dict[str, Any], **faults: float) -> str:
    """Each step changes the card for half a second; the last, until the job ends at once."""
    bench.nvidia([card], **faults)
    return "; sleep 0.5; ".join(
        gpus.nvidia_change(bench.folder, [replace(card, **step)], **faults) for step in steps)


def test_the_counter_is_preferred_and_every_figure_arrives(bench: Bench) -> None:
    bench.nvidia([Nvidia(watts=150, counter_watts=300)])
    report = bench.run("sleep 1")
    gpu = only_gpu(report)
    assert watts(report) == pytest.approx(300, rel=0.1)
    assert report["basis"]["gpu"] == "counter"
    assert gpu["uuid"] == nvidia_uuid(0)
    assert (gpu["util_pct"], gpu["mem_util_pct"]) == pytest.approx((97, 41))
    assert (gpu["mem_peak_bytes"], gpu["temp_max_c"], gpu["throttled_s"]) == (40 * GIB, 71, 0)


def test_power_is_integrated_without_a_counter(bench: Bench) -> None:
    bench.nvidia([Nvidia(watts=100, energy_error=gpus.NOT_SUPPORTED)])
    report = bench.run()
    assert watts(report) * 3600 / 3.6e6 == pytest.approx(0.1, rel=1e-3)
    assert report["basis"]["gpu"] == "integrated"


def test_a_counter_that_never_moves(bench: Bench) -> None:
    bench.nvidia([Nvidia(watts=100, counter_watts=0)])
    report = bench.run("sleep 0.6")
    assert watts(report) == pytest.approx(100, rel=1e-3)
    assert report["basis"]["gpu"] == "integrated"
    assert warns(report, "does not move")


def test_a_card_without_any_meter_is_missing_not_zero(bench: Bench) -> None:
    bench.nvidia([Nvidia(energy_error=gpus.NOT_SUPPORTED, power_error=gpus.NOT_SUPPORTED)])
    report = bench.run()
    assert report["energy_j"]["gpu"] is None
    assert only_gpu(report)["util_pct"] == pytest.approx(97)
    assert warns(report, "gpu0")


def test_a_superchip_leaves_out_its_cpu(bench: Bench) -> None:
    bench.nvidia([Nvidia(name="NVIDIA GH200 120GB", watts=400, counter_watts=650)])
    assert watts(bench.run()) == pytest.approx(400, rel=1e-3)


def test_an_old_driver_with_few_calls(bench: Bench) -> None:
    ours = [Process(bytes=3 * GIB), Process(STRANGER, 20 * GIB)]
    card = Nvidia(watts=120)
    bench.nvidia([card], old_driver=True)
    change = gpus.nvidia_change(bench.folder, [replace(card, processes=ours[::-1])])
    report = bench.run(f"{change}; sleep 0.4")
    assert watts(report) == pytest.approx(120, rel=1e-3)
    assert (only_gpu(report)["uuid"], only_gpu(report)["util_pct"]) == ("0000:10:00.0", None)
    assert only_gpu(report)["mem_peak_bytes"] == 3 * GIB


@pytest.mark.parametrize("variables, held", [
    ({}, range(8)),
    ({"CUDA_VISIBLE_DEVICES": "3"}, [3]),
    ({"CUDA_VISIBLE_DEVICES": nvidia_uuid(5) + "," + nvidia_uuid(6)[:8]}, [5, 6]),
    ({"SLURM_JOB_GPUS": "1", "CUDA_VISIBLE_DEVICES": "0"}, [1]),
    ({"SLURM_JOB_GPUS": "0", "SLURM_STEP_GPUS": "2,4", "CUDA_VISIBLE_DEVICES": "2,4"}, [2, 4]),
])
def test_only_the_jobs_cards_count(bench: Bench, variables: dict[str, str],
                                   held: list[int]) -> None:
    bench.nvidia(EIGHT)
    report = bench.run(**variables)
    assert uuids(report) == [nvidia_uuid(i) for i in held]
    assert watts(report) == pytest.approx(sum(100 + 10 * i for i in held), rel=1e-3)


def test_an_empty_list_means_no_gpu(bench: Bench) -> None:
    bench.nvidia(EIGHT)
    report = bench.run(CUDA_VISIBLE_DEVICES="")
    assert uuids(report) == []
    assert not report["energy_j"]["gpu"]


def test_the_second_card_as_index_0_when_nvml_refuses_the_first(bench: Bench) -> None:
    bench.nvidia([replace(EIGHT[0], handle_error=gpus.NO_PERMISSION), EIGHT[1]])
    report = bench.run(CUDA_VISIBLE_DEVICES="0")
    assert uuids(report) == [nvidia_uuid(1)]
    assert watts(report) == pytest.approx(110, rel=1e-3) and report["coverage"] == 1


def test_a_renumbered_card_keeps_its_name_on_the_node(bench: Bench) -> None:
    for card in range(4):
        (bench.proc / f"driver/nvidia/gpus/0000:{gpus.pci_bus(card):02x}:00.0").mkdir(parents=True)
    bench.nvidia([Nvidia(bus=gpus.pci_bus(2))])
    assert only_gpu(bench.run(CUDA_VISIBLE_DEVICES="0", SLURM_JOB_GPUS="2"))["name"] == "gpu2"


def test_a_card_whose_device_file_is_left_out(bench: Bench) -> None:
    bench.nvidia(EIGHT[:3])
    (bench.dev / "nvidia0").touch()  # the last card's
    assert uuids(bench.run(CUDA_VISIBLE_DEVICES="0")) == [nvidia_uuid(2)]


def test_a_card_whose_device_file_is_forbidden(bench: Bench) -> None:
    bench.nvidia(EIGHT[:2])
    (bench.dev / "nvidia0").touch()
    (bench.dev / "nvidia1").touch()  # the first card's
    bench.forbid(bench.dev / "nvidia1")
    assert uuids(bench.run(CUDA_VISIBLE_DEVICES="0")) == [nvidia_uuid(1)]


def mig(*slices: Slice) -> list[Nvidia]:
    return [Nvidia(watts=52.7, energy_error=gpus.NOT_SUPPORTED, slices=list(slices))]


def test_slices_share_their_card_by_size(bench: Bench) -> None:
    bench.nvidia(mig(Slice(3), Slice(2), Slice(1), Slice(1)))
    report = bench.run()
    parts = only_gpu(report)["parts"]
    assert watts(report) == pytest.approx(52.7, rel=1e-3)
    assert [part["energy_j"] / report["runtime_s"] for part in parts] == pytest.approx(
        [52.7 * size / 7 for size in (3, 2, 1, 1)], rel=1e-3)


@pytest.mark.parametrize("slices, share", [
    ([Slice(1), Slice(2, mem_used=5 * GIB), Slice(1)], 2 / 4),
    ([Slice(1, handle_error=gpus.NO_PERMISSION), Slice(2, mem_used=5 * GIB)], 2 / 7),
    ([Slice(4, 3, 1, 0), Slice(4, 1, 1, 1, mem_used=5 * GIB), Slice(3)], 4 / 7 / 4),
])
def test_one_slice_under_its_card(bench: Bench, slices: list[Slice], share: float) -> None:
    bench.nvidia(mig(*slices))
    report = bench.run(CUDA_VISIBLE_DEVICES=nvidia_uuid(0, 1))
    card = only_gpu(report)
    assert watts(report) == pytest.approx(52.7 * share, rel=1e-3)
    assert (card["uuid"], card["mem_peak_bytes"]) == (nvidia_uuid(0), 5 * GIB)
    assert [part["uuid"] for part in card["parts"]] == [nvidia_uuid(0, 1)]


def test_slices_that_only_the_kernel_shows(bench: Bench) -> None:
    for instance in (1, 2):
        (bench.proc / f"driver/nvidia/capabilities/gpu0/mig/gi{instance}/ci0").mkdir(parents=True)
    bench.nvidia(mig(Slice(1)))
    assert watts(bench.run()) == pytest.approx(52.7 / 7, rel=1e-3)


def test_a_spike_between_readings(bench: Bench) -> None:
    script = story(bench, Nvidia(mem_used=GIB), {"mem_used": 60 * GIB}, {})
    assert only_gpu(bench.run(script, period=60))["mem_peak_bytes"] == 60 * GIB


@pytest.mark.parametrize("record_bytes", [24, 32])
def test_another_users_memory_is_left_out(bench: Bench, record_bytes: int) -> None:
    others = [Process(STRANGER, 30 * GIB)] + [Process(4_000_000 + i, 1 << 20) for i in range(70)]
    ours = Process(bytes=5 * GIB, lists=gpus.COMPUTE | gpus.GRAPHICS | gpus.MPS)
    script = story(bench, Nvidia(mem_used=30 * GIB, processes=others),
                   {"mem_used": 35 * GIB, "processes": [*others, ours]}, {},
                   record_bytes=record_bytes)
    assert only_gpu(bench.run(script, period=60))["mem_peak_bytes"] == 5 * GIB


@pytest.mark.parametrize("processes", [[], [Process(STRANGER, 30 * GIB)]])
def test_a_card_that_only_others_use_is_pointed_out(bench: Bench, processes: list[Process]) -> None:
    bench.nvidia([Nvidia(mem_used=30 * GIB, processes=processes)])
    assert warns(bench.run(), "gpu0", "only other processes") == bool(processes)


@pytest.mark.parametrize("others", [[], [Process(STRANGER, 30 * GIB)]])
def test_a_running_job_shows_the_memory_it_holds_now(bench: Bench, others: list[Process]) -> None:
    def holding(gib: int) -> str:
        card = Nvidia(mem_used=(gib + 30 * len(others)) * GIB,
                      processes=[*others, Process(bytes=gib * GIB)])
        change = gpus.nvidia_change(bench.folder, [card])
        return (f"{change}; until {report} --format json | tee now.json | "
                f"grep -q 'mem_last_bytes\": {gib * GIB}'; do sleep 0.05; done")

    bench.nvidia([Nvidia(mem_used=0)])
    report = f"{bench.jobwatt.program} report run0"
    ended = bench.run(f"{holding(9)}; {holding(2)}; {report} >now.txt")
    now = only_gpu(json.loads((bench.folder / "now.json").read_text()))
    assert (now["mem_peak_bytes"], now["mem_last_bytes"]) == (9 * GIB, 2 * GIB)
    assert "2.00 GiB" in (bench.folder / "now.txt").read_text().partition("last reading")[2]
    assert only_gpu(ended)["mem_last_bytes"] is None


def test_memory_that_the_driver_cannot_attribute(bench: Bench) -> None:
    script = story(bench, Nvidia(mem_used=GIB),
                   {"mem_used": 9 * GIB, "processes": [Process(bytes=gpus.UNAVAILABLE)]}, {})
    assert only_gpu(bench.run(script))["mem_peak_bytes"] == 9 * GIB


BEFORE = Process(4_000_001, lists=0, max_bytes=70 * GIB, start_unix_us=1_700_000_000_000_000)
RUNNING_STRANGER = Process(STRANGER, 30 * GIB, max_bytes=60 * GIB)
SHORT = Process(4_000_002, lists=0, max_bytes=12 * GIB)


@pytest.mark.parametrize("during, after, peak", [
    ([Process(bytes=GIB, max_bytes=GIB)], [Process(lists=0, max_bytes=9 * GIB)], 9),
    ([], [SHORT], 12),
    ([], [], 2),
    ([RUNNING_STRANGER, Process(bytes=GIB)], [RUNNING_STRANGER, Process(max_bytes=9 * GIB)], 9),
    ([RUNNING_STRANGER, Process(bytes=GIB)], [RUNNING_STRANGER, Process(), SHORT], 12),
    ([RUNNING_STRANGER], [RUNNING_STRANGER, SHORT], 12),
], ids=["ended", "never seen", "from before", "shared", "shared, one never seen",
        "shared, none seen"])
def test_accounting_gives_peaks_that_no_poll_saw(bench: Bench, during: list[Process],
                                                 after: list[Process], peak: int) -> None:
    script = story(bench, Nvidia(mem_used=2 * GIB, accounting=True, processes=[BEFORE]),
                   {"processes": [BEFORE, *during]}, {"processes": [BEFORE, *after]})
    assert only_gpu(bench.run(script, period=60))["mem_peak_bytes"] == peak * GIB


def test_a_containers_pids_match_nothing(bench: Bench) -> None:
    script = story(bench, Nvidia(mem_used=GIB, accounting=True),
                   {"mem_used": 9 * GIB, "processes": [Process(4_000_003, 8 * GIB)]}, {})
    assert only_gpu(bench.run(script))["mem_peak_bytes"] == 9 * GIB


@pytest.mark.parametrize("reasons, part", [(0x1 | 0x2 | 0x10 | 0x100, 0), (0x4, 1), (0x40, 1)])
def test_only_power_and_heat_are_throttling(bench: Bench, reasons: int, part: int) -> None:
    bench.nvidia([Nvidia(reasons=reasons)])
    report = bench.run()
    assert only_gpu(report)["throttled_s"] == pytest.approx(part * report["runtime_s"], rel=1e-2)


def test_throttling_for_part_of_a_run(bench: Bench) -> None:
    report = bench.run(story(bench, Nvidia(), {}, {"reasons": 0x4}, {}, {}))
    assert only_gpu(report)["throttled_s"] / report["runtime_s"] == pytest.approx(1 / 3, abs=0.2)


def test_a_gpu_lost_in_mid_run(bench: Bench) -> None:
    report = bench.run(story(bench, Nvidia(), {}, {}, {"error": gpus.GPU_LOST}) + "; sleep 0.5")
    assert watts(report) == pytest.approx(300, rel=0.2)
    assert report["coverage"] < 1 and warns(report, "gpu0")
    assert only_gpu(report)["util_pct"] == pytest.approx(97)


def test_a_gpu_lost_before_the_run(bench: Bench) -> None:
    bench.nvidia([Nvidia(handle_error=gpus.GPU_LOST), EIGHT[1]])
    report = bench.run()
    assert uuids(report) == [nvidia_uuid(1)] and warns(report, "GPU is lost")
    assert report["coverage"] == pytest.approx(0.5)


def test_a_driver_reload_makes_no_jump(bench: Bench) -> None:
    report = bench.run(story(bench, Nvidia(), {}, {"resets": 1}, {"resets": 1}))
    assert watts(report) == pytest.approx(300, rel=0.2)
    assert report["coverage"] < 1 and warns(report, "reset")


def test_no_driver_and_no_card_is_nothing_to_warn_of(bench: Bench) -> None:
    bench.nvidia([], init_error=gpus.DRIVER_NOT_LOADED)
    assert not warns(bench.run(), "nvml")


@pytest.mark.parametrize("error", [gpus.DRIVER_NOT_LOADED, gpus.VERSION_MISMATCH])
def test_a_card_that_nvml_cannot_reach(bench: Bench, error: int) -> None:
    (bench.proc / "driver/nvidia/gpus/0000:10:00.0").mkdir(parents=True)
    bench.node.hwmon(0, "amd_hsmp_hwmon", power1_input=100_000_000)
    bench.nvidia([Nvidia()], init_error=error)
    report = bench.run()
    assert report["energy_j"]["gpu"] is None and report["coverage"] == pytest.approx(0.5)
    assert warns(report, f"error {error}") and warns(report, "nvidia-smi")


def test_a_slow_library_still_gives_the_power(bench: Bench) -> None:
    bench.nvidia([EIGHT[0]], call_delay_s=0.02)
    assert watts(bench.run("sleep 1")) == pytest.approx(100, rel=1e-2)


@pytest.mark.parametrize("hangs_in", ["init", "read"])
def test_a_hung_library_holds_up_nothing_else(bench: Bench, hangs_in: str) -> None:
    hang_s = 600  # far beyond the time that a test's command is given
    gpus.amd(bench.sys, [gpus.Amd(watts=200, table=None)])
    bench.nvidia([Nvidia()], init_delay_s=hang_s * (hangs_in == "init"))
    hang = gpus.nvidia_change(bench.folder, [Nvidia()], call_delay_s=hang_s)
    report = bench.run(f"sleep 0.3; {hang}; sleep 0.3")
    (amd,) = [gpu for gpu in report["hosts"][0]["gpus"] if gpu["uuid"] == gpus.amd_uuid(0)]
    assert amd["energy_j"] / report["runtime_s"] == pytest.approx(200, rel=1e-3)
    assert report["complete"] and warns(report, "nvml")


@pytest.mark.parametrize("crashes_in", ["init", "read"])
def test_a_crashing_library_takes_nothing_with_it(bench: Bench, crashes_in: str) -> None:
    package = bench.node.rapl("0", "package-0", start=0)
    bench.node.hwmon(0, "power_meter", power1_average=2_000_000_000)
    bench.nvidia([EIGHT[0]], init_crashes=crashes_in == "init")
    crash = gpus.nvidia_change(bench.folder, [EIGHT[0]], call_crashes=True)
    report = bench.run(f"sleep 0.3; {crash}; sleep 0.3; {bench.node.put(package, 50_000_000)}; "
                       "sleep 0.3; exit 7", status=7)
    assert (report["complete"], report["exit_status"]) == (True, 7)
    assert report["energy_j"]["cpu"] == pytest.approx(50)
    assert warns(report, "nvml")
    if crashes_in == "init":
        assert report["energy_j"]["gpu"] is None and report["energy_j"]["other"] is None
    else:
        assert watts(report) == pytest.approx(100, rel=1e-3) and report["coverage"] < 1


def test_a_slurm_job_with_some_cpus_and_no_gpu(bench: Bench) -> None:
    bench.node.hwmon(0, "amd_hsmp_hwmon", power1_input=100_000_000)
    bench.node.hwmon(1, "power_meter", power1_average=2_000_000_000)
    bench.nvidia(EIGHT)
    report = bench.run(SLURM_JOB_ID="7", SLURM_CPUS_ON_NODE="1")
    assert uuids(report) == []
    assert report["energy_j"]["gpu"] is None and report["energy_j"]["other"] is None
    assert report["energy_j"]["total"] / report["runtime_s"] == pytest.approx(100, rel=1e-3)
