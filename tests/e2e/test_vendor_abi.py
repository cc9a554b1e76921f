"""jobwatt declares the vendors' interfaces itself; here a compiler holds them against the real."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

import pytest

from conftest import ROOT

SOURCE = ROOT / "src"
GPU = SOURCE / "source" / "gpu"

# Our struct: NVIDIA's, and its name for each of our members.
NVML_STRUCTS = {
    "nvml_pci": ("nvmlPciInfo_st", {
        "legacy_bus_id": "busIdLegacy", "domain": "domain", "bus": "bus", "device": "device",
        "device_id": "pciDeviceId", "subsystem_id": "pciSubSystemId", "bus_id": "busId"}),
    "nvml_utilization": ("nvmlUtilization_st", {"gpu": "gpu", "memory": "memory"}),
    "nvml_memory": ("nvmlMemory_st", {"total": "total", "free": "free", "used": "used"}),
    "nvml_memory_v2": ("nvmlMemory_v2_st", {
        name: name for name in ("version", "total", "reserved", "free", "used")}),
    "nvml_field": ("nvmlFieldValue_st", {
        "id": "fieldId", "scope": "scopeId", "type": "valueType", "status": "nvmlReturn",
        "value.u32": "value.uiVal", "value.u64": "value.ullVal"}),
    "nvml_process": ("nvmlProcessInfo_v2_st", {
        "pid": "pid", "bytes": "usedGpuMemory", "gpu_instance": "gpuInstanceId",
        "compute_instance": "computeInstanceId"}),
    "nvml_accounting": ("nvmlAccountingStats_st", {
        "max_bytes": "maxMemoryUsage", "start_unix_us": "startTime", "running": "isRunning"}),
    "nvml_attributes": ("nvmlDeviceAttributes_st", {
        "gpu_slices": "gpuInstanceSliceCount", "compute_slices": "computeInstanceSliceCount",
        "memory_mib": "memorySizeMB"}),
    "nvml_gpm_support": ("nvmlGpmSupport_t", {
        "version": "version", "supported": "isSupportedDevice"}),
    "nvml_gpm_metric": ("nvmlGpmMetric_t", {
        "id": "metricId", "status": "nvmlReturn", "value": "value", "texts": "metricInfo"}),
    "nvml_gpm_request": ("nvmlGpmMetricsGet_t", {
        "version": "version", "count": "numMetrics", "earlier": "sample1", "later": "sample2",
        "metrics[0]": "metrics[0]"}),
}
ROOMIER = "nvml_gpm_request"  # it ends in an array that grows with every release

NVML_FACTS = [
    "NV_MEMORY_V2 == nvmlMemory_v2",
    "NV_THROTTLING_REASONS == (nvmlClocksThrottleReasonSwPowerCap"
    " | nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonSwThermalSlowdown"
    " | nvmlClocksThrottleReasonHwThermalSlowdown | nvmlClocksThrottleReasonHwPowerBrakeSlowdown)",
    "NV_SLOWING_REASONS == (NV_THROTTLING_REASONS & ~nvmlClocksThrottleReasonSwPowerCap)",
    "sizeof(nvmlProcessInfo_v1_t) == offsetof(struct nvml_process, gpu_instance)",
    "offsetof(nvmlProcessInfo_v1_t, usedGpuMemory) == offsetof(struct nvml_process, bytes)",
]


def include_folder(header: str, variable: str, places: list[str]) -> str:
    if variable in os.environ:
        assert Path(os.environ[variable], header).exists(), f"no {header} in ${variable}"
        return os.environ[variable]
    for place in places:
        if Path(place, header).exists():
            return place
    pytest.skip(f"{header} is not installed; set {variable} to its folder")


@pytest.fixture
def nvml_folder() -> str:
    roots = [os.environ.get(name, "/usr") for name in ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")]
    roots += ["/usr/local/cuda", "/opt/cuda", "/usr"]
    folders = ["include", f"targets/{os.uname().machine}-linux/include"]
    return include_folder("nvml.h", "NVML_INCLUDE_DIR",
                          [f"{root}/{folder}" for root in roots for folder in folders])


@pytest.fixture
def rocm_folder() -> str:
    return include_folder("rocm_smi/rocm_smi.h", "ROCM_SMI_INCLUDE_DIR",
                          ["/usr/include", "/opt/rocm/include"])


def failures(program: str, facts: list[str], folder: str) -> str:
    """What the compiler has against these facts; empty if they hold."""
    program += "".join(f'\n_Static_assert({fact}, "{fact}");' for fact in facts)
    result = subprocess.run(
        [os.environ.get("CC", "cc"), "-fsyntax-only", "-w", f"-I{SOURCE}", f"-I{folder}",
         "-xc", "-"],
        input=program + "\n", capture_output=True, text=True, check=False)
    return result.stderr if result.returncode else ""


def symbol_table(path: Path, calls: str) -> list[tuple[str, str]]:
    """Each member of the struct of calls, with each symbol that may fill it."""
    rows = re.findall(r"\{AT\((\w+)\),\s*\{(.*?)\}\}", path.read_text(), re.S)
    assert [member for member, _ in rows] == re.findall(r"\(\*(\w+)\)", calls)
    return [(member, name) for member, names in rows for name in re.findall(r'"(\w+)"', names)]


def struct_body(header: str, name: str) -> str:
    return header.split(f"struct {name} {{")[1].split("};")[0]


def same_type(struct: str, member: str, symbol: str) -> str:
    return (f"__builtin_types_compatible_p(__typeof__(((struct {struct} *)0)->{member}),"
            f" __typeof__(&{symbol}))")


def type_name(name: str) -> str:
    return name if name.endswith("_t") else f"struct {name}"


def nvml_failures(header: str, folder: str) -> str:
    facts = NVML_FACTS + [f"(long)NV_{name} == (long)NVML_{name}"
                          for name in re.findall(r"^ +NV_(\w+) =", header, re.M)]
    assert {*NVML_STRUCTS, "nvml_calls", "nvml"} == set(re.findall(r"struct (\w+) \{", header))
    for ours, (theirs, members) in NVML_STRUCTS.items():
        theirs = type_name(theirs)
        facts.append(f"sizeof(struct {ours}) {'>=' if ours == ROOMIER else '=='} sizeof({theirs})")
        for mine, real in members.items():
            facts += [f"offsetof(struct {ours}, {mine}) == offsetof({theirs}, {real})",
                      f"sizeof ((struct {ours} *)0)->{mine}"
                      f" == sizeof (({theirs} *)0)->{real}"]

    # With the structs shown equal, the prototypes must match once theirs stand in for ours.
    calls = struct_body(header, "nvml_calls").replace("struct nvml_device *", "nvmlDevice_t ")
    for ours, (theirs, _) in NVML_STRUCTS.items():
        calls = calls.replace(f"struct {ours} ", f"{type_name(theirs)} ")
    calls = calls.replace("struct nvml_gpm_sample *", "nvmlGpmSample_t ")
    oldest = calls.replace("nvmlProcessInfo_v2_st", "nvmlProcessInfo_v1_st")
    for member, symbol in symbol_table(GPU / "nvml_api.c", calls):
        facts.append(same_type("oldest" if symbol.endswith("Processes") else "calls",
                               member, symbol))
    program = ("#define NVML_NO_UNVERSIONED_FUNC_DEFS\n#include <stddef.h>\n#include <nvml.h>\n"
               f"{header}\nstruct calls {{{calls}}};\nstruct oldest {{{oldest}}};")
    return failures(program, facts, folder)


def rocm_failures(header: str, folder: str) -> str:
    table = symbol_table(GPU / "rocm_smi.c", struct_body(header, "rocm_smi_calls"))
    facts = [same_type("rocm_smi_calls", member, symbol) for member, symbol in table]
    program = f"#include <stdbool.h>\n#include <rocm_smi/rocm_smi.h>\n{header}"
    return failures(program, facts + ["RSMI_STATUS_SUCCESS == 0"], folder)


def test_nvml_declarations_match(nvml_folder: str) -> None:
    assert nvml_failures((GPU / "nvml_api.h").read_text(), nvml_folder) == ""


@pytest.mark.parametrize("right, wrong, caught", [
    ("NV_CLOCK_SM = 1", "NV_CLOCK_SM = 2", "NVML_CLOCK_SM"),
    ("total, reserved, free, used", "total, free, reserved, used", "nvmlMemory_v2_st"),
    ("reserved[5]", "reserved[3]", "nvmlAccountingStats_st"),
    ("NVLINK_TOTAL_RX_PER_SEC = 60", "NVLINK_TOTAL_RX_PER_SEC = 61", "NVLINK_TOTAL_RX_PER_SEC"),
    ("*earlier, *later", "*later, *earlier", "sample1"),
    ("metrics[1024]", "metrics[12]", "nvmlGpmMetricsGet_t"),
    ("(*energy_mj)(struct nvml_device *, unsigned long long *)",
     "(*energy_mj)(struct nvml_device *, unsigned *)", "nvmlDeviceGetTotalEnergyConsumption"),
])
def test_a_wrong_nvml_declaration_is_caught(nvml_folder: str, right: str, wrong: str,
                                            caught: str) -> None:
    header = (GPU / "nvml_api.h").read_text()
    assert caught in nvml_failures(header.replace(right, wrong), nvml_folder)


def test_rocm_smi_declarations_match(rocm_folder: str) -> None:
    assert rocm_failures((GPU / "rocm_smi.h").read_text(), rocm_folder) == ""


def test_a_wrong_rocm_smi_declaration_is_caught(rocm_folder: str) -> None:
    header = (GPU / "rocm_smi.h").read_text().replace("float *", "double *")
    assert "rsmi_dev_energy_count_get" in rocm_failures(header, rocm_folder)


def test_libcurl_declarations_match() -> None:
    header = (GPU / "curl_api.h").read_text()
    program = f"#include <curl/curl.h>\n{header}"
    if failures("#include <curl/curl.h>", [], "/usr/include"):
        pytest.skip("libcurl's headers are not installed")
    facts = [f"(long)HTTP_{name} == (long)CURLOPT_{name}"
             for name in re.findall(r"^ +HTTP_(\w+) =", header, re.M)]
    facts += [same_type("curl_calls", member, symbol) for member, symbol
              in symbol_table(GPU / "dcgm.c", struct_body(header, "curl_calls"))]
    facts += ["HTTP_AND_HTTPS == (CURLPROTO_HTTP | CURLPROTO_HTTPS)",
              "HTTP_USUAL_START == CURL_GLOBAL_DEFAULT"]
    assert failures(program, facts, "/usr/include") == ""
    assert "CURLOPT_URL" in failures(program.replace("10002", "10003"), facts, "/usr/include")
