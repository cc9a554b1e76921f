/* The job's share of CPU and DRAM energy, from the node's agent, where only root may read RAPL. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/agent_link.h"
#include "source/source.h"

#define PATIENCE_MS 1000

struct share {
    const char *basis_key, *energy_key, *gap_key;
    uint64_t gap_ns;
    bool is_guessed; /* in the agent's latest interval */
};

struct state {
    const char *path;
    struct share shares[2];
    size_t count;
    uint64_t run_ns;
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

static void add_share(struct state *state, struct catalog *catalog, enum device_kind kind,
                      const char *name, struct share share)
{
    link_get_number(&state->answer, share.gap_key, &share.gap_ns);
    state->shares[state->count++] = share;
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
    add_share(state, catalog, DEVICE_CPU, "job-cpu",
              (struct share){"cpu_basis", "cpu_uj", "cpu_gap_ns"});
    if (is_counter(&state->answer, "dram_basis"))
        add_share(state, catalog, DEVICE_DRAM, "job-dram",
                  (struct share){"dram_basis", "dram_uj", "dram_gap_ns"});
    *opened = state;
    return 0;
}

static void agent_read(void *opaque, struct reading *out)
{
    struct state *state = opaque;
    if (link_ask(state->path, &state->request, &state->answer, PATIENCE_MS, NULL) < 0)
        return;
    uint64_t before_ns = state->run_ns;
    link_get_number(&state->answer, "run_ns", &state->run_ns);
    /* What the agent bridges or models is no reading. */
    for (size_t i = 0; i < state->count; i++) {
        struct share *share = &state->shares[i];
        uint64_t gap_ns = 0;
        link_get_number(&state->answer, share->gap_key, &gap_ns);
        if (state->run_ns != before_ns)
            share->is_guessed = gap_ns > share->gap_ns;
        share->gap_ns = gap_ns;
        out[i].valid = !share->is_guessed && is_counter(&state->answer, share->basis_key) &&
                       link_get_number(&state->answer, share->energy_key, &out[i].raw);
    }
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
