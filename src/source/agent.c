/* The job's share of CPU and DRAM energy, from the node's agent, where only root may read RAPL. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/agent_link.h"
#include "source/source.h"

#define PATIENCE_MS 1000

struct state {
    const char *path;
    bool has_dram;
    struct link_packet request, answer;
};

static bool rapl_is_readable(const struct sysroot *root)
{
    int fd = sysroot_open(root, "/sys/class/powercap/intel-rapl:0/energy_uj");
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

static bool agent_present(const struct source_context *context, struct error *err)
{
    if (!context->agent_socket || access(context->agent_socket, F_OK) < 0)
        error_format(err, "no agent runs on this node");
    else if (rapl_is_readable(&context->root))
        error_format(err, "not needed: RAPL can be read");
    else
        return true;
    return false;
}

static bool is_counter(const struct link_packet *answer, const char *key)
{
    char basis[16];
    return link_get(answer, key, basis, sizeof basis) && strcmp(basis, "counter") == 0;
}

static void add_share(struct catalog *catalog, enum device_kind kind, const char *name)
{
    catalog_add_device(catalog, kind, name)->rank = RANK_AGENT;
    catalog_add_channel(catalog, METRIC_ENERGY, 1)->max_power_w = 0;
}

static int agent_open(const struct source_context *context, struct catalog *catalog, void **opened,
                      struct error *err)
{
    struct state *state = calloc(1, sizeof *state);
    if (!state)
        return error_no_memory(err);
    state->path = context->agent_socket;
    link_begin(&state->request, "job");
    if (source_job_id(context))
        link_add(&state->request, "id", source_job_id(context));
    int rc = link_ask(state->path, &state->request, &state->answer, PATIENCE_MS, err);
    if (rc == 0 && !is_counter(&state->answer, "cpu_basis"))
        rc = error_set(err, -ENODEV, "the agent has no CPU energy counter either");
    if (rc < 0) {
        free(state);
        return -ENODEV;
    }
    add_share(catalog, DEVICE_CPU, "job-cpu");
    if ((state->has_dram = is_counter(&state->answer, "dram_basis")))
        add_share(catalog, DEVICE_DRAM, "job-dram");
    *opened = state;
    return 0;
}

static void agent_read(void *opaque, struct reading *out)
{
    struct state *state = opaque;
    if (link_ask(state->path, &state->request, &state->answer, PATIENCE_MS, NULL) < 0)
        return;
    out[0].valid = link_get_number(&state->answer, "cpu_uj", &out[0].raw);
    if (state->has_dram)
        out[1].valid = link_get_number(&state->answer, "dram_uj", &out[1].raw);
}

const struct source_ops source_agent = {
    .name = "agent",
    .summary = "the job's share of CPU and DRAM energy, from jobwatt-agent",
    .own_thread = true,
    .min_period_ns = 200 * NS_PER_MS, /* its figures move ten times a second at most */
    .present = agent_present,
    .open = agent_open,
    .read = agent_read,
    .close = free,
};
