/* One GPU's memory between two readings: how high it went, and whose it was. */
#pragma once

#include "source/gpu/channels.h"
#include "source/source.h"

struct gpu_process {
    pid_t pid;
    struct reading bytes;
};

/* Each entry of a process adds only what it has beyond the earlier ones. */
uint64_t gpu_process_new_bytes(const struct gpu_process *processes, size_t index);

struct gpu_owner {
    pid_t pid;
    bool is_job;
    bool listed; /* since the last report */
};

/* Starts zeroed. */
struct gpu_memory {
    char name[sizeof((struct device *)0)->name];
    struct reading used, peak, job_peak, other_peak;
    unsigned unchanged_looks;
    struct gpu_owner *owners; /* of the processes listed lately, which may have ended since */
    size_t owner_count;
};

static inline void gpu_raise_peak(struct reading *peak, uint64_t bytes)
{
    if (!peak->valid || bytes > peak->raw)
        *peak = (struct reading){.raw = bytes, .valid = true};
}

/* Notes the device's total. Listing processes costs more: true if that is worth doing now. */
bool gpu_memory_note_used(struct gpu_memory *memory, struct reading used);

/* Notes all processes on the device at one moment. A process that is listed twice counts once. */
void gpu_memory_note_processes(struct gpu_memory *memory, const struct job_processes *job,
                               const struct gpu_process *processes, size_t count);

/* NULL if the process has not been listed lately. */
const struct gpu_owner *gpu_memory_owner(const struct gpu_memory *memory, pid_t pid);

/* Of the catalog's last device. */
void gpu_memory_add_channels(struct gpu_memory *memory, struct gpu_channels *channels,
                             struct catalog *catalog, bool total, bool processes);

/* Writes the memory readings and starts the next interval. */
void gpu_memory_report(struct gpu_memory *memory, const struct gpu_channels *channels,
                       struct reading *out);

void gpu_memory_clear(struct gpu_memory *memory);
