/* The rows of jobs, of their parts on each node, and of what was told of them. */
#pragma once

#include "server/store/internal.h"
#include "server/store/jobs/jobs.h"

#define JOB_FIELDS                                                                           \
    "cluster, id, alias, username, groupname, account, queue, qos, name, state, exit_code, " \
    "node_list, folder, restart, uid, gid, submit_ms, start_ms, end_ms, elapsed_ms, nodes, " \
    "cpus, mem_bytes, gpus, billing, origin, verified, partial, reporting, running, last_ms"
#define JOB_SELECT "SELECT " JOB_FIELDS ", figures, key FROM jobs "
#define JOB_SELECTED 33 /* columns */
#define LONGEST_JOB_CURSOR "jobs/longest_ms"

void job_from_row(struct store *store, struct rows *rows, struct job *job);
/* The queries of job_load and part_load, for db_keep. */
struct rows *job_ask(struct store *store, int64_t key);
struct rows *part_ask(struct store *store, int64_t node, const char *id, int64_t start_ms);
#define PART_JOB_COLUMN 0

bool job_load(struct store *store, int64_t key, struct job *job);
/* The attempts with this id in any cluster, uploads aside. The caller frees *jobs. */
size_t job_load_namesakes(struct store *store, const char *id, struct job **jobs);
/* Gives a new job its key. */
void job_save(struct store *store, struct job *job);
/* Only the figures and last_ms, which leaves the indexes alone. */
void job_save_figures(struct store *store, const struct job *job);
void job_delete(struct store *store, int64_t key);

/* Takes over the facts that `from` knows. */
void job_facts_update(struct job_facts *facts, const struct job_facts *from);

void job_load_told(struct store *store, int64_t key, struct items *items);
void job_save_told(struct store *store, int64_t key, const struct items *items);

struct part {
    int64_t key, job, node;
    char id[STORE_NAME_BYTES];
    int64_t start_ms, end_ms, last_ms, epoch, sequence;
    int64_t restart, uid, cpus, mem_bytes, gpus, verified, partial;
    char cluster[STORE_NAME_BYTES], user[STORE_NAME_BYTES], account[STORE_NAME_BYTES];
    char partition[STORE_NAME_BYTES], name[LEDGER_NAME_BYTES];
};

bool part_load(struct store *store, int64_t node, const char *id, int64_t start_ms,
               struct part *part);
/* By node, then by start. The caller frees *parts. */
size_t part_load_all(struct store *store, int64_t job, struct part **parts);
void part_save(struct store *store, struct part *part);
