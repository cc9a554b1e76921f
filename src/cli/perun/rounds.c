#include "cli/perun/rounds.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/folder.h"
#include "cli/load/load.h"
#include "cli/perun/convert.h"
#include "cli/perun/load.h"
#include "cli/perun/store.h"
#include "cli/publish.h"
#include "format/perun/formats.h"
#include "sampler/marks.h"

/* In a run's folder, once perun's files are written. It holds the id that the run has there. */
#define SAVED_FILE ".perun"
#define LONGEST_WAIT_S 3600

/* perun takes the word SLURM for "as Slurm calls it". */
static const char *named(const struct perun_settings *settings, enum perun_key key,
                         const char *variable)
{
    const char *name = settings->values[key];
    return name && strcmp(name, "SLURM") == 0 ? getenv(variable) : name;
}

void perun_platform(char *text, size_t size)
{
    struct utsname system = {0};
    char libc[64] = "";
    uname(&system);
    confstr(_CS_GNU_LIBC_VERSION, libc, sizeof libc);
    const char *version = text_after(libc, "glibc ");
    snprintf(text, size, "%s-%s-%s%s%s", system.sysname, system.release, system.machine,
             version ? "-with-glibc" : "", version ? version : "");
}

static int make_run(const struct perun_rounds *rounds, const struct report *report,
                    struct perun_tree *tree, struct perun_item **run, struct error *err)
{
    const struct perun_settings *settings = &rounds->call->settings;
    char *folder = (char *)rounds->session.folder, started[PERUN_TIME_BYTES], platform[256];
    const char *id = named(settings, PERUN_RUN_ID, "SLURM_JOB_ID");
    struct report renamed = *report;
    TEXT_COPY(renamed.run_id, id ? id : perun_time(started, report->from_unix_ns));
    if (rounds->is_script && report->exit_status)
        snprintf(renamed.app, sizeof renamed.app, "failed_%.240s", report->app);
    int rc = perun_convert(tree, &(struct text_list){&folder, 1}, &renamed, settings, run, err);
    perun_platform(platform, sizeof platform);
    PERUN_EACH_NODE (round, *run) {
        perun_set_text(tree, round, "platform", platform);
        perun_set_text(tree, round, "python", rounds->python);
        perun_set_text(tree, round, "mpi_version", rounds->session.info.launch.launcher);
    }
    perun_set_text(tree, *run, "jobwatt_recordings", folder);
    return rc;
}

/* In a parallel job, this is done by the sampler of rank 0's node. */
static void save(const struct report *report, void *context)
{
    const struct perun_rounds *rounds = context;
    const struct perun_settings *settings = &rounds->call->settings;
    struct perun_names names = {0};
    struct perun_tree tree;
    struct perun_item *run;
    struct error err;
    perun_tree_init(&tree, perun_setting(settings, PERUN_DATA_OUT));
    for (size_t i = 0; report && i < report->warnings.count; i++)
        perun_log(settings, PERUN_LOG_WARNING, "%s", report->warnings.items[i]);
    if (report && report->usage.total.basis == BASIS_MODELLED)
        perun_log(settings, PERUN_LOG_WARNING, PERUN_MODEL_NOTE " They are in %s",
                  rounds->session.folder);
    if (report && report->usage.wall.basis)
        perun_log(settings, PERUN_LOG_WARNING, PERUN_WALL_NOTE);
    if (report && make_run(rounds, report, &tree, &run, &err) < 0) {
        perun_log(settings, PERUN_LOG_ERROR, "perun's files are not written: %s", err.text);
        if (rounds->session.save_failure)
            report_write_text(report, stderr);
    } else if (report) {
        TEXT_COPY(names.app, perun_text(run, "app_name", ""));
        perun_store_run(&tree, run, settings, &names);
    }
    perun_tree_clear(&tree);
    if (rounds->session.folder[0])
        folder_replace_file(rounds->session.folder, SAVED_FILE, names.id, strlen(names.id));
}

static int configure(struct perun_call *call, const char *name, struct error *err)
{
    const struct perun_settings *settings = &call->settings;
    char out[PATH_MAX], wait[16];
    const char *app = named(settings, PERUN_APP_NAME, "SLURM_JOB_NAME");
    double wait_s = perun_setting_number(settings, PERUN_QUEUE_TIMEOUT);
    snprintf(wait, sizeof wait, "%g", wait_s < LONGEST_WAIT_S ? wait_s : LONGEST_WAIT_S);
    if (!folder_join(out, perun_setting(settings, PERUN_DATA_OUT), PERUN_RECORDINGS_FOLDER))
        return error_set(err, -EINVAL, "data_out is too long");
    const char *values[OPT_COUNT] = {[OPT_OUT] = out,
                                     [OPT_NAME] = app ? app : name,
                                     [OPT_RUN_ID] = named(settings, PERUN_RUN_ID, "SLURM_JOB_ID"),
                                     [OPT_QUIET] = "yes",
                                     [OPT_FORMAT] = "text",
                                     [OPT_WAIT] = wait};
    int rc = 0;
    for (size_t id = 0; rc == 0 && id < OPT_COUNT; id++) {
        if (values[id])
            rc = config_set(&call->config, id, values[id], ORIGIN_FLAG, "perun", err);
    }
    return rc;
}

/* A function's ranks are no sampler's children, so what they use cannot be told apart. */
static void join_as_function(struct perun_rounds *rounds)
{
    struct session *session = &rounds->session;
    for (size_t i = 0; source_list[i]; i++) {
        if (source_list[i] == &source_process)
            session->sampling.config.excluded |= UINT64_C(1) << i;
    }
    snprintf(session->key, sizeof session->key, "%.200s-%" PRIx64, rounds->launcher.key,
             text_hash(0, session->info.app));
}

int perun_rounds_describe(struct perun_rounds *rounds, struct perun_call *call, const char *name,
                          bool is_attached, struct error *err)
{
    struct session *session = &rounds->session;
    rounds->call = call;
    rounds->marks_fd = -1;
    rounds->warmup = (unsigned)perun_setting_number(&call->settings, PERUN_WARMUP_ROUNDS);
    rounds->count = (unsigned)perun_setting_number(&call->settings, PERUN_ROUNDS);
    int rc = configure(call, name, err);
    if (rc < 0 || (rc = session_describe(session, &call->config, call->operands, err)) < 0)
        return rc;
    session->info.round_count = rounds->count > 1 ? rounds->count : 0;
    /* Under torchrun, perun's users give each rank's function a name of its own. */
    bool is_own = is_attached && call->settings.values[PERUN_APP_NAME] &&
                  launcher_find(&session->sampling.context, &rounds->launcher) &&
                  strcmp(rounds->launcher.name, "torchrun") == 0;
    rounds->parallel = !is_own && rank_find_launcher(session, &rounds->launcher);
    if (rounds->parallel && is_attached)
        join_as_function(rounds);
    session->sequel = save;
    session->sequel_context = rounds;
    return 0;
}

struct job_processes *perun_rounds_job(struct perun_rounds *rounds)
{
    return rounds->parallel ? &rounds->rank_job : &rounds->session.sampling.context.job;
}

void perun_round_prepare(struct perun_rounds *rounds)
{
    if ((rounds->marks_fd = mark_pool_create(rounds->marks)) < 0)
        rounds->marks[0] = '\0';
}

static int begin_as_rank(struct perun_rounds *rounds, struct error *err)
{
    struct session *session = &rounds->session;
    struct job_processes *job = &rounds->rank_job;
    job->ended_cpu_ns = job->ended_read_bytes = job->ended_write_bytes = job->ended_peak_bytes = 0;
    for (int i = 0; i < ENDED_COUNTS; i++)
        job->ended_counts[i] = 0;
    job->counts_calls = session->sampling.context.job.counts_calls;
    /* Each round has a sampler, and a socket, of its own. */
    rounds->this_round = rounds->launcher;
    snprintf(rounds->this_round.key, sizeof rounds->this_round.key, "%.230s-%u", session->key,
             session->info.round);
    rounds->rank = (struct applicant){session, &rounds->this_round, rounds->marks_fd, .fd = -1};
    int rc = rank_join(&rounds->rank);
    bool refused = rc == 0 && rounds->rank.answer.type == MESSAGE_FAILURE;
    if (refused && !rounds->done)
        return error_set(err, -EIO, "%s", rounds->rank.answer.text);
    /* As when the node's other ranks have ended this round already. The job goes on. */
    if (refused) {
        complain(0, "warning: rank %u runs round %u unmeasured: %s", rounds->launcher.rank,
                 rounds->done + 1, rounds->rank.answer.text);
        close(rounds->rank.fd);
        rounds->joined = -EIO;
        return 0;
    }
    if (rc == 0)
        snprintf(session->folder, sizeof session->folder, "%s", rounds->rank.answer.text);
    rounds->joined =
        rank_await_start(&rounds->rank, rc, rounds->child ? rounds->child->witness : 0);
    return 0;
}

static int begin_alone(struct perun_rounds *rounds, struct error *err)
{
    struct session *session = &rounds->session;
    if (session->sampler)
        session_close(session);
    int rc = session_open(session, err);
    if (rc < 0) {
        session_discard(session);
        return rc;
    }
    if (rounds->marks_fd >= 0)
        sampler_add_marks(session->sampler, rounds->marks_fd, 0);
    session_start(session);
    return 0;
}

int perun_round_begin(struct perun_rounds *rounds, struct error *err)
{
    rounds->session.info.round = rounds->done;
    int rc = rounds->parallel ? begin_as_rank(rounds, err) : begin_alone(rounds, err);
    rounds->is_open = rc == 0;
    return rc;
}

int64_t perun_round_watch(struct perun_rounds *rounds)
{
    if (!rounds->is_open || rounds->parallel)
        return SESSION_WATCH_NS;
    sampler_watch(rounds->session.sampler);
    return session_watch_in_ns(&rounds->session);
}

int perun_round_end(struct perun_rounds *rounds, const struct child_end *end, bool lives_on)
{
    int others = -1;
    if (!rounds->parallel) {
        session_stop(&rounds->session, end);
    } else if (rounds->joined == 0) {
        rank_leave(&rounds->rank, end, &rounds->rank_job, lives_on && !end->exit_status);
        close(rounds->rank.fd);
        /* Two samplers at once would count the node twice. It hangs up on all when it is done. */
        if (!end->exit_status)
            others = message_connect(rounds->rank.socket_name);
    }
    if (!rounds->parallel && end->exec_errno) {
        session_discard(&rounds->session);
        session_close(&rounds->session);
    } else {
        rounds->done++;
    }
    if (rounds->marks_fd >= 0)
        close(rounds->marks_fd);
    rounds->marks_fd = -1;
    rounds->is_open = false;
    return others < 0 ? -1 : others;
}

static bool read_saved_id(const struct perun_rounds *rounds, char *id, size_t size)
{
    return sysroot_read_text(&sysroot_own, id, size, "%s/" SAVED_FILE, rounds->session.folder) >= 0;
}

static bool is_rank_0(const struct perun_rounds *rounds)
{
    return rounds->done && rounds->session.folder[0] &&
           (!rounds->parallel || (rounds->launcher.rank == 0 && rounds->joined == 0));
}

void perun_rounds_conclude(struct perun_rounds *rounds, bool failed)
{
    char id[256];
    if (!rounds->parallel && rounds->done)
        publish_run(&rounds->session, false);
    if (!rounds->parallel || failed || !is_rank_0(rounds))
        return;
    int64_t deadline_ns = clock_monotonic_ns() + FINISH_PATIENCE_NS +
                          (int64_t)option_number(&rounds->call->config, OPT_WAIT) * NS_PER_S;
    while (!read_saved_id(rounds, id, sizeof id) && clock_monotonic_ns() < deadline_ns &&
           !(rounds->child && rounds->child->interrupted))
        usleep(10000);
}

void perun_rounds_write_run(struct perun_rounds *rounds, FILE *out)
{
    struct report report = {0};
    struct perun_tree tree;
    struct perun_item *run;
    struct error err;
    char id[256];
    perun_tree_init(&tree, perun_setting(&rounds->call->settings, PERUN_DATA_OUT));
    if (is_rank_0(rounds) && read_saved_id(rounds, id, sizeof id) && id[0] &&
        load_run(rounds->session.folder, LOAD_AS_RECORDED, &report, &err) == 0 &&
        make_run(rounds, &report, &tree, &run, &err) == 0) {
        run->name = id;
        perun_json_write(&tree, run, out);
    } else {
        fputs("null", out);
    }
    fputc('\n', out);
    report_clear(&report);
    perun_tree_clear(&tree);
}
