#include "agent/control.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/hook.h"
#include "agent/log.h"

#define SILENT_NS (2 * NS_PER_S)
#define ANSWER_NS (200 * NS_PER_MS)
/* The rest of the places are kept for root. */
#define MAX_USER_CLIENTS (CONTROL_MAX_CLIENTS - 64)
#define MAX_CLIENTS_OF_USER 16

static int bind_to(int fd, const struct sockaddr_un *address, const char *path)
{
    const struct sockaddr *plain = (const struct sockaddr *)address;
    struct stat status;
    if (bind(fd, plain, sizeof *address) == 0)
        return 0;
    if (errno != EADDRINUSE)
        return -errno;
    if (lstat(path, &status) < 0 || !S_ISSOCK(status.st_mode))
        return -EEXIST;
    int other = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool is_dead =
        other >= 0 && connect(other, plain, sizeof *address) < 0 && errno == ECONNREFUSED;
    if (other >= 0)
        close(other);
    if (!is_dead)
        return -EADDRINUSE;
    return unlink(path) < 0 || bind(fd, plain, sizeof *address) < 0 ? -errno : 0;
}

int control_listen(struct control *control, const char *path, struct error *err)
{
    struct sockaddr_un address;
    int folder_fd = -1, fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int rc = fd < 0 ? -errno : link_address(path, &address, &folder_fd);
    if (rc == 0)
        rc = bind_to(fd, &address, path);
    /* Anyone may connect; what each may ask goes by their credentials. */
    if (rc == 0 && (listen(fd, 1024) < 0 || chmod(path, 0666) < 0))
        rc = -errno;
    if (folder_fd >= 0)
        close(folder_fd);
    if (rc < 0 && fd >= 0)
        close(fd);
    if (rc < 0)
        return error_set(err, rc, "cannot listen on %s: %s", path, strerror(-rc));
    control->listen_fd = fd;
    return 0;
}

static int64_t deadline_of(const struct client *client)
{
    return client->since_ns + (client->stage == CLIENT_NEW ? SILENT_NS : ANSWER_NS);
}

size_t control_watch(const struct control *control, struct pollfd *fds, int64_t *deadline_ns)
{
    for (size_t i = 0; i < control->count; i++) {
        const struct client *client = &control->clients[i];
        fds[i] = (struct pollfd){client->stage == CLIENT_NEW ? client->fd : -1, POLLIN};
        *deadline_ns = deadline_of(client) < *deadline_ns ? deadline_of(client) : *deadline_ns;
    }
    bool paused = clock_monotonic_ns() < control->paused_ns;
    if (paused && control->paused_ns < *deadline_ns)
        *deadline_ns = control->paused_ns;
    bool has_room = control->count < CONTROL_MAX_CLIENTS && !paused;
    fds[control->count] = (struct pollfd){has_room ? control->listen_fd : -1, POLLIN};
    return control->count + 1;
}

static bool has_room_for(const struct control *control, const struct ucred *peer)
{
    size_t own = 0, users = 0;
    for (size_t i = 0; i < control->count; i++) {
        own += control->clients[i].peer.uid == peer->uid;
        users += !answers_trust(&control->clients[i].peer);
    }
    return answers_trust(peer) || (own < MAX_CLIENTS_OF_USER && users < MAX_USER_CLIENTS);
}

static void accept_clients(struct control *control)
{
    for (int i = 0; i < 64 && control->count < CONTROL_MAX_CLIENTS; i++) {
        struct client client = {
            accept4(control->listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC),
            .since_ns = clock_monotonic_ns()};
        if (client.fd < 0) {
            control->paused_ns = errno == EAGAIN ? 0 : client.since_ns + ANSWER_NS;
            return;
        }
        socklen_t size = sizeof client.peer;
        if (getsockopt(client.fd, SOL_SOCKET, SO_PEERCRED, &client.peer, &size) == 0 &&
            has_room_for(control, &client.peer)) {
            control->clients[control->count++] = client;
            continue;
        }
        log_once("a user has too many connections to the socket, and further ones are closed");
        close(client.fd);
    }
}

static void finish(struct client *client, const struct link_packet *answer)
{
    if (answer)
        send(client->fd, answer->text, answer->length, MSG_NOSIGNAL | MSG_DONTWAIT);
    close(client->fd);
    client->fd = -1;
}

static const char *take_hook(struct control *control, struct client *client,
                             const struct link_packet *request)
{
    struct books *books = control->engine->books;
    if (!answers_trust(&client->peer))
        return "only root, or the agent's own user, may tell of jobs";
    hook_take_notes(control->notes_fd, books);
    if (hook_deliver(request, books, false) < 0)
        return "the request names no job";
    client->stage = CLIENT_HOOK;
    return NULL;
}

static const char *take_step(struct control *control, struct client *client,
                             const struct link_packet *request, bool *has_news)
{
    struct books *books = control->engine->books;
    if (!answers_trust(&client->peer))
        return "only root, or the agent's own user, may tell of steps";
    if (link_is(request, "step-start"))
        hook_take_notes(control->notes_fd, books);
    tariff_want(control->tariff);
    return hook_take_step(request, books, &client->question, has_news);
}

/* True if it needs a tick. */
static bool take_request(struct control *control, struct client *client)
{
    const struct books *books = control->engine->books;
    struct link_packet request;
    ssize_t length =
        recv(client->fd, request.text, sizeof request.text - 1, MSG_DONTWAIT | MSG_TRUNC);
    if (length <= 0) {
        if (length == 0 || errno != EAGAIN)
            finish(client, NULL);
        return false;
    }
    const char *refusal = "the request is too long";
    bool has_news = false;
    uint64_t wants_fresh = 1;
    if ((size_t)length < sizeof request.text) {
        request.text[length] = '\0';
        request.length = strlen(request.text);
        client->stage = CLIENT_QUESTION;
        link_get_number(&request, "fresh", &wants_fresh);
        refusal = link_is(&request, "job-start") || link_is(&request, "job-end")
                      ? take_hook(control, client, &request)
                  : hook_is_of_step(&request)
                      ? take_step(control, client, &request, &has_news)
                      : answers_admit(books, &client->peer, &request, &client->question);
    }
    client->since_ns = clock_monotonic_ns();
    if (refusal) {
        answers_conclude(&request, refusal);
        finish(client, &request);
        return false;
    }
    /* Questions cause no more than ten ticks a second, whoever asks. */
    if (client->stage == CLIENT_QUESTION && !has_news &&
        (!wants_fresh || client->since_ns - books->shown_ns < SHOWN_PERIOD_NS))
        client->since_ns = books->settled_ns - ANSWER_NS;
    return client->stage == CLIENT_HOOK || client->since_ns > books->settled_ns;
}

static void answer_if_ready(const struct control *control, struct client *client, int64_t now_ns)
{
    const struct engine *engine = control->engine;
    int64_t ready_ns =
        client->stage == CLIENT_HOOK ? engine->durable_ns : engine->books->settled_ns;
    if (now_ns < deadline_of(client) &&
        (client->stage == CLIENT_NEW || ready_ns < client->since_ns))
        return;
    struct link_packet answer;
    if (client->stage == CLIENT_NEW)
        log_once("a client of the socket sent nothing, and was dropped");
    if (client->stage == CLIENT_QUESTION)
        answers_give(engine->books, &client->peer, &client->question, &answer);
    else
        answers_conclude(&answer, client->stage == CLIENT_NEW ? "no request came" : NULL);
    if (client->question.of_slurm)
        tariff_tell(control->tariff, &answer);
    if (client->stage == CLIENT_HOOK)
        link_add_number(&answer, "on_disk", ready_ns >= client->since_ns);
    finish(client, &answer);
}

bool control_serve(struct control *control, const struct pollfd *fds, size_t count)
{
    size_t watched = count - 1, kept = 0;
    if (fds[watched].revents)
        accept_clients(control);
    if (!control->count)
        return false;
    bool wants_tick = false;
    engine_lock(control->engine);
    for (size_t i = 0; i < control->count; i++) {
        struct client *client = &control->clients[i];
        if (client->stage == CLIENT_NEW && (i >= watched || fds[i].revents))
            wants_tick |= take_request(control, client);
        if (client->fd >= 0)
            answer_if_ready(control, client, clock_monotonic_ns());
        if (client->fd >= 0)
            control->clients[kept++] = *client;
    }
    control->count = kept;
    engine_unlock(control->engine);
    return wants_tick;
}
