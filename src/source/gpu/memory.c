#include "source/gpu/memory.h"

#include <stdlib.h>

#include "base/array.h"

#define LOOKS_PER_LISTING 5

bool gpu_memory_note_used(struct gpu_memory *memory, struct reading used)
{
    bool unchanged = used.valid && memory->used.valid && used.raw == memory->used.raw;
    memory->unchanged_looks = unchanged ? memory->unchanged_looks + 1 : 0;
    memory->used = used;
    if (used.valid)
        gpu_raise_peak(&memory->peak, used.raw);
    /* Once more after a change, as the lists may lag the total. */
    return memory->unchanged_looks == 1 || memory->unchanged_looks % LOOKS_PER_LISTING == 0;
}

const struct gpu_owner *gpu_memory_owner(const struct gpu_memory *memory, pid_t pid)
{
    for (size_t i = 0; i < memory->owner_count; i++) {
        if (memory->owners[i].pid == pid)
            return &memory->owners[i];
    }
    return NULL;
}

static bool is_job(struct gpu_memory *memory, const struct job_processes *job, pid_t pid)
{
    const struct gpu_owner *known = gpu_memory_owner(memory, pid);
    if (known) {
        memory->owners[known - memory->owners].listed = true;
        return known->is_job;
    }
    struct gpu_owner found = {
        .pid = pid, .is_job = job_processes_include(job, pid), .listed = true};
    struct gpu_owner *slot = ARRAY_ADD(memory->owners, memory->owner_count);
    if (slot)
        *slot = found;
    return found.is_job;
}

uint64_t gpu_process_new_bytes(const struct gpu_process *processes, size_t index)
{
    uint64_t counted = 0, bytes = processes[index].bytes.raw;
    for (size_t i = 0; i < index; i++) {
        const struct gpu_process *earlier = &processes[i];
        if (earlier->pid == processes[index].pid && earlier->bytes.valid &&
            earlier->bytes.raw > counted)
            counted = earlier->bytes.raw;
    }
    return bytes > counted ? bytes - counted : 0;
}

void gpu_memory_note_processes(struct gpu_memory *memory, const struct job_processes *job,
                               const struct gpu_process *processes, size_t count)
{
    if (job->watch_gpu) {
        job->watch_gpu(job->watch_self, memory->name, processes, count);
        return;
    }
    struct reading ours = {.valid = true}, others = {.valid = true};
    for (size_t i = 0; i < count; i++) {
        struct reading *sum = is_job(memory, job, processes[i].pid) ? &ours : &others;
        sum->valid &= processes[i].bytes.valid;
        sum->raw += gpu_process_new_bytes(processes, i);
    }
    if (ours.valid)
        gpu_raise_peak(&memory->job_peak, ours.raw);
    if (others.valid)
        gpu_raise_peak(&memory->other_peak, others.raw);
}

void gpu_memory_add_channels(struct gpu_memory *memory, struct gpu_channels *channels,
                             struct catalog *catalog, bool total, bool processes)
{
    if (!catalog->out_of_memory)
        TEXT_COPY(memory->name, catalog->devices[catalog->device_count - 1].name);
    if (total) {
        gpu_channels_add(channels, catalog, METRIC_MEM_USED, 1);
        gpu_channels_add(channels, catalog, METRIC_MEM_PEAK, 1);
    }
    if (processes) {
        gpu_channels_add(channels, catalog, METRIC_JOB_MEM_PEAK, 1);
        gpu_channels_add(channels, catalog, METRIC_OTHER_MEM_PEAK, 1);
    }
}

void gpu_memory_report(struct gpu_memory *memory, const struct gpu_channels *channels,
                       struct reading *out)
{
    gpu_channels_put(channels, out, METRIC_MEM_USED, memory->used);
    gpu_channels_put(channels, out, METRIC_MEM_PEAK, memory->peak);
    gpu_channels_put(channels, out, METRIC_JOB_MEM_PEAK, memory->job_peak);
    gpu_channels_put(channels, out, METRIC_OTHER_MEM_PEAK, memory->other_peak);
    memory->peak = memory->job_peak = memory->other_peak = (struct reading){0};

    /* Process ids are reused, so an owner is forgotten after an interval's absence. */
    size_t kept = 0;
    for (size_t i = 0; i < memory->owner_count; i++) {
        if (memory->owners[i].listed) {
            memory->owners[i].listed = false;
            memory->owners[kept++] = memory->owners[i];
        }
    }
    memory->owner_count = kept;
}

void gpu_memory_clear(struct gpu_memory *memory)
{
    free(memory->owners);
    *memory = (struct gpu_memory){0};
}
