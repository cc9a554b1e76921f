/* What the stand-in NVML shows: the file that gpus.py writes and $RIG_NVML names. */
#pragma once

#include <stddef.h>

#define MAX_DEVICES 80
#define MAX_PROCESSES 128
#define GPM_IDS 64

enum process_list {
    LIST_COMPUTE = 1,
    LIST_GRAPHICS = 2,
    LIST_MPS = 4,
};

struct process {
    unsigned device, pid;
    unsigned lists; /* none: it has ended, and only accounting knows it */
    unsigned long long bytes, max_bytes, start_unix_us;
};

/* A card, or a MIG slice of one. */
struct nvml_device {
    int parent; /* -1 for a card */
    char uuid[96], name[96];
    unsigned minor, bus, util, mem_util, temperature_c, clock_mhz, accounting;
    unsigned gpu_instance, compute_instance, gpu_slices, compute_slices;
    unsigned handle_error, error, energy_error, power_error;
    unsigned resets; /* the energy counter restarts at 0 when this changes */
    unsigned long long mem_used, mem_total, reasons;
    double watts, counter_watts;
    unsigned gpm_error;
    unsigned long long gpm_known; /* a bit for each metric; with none, it has no GPM */
    double gpm[GPM_IDS];
};

struct scenario {
    unsigned init_error, record_bytes, init_crashes, call_crashes;
    double init_delay_s, call_delay_s;
    struct nvml_device devices[MAX_DEVICES];
    size_t device_count;
    struct process processes[MAX_PROCESSES];
    size_t process_count;
};

/* The scenario as the file has it now; replacing the file changes it in mid-run. */
struct scenario *scenario_now(void);

double scenario_joules(const struct nvml_device *device);

/* A GPM metric's integral over time, as the GPU's counters hold it. */
double scenario_gpm_sum(const struct nvml_device *device, unsigned id, double time_s);
