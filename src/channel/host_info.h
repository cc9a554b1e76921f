/* What is known of a node, and of the job's place on it, before anything is sampled. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct host_info {
    char name[256];
    char cpu_model[96];
    unsigned cpu_count;    /* logical CPUs */
    unsigned socket_count; /* 0 if unknown */
    double cpu_rated_w;    /* all of them together */
    char cpu_rated_origin[32];

    char scheduler[16];           /* empty outside one */
    unsigned allocated_cpus;      /* 0 if unknown */
    uint64_t allocated_mem_bytes; /* 0 if unknown */
    bool shares_gpus;             /* by shards or MPS */
};

static inline bool host_info_part_of_node(const struct host_info *host)
{
    return host->allocated_cpus && host->allocated_cpus < host->cpu_count;
}
