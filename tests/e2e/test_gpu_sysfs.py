"""AMD and Intel GPUs, on simulated sysfs trees and on captures of real cards."""

from __future__ import annotations

import os
from typing import Any

import pytest

import captures
import gpus
from gpus import Amd, Bench, Intel, amd_uuid, watts
from sizes import GIB

MI250X, MI300A, MI300X = 0x740C, 0x74A0, 0x74A1
DIES = [89, 0, 93, 0, 88, 0, 88, 0]


@pytest.fixture
def bench(jobwatt: Any, node: Any) -> Bench:
    return Bench(jobwatt, node)


def cards(report: dict[str, Any]) -> list[dict[str, Any]]:
    return list(report["hosts"][0]["gpus"])


def one_second(bench: Bench, amds: list[Amd] | None = None, intels: list[Intel] | None = None,
               period: float = 0.02, **variables: Any) -> dict[str, Any]:
    """A run in which the counters grow by one second's worth, so that joules equal watts."""
    gpus.amd(bench.sys, amds or [])
    gpus.intel(bench.sys, intels or [])
    advance = gpus.advance(bench.sys, 1, amds or [], intels or [])
    return bench.run(f"sleep 0.15; {advance}; sleep 0.15", period=period, **variables)


@pytest.mark.parametrize("minor", range(1, 9))
def test_every_table_version(bench: Bench, minor: int) -> None:
    card = Amd(watts=250, counter_watts=300, table=(1, minor), hwmon=False, plain_files=False)
    report = one_second(bench, [card])
    (gpu,) = cards(report)
    assert report["energy_j"]["gpu"] == pytest.approx(300, rel=1e-6)
    assert report["basis"]["gpu"] == "counter"
    assert (gpu["util_pct"], gpu["mem_util_pct"], gpu["clock_mhz"]) == pytest.approx((97, 41, 1700))
    assert (gpu["uuid"], gpu["temp_max_c"], gpu["mem_peak_bytes"]) == (amd_uuid(0), 71, 40 * GIB)


@pytest.mark.parametrize("minor", [3, 5, 6, 8])
def test_the_tables_power_replaces_a_stuck_counter(bench: Bench, minor: int) -> None:
    gpus.amd(bench.sys, [Amd(watts=250, table=(1, minor), hwmon=False)])
    report = bench.run()
    assert watts(report) == pytest.approx(250, rel=1e-3)
    assert report["basis"]["gpu"] == "integrated"


@pytest.mark.parametrize("minor, throttled", [(1, True), (3, True), (3, False), (7, True)])
def test_throttling(bench: Bench, minor: int, throttled: bool) -> None:
    report = one_second(bench, [Amd(table=(1, minor), throttled=throttled)], period=60)
    assert cards(report)[0]["throttled_s"] == pytest.approx(throttled * report["runtime_s"], 1e-2)


def test_an_unknown_table_is_left_to_rocm_smi(bench: Bench) -> None:
    gpus.amd(bench.sys, [Amd(watts=100, table=(1, 9))] * 2)
    bench.environment.update(gpus.rocm_smi(bench.build, {1: 500, 0: 200}))
    report = bench.run("sleep 1", ROCR_VISIBLE_DEVICES="1")
    assert watts(report) == pytest.approx(500, rel=0.1)
    assert report["basis"]["gpu"] == "counter"


def test_an_unknown_table_without_rocm_smis_counter(bench: Bench) -> None:
    gpus.amd(bench.sys, [Amd(watts=100, table=(1, 9))])
    bench.environment.update(gpus.rocm_smi(bench.build, {0: 0}))
    report = bench.run()
    assert watts(report) == pytest.approx(100, rel=1e-3)
    assert report["basis"]["gpu"] == "integrated"


def dies(device_id: int | None, powers: list[int]) -> list[Amd]:
    return [Amd(watts=power, util=10 + i, device_id=device_id, hwmon=power > 0)
            for i, power in enumerate(powers)]


@pytest.mark.parametrize("device_id", [MI250X, None])
def test_two_dies_make_a_card(bench: Bench, device_id: int | None) -> None:
    report = one_second(bench, dies(device_id, DIES))
    assert [card["energy_j"] for card in cards(report)] == pytest.approx([89, 93, 88, 88])
    assert report["energy_j"]["gpu"] == pytest.approx(358)


@pytest.mark.parametrize("device_id", [MI250X, None])
@pytest.mark.parametrize("die", [0, 1])
def test_one_die_is_half_its_card(bench: Bench, device_id: int | None, die: int) -> None:
    report = one_second(bench, dies(device_id, DIES), ROCR_VISIBLE_DEVICES=str(die))
    (card,) = cards(report)
    assert report["energy_j"]["gpu"] == pytest.approx(44.5)
    assert card["util_pct"] == pytest.approx(10 + die)


@pytest.mark.parametrize("device_id, powers", [(0x740F, [89, 0, 93, 0]), (None, [89, 0, 93, 88])])
def test_other_cards_are_not_paired(bench: Bench, device_id: int | None, powers: list[int]) -> None:
    report = one_second(bench, dies(device_id, powers), ROCR_VISIBLE_DEVICES="0")
    assert report["energy_j"]["gpu"] == pytest.approx(89)


def test_a_second_die_alone_has_no_energy(bench: Bench) -> None:
    assert one_second(bench, dies(MI250X, [0]))["energy_j"]["gpu"] is None


def test_indices_follow_the_compute_drivers_order(bench: Bench) -> None:
    amds = [Amd(watts=100), Amd(watts=200), Amd(watts=400)]
    gpus.kfd(bench.sys, amds, order=[2, 0, 1])
    report = one_second(bench, amds, ROCR_VISIBLE_DEVICES="0,2", CUDA_VISIBLE_DEVICES="0,2")
    assert [card["uuid"] for card in cards(report)] == [amd_uuid(1), amd_uuid(2)]
    assert report["energy_j"]["gpu"] == pytest.approx(600)


def test_a_card_whose_device_file_is_left_out(bench: Bench) -> None:
    (bench.dev / "dri").mkdir()
    (bench.dev / "dri/renderD136").touch()
    report = one_second(bench, [Amd(watts=100), Amd(watts=200)], ROCR_VISIBLE_DEVICES="0")
    assert report["energy_j"]["gpu"] == pytest.approx(200)


def test_partitions_share_one_meter(bench: Bench) -> None:
    amds = [Amd(watts=400, table=(1, 8), device_id=MI300X, partitions=4),
            Amd(watts=600, table=(1, 8), device_id=MI300X, partitions=4)]
    gpus.kfd(bench.sys, amds)
    report = one_second(bench, amds, ROCR_VISIBLE_DEVICES="0,1,2,3,6")
    assert [card["energy_j"] for card in cards(report)] == pytest.approx([400, 150])
    assert cards(report)[1]["util_pct"] == pytest.approx(97 - 2)


@pytest.mark.parametrize("amds, allowed, joules", [
    (dies(MI250X, DIES), 3, 93 / 2),
    ([Amd(watts=w, table=(1, 5), device_id=MI300X, partitions=4) for w in (400, 600)], 5, 600 / 4),
], ids=["die", "partition"])
def test_a_device_cgroup_leaves_one_unit(bench: Bench, amds: list[Amd], allowed: int,
                                         joules: float) -> None:
    gpus.kfd(bench.sys, amds)
    for unit in set(range(8)) - {allowed}:
        bench.forbid(bench.sys / f"class/kfd/kfd/topology/nodes/{unit + 1}/gpu_id")
    report = one_second(bench, amds, ROCR_VISIBLE_DEVICES="0", SLURM_JOB_GPUS=str(allowed))
    assert report["energy_j"]["gpu"] == pytest.approx(joules)


def test_an_mi300a_is_not_added_to_its_cpu(bench: Bench) -> None:
    report = one_second(bench, [Amd(watts=550, table=(1, 5), device_id=MI300A)])
    assert report["energy_j"]["total"] == pytest.approx(550)
    assert any("includes the CPU" in warning for warning in report["warnings"])


def test_an_integrated_gpu_has_an_index_but_no_meter(bench: Bench) -> None:
    amds = [Amd(watts=15, table=(2, 2), device_id=0x1681), Amd(watts=200)]
    assert one_second(bench, amds)["energy_j"]["gpu"] == pytest.approx(200)
    assert cards(one_second(bench, amds, HIP_VISIBLE_DEVICES="0")) == []


def test_a_suspended_card_is_not_read(bench: Bench) -> None:
    gpus.amd(bench.sys, [Amd(watts=200, suspended=True)])
    report = bench.run()
    assert (report["energy_j"]["gpu"], cards(report)[0]["temp_max_c"]) == (0, None)


def test_the_jobs_memory_spike_beside_anothers(bench: Bench) -> None:
    amds = [Amd()]
    gpus.amd(bench.sys, amds)
    gpus.kfd(bench.sys, amds)
    processes, name = bench.sys / "class/kfd/kfd/proc", f"vram_{gpus.kfd_gpu_id(0)}"
    (processes / str(os.getpid())).mkdir()
    (processes / str(os.getpid()) / name).write_text(f"{30 * GIB}\n")
    script = f"cd {processes}; mkdir $$; echo {6 * GIB} >$$/{name}; sleep 1; rm -r $$"
    assert cards(bench.run(script, period=60))[0]["mem_peak_bytes"] == 6 * GIB


@pytest.mark.parametrize("name, power, temperature, memory", [
    ("vega56", 8, 38, 16613376), ("rx6900xt", 36, 56, 668274688),
    ("rx7600s", 1, 53, None), ("rx7800xt", 10, 37, None),
])
def test_captures_of_real_cards(bench: Bench, name: str, power: int, temperature: int,
                                memory: int | None) -> None:
    device = gpus.drm_device(bench.sys, 0)
    captures.unpack("sysfs/amdgpu-sysfs-rs.tar.gz", f"amdgpu-sysfs-rs/{name}", device)
    if not (device / "vendor").exists():
        (device / "vendor").write_text("0x1002\n")
    report = bench.run()
    (gpu,) = cards(report)
    assert watts(report) == pytest.approx(power, rel=1e-3)
    assert (gpu["temp_max_c"], gpu["mem_peak_bytes"]) == (temperature, memory)
    assert not gpu["throttled_s"]


@pytest.mark.parametrize("card, joules", [
    (Intel(300, tiles=2), 300),
    (Intel(190, "xe", package_watts=150), 190),
    (Intel(None, "xe", package_watts=150), 150),
])
def test_an_intel_card_counts_once(bench: Bench, card: Intel, joules: int) -> None:
    report = one_second(bench, intels=[card])
    assert report["energy_j"]["gpu"] == pytest.approx(joules)
    assert report["basis"]["gpu"] == "counter"


@pytest.mark.parametrize("mask, joules", [("1", 400), ("0.1", 150), ("0,1.0", 500)])
def test_intels_affinity_mask(bench: Bench, mask: str, joules: int) -> None:
    intels = [Intel(300, tiles=2), Intel(400, tiles=2)]
    report = one_second(bench, intels=intels, ZE_AFFINITY_MASK=mask)
    assert report["energy_j"]["gpu"] == pytest.approx(joules)
