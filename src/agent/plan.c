#include "agent/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "agent/log.h"
#include "base/textfile.h"
#include "format/wall_model_file.h"
#include "sampler/setup.h"
#include "source/cpu_list.h"
#include "source/host.h"

/* Shorter is finer than the kernel counts CPU time. Longer lets the smallest RAPL counters wrap. */
#define SHORTEST_PERIOD_NS (20 * NS_PER_MS)
#define LONGEST_PERIOD_NS (25 * NS_PER_S)

static const char *find_slurm_conf(void)
{
    const char *paths[] = {getenv("SLURM_CONF"), "/etc/slurm/slurm.conf",
                           "/run/slurm/conf/slurm.conf", NULL};
    for (const char *const *path = paths + !paths[0]; *path; path++) {
        if (strchr(*path, '/') && access(*path, R_OK) == 0)
            return *path;
    }
    return NULL;
}

/* Slurm keeps the name in lower case. */
static void read_cluster_name(const char *path, char name[LEDGER_ID_BYTES])
{
    char *text, *rest;
    size_t length;
    if (textfile_read(path, 16U << 20, &text, &length, NULL) < 0)
        return;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        line += strspn(line, " \t");
        if (strncasecmp(line, "ClusterName", strlen("ClusterName")) != 0)
            continue;
        line += strlen("ClusterName");
        line += strspn(line, " \t=\"");
        line[strcspn(line, " \t#\"")] = '\0';
        for (char *at = line; *at; at++)
            *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
        text_copy(name, LEDGER_ID_BYTES, line);
    }
    free(text);
}

static int plan_slurm(const struct config *config, struct plan *plan, struct error *err)
{
    struct books_settings *books = &plan->books;
    const char *conf = find_slurm_conf(), *gres = agent_text(config, AGENT_GRES_CONF);
    if (agent_text(config, AGENT_CLUSTER))
        TEXT_COPY(books->cluster, agent_text(config, AGENT_CLUSTER));
    else if (conf)
        read_cluster_name(conf, books->cluster);
    if (conf)
        snprintf(plan->gres_path, PATH_MAX, "%.*s/gres.conf", (int)(strrchr(conf, '/') - conf),
                 conf);
    books->gres_path = gres ? gres : conf ? plan->gres_path : NULL;
    books->gres_path_is_given = gres;
    if (gres && access(gres, R_OK) < 0)
        return error_set(err, -EINVAL, "cannot read %s: %s", gres, strerror(errno));
    return cgroup_parse_patterns(agent_text(config, AGENT_CGROUP_PATTERN), &books->patterns, err);
}

static int plan_meters(const struct config *config, struct plan *plan, struct error *err)
{
    plan->context.settings = (struct bmc_settings){
        .dcmi = agent_is_on(config, AGENT_DCMI),
        .dcmi_command = agent_text(config, AGENT_DCMI_COMMAND),
        .redfish_url = agent_text(config, AGENT_REDFISH_URL),
        .redfish_credentials_file = agent_text(config, AGENT_REDFISH_CREDENTIALS_FILE),
        .redfish_auth = agent_text(config, AGENT_REDFISH_AUTH),
        .redfish_chassis = agent_text(config, AGENT_REDFISH_CHASSIS),
        .redfish_ca_file = agent_text(config, AGENT_REDFISH_CA_FILE),
        .redfish_insecure = agent_is_on(config, AGENT_REDFISH_INSECURE),
        .timeout_s = config->settings[AGENT_BMC_TIMEOUT].number,
    };
    const struct setting *cover = &config->settings[AGENT_METER_GPUS];
    if (strcasecmp(cover->text, "yes") == 0)
        plan->books.gpu_cover = GPUS_INCLUDED;
    else if (strcasecmp(cover->text, "no") == 0)
        plan->books.gpu_cover = GPUS_EXCLUDED;
    else if (strcasecmp(cover->text, "auto") != 0)
        return error_set(err, -EINVAL, "%s: must be yes, no or auto, not \"%.60s\"", cover->place,
                         cover->text);
    int rc = bmc_check_settings(&plan->context.settings, err);
    if (rc < 0 || !agent_text(config, AGENT_MODEL))
        return rc;
    plan->books.wall_model = &plan->wall_model;
    return wall_model_read(agent_text(config, AGENT_MODEL), &plan->wall_model, err);
}

static void log_for_bmc(void *self, const char *line)
{
    (void)self;
    log_line("%s", line);
}

/* The sources see no job's variables, and so take every GPU. */
static char *const *bare_environment(void)
{
    static char *entries[3];
    for (size_t i = 0, count = 0; environ[i] && count < 2; i++) {
        if (text_after(environ[i], "LD_LIBRARY_PATH=") || text_after(environ[i], "LD_PRELOAD="))
            entries[count++] = environ[i];
    }
    return entries;
}

static unsigned count_threads(const struct sysroot *root)
{
    char list[256];
    sysroot_read_text(root, list, sizeof list,
                      "/sys/devices/system/cpu/cpu0/topology/thread_siblings_list");
    unsigned count = cpu_list_count(list);
    return count ? count : 1;
}

int plan_make(const struct config *config, struct plan *plan, struct error *err)
{
    int rc = 0;
    for (int id = AGENT_SYSFS; rc == 0 && id <= AGENT_DEVFS; id++)
        rc = setup_check_root(&config->settings[id], err);
    if (rc < 0)
        return rc;
    struct sysroot *root = &plan->context.base.root;
    *root = (struct sysroot){agent_text(config, AGENT_SYSFS), agent_text(config, AGENT_PROCFS),
                             agent_text(config, AGENT_DEVFS)};
    plan->context.base.environment = bare_environment();
    plan->context.base.skips_details = true;
    plan->context.log = log_for_bmc;

    struct books_settings *books = &plan->books;
    *books = (struct books_settings){
        .root = root,
        .threads_per_core = count_threads(root),
        .period_ns = agent_ns(config, AGENT_PERIOD),
        .push_period_ns = agent_ns(config, AGENT_PUSH_PERIOD),
        .socket_idle_w = config->settings[AGENT_IDLE_POWER].number,
        .use_model = !agent_is_on(config, AGENT_NO_MODEL),
        .exclusive = agent_is_on(config, AGENT_EXCLUSIVE),
    };
    int64_t longest_ns =
        books->push_period_ns < LONGEST_PERIOD_NS ? books->push_period_ns : LONGEST_PERIOD_NS;
    books->period_ns = books->period_ns < longest_ns ? books->period_ns : longest_ns;
    books->period_ns =
        books->period_ns > SHORTEST_PERIOD_NS ? books->period_ns : SHORTEST_PERIOD_NS;
    setup_name_host(agent_text(config, AGENT_HOST), &books->host);
    host_find_processor(root, &books->host);
    if (agent_text(config, AGENT_RATED_POWER))
        books->host.cpu_rated_w = config->settings[AGENT_RATED_POWER].number;
    if (sysroot_read_text(root, books->boot_id, sizeof books->boot_id,
                          "/proc/sys/kernel/random/boot_id") < 0)
        sysroot_read_text(&sysroot_own, books->boot_id, sizeof books->boot_id,
                          "/proc/sys/kernel/random/boot_id");
    plan->context.base.dcgm_url = agent_text(config, AGENT_DCGM_URL);
    rc = profiler_policy_read(config, AGENT_PROFILE_FORBID, &books->profiling, err);
    rc = rc < 0 ? rc : plan_slurm(config, plan, err);
    return rc < 0 ? rc : plan_meters(config, plan, err);
}
