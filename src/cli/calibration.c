#include "cli/calibration.h"

#include <errno.h>
#include <string.h>

#include "analysis/host_parts.h"
#include "base/clock.h"
#include "format/power_log.h"

static int add_host(struct calibration *calibration, const struct host_result *host, bool own_meter,
                    struct error *err)
{
    struct node_kind node = parts_node_kind(host), *known = &calibration->node;
    if (calibration->host[0] && strcmp(calibration->host, host->info.name) != 0)
        return error_set(
            err, -EINVAL,
            "the run has several hosts, such as %s and %s; name the meter's with --host",
            calibration->host, host->info.name);
    if (calibration->host[0] && (node.parts != known->parts || node.gpu_count != known->gpu_count ||
                                 node.cpu_modelled != known->cpu_modelled))
        return error_set(err, -EINVAL,
                         "the rounds of %s have different meters; name one round's recording",
                         host->info.name);
    TEXT_COPY(calibration->host, host->info.name);
    *known = node;
    for (size_t i = 0; i < host->warnings.count; i++)
        text_list_addf(&calibration->warnings, "%s", host->warnings.items[i]);
    if (power_track_append(&calibration->components, &host->tracks->components) < 0 ||
        (own_meter && power_track_append(&calibration->meter, &host->tracks->node) < 0))
        return error_no_memory(err);
    return 0;
}

static int load_components(const struct config *config, char *path, struct calibration *calibration,
                           struct error *err)
{
    struct load_request request = {config, INT64_MIN, INT64_MAX, .calibrating = true};
    struct report report;
    const char *wanted = option_text(config, OPT_HOST);
    int rc = load_paths(&path, 1, &request, &report, err);
    size_t named = 0;
    for (size_t i = 0; wanted && i < report.host_count; i++)
        named += strcmp(report.hosts[i].info.name, wanted) == 0;
    if (rc == 0 && wanted && !named)
        rc = error_set(err, -ENOENT, "%s has no host %s (--host)", path, wanted);
    for (size_t i = 0; rc == 0 && i < report.host_count; i++) {
        const struct host_result *host = &report.hosts[i];
        if (host->tracks && (!wanted || strcmp(host->info.name, wanted) == 0))
            rc = add_host(calibration, host, !option_text(config, OPT_METER), err);
    }
    for (size_t i = 0; report.is_log && i < report.warnings.count; i++)
        text_list_addf(&calibration->warnings, "%s", report.warnings.items[i]);
    calibration->has_dates = report.has_dates;
    report_clear(&report);
    if (rc == 0 && !calibration->node.parts)
        return error_set(err, -ENODATA,
                         "%s has no CPU, memory or GPU energy for a model to start from", path);
    return rc;
}

/* A meter that reads 0 W on a running node has dropped out. */
static int track_meter(const struct log_series *series, size_t channel, struct power_track *track)
{
    track->period_ns = series->catalog.period_ns;
    int64_t last_ns = 0;
    double last_w = NAN;
    for (size_t row = 0; row < series->row_count; row++) {
        struct reading reading = series->readings[row * series->catalog.channel_count + channel];
        if (!reading.valid || !reading.raw)
            continue;
        double watts = (double)reading.raw / 1e6;
        int64_t interval_ns = series->unix_ns[row] - last_ns;
        bool gap = power_track_is_gap(interval_ns, track->period_ns);
        if (power_track_add(track, series->unix_ns[row],
                            gap ? NAN : (last_w + watts) / 2 * clock_seconds(interval_ns)) < 0)
            return -ENOMEM;
        last_ns = series->unix_ns[row];
        last_w = watts;
    }
    return 0;
}

/* The reader of logs names the options of PATH; the meter's log has its own. */
static void rename_options(struct error *err, const char *from, const char *to)
{
    char *at = strstr(err->text, from);
    if (at)
        error_format(err, "%.*s%s%s", (int)(at - err->text), err->text, to, at + strlen(from));
}

static int load_meter(const struct config *config, struct calibration *calibration,
                      struct error *err)
{
    const char *path = option_text(config, OPT_METER);
    struct power_log log;
    struct power_log_options options = {
        option_text(config, OPT_METER_TIME),
        "none",
        "none",
        "none",
        option_text(config, OPT_METER_COLUMN),
        option_text(config, OPT_DATE_ORDER),
    };
    int rc = power_log_read(path, &options, &log, err);
    if (rc < 0) {
        rename_options(err, ", --cpu-columns, --dram-columns or --gpu-columns", "");
        rename_options(err, "--node-column", "--meter-column");
        rename_options(err, "--time-column", "--meter-time");
        return rc;
    }
    if (log.series_count != 1 || log.series->catalog.devices[0].kind != DEVICE_NODE)
        rc = error_set(err, -EINVAL, "%s is not a log of one whole node's power", path);
    else if (log.elapsed_time == calibration->has_dates)
        rc = error_set(
            err, -EINVAL,
            "the logs cannot be matched: the times of %s have %s, and the components' %s", path,
            log.elapsed_time ? "no dates" : "dates", log.elapsed_time ? "do" : "do not");
    else if (track_meter(log.series, 0, &calibration->meter) < 0)
        rc = error_no_memory(err);
    else if (calibration->meter.count < 2)
        rc = error_set(err, -ENODATA, "%s has no readings above 0 W", path);
    for (size_t i = 0; i < log.warnings.count; i++)
        text_list_addf(&calibration->warnings, "%s", log.warnings.items[i]);
    power_log_clear(&log);
    return rc;
}

int calibration_load(const struct config *config, char *path, struct calibration *calibration,
                     struct error *err)
{
    *calibration = (struct calibration){0};
    int rc = load_components(config, path, calibration, err);
    if (rc == 0 && option_text(config, OPT_METER))
        return load_meter(config, calibration, err);
    if (rc == 0 && !calibration->meter.count)
        return error_set(err, -ENODATA,
                         "%s has no meter of the whole node; give a log of one with --meter", path);
    return rc;
}

void calibration_clear(struct calibration *calibration)
{
    power_track_clear(&calibration->components);
    power_track_clear(&calibration->meter);
    text_list_clear(&calibration->warnings);
}
