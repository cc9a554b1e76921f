#include "agent/options.h"

#include "format/stacks_file.h"
#include "ledger/records.h"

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
