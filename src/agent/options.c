#include "agent/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "agent/log.h"
#include "base/textfile.h"
#include "format/stacks_file.h"
#include "format/wall_model_file.h"
#include "sampler/setup.h"
#include "source/cpu_list.h"
#include "source/host.h"

/* Shorter is finer than the kernel counts CPU time. Longer lets the smallest RAPL counters wrap. */
#define SHORTEST_PERIOD_NS (20 * NS_PER_MS)
#define LONGEST_PERIOD_NS (25 * NS_PER_S)

#define TEXT(key, argument, ...)                            \
    {                                                       \
        key, OPTION_TEXT, FOR_DAEMON, argument, __VA_ARGS__ \
    }
#define PATH(key, argument, ...) TEXT(key, argument, __VA_ARGS__, .is_path = true)
#define NUMBER(key, argument, ...)                            \
    {                                                         \
        key, OPTION_NUMBER, FOR_DAEMON, argument, __VA_ARGS__ \
    }
#define SWITCH(key, help)                                \
    {                                                    \
        key, OPTION_SWITCH, FOR_DAEMON, NULL, NULL, help \
    }

const struct option_spec agent_option_specs[AGENT_OPTIONS] = {
    [AGENT_SERVER] = TEXT("server", "URL", NULL, "push to this jobwatt-server"),
    [AGENT_TOKEN_FILE] =
        PATH("token_file", "FILE", NULL, "the server's agent.token; without it, MUNGE is used"),
    [AGENT_MUNGE_SOCKET] = PATH("munge_socket", "PATH", NULL, "munged's socket, if not the usual"),
    [AGENT_CA_FILE] = PATH("ca_file", "FILE", NULL, "certificates to trust for an https server"),
    [AGENT_CLUSTER] = TEXT("cluster", "NAME", NULL, "by default, ClusterName in slurm.conf",
                           .max = LEDGER_ID_BYTES - 1),
    [AGENT_PUSH_PERIOD] =
        NUMBER("push_period", "SECONDS", "30", "time between messages", 0.01, 86400),
    [AGENT_STATE] =
        PATH("state", "DIR", "/var/lib/jobwatt-agent", "for the state and unsent messages"),
    [AGENT_SPOOL_LIMIT] =
        NUMBER("spool_limit", "MIB", "64", "room for unsent messages", 0.01, 4096),
    [AGENT_SOCKET] = {"socket", OPTION_TEXT, FOR_DAEMON | FOR_HOOK, "PATH",
                      "/run/jobwatt/agent.sock",
                      "the socket for job-start, job-end and jobwatt run", .is_path = true},
    [AGENT_LISTEN] =
        TEXT("listen", "ADDR:PORT", "127.0.0.1:9788", "for /metrics and /health, or off"),
    [AGENT_METRICS_TOKEN_FILE] =
        PATH("metrics_token_file", "FILE", NULL,
             "the bearer token for /metrics; by default one is made in the state folder"),
    [AGENT_METRICS_OPEN] =
        SWITCH("metrics_open", "serve /metrics, with everyone's jobs, without a token"),
    [AGENT_CEEMS_METRICS] = SWITCH("ceems_metrics", "serve CEEMS's metric names too"),
    [AGENT_CGROUP_PATTERN] = TEXT("cgroup_pattern", "PATHS", NULL,
                                  "other schedulers' jobs, such as pbs_jobs.service/jobid/{job}"),
    [AGENT_GRES_CONF] =
        PATH("gres_conf", "FILE", NULL, "Slurm's list of GPUs; by default beside slurm.conf"),
    [AGENT_EXCLUSIVE] = SWITCH("exclusive", "every job holds the whole node, with all its GPUs"),
    [AGENT_IDLE_POWER] = NUMBER("idle_power", "WATTS", NULL,
                                "idle power of one socket; by default it is learned", 0, 2000),
    [AGENT_MODEL] =
        PATH("model", "FILE", NULL, "from jobwatt calibrate: stands in for a whole-node meter"),
    [AGENT_NO_MODEL] =
        SWITCH("no_model", "do not estimate CPU and DRAM energy where no meter can be read"),
    [AGENT_RATED_POWER] =
        NUMBER("rated_power", "WATTS", NULL,
               "for that estimate: rated power of all the node's processors together", 0.1, 1e5),
    [AGENT_METER_GPUS] = TEXT("meter_gpus", "WHETHER", "auto",
                              "yes, no or auto: the whole node's meter includes the GPUs"),
    [AGENT_PUE] = NUMBER("pue", "X", "1",
                         "for the summary in Slurm jobs' output, if there is no server", 1, 10),
    [AGENT_COUNTRY] = TEXT("country", "CODE", NULL,
                           "likewise: whose carbon intensity; by default the world's", .max = 63),
    [AGENT_INTENSITY] =
        NUMBER("carbon_intensity", "G", NULL, "likewise: grams of CO2e per kWh", 0, 5000),
    [AGENT_PRICE] = NUMBER("price", "X", "0.25", "likewise: the price of a kWh", 0, 1e9),
    [AGENT_CURRENCY] = TEXT("currency", "NAME", "\u20ac", "of that price", .max = 15),
    [AGENT_DCMI] = SWITCH("dcmi", "read the node's power from /dev/ipmi0"),
    [AGENT_DCMI_COMMAND] = TEXT("dcmi_command", "COMMAND", NULL,
                                "or from a command, such as \"ipmitool dcmi power reading\""),
    [AGENT_REDFISH_URL] = TEXT("redfish_url", "URL", NULL, "read the node's power from this BMC"),
    [AGENT_REDFISH_CREDENTIALS_FILE] =
        PATH("redfish_credentials_file", "FILE", NULL, "holds USER:PASSWORD"),
    [AGENT_REDFISH_AUTH] = TEXT("redfish_auth", "KIND", NULL, "session, the default, or basic"),
    [AGENT_REDFISH_CHASSIS] =
        TEXT("redfish_chassis", "IDS", NULL, "the chassis that make up the node"),
    [AGENT_REDFISH_CA_FILE] =
        PATH("redfish_ca_file", "FILE", NULL, "certificates to trust for the BMC"),
    [AGENT_REDFISH_INSECURE] = SWITCH("redfish_insecure", "take any certificate, or plain HTTP"),
    [AGENT_BMC_TIMEOUT] =
        NUMBER("bmc_timeout", "SECONDS", "15", "for one answer from the BMC", 0.1, 300),
    [AGENT_STACK_RATE] = {"stack_rate", OPTION_INTEGER, FOR_DAEMON, "HZ", STACKS_USUAL_RATE_HZ,
                          STACKS_RATE_HELP, 1, STACKS_MOST_RATE_HZ},
    [AGENT_PERIOD] =
        NUMBER("period", "SECONDS", "5",
               "time between readings; at most 25 s, or the push period, is used", 0.001, 86400),
    [AGENT_PEAK_PERIOD] =
        NUMBER("peak_period", "SECONDS", "0.1", "time between looks at GPU memory", 0.001, 86400),
    [AGENT_PROFILE_FORBID] = TEXT("profile_forbid", "NAMES", NULL, PROFILER_FORBID_HELP),
    [AGENT_PROFILE_FORCE] = TEXT("profile_force", "NAMES", NULL, PROFILER_FORCE_HELP),
    [AGENT_PROFILE_VARIABLES] = TEXT("profile_variables", "LIST", NULL, PROFILER_VARIABLES_HELP),
    [AGENT_DCGM_URL] =
        TEXT("dcgm_url", "URL", NULL, "dcgm-exporter's metrics, to profile GPUs older than Hopper",
             .max = 1024),
    [AGENT_SOURCES] = TEXT("sources", "NAMES", NULL, "use only these sources"),
    [AGENT_EXCLUDE] = TEXT("exclude", "NAMES", NULL, "leave these sources out"),
    [AGENT_HOST] =
        TEXT("host", "NAME", NULL, "name of this node, as the scheduler knows it", .max = 200),
    [AGENT_SYSFS] = PATH("sysfs", "DIR", "/sys", "where /sys is"),
    [AGENT_PROCFS] = PATH("procfs", "DIR", "/proc", "where /proc is"),
    [AGENT_DEVFS] = PATH("devfs", "DIR", "/dev", "where /dev is"),
};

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
