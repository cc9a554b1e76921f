#include "source/gpu/nvml_memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "source/gpu/nvml_accounting.h"

#define LARGEST_RECORD 32
#define MAX_RECORDS 65536

typedef unsigned (*list_call)(struct nvml_device *, unsigned *, struct nvml_process *);

struct nvml_memory_watch {
    const struct nvml *nvml;
    struct nvml_device *device;
    const struct job_processes *job;
    struct gpu_channels channels;
    struct gpu_memory memory;
    struct nvml_accounts *accounts; /* NULL where accounting is off */
    list_call lists[3];             /* those that the device supports */
    size_t list_count;
    void *records;
    unsigned record_room;
    struct gpu_process *processes;
    size_t process_count;
};

static struct nvml_process record_at(const void *records, size_t size, unsigned index)
{
    struct nvml_process record = {0};
    memcpy(&record, (const char *)records + size * index,
           offsetof(struct nvml_process, gpu_instance));
    return record;
}

/*
 * Records have 24 bytes, but 16 in the oldest calls and 32 in early R535 drivers. The buffer was
 * zeroed, so the size is the smallest that covers what was written and gives each record a pid.
 */
static size_t record_size(const unsigned char *records, unsigned count)
{
    size_t written = (size_t)count * LARGEST_RECORD;
    while (written && !records[written - 1])
        written--;
    for (size_t size = 16; size <= LARGEST_RECORD; size += 8) {
        bool fits = written <= size * count;
        for (unsigned i = 0; fits && i < count; i++) {
            unsigned pid = record_at(records, size, i).pid;
            fits = pid > 0 && pid <= INT32_MAX;
        }
        if (fits)
            return size;
    }
    return 0;
}

static unsigned fetch_records(struct nvml_memory_watch *watch, list_call list, unsigned *count)
{
    for (unsigned wanted = 32; wanted <= MAX_RECORDS;) {
        if (wanted > watch->record_room) {
            void *records = reallocarray(watch->records, wanted, LARGEST_RECORD);
            if (!records)
                break;
            watch->records = records;
            watch->record_room = wanted;
        }
        *count = watch->record_room;
        memset(watch->records, 0, (size_t)*count * LARGEST_RECORD);
        unsigned status = list(watch->device, count, watch->records);
        if (status != NV_ERROR_INSUFFICIENT_SIZE && *count <= watch->record_room)
            return status;
        wanted = 2 * watch->record_room;
    }
    return NV_ERROR_INSUFFICIENT_SIZE;
}

static bool add_processes(struct nvml_memory_watch *watch, list_call list)
{
    unsigned count = 0;
    if (fetch_records(watch, list, &count) != NV_SUCCESS)
        return false;
    size_t size = record_size(watch->records, count);
    for (unsigned i = 0; size && i < count; i++) {
        struct nvml_process record = record_at(watch->records, size, i);
        struct gpu_process *process = ARRAY_ADD(watch->processes, watch->process_count);
        if (!process)
            return false;
        process->pid = (pid_t)record.pid;
        process->bytes = (struct reading){.raw = record.bytes, .valid = record.bytes != ~0ULL};
    }
    return size != 0;
}

static void look(struct nvml_memory_watch *watch, bool must_list)
{
    struct nvml_memory memory = {0};
    bool valid = gpu_channels_have(&watch->channels, METRIC_MEM_USED) &&
                 nvml_read_memory(watch->nvml, watch->device, &memory) == NV_SUCCESS &&
                 memory.used != ~0ULL;
    bool due = gpu_memory_note_used(&watch->memory, (struct reading){memory.used, valid});
    if (!watch->list_count || !(due || must_list))
        return;
    watch->process_count = 0;
    for (size_t i = 0; i < watch->list_count; i++) {
        if (!add_processes(watch, watch->lists[i]))
            return;
    }
    gpu_memory_note_processes(&watch->memory, watch->job, watch->processes, watch->process_count);
}

struct nvml_memory_watch *nvml_memory_create(const struct nvml *nvml, struct nvml_device *device,
                                             const struct job_processes *job,
                                             struct catalog *catalog)
{
    struct nvml_memory_watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return NULL;
    *watch = (struct nvml_memory_watch){.nvml = nvml, .device = device, .job = job};
    const list_call lists[] = {nvml->calls.compute_processes, nvml->calls.graphics_processes,
                               nvml->calls.mps_processes};
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        unsigned count;
        if (lists[i] && !nvml_unsupported(fetch_records(watch, lists[i], &count)))
            watch->lists[watch->list_count++] = lists[i];
    }
    watch->accounts = nvml_accounts_create(nvml, device, job);
    struct nvml_memory memory;
    bool has_total = !nvml_unsupported(nvml_read_memory(nvml, device, &memory));
    gpu_memory_add_channels(&watch->memory, &watch->channels, catalog, has_total,
                            watch->list_count || watch->accounts);
    return watch;
}

void nvml_memory_poll(struct nvml_memory_watch *watch)
{
    look(watch, false);
}

void nvml_memory_read(struct nvml_memory_watch *watch, struct reading *out)
{
    look(watch, true);
    if (watch->accounts)
        nvml_accounts_raise_peaks(watch->accounts, &watch->memory);
    gpu_memory_report(&watch->memory, &watch->channels, out);
}

void nvml_memory_destroy(struct nvml_memory_watch *watch)
{
    if (!watch)
        return;
    nvml_accounts_destroy(watch->accounts);
    gpu_memory_clear(&watch->memory);
    free(watch->records);
    free(watch->processes);
    free(watch);
}
