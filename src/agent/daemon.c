#include "agent/daemon.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/control.h"
#include "agent/files.h"
#include "agent/hook.h"
#include "agent/log.h"
#include "agent/metrics/endpoint.h"
#include "agent/stacks/watch.h"
#include "base/array.h"
#include "base/file.h"
#include "sampler/setup.h"

#define WATCH_NS (15 * NS_PER_S)
#define HURRY_NS (150 * NS_PER_MS)
/* A new cgroup gets a moment for its first process; a storm of them gets a few ticks a second. */
#define STIR_DELAY_NS (30 * NS_PER_MS)
#define STIR_SPACING_NS (250 * NS_PER_MS)
/* A job may be over before the next tick, so one whose processes are not there yet gets more. */
#define REVISIT_NS (500 * NS_PER_MS)
#define STOP_PATIENCE_NS (2 * NS_PER_S)

struct daemon {
    struct plan plan;
    struct engine engine;
    struct control control;
    struct endpoint endpoint;
    struct stack_watches stacks;
    char state_path[PATH_MAX];
    int signal_fd;
    int64_t watch_ns, hurry_ns, stir_ns, revisit_ns; /* deadlines */
    int64_t stirred_ns;
};

/* A vendor's library that crashes costs only its own readings. */
static void on_crash(int number)
{
    sampler_park_if_in_source();
    signal(number, SIG_DFL);
    raise(number);
}

static int set_up_process(void)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < ARRAY_LENGTH(crashes); i++) {
        struct sigaction action;
        if (sigaction(crashes[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash}, NULL);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    setup_raise_file_limit();
    /* One heap for all threads, from which a scrape takes its page without new page faults. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MXFAST, 0);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 1 << 20);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* An ordinary user who names no folder gets one at home. */
static int open_state(struct daemon *daemon, const struct config *config, struct error *err)
{
    uint64_t limit = (uint64_t)(config->settings[AGENT_SPOOL_LIMIT].number * (1 << 20));
    const char *base = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    char *path = daemon->state_path;
    snprintf(path, PATH_MAX, "%s", agent_text(config, AGENT_STATE));
    int rc = spool_open(path, limit, &daemon->engine.spool, err);
    if ((rc != -EACCES && rc != -EROFS) || agent_is_given(config, AGENT_STATE) || (!base && !home))
        return rc;
    snprintf(path, PATH_MAX, "%s%s/jobwatt-agent", base ? base : home, base ? "" : "/.local/state");
    return spool_open(path, limit, &daemon->engine.spool, err);
}

static void find_notes(struct daemon *daemon, const char *socket_path)
{
    char folder[PATH_MAX];
    const char *slash = strrchr(socket_path, '/');
    snprintf(folder, sizeof folder, "%.*s", slash ? (int)(slash - socket_path) : 0, socket_path);
    if (folder[0])
        file_make_folder(folder, 0755);
    daemon->control = (struct control){&daemon->engine, -1, hook_open_notes(socket_path)};
    hook_take_notes(daemon->control.notes_fd, daemon->engine.books);
}

/* The accounts go on without a socket or a port that nobody asked for. */
static int forgive(int rc, const struct config *config, enum agent_option id,
                   const struct error *err)
{
    if (rc < 0 && !agent_is_given(config, id))
        log_line("%s; going on without it", err->text);
    return agent_is_given(config, id) ? rc : 0;
}

/* Nothing answers before the first tick is on disk, so whatever happens after that is counted. */
static int start(struct daemon *daemon, const struct config *config, struct error *err)
{
    struct engine *engine = &daemon->engine;
    const char *socket_path = agent_text(config, AGENT_SOCKET);
    int rc;
    if ((rc = plan_make(config, &daemon->plan, err)) < 0 ||
        (rc = engine_prepare(engine, config, err)) < 0 ||
        (rc = endpoint_parse_address(&daemon->endpoint, agent_text(config, AGENT_LISTEN), err)) <
            0 ||
        (agent_text(config, AGENT_SERVER) &&
         (rc = courier_create(config, &engine->courier, err)) < 0) ||
        (rc = open_state(daemon, config, err)) < 0 ||
        (rc = endpoint_prepare(&daemon->endpoint, config, engine, daemon->state_path, err)) < 0 ||
        (rc = engine_load(engine, &daemon->plan, err)) < 0)
        return rc;
    daemon->stacks = (struct stack_watches){
        engine, (unsigned)config->settings[AGENT_STACK_RATE].number, clock_monotonic_ns()};
    find_notes(daemon, socket_path);
    if ((rc = tariff_create(config, &daemon->control.tariff, err)) < 0 ||
        (rc = engine_start(engine, config, &daemon->plan, err)) < 0 ||
        (rc = forgive(control_listen(&daemon->control, socket_path, err), config, AGENT_SOCKET,
                      err)) < 0 ||
        (rc = forgive(endpoint_start(&daemon->endpoint, err), config, AGENT_LISTEN, err)) < 0)
        return rc;
    log_line("accounting for %s; state in %s; %s%s", daemon->plan.books.host.name,
             daemon->state_path, daemon->endpoint.shown[0] ? "metrics on " : "no metrics",
             daemon->endpoint.shown);
    return engine->courier ? courier_start(engine->courier, engine->spool, err) : 0;
}

static void note_stir(struct daemon *daemon, int64_t now_ns)
{
    struct watches *watches = &daemon->engine.books->tree.watches;
    engine_lock(&daemon->engine);
    watches_drain(watches);
    engine_unlock(&daemon->engine);
    int64_t soonest_ns = daemon->stirred_ns + STIR_SPACING_NS;
    daemon->stir_ns = now_ns + STIR_DELAY_NS > soonest_ns ? now_ns + STIR_DELAY_NS : soonest_ns;
}

/* True if a tick is wanted. */
static bool meet_deadlines(struct daemon *daemon, int64_t now_ns)
{
    bool wants_tick = now_ns >= daemon->stir_ns;
    if (wants_tick) {
        daemon->stirred_ns = now_ns;
        daemon->stir_ns = INT64_MAX;
    } else if (now_ns >= daemon->revisit_ns) {
        engine_lock(&daemon->engine);
        wants_tick = books_await_answer(daemon->engine.books);
        engine_unlock(&daemon->engine);
        daemon->revisit_ns = INT64_MAX;
    }
    if (wants_tick)
        daemon->revisit_ns = now_ns + REVISIT_NS;
    if (now_ns >= daemon->hurry_ns) {
        daemon->hurry_ns = INT64_MAX;
        engine_hurry(&daemon->engine);
    }
    if (now_ns >= daemon->watch_ns) {
        daemon->watch_ns = now_ns + WATCH_NS;
        sampler_watch(daemon->engine.sampler);
        engine_lock(&daemon->engine);
        wants_tick |= hook_take_notes(daemon->control.notes_fd, daemon->engine.books) > 0;
        engine_unlock(&daemon->engine);
    }
    return wants_tick;
}

/* False after a signal. */
static bool turn(struct daemon *daemon)
{
    enum {
        SIGNALS,
        ENGINE,
        CGROUPS,
        CONTROL
    };
    struct engine *engine = &daemon->engine;
    struct pollfd fds[CONTROL + CONTROL_MAX_CLIENTS + 1];
    fds[SIGNALS] = (struct pollfd){daemon->signal_fd, POLLIN};
    fds[ENGINE] = (struct pollfd){engine->event_fd, POLLIN};
    fds[CGROUPS] =
        (struct pollfd){daemon->stir_ns == INT64_MAX ? engine->books->tree.watches.fd : -1, POLLIN};
    int64_t deadline_ns = daemon->watch_ns < daemon->hurry_ns ? daemon->watch_ns : daemon->hurry_ns;
    deadline_ns = daemon->stir_ns < deadline_ns ? daemon->stir_ns : deadline_ns;
    deadline_ns = daemon->revisit_ns < deadline_ns ? daemon->revisit_ns : deadline_ns;
    int64_t stacks_ns = stack_watches_tend(&daemon->stacks, clock_monotonic_ns());
    deadline_ns = stacks_ns < deadline_ns ? stacks_ns : deadline_ns;
    size_t count = control_watch(&daemon->control, fds + CONTROL, &deadline_ns);
    int64_t left_ns = deadline_ns - clock_monotonic_ns();
    poll(fds, CONTROL + count, left_ns > 0 ? (int)(left_ns / NS_PER_MS) + 1 : 0);

    int64_t now_ns = clock_monotonic_ns();
    eventfd_t events;
    if (fds[ENGINE].revents)
        eventfd_read(engine->event_fd, &events);
    if (fds[CGROUPS].revents)
        note_stir(daemon, now_ns);
    bool wants_tick = meet_deadlines(daemon, now_ns);
    if (control_serve(&daemon->control, fds + CONTROL, count) || wants_tick) {
        engine_ask(engine);
        daemon->hurry_ns = daemon->hurry_ns == INT64_MAX ? now_ns + HURRY_NS : daemon->hurry_ns;
    }
    return !fds[SIGNALS].revents;
}

int daemon_run(const struct config *config, struct error *err)
{
    static struct daemon daemon = {
        .hurry_ns = INT64_MAX, .stir_ns = INT64_MAX, .revisit_ns = INT64_MAX};
    daemon.signal_fd = set_up_process();
    int rc = start(&daemon, config, err);
    if (rc < 0)
        return rc;
    while (turn(&daemon)) {
    }
    /* From here on, job-start and job-end leave notes. */
    if (daemon.control.listen_fd >= 0)
        unlink(agent_text(config, AGENT_SOCKET));
    stack_watches_stop(&daemon.stacks);
    engine_flush(&daemon.engine, clock_monotonic_ns() + STOP_PATIENCE_NS);
    if (daemon.engine.courier)
        courier_drain(daemon.engine.courier, clock_monotonic_ns() + STOP_PATIENCE_NS);
    /* A BMC has room for few sessions. */
    sampler_close(daemon.engine.sampler, &source_redfish, STOP_PATIENCE_NS);
    sampler_stop(daemon.engine.sampler, clock_monotonic_ns(), 0);
    return 0;
}
