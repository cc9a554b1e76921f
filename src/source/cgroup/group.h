/* One control group's counters, in either version, from files that stay open. */
#pragma once

#include "base/sysroot.h"
#include "channel/delta.h"

#define CGROUP_PATH_BYTES 320

/* Version 2 has one hierarchy, and version 1 one for each controller. */
enum hierarchy {
    HIERARCHY_V2,
    HIERARCHY_CPUACCT,
    HIERARCHY_MEMORY,
    HIERARCHY_CPUSET,
    HIERARCHY_FREEZER,
    HIERARCHY_BLKIO,
    HIERARCHY_COUNT
};

struct cgroup_mounts {
    const struct sysroot *root;
    const char
        *folders[HIERARCHY_COUNT]; /* below /sys/fs/cgroup, with a final "/"; NULL if absent */
};

void cgroup_find_mounts(struct cgroup_mounts *mounts);

enum cgroup_counter {
    CGROUP_CPU_NS,
    CGROUP_READ_BYTES,
    CGROUP_WRITE_BYTES,
    CGROUP_CPU_WAIT_NS,
    CGROUP_MEMORY_WAIT_NS,
    CGROUP_IO_WAIT_NS,
    CGROUP_COUNTERS
};

/* How many of its files are read. */
enum cgroup_depth {
    CGROUP_TIME = 1,
    CGROUP_STEP = 3,
    CGROUP_JOB = 9
};

struct cgroup {
    struct reading gain[CGROUP_COUNTERS]; /* since the reading before */
    struct reading mem_bytes, peak_bytes, anon_bytes, cache_bytes, shared_bytes;
    struct reading user_ns, system_ns; /* since it was made; they add up only roughly */
    struct counter counters[CGROUP_COUNTERS];
    int fds[CGROUP_JOB];
    enum cgroup_depth depth;
    bool v1;
    bool gone;        /* since the reading before */
    bool preexisting; /* its first reading is where counting starts */
    bool resumed;     /* from an earlier process's mark */
    bool listed;
    enum hierarchy home;
    uint64_t inode;          /* there; another one is a new group with the old name */
    int64_t created_unix_ns; /* at the latest */
    int64_t found_ns;
    char *path; /* within the hierarchy, with no "/" in front */
};

/* The path is copied. Clear the group even after a failure. */
int cgroup_init(struct cgroup *group, const char *path, enum hierarchy home,
                enum cgroup_depth depth);
void cgroup_clear(struct cgroup *group);

/* Opens the files that are not open yet. Some appear after the folder, and some never. */
void cgroup_open(struct cgroup *group, const struct cgroup_mounts *mounts);
void cgroup_read(struct cgroup *group, int64_t time_ns);

struct cgroup_limits {
    char cpus[2048];    /* as the kernel lists them; empty if unknown */
    bool cpus_assigned; /* set for this group, not inherited */
    struct reading mem_bytes;
    bool empty; /* the kernel says that it holds no process */
};

void cgroup_read_limits(const struct cgroup *group, const struct cgroup_mounts *mounts,
                        struct cgroup_limits *limits);

/* Whether the text of /proc/PID/cgroup names this group, or one below it. */
bool cgroup_holds(const struct cgroup *group, const char *membership);
