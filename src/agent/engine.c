#include "agent/engine.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>

#include "agent/log.h"
#include "agent/profile/profile.h"
#include "base/thread.h"
#include "sampler/setup.h"
#include "source/gpu/memory.h"

#define START_PATIENCE_NS (5 * NS_PER_S)
#define RETRY_NS (2 * NS_PER_S)
#define PUSH_SLACK_NS (10 * NS_PER_MS)

static int open_beat(const struct source_context *context, struct catalog *catalog, void **state,
                     struct error *err)
{
    (void)context;
    (void)state;
    (void)err;
    catalog_add_device(catalog, DEVICE_DETAIL, "beat");
    catalog_add_channel(catalog, METRIC_UNKNOWN, 1);
    return 0;
}

ON_TICK static void read_beat(void *state, struct reading *out)
{
    (void)state;
    out->valid = true;
}

/* It shares the thread of RAPL and /proc/stat, so that a tick costs one wake-up. */
static const struct source_ops source_beat = {
    .name = "beat", .open = open_beat, .read = read_beat, .close = free};

int engine_prepare(struct engine *engine, const struct config *config, struct error *err)
{
    static const char *const needless[] = {"cpufreq", "disk", "process", "agent", NULL};
    /* They stay in the list, since a configuration shared with jobwatt may name them. */
    uint64_t unused = 0;
    size_t count = 0;
    for (; (engine->sources[count] = source_list[count]); count++) {
        for (const char *const *name = needless; *name; name++)
            unused |= (uint64_t)(strcmp(*name, source_list[count]->name) == 0) << count;
    }
    engine->sources[count++] = &source_dcmi;
    engine->sources[count++] = &source_redfish;
    /* The books cannot do without the node's own counters, whichever meters are chosen. */
    uint64_t included = UINT64_MAX;
    int rc = setup_parse_sources(engine->sources, &config->settings[AGENT_SOURCES], &included, err);
    if (rc == 0)
        rc = setup_parse_sources(engine->sources, &config->settings[AGENT_EXCLUDE],
                                 &engine->excluded, err);
    for (size_t i = 0; i < count; i++)
        included |=
            (uint64_t)(engine->sources[i] == &source_cpu || engine->sources[i] == &source_memory)
            << i;
    engine->sources[engine->beat = (unsigned)count] = &source_beat;
    engine->excluded = (engine->excluded | unused | ~included) & ~(UINT64_C(1) << count);
    pthread_mutex_init(&engine->mutex, NULL);
    return rc;
}

/* Only between ticks do the books and the counters' readings belong to one moment. */
ON_TICK static void offer(struct engine *engine)
{
    struct books *books = engine->books;
    const struct books_settings *settings = books->settings;
    bool is_due =
        books->has_news || books->settled_ns + settings->period_ns + engine->lead_ns >
                               engine->offered_ns + settings->push_period_ns + PUSH_SLACK_NS;
    if (!is_due || engine->message || engine->is_open)
        return;
    char *message = NULL;
    size_t length;
    bool is_interim;
    /* A new job's first figures need some time for their way, and are due within a push period. */
    engine->lead_ns = books->has_news ? settings->push_period_ns / 30 : 0;
    engine->parcel = (struct parcel){books->epoch, books->sequence + 1};
    FILE *out = open_memstream(&message, &length);
    int rc = out ? books_write_message(books, out, &is_interim) : -ENOMEM;
    if (out)
        fclose(out);
    if (rc < 0) {
        free(message);
        log_once("out of memory for a message");
        return;
    }
    engine->parcel.kind = is_interim ? PARCEL_INTERIM : PARCEL_FINAL;
    engine->message = message;
    engine->state = books_save(books);
    engine->offered_ns = books->settled_ns;
    wakeup_all(&engine->work);
}

static void write_out(struct engine *engine)
{
    int rc = -ENOMEM;
    if (!engine->spool) {
        rc = 0;
    } else if (engine->state) {
        engine_unlock(engine);
        rc = spool_commit(engine->spool, engine->parcel, engine->message, engine->state);
        engine_lock(engine);
    }
    if (rc < 0) {
        log_once("cannot write to the state folder, so nothing is sent until it can be: %s",
                 strerror(-rc));
        system_clock.wait(&system_clock, &engine->work, &engine->mutex,
                          clock_monotonic_ns() + RETRY_NS);
        if (!engine->state && !engine->is_open)
            engine->state = books_save(engine->books);
        return;
    }
    if (rc > 0 && engine->courier)
        log_once("the spool is full, and its oldest totals are being lost; see --spool-limit");
    free(engine->message);
    free(engine->state);
    engine->message = engine->state = NULL;
    engine->durable_ns = engine->offered_ns;
    eventfd_write(engine->event_fd, 1);
    if (engine->courier)
        courier_wake(engine->courier);
    /* The JSON trees were most of the heap, and are not needed again for a while. */
    malloc_trim(0);
    offer(engine);
}

static void *keep(void *self)
{
    struct engine *engine = self;
    engine_lock(engine);
    for (;;) {
        if (engine->message)
            write_out(engine);
        else
            system_clock.wait(&system_clock, &engine->work, &engine->mutex, INT64_MAX);
    }
    return NULL;
}

/* The sources that have not been read for this tick. */
ON_TICK static uint64_t awaited(const struct engine *engine)
{
    const struct books *books = engine->books;
    int64_t since_ns = engine->beat_ns - books->settings->period_ns / 2;
    if (engine->asked_ns > since_ns && engine->asked_ns <= engine->beat_ns)
        since_ns = engine->asked_ns;
    uint64_t missing = 0;
    for (uint64_t rest = engine->prompt & ~engine->lagging; rest; rest &= rest - 1) {
        int i = __builtin_ctzll(rest);
        missing |= (uint64_t)(books->hardware.feeds[i].read_ns < since_ns) << i;
    }
    return missing;
}

ON_TICK static void close_tick(struct engine *engine)
{
    bool was_asked = engine->asked_ns > engine->books->settled_ns;
    engine->lagging |= awaited(engine);
    engine->is_open = false;
    books_settle(engine->books, engine->beat_ns, engine->beat_unix_ns);
    offer(engine);
    if (was_asked)
        eventfd_write(engine->event_fd, 1);
}

static bool is_bmc(const struct source_ops *source)
{
    return source == &source_dcmi || source == &source_redfish;
}

static void on_source(void *self, unsigned source, const struct catalog *catalog)
{
    struct engine *engine = self;
    struct books *books = engine->books;
    bool is_slow = is_bmc(engine->sources[source]);
    if (source == engine->beat)
        return;
    engine_lock(engine);
    hardware_add(&books->hardware, source, catalog, is_slow);
    if (!is_slow && catalog->channel_count && catalog->period_ns <= books->settings->period_ns)
        engine->prompt |= UINT64_C(1) << source;
    engine_unlock(engine);
}

/* Whichever source comes last ends the tick, on its own thread. */
ON_TICK static void on_samples(void *self, int64_t time_ns, const struct sample *samples,
                               size_t count)
{
    struct engine *engine = self;
    engine_lock(engine);
    bool beats = engine->started && samples[count - 1].source == engine->beat;
    if (beats && engine->is_open)
        close_tick(engine);
    for (size_t i = 0; i < count; i++) {
        hardware_feed(&engine->books->hardware, time_ns, &samples[i]);
        engine->lagging &= ~(UINT64_C(1) << samples[i].source);
    }
    if (beats) {
        engine->is_open = true;
        engine->beat_ns = time_ns;
        engine->beat_unix_ns = clock_unix_ns() - (clock_monotonic_ns() - time_ns);
        books_observe(engine->books, time_ns);
    }
    if (engine->is_open && !awaited(engine))
        close_tick(engine);
    engine_unlock(engine);
}

static void on_edge(void *self, int64_t time_ns)
{
    (void)self;
    (void)time_ns;
}

/* NULL unless the job shares that GPU, and has a cgroup to tell its processes by. */
static struct holding *shared_holding(const struct job *job, const char *name)
{
    for (size_t i = 0; job_has_group(job) && i < job->holding_count; i++) {
        struct holding *holding = &job->holdings[i];
        if ((job->gpu_portion || holding->total.shared) && strcmp(holding->total.name, name) == 0)
            return holding;
    }
    return NULL;
}

/* Where jobs share a GPU, each one's memory is that of the processes in its cgroup. */
static void watch_gpu(void *self, const char *name, const struct gpu_process *processes,
                      size_t count)
{
    struct engine *engine = self;
    struct books *books = engine->books;
    bool any = false;
    engine_lock(engine);
    for (struct job *job = books->jobs; job; job = job->next) {
        job->process_sum_bytes = LEDGER_UNKNOWN;
        any |= shared_holding(job, name) != NULL;
    }
    for (size_t i = 0; any && i < count; i++) {
        struct job *job =
            processes[i].bytes.valid ? books_find_process(books, processes[i].pid) : NULL;
        struct holding *holding = job ? shared_holding(job, name) : NULL;
        if (holding) {
            ledger_add(&job->process_sum_bytes, gpu_process_new_bytes(processes, i));
            ledger_raise(&holding->process_mem_bytes, job->process_sum_bytes);
        }
    }
    engine_unlock(engine);
}

static bool wants_gpu(void *self, const char *name)
{
    struct engine *engine = self;
    engine_lock(engine);
    bool wanted = profile_wants_gpu(engine->books, name);
    engine_unlock(engine);
    return wanted;
}

static void name_chassis(void *self, const char *ids)
{
    struct engine *engine = self;
    engine_lock(engine);
    TEXT_COPY(engine->books->hardware.chassis, ids);
    engine_unlock(engine);
}

int engine_load(struct engine *engine, struct plan *plan, struct error *err)
{
    if (!(engine->books = books_create(&plan->books, clock_unix_ns())))
        return error_no_memory(err);
    struct error cause;
    char *text = spool_read_state(engine->spool);
    int rc = text ? books_load(engine->books, text, clock_monotonic_ns(), clock_unix_ns(), &cause)
                  : error_set(&cause, -errno, "%s", strerror(errno));
    free(text);
    if (rc < 0 && rc != -ENOENT)
        log_line("the saved state cannot be used, so counting starts afresh: %s", cause.text);
    spool_recover(engine->spool, engine->books->epoch, engine->books->sequence);
    return 0;
}

/* A GPU's driver may take seconds to start, and jobs' GPUs cannot be found without it. */
static void await_sources(struct engine *engine)
{
    int64_t deadline_ns = clock_monotonic_ns() + START_PATIENCE_NS;
    for (bool ready = false; !ready; poll(NULL, 0, 2)) {
        sampler_watch(engine->sampler);
        engine_lock(engine);
        ready = true;
        for (unsigned i = 0; i < engine->beat; i++) {
            const struct feed *feed = &engine->books->hardware.feeds[i];
            /* A BMC need not have answered, but the first tick must know of its meter. */
            ready &= feed->is_announced &&
                     (is_bmc(engine->sources[i]) || feed->read_ns || !feed->period_ns);
        }
        engine->started = ready |= clock_monotonic_ns() > deadline_ns;
        engine_unlock(engine);
    }
}

int engine_start(struct engine *engine, const struct config *config, struct plan *plan,
                 struct error *err)
{
    plan->context.base.job.watch_gpu = watch_gpu;
    plan->context.base.job.watch_self = engine;
    plan->context.base.profilers = ~plan->books.profiling.forbidden & 1U << PROFILER_GPU;
    plan->context.base.wants_gpu = wants_gpu;
    plan->context.base.wants_self = engine;
    plan->context.name_chassis = name_chassis;
    plan->context.name_self = engine;
    struct sampler_config sampling = {
        .sources = engine->sources,
        .excluded = engine->excluded,
        .context = &plan->context.base,
        .clock = &system_clock,
        .sink = {engine, on_source, on_samples, on_edge, on_edge},
        .period_ns = plan->books.period_ns,
        .poll_period_ns = agent_ns(config, AGENT_PEAK_PERIOD),
    };
    engine->event_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    int rc = engine->event_fd < 0 ? -errno : thread_start(NULL, keep, engine);
    if (rc < 0)
        return error_set(err, rc, "cannot start a thread: %s", strerror(-rc));
    if ((rc = sampler_create(&sampling, &engine->sampler, err)) < 0)
        return rc;
    await_sources(engine);
    sampler_start(engine->sampler, 0);
    engine_flush(engine, clock_monotonic_ns() + START_PATIENCE_NS);
    return 0;
}

void engine_ask(struct engine *engine)
{
    engine_lock(engine);
    watches_drain(&engine->books->tree.watches);
    engine->asked_ns = clock_monotonic_ns();
    uint64_t sources = engine->prompt | UINT64_C(1) << engine->beat;
    engine_unlock(engine);
    sampler_ask(engine->sampler, sources);
}

void engine_hurry(struct engine *engine)
{
    sampler_watch(engine->sampler);
    engine_lock(engine);
    if (engine->is_open)
        close_tick(engine);
    engine_unlock(engine);
}

void engine_flush(struct engine *engine, int64_t deadline_ns)
{
    int64_t begin_ns = clock_monotonic_ns();
    engine_ask(engine);
    for (bool done = false; !done && clock_monotonic_ns() < deadline_ns;) {
        eventfd_t count;
        if (poll(&(struct pollfd){engine->event_fd, POLLIN}, 1, 250) == 0)
            engine_hurry(engine);
        eventfd_read(engine->event_fd, &count);
        engine_lock(engine);
        if (engine->books->settled_ns >= begin_ns && engine->offered_ns < begin_ns) {
            engine->books->has_news = true;
            offer(engine);
        }
        done = engine->durable_ns >= begin_ns;
        engine_unlock(engine);
    }
}
