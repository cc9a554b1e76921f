/* A source describes its channels once, then fills an array that its caller owns. */
#pragma once

#include "base/sysroot.h"
#include "channel/catalog.h"
#include "channel/profiler.h"
#include "source/job.h"

/* Slurm numbers its batch, extern and interactive steps from here up. */
#define SLURM_FIRST_SPECIAL_STEP 0xfffffff0U

struct command_counters;

struct source_context {
    struct sysroot root;
    char *const *environment; /* the job's, as in environ */
    const char *agent_socket; /* NULL: ask no agent */
    struct job_processes job;
    bool part_of_node;     /* a scheduler gave the job only some of the node's CPUs */
    bool skips_details;    /* the agent books no DEVICE_DETAIL, and of a NIC only its traffic */
    unsigned ignored_nics; /* 1 << family for each family of NICs whose source is left out */
    unsigned profilers;    /* the set to run */
    unsigned refused_profilers;        /* asked for, and forbidden */
    const char *dcgm_url;              /* NULL: ask no dcgm-exporter */
    struct command_counters *counters; /* NULL unless a command's CPUs are profiled */
    /* Optional, for the agent: whether to profile that GPU now. On that source's thread. */
    bool (*wants_gpu)(void *self, const char *name);
    void *wants_self;
};

/* A source's functions are never called at the same time, though not always on one thread. */
struct source_ops {
    const char *name;
    const char *summary;
    const char *fallback_for;  /* an earlier source that makes this one needless */
    unsigned unseen_if_silent; /* as catalog.unseen, for when opening it hangs */
    bool own_thread;           /* it talks to firmware or a vendor library, which may be slow */
    int64_t min_period_ns;     /* reading it more often would tell nothing new */

    /*
     * Optional, for sources with their own thread: a look that cannot block. False, with the
     * reason, if the hardware is surely absent, which saves starting the thread.
     */
    bool (*present)(const struct source_context *context, struct error *err);
    /*
     * Adds devices, channels and warnings to the catalog. The context outlives the source.
     * -ENODEV: no such hardware. -EACCES: present but unreadable. Others: present but broken.
     * On failure nothing stays open, err has the reason, and catalog->remedy and ->unseen are kept.
     */
    int (*open)(const struct source_context *context, struct catalog *catalog, void **state,
                struct error *err);
    /* Writes one reading per channel; all come in as invalid. */
    void (*read)(void *state, struct reading *out);
    /* Optional: called between readings, to catch short peaks. */
    void (*poll)(void *state);
    void (*close)(void *state);
};

/* Every source, in the order of reading; ends with NULL. */
extern const struct source_ops *const source_list[];

extern const struct source_ops source_rapl, source_perf, source_cray_pm, source_hwmon, source_nvml,
    source_amdgpu, source_intel_gpu, source_cpu, source_cpufreq, source_memory, source_disk,
    source_process, source_cxi, source_infiniband, source_ethernet, source_agent;

/* The job's value of a variable, or NULL. */
const char *source_getenv(const struct source_context *context, const char *name);

/* The scheduler's id for the job, or NULL. */
const char *source_job_id(const struct source_context *context);
