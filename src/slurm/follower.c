#include "slurm/follower.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/spawn.h"
#include "base/thread.h"
#include "slurm/job_file.h"
#include "slurm/say.h"
#include "source/agent_notes.h"

#define PERIOD_NS (5 * NS_PER_S)
#define EARLY_PERIOD_NS NS_PER_S
#define FRESH_NS (50 * NS_PER_MS)
#define LOOK_PATIENCE_NS (250 * NS_PER_MS)
/* Slurm looks at each task's end, so a slow agent would hold up a step once for each of them. */
#define TIME_PER_WAIT 10
#define AGENT_PATIENCE_MS 1000
#define PROBE_PATIENCE_MS 250
/* A GPU's driver may take seconds to start. */
#define STAND_IN_PATIENCE_MS 10000
#define EXIT_PATIENCE_MS 50
/* So long an agent may be restarting, or slow, before every step starts a stand-in. */
#define GRACE_NS (3 * NS_PER_S)
#define RESPAWN_NS (30 * NS_PER_S)

enum remark {
    SAID_SPAWN = 1,
    SAID_FAILURE = 2,
    SAID_MODEL = 4,
    SAID_BLIND = 8
};

/* With the lock. Slurm may have closed its log once the step has ended. */
#define SAY_ONCE(follower, remark, ...)                              \
    do {                                                             \
        if (!(follower)->ended_ns && !((follower)->said & (remark))) \
            say(__VA_ARGS__);                                        \
        (follower)->said |= (remark);                                \
    } while (0)

static void make_request(const struct follower *follower, const char *verb, uint64_t time_ms,
                         bool fresh, struct link_packet *request)
{
    link_begin(request, follower->job_id ? verb : "node");
    link_add_number(request, "time_ms", time_ms);
    link_add_number(request, "fresh", fresh);
    link_add_lines(request, &follower->keys);
}

static void take(struct follower *follower, enum teller teller, const struct link_packet *answer)
{
    struct account *account = &follower->account;
    const struct settings *settings = follower->settings;
    if (follower->ended_ns)
        return;
    account_take(account, teller, answer);
    if (account->modelled & settings->components && !follower->job_id)
        SAY_ONCE(follower, SAID_MODEL, "some of this node's energy is modelled, not measured; %s",
                 settings->modelled ? "Slurm's figures include it"
                                    : "Slurm's figures leave it out, unless modelled=yes is set");
    if (account->is_blind)
        SAY_ONCE(follower, SAID_BLIND, "job %u holds GPUs whose energy cannot be read",
                 follower->job_id);
}

/* These three are called with the lock, and let go of it while they wait. */
static int ask_agent(struct follower *follower, bool fresh, struct error *err)
{
    struct link_packet request, answer;
    int patience_ms = follower->stand_in_fd < 0 ? AGENT_PATIENCE_MS : PROBE_PATIENCE_MS;
    make_request(follower, follower->served_ns ? "step" : "step-start", follower->began_ms, fresh,
                 &request);
    pthread_mutex_unlock(&follower->mutex);
    int rc = link_ask(follower->settings->socket, &request, &answer, patience_ms, err);
    pthread_mutex_lock(&follower->mutex);
    if (rc == 0)
        take(follower, TELLER_AGENT, &answer);
    follower->agent_knows |= rc == 0;
    return rc;
}

static int ask_stand_in(struct follower *follower)
{
    struct link_packet request, answer;
    struct error err;
    make_request(follower, "step", follower->began_ms, true, &request);
    pthread_mutex_unlock(&follower->mutex);
    int rc = link_exchange(follower->stand_in_fd, &request, &answer, STAND_IN_PATIENCE_MS, &err);
    pthread_mutex_lock(&follower->mutex);
    if (rc == 0)
        take(follower, TELLER_STAND_IN, &answer);
    else
        SAY_ONCE(follower, SAID_FAILURE, "%s stand-in gives no readings: %s",
                 follower->settings->agent, err.text);
    return rc;
}

static int spawn_stand_in(struct follower *follower)
{
    const char *argv[] = {follower->settings->agent, "stand-in", NULL};
    int ends[2];
    pid_t pid;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    follower->stand_in_fd = ends[0];
    pthread_mutex_unlock(&follower->mutex);
    int rc = spawn_program(&(struct spawn){argv,
                                           {ends[1], SPAWN_NO_STREAM, SPAWN_NO_STREAM},
                                           follower->environment,
                                           .apart = true},
                           &pid);
    close(ends[1]);
    /* It forks and exits at once. slurmstepd may reap it first, which does no harm. */
    while (rc == 0 && waitpid(pid, NULL, 0) < 0 && errno == EINTR) {
    }
    pthread_mutex_lock(&follower->mutex);
    return rc;
}

static void drop_stand_in(struct follower *follower)
{
    if (follower->stand_in_fd >= 0)
        close(follower->stand_in_fd);
    follower->stand_in_fd = -1;
}

static bool stand_in(struct follower *follower, int failure, const struct error *cause)
{
    int64_t now_ns = clock_monotonic_ns();
    bool may_come = follower->agent_knows || (failure != -ENOENT && failure != -ECONNREFUSED);
    if (follower->ended_ns || (may_come && now_ns - follower->silent_ns < GRACE_NS) ||
        (follower->spawned_ns && now_ns - follower->spawned_ns < RESPAWN_NS))
        return false;
    follower->spawned_ns = now_ns;
    SAY_ONCE(follower, SAID_SPAWN, "%s; reading the sources directly%s", cause->text,
             follower->job_id ? ", so CPU energy is the whole node's, as is DRAM's" : "");
    int rc = spawn_stand_in(follower);
    if (rc < 0)
        SAY_ONCE(follower, SAID_FAILURE, "cannot run %s: %s; agent= in plugstack.conf names it",
                 follower->settings->agent, strerror(-rc));
    if (rc < 0 || (rc = ask_stand_in(follower)) < 0)
        drop_stand_in(follower);
    return rc == 0;
}

static void finish_round(struct follower *follower, int64_t began_ns, bool is_prompt)
{
    follower->is_prompt = is_prompt;
    follower->served_ns = began_ns;
    wakeup_all(&follower->progress);
}

static void make_round(struct follower *follower, int64_t now_ns, bool is_due)
{
    struct error cause;
    if (follower->stand_in_fd >= 0) {
        finish_round(follower, now_ns, ask_stand_in(follower) == 0);
        if (!follower->is_prompt)
            drop_stand_in(follower);
        if (!is_due || follower->ended_ns)
            return;
    }
    bool has_stand_in = follower->stand_in_fd >= 0;
    /* The agent's own ticks do for a long step; a young one must have some time measured. */
    bool fresh = has_stand_in || follower->wanted_ns > follower->served_ns ||
                 now_ns - follower->began_ns < 4 * PERIOD_NS;
    int rc = ask_agent(follower, fresh, &cause);
    if (rc == 0) {
        if (has_stand_in && !follower->ended_ns)
            say("the agent answers again");
        drop_stand_in(follower);
        follower->silent_ns = follower->spawned_ns = 0;
        follower->said &= ~(unsigned)(SAID_SPAWN | SAID_FAILURE);
        finish_round(follower, now_ns, true);
    } else if (!has_stand_in) {
        follower->silent_ns = follower->silent_ns ? follower->silent_ns : now_ns;
        finish_round(follower, now_ns, false);
        follower->is_prompt = stand_in(follower, rc, &cause);
    }
}

/* A step that outlives its job's Epilog must not announce the job anew. */
static bool job_is_there(const struct follower *follower)
{
    struct link_packet lines;
    return !follower->job_id ||
           job_file_read(follower->settings->socket, follower->job_id, &lines) != -ENOENT;
}

static void await_job(struct follower *follower)
{
    struct link_packet lines;
    while (follower->awaits_job && !follower->ended_ns) {
        int64_t now_ns = clock_monotonic_ns();
        int64_t pause_ns = now_ns - follower->began_ns < PERIOD_NS ? FRESH_NS : PERIOD_NS;
        follower->awaits_job =
            job_file_read(follower->settings->socket, follower->job_id, &lines) < 0;
        if (follower->awaits_job)
            system_clock.wait(&system_clock, &follower->work, &follower->mutex, now_ns + pause_ns);
        else
            link_add_lines(&follower->keys, &lines);
    }
}

static void *run(void *self)
{
    struct follower *follower = self;
    pthread_mutex_lock(&follower->mutex);
    await_job(follower);
    for (int64_t due_ns = 0; !follower->ended_ns && job_is_there(follower);) {
        int64_t now_ns = clock_monotonic_ns();
        if (now_ns < due_ns && follower->wanted_ns <= follower->served_ns) {
            system_clock.wait(&system_clock, &follower->work, &follower->mutex, due_ns);
            continue;
        }
        make_round(follower, now_ns, now_ns >= due_ns);
        bool is_early = now_ns - follower->began_ns < PERIOD_NS ||
                        (follower->silent_ns && now_ns - follower->silent_ns < 2 * GRACE_NS);
        if (now_ns >= due_ns || !follower->is_prompt)
            due_ns = now_ns + (is_early ? EARLY_PERIOD_NS : PERIOD_NS);
    }
    drop_stand_in(follower);
    follower->is_prompt = false;
    pthread_mutex_unlock(&follower->mutex);
    return NULL;
}

/* Slurm's threads change the environment as they please. */
static char **copy_environment(void)
{
    struct text_list copy = {0};
    for (char **entry = environ; entry && *entry; entry++)
        text_list_add(&copy, *entry);
    char **entries = (char **)reallocarray((void *)copy.items, copy.count + 1, sizeof *entries);
    if (entries)
        entries[copy.count] = NULL;
    else
        text_list_clear(&copy);
    return entries;
}

int follower_start(struct follower *follower)
{
    if (!(follower->environment = copy_environment()))
        return -ENOMEM;
    pthread_mutex_init(&follower->mutex, NULL);
    follower->stand_in_fd = -1;
    follower->began_ns = clock_monotonic_ns();
    follower->began_ms = (uint64_t)clock_unix_ms();
    account_init(&follower->account, follower->began_ns, !follower->job_id);
    /* Signals stay with Slurm's own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int rc = thread_start(NULL, run, follower);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return rc;
}

static void await_reading(struct follower *follower, int64_t now_ns)
{
    int64_t deadline_ns = now_ns + LOOK_PATIENCE_NS;
    if (!follower->is_prompt || follower->repaid_ns - now_ns > TIME_PER_WAIT * LOOK_PATIENCE_NS)
        return;
    while (follower->is_prompt && follower->served_ns < now_ns) {
        system_clock.wait(&system_clock, &follower->progress, &follower->mutex, deadline_ns);
        follower->is_prompt &= follower->served_ns >= now_ns || clock_monotonic_ns() < deadline_ns;
    }
    follower->repaid_ns = (follower->repaid_ns > now_ns ? follower->repaid_ns : now_ns) +
                          TIME_PER_WAIT * (clock_monotonic_ns() - now_ns);
}

int64_t follower_look(struct follower *follower, bool waits, struct account *account)
{
    pthread_mutex_lock(&follower->mutex);
    int64_t now_ns = clock_monotonic_ns();
    if (!follower->ended_ns && now_ns - follower->served_ns > FRESH_NS) {
        follower->wanted_ns = now_ns;
        wakeup_all(&follower->work);
        if (waits)
            await_reading(follower, now_ns);
    }
    *account = follower->account;
    now_ns = follower->ended_ns ? follower->ended_ns : clock_monotonic_ns();
    pthread_mutex_unlock(&follower->mutex);
    return now_ns;
}

void follower_stop(struct follower *follower)
{
    struct link_packet request, answer;
    pthread_mutex_lock(&follower->mutex);
    bool is_first = !follower->ended_ns, agent_knows = follower->agent_knows;
    int fd = is_first ? fcntl(follower->stand_in_fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (is_first)
        follower->ended_ns = clock_monotonic_ns();
    bool is_silent = !follower->is_prompt || fd >= 0;
    wakeup_all(&follower->work);
    pthread_mutex_unlock(&follower->mutex);
    if (is_first && follower->job_id) {
        make_request(follower, "step-end", (uint64_t)clock_unix_ms(), true, &request);
        is_silent |= link_ask(follower->settings->socket, &request, &answer, 0, NULL) != -ETIMEDOUT;
        if (is_silent && agent_knows)
            notes_leave(follower->settings->socket, &request);
    }
    if (fd < 0)
        return;
    /* Slurm is about to remove the cgroup that it is in. */
    shutdown(fd, SHUT_WR);
    poll(&(struct pollfd){fd, 0}, 1, EXIT_PATIENCE_MS);
    close(fd);
}
