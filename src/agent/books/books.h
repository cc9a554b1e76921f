/*
 * The node's accounts. They take readings, cgroups and the scheduler's notices, and give messages
 * and a state to carry on from. The caller brings the clock, and makes one call at a time.
 */
#pragma once

#include <stdio.h>

#include "agent/books/job.h"
#include "analysis/attribution/other.h"
#include "analysis/attribution/rest.h"
#include "analysis/wall/model.h"
#include "base/clock.h"

/* So long an ended job or step can still be asked about. */
#define LINGER_NS (120 * NS_PER_S)
/* Finer traces of power tell secrets of other processes. */
#define SHOWN_PERIOD_NS (100 * NS_PER_MS)

/* What it points to outlives the books. */
struct books_settings {
    const struct sysroot *root;
    struct host_info host;
    unsigned threads_per_core;
    char cluster[LEDGER_ID_BYTES];
    char boot_id[96];
    struct text_list patterns;
    const char *gres_path;   /* may be NULL */
    bool gres_path_is_given; /* else the one beside the slurm.conf that a Prolog names is better */
    int64_t period_ns, push_period_ns;
    double socket_idle_w; /* NAN: learn it */
    bool use_model;
    bool exclusive; /* every job holds the whole node */
    enum gpu_cover gpu_cover;
    const struct wall_model *wall_model; /* may be NULL */
    struct profiler_policy profiling;
};

/* A job's start or end, from the scheduler. */
struct notice {
    struct notice *next;
    bool starts;
    int64_t time_ns;
    bool is_late; /* it was kept while the agent was away; else it waits for the next reading */
    char id[LEDGER_ID_BYTES];
    char variables[];
};

enum node_trail {
    NODE_POWER,
    NODE_GPU_POWER,
    NODE_JOBS_POWER,
    NODE_IDLE_POWER,
    NODE_SYSTEM_POWER,
    NODE_UTIL,
    NODE_MEMORY,
    NODE_TRAILS
};

/* What has been learned of the node, and outlasts a restart. */
struct lore {
    struct rest_learner sockets[MAX_SOCKETS], dram;
    uint64_t socket_count; /* that the learners are for */
    struct other_finder other;
    int64_t system_debt_ns; /* by which the jobs' CPU time has run ahead of the node's */
    bool has_epilog;
    char gres_path[LINK_VALUE_BYTES]; /* beside the slurm.conf that a Prolog named */
};

struct books {
    const struct books_settings *settings;
    struct hardware hardware;
    struct cgroup_tree tree;
    struct cgroup_mark *marks;
    struct gres gres;
    struct job *jobs; /* oldest first */
    struct notice *notices;
    struct lore lore;
    bool has_used_model;

    int64_t settled_ns, settled_unix_ns; /* the end of the last interval */
    bool has_settled;
    bool was_down; /* the node has been rebooted in this interval */
    int64_t shown_ns;
    struct ledger_books total, now; /* since the state was made; in the last interval */
    uint64_t *core_uj;              /* by number, divided from the sockets' */
    size_t core_uj_count;
    struct trail trails[NODE_TRAILS];

    char cluster[LEDGER_ID_BYTES];
    uint64_t epoch, sequence;
    uint64_t floor_s;   /* no earlier quarter may be opened in this epoch */
    bool epoch_is_over; /* with the next message */
    struct ledger_books *quarters;
    size_t quarter_count;
    bool has_news; /* a job has started or ended since the last message */

    uint64_t *scratch;
    struct job **present;
    size_t scratch_count;
};

/* NULL without memory. */
struct books *books_create(const struct books_settings *settings, int64_t unix_ns);
void books_destroy(struct books *books);

/* The books copy the variables. -EINVAL if those name no job. */
int books_notice(struct books *books, const struct link_packet *variables, bool starts,
                 int64_t time_ns, bool is_late);

/* A tick is both, with one time: one right after the meters' readings, one after any later. */
void books_observe(struct books *books, int64_t time_ns);
void books_settle(struct books *books, int64_t time_ns, int64_t unix_ns);

/* Whether a job with no Prolog, found in the last seconds, has yet to show whose it is. */
bool books_await_answer(const struct books *books);

/* The latest job with that id, or NULL. */
struct job *books_find(const struct books *books, const char *id);

/* The job whose cgroup holds the process, or NULL. */
struct job *books_find_process(const struct books *books, pid_t pid);

/*
 * Writes the next message, and forgets what it finishes. *is_interim tells whether the next will
 * repeat all its totals. Only when this returns 0 have the books changed.
 */
int books_write_message(struct books *books, FILE *out, bool *is_interim);

/* The text is the caller's; NULL without memory. */
char *books_save(const struct books *books);

/* Before any source is added. After a failure the books are as new. */
int books_load(struct books *books, const char *text, int64_t now_ns, int64_t unix_ns,
               struct error *err);
