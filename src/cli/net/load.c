#include "cli/net/load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/net/diff.h"
#include "cli/folder.h"
#include "cli/net/files.h"

bool net_snapshot_path(const char *recording_path, enum net_moment moment, char path[PATH_MAX])
{
    return folder_beside_recording(recording_path,
                                   moment == NET_START ? ".net-start.json" : ".net-end.json", path);
}

/* Most counters stand still, and a run may have thousands of NICs. */
static void take_changed(struct nic_result *to, struct nic_result *from)
{
    size_t kept = 0;
    for (size_t i = 0; i < from->counter_count; i++) {
        if (from->counters[i].before != from->counters[i].after)
            from->counters[kept++] = from->counters[i];
    }
    struct counter_change *smaller = reallocarray(from->counters, kept + 1, sizeof *smaller);
    to->counters = smaller ? smaller : from->counters;
    to->counter_count = kept;
    to->changed = from->changed;
    to->has_counters = true;
    from->counters = NULL;
    from->counter_count = 0;
}

/* The amounts stay those of the readings, which cover just the run. */
static int add_counters(const char *start, const char *end, struct host_result *host,
                        struct error *err)
{
    struct snapshot before, after = {0};
    struct network_result *diff = NULL;
    int rc = net_read_snapshot(start, NULL, &before, NULL, err);
    if (rc == 0)
        rc = net_read_snapshot(end, NULL, &after, NULL, err);
    if (rc == 0)
        rc = net_diff(&before, &after, &diff, &host->warnings, err);
    for (size_t i = 0; rc == 0 && i < diff->count; i++) {
        for (size_t k = 0; k < host->network->count; k++) {
            struct nic_result *nic = &host->network->nics[k];
            if (!nic->has_counters && strcmp(diff->nics[i].name, nic->name) == 0)
                take_changed(nic, &diff->nics[i]);
        }
    }
    network_result_free(diff);
    snapshot_clear(&before);
    snapshot_clear(&after);
    return rc;
}

/* Opening a pipe would hold the report up for ever. */
static bool is_plain_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

int net_load_snapshots(const char *recording_path, const struct load_request *request,
                       struct host_result *host)
{
    char start[PATH_MAX], end[PATH_MAX];
    struct error err;
    if (!host->network)
        return 0;
    host->network->all_counters =
        request->config && option_is_on(request->config, OPT_ALL_COUNTERS);
    /* Ethernet comes last, and is in no snapshot. */
    if (host->network->nics[0].link.family == NIC_ETHERNET || !recording_path ||
        !net_snapshot_path(recording_path, NET_START, start) ||
        !net_snapshot_path(recording_path, NET_END, end) || access(start, F_OK) < 0)
        return 0;
    int rc = -EINVAL;
    if (request->from_unix_ns != INT64_MIN || request->to_unix_ns != INT64_MAX)
        error_format(&err, "they are of the whole run, and not of a part");
    else if (access(end, F_OK) < 0)
        error_format(&err, "none was saved at the end");
    else if (!is_plain_file(start) || !is_plain_file(end))
        error_format(&err, "one is not a plain file");
    else
        rc = add_counters(start, end, host, &err);
    if (rc < 0 && rc != -ENOMEM)
        text_list_addf(&host->warnings, "The snapshots of the NICs are left out: %s.", err.text);
    return rc == -ENOMEM ? rc : 0;
}
