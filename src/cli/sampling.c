#include "cli/sampling.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "source/host.h"

/* Applies --net, and tells the sources which NICs will go uncounted. */
static int choose_nics(const struct setting *level, struct sampling *sampling, struct error *err)
{
    static const struct source_ops *const sources[NIC_FAMILIES] = {
        [NIC_ETHERNET] = &source_ethernet,
        [NIC_CASSINI] = &source_cxi,
        [NIC_INFINIBAND] = &source_infiniband,
        [NIC_ROCE] = &source_infiniband,
    };
    const char *text = level->text ? level->text : "basic";
    bool off = strcasecmp(text, "off") == 0;
    sampling->snapshots = strcasecmp(text, "full") == 0;
    if (!off && !sampling->snapshots && strcasecmp(text, "basic") != 0)
        return error_set(err, -EINVAL, "%s: must be off, basic or full, not \"%.60s\"",
                         level->place, text);
    for (size_t i = 0; source_list[i]; i++) {
        for (int family = 0; family < NIC_FAMILIES; family++) {
            if (source_list[i] == sources[family] && (off || sampling->config.excluded >> i & 1)) {
                sampling->config.excluded |= UINT64_C(1) << i;
                sampling->context.ignored_nics |= 1U << family;
            }
        }
    }
    return 0;
}

static int choose_profilers(const struct config *config, struct source_context *context,
                            struct error *err)
{
    const struct setting *wish = &config->settings[OPT_PROFILE];
    struct profiler_policy policy;
    unsigned asked = 0;
    if (wish->text && profiler_parse(wish->text, &asked, err) < 0)
        return error_set(err, -EINVAL, "%s: %s", wish->place, err->text);
    int rc = profiler_policy_read(config, OPT_PROFILE_FORBID, &policy, err);
    /* The flag beats the site's variables, as it does ours. */
    for (char *const *entry = context->environment;
         policy.variable_count && wish->origin != ORIGIN_FLAG && entry && *entry; entry++)
        asked |= profiler_asked_by(&policy, *entry);
    context->profilers = profiler_choose(&policy, asked);
    context->refused_profilers = policy.forbidden & asked;
    return rc;
}

static int64_t option_ns(const struct config *config, enum option_id id)
{
    return (int64_t)(option_number(config, id) * 1e9 + 0.5);
}

/* The sources read it from their threads, while we may set variables for the command. */
static char *const *copy_environment(void)
{
    static char **copy;
    size_t count = 0;
    while (environ && environ[count])
        count++;
    if (!copy && (copy = calloc(count + 1, sizeof *copy)) && count)
        memcpy(copy, environ, count * sizeof *copy);
    return copy ? copy : environ;
}

int sampling_prepare(const struct config *config, struct sampling *sampling, struct host_info *host,
                     struct error *err)
{
    uint64_t included = UINT64_MAX, excluded = 0;
    int rc = setup_parse_sources(source_list, &config->settings[OPT_SOURCES], &included, err);
    if (rc == 0)
        rc = setup_parse_sources(source_list, &config->settings[OPT_EXCLUDE], &excluded, err);
    for (int id = OPT_SYSFS; rc == 0 && id <= OPT_DEVFS; id++)
        rc = setup_check_root(&config->settings[id], err);
    if (rc < 0)
        return rc;

    sampling->context = (struct source_context){
        .root = {option_text(config, OPT_SYSFS), option_text(config, OPT_PROCFS),
                 option_text(config, OPT_DEVFS)},
        .environment = copy_environment(),
        .agent_socket = option_text(config, OPT_SOCKET),
        .dcgm_url = option_text(config, OPT_DCGM_URL),
    };
    if ((rc = choose_profilers(config, &sampling->context, err)) < 0)
        return rc;
    sampling->config = (struct sampler_config){
        .sources = source_list,
        .excluded = excluded | ~included,
        .context = &sampling->context,
        .clock = &system_clock,
        .period_ns = option_ns(config, OPT_PERIOD),
        .poll_period_ns = option_ns(config, OPT_PEAK_PERIOD),
    };
    *host = (struct host_info){0};
    setup_name_host(option_text(config, OPT_HOST), host);
    host_find_processor(&sampling->context.root, host);
    host_find_allocation(&sampling->context, host);
    sampling->context.part_of_node = host_info_part_of_node(host);
    return choose_nics(&config->settings[OPT_NET], sampling, err);
}

int sampling_prepare_run(const struct config *config, struct sampling *sampling,
                         struct host_info *host, struct reckoning *reckoning, struct error *err)
{
    int rc = reckoning_from_config(config, reckoning, err);
    return rc < 0 ? rc : sampling_prepare(config, sampling, host, err);
}

/* One that the site forbids is listed as left out, so that every report can say so. */
void sampling_add_profilers(struct sampling *sampling)
{
    struct source_context *context = &sampling->context;
    unsigned listed = context->profilers | context->refused_profilers;
    if (!listed)
        return;
    size_t count = 0;
    for (; source_list[count]; count++)
        sampling->sources[count] = source_list[count];
    sampling->config.sources = sampling->sources;
    sampling->config.excluded &= (UINT64_C(1) << count) - 1;
    for (int i = 0; i < PROFILER_COUNT; i++) {
        sampling->config.excluded |= (uint64_t)(context->refused_profilers >> i & 1) << count;
        if (listed >> i & 1)
            sampling->sources[count++] = &profiler_sources[i];
    }
    sampling->sources[count] = NULL;
    context->job.counts_calls = context->profilers >> PROFILER_IO & 1;
    if (context->profilers >> PROFILER_CPU & 1) {
        sampling->counters = (struct command_counters){PTHREAD_MUTEX_INITIALIZER};
        context->counters = &sampling->counters;
    }
}
