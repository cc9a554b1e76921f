/* The parts of the server's benchmark. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "server_fleet.h"
#include "server_rig.h"

/* Stored jobs, as Slurm tells them: days that are alike, up to end_s. A project has 60,000 in 90.
 */
#define PROJECT "abc"
#define HISTORY_DAYS 360

struct history {
    int64_t end_s;
    int days, jobs_a_day;
};

/* Puts the first days through the store. The others can be made much sooner, as copies of one. */
void history_store(const char *folder, const struct history *history, int days);
void history_copy(const char *folder, const struct history *history);

/* Gives up unless copying makes the same rows as the store does. */
void history_check(const struct history *history);

/* Median CPU times for the project's 90 days: by user, and in total. */
struct summary_times {
    double by_user_ms, total_ms;
};

struct summary_times summary_by_scan(const struct history *history);
struct summary_times summary_by_server(const struct history *history, const struct server *server);

/* The CPU time for a message's rows as bare upserts, after the first push of each node. */
struct bare_cost {
    double us, rows;
};

struct bare_cost bare_upserts(const struct fleet *fleet, int pushes, bool with_curves);

/* For a node and day. */
struct growth {
    double curves_kb, thinned_kb, unfolded_kb, folded_kb, rest_kb, upkeep_us;
    double job_sample_bytes;
};

struct growth measure_growth(const struct fleet *fleet);

/* People at the dashboards, who ask ten questions a second until they are stopped. */
enum question {
    ASK_MY_JOBS,
    ASK_RUNNING,
    ASK_JOB,
    ASK_CURVES,
    ASK_PROJECT,
    ASK_CLUSTER,
    ASK_COUNT
};

extern const char *const question_names[ASK_COUNT];

struct people {
    const struct server *server;
    const struct fleet *fleet;
    pthread_t thread;
    atomic_bool stopping;
    struct timings each[ASK_COUNT], all;
};

void people_start(struct people *people, const struct server *server, const struct fleet *fleet);
void people_stop(struct people *people);
void people_clear(struct people *people);

/* A real agent with two jobs, one of them short. Seconds until the server shows their figures. */
struct witness {
    const struct bench *bench;
    const struct server *server;
    pthread_t thread;
    double first_s, final_s, short_s;
};

void witness_start(struct witness *witness, const struct bench *bench, const struct server *server);
void witness_wait(struct witness *witness);
