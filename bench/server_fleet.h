/*
 * Simulated nodes. Each has four GPUs with a job on each; the first job spans four nodes. Jobs last
 * 40 minutes to 8 hours, 2 on average. All follows from the node and the time, so nothing is kept.
 */
#pragma once

#include "ledger/message.h"

#define FLEET_CLUSTER "load"
#define FLEET_MOST_NODES 25000
#define FLEET_SLOTS 4
#define FLEET_NICS 2
#define FLEET_STEPS 3
#define FLEET_JOB_CURVES 7
#define FLEET_NODE_CURVES (7 + 2 * FLEET_NICS)
#define TICK_S 5 /* times here are in ticks since 1970 */
#define PUSH_TICKS 6
#define HOUR_TICKS 720
#define NODES_PER_USER 10
#define USERS_PER_ACCOUNT 10

struct fleet {
    int nodes;
    int64_t start_tick;
    char cluster[LEDGER_ID_BYTES];
};

/* A message, and room for all that it points to. */
struct fleet_message {
    struct ledger_message message;
    uint64_t meter_uj, jobs_uj; /* what it adds to the one before */
    struct ledger_books books[2];
    struct ledger_nic nics[2][FLEET_NICS];
    struct ledger_series curves[FLEET_NODE_CURVES];
    uint64_t values[FLEET_NODE_CURVES][PUSH_TICKS];
    struct ledger_job jobs[FLEET_SLOTS];
    struct fleet_job {
        struct ledger_job_quarter quarters[2];
        struct ledger_gpu gpus[2];
        struct ledger_step steps[2][FLEET_STEPS];
        struct ledger_series curves[FLEET_JOB_CURVES];
        uint64_t values[FLEET_JOB_CURVES][PUSH_TICKS];
    } room[FLEET_SLOTS];
};

/* When the node sends next: at its push, or when a job starts or ends. */
int64_t fleet_next_tick(const struct fleet *fleet, int node, int64_t sent_tick);

/* The message that follows the one of sent_tick. */
void fleet_write(const struct fleet *fleet, int node, int64_t sent_tick, struct fleet_message *out);

/* The id of the job that the node's last slot has, or had last. */
uint64_t fleet_job_id(const struct fleet *fleet, int node, int64_t tick);

void fleet_name_user(uint64_t user, char name[LEDGER_ID_BYTES], char account[LEDGER_ID_BYTES]);

/* The nodes in an order that the seed decides. The caller frees it. */
int *fleet_shuffle(const struct fleet *fleet, uint64_t seed);

uint64_t mix(uint64_t a, uint64_t b);
