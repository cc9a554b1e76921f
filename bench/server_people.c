/* Those who look on while the load runs: people at the dashboards, and one real agent. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "server/store/store.h"
#include "server_parts.h"

#define QUESTION_NS (100 * NS_PER_MS)
#define LOOK_US 20000
#define PATIENCE_S 45
#define SHORT_JOB_US 300000
#define SCOPE "witness/fs/cgroup/system.slice/slurmstepd.scope"

const char *const question_names[ASK_COUNT] = {
    "a user's latest 100 jobs",     "100 running jobs",           "a job", "a job's curves",
    "a project's 90 days, by user", "the cluster's week, by hour"};

static json_object *ask(const struct people *people, enum question question, uint64_t seed)
{
    const struct server *server = people->server;
    char user[LEDGER_ID_BYTES], account[LEDGER_ID_BYTES];
    int node = (int)(seed % (uint64_t)people->fleet->nodes);
    uint64_t id = fleet_job_id(people->fleet, node, people->fleet->start_tick + 1);
    fleet_name_user((uint64_t)node / NODES_PER_USER, user, account);
    switch (question) {
    case ASK_MY_JOBS:
        return server_get(server, "jobs?user=%s", user);
    case ASK_RUNNING:
        return server_get(server, "jobs?running=true");
    case ASK_JOB:
        return server_get(server, "jobs/%" PRIu64, id);
    case ASK_CURVES:
        return server_get(server, "jobs/%" PRIu64 "/curves", id);
    case ASK_PROJECT:
        return server_get(server, "usage?account=" PROJECT "&group=user");
    default:
        return server_get(server, "usage?group=partition,hour&from=%" PRId64,
                          (int64_t)time(NULL) - 7 * DAY_S);
    }
}

/* A question that is held up by the one before counts from when it was due. */
static void *keep_asking(void *self)
{
    struct people *people = self;
    int64_t due_ns = clock_monotonic_ns();
    for (uint64_t i = 0; !people->stopping; i++, due_ns += QUESTION_NS) {
        struct timespec due = clock_timespec(due_ns);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        json_object *answer = ask(people, i % ASK_COUNT, mix(i, 7));
        timings_add(&people->each[i % ASK_COUNT], due_ns);
        timings_add(&people->all, due_ns);
        json_object_put(answer);
    }
    return NULL;
}

void people_start(struct people *people, const struct server *server, const struct fleet *fleet)
{
    *people = (struct people){server, fleet};
    if (pthread_create(&people->thread, NULL, keep_asking, people) != 0)
        give_up("cannot start a thread");
}

void people_stop(struct people *people)
{
    people->stopping = true;
    pthread_join(people->thread, NULL);
}

void people_clear(struct people *people)
{
    for (int i = 0; i < ASK_COUNT; i++)
        free(people->each[i].ms);
    free(people->all.ms);
}

/* Returns when the hook was called. */
static int64_t hook(const char *agent, const char *verb, const char *id)
{
    int64_t called_ns = clock_monotonic_ns();
    run_program((const char *[]){"env", id, "SLURM_JOB_UID=1001", "SLURM_JOB_USER=u1001", agent,
                                 verb, "--socket", "witness.sock", NULL});
    return called_ns;
}

static double wait_for_figures(const struct server *server, int id, bool ended, int64_t since_ns)
{
    for (double waited_s = 0; waited_s < PATIENCE_S; usleep(LOOK_US)) {
        json_object *job = server_get(server, "jobs/%d?cluster=witness", id);
        bool is_there = json_object_get_double(json_at(job, "energy_j.total")) > 0 &&
                        (!ended || json_at(job, "end"));
        json_object_put(job);
        waited_s = clock_seconds(clock_monotonic_ns() - since_ns);
        if (is_there)
            return waited_s;
    }
    return PATIENCE_S;
}

static void *watch(void *self)
{
    struct witness *witness = self;
    char agent[PATH_MAX + 8], token[PATH_MAX];
    snprintf(agent, sizeof agent, "%s-agent", witness->bench->jobwatt);
    snprintf(token, sizeof token, "%s/agent.token", witness->server->folder);
    run_program((const char *[]){"mkdir", "-p", SCOPE, NULL});
    pid_t pid = start_daemon(
        (const char *[]){agent, "--sysfs", "witness", "--state", "witness/state", "--socket",
                         "witness.sock", "--listen", "127.0.0.1:0", "--cluster", "witness",
                         "--server", witness->server->url, "--token-file", token, NULL});
    for (int i = 0; i < PATIENCE_S * 1000000 / LOOK_US && access("witness.sock", F_OK) != 0; i++)
        usleep(LOOK_US);
    sleep(1);
    witness->first_s =
        wait_for_figures(witness->server, 1, false, hook(agent, "job-start", "SLURM_JOB_ID=1"));
    witness->final_s =
        wait_for_figures(witness->server, 1, true, hook(agent, "job-end", "SLURM_JOB_ID=1"));
    hook(agent, "job-start", "SLURM_JOB_ID=2");
    usleep(SHORT_JOB_US);
    witness->short_s =
        wait_for_figures(witness->server, 2, true, hook(agent, "job-end", "SLURM_JOB_ID=2"));
    stop_daemon(pid);
    return NULL;
}

void witness_start(struct witness *witness, const struct bench *bench, const struct server *server)
{
    *witness = (struct witness){bench, server};
    if (pthread_create(&witness->thread, NULL, watch, witness) != 0)
        give_up("cannot start a thread");
}

void witness_wait(struct witness *witness)
{
    pthread_join(witness->thread, NULL);
}
