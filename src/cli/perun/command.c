#include "cli/perun/command.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/table.h"
#include "cli/commands.h"
#include "cli/perun/sensors.h"
#include "cli/perun/store.h"

#define HELP_COLUMN 28

static int show_configuration(struct perun_call *call)
{
    perun_settings_print(call->defaults ? &(struct perun_settings){0} : &call->settings, stdout);
    return EXIT_SUCCESS;
}

/* Only where it would be written, so that a flag can overrule an old configuration. */
static int refuse_pickle(const struct perun_settings *settings, struct error *err)
{
    return strcmp(perun_setting(settings, PERUN_FORMAT), "pickle") == 0
               ? error_set(err, -EINVAL, "format: " PERUN_NO_PICKLE)
               : 0;
}

static int export_file(struct perun_call *call)
{
    struct error err;
    const char *path = call->operands[0], *suffix = strrchr(path, '.');
    if (suffix && strcmp(suffix, ".pkl") == 0)
        return complain(EXIT_USAGE, "%s: " PERUN_NO_PICKLE, path);
    if (perun_settings_set(&call->settings, PERUN_FORMAT, call->operands[1], "export", &err) < 0 ||
        refuse_pickle(&call->settings, &err) < 0)
        return complain(EXIT_USAGE, "%s", err.text);
    if (perun_export(path, perun_setting(&call->settings, PERUN_FORMAT), call->export_id, &err) < 0)
        return complain(EXIT_FAILURE, "%s", err.text);
    return EXIT_SUCCESS;
}

static const struct subcommand {
    const char *name, *usage, *summary; /* without a summary it is not listed */
    int operands;                       /* -1: a command line */
    bool samples;
    int (*run)(struct perun_call *call);
} subcommands[] = {
    {"monitor", "[OPTION...] SCRIPT [ARGUMENT...]",
     "Measure a Python script, or with -b a program.", -1, true, perun_monitor},
    {"export", "[-i ID] FILE text|json|hdf5|csv|bench",
     "Write a result file in another format, beside it.", 2, false, export_file},
    {"sensors", "[--all|--by_rank|--active]", "List the sensors, or those that the filters leave.",
     0, true, perun_sensors},
    {"showconf", "[--default]", "Print the settings as an INI file.", 0, false, show_configuration},
    {"metadata", "", "Describe the hosts, as JSON.", 0, true, perun_metadata},
    {"attach", "FUNCTION", NULL, 1, true, perun_attach},
    {"live", "", NULL, 0, true, perun_live},
};

struct parser {
    struct perun_call *call;
    const struct subcommand *subcommand;
    char **at;
    const char *file;
    const char *given[PERUN_KEYS], *given_as[PERUN_KEYS];
    bool wants_help, wants_version;
    struct error err;
};

static void print_option(const char *flag, const char *help, const char *fallback)
{
    bool has = fallback && fallback[0];
    paragraph_print(stdout, HELP_COLUMN, "  %-*s %s%s%s%s", HELP_COLUMN - 3, flag, help,
                    has ? " [" : "", has ? fallback : "", has ? "]" : "");
}

static void print_settings(int from, int to)
{
    for (int key = from; key < to; key++) {
        char flag[64];
        const char *letter = key == PERUN_APP_NAME  ? "-n, "
                             : key == PERUN_RUN_ID  ? "-i, "
                             : key == PERUN_FORMAT  ? "-f, "
                             : key == PERUN_LOG_LVL ? "-l, "
                                                    : "";
        snprintf(flag, sizeof flag, "%s--%s X", letter,
                 key == PERUN_METRICS            ? "bench_metrics"
                 : key == PERUN_EMISSIONS_FACTOR ? "emission_factor"
                                                 : perun_keys[key].key);
        print_option(flag, perun_keys[key].help, perun_keys[key].fallback);
    }
}

static void print_help(const struct subcommand *subcommand)
{
    if (subcommand) {
        printf("usage: perun %s %s\n%s\n", subcommand->name, subcommand->usage,
               subcommand->summary ? subcommand->summary : "For jobwatt's Python package.");
    } else {
        puts("usage: perun [OPTION...] SUBCOMMAND\nperun's commands and files, by jobwatt.\n");
        for (const struct subcommand *each = subcommands; each->summary; each++)
            printf("  %-9s %s\n", each->name, each->summary);
    }
    putchar('\n');
    if (subcommand && subcommand->run == perun_monitor) {
        print_option("-b, --binary", "it is a program, not a Python script", NULL);
        print_option("--live_callback_files F...", "Python files that register live callbacks",
                     NULL);
        print_settings(0, PERUN_JOULE);
    }
    print_option("-c, --configuration FILE", "read settings from it", "./.perun.ini");
    print_settings(PERUN_LOG_LVL, PERUN_KEYS);
    print_option("--version", "print the version", NULL);
}

static bool is_for(const struct parser *parser, const char *subcommand)
{
    return parser->subcommand && strcmp(parser->subcommand->name, subcommand) == 0;
}

static bool take_switch(struct parser *parser, const char *word)
{
    struct perun_call *call = parser->call;
    const struct {
        const char *subcommand, *flag;
        bool *is_on;
    } switches[] = {
        {NULL, "-h", &parser->wants_help},           {NULL, "--help", &parser->wants_help},
        {NULL, "--version", &parser->wants_version}, {"monitor", "-b", &call->is_binary},
        {"monitor", "--binary", &call->is_binary},   {"sensors", "--all", NULL},
        {"sensors", "--by_rank", &call->by_rank},    {"sensors", "--active", &call->active},
        {"showconf", "--default", &call->defaults}};
    for (size_t i = 0; i < ARRAY_LENGTH(switches); i++) {
        if (strcmp(word, switches[i].flag) != 0 ||
            (switches[i].subcommand && !is_for(parser, switches[i].subcommand)))
            continue;
        if (switches[i].is_on)
            *switches[i].is_on = true;
        return true;
    }
    return false;
}

/* They reach to the next flag. If there is none, the last of them is the script. */
static int take_callback_files(struct parser *parser, const char *first)
{
    int rc = text_list_add(&parser->call->callback_files, first);
    for (; rc == 0 && parser->at[0] && parser->at[1] && parser->at[0][0] != '-'; parser->at++)
        rc = text_list_add(&parser->call->callback_files, *parser->at);
    return rc < 0 ? error_no_memory(&parser->err) : 0;
}

static const char *long_name(char letter)
{
    static const char *const names[] = {"cconfiguration", "llog_lvl", "napp_name", "irun_id",
                                        "fformat"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        if (names[i][0] == letter)
            return names[i] + 1;
    }
    return "";
}

static int take_option(struct parser *parser)
{
    const char *word = *parser->at++;
    if (take_switch(parser, word))
        return 0;
    char name[64];
    size_t length = word[1] == '-' ? strcspn(word, "=") : 2;
    snprintf(name, sizeof name, "%.*s", word[1] == '-' ? (int)length - 2 : 63,
             word[1] == '-' ? word + 2 : long_name(word[1]));
    int key = perun_key_find(name);
    bool is_file = strcmp(name, "configuration") == 0;
    bool is_id = is_for(parser, "export") && (key == PERUN_RUN_ID || strcmp(name, "id") == 0);
    bool is_callbacks = is_for(parser, "monitor") && strcmp(name, "live_callback_files") == 0;
    /* These are a decorator's keywords, where perun ignores those of other releases. */
    if (key < 0 && !is_file && is_for(parser, "attach"))
        return text_list_addf(&parser->call->settings.warnings,
                              "unknown setting \"%s\"; it is passed over", name);
    if (key < 0 && !is_file && !is_id && !is_callbacks)
        return error_set(&parser->err, -EINVAL, "unknown option \"%.60s\"; see perun --help", word);
    const char *value = word[length] ? word + length + (word[length] == '=') : *parser->at++;
    if (!value)
        return error_set(&parser->err, -EINVAL, "%.60s needs a value", word);
    if (is_callbacks)
        return take_callback_files(parser, value);
    *(is_file ? &parser->file : is_id ? &parser->call->export_id : &parser->given[key]) = value;
    if (key >= 0)
        parser->given_as[key] = word;
    return 0;
}

static int take_subcommand(struct parser *parser)
{
    const char *name = *parser->at++;
    for (size_t i = 0; i < ARRAY_LENGTH(subcommands); i++) {
        if (strcmp(name, subcommands[i].name) == 0)
            parser->subcommand = &subcommands[i];
    }
    return parser->subcommand ? 0
                              : error_set(&parser->err, -EINVAL,
                                          "unknown subcommand \"%.60s\"; see perun --help", name);
}

/* Operands that are not a command line may stand between flags, and are gathered in `operands`. */
static int parse(struct parser *parser, char *operands[3])
{
    int rc = 0, count = 0;
    for (bool flags_are_over = false; rc == 0 && *parser->at;) {
        const char *word = *parser->at;
        if (!flags_are_over && strcmp(word, "--") == 0)
            flags_are_over = *parser->at++;
        else if (!flags_are_over && word[0] == '-' && word[1])
            rc = take_option(parser);
        else if (!parser->subcommand)
            rc = take_subcommand(parser);
        else if (parser->subcommand->operands < 0)
            break;
        else if (!word[0]) /* as from an unset variable in quotes */
            parser->at++;
        else if (count < parser->subcommand->operands)
            operands[count++] = *parser->at++;
        else
            rc = error_set(&parser->err, -EINVAL, "unexpected argument \"%.60s\"", word);
    }
    const struct subcommand *subcommand = parser->subcommand;
    if (rc < 0 || !subcommand || parser->wants_help || parser->wants_version)
        return rc;
    parser->call->operands = subcommand->operands < 0 ? parser->at : operands;
    if (subcommand->operands < 0 ? !*parser->at : count < subcommand->operands)
        return error_set(&parser->err, -EINVAL, "usage: perun %s %s", subcommand->name,
                         subcommand->usage);
    return 0;
}

static int settle_settings(struct parser *parser)
{
    struct perun_settings *settings = &parser->call->settings;
    int rc = perun_settings_read(settings, parser->file, &parser->err);
    for (int key = 0; rc == 0 && key < PERUN_KEYS; key++) {
        if (parser->given[key])
            rc = perun_settings_set(settings, key, parser->given[key], parser->given_as[key],
                                    &parser->err);
    }
    if (rc == 0 && (is_for(parser, "monitor") || is_for(parser, "attach")))
        rc = refuse_pickle(settings, &parser->err);
    for (size_t i = 0; rc == 0 && !is_for(parser, "live") && i < settings->warnings.count; i++)
        perun_log(settings, PERUN_LOG_WARNING, "%s", settings->warnings.items[i]);
    return rc;
}

/* A vendor's library is not even loaded for a backend that is left out. */
static int exclude_sources(struct perun_call *call, struct error *err)
{
    static const char *const sources[] = {"nvml", "amdgpu"};
    const char *excluded = option_text(&call->config, OPT_EXCLUDE);
    char names[CONFIG_MAX_TEXT + 64];
    char *end = stpcpy(names, excluded ? excluded : "");
    for (size_t i = 0; i < ARRAY_LENGTH(sources); i++) {
        if (!perun_settings_admit(&call->settings, perun_backend_of(sources[i]), NULL))
            end += sprintf(end, " %s", sources[i]);
    }
    return names[0] ? config_set(&call->config, OPT_EXCLUDE, names, ORIGIN_FLAG, "exclude", err)
                    : 0;
}

static int settle_config(struct perun_call *call, struct error *err)
{
    static const struct {
        enum perun_key key;
        enum option_id id;
    } pairs[] = {{PERUN_POWER_OVERHEAD, OPT_OVERHEAD},
                 {PERUN_PUE, OPT_PUE},
                 {PERUN_EMISSIONS_FACTOR, OPT_CARBON_INTENSITY},
                 {PERUN_PRICE_FACTOR, OPT_PRICE},
                 {PERUN_PRICE_UNIT, OPT_CURRENCY},
                 {PERUN_SAMPLING_PERIOD, OPT_PERIOD}};
    int rc = config_init(&call->config, option_specs, OPT_COUNT, err);
    rc = rc < 0 ? rc : config_read_surroundings(&call->config, err);
    for (size_t i = 0; rc == 0 && i < ARRAY_LENGTH(pairs); i++) {
        /* perun's defaults give way to whatever jobwatt has been told. */
        bool is_set = call->settings.values[pairs[i].key];
        if (is_set ||
            (call->config.settings[pairs[i].id].origin == ORIGIN_DEFAULT &&
             (pairs[i].id != OPT_CARBON_INTENSITY || !option_text(&call->config, OPT_COUNTRY))))
            rc = config_set(
                &call->config, pairs[i].id, perun_setting(&call->settings, pairs[i].key),
                is_set ? ORIGIN_FLAG : ORIGIN_SYSTEM_FILE, perun_keys[pairs[i].key].key, err);
    }
    return rc < 0 ? rc : exclude_sources(call, err);
}

int command_perun(int argc, char **argv)
{
    static struct perun_call call;
    static char *operands[3];
    struct parser parser = {&call, .at = argv + (argc > 0)};
    int rc = parse(&parser, operands), status = EXIT_SUCCESS;
    bool runs = rc == 0 && parser.subcommand && !parser.wants_help && !parser.wants_version;
    if (runs && (rc = settle_settings(&parser)) == 0 && parser.subcommand->samples)
        rc = settle_config(&call, &parser.err);
    if (rc < 0)
        status = complain(rc == -EINVAL ? EXIT_USAGE : EXIT_FAILURE, "%s", parser.err.text);
    else if (runs)
        status = parser.subcommand->run(&call);
    else if (parser.wants_version)
        puts("perun " PERUN_VERSION " (jobwatt " JOBWATT_VERSION ")");
    else
        print_help(parser.subcommand);
    config_clear(&call.config);
    perun_settings_clear(&call.settings);
    text_list_clear(&call.callback_files);
    return status;
}
