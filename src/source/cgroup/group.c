#include "source/cgroup/group.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "source/proc_file.h"

#define FILE_IN "/sys/fs/cgroup/%s%s/%s"
/* Beyond these a reading is false, and would take the other jobs' energy. */
#define MOST_CPUS 4096
#define CPU_SLACK_NS (10 * NS_PER_S)
#define MOST_BYTES (UINT64_C(1) << 50)

enum file {
    CPU,
    MEMORY,
    PEAK,
    MEMORY_PARTS,
    IO,
    CPU_PARTS,
    CPU_PRESSURE,
    MEMORY_PRESSURE,
    IO_PRESSURE,
};

static const struct {
    const char *v2, *v1;
    enum hierarchy hierarchy;
} files[CGROUP_JOB] = {
    [CPU] = {"cpu.stat", "cpuacct.usage", HIERARCHY_CPUACCT},
    [MEMORY] = {"memory.current", "memory.usage_in_bytes", HIERARCHY_MEMORY},
    [PEAK] = {"memory.peak", "memory.max_usage_in_bytes", HIERARCHY_MEMORY},
    [MEMORY_PARTS] = {"memory.stat", "memory.stat", HIERARCHY_MEMORY},
    [IO] = {"io.stat", "blkio.throttle.io_service_bytes_recursive", HIERARCHY_BLKIO},
    [CPU_PARTS] = {NULL, "cpuacct.stat", HIERARCHY_CPUACCT},
    [CPU_PRESSURE] = {"cpu.pressure"},
    [MEMORY_PRESSURE] = {"memory.pressure"},
    [IO_PRESSURE] = {"io.pressure"},
};

void cgroup_find_mounts(struct cgroup_mounts *mounts)
{
    static const char *const names[HIERARCHY_COUNT][4] = {
        [HIERARCHY_V2] = {""},
        [HIERARCHY_CPUACCT] = {"cpu,cpuacct/", "cpuacct,cpu/", "cpuacct/"},
        [HIERARCHY_MEMORY] = {"memory/"},
        [HIERARCHY_CPUSET] = {"cpuset/"},
        [HIERARCHY_FREEZER] = {"freezer/"},
        [HIERARCHY_BLKIO] = {"blkio/"},
    };
    for (int i = 0; i < HIERARCHY_COUNT; i++) {
        const char *const *name = names[i];
        while (*name && sysroot_access(mounts->root, F_OK, "/sys/fs/cgroup/%s", *name) < 0)
            name++;
        mounts->folders[i] = *name;
    }
}

int cgroup_init(struct cgroup *group, const char *path, enum hierarchy home,
                enum cgroup_depth depth)
{
    *group = (struct cgroup){
        .depth = depth, .v1 = home != HIERARCHY_V2, .home = home, .path = strdup(path)};
    for (size_t i = 0; i < ARRAY_LENGTH(group->fds); i++)
        group->fds[i] = -1;
    return group->path ? 0 : -ENOMEM;
}

void cgroup_clear(struct cgroup *group)
{
    for (size_t i = 0; i < ARRAY_LENGTH(group->fds); i++) {
        if (group->fds[i] >= 0)
            close(group->fds[i]);
    }
    free(group->path);
}

static const char *folder_for(const struct cgroup *group, const struct cgroup_mounts *mounts,
                              enum hierarchy hierarchy)
{
    return mounts->folders[group->v1 ? hierarchy : HIERARCHY_V2];
}

void cgroup_open(struct cgroup *group, const struct cgroup_mounts *mounts)
{
    for (unsigned i = 0; i < group->depth; i++) {
        const char *folder = folder_for(group, mounts, files[i].hierarchy);
        const char *name = group->v1 ? files[i].v1 : files[i].v2;
        if (group->fds[i] >= 0 || !folder || !name)
            continue;
        group->fds[i] = sysroot_open(mounts->root, FILE_IN, folder, group->path, name);
        if (group->fds[i] < 0 && group->v1 && i == IO)
            group->fds[i] = sysroot_open(mounts->root, FILE_IN, folder, group->path,
                                         "blkio.throttle.io_service_bytes");
    }
}

ON_TICK static bool read_file(const struct cgroup *group, enum file file, char *text, size_t size)
{
    text[0] = '\0';
    return group->fds[file] >= 0 && sysroot_pread_text(group->fds[file], text, size) >= 0;
}

ON_TICK static struct reading read_integer(const struct cgroup *group, enum file file)
{
    struct reading reading = {0};
    reading.valid = group->fds[file] >= 0 &&
                    sysroot_pread_integer(group->fds[file], &reading.raw) == 0 &&
                    reading.raw <= INT64_MAX;
    return reading;
}

ON_TICK static struct reading field(const char *text, const char *label, uint64_t scale)
{
    struct reading reading = {0};
    reading.valid = proc_file_field(text, label, &reading.raw) &&
                    !__builtin_mul_overflow(reading.raw, scale, &reading.raw) &&
                    reading.raw <= INT64_MAX;
    return reading;
}

/* One line for each device. */
ON_TICK static uint64_t sum_after(const char *text, const char *label)
{
    uint64_t sum = 0;
    for (uint64_t value; (text = strstr(text, label));) {
        text += strlen(label);
        sum += text_scan_u64(&text, &value) ? value : 0;
    }
    return sum;
}

ON_TICK static void read_cpu(struct cgroup *group, struct reading *now)
{
    char text[128];
    if (!group->v1) {
        read_file(group, CPU, text, sizeof text);
        now[CGROUP_CPU_NS] = field(text, "usage_usec ", 1000);
        if (group->depth == CGROUP_JOB) {
            group->user_ns = field(text, "user_usec ", 1000);
            group->system_ns = field(text, "system_usec ", 1000);
        }
        return;
    }
    now[CGROUP_CPU_NS] = read_integer(group, CPU);
    if (read_file(group, CPU_PARTS, text, sizeof text)) {
        uint64_t tick_ns = (uint64_t)(NS_PER_S / sysconf(_SC_CLK_TCK));
        group->user_ns = field(text, "user ", tick_ns);
        group->system_ns = field(text, "system ", tick_ns);
    }
}

ON_TICK static void read_details(struct cgroup *group, struct reading *now)
{
    char text[8192];
    /* In version 2 the lines that matter come first. */
    read_file(group, MEMORY_PARTS, text, group->v1 ? sizeof text : 512);
    group->anon_bytes = field(text, group->v1 ? "total_rss " : "anon ", 1);
    group->cache_bytes = field(text, group->v1 ? "total_cache " : "file ", 1);
    group->shared_bytes = field(text, group->v1 ? "total_shmem " : "shmem ", 1);
    if (read_file(group, IO, text, sizeof text)) {
        now[CGROUP_READ_BYTES] =
            (struct reading){sum_after(text, group->v1 ? " Read " : " rbytes="), true};
        now[CGROUP_WRITE_BYTES] =
            (struct reading){sum_after(text, group->v1 ? " Write " : " wbytes="), true};
    }
    for (unsigned i = 0; i < 3; i++) {
        read_file(group, CPU_PRESSURE + i, text, 128);
        const char *total = text_after(text, "some ") ? strstr(text, "total=") : NULL;
        now[CGROUP_CPU_WAIT_NS + i] = field(total ? total : "", "total=", 1000);
    }
}

/* A counter that has not been read yet has had the time since the boot. */
ON_TICK static bool is_possible(const struct cgroup *group, int64_t time_ns, uint64_t cpu_ns)
{
    const struct counter *counter = &group->counters[CGROUP_CPU_NS];
    return cpu_ns <= counter->raw || (group->preexisting && !counter->started) ||
           (int64_t)((cpu_ns - counter->raw) / MOST_CPUS) <=
               time_ns - counter->read_ns + CPU_SLACK_NS;
}

ON_TICK void cgroup_read(struct cgroup *group, int64_t time_ns)
{
    static const struct channel plain = {.metric = METRIC_CPU_BUSY, .scale_num = 1, .scale_den = 1};
    struct reading now[CGROUP_COUNTERS] = {0};
    if (group->gone) {
        group->mem_bytes.valid = false;
    } else {
        read_cpu(group, now);
        group->mem_bytes = read_integer(group, MEMORY);
        group->mem_bytes.valid &= group->mem_bytes.raw < MOST_BYTES;
        group->peak_bytes = read_integer(group, PEAK);
        group->peak_bytes.valid &= group->peak_bytes.raw < MOST_BYTES;
        now[CGROUP_CPU_NS].valid &= is_possible(group, time_ns, now[CGROUP_CPU_NS].raw);
        if (group->depth == CGROUP_JOB)
            read_details(group, now);
    }
    for (int i = 0; i < CGROUP_COUNTERS; i++) {
        struct counter *counter = &group->counters[i];
        group->gain[i] = (struct reading){0, now[i].valid};
        if (!now[i].valid)
            continue;
        /* A new group counts from zero. */
        counter->started |= !group->preexisting;
        counter_delta(counter, &plain, time_ns, now[i].raw, &group->gain[i].raw);
    }
}

static void read_setting(const struct cgroup *group, const struct cgroup_mounts *mounts,
                         enum hierarchy hierarchy, const char *name, char *text, size_t size)
{
    const char *folder = folder_for(group, mounts, hierarchy);
    text[0] = '\0';
    if (folder)
        sysroot_read_text(mounts->root, text, size, FILE_IN, folder, group->path, name);
}

/* A set that is only the parent's, as in a container, is that of all jobs. */
static void read_effective_cpus(const struct cgroup *group, const struct cgroup_mounts *mounts,
                                struct cgroup_limits *limits)
{
    const char *above = group->v1 ? "../cpuset.effective_cpus" : "../cpuset.cpus.effective";
    char parents[sizeof limits->cpus];
    read_setting(group, mounts, HIERARCHY_CPUSET, above, parents, sizeof parents);
    read_setting(group, mounts, HIERARCHY_CPUSET, above + strlen("../"), limits->cpus,
                 sizeof limits->cpus);
    if (strcmp(limits->cpus, parents) == 0)
        limits->cpus[0] = '\0';
}

void cgroup_read_limits(const struct cgroup *group, const struct cgroup_mounts *mounts,
                        struct cgroup_limits *limits)
{
    char text[64], *cpus = limits->cpus;
    read_setting(group, mounts, HIERARCHY_CPUSET, "cpuset.cpus", cpus, sizeof limits->cpus);
    limits->cpus_assigned = cpus[0];
    if (!cpus[0])
        read_effective_cpus(group, mounts, limits);
    read_setting(group, mounts, HIERARCHY_MEMORY,
                 group->v1 ? "memory.limit_in_bytes" : "memory.max", text, sizeof text);
    limits->mem_bytes.valid =
        text_to_u64(text, &limits->mem_bytes.raw) && limits->mem_bytes.raw < UINT64_C(1) << 52;
    read_setting(group, mounts, HIERARCHY_FREEZER, "cgroup.events", text, sizeof text);
    limits->empty = text_after(text, "populated 0");
}

bool cgroup_holds(const struct cgroup *group, const char *membership)
{
    const char *path = text_after(group->path, "unified/");
    path = path ? path : group->path;
    for (const char *line = membership; *line; line = proc_file_next_line(line)) {
        /* Only the second colon counts: a user may name a group of their own anything. */
        const char *at = line + strcspn(line, ":\n");
        at += *at == ':' ? 1 + strcspn(at + 1, ":\n") : 0;
        const char *rest = text_after(at, ":/") ? text_after(at + 2, path) : NULL;
        if (rest && (!*rest || *rest == '/' || *rest == '\n'))
            return true;
    }
    return false;
}
