#include "cli/parallel/rank.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/parallel/message.h"
#include "cli/parallel/node.h"
#include "sampler/marks.h"
#include "source/gpu/view.h"

/* Tells a jobwatt inside the command that this launch has its run already. */
#define LAUNCH_VARIABLE "JOBWATT_LAUNCH"

/* A rank that runs one command after another may be this many runs ahead of the slowest. */
#define SOCKETS 8
#define ELECTION_ATTEMPTS 200
/* Past this the command runs unmeasured: the job comes first. */
#define SAMPLER_PATIENCE_NS (20 * NS_PER_S)

bool rank_find_launcher(struct session *session, struct launcher *launcher)
{
    const char *inside = getenv(LAUNCH_VARIABLE);
    if (!launcher_find(&session->sampling.context, launcher) ||
        (inside && strcmp(inside, launcher->key) == 0))
        return false;
    struct run_info *info = &session->info;
    if (!option_text(session->config, OPT_RUN_ID))
        TEXT_COPY(info->run_id, launcher->run_id);
    TEXT_COPY(info->launch.launcher, launcher->name);
    info->launch.rank_count = launcher->size;
    if (launcher->hosts && strlen(launcher->hosts) < sizeof info->launch.hosts)
        TEXT_COPY(info->launch.hosts, launcher->hosts);
    TEXT_COPY(session->key, launcher->key);
    session->key_repeats = launcher->key_repeats;
    return true;
}

static void name_socket(struct applicant *rank, int number)
{
    uint64_t hash = text_hash(text_hash(0, rank->launcher->key), rank->session->info.host.name);
    snprintf(rank->socket_name, sizeof rank->socket_name,
             "jobwatt-" JOBWATT_VERSION "-%u-%016" PRIx64 "-%d", geteuid(), hash, number);
}

enum reply {
    REPLY_NONE,
    REPLY_TAKEN,
    REPLY_ANSWER,
    REPLY_TOO_LATE
};

static enum reply ask(struct applicant *rank, int number)
{
    name_socket(rank, number);
    rank->fd = message_connect(rank->socket_name);
    if (rank->fd < 0)
        return rank->fd == -EPERM ? REPLY_TAKEN : REPLY_NONE;
    struct message join = {MESSAGE_JOIN, .rank = rank->launcher->rank,
                           .view = gpu_view(&rank->session->sampling.context)};
    int64_t asked_ns = clock_monotonic_ns();
    bool answered = message_send(rank->fd, &join, (int[]){STDERR_FILENO, rank->marks_fd}) &&
                    message_receive(rank->fd, SAMPLER_PATIENCE_NS, &rank->answer, NULL);
    if (answered && rank->answer.type != MESSAGE_TAKEN)
        return REPLY_ANSWER;
    close(rank->fd);
    rank->fd = -1;
    if (answered)
        return REPLY_TAKEN;
    return clock_monotonic_ns() - asked_ns < SAMPLER_PATIENCE_NS ? REPLY_NONE : REPLY_TOO_LATE;
}

/* Whoever binds the name first starts the node's sampler; no rank number is relied on. */
static int join_node(struct applicant *rank)
{
    for (int attempt = 0; attempt < ELECTION_ATTEMPTS; attempt++) {
        int vacant = -1;
        for (int number = 0; number < SOCKETS; number++) {
            enum reply reply = ask(rank, number);
            if (reply == REPLY_ANSWER || reply == REPLY_TOO_LATE)
                return reply == REPLY_ANSWER ? 0 : -ETIMEDOUT;
            vacant = vacant < 0 && reply == REPLY_NONE ? number : vacant;
        }
        name_socket(rank, vacant);
        int listener = vacant < 0 ? -EADDRINUSE : message_listen(rank->socket_name);
        if (listener == -EADDRINUSE) {
            usleep(10000);
            continue;
        }
        int rc = listener < 0 ? listener : message_fork_apart(listener);
        if (rc == 0)
            node_serve(rank->session, rank->launcher, listener);
        close(listener);
        if (rc < 0)
            return rc;
    }
    return -ETIMEDOUT;
}

static void start_annex(const struct applicant *rank)
{
    int fd = message_connect(rank->socket_name);
    if (fd >= 0 && message_fork_apart(fd) == 0) {
        snprintf(rank->session->folder, sizeof rank->session->folder, "%s", rank->answer.text);
        rank->session->info.annex = rank->answer.annex;
        annex_serve(rank->session, fd);
    }
    close(fd);
}

/* The last rank on the node stays for the recording and the report; the others are let go at once.
 */
void rank_leave(const struct applicant *rank, const struct child_end *end,
                const struct job_processes *job, bool lives_on)
{
    struct message leaving = {MESSAGE_END, .end = *end, .lives_on = lives_on,
                              .ended = {job->ended_cpu_ns, job->ended_read_bytes,
                                        job->ended_write_bytes, job->ended_peak_bytes}};
    for (int i = 0; i < ENDED_COUNTS; i++)
        leaving.ended.counts[i] = job->ended_counts[i];
    int64_t wait_ns = (int64_t)(option_number(rank->session->config, OPT_WAIT) * 1e9);
    if (message_send(rank->fd, &leaving, NULL))
        message_receive(rank->fd, wait_ns + FINISH_PATIENCE_NS, &leaving, NULL);
    else
        complain(0,
                 "warning: the sampler on %s ended before rank %u; \"jobwatt report\" shows what "
                 "it recorded",
                 rank->session->info.host.name, rank->launcher->rank);
}

int rank_join(struct applicant *rank)
{
    int rc = join_node(rank);
    if (rc == 0 && rank->answer.annex)
        start_annex(rank);
    return rc;
}

int rank_await_start(const struct applicant *rank, int joined, pid_t witness)
{
    struct message ready = {MESSAGE_READY, .witness = witness};
    int rc = joined;
    if (rc == 0 && !(message_send(rank->fd, &ready, NULL) &&
                     message_receive(rank->fd, SAMPLER_PATIENCE_NS, &ready, NULL)))
        rc = -ETIMEDOUT;
    if (rc < 0)
        complain(0,
                 "warning: rank %u runs unmeasured, since the node's sampler cannot be reached: %s",
                 rank->launcher->rank, strerror(-rc));
    return rc;
}

int rank_run(struct session *session, const struct launcher *launcher, char **argv)
{
    char address[MARKS_ADDRESS_BYTES];
    struct applicant rank = {session, launcher, mark_pool_create(address), .fd = -1};
    int rc = rank_join(&rank);
    if (rc == 0 && rank.answer.type == MESSAGE_FAILURE)
        return complain(EXIT_FAILURE, "%s", rank.answer.text);
    if (rank.marks_fd >= 0)
        setenv(MARKS_VARIABLE, address, 1);
    setenv(LAUNCH_VARIABLE, launcher->key, 1);

    struct child child;
    struct child_end end;
    struct error err;
    if (child_init(&child, argv, &session->sampling.context.job, &err) < 0 ||
        child_prepare(&child, argv, &err) < 0)
        return complain(EXIT_FAILURE, "%s", err.text);
    child_give_streams();
    rc = rank_await_start(&rank, rc, child.witness);
    child_run(&child, &end);
    if (end.exec_errno)
        complain(0, "cannot run %s: %s", argv[0], strerror(end.exec_errno));
    if (rc == 0)
        rank_leave(&rank, &end, child.job, false);
    child_dismiss(&child);
    child_exit_alike(&end);
}
