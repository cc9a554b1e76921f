#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/net/diff.h"
#include "base/array.h"
#include "cli/commands.h"
#include "cli/net/files.h"
#include "cli/output.h"
#include "report/net/diff.h"

static const struct format {
    const char *name;
    void (*write)(const struct net_report *report, FILE *out);
} formats[] = {{"text", net_diff_write_text},
               {"json", net_diff_write_json},
               {"csv", net_diff_write_csv},
               {"html", net_diff_write_html}};

struct job {
    const struct format *format;
    struct snapshot before, after;
    struct host_result host;
    struct net_view view;
};

static void write_report(const void *subject, FILE *out)
{
    const struct job *job = subject;
    job->format->write(
        &(struct net_report){&job->before, &job->after, &job->view, &job->host.warnings}, out);
}

/* One in a file or a variable that this command lacks is meant for reports. */
static const struct format *find_format(const struct setting *setting)
{
    for (size_t i = 0; setting->text && i < ARRAY_LENGTH(formats); i++) {
        if (strcasecmp(setting->text, formats[i].name) == 0)
            return &formats[i];
    }
    return setting->origin == ORIGIN_FLAG ? NULL : formats;
}

/* A dump that was cut between two NICs looks whole by itself. */
static int check_dumps(const struct snapshot *before, const struct snapshot *after,
                       struct error *err)
{
    const struct snapshot *shorter = before->count < after->count ? before : after;
    const struct snapshot *longer = shorter == before ? after : before;
    if (!before->from_dump || !after->from_dump || before->count == after->count)
        return 0;
    return error_set(err, -EINVAL,
                     "%s is truncated, or from a different node: it has lines for %zu NICs, and %s "
                     "for %zu",
                     shorter->origin, shorter->count, longer->origin, longer->count);
}

static int work_out(const struct config *config, char **paths, struct job *job, struct error *err)
{
    struct text_list *warnings = &job->host.warnings;
    int rc = net_read_snapshot(paths[0], config, &job->before, warnings, err);
    if (rc < 0 || (rc = net_read_snapshot(paths[1], config, &job->after, warnings, err)) < 0 ||
        (rc = check_dumps(&job->before, &job->after, err)) < 0 ||
        (rc = net_diff(&job->before, &job->after, &job->host.network, warnings, err)) < 0)
        return rc;
    struct network_result *network = job->host.network;
    double seconds = NAN;
    for (size_t i = 0; i < network->count; i++)
        figure_raise(&seconds, network->nics[i].seconds);
    network->all_counters = option_is_on(config, OPT_ALL_COUNTERS);
    return net_view_make(&job->host, 1, seconds, &job->view) < 0 ? error_no_memory(err) : 0;
}

int command_net_diff(const struct config *config, char **operands)
{
    const char *output = option_text(config, OPT_OUTPUT);
    struct job job = {.format = find_format(&config->settings[OPT_FORMAT])};
    struct error err;
    if (!job.format)
        return complain(EXIT_USAGE, "--format: this command has text, json, csv and html only");
    if (!operands[0] || !operands[1])
        return complain(EXIT_USAGE, "net diff needs two snapshots; see jobwatt net diff --help");
    if (output_is_input(output, operands[0]) || output_is_input(output, operands[1]))
        return complain(EXIT_USAGE, "-o %s would overwrite measurements", output);

    int status = EXIT_SUCCESS;
    if (work_out(config, operands, &job, &err) < 0 ||
        net_write_file(output, write_report, &job, &err) < 0)
        status = complain(EXIT_FAILURE, "%s", err.text);
    for (size_t i = 0;
         !status && job.format->write == net_diff_write_csv && i < job.host.warnings.count; i++)
        complain(status, "warning: %s", job.host.warnings.items[i]);
    net_view_clear(&job.view);
    host_result_clear(&job.host);
    snapshot_clear(&job.before);
    snapshot_clear(&job.after);
    return status;
}
