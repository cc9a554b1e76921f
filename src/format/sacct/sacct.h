/* What Slurm's sacct prints with --parsable2, --parsable or --json. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define SACCT_UNKNOWN INT64_C(-1) /* any number; an unknown text is empty */

/* What a job or a step had and used. */
struct sacct_use {
    int64_t start_s, end_s, elapsed_s;
    int64_t nodes, cpus, gpus, tasks, mem_bytes; /* allocated, on all nodes together */
    int64_t energy_j, cpu_ms, read_bytes, write_bytes;
    int64_t mem_peak_bytes;     /* on one node */
    int64_t gpu_mem_peak_bytes; /* on one GPU */
};

struct sacct_step {
    char id[24]; /* 0, batch, extern */
    char name[96], state[32];
    struct sacct_use use;
    int64_t task_gpu_mem_bytes; /* the highest of one task, on all its GPUs together */
};

/* One attempt. Its use takes in that of its steps. */
struct sacct_job {
    uint32_t line;
    char id[64];    /* the raw one, if it is known: 26 */
    char alias[64]; /* if it differs: 18_0, 12+1 */
    char cluster[64], user[64], group[64], account[64], partition[64], qos[64];
    char name[256], state[32], exit_code[16], node_list[4096], folder[1024];
    int64_t restart, uid, gid, submit_s, billing;
    struct sacct_use use;
    bool energy_in_doubt; /* its steps overlap on several nodes, or cover only the first */
    struct sacct_step *steps;
    size_t step_count;
};

struct sacct_visitor {
    /* A failure ends the reading. The job is gone after the call. */
    int (*job)(void *self, const struct sacct_job *job, struct error *err);
    /* A row or a value was left out. */
    void (*problem)(void *self, uint32_t line, const char *text);
    /* Of the input as a whole. May be NULL. */
    void (*remark)(void *self, const char *text);
    void *self;
};

/* Either may be NULL. */
struct sacct_options {
    const char *columns; /* as for sacct's --format, for text with no header */
    const char *delimiter;
};

/* Lines end in "\n". Times with no offset are local. -EBADMSG if it is not sacct's output. */
int sacct_read(const char *text, const struct sacct_options *options,
               const struct sacct_visitor *visitor, struct error *err);
