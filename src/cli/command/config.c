#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/sampling.h"
#include "report/json_build.h"

/* As a configuration file, so that it can be saved as one. */
static void print_text(const struct config *config)
{
    for (size_t i = 0; i < config->count; i++) {
        const struct setting *setting = &config->settings[i];
        const char *key = config->specs[i].key;
        if (config->specs[i].repeats)
            continue;
        if (!setting->text) {
            printf("# %s is not set\n", key);
            continue;
        }
        char value[CONFIG_MAX_TEXT + 1], place[CONFIG_MAX_TEXT + 1];
        TEXT_COPY(value, setting->text);
        TEXT_COPY(place, setting->place);
        if (reckoning_overrides(config, i)) {
            printf("# %s = %s, from %s, is overridden\n", key, value, place);
            continue;
        }
        /* ./jobwatt.ini would refuse it. */
        if (config->specs[i].personal && setting->origin == ORIGIN_DEFAULT) {
            printf("# %s = %s, by default\n", key, value);
            continue;
        }
        bool plain = !strpbrk(value, "#;\"'") && value[0] != ' ' && value[strlen(value) - 1] != ' ';
        const char *quote = plain ? "" : strchr(value, '"') ? "'" : "\"";
        size_t width = strlen(key) + 3 + 2 * strlen(quote) + text_width(value);
        printf("%s = %s%s%s %*s# %s\n", key, quote, value, quote,
               width < 32 ? (int)(32 - width) : 0, "", place);
    }
}

static void print_json(const struct config *config)
{
    json_object *root = json_object_new_object();
    for (size_t i = 0; i < config->count; i++) {
        const struct setting *setting = &config->settings[i];
        if (config->specs[i].repeats)
            continue;
        json_object *item = json_put_object(root, config->specs[i].key);
        char text[CONFIG_MAX_TEXT + 1];
        TEXT_COPY(text, setting->text ? setting->text : "");
        if (config->specs[i].type == OPTION_TEXT)
            json_put_text(item, "value", text);
        else if (config->specs[i].type == OPTION_SWITCH)
            json_put_bool(item, "value", setting->number == 1);
        else
            json_put_number(item, "value", setting->number);
        TEXT_COPY(text, setting->place ? setting->place : "");
        json_put_text(item, "from", text);
    }
    json_print(root, stdout);
}

/* Other commands pass over these, since other programs of the family have variables too. */
static void mention_unknown_variables(const struct config *config)
{
    for (char **entry = environ; *entry; entry++) {
        const char *rest = text_after(*entry, "JOBWATT_");
        char key[CONFIG_NAME_BYTES];
        if (!rest)
            continue;
        snprintf(key, sizeof key, "%.*s", (int)strcspn(rest, "="), rest);
        if (config_find(config, key) < 0)
            complain(0, "JOBWATT_%s is set, and is not one of these settings", key);
    }
}

int command_config(const struct config *config, char **operands)
{
    (void)operands;
    bool json;
    struct reckoning reckoning;
    struct sampling sampling;
    struct host_info host;
    struct error err;
    if (!chosen_format_is_json(config, &json))
        return EXIT_USAGE;
    if (sampling_prepare_run(config, &sampling, &host, &reckoning, &err) < 0)
        return complain(EXIT_USAGE, "%s", err.text);
    (json ? print_json : print_text)(config);
    mention_unknown_variables(config);
    return EXIT_SUCCESS;
}
