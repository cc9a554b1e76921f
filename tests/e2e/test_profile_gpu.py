"""The gpu profiler in jobwatt run: GPM, dcgm-exporter and amdgpu, all as stand-ins."""

import ctypes.util

import pytest
from pytest import approx

import dcgm
import gpus
from gpus import Nvidia, Slice
from sizes import MIB

HOPPER = {1: 95, 2: 80, 3: 40, 5: 30, 10: 55, 11: 1, 12: 12, 13: 3, 20: 100, 21: 200, 60: 7, 61: 9}
FIGURES = {"engine_pct": 95, "sm_pct": 80, "occupancy_pct": 40, "tensor_pct": 30,
           "memory_bandwidth_pct": 55, "fp64_pct": 1, "fp32_pct": 12, "fp16_pct": 3,
           "pcie_tx_bytes_per_s": 100 * MIB, "pcie_rx_bytes_per_s": 200 * MIB,
           "link_rx_bytes_per_s": 7 * MIB, "link_tx_bytes_per_s": 9 * MIB}
AMPERE = {"GR_ENGINE_ACTIVE": 0.95, "SM_ACTIVE": "0.800000", "SM_OCCUPANCY": "4e-01",
          "PIPE_TENSOR_ACTIVE": 0.3, "DRAM_ACTIVE": 0.55, "PIPE_FP64_ACTIVE": 0.01,
          "PIPE_FP32_ACTIVE": 0.12, "PIPE_FP16_ACTIVE": "0.03 1700000000000",
          "PCIE_TX_BYTES": 100 * MIB, "PCIE_RX_BYTES": 200 * MIB, "NVLINK_RX_BYTES": 7 * MIB,
          "NVLINK_TX_BYTES": 9 * MIB}
RENAMED = {"GR_ENGINE_UTIL_RATIO": 0.95, "SM_UTIL_RATIO": 0.8, "SM_OCCUPANCY_RATIO": 0.4,
           "TENSOR_UTIL_RATIO": 0.3, "DRAM_UTIL_RATIO": 0.55, "FP64_UTIL_RATIO": 0.01,
           "FP32_UTIL_RATIO": 0.12, "FP16_UTIL_RATIO": 0.03, "PCIE_TX_BYTES_TOTAL": 5,
           **{name: value for name, value in AMPERE.items() if "BYTES" in name}}


def run(jobwatt, node, cards, script="sleep 0.3", *flags, names="gpu", **variables):
    env = {**gpus.nvidia(jobwatt.folder, jobwatt.build, cards), **variables}
    report = jobwatt.measure(node, "--profile", names, "--period", "0.02", *flags, "--", "sh", "-c",
                             script, env=env)
    rows = (report["hosts"][0]["profile"] or {}).get("gpus", [])
    return report, {row["name"]: row for row in rows}


def sampled(jobwatt):
    return {path.name.split("sampled-")[1] for path in jobwatt.folder.glob("nvml-sampled-*")}


def figures(row):
    return {key: row[key] for key in FIGURES}


def until_reported(jobwatt, wanted):
    """A script that waits until the run's own report matches the pattern."""
    return (f"for i in $(seq 300); do {jobwatt.program} report --format json | grep -q '{wanted}' "
            "&& break; sleep 0.1; done")


@pytest.fixture(name="exporter")
def exporter_fixture():
    if not ctypes.util.find_library("curl"):
        pytest.skip("needs libcurl")
    with dcgm.Exporter() as exporter:
        yield exporter


def test_gpm_of_the_jobs_gpus_only(jobwatt, node):
    """The period is shorter than the driver's counters allow."""
    cards = [Nvidia(gpm={2: 10}), Nvidia(gpm=HOPPER), Nvidia(gpm={2: 40, 3: 2**47, 20: 2**63})]
    report, rows = run(jobwatt, node, cards, CUDA_VISIBLE_DEVICES="1,2")
    assert figures(rows["gpu1"]) == approx(FIGURES, rel=0.01)
    assert figures(rows["gpu2"]) == {**dict.fromkeys(FIGURES), "sm_pct": approx(40, rel=0.01)}
    assert rows["gpu2"]["pcie_tx_bytes"] is None
    assert report["profile"]["gpu"]["occupancy_pct"] == approx(40, rel=0.01)
    assert report["profile"]["gpu"]["sm_pct"] == approx(60, abs=10)
    assert sampled(jobwatt) == {gpus.nvidia_uuid(1), gpus.nvidia_uuid(2)}
    assert "gpu1 95.0% 80.0% 40.0% 55.0% 30.0% 1.0% 12.0% 3.0%" in " ".join(report["text"].split())


def test_nothing_is_sampled_unasked(jobwatt, node):
    report, _ = run(jobwatt, node, [Nvidia(gpm=HOPPER)], "true", names="io")
    assert report["profile"]["gpu"] is None and not sampled(jobwatt)


def test_work_between_two_readings_is_not_missed(jobwatt, node):
    busy, idle = (gpus.nvidia_change(jobwatt.folder, [Nvidia(gpm={2: pct})]) for pct in (100, 0))
    # The stand-in sees a change when it is next called, as the looks at memory do.
    script = (f"sleep 0.2; date +%s.%N >times; {busy}; sleep 0.5; {idle}; date +%s.%N >>times; "
              "sleep 0.2")
    report, rows = run(jobwatt, node, [Nvidia(gpm={2: 0})], script, "--period", "60")
    began, ended = map(float, (jobwatt.folder / "times").read_text().split())
    assert 0.4 < rows["gpu0"]["sm_pct"] / 100 * report["runtime_s"] < 1.05 * (ended - began)


def test_gpm_of_mig_slices(jobwatt, node):
    slices = [Slice(gpu_instance=5, gpm={2: 11}), Slice(gpu_instance=3, gpm={2: 66})]
    _, rows = run(jobwatt, node, [Nvidia(gpm=HOPPER, slices=slices)],
                  CUDA_VISIBLE_DEVICES=gpus.nvidia_uuid(0, 1))
    assert {name: row["sm_pct"] for name, row in rows.items()} == {"gpu0.1": approx(66, rel=0.01)}


@pytest.mark.parametrize("card, state, words", [
    (Nvidia(), "not_supported", "set dcgm_url"),
    (Nvidia(gpm=HOPPER, gpm_error=gpus.NO_PERMISSION), "not_permitted", "does not let this user"),
    (Nvidia(gpm=HOPPER, gpm_error=999), "not_supported", "such as Nsight"),
])
def test_it_says_why_not(jobwatt, node, card, state, words):
    report, rows = run(jobwatt, node, [card], "true")
    status = report["profile"]["profilers"]["gpu"]
    assert (rows, status["state"]) == ({}, state) and words in status["reason"]
    assert words in " ".join(report["warnings"]) and report["energy_j"]["gpu"] is not None


def test_dcgm_exporter_by_uuid(jobwatt, node, exporter):
    blanks = {"SM_ACTIVE": 0.25, "DRAM_ACTIVE": dcgm.BLANK_REAL, "SM_OCCUPANCY": "NaN",
              "PCIE_TX_BYTES": dcgm.BLANK_INTEGER, "PCIE_RX_BYTES": dcgm.BLANK_REAL}
    exporter.text = (dcgm.lines(2, 2, SM_ACTIVE=0.7) + dcgm.lines(2, 1, SM_ACTIVE=0.1)
                     + dcgm.lines(1, **blanks) + dcgm.lines(7, SM_ACTIVE=1)
                     + 'DCGM_FI_PROF_SM_ACTIVE{UUID="cut short\n' + dcgm.lines(0, **AMPERE)
                     + dcgm.lines(4, **RENAMED) + dcgm.lines(5, SM_ACTIVE=0.99))
    # Of the job before. The last card's value is never renewed.
    exporter.earlier = "".join(dcgm.lines(*device, SM_ACTIVE=0.99)
                               for device in ([0], [1], [2, 1], [2, 2], [4], [5]))
    cards = [Nvidia(), Nvidia(), Nvidia(slices=[Slice(), Slice()]), Nvidia(), Nvidia(), Nvidia()]
    report, rows = run(jobwatt, node, cards, until_reported(jobwatt, '"sm_pct": [0-9]'),
                       "--dcgm-url", exporter.url, http_proxy=exporter.url.replace("http", "bad"))
    assert figures(rows["gpu0"]) == approx(FIGURES, rel=1e-3)
    assert figures(rows["gpu4"]) == approx(FIGURES, rel=1e-3) and "gpu5" not in rows
    assert figures(rows["gpu1"]) == {**dict.fromkeys(FIGURES), "sm_pct": approx(25, rel=1e-3)}
    assert [rows[name]["sm_pct"] for name in ("gpu2.0", "gpu2.1")] == approx([10, 70], rel=1e-3)
    assert "gpu3" not in rows and "Some GPUs have no profile" in " ".join(report["warnings"])
    assert exporter.requests <= 1 + report["runtime_s"]


def test_an_exporter_that_hangs_holds_nothing_up(jobwatt, node, exporter):
    exporter.awake.clear()
    report, _ = run(jobwatt, node, [Nvidia()], "sleep 0.3", "--dcgm-url", exporter.url)
    assert "gave no metrics" in report["profile"]["profilers"]["gpu"]["reason"]
    assert report["hosts"][0]["gpus"][0]["power_w"] == approx(300, rel=0.1)


def test_an_exporter_without_the_fields(jobwatt, node, exporter):
    exporter.text = 'DCGM_FI_DEV_GPU_UTIL{gpu="0"} 5\n'
    report, _ = run(jobwatt, node, [Nvidia()], until_reported(jobwatt, "list of counter[s]"),
                    "--dcgm-url", exporter.url)
    assert "no DCGM_FI_PROF_ value" in report["profile"]["profilers"]["gpu"]["reason"]


@pytest.mark.parametrize("minor", [3, 4, 5, 6, 8])
def test_what_amdgpu_gives(jobwatt, node, minor):
    cards = [gpus.Amd(table=(1, minor), plain_files=False, link_kib_per_s=1024)]
    gpus.amd(node.sys, cards)
    # A reading that comes after the end is cut to it, so one has to see the step before that.
    wanted = '"engine_pct": 9' if minor == 3 else '"link_rx_bytes": [1-9]'
    script = f"{gpus.advance(node.sys, 10, cards)}; {until_reported(jobwatt, wanted)}"
    report = jobwatt.measure(node, "--profile", "gpu", "--period", "0.02", "--", "sh", "-c", script)
    gpu = report["profile"]["gpu"]
    assert [gpu["engine_pct"], gpu["memory_bandwidth_pct"]] == approx([97, 41], rel=1e-3)
    assert gpu["tensor_pct"] is None and gpu["pcie_rx_bytes"] is None
    assert [gpu["link_rx_bytes"], gpu["link_tx_bytes"]] == (
        [None, None] if minor == 3 else approx([70 * MIB, 140 * MIB], rel=0.05))
