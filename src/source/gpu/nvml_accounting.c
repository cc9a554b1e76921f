#include "source/gpu/nvml_accounting.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define MAX_PIDS (1U << 20)
#define HOST_PID_NAMESPACE_INODE 0xEFFFFFFCU

enum owner {
    OWNER_UNKNOWN,
    OWNER_JOB,
    OWNER_OTHER,
};

struct account {
    unsigned pid; /* first, so that accounts compare as pids do */
    enum owner owner;
    bool old;    /* it was there before the run */
    bool closed; /* it can bring no more news */
    uint64_t max_bytes;
};

struct nvml_accounts {
    const struct nvml *nvml;
    struct nvml_device *device;
    const struct job_processes *job;
    uint64_t opened_unix_us;
    bool pids_are_ours;       /* the driver's, unlike in a container */
    uint64_t unclaimed_bytes; /* of processes too short to be seen, until pids_are_ours */
    struct account *accounts; /* by pid */
    size_t count;
    unsigned *pids, pid_room;
};

static int compare_pids(const void *a, const void *b)
{
    unsigned first = *(const unsigned *)a, second = *(const unsigned *)b;
    return (first > second) - (first < second);
}

static bool fetch_pids(struct nvml_accounts *all, unsigned *count)
{
    for (unsigned wanted = 4096; wanted <= MAX_PIDS; wanted = 2 * all->pid_room) {
        if (wanted > all->pid_room) {
            unsigned *pids = reallocarray(all->pids, wanted, sizeof *pids);
            if (!pids)
                return false;
            all->pids = pids;
            all->pid_room = wanted;
        }
        *count = all->pid_room;
        unsigned status = NVML_CALL(all->nvml, accounting_pids, all->device, count, all->pids);
        if (status != NV_ERROR_INSUFFICIENT_SIZE)
            return status == NV_SUCCESS && *count <= all->pid_room;
    }
    return false;
}

/* Makes the accounts those in the driver's ring buffer, keeping what we know of each. */
static bool refresh(struct nvml_accounts *all, bool before_run)
{
    unsigned count;
    struct account *fresh = fetch_pids(all, &count) ? calloc(count + 1, sizeof *fresh) : NULL;
    if (!fresh)
        return false;
    qsort(all->pids, count, sizeof *all->pids, compare_pids);
    for (unsigned i = 0; i < count; i++) {
        const struct account *known = NULL;
        if (all->count)
            known = bsearch(&all->pids[i], all->accounts, all->count, sizeof *known, compare_pids);
        struct account added = {.pid = all->pids[i], .old = before_run, .closed = before_run};
        fresh[i] = known ? *known : added;
    }
    free(all->accounts);
    all->accounts = fresh;
    all->count = count;
    return true;
}

struct nvml_accounts *nvml_accounts_create(const struct nvml *nvml, struct nvml_device *device,
                                           const struct job_processes *job)
{
    unsigned mode = 0;
    if (NVML_CALL(nvml, accounting_mode, device, &mode) != NV_SUCCESS || mode != NV_FEATURE_ENABLED)
        return NULL;
    struct nvml_accounts *all = calloc(1, sizeof *all);
    if (!all)
        return NULL;
    *all = (struct nvml_accounts){.nvml = nvml, .device = device, .job = job};
    all->opened_unix_us = (uint64_t)clock_unix_ns() / 1000;
    struct stat space;
    all->pids_are_ours =
        stat("/proc/self/ns/pid", &space) == 0 && space.st_ino == HOST_PID_NAMESPACE_INODE;
    if (refresh(all, true))
        return all;
    nvml_accounts_destroy(all);
    return NULL;
}

static void update(struct nvml_accounts *all, struct account *account, struct gpu_memory *memory)
{
    const struct gpu_owner *listed = gpu_memory_owner(memory, (pid_t)account->pid);
    /* The job may have been given the pid of an older entry. */
    if (account->closed && !(listed && listed->is_job))
        return;
    struct nvml_accounting stats = {0};
    unsigned status = NVML_CALL(all->nvml, accounting, all->device, account->pid, &stats);
    if (status != NV_SUCCESS)
        return;
    if (listed)
        account->owner = listed->is_job ? OWNER_JOB : OWNER_OTHER;
    else if (account->owner == OWNER_UNKNOWN &&
             job_processes_include(all->job, (pid_t)account->pid))
        account->owner = OWNER_JOB;
    else if (account->owner == OWNER_UNKNOWN && stats.running)
        account->owner = OWNER_OTHER;

    bool started_in_run =
        stats.start_unix_us ? stats.start_unix_us >= all->opened_unix_us : !account->old;
    bool surely_job = account->owner == OWNER_JOB && (stats.running || !account->old);
    account->old = !started_in_run && !surely_job;
    account->closed = account->old || !stats.running;
    if (account->old || stats.max_bytes == ~0ULL || stats.max_bytes <= account->max_bytes)
        return;
    account->max_bytes = stats.max_bytes;
    /* Whoever the process was, the device held that much. */
    gpu_raise_peak(&memory->peak, stats.max_bytes);
    if (account->owner == OWNER_JOB)
        gpu_raise_peak(&memory->job_peak, stats.max_bytes);
    else if (account->owner == OWNER_UNKNOWN && stats.max_bytes > all->unclaimed_bytes)
        all->unclaimed_bytes = stats.max_bytes;
}

void nvml_accounts_raise_peaks(struct nvml_accounts *all, struct gpu_memory *memory)
{
    if (!refresh(all, false))
        return;
    for (size_t i = 0; i < all->count; i++) {
        update(all, &all->accounts[i], memory);
        all->pids_are_ours |= all->accounts[i].owner == OWNER_JOB;
    }
    for (size_t i = 0; !all->pids_are_ours && i < memory->owner_count; i++)
        all->pids_are_ours = getpgid(memory->owners[i].pid) >= 0;
    /*
     * In a container the job's own processes look like others', and a short one taken for the
     * job's would then pass for all of it.
     */
    if (all->pids_are_ours && all->unclaimed_bytes) {
        gpu_raise_peak(&memory->job_peak, all->unclaimed_bytes);
        all->unclaimed_bytes = 0;
    }
}

void nvml_accounts_destroy(struct nvml_accounts *all)
{
    if (!all)
        return;
    free(all->accounts);
    free(all->pids);
    free(all);
}
