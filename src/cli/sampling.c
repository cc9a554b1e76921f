#include "cli/sampling.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/host.h"

static int unknown_source(const struct setting *setting, const char *name, size_t length,
                          struct error *err)
{
    char known[512] = "";
    for (size_t i = 0, used = 0; source_list[i] && used < sizeof known; i++)
        used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "",
                                 source_list[i]->name);
    return error_set(err, -EINVAL, "%s: unknown source \"%.*s\"; there are %s", setting->place,
                     length < 60 ? (int)length : 60, name, known);
}

static int parse_sources(const struct setting *setting, uint64_t *mask, struct error *err)
{
    static const char separators[] = ", \t";
    if (!setting->text)
        return 0;
    *mask = 0;
    for (const char *name = setting->text; *(name += strspn(name, separators));) {
        size_t length = strcspn(name, separators), i = 0;
        while (source_list[i] && (strncasecmp(name, source_list[i]->name, length) != 0 ||
                                  source_list[i]->name[length]))
            i++;
        if (!source_list[i])
            return unknown_source(setting, name, length, err);
        *mask |= UINT64_C(1) << i;
        name += length;
    }
    return 0;
}

/* A mistyped root would look like a node with no meters. */
static int check_root(const struct setting *setting, struct error *err)
{
    struct stat status;
    if (setting->origin == ORIGIN_DEFAULT ||
        (stat(setting->text, &status) == 0 && S_ISDIR(status.st_mode)))
        return 0;
    return error_set(err, -EINVAL, "%s: %s is not a folder", setting->place, setting->text);
}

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

static void name_host(const char *given, struct host_info *host)
{
    char name[sizeof host->name] = "";
    if (!given && gethostname(name, sizeof name - 1) == 0)
        name[strcspn(name, ".")] = '\0';
    TEXT_COPY(host->name, given ? given : name[0] ? name : "localhost");
}

int sampling_prepare(const struct config *config, struct sampling *sampling, struct host_info *host,
                     struct error *err)
{
    uint64_t included = UINT64_MAX, excluded = 0;
    int rc = parse_sources(&config->settings[OPT_SOURCES], &included, err);
    if (rc == 0)
        rc = parse_sources(&config->settings[OPT_EXCLUDE], &excluded, err);
    for (int id = OPT_SYSFS; rc == 0 && id <= OPT_DEVFS; id++)
        rc = check_root(&config->settings[id], err);
    if (rc < 0)
        return rc;

    sampling->context = (struct source_context){
        .root = {option_text(config, OPT_SYSFS), option_text(config, OPT_PROCFS),
                 option_text(config, OPT_DEVFS)},
        .environment = copy_environment(),
    };
    sampling->config = (struct sampler_config){
        .sources = source_list,
        .excluded = excluded | ~included,
        .context = &sampling->context,
        .clock = &system_clock,
        .period_ns = option_ns(config, OPT_PERIOD),
        .poll_period_ns = option_ns(config, OPT_PEAK_PERIOD),
    };
    *host = (struct host_info){0};
    name_host(option_text(config, OPT_HOST), host);
    host_find_processor(&sampling->context.root, host);
    host_find_allocation(&sampling->context, host);
    sampling->context.part_of_node = host_info_part_of_node(host);
    return choose_nics(&config->settings[OPT_NET], sampling, err);
}

void sampling_raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
