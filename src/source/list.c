#include "source/source.h"

/* Meters come first, so that the time of a shared reading is theirs. */
const struct source_ops *const source_list[] = {
    &source_rapl,
    &source_perf,
    &source_cray_pm,
    &source_hwmon,
    &source_nvml,
    &source_amdgpu,
    &source_intel_gpu,
    &source_cpu,
    &source_cpufreq,
    &source_memory,
    &source_disk,
    &source_process,
    &source_cxi,
    &source_infiniband,
    &source_ethernet,
    &source_agent,
    NULL,
};
