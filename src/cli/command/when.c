/* jobwatt when: from a file if that reaches into the future, and else by way of the server. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "cli/commands.h"
#include "cli/remote.h"
#include "report/when.h"

static enum origin server_origin(const struct config *config)
{
    enum origin server = config->settings[OPT_SERVER].origin;
    enum origin provider = config->settings[OPT_PROVIDER].origin;
    return server > provider ? server : provider;
}

static int ask_server(const struct config *config)
{
    static const enum option_id passed[] = {OPT_HOURS,   OPT_WITHIN,      OPT_FORMAT,
                                            OPT_SERVER,  OPT_PROVIDER,    OPT_TOKEN_FILE,
                                            OPT_CA_FILE, OPT_MUNGE_SOCKET};
    char flags[ARRAY_LENGTH(passed)][CONFIG_NAME_BYTES];
    char *argv[3 + 2 * ARRAY_LENGTH(passed)] = {NULL, "when"}, **next = argv + 2;
    for (size_t i = 0; i < ARRAY_LENGTH(passed); i++) {
        const struct setting *setting = &config->settings[passed[i]];
        if (setting->origin != ORIGIN_FLAG)
            continue;
        char *last = option_specs[passed[i]].repeats ? strrchr(setting->text, '\n') : NULL;
        *next++ = (char *)config_flag_name(&option_specs[passed[i]], flags[i]);
        *next++ = last ? last + 1 : setting->text;
    }
    return remote_exec(argv);
}

static int ask_file(const struct config *config, bool as_json, struct error *err)
{
    const char *path = option_text(config, OPT_CARBON_FILE);
    struct series_options options = {SERIES_CARBON,
                                     option_text(config, OPT_CARBON_COLUMN),
                                     option_text(config, OPT_CARBON_TIME),
                                     option_text(config, OPT_CARBON_UNIT),
                                     option_text(config, OPT_CARBON_ZONE),
                                     option_text(config, OPT_DATE_ORDER)};
    struct factor_series file = {0};
    struct text_list warnings = {0};
    int rc = series_file_read(path, &options, &file, &warnings, err);
    for (size_t i = 0; i < warnings.count; i++)
        complain(0, "warning: %s", warnings.items[i]);
    struct when_question question = {option_number(config, OPT_HOURS),
                                     option_number(config, OPT_WITHIN), as_json, path, time(NULL)};
    if (rc == 0)
        rc = when_answer(&question, &file.steps, stdout, stderr, err);
    text_list_clear(&warnings);
    step_series_clear(&file.steps);
    return rc;
}

int command_when(const struct config *config, char **operands)
{
    (void)operands;
    const struct setting *file = &config->settings[OPT_CARBON_FILE];
    struct error err;
    bool as_json = false;
    /* A format in a configuration file is meant for reports, and sbatch could not read it. */
    if (config->settings[OPT_FORMAT].origin == ORIGIN_FLAG &&
        !chosen_format_is_json(config, &as_json))
        return EXIT_USAGE;
    if (!file->text || strcmp(file->text, CONFIG_NO_INPUT) == 0 ||
        file->origin < server_origin(config))
        return ask_server(config);
    int rc = ask_file(config, as_json, &err);
    /* A site's file may hold only the past, for reports. */
    if (rc == -ENODATA && file->origin != ORIGIN_FLAG && option_text(config, OPT_SERVER))
        return ask_server(config);
    return rc < 0 ? complain(EXIT_FAILURE, "%s", err.text) : EXIT_SUCCESS;
}
