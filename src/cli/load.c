#include "cli/load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/sysroot.h"
#include "cli/folder.h"
#include "format/power_log.h"
#include "report/columns.h"

/* What tells one recording from another, whatever its file is called. */
struct identity {
    int64_t anchor_unix_ns;
    char host[sizeof((struct host_info *)0)->name];
};

struct loading {
    const struct load_request *request;
    struct report *report;
    bool has_span;
    int64_t first_unix_ns, last_unix_ns; /* whatever the window */
    struct identity *seen;
    size_t seen_count;
};

static int64_t to_host_clock(int64_t unix_ns, int64_t offset_ns)
{
    int64_t time_ns;
    if (unix_ns == INT64_MIN || unix_ns == INT64_MAX ||
        __builtin_sub_overflow(unix_ns, offset_ns, &time_ns))
        return unix_ns;
    return time_ns;
}

/* offset_ns turns the samples' clock into Unix time. */
static struct host_analysis *begin_host(const struct loading *loading, const struct host_info *host,
                                        struct analysis_options options, int64_t offset_ns)
{
    options.from_ns = to_host_clock(loading->request->from_unix_ns, offset_ns);
    options.to_ns = to_host_clock(loading->request->to_unix_ns, offset_ns);
    return host_analysis_create(host, &options);
}

/* Destroys the analysis. NULL without memory. */
static struct host_result *end_host(struct loading *loading, struct host_analysis *analysis,
                                    int64_t offset_ns)
{
    int64_t start_ns, end_ns;
    if (host_analysis_span(analysis, &start_ns, &end_ns)) {
        if (!loading->has_span || start_ns + offset_ns < loading->first_unix_ns)
            loading->first_unix_ns = start_ns + offset_ns;
        if (!loading->has_span || end_ns + offset_ns > loading->last_unix_ns)
            loading->last_unix_ns = end_ns + offset_ns;
        loading->has_span = true;
    }
    struct host_result *host = ARRAY_ADD(loading->report->hosts, loading->report->host_count);
    int rc = host ? host_analysis_finish(analysis, host) : -ENOMEM;
    host_analysis_destroy(analysis);
    return rc == 0 ? host : NULL;
}

static int conclude(const struct loading *loading, struct error *err)
{
    const struct load_request *request = loading->request;
    struct report *report = loading->report;
    bool cut_head = request->from_unix_ns > loading->first_unix_ns;
    bool cut_tail = request->to_unix_ns < loading->last_unix_ns;
    report->windowed = loading->has_span && (cut_head || cut_tail);
    report->has_dates = loading->has_span;
    report->from_unix_ns = cut_head ? request->from_unix_ns : loading->first_unix_ns;
    report->to_unix_ns = cut_tail ? request->to_unix_ns : loading->last_unix_ns;
    char first[UNITS_TEXT], last[UNITS_TEXT];
    if (report->windowed && report->from_unix_ns >= report->to_unix_ns)
        return error_set(err, -ERANGE,
                         "--from and --to leave nothing: the readings go from %s to %s",
                         time_for_programs(first, loading->first_unix_ns),
                         time_for_programs(last, loading->last_unix_ns));
    report_conclude(report);
    return 0;
}

static void note_outcome(const struct recording_outcome *outcome, const char *name,
                         struct host_result *host, struct report *report)
{
    host->complete = outcome->complete;
    report->complete &= outcome->complete;
    if (outcome->end.known && (!report->has_exit || !report->exit_status)) {
        report->has_exit = true;
        report->exit_status = outcome->end.exit_status;
        report->signal = outcome->end.signal;
    }
    if (outcome->damaged_places)
        text_list_addf(&host->warnings,
                       "%s is damaged at byte %llu; what could be read is reported.", name,
                       (unsigned long long)outcome->first_damage_at);
    else if (!outcome->complete)
        text_list_addf(
            &host->warnings,
            "The recording is incomplete: the job is still running, or jobwatt was killed. "
            "The figures go up to the last reading.");
}

/* A copy beside the original would double the host's energy. */
static int claim(struct loading *loading, const struct run_info *info, struct error *err)
{
    for (size_t i = 0; i < loading->seen_count; i++) {
        if (loading->seen[i].anchor_unix_ns == info->anchor_unix_ns &&
            strcmp(loading->seen[i].host, info->host.name) == 0)
            return error_set(err, -EEXIST, "a copy of another recording of %s", info->host.name);
    }
    struct identity *slot = ARRAY_ADD(loading->seen, loading->seen_count);
    if (!slot)
        return error_no_memory(err);
    slot->anchor_unix_ns = info->anchor_unix_ns;
    TEXT_COPY(slot->host, info->host.name);
    return 0;
}

static bool same_factors(const struct factors *a, const struct factors *b)
{
    return a->pue == b->pue && a->overhead_w == b->overhead_w &&
           a->carbon_g_per_kwh == b->carbon_g_per_kwh && a->price_per_kwh == b->price_per_kwh &&
           strcmp(a->currency, b->currency) == 0;
}

static bool is_repriced(const struct run_info *info, const struct factors *factors)
{
    struct reckoning recorded;
    struct error ignored;
    return reckoning_from_recording(info, NULL, &recorded, &ignored) == 0 &&
           !same_factors(&recorded.factors, factors);
}

static int add_recording(struct loading *loading, const struct recording_input *input,
                         const char *name, struct error *err)
{
    struct report *report = loading->report;
    struct run_info info;
    struct reckoning reckoning;
    struct recording_reader *reader = NULL;
    struct host_analysis *analysis = NULL;
    struct recording_outcome outcome;
    int rc = recording_reader_open(input, &info, &reader, err);
    if (rc == 0)
        rc = claim(loading, &info, err);
    if (rc == 0)
        rc = reckoning_from_recording(&info, loading->request->config, &reckoning, err);
    int64_t offset_ns = rc == 0 ? info.anchor_unix_ns - info.anchor_ns : 0;
    if (rc == 0 && !(analysis = begin_host(loading, &info.host, reckoning.analysis, offset_ns)))
        rc = error_no_memory(err);
    if (rc == 0) {
        struct sink sink = host_analysis_sink(analysis);
        rc = recording_reader_replay(reader, &sink, &outcome, err);
    }
    recording_reader_destroy(reader);
    if (rc != 0) {
        host_analysis_destroy(analysis);
        return error_set(err, rc, "%s: %s", name, err->text);
    }

    struct host_result *host = end_host(loading, analysis, offset_ns);
    if (!host)
        return error_no_memory(err);
    host->round = info.round;
    if (report->host_count == 1) {
        TEXT_COPY(report->app, info.app);
        TEXT_COPY(report->run_id, info.run_id);
        TEXT_COPY(report->command, info.command);
        report->factors = reckoning.factors;
        report->repriced = loading->request->config && is_repriced(&info, &report->factors);
    } else if (!same_factors(&report->factors, &reckoning.factors)) {
        text_list_addf(&report->warnings,
                       "The hosts were run with different factors; those of %s are used for all.",
                       report->hosts[0].info.name);
    }
    note_outcome(&outcome, name, host, report);
    return 0;
}

int load_recording(const struct recording_input *input, const char *name,
                   const struct load_request *request, struct report *report, struct error *err)
{
    *report = (struct report){.complete = true};
    struct loading loading = {.request = request, .report = report};
    int rc = add_recording(&loading, input, name, err);
    free(loading.seen);
    return rc < 0 ? rc : conclude(&loading, err);
}

static int add_file(struct loading *loading, const char *folder, const char *name,
                    struct error *err)
{
    char path[PATH_MAX];
    int fd = folder_join(path, folder, name) ? sysroot_open_path(path) : -ENAMETOOLONG;
    if (fd < 0)
        return error_set(err, fd, "cannot read %s/%s: %s", folder, name, strerror(-fd));
    int rc = add_recording(loading, &(struct recording_input){.fd = fd}, path, err);
    close(fd);
    return rc;
}

int load_run(const char *folder, const struct load_request *request, struct report *report,
             struct error *err)
{
    *report = (struct report){.complete = true};
    struct loading loading = {.request = request, .report = report};
    struct text_list names;
    folder_list_recordings(folder, &names);
    int rc = error_set(err, -ENOENT, "no recording is in %s", folder);
    for (size_t i = 0; i < names.count && rc != -ENOMEM; i++) {
        if ((rc = add_file(&loading, folder, names.items[i], err)) < 0) {
            text_list_addf(&report->warnings, "%s; it is left out.", err->text);
            report->complete &= rc == -EEXIST;
        }
    }
    text_list_clear(&names);
    free(loading.seen);
    return rc == -ENOMEM || !report->host_count ? rc : conclude(&loading, err);
}

static void feed_log(const struct power_log *log, const struct sink *sink)
{
    int64_t start_ns = INT64_MAX, end_ns = INT64_MIN;
    for (unsigned i = 0; i < log->series_count; i++) {
        const struct log_series *series = &log->series[i];
        int64_t first_ns = series->unix_ns[0], last_ns = series->unix_ns[series->row_count - 1];
        start_ns = first_ns < start_ns ? first_ns : start_ns;
        end_ns = last_ns > end_ns ? last_ns : end_ns;
        sink->source(sink->self, i, &series->catalog);
    }
    sink->start(sink->self, start_ns);
    for (unsigned i = 0; i < log->series_count; i++) {
        const struct log_series *series = &log->series[i];
        for (size_t row = 0; row < series->row_count; row++) {
            struct sample sample = {i, series->readings + row * series->catalog.channel_count};
            sink->samples(sink->self, series->unix_ns[row], &sample, 1);
        }
    }
    sink->stop(sink->self, end_ns);
}

static int add_log(struct loading *loading, const struct power_log *log, const char *path,
                   struct error *err)
{
    const struct config *config = loading->request->config;
    struct report *report = loading->report;
    struct reckoning reckoning;
    if (log->series_count > MAX_SOURCES)
        return error_set(err, -E2BIG, "%s: more than %d GPUs in one log", path, MAX_SOURCES);
    int rc = reckoning_from_config(config, &reckoning, err);
    if (rc < 0)
        return rc;
    reckoning.analysis.use_model = false;
    reckoning.analysis.staggered = true;
    report->factors = reckoning.factors;
    const char *slash = strrchr(path, '/'), *named = option_text(config, OPT_HOST);
    TEXT_COPY(report->app, slash ? slash + 1 : path);
    struct host_info info = {0};
    TEXT_COPY(info.name, named ? named : report->app);

    struct host_analysis *analysis = begin_host(loading, &info, reckoning.analysis, 0);
    if (!analysis)
        return error_no_memory(err);
    struct sink sink = host_analysis_sink(analysis);
    feed_log(log, &sink);
    struct host_result *host = end_host(loading, analysis, 0);
    if (!host)
        return error_no_memory(err);
    host->complete = true;
    for (size_t i = 0; i < log->warnings.count; i++)
        text_list_addf(&report->warnings, "%s", log->warnings.items[i]);
    rc = conclude(loading, err);
    report->has_dates = !log->elapsed_time;
    return rc;
}

int load_power_log(const char *path, const struct load_request *request, struct report *report,
                   struct error *err)
{
    const struct config *config = request->config;
    *report = (struct report){.complete = true, .is_log = true};
    struct power_log_options options = {
        .time_column = option_text(config, OPT_TIME_COLUMN),
        .cpu_columns = option_text(config, OPT_CPU_COLUMNS),
        .dram_columns = option_text(config, OPT_DRAM_COLUMNS),
        .gpu_columns = option_text(config, OPT_GPU_COLUMNS),
        .node_column = option_text(config, OPT_NODE_COLUMN),
        .date_order = option_text(config, OPT_DATE_ORDER),
    };
    struct power_log log;
    int rc = power_log_read(path, &options, &log, err);
    if (rc < 0)
        return rc;
    rc = add_log(&(struct loading){.request = request, .report = report}, &log, path, err);
    power_log_clear(&log);
    return rc;
}
