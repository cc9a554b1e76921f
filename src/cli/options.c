#include "cli/options.h"

#include <errno.h>
#include <stdio.h>

#include "analysis/country.h"
#include "report/report.h"

#define RUN (FOR_RUN | FOR_ATTACH | FOR_CONFIG)
#define ROUNDS (FOR_RUN | FOR_REPEAT | FOR_CONFIG)
#define REPORT (FOR_REPORT | FOR_CONFIG)
#define RUN_OR_REPORT (RUN | FOR_REPORT)
#define SAMPLING (RUN | FOR_SENSORS)

const struct option_spec option_specs[OPT_COUNT] = {
    [OPT_OUT] = {"out", OPTION_TEXT, RUN_OR_REPORT | FOR_SERIES, "DIR", "jobwatt_results",
                 "folder for results", .is_path = true},
    [OPT_NAME] = {"name", OPTION_TEXT, RUN, "APP", NULL,
                  "name of the application; by default the program's or the script's"},
    [OPT_RUN_ID] = {"run_id", OPTION_TEXT, RUN, "ID", NULL,
                    "name of this run; by default the scheduler's job id, or the time", .max = 200},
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
                    RUN_OR_REPORT | FOR_SENSORS | FOR_COMPARE | FOR_NET_COLLECT | FOR_NET_DIFF,
                    "FORMAT", "text",
                    REPORT_FORMAT_NAMES "; a run prints text, and saves this too"},
    [OPT_OUTPUT] = {"output", OPTION_TEXT, REPORT | FOR_CALIBRATE | FOR_NET_COLLECT | FOR_NET_DIFF,
                    "FILE", NULL, "write to this file", .letter = 'o', .is_path = true,
                    .personal = true},
    [OPT_FROM] = {"from", OPTION_TEXT, REPORT, "TIME", NULL,
                  "leave out what came before: ISO 8601 or Unix seconds"},
    [OPT_TO] = {"to", OPTION_TEXT, REPORT, "TIME", NULL, "leave out what came after"},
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
    [OPT_PRICE] = {"price", OPTION_NUMBER, RUN_OR_REPORT, "X", "0.25", "price of a kWh", 0, 1e9,
                   .recorded = true},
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
    [OPT_SOURCES] = {"sources", OPTION_TEXT, SAMPLING, "NAMES", NULL,
                     "use only these sources, as named by jobwatt sensors"},
    [OPT_EXCLUDE] = {"exclude", OPTION_TEXT, SAMPLING, "NAMES", NULL, "leave these sources out"},
    [OPT_HOST] = {"host", OPTION_TEXT, SAMPLING | FOR_REPORT | FOR_NET_COLLECT, "NAME", NULL,
                  "name of this node, or of a power log's", .max = 200},
    [OPT_SYSFS] = {"sysfs", OPTION_TEXT, SAMPLING | FOR_NET_COLLECT, "DIR", "/sys", "where /sys is",
                   .is_path = true},
    [OPT_PROCFS] = {"procfs", OPTION_TEXT, SAMPLING | FOR_NET_COLLECT, "DIR", "/proc",
                    "where /proc is", .is_path = true},
    [OPT_DEVFS] = {"devfs", OPTION_TEXT, SAMPLING, "DIR", "/dev", "where /dev is", .is_path = true},
    [OPT_TIME_COLUMN] = {"time_column", OPTION_TEXT, REPORT, "NAME", NULL,
                         "power logs: the column of times"},
    [OPT_CPU_COLUMNS] = {"cpu_columns", OPTION_TEXT, REPORT, "NAMES", NULL,
                         "power logs: the CPUs' watts"},
    [OPT_DRAM_COLUMNS] = {"dram_columns", OPTION_TEXT, REPORT, "NAMES", NULL,
                          "power logs: the memory's watts"},
    [OPT_GPU_COLUMNS] = {"gpu_columns", OPTION_TEXT, REPORT, "NAMES", NULL,
                         "power logs: the GPUs' watts"},
    [OPT_NODE_COLUMN] = {"node_column", OPTION_TEXT, REPORT, "NAME", NULL,
                         "power logs: the whole node's watts"},
    [OPT_DATE_ORDER] = {"date_order", OPTION_TEXT, REPORT, "ORDER", NULL,
                        "power logs: dmy or mdy, for dates such as 01/02/2024"},
    [OPT_NET] = {"net", OPTION_TEXT, RUN, "LEVEL", "basic",
                 "off, basic, or full: also every Cassini counter at the start and the end"},
    [OPT_NAMES] = {"names", OPTION_TEXT, FOR_NET_DIFF | FOR_CONFIG, "FILE", NULL,
                   "the counters' names, for text dumps", .is_path = true},
    [OPT_ALL_COUNTERS] = {"all_counters", OPTION_SWITCH, REPORT | FOR_NET_DIFF, NULL, NULL,
                          "list every network counter that changed"},
    [OPT_SOCKET] = {"socket", OPTION_TEXT, SAMPLING, "PATH", "/run/jobwatt/agent.sock",
                    "where to ask the node's agent for meters that only root can read",
                    .is_path = true, .personal = true},
};

static int choose_intensity(const struct config *config, struct factors *factors, struct error *err)
{
    const struct setting *code = &config->settings[OPT_COUNTRY];
    const struct setting *given = &config->settings[OPT_CARBON_INTENSITY];
    const struct country *world = country_find("world");
    const struct country *country = code->text ? country_find(code->text) : world;
    if (!country)
        return error_set(err, -EINVAL,
                         "%s: no figure for the country \"%s\"; give an ISO 3166 code such as FR "
                         "or FRA, or --carbon-intensity",
                         code->place, code->text);
    if (code->text && given->text && code->origin == given->origin)
        return error_set(err, -EINVAL, "%s and %s: give a country or a carbon intensity, not both",
                         code->place, given->place);
    if (given->origin > code->origin) {
        factors->carbon_g_per_kwh = given->number;
        TEXT_COPY(factors->carbon_origin, "as given");
    } else {
        factors->carbon_g_per_kwh = country->g_per_kwh;
        snprintf(factors->carbon_origin, sizeof factors->carbon_origin, "%s average, %s",
                 country == world ? "world" : country->name, country_origin(country));
    }
    return 0;
}

int reckoning_from_config(const struct config *config, struct reckoning *reckoning,
                          struct error *err)
{
    *reckoning = (struct reckoning){
        .factors = {.pue = option_number(config, OPT_PUE),
                    .overhead_w = option_number(config, OPT_OVERHEAD),
                    .price_per_kwh = option_number(config, OPT_PRICE)},
        .analysis = {.from_ns = INT64_MIN,
                     .to_ns = INT64_MAX,
                     .use_model = !option_is_on(config, OPT_NO_MODEL),
                     .whole_node = option_is_on(config, OPT_WHOLE_NODE),
                     .cpu_rated_w = option_number(config, OPT_RATED_POWER),
                     .socket_idle_w = option_number(config, OPT_IDLE_POWER)},
    };
    TEXT_COPY(reckoning->factors.currency, option_text(config, OPT_CURRENCY));
    return choose_intensity(config, &reckoning->factors, err);
}

/* A country and an intensity are two ways to set one thing, so either one replaces both. */
static bool is_replaced(int index, int origin, const struct config *now)
{
    if (!now || (index != OPT_COUNTRY && index != OPT_CARBON_INTENSITY))
        return false;
    return (int)now->settings[OPT_COUNTRY].origin >= origin ||
           (int)now->settings[OPT_CARBON_INTENSITY].origin >= origin;
}

int reckoning_from_recording(const struct run_info *info, const struct config *now,
                             struct reckoning *reckoning, struct error *err)
{
    struct config merged;
    int rc = config_init(&merged, option_specs, OPT_COUNT, err);
    for (size_t i = 0; rc == 0 && i < info->setting_count; i++) {
        const struct recorded_setting *setting = &info->settings[i];
        int index = config_find(&merged, setting->key);
        if (index >= 0 && !is_replaced(index, setting->origin, now))
            rc = config_set(&merged, (size_t)index, setting->value, setting->origin,
                            "the recording", err);
    }
    for (size_t i = 0; rc == 0 && now && i < OPT_COUNT; i++) {
        const struct setting *setting = &now->settings[i];
        if (option_specs[i].recorded && setting->origin != ORIGIN_DEFAULT)
            rc = config_set(&merged, i, setting->text, setting->origin, setting->place, err);
    }
    if (rc == 0)
        rc = reckoning_from_config(&merged, reckoning, err);
    config_clear(&merged);
    return rc;
}

void options_record(const struct config *config, struct run_info *info)
{
    for (size_t i = 0; i < OPT_COUNT; i++) {
        const struct setting *setting = &config->settings[i];
        if (!option_specs[i].recorded || setting->origin == ORIGIN_DEFAULT)
            continue;
        struct recorded_setting *recorded = &info->settings[info->setting_count++];
        TEXT_COPY(recorded->key, option_specs[i].key);
        TEXT_COPY(recorded->value, setting->text);
        recorded->origin = (int)setting->origin;
    }
}
