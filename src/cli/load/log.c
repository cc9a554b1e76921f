/* A report of another program's power log. */
#include <errno.h>
#include <string.h>

#include "cli/load/loading.h"
#include "format/power_log.h"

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
    struct analysis_options options;
    if (log->series_count > MAX_SOURCES)
        return error_set(err, -E2BIG, "%s: more than %d GPUs in one log", path, MAX_SOURCES);
    int rc = loading_reckon(loading, NULL, NULL, &options, err);
    if (rc < 0)
        return rc;
    if (log->elapsed_time &&
        (report->factors.carbon_series.path[0] || report->factors.price_series.path[0]))
        return error_set(
            err, -EINVAL,
            "%s has no dates, so a carbon or price file cannot be applied to it; give a "
            "fixed --carbon-intensity or --price",
            path);
    options.use_model = false;
    options.staggered = true;
    const char *slash = strrchr(path, '/'), *named = option_text(config, OPT_HOST);
    TEXT_COPY(report->app, slash ? slash + 1 : path);
    struct host_info info = {0};
    TEXT_COPY(info.name, named ? named : report->app);

    struct host_analysis *analysis = loading_begin_host(loading, &info, options, 0);
    if (!analysis)
        return error_no_memory(err);
    struct sink sink = host_analysis_sink(analysis);
    feed_log(log, &sink);
    struct host_result *host = loading_end_host(loading, analysis, 0);
    if (!host)
        return error_no_memory(err);
    host->complete = true;
    for (size_t i = 0; i < log->warnings.count; i++)
        text_list_addf(&report->warnings, "%s", log->warnings.items[i]);
    rc = loading_conclude(loading, err);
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
