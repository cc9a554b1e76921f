#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/net/files.h"
#include "cli/sampling.h"
#include "report/net/diff.h"
#include "source/net/collect.h"

static void write_net_prof(const void *snapshot, FILE *out)
{
    snapshot_write_net_prof(snapshot, out);
}

static int take(const struct config *config, const char *folder, struct snapshot *snapshot,
                struct error *err)
{
    struct sampling sampling;
    struct host_info host;
    int rc = sampling_prepare(config, &sampling, &host, err);
    if (rc < 0)
        return rc;
    /* With another machine's /sys, this one's interfaces would not belong. */
    bool mixed = config->settings[OPT_SYSFS].origin != ORIGIN_DEFAULT &&
                 config->settings[OPT_PROCFS].origin == ORIGIN_DEFAULT;
    sampling.context.ignored_nics = mixed ? 1U << NIC_ETHERNET : 0;
    rc = folder ? collect_folder(folder, snapshot, err)
                : collect_node(&sampling.context, snapshot, err);
    if (rc == 0)
        collect_sign(&sampling.context.root, host.name, snapshot);
    return rc;
}

static bool has_cassini(const struct snapshot *snapshot)
{
    bool found = false;
    for (size_t i = 0; i < snapshot->count; i++)
        found |= snapshot->nics[i].link.family == NIC_CASSINI;
    return found;
}

int command_net_collect(const struct config *config, char **operands)
{
    /* A format in a file or a variable is meant for reports. */
    const struct setting *format = &config->settings[OPT_FORMAT];
    bool asked = format->origin == ORIGIN_FLAG && strcasecmp(format->text, "json") != 0;
    if (asked && strcasecmp(format->text, "net-prof") != 0)
        return complain(EXIT_USAGE, "--format: this command has json and net-prof only");
    if (!option_text(config, OPT_OUTPUT))
        return complain(EXIT_USAGE, "net collect needs -o FILE, or -o - for standard output");

    struct snapshot snapshot = {0};
    struct error err;
    int status = EXIT_SUCCESS, rc = take(config, operands[0], &snapshot, &err);
    if (rc == 0 && asked && !has_cassini(&snapshot))
        status =
            complain(EXIT_FAILURE, "no Cassini NIC is in %s, and net-prof's format has no other",
                     snapshot.origin);
    else if (rc < 0 ||
             net_write_file(option_text(config, OPT_OUTPUT),
                            asked ? write_net_prof : net_write_snapshot, &snapshot, &err) < 0)
        status = complain(EXIT_FAILURE, "%s", err.text);
    snapshot_clear(&snapshot);
    return status;
}
