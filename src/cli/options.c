#include "cli/options.h"

#include <errno.h>

#include "base/timeparse.h"
#include "channel/profiler.h"
#include "format/stacks_file.h"
#include "report/report.h"
#include "report/stacks.h"
#include "report/when.h"

#define RUN (FOR_RUN | FOR_ATTACH | FOR_CONFIG)
#define ROUNDS (FOR_RUN | FOR_REPEAT | FOR_CONFIG)
#define REPORT (FOR_REPORT | FOR_CONFIG)
#define RUN_OR_REPORT (RUN | FOR_REPORT)
#define READING (REPORT | FOR_CALIBRATE)
#define CALIBRATE (FOR_CALIBRATE | FOR_CONFIG)
#define SAMPLING (RUN | FOR_SENSORS)

#define FACTOR_FILE \
    .max = FACTOR_PATH_BYTES - 1, .is_path = true, .is_input = true, .recorded = true
#define OF_FACTOR_FILE .max = SOURCE_OPTION_BYTES - 1, .recorded = true

const struct option_spec option_specs[OPT_COUNT] = {
    [OPT_OUT] = {"out", OPTION_TEXT, RUN_OR_REPORT | FOR_SERIES, "DIR", "jobwatt_results",
                 "folder for results", .is_path = true},
    [OPT_NAME] = {"name", OPTION_TEXT, RUN, "APP", NULL,
                  "name of the application; by default the program's or the script's"},
    [OPT_RUN_ID] = {"run_id", OPTION_TEXT, RUN_OR_REPORT, "ID", NULL,
                    "name of this run; by default the scheduler's job id, or the time. In a file "
                    "of perun's, the run to read",
                    .max = 200},
    [OPT_QUIET] = {"quiet", OPTION_SWITCH, RUN, NULL, NULL, "save the report without printing it",
                   .letter = 'q'},
    [OPT_ROUNDS] = {"rounds", OPTION_INTEGER, ROUNDS, "N", "1", "run the command so many times", 1,
                    10000},
    [OPT_WARMUP] = {"warmup", OPTION_INTEGER, ROUNDS, "N", "0",
                    "run it so many times before that, unmeasured", 0, 10000},
    [OPT_ROUND_OF] = {"round_of", OPTION_TEXT, FOR_RUN | FOR_CONFIG, "TOKEN", NULL,
                      "set by jobwatt repeat", .max = 200, .personal = true},
    [OPT_WAIT] = {"wait", OPTION_NUMBER, FOR_RUN | FOR_CONFIG, "SECONDS", "10",
                  "how long a parallel job's report waits for the other hosts", 0, 3600},
    [OPT_WATCH] = {"watch", OPTION_SWITCH, REPORT, NULL, NULL, "follow a running job until it ends",
                   .personal = true},
    [OPT_ALL_HOSTS] = {"all_hosts", OPTION_SWITCH, REPORT, NULL, NULL,
                       "a row for every host and GPU, however many there are"},
    [OPT_THRESHOLD] = {"threshold", OPTION_NUMBER, FOR_COMPARE | FOR_CONFIG, "PERCENT", NULL,
                       "fail if time or energy rose by more than this", 0, 1e6},
    [OPT_WHICH] = {"which", OPTION_SWITCH, FOR_SERIES | FOR_CONFIG, NULL, NULL,
                   "series: print only the folder of the run that would be read", .personal = true},
    [OPT_FORMAT] = {"format", OPTION_TEXT,
                    RUN_OR_REPORT | FOR_SENSORS | FOR_COMPARE | FOR_NET_COLLECT | FOR_NET_DIFF |
                        FOR_WHEN,
                    "FORMAT", "text",
                    REPORT_FORMAT_NAMES "; a run prints text, and saves this too"},
    [OPT_OUTPUT] = {"output", OPTION_TEXT, REPORT | FOR_CALIBRATE | FOR_NET_COLLECT | FOR_NET_DIFF,
                    "FILE", NULL, "write to this file", .letter = 'o', .is_path = true,
                    .personal = true},
    [OPT_FROM] = {"from", OPTION_TEXT, READING, "TIME", NULL,
                  "leave out what came before: ISO 8601 or Unix seconds"},
    [OPT_TO] = {"to", OPTION_TEXT, READING, "TIME", NULL, "leave out what came after"},
    [OPT_EXCLUDE_TIME] = {"exclude", OPTION_TEXT, FOR_CALIBRATE, "FROM,TO", NULL,
                          "leave out the time between these; a flag only, which may be repeated",
                          .repeats = true},
    [OPT_METER] = {"meter", OPTION_TEXT, CALIBRATE, "FILE", NULL,
                   "a log of the whole node's power; by default the run's own meter of that",
                   .is_path = true, .is_input = true},
    [OPT_METER_COLUMN] = {"meter_column", OPTION_TEXT, CALIBRATE, "NAME", NULL,
                          "the meter's column of watts"},
    [OPT_METER_TIME] = {"meter_time", OPTION_TEXT, CALIBRATE, "NAME", NULL,
                        "the meter's column of times"},
    [OPT_METER_LAG] = {"meter_lag", OPTION_NUMBER, CALIBRATE, "SECONDS", NULL,
                       "how much later the meter's log shows a change; by default found, up to 120",
                       -1e8, 1e8},
    [OPT_MODEL] = {"model", OPTION_TEXT, RUN_OR_REPORT, "FILE", NULL,
                   "a model of power at the wall, from jobwatt calibrate; or none", FACTOR_FILE},
    [OPT_PUE] = {"pue", OPTION_NUMBER, RUN_OR_REPORT, "X", "1",
                 "power usage effectiveness of the data centre", 1, 10, .recorded = true},
    [OPT_OVERHEAD] = {"overhead", OPTION_NUMBER, RUN_OR_REPORT, "WATTS", "0",
                      "fixed power per node that no meter sees", 0, 1e5, .recorded = true},
    [OPT_COUNTRY] = {"country", OPTION_TEXT, RUN_OR_REPORT, "CODE", NULL,
                     "use this country's carbon intensity (FR, FRA); by default the world's",
                     .max = 63, .recorded = true},
    [OPT_CARBON_INTENSITY] = {"carbon_intensity", OPTION_NUMBER, RUN_OR_REPORT, "G", NULL,
                              "grams of CO2e per kWh, in place of a country", 0, 5000,
                              .recorded = true},
    [OPT_CARBON_FILE] =
        {"carbon_file", OPTION_TEXT, RUN_OR_REPORT | FOR_WHEN, "FILE", NULL,
         "carbon intensities over time, as CSV, with the fixed one for other times; or none",
         FACTOR_FILE},
    [OPT_CARBON_COLUMN] = {"carbon_column", OPTION_TEXT, RUN_OR_REPORT | FOR_WHEN, "NAME", NULL,
                           "that file's column of values", OF_FACTOR_FILE},
    [OPT_CARBON_TIME] = {"carbon_time", OPTION_TEXT, RUN_OR_REPORT | FOR_WHEN, "NAME", NULL,
                         "its column of times", OF_FACTOR_FILE},
    [OPT_CARBON_UNIT] = {"carbon_unit", OPTION_TEXT, RUN_OR_REPORT | FOR_WHEN, "UNIT", NULL,
                         "its unit: g/kWh, kg/MWh, lbs/MWh, ...", OF_FACTOR_FILE},
    [OPT_CARBON_ZONE] = {"carbon_zone", OPTION_TEXT, RUN_OR_REPORT | FOR_WHEN, "NAME", NULL,
                         "the zone to take, if it has rows for several", OF_FACTOR_FILE},
    [OPT_PRICE] = {"price", OPTION_NUMBER, RUN_OR_REPORT, "X", "0.25", "price of a kWh", 0, 1e9,
                   .recorded = true},
    [OPT_PRICE_FILE] = {"price_file", OPTION_TEXT, RUN_OR_REPORT, "FILE", NULL,
                        "prices over time, as CSV, with the fixed one for other times; or none",
                        FACTOR_FILE},
    [OPT_PRICE_COLUMN] = {"price_column", OPTION_TEXT, RUN_OR_REPORT, "NAME", NULL,
                          "that file's column of values", OF_FACTOR_FILE},
    [OPT_PRICE_TIME] = {"price_time", OPTION_TEXT, RUN_OR_REPORT, "NAME", NULL,
                        "its column of times", OF_FACTOR_FILE},
    [OPT_PRICE_UNIT] = {"price_unit", OPTION_TEXT, RUN_OR_REPORT, "UNIT", NULL,
                        "its unit: EUR/kWh, EUR/MWh, ct/kWh, ...", OF_FACTOR_FILE},
    [OPT_PRICE_ZONE] = {"price_zone", OPTION_TEXT, RUN_OR_REPORT, "NAME", NULL,
                        "the zone to take, if it has rows for several", OF_FACTOR_FILE},
    [OPT_CURRENCY] = {"currency", OPTION_TEXT, RUN_OR_REPORT, "NAME", "\u20ac",
                      "currency of the price; nothing is converted", .max = 15, .recorded = true},
    [OPT_NO_MODEL] = {"no_model", OPTION_SWITCH, SAMPLING | FOR_REPORT, NULL, NULL,
                      "do not estimate CPU and DRAM energy where no meter can be read",
                      .recorded = true},
    [OPT_RATED_POWER] = {"rated_power", OPTION_NUMBER, SAMPLING | FOR_REPORT, "WATTS", NULL,
                         "for the model: rated power of all the node's processors together", 0.1,
                         1e5, .recorded = true},
    [OPT_IDLE_POWER] = {"idle_power", OPTION_NUMBER, RUN_OR_REPORT, "WATTS", NULL,
                        "for shared nodes: idle power of one socket", 0, 2000, .recorded = true},
    [OPT_WHOLE_NODE] = {"whole_node", OPTION_SWITCH, RUN_OR_REPORT, NULL, NULL,
                        "base the footprint on the whole node even if it was shared",
                        .recorded = true},
    [OPT_PERIOD] = {"period", OPTION_NUMBER, SAMPLING, "SECONDS", "1", "time between readings",
                    0.001, 86400},
    [OPT_PEAK_PERIOD] = {"peak_period", OPTION_NUMBER, SAMPLING, "SECONDS", "0.05",
                         "time between looks at GPU memory", 0.001, 86400},
    [OPT_PROFILE] = {"profile", OPTION_TEXT, RUN, "NAMES", NULL,
                     "profile the command: gpu, cpu, stacks, io, or all"},
    [OPT_PROFILE_FORBID] = {"profile_forbid", OPTION_TEXT, FOR_CONFIG, "NAMES", NULL,
                            PROFILER_FORBID_HELP, .is_policy = true},
    [OPT_PROFILE_FORCE] = {"profile_force", OPTION_TEXT, FOR_CONFIG, "NAMES", NULL,
                           PROFILER_FORCE_HELP, .is_policy = true},
    [OPT_PROFILE_VARIABLES] = {"profile_variables", OPTION_TEXT, FOR_CONFIG, "LIST", NULL,
                               PROFILER_VARIABLES_HELP, .is_policy = true},
    [OPT_STACK_RATE] = {"stack_rate", OPTION_INTEGER, RUN, "HZ", STACKS_USUAL_RATE_HZ,
                        STACKS_RATE_HELP, 1, STACKS_MOST_RATE_HZ},
    [OPT_WEIGHT] = {"weight", OPTION_TEXT, RUN_OR_REPORT, "WEIGHT", "time", STACKS_WEIGHT_HELP},
    [OPT_DCGM_URL] = {"dcgm_url", OPTION_TEXT, RUN, "URL", NULL,
                      "dcgm-exporter's metrics, to profile GPUs older than Hopper", .max = 1024,
                      .personal = true},
    [OPT_SOURCES] = {"sources", OPTION_TEXT, SAMPLING, "NAMES", NULL,
                     "use only these sources, as named by jobwatt sensors"},
    [OPT_EXCLUDE] = {"exclude", OPTION_TEXT, SAMPLING, "NAMES", NULL, "leave these sources out"},
    [OPT_HOST] = {"host", OPTION_TEXT, SAMPLING | FOR_REPORT | FOR_CALIBRATE | FOR_NET_COLLECT,
                  "NAME", NULL, "name of this node, of a power log's, or of the one to calibrate",
                  .max = 200},
    [OPT_SYSFS] = {"sysfs", OPTION_TEXT, SAMPLING | FOR_NET_COLLECT, "DIR", "/sys", "where /sys is",
                   .is_path = true},
    [OPT_PROCFS] = {"procfs", OPTION_TEXT, SAMPLING | FOR_NET_COLLECT, "DIR", "/proc",
                    "where /proc is", .is_path = true},
    [OPT_DEVFS] = {"devfs", OPTION_TEXT, SAMPLING, "DIR", "/dev", "where /dev is", .is_path = true},
    [OPT_TIME_COLUMN] = {"time_column", OPTION_TEXT, READING, "NAME", NULL,
                         "power logs: the column of times"},
    [OPT_CPU_COLUMNS] = {"cpu_columns", OPTION_TEXT, READING, "NAMES", NULL,
                         "power logs: the CPUs' watts"},
    [OPT_DRAM_COLUMNS] = {"dram_columns", OPTION_TEXT, READING, "NAMES", NULL,
                          "power logs: the memory's watts"},
    [OPT_GPU_COLUMNS] = {"gpu_columns", OPTION_TEXT, READING, "NAMES", NULL,
                         "power logs: the GPUs' watts"},
    [OPT_NODE_COLUMN] = {"node_column", OPTION_TEXT, READING, "NAME", NULL,
                         "power logs: the whole node's watts"},
    [OPT_DATE_ORDER] = {"date_order", OPTION_TEXT, RUN_OR_REPORT | FOR_CALIBRATE | FOR_WHEN,
                        "ORDER", NULL, "logs and series: dmy or mdy, for dates such as 01/02/2024",
                        OF_FACTOR_FILE},
    [OPT_NET] = {"net", OPTION_TEXT, RUN, "LEVEL", "basic",
                 "off, basic, or full: also every Cassini counter at the start and the end"},
    [OPT_NAMES] = {"names", OPTION_TEXT, FOR_NET_DIFF | FOR_CONFIG, "FILE", NULL,
                   "the counters' names, for text dumps", .is_path = true},
    [OPT_ALL_COUNTERS] = {"all_counters", OPTION_SWITCH, REPORT | FOR_NET_DIFF, NULL, NULL,
                          "list every network counter that changed"},
    [OPT_SOCKET] = {"socket", OPTION_TEXT, SAMPLING, "PATH", "/run/jobwatt/agent.sock",
                    "where to ask the node's agent for meters that only root can read",
                    .is_path = true, .personal = true},
    [OPT_SERVER] = {"server", OPTION_TEXT, RUN | FOR_WHEN, "URL", NULL,
                    "upload the run to this server, as yours and self-reported", .max = 1024,
                    .personal = true},
    [OPT_TOKEN_FILE] = {"token_file", OPTION_TEXT, RUN | FOR_WHEN, "FILE", NULL,
                        "holds your token for it; without one, MUNGE tells who you are",
                        .is_path = true, .personal = true},
    [OPT_MUNGE_SOCKET] = {"munge_socket", OPTION_TEXT, RUN | FOR_WHEN, "PATH", NULL,
                          "munged's socket, if not the usual one", .is_path = true,
                          .personal = true},
    [OPT_CA_FILE] = {"ca_file", OPTION_TEXT, RUN | FOR_WHEN, "FILE", NULL,
                     "certificates to trust for an https server", .is_path = true,
                     .personal = true},
    [OPT_NO_UPLOAD] = {"no_upload", OPTION_SWITCH, RUN, NULL, NULL,
                       "keep the run here although a server is set"},
    [OPT_PROVIDER] = {"provider", OPTION_TEXT, FOR_CONFIG | FOR_WHEN, "NAME", NULL,
                      "of emission factors, for questions to the server", .personal = true},
    [OPT_HOURS] = WHEN_OPTIONS(FOR_WHEN),
    [OPT_ADVICE] = ADVICE_OPTIONS(RUN_OR_REPORT),
};

static int parse_time(const struct setting *setting, int64_t *unix_ns, struct error *err)
{
    int rc = setting->text ? time_parse(setting->text, unix_ns, err) : 0;
    return rc < 0 ? error_set(err, rc, "%s: %s", setting->place, err->text) : 0;
}

int options_window(const struct config *config, int64_t *from_unix_ns, int64_t *to_unix_ns,
                   struct error *err)
{
    *from_unix_ns = INT64_MIN;
    *to_unix_ns = INT64_MAX;
    int rc = parse_time(&config->settings[OPT_FROM], from_unix_ns, err);
    if (rc == 0)
        rc = parse_time(&config->settings[OPT_TO], to_unix_ns, err);
    if (rc == 0 && *from_unix_ns >= *to_unix_ns)
        rc = error_set(err, -EINVAL, "--from must come before --to");
    return rc;
}
