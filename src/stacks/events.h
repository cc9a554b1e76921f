/* The kernel's side: clocks that sample, and a buffer for each CPU, which they all share. */
#pragma once

#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define EVENTS_MOST_CPUS 4096
/* So much of a stack is copied with each sample. */
#define EVENTS_STACK_BYTES 32768

struct ring {
    int fd;
    struct perf_event_mmap_page *page; /* NULL until something is followed on its CPU */
    size_t bytes;
    uint64_t next_tail;
};

struct events {
    uint64_t period_us;
    bool sees_kernel;
    cpu_set_t cpus[EVENTS_MOST_CPUS / CPU_SETSIZE]; /* on which the job may run */
    struct ring rings[EVENTS_MOST_CPUS];
    int ring_end;
    struct pollfd *waits; /* the first is the caller's, and the rest are the rings' */
    size_t wait_count;
    struct pollfd *clocks;
    size_t clock_count;
    uint64_t ended_ns; /* counted by clocks that are closed */
    struct pending *pending;
    size_t pending_room;
};

/* The CPUs are a list as the kernel writes them, or NULL for those of our own cpuset. */
int events_init(struct events *events, uint64_t period_us, const char *cpus, int own_fd);

/* Takes in the threads and processes that it starts from now on. -ESRCH if it has gone. */
int events_follow_thread(struct events *events, pid_t thread, struct error *err);

/* Takes in the groups below it. */
int events_follow_cgroup(struct events *events, int folder_fd, struct error *err);

/* Of all that was followed, sampled or not. */
uint64_t events_cpu_us(struct events *events);

/* Gives the records up to a time that has passed, in order of time. */
typedef void record_fn(void *self, const struct perf_event_header *record, int64_t time_ns);
void events_drain(struct events *events, int64_t until_ns, record_fn *visit, void *self);
