#include "source/gpu/kfd.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "source/proc_file.h"

#define NODES "/sys/class/kfd/kfd/topology/nodes"
#define PROCESSES "/sys/class/kfd/kfd/proc"

static void describe(const char *text, struct kfd_gpu *gpu)
{
    uint64_t domain = 0, location = 0, minor = 0;
    proc_file_field(text, "domain ", &domain);
    proc_file_field(text, "unique_id ", &gpu->unique_id);
    if (proc_file_field(text, "location_id ", &location))
        snprintf(gpu->pci, sizeof gpu->pci, "%04x:%02x:%02x.%x", (unsigned)domain,
                 (unsigned)(location >> 8 & 0xFF), (unsigned)(location >> 3 & 0x1F),
                 (unsigned)(location & 7));
    gpu->render_minor =
        proc_file_field(text, "drm_render_minor ", &minor) && minor ? (int)minor : -1;
}

int kfd_read_topology(const struct sysroot *root, struct kfd_topology *topology)
{
    *topology = (struct kfd_topology){0};
    struct text_list nodes;
    int rc = sysroot_list(root, &nodes, "", NODES) == -ENOMEM ? -ENOMEM : 0;
    for (size_t i = 0; rc == 0 && i < nodes.count; i++) {
        char text[4096];
        struct kfd_gpu gpu = {.index = (unsigned)(topology->count + topology->forbidden)};
        int status = sysroot_read_u64(root, &gpu.gpu_id, NODES "/%s/gpu_id", nodes.items[i]);
        if (status == 0 && gpu.gpu_id)
            status =
                sysroot_read_text(root, text, sizeof text, NODES "/%s/properties", nodes.items[i]);
        topology->forbidden += status == -EPERM || status == -EACCES;
        if (status < 0 || !gpu.gpu_id)
            continue;
        describe(text, &gpu);
        struct kfd_gpu *slot = ARRAY_ADD(topology->gpus, topology->count);
        if (slot)
            *slot = gpu;
        else
            rc = -ENOMEM;
    }
    text_list_clear(&nodes);
    return rc;
}

bool kfd_lists_processes(const struct sysroot *root)
{
    return sysroot_access(root, R_OK, PROCESSES) == 0;
}

struct reading kfd_note_processes(const struct source_context *context, uint64_t gpu_id,
                                  struct gpu_memory *memory)
{
    struct text_list pids;
    struct gpu_process *processes = NULL;
    size_t count = 0;
    struct reading total = {.valid = sysroot_list(&context->root, &pids, "", PROCESSES) == 0};
    for (size_t i = 0; total.valid && i < pids.count; i++) {
        uint64_t pid, bytes;
        if (!text_to_u64(pids.items[i], &pid) ||
            sysroot_read_u64(&context->root, &bytes, PROCESSES "/%s/vram_%" PRIu64, pids.items[i],
                             gpu_id) < 0)
            continue;
        struct gpu_process *process = ARRAY_ADD(processes, count);
        if (process)
            *process = (struct gpu_process){(pid_t)pid, {.raw = bytes, .valid = true}};
        total = (struct reading){.raw = total.raw + bytes, .valid = process != NULL};
    }
    if (total.valid)
        gpu_memory_note_processes(memory, &context->job, processes, count);
    text_list_clear(&pids);
    free(processes);
    return total;
}
