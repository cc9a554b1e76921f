#include "agent/stand_in.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/engine.h"
#include "agent/hook.h"
#include "agent/tariff.h"
#include "base/thread.h"

#define TICK_PATIENCE_NS (500 * NS_PER_MS)

/* Slurm cannot remove a step's cgroup while this is in it, even if it is stuck in a driver. */
static void *end_with_asker(void *unused)
{
    (void)unused;
    while (poll(&(struct pollfd){STDIN_FILENO, POLLRDHUP}, 1, -1) < 0 && errno == EINTR) {
    }
    _exit(0);
}

static bool receive(struct link_packet *request)
{
    ssize_t length = recv(STDIN_FILENO, request->text, sizeof request->text - 1, 0);
    request->text[length > 0 ? length : 0] = '\0';
    request->length = strlen(request->text);
    return length > 0;
}

static const char *take(struct engine *engine, const struct link_packet *request,
                        struct question *question)
{
    bool has_news;
    *question = (struct question){.of_node = true};
    if (!hook_is_of_step(request))
        return link_is(request, "node") ? NULL : "unknown request";
    engine_lock(engine);
    const char *refusal = hook_take_step(request, engine->books, question, &has_news);
    engine_unlock(engine);
    return refusal;
}

static int prepare(struct config *config, struct plan *plan, struct engine *engine,
                   struct error *err)
{
    int rc = plan_make(config, plan, err);
    /* A BMC takes only a few sessions, and there is one of these processes for each step. */
    plan->context.settings = (struct bmc_settings){.timeout_s = plan->context.settings.timeout_s};
    memset(&plan->books.profiling, 0, sizeof plan->books.profiling);
    if (rc < 0 || (rc = engine_prepare(engine, config, err)) < 0)
        return rc;
    engine->books = books_create(&plan->books, clock_unix_ns());
    return engine->books ? 0 : error_no_memory(err);
}

int stand_in_run(struct config *config, struct error *err)
{
    static struct plan plan;
    static struct engine engine;
    static struct tariff *tariff;
    struct link_packet packet;
    struct question question;
    struct stat input;
    if (fstat(STDIN_FILENO, &input) < 0 || !S_ISSOCK(input.st_mode))
        return error_set(err, -EINVAL, "stand-in is run by Slurm's plugin");
    /* Slurm takes the children of slurmstepd for the job's processes, and signals them. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    pid_t child = fork();
    if (child > 0)
        return 0;
    int rc = child < 0 ? -errno : thread_start(NULL, end_with_asker, NULL);
    if (rc < 0)
        return error_set(err, rc, "cannot start: %s", strerror(-rc));
    if ((rc = prepare(config, &plan, &engine, err)) == 0)
        rc = tariff_create(config, &tariff, err);
    for (bool is_first = true; receive(&packet); is_first = false) {
        /* The job is in the books before the first tick, so it covers the same time as the node. */
        const char *refusal = rc < 0 ? err->text : take(&engine, &packet, &question);
        if (!refusal && is_first && (rc = engine_start(&engine, config, &plan, err)) < 0)
            refusal = err->text;
        answers_conclude(&packet, refusal);
        if (!refusal) {
            engine_flush(&engine, clock_monotonic_ns() + TICK_PATIENCE_NS);
            engine_lock(&engine);
            answers_give_alone(engine.books, &question, &packet);
            engine_unlock(&engine);
            tariff_tell(tariff, &packet);
        }
        send(STDIN_FILENO, packet.text, packet.length, MSG_NOSIGNAL);
    }
    return rc;
}
