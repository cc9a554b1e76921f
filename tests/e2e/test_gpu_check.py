"""The parts of tools/check_gpu.py that need no GPU."""

from __future__ import annotations

import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

import pytest

from conftest import ROOT

TOOLS = ROOT / "tools"
sys.path.insert(0, str(TOOLS))

import check_gpu  # noqa: E402

START = datetime(2025, 3, 1, 12).timestamp()
NOTES = {"start": START, "end": START + 20, "busy_s": 10.0}
TRUTH = {"energy_j": 4000.0, "util_pct": 50.0, "mem_peak_bytes": 3500 << 20}


def log(seconds: int = 22) -> str:
    """Idle before the run; then 300 W and 100 W in turn, with a spike of memory."""
    lines = ["2025/03/01 11:59:59.000, 60.00, 0, 4\n", "2025/03/01 12:00:00.500, [N/A], 0, 4\n"]
    for second in range(seconds):
        watts, util = (300, 100) if second % 2 else (100, 0)
        mib = 3500 if second == 9 else 1452
        lines.append(f"2025/03/01 12:00:{second:02}.000, {watts}.00, {util}, {mib}\n")
    return "".join(lines) + "2025/03/01 12:00:1"


def compare(text: str, **figures: Any) -> list[check_gpu.Row]:
    report = {"runtime_s": 20.0, "hosts": [{"gpus": [{**TRUTH, **figures}]}], "warnings": []}
    return check_gpu.compare(report, check_gpu.parse_log(text), NOTES)


def test_true_figures_pass() -> None:
    rows = compare(log())
    assert [row.expected for row in rows[:4]] == [4000, 50, 50, 3500]
    assert "MISS" not in check_gpu.table(rows)


@pytest.mark.parametrize("figures, missed", [
    ({"energy_j": 4300.0}, "energy (J)"),
    ({"energy_j": None}, "energy (J)"),
    ({"util_pct": 65.0}, "utilisation (%)"),
    ({"mem_peak_bytes": 1452 << 20}, "peak memory (MiB)"),
    ({"mem_peak_bytes": None}, "peak memory (MiB)"),
])
def test_a_wrong_figure_is_a_miss(figures: dict[str, Any], missed: str) -> None:
    rows = compare(log(), **figures)
    assert {row.name for row in rows if not row.passed} == {missed}
    assert "MISS" in check_gpu.table(rows)


PROFILE = {"sm_pct": 49.0, "occupancy_pct": 24.0, "fp32_pct": 30.0, "fp64_pct": 0.0,
           "tensor_pct": 0.0, "pcie_rx_bytes": 2800 << 20}


def profile_misses(gpu: Any, state: str = "on", reason: str = "") -> set[str] | None:
    profile = {"profilers": {"gpu": {"state": state, "reason": reason}}, "gpu": gpu}
    rows = check_gpu.compare_profile({"runtime_s": 20.0, "profile": profile},
                                     {**NOTES, "occupancy": 0.5})
    return {row.name for row in rows if not row.passed} if rows else None


def test_the_profile_is_held_against_the_load() -> None:
    assert profile_misses(PROFILE) == set()
    assert profile_misses({**PROFILE, "sm_pct": 0.49}) == {"SM activity (%)"}
    assert profile_misses({**PROFILE, "pcie_rx_bytes": 2800}) == {"PCIe in (MiB)"}
    assert profile_misses({**PROFILE, "fp32_pct": 0, "fp64_pct": 30}) == {"FP32 pipe (%)",
                                                                          "FP64 pipe (%)"}
    assert len(profile_misses(None, "not_permitted", "refused")) == len(PROFILE)
    assert profile_misses(None, "not_supported", "the GPU or its driver has no GPM") is None


def test_a_short_log_proves_nothing() -> None:
    with pytest.raises(check_gpu.CheckError, match="whole run"):
        compare(log(seconds=10))


def test_without_a_gpu_it_says_so(tmp_path: Path) -> None:
    result = subprocess.run([sys.executable, TOOLS / "check_gpu.py", tmp_path],
                            env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("check-gpu: no NVIDIA GPU to check")


def test_the_kernel_assembles(tmp_path: Path) -> None:
    ptxas = shutil.which("ptxas") or shutil.which("/usr/local/cuda/bin/ptxas")
    if not ptxas:
        pytest.skip("ptxas is not installed")
    (tmp_path / "burn.ptx").write_text(check_gpu.KERNEL)
    subprocess.run([ptxas, "-arch=sm_80", "burn.ptx", "-o", "burn.cubin"], cwd=tmp_path, check=True)
    assert b"burn" in (tmp_path / "burn.cubin").read_bytes()
