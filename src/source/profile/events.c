#include "source/profile/events.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/sysroot.h"

#define BIT(kind) (UINT32_C(1) << (kind))
#define DETAILS (BIT(PROF_EVENTS) - BIT(PROF_REF_CYCLES))
/* A count that is still waiting for its turn for more of the time than this is unknown. */
#define MOST_WAITING 0.1

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE(level, operation, result)                                                         \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##level | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* The two sides of a ratio are a group, so that they take their turns together. */
static const struct kind {
    uint32_t type;
    uint64_t config;
    bool joins_previous;
} kinds[PROF_EVENTS] = {
    [PROF_TASK_NS] = {SOFTWARE(TASK_CLOCK)},
    [PROF_PAGE_FAULTS] = {SOFTWARE(PAGE_FAULTS)},
    [PROF_MAJOR_FAULTS] = {SOFTWARE(PAGE_FAULTS_MAJ)},
    [PROF_SWITCHES] = {SOFTWARE(CONTEXT_SWITCHES)},
    [PROF_MIGRATIONS] = {SOFTWARE(CPU_MIGRATIONS)},
    [PROF_CYCLES] = {HARDWARE(CPU_CYCLES)},
    [PROF_INSTRUCTIONS] = {HARDWARE(INSTRUCTIONS), true},
    [PROF_CACHE_REFERENCES] = {HARDWARE(CACHE_REFERENCES)},
    [PROF_CACHE_MISSES] = {HARDWARE(CACHE_MISSES), true},
    [PROF_BRANCHES] = {HARDWARE(BRANCH_INSTRUCTIONS)},
    [PROF_BRANCH_MISSES] = {HARDWARE(BRANCH_MISSES), true},
    [PROF_REF_CYCLES] = {HARDWARE(REF_CPU_CYCLES)},
    [PROF_L1D_READS] = {CACHE(L1D, READ, ACCESS)},
    [PROF_L1D_MISSES] = {CACHE(L1D, READ, MISS), true},
    [PROF_LLC_READS] = {CACHE(LL, READ, ACCESS)},
    [PROF_LLC_READ_MISSES] = {CACHE(LL, READ, MISS), true},
    [PROF_LLC_WRITES] = {CACHE(LL, WRITE, ACCESS)},
    [PROF_LLC_WRITE_MISSES] = {CACHE(LL, WRITE, MISS), true},
};

struct event_row {
    int fds[PROF_EVENTS];
    struct event_reading last[PROF_EVENTS];
};

static atomic_size_t open_count; /* of all sets together */

double event_gain(struct event_reading *last, struct event_reading now)
{
    if (now.running_ns <= last->running_ns || now.count < last->count ||
        now.enabled_ns < last->enabled_ns)
        return 0;
    double turns =
        (double)(now.enabled_ns - last->enabled_ns) / (double)(now.running_ns - last->running_ns);
    double gain = (double)(now.count - last->count) * (turns > 1 ? turns : 1);
    *last = now;
    return gain;
}

static int open_event(const struct event_set *set, struct event_target target, int kind,
                      const struct event_row *row)
{
    bool is_cgroup = target.cpu >= 0;
    int leader = kinds[kind].joins_previous ? row->fds[kind - 1] : -1;
    struct perf_event_attr attr = {
        .type = kinds[kind].type,
        .size = sizeof attr,
        .config = is_cgroup && kind == PROF_TASK_NS ? PERF_COUNT_SW_CPU_CLOCK : kinds[kind].config,
        .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = target.on_exec && leader < 0,
        .enable_on_exec = target.on_exec && leader < 0,
        .inherit = !is_cgroup,
        .exclude_kernel = set->user_only,
        .exclude_hv = set->user_only,
    };
    long fd = syscall(SYS_perf_event_open, &attr, target.who, target.cpu, leader,
                      PERF_FLAG_FD_CLOEXEC | (is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
    open_count += fd >= 0;
    return fd < 0 ? -errno : (int)fd;
}

static void close_row(const struct event_row *row)
{
    for (int kind = PROF_EVENTS; kind--;) {
        if (row->fds[kind] >= 0) {
            close(row->fds[kind]);
            open_count--;
        }
    }
}

static bool is_refusal(int rc)
{
    return rc == -EACCES || rc == -EPERM;
}

static int explain(int rc, bool is_cgroup, struct error *err)
{
    char level[16];
    if (!is_refusal(rc))
        return error_set(err, rc, "perf_event_open failed%s: %s",
                         is_cgroup ? " for the job's cgroup" : "", strerror(-rc));
    if (is_cgroup)
        return error_set(err, -EACCES,
                         "the agent may not call perf_event_open for a cgroup, which takes "
                         "CAP_PERFMON, or CAP_SYS_ADMIN before Linux 5.8; see "
                         "jobwatt-agent-profiling.conf");
    sysroot_read_text(&sysroot_own, level, sizeof level, "/proc/sys/kernel/perf_event_paranoid");
    return error_set(err, -EACCES,
                     "perf_event_open is refused; kernel.perf_event_paranoid is %s and must be 2 "
                     "or less, and a container or a service must let that call through",
                     level[0] ? level : "unknown");
}

int events_probe(struct event_set *set, struct error *err)
{
    const struct event_target self = {0, -1, true};
    struct event_row row;
    memset(row.fds, -1, sizeof row.fds);
    *set = (struct event_set){0};
    int rc = open_event(set, self, PROF_TASK_NS, &row);
    if ((set->user_only = is_refusal(rc)))
        rc = open_event(set, self, PROF_TASK_NS, &row);
    if (rc < 0)
        return explain(rc, false, err);
    row.fds[PROF_TASK_NS] = rc;
    for (int kind = 0; kind < PROF_EVENTS; kind++) {
        /* These happen in the kernel, and would be counted as 0. */
        bool is_hidden = set->user_only && (kind == PROF_SWITCHES || kind == PROF_MIGRATIONS);
        if (row.fds[kind] < 0 && !is_hidden)
            row.fds[kind] = open_event(set, self, kind, &row);
        set->kinds |= row.fds[kind] >= 0 ? BIT(kind) : 0;
    }
    close_row(&row);
    return 0;
}

/* Half of the descriptors are left to the meters, the cgroups and the sockets. */
int events_make_room(struct event_set *set, size_t targets, struct error *err)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    size_t room = limit.rlim_cur / 2 > open_count ? limit.rlim_cur / 2 - open_count : 0;
    if (targets * (size_t)__builtin_popcount(set->kinds) <= room)
        return 0;
    size_t least = targets * (size_t)__builtin_popcount(set->kinds & ~DETAILS);
    if (least > room)
        return error_set(err, -EMFILE,
                         "its counters need %zu descriptors, and %zu are left for them; raise the "
                         "hard limit on open files",
                         least, room);
    set->kinds &= ~DETAILS;
    set->narrowed = true;
    return 0;
}

int events_add(struct event_set *set, struct event_target target, struct error *err)
{
    struct event_row *row = ARRAY_ADD(set->rows, set->row_count);
    if (!row)
        return error_no_memory(err);
    memset(row->fds, -1, sizeof row->fds);
    for (int kind = 0; kind < PROF_EVENTS; kind++) {
        if (set->kinds & BIT(kind) && (row->fds[kind] = open_event(set, target, kind, row)) < 0) {
            close_row(row);
            set->row_count--;
            return explain(row->fds[kind], target.cpu >= 0, err);
        }
    }
    return 0;
}

void events_read(struct event_set *set, double counts[PROF_EVENTS])
{
    double enabled_ns[PROF_EVENTS] = {0}, waiting_ns[PROF_EVENTS] = {0};
    uint32_t known = set->kinds;
    for (size_t i = 0; i < set->row_count * PROF_EVENTS; i++) {
        struct event_row *row = &set->rows[i / PROF_EVENTS];
        struct event_reading now;
        size_t kind = i % PROF_EVENTS;
        if (!(known & BIT(kind)))
            continue;
        if (read(row->fds[kind], &now, sizeof now) != sizeof now) {
            known &= ~BIT(kind);
            continue;
        }
        set->totals[kind] += event_gain(&row->last[kind], now);
        enabled_ns[kind] += (double)now.enabled_ns;
        waiting_ns[kind] += (double)now.enabled_ns - (double)row->last[kind].enabled_ns;
    }
    for (int kind = 0; kind < PROF_EVENTS; kind++)
        counts[kind] = known & BIT(kind) && waiting_ns[kind] <= MOST_WAITING * enabled_ns[kind]
                           ? set->totals[kind]
                           : NAN;
}

void events_close(struct event_set *set)
{
    while (set->row_count)
        close_row(&set->rows[--set->row_count]);
    free(set->rows);
    set->rows = NULL;
}

void events_caveat(const struct event_set *set, const struct sysroot *root, char *text, size_t size)
{
    bool is_hybrid = sysroot_access(root, F_OK, "/sys/devices/cpu_atom") == 0;
    const char *hardware = !(set->kinds >> PROF_CYCLES)
                               ? "there are no hardware counters here, as in most virtual machines"
                           : is_hybrid
                               ? "time on efficiency cores is estimated at the other cores' rates"
                           : set->narrowed ? "the caches' details are left out, for want of "
                                             "descriptors"
                                           : "";
    snprintf(text, size, "%s%s%s", hardware, hardware[0] && set->user_only ? "; " : "",
             set->user_only ? "kernel.perf_event_paranoid is above 1, so work in the kernel is not "
                              "counted, and context switches are known only for a whole run"
                            : "");
}
