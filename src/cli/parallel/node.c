#include "cli/parallel/node.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "cli/parallel/message.h"
#include "source/gpu/view.h"

/*
 * The start waits for the node's other ranks, so that all of their GPUs are read from the first
 * moment: this long after the last arrival, or longer if the launcher says that more are coming.
 */
#define GATHER_NS (300 * NS_PER_MS)
#define GATHER_EXPECTED_NS (2 * NS_PER_S)
#define ANNEX_PATIENCE_NS (3 * NS_PER_S)
#define MAX_PEERS (2 * MAX_HOST_RANKS)

enum peer_state {
    PEER_NEW,
    PEER_JOINED,
    PEER_READY,
    PEER_RUNNING,
    PEER_ANNEX_NEW,
    PEER_ANNEX,
    PEER_GONE
};

struct peer {
    enum peer_state state;
    int fd, stderr_fd, marks_fd;
    pid_t pid, witness;
    bool is_rank;
    struct rank_info rank;
    uint64_t view;
};

struct node {
    struct session *session;
    const struct launcher *launcher;
    int listener;
    int open_failure;
    struct error err;
    uint64_t view;
    struct peer peers[MAX_PEERS];
    size_t peer_count;
    unsigned joined, present, annexes;
    bool started, has_rank_0, ran;
    int64_t arrival_ns;
    struct child_end end;  /* the last rank's time, and the first failure's status */
    struct peer *farewell; /* the last rank to end */
};

#define EACH_PEER(name, node)                                                               \
    for (struct peer * (name) = (node)->peers; (name) < (node)->peers + (node)->peer_count; \
         (name)++)

struct rank_note {
    struct recording_writer *writer;
    const struct rank_info *rank;
};

static void write_rank(void *argument)
{
    const struct rank_note *note = argument;
    recording_writer_add_rank(note->writer, note->rank);
}

static void record_rank(const struct node *node, const struct peer *peer)
{
    sampler_with_sink(node->session->sampler, write_rank,
                      &(struct rank_note){node->session->writer, &peer->rank});
}

static void drop(struct peer *peer)
{
    int fds[] = {peer->fd, peer->stderr_fd, peer->marks_fd};
    for (size_t i = 0; i < ARRAY_LENGTH(fds); i++) {
        if (fds[i] >= 0)
            close(fds[i]);
    }
    peer->fd = peer->stderr_fd = peer->marks_fd = -1;
    peer->state = PEER_GONE;
}

static void welcome(struct node *node, struct peer *peer, const struct message *join)
{
    struct message answer = {node->open_failure ? MESSAGE_FAILURE : MESSAGE_WELCOME};
    bool known_view = join->view == node->view;
    EACH_PEER (other, node) {
        known_view |= other->is_rank && other->view == join->view;
        if (other->is_rank && other->rank.rank == join->rank)
            answer.type = MESSAGE_TAKEN;
    }
    if (answer.type == MESSAGE_WELCOME && !known_view)
        answer.annex = ++node->annexes;
    snprintf(answer.text, sizeof answer.text, "%s",
             node->open_failure ? node->err.text : node->session->folder);
    message_send(peer->fd, &answer, NULL);
    node->arrival_ns = clock_monotonic_ns();
    node->joined += answer.type != MESSAGE_TAKEN;
    if (answer.type != MESSAGE_WELCOME) {
        drop(peer);
        return;
    }
    peer->state = PEER_JOINED;
    peer->is_rank = true;
    peer->rank.rank = join->rank;
    peer->view = join->view;
    node->present++;
    node->has_rank_0 |= join->rank == 0;
    record_rank(node, peer);
    if (peer->marks_fd >= 0)
        sampler_add_marks(node->session->sampler, peer->marks_fd, join->rank);
}

/* With no message, the rank's jobwatt was killed. */
static void see_off(struct node *node, struct peer *peer, const struct message *message)
{
    struct job_processes *job = &node->session->sampling.context.job;
    struct child_end end = {clock_monotonic_ns(), 128 + SIGKILL, SIGKILL, 0};
    if (!message || !message->lives_on) {
        job_processes_forget(job, peer->pid);
        job_processes_forget(job, peer->witness);
    }
    if (message) {
        end = message->end;
        end.time_ns = clock_monotonic_ns(); /* a container may have a clock of its own */
        job->ended_cpu_ns += message->ended.cpu_ns;
        job->ended_read_bytes += message->ended.read_bytes;
        job->ended_write_bytes += message->ended.write_bytes;
        for (int i = 0; i < ENDED_COUNTS; i++)
            job->ended_counts[i] += message->ended.counts[i];
        if (message->ended.peak_bytes > job->ended_peak_bytes)
            job->ended_peak_bytes = message->ended.peak_bytes;
        peer->rank = (struct rank_info){peer->rank.rank, true, end.exit_status};
        record_rank(node, peer);
    }
    node->ran |= peer->state == PEER_RUNNING && !end.exec_errno;
    if (!node->end.exit_status)
        node->end = end;
    node->end.time_ns = end.time_ns;
    if (--node->present == 0 && node->started)
        node->farewell = peer;
    else
        drop(peer);
}

static void hear(struct node *node, struct peer *peer)
{
    struct message message;
    int fds[MESSAGE_FDS];
    bool heard = message_receive(peer->fd, 0, &message, peer->state == PEER_NEW ? fds : NULL);
    if (heard && peer->state == PEER_NEW && message.type == MESSAGE_JOIN) {
        peer->stderr_fd = fds[0];
        peer->marks_fd = fds[1];
        welcome(node, peer, &message);
    } else if (heard && peer->state == PEER_NEW && message.type == MESSAGE_ANNEX) {
        peer->state = PEER_ANNEX_NEW;
    } else if (heard && peer->state == PEER_JOINED && message.type == MESSAGE_READY) {
        peer->state = PEER_READY;
        peer->witness = message.witness;
    } else if (peer->is_rank) {
        see_off(node, peer, heard && message.type == MESSAGE_END ? &message : NULL);
    } else if (!heard) {
        drop(peer);
    }
}

static void listen_once(struct node *node, int64_t patience_ns)
{
    static struct pollfd fds[MAX_PEERS + 1];
    size_t count = node->peer_count;
    for (size_t i = 0; i < count; i++)
        fds[i] = (struct pollfd){node->peers[i].fd, POLLIN, 0};
    fds[count] = (struct pollfd){count < MAX_PEERS ? node->listener : -1, POLLIN, 0};
    struct timespec patience = clock_timespec(patience_ns > 0 ? patience_ns : 0);
    if (ppoll(fds, count + 1, &patience, NULL) == 0 && node->started)
        sampler_watch(node->session->sampler);
    for (size_t i = 0; i < count && !node->farewell; i++) {
        if (fds[i].revents)
            hear(node, &node->peers[i]);
    }
    struct peer peer = {.stderr_fd = -1, .marks_fd = -1};
    while (node->peer_count < MAX_PEERS &&
           (peer.fd = message_accept(node->listener, &peer.pid)) >= 0)
        node->peers[node->peer_count++] = peer;
}

static size_t count_in(struct node *node, enum peer_state state)
{
    size_t count = 0;
    EACH_PEER (peer, node)
        count += peer->state == state;
    return count;
}

/* Until when to wait before releasing the ranks that are ready; 0 if there is no reason to. */
static int64_t hold_until(struct node *node)
{
    /* Hosts that are given names may be several on one machine, which the launcher takes for one.
     */
    unsigned expected = node->launcher->local_size;
    bool trusted = expected && !option_text(node->session->config, OPT_HOST);
    bool preparing = count_in(node, PEER_NEW) || (!node->started && count_in(node, PEER_JOINED));
    if (preparing || !node->joined)
        return node->arrival_ns + ANNEX_PATIENCE_NS;
    if (node->started || (expected && node->joined >= expected))
        return 0;
    return node->arrival_ns + (trusted ? GATHER_EXPECTED_NS : GATHER_NS);
}

static void introduce(const struct peer *annex, const struct peer *rank)
{
    message_send(annex->fd,
                 &(struct message){MESSAGE_MEMBER, .pid = rank->pid, .witness = rank->witness},
                 NULL);
}

static void start_annexes(struct node *node)
{
    struct message message = {MESSAGE_GO};
    EACH_PEER (annex, node) {
        EACH_PEER (rank, node) {
            if ((annex->state == PEER_ANNEX && rank->state == PEER_READY) ||
                (annex->state == PEER_ANNEX_NEW &&
                 (rank->state == PEER_READY || rank->state == PEER_RUNNING)))
                introduce(annex, rank);
        }
        if (annex->state == PEER_ANNEX_NEW)
            message_send(annex->fd, &message, NULL);
    }
    int64_t deadline_ns = clock_monotonic_ns() + ANNEX_PATIENCE_NS;
    EACH_PEER (annex, node) {
        if (annex->state != PEER_ANNEX_NEW)
            continue;
        message_receive(annex->fd, deadline_ns - clock_monotonic_ns(), &message, NULL);
        annex->state = PEER_ANNEX;
    }
}

static void release_ranks(struct node *node)
{
    struct job_processes *job = &node->session->sampling.context.job;
    start_annexes(node);
    EACH_PEER (peer, node) {
        if (peer->state == PEER_READY) {
            job_processes_add_stranger(job, peer->witness);
            job_processes_add_rank(job, peer->pid);
        }
    }
    if (!node->started)
        session_start(node->session);
    else
        session_follow_ranks(node->session);
    node->started = true;
    EACH_PEER (peer, node) {
        if (peer->state == PEER_READY) {
            message_send(peer->fd, &(struct message){MESSAGE_GO}, NULL);
            peer->state = PEER_RUNNING;
        }
    }
}

static void finish(struct node *node)
{
    /* A rank that comes now is starting another run. */
    close(node->listener);
    /* We will hold a rank's standard error, and the launcher waits for that. */
    int64_t wait_ns = (int64_t)(option_number(node->session->config, OPT_WAIT) * 1e9);
    child_limit_finish(&(struct child_end){.exit_status = EXIT_FAILURE},
                       wait_ns + FINISH_PATIENCE_NS);
    struct message message = {MESSAGE_END, .end = node->end};
    EACH_PEER (peer, node) {
        if (peer->state == PEER_ANNEX)
            message_send(peer->fd, &message, NULL);
        else if (peer != node->farewell)
            drop(peer);
    }
    session_stop(node->session, &node->end);
    int64_t deadline_ns = clock_monotonic_ns() + ANNEX_PATIENCE_NS;
    EACH_PEER (peer, node) {
        if (peer->state == PEER_ANNEX)
            message_receive(peer->fd, deadline_ns - clock_monotonic_ns(), &message, NULL);
    }
    /* Held by us, the stream stays open even if the launcher has killed its rank. */
    dup2(node->farewell->stderr_fd, STDERR_FILENO);
    if (node->ran)
        node_conclude(node->session, node->joined, node->has_rank_0, node->end.exit_status != 0,
                      node->farewell->fd);
    else
        session_discard(node->session);
}

void node_serve(struct session *session, const struct launcher *launcher, int listener)
{
    static struct node node;
    node.session = session;
    node.launcher = launcher;
    node.listener = listener;
    node.view = gpu_view(&session->sampling.context);
    node.open_failure = session_open(session, &node.err);
    node.arrival_ns = clock_monotonic_ns();
    while (!node.farewell) {
        int64_t hold_ns = hold_until(&node) - clock_monotonic_ns();
        if (hold_ns <= 0 && !node.started && !node.present) {
            session_discard(session);
            _exit(EXIT_FAILURE);
        }
        if (hold_ns <= 0 &&
            (count_in(&node, PEER_READY) || (node.started && count_in(&node, PEER_ANNEX_NEW))))
            release_ranks(&node);
        listen_once(&node, hold_ns > 0 ? hold_ns : session_watch_in_ns(session));
    }
    finish(&node);
    _exit(EXIT_SUCCESS);
}
