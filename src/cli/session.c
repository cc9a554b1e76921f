#include "cli/session.h"

#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "base/thread.h"
#include "channel/profiler.h"
#include "cli/deadline.h"
#include "cli/factor_files.h"
#include "cli/folder.h"
#include "cli/naming.h"
#include "cli/net/save.h"
#include "cli/stacks/load.h"
#include "report/stacks.h"

/* How long the command's start, and the report, wait for a slow source. */
#define START_PATIENCE_NS (1500 * NS_PER_MS)
#define STOP_PATIENCE_NS (500 * NS_PER_MS)

int session_describe(struct session *session, const struct config *config, char *const *argv,
                     struct error *err)
{
    struct run_info *info = &session->info;
    struct reckoning reckoning;
    session->config = config;
    session->fd = -1;
    bool by_energy;
    int rc = sampling_prepare_run(config, &session->sampling, &info->host, &reckoning, err);
    if (rc < 0 || (rc = stacks_parse_weight(option_text(config, OPT_WEIGHT), &by_energy, err)) < 0)
        return rc;
    if (option_text(config, OPT_NAME))
        TEXT_COPY(info->app, option_text(config, OPT_NAME));
    else
        naming_app(argv, info->app, sizeof info->app);
    if (option_text(config, OPT_RUN_ID))
        TEXT_COPY(info->run_id, option_text(config, OPT_RUN_ID));
    else
        naming_run_id(&session->sampling.context, info->run_id, sizeof info->run_id);
    naming_command(argv, info->command, sizeof info->command);
    reckoning_record(config, info);
    deadline_record(info);
    sampling_add_profilers(&session->sampling);
    return factor_files_record(&reckoning, info, err);
}

static int create_recording(struct session *session, struct error *err)
{
    const char *out = option_text(session->config, OPT_OUT);
    if (session->folder[0])
        return folder_create_recording(session->folder, &session->info, err);
    struct folder_claim claim = {session->key, session->key_repeats};
    history_sum_read(&session->earlier_runs, out, session->info.app);
    int fd = folder_create_run(out, session->key[0] ? &claim : NULL, &session->info,
                               session->folder, err);
    history_sum_note_own_folder(&session->earlier_runs);
    if (fd < 0)
        session->folder[0] = '\0';
    return fd;
}

static bool is_full_disk(int rc)
{
    return rc == -ENOSPC || rc == -EDQUOT;
}

int session_check_folder(const struct session *session, struct error *err)
{
    struct run_info info = session->info;
    char folder[PATH_MAX];
    int fd = folder_create_run(option_text(session->config, OPT_OUT), NULL, &info, folder, err);
    if (fd < 0)
        return is_full_disk(fd) ? 0 : fd;
    close(fd);
    folder_remove_run(folder, &info);
    return 0;
}

/* A vendor library that crashes must not take the command's exit status with it. */
static void on_fault(int number)
{
    sampler_park_if_in_source();
    signal(number, SIG_DFL);
    raise(number);
}

struct note {
    const struct sink *sink;
    unsigned source;
    const char *text;
};

/* It travels as a source that has nothing but the warning. */
static void add_note(void *argument)
{
    const struct note *note = argument;
    struct catalog catalog = {.source = "run"};
    text_list_addf(&catalog.warnings, "%s", note->text);
    note->sink->source(note->sink->self, note->source, &catalog);
    catalog_clear(&catalog);
}

int session_open(struct session *session, struct error *err)
{
    session->info.anchor_unix_ns = clock_unix_ns();
    session->info.anchor_ns = clock_monotonic_ns();
    /* A wrong folder is the user's to mend before the job runs; a full disk must not stop it. */
    session->fd = create_recording(session, err);
    if (session->fd < 0 && !is_full_disk(session->fd))
        return session->fd;
    if (session->fd < 0)
        session->save_failure = session->fd;

    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < ARRAY_LENGTH(faults); i++)
        sigaction(faults[i], &(struct sigaction){.sa_handler = on_fault}, NULL);
    setup_raise_file_limit();
    if (session->info.annex)
        session->sampling.context.counters = NULL;
    if (session->sampling.context.counters)
        command_counters_begin(session->sampling.context.counters);
    if (!(session->writer = recording_writer_create(session->fd, &session->info)))
        return error_no_memory(err);
    session->sampling.config.sink = recording_writer_sink(session->writer);
    if (session->note[0])
        add_note(&(struct note){&session->sampling.config.sink, MAX_SOURCES - 1, session->note});
    return sampler_create(&session->sampling.config, &session->sampler, err);
}

/* False without a folder. */
static bool recording_path(const struct session *session, char path[PATH_MAX])
{
    return session->folder[0] && folder_recording_path(session->folder, &session->info, path);
}

/* The snapshots lie outside the time that is measured, so taking them is charged to no job. */
static int save_snapshot(const struct session *session, enum net_moment moment, struct error *err)
{
    char path[PATH_MAX];
    if (!recording_path(session, path))
        return error_set(err, -ENOSPC, "there is no folder for it");
    return net_save_snapshot(&session->sampling.context, session->info.host.name, path, moment,
                             err);
}

static void save_first_snapshot(struct session *session)
{
    struct error err;
    char text[sizeof err.text + 64];
    session->has_snapshot = save_snapshot(session, NET_START, &err) == 0;
    if (session->has_snapshot)
        return;
    snprintf(text, sizeof text, "--net full took no snapshot: %s.", err.text);
    sampler_with_sink(session->sampler, add_note,
                      &(struct note){&session->sampling.config.sink, MAX_SOURCES - 2, text});
}

static void start_stacks(struct session *session)
{
    char path[PATH_MAX];
    struct job_processes *job = &session->sampling.context.job;
    if (!recording_path(session, path))
        return;
    stack_sampling_start(&session->stacks, path,
                         (unsigned)option_number(session->config, OPT_STACK_RATE), job);
    stack_sampling_follow(&session->stacks, job);
}

static void count_commands(struct session *session)
{
    struct source_context *context = &session->sampling.context;
    if (context->counters)
        command_counters_follow(context->counters, &context->job);
}

void session_follow_ranks(struct session *session)
{
    count_commands(session);
    stack_sampling_follow(&session->stacks, &session->sampling.context.job);
}

void session_start(struct session *session)
{
    count_commands(session);
    if (session->sampling.snapshots && !session->info.annex)
        save_first_snapshot(session);
    if (session->sampling.context.profilers & 1U << PROFILER_STACKS && !session->info.annex)
        start_stacks(session);
    session->start_ns = sampler_start(session->sampler, START_PATIENCE_NS);
}

int64_t session_watch_in_ns(const struct session *session)
{
    int64_t wait_ns = (clock_monotonic_ns() - session->start_ns) / 2 + 200 * NS_PER_MS;
    return wait_ns < SESSION_WATCH_NS ? wait_ns : SESSION_WATCH_NS;
}

void session_stop(struct session *session, const struct child_end *end)
{
    recording_writer_set_exit(session->writer, end->exit_status, end->signal);
    sampler_stop(session->sampler, end->time_ns, STOP_PATIENCE_NS);
    /* Before the recording is complete, since other hosts' reports wait for just that. */
    stack_sampling_stop(&session->stacks, &session->sampling.context.job);
    if (session->has_snapshot)
        save_snapshot(session, NET_END, &(struct error){""});
    int rc = recording_writer_finish(session->writer);
    session->save_failure = session->save_failure ? session->save_failure : rc;
}

static void *destroy_sampler(void *sampler)
{
    sampler_destroy(sampler);
    return NULL;
}

void session_close(struct session *session)
{
    /* Closing a source can hang, so it is waited for only so long. */
    pthread_t thread;
    struct timespec limit = clock_timespec(clock_unix_ns() + STOP_PATIENCE_NS);
    if (thread_start(&thread, destroy_sampler, session->sampler) == 0 &&
        pthread_timedjoin_np(thread, NULL, &limit) != 0)
        pthread_detach(thread);
    recording_writer_destroy(session->writer);
    if (session->fd >= 0)
        close(session->fd);
    session->sampler = NULL;
    session->writer = NULL;
    session->fd = -1;
}

void session_discard(struct session *session)
{
    char recording[PATH_MAX], path[PATH_MAX];
    for (int moment = NET_START; session->has_snapshot && moment <= NET_END; moment++) {
        if (recording_path(session, recording) && net_snapshot_path(recording, moment, path))
            unlink(path);
    }
    if (session->fd >= 0 && recording_path(session, recording) && stacks_exist(recording) &&
        stacks_path(recording, path))
        unlink(path);
    if (session->folder[0] && session->fd >= 0)
        folder_remove_run(session->folder, &session->info);
}
