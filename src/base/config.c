#include "base/config.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

#define FIRST_LONG_CODE 256

int config_init(struct config *config, const struct option_spec *specs, size_t count,
                struct error *err)
{
    *config = (struct config){specs, count, calloc(count, sizeof *config->settings)};
    int rc = config->settings ? 0 : error_no_memory(err);
    for (size_t i = 0; rc == 0 && i < count; i++) {
        config->settings[i].number = specs[i].type == OPTION_SWITCH ? 0 : NAN;
        if (specs[i].fallback)
            rc = config_set(config, i, specs[i].fallback, ORIGIN_DEFAULT, "default", err);
    }
    return rc;
}

void config_clear(struct config *config)
{
    for (size_t i = 0; config->settings && i < config->count; i++) {
        free(config->settings[i].text);
        free(config->settings[i].place);
    }
    free(config->settings);
    config->settings = NULL;
}

int config_find(const struct config *config, const char *key)
{
    for (size_t i = 0; i < config->count; i++) {
        const char *known = config->specs[i].key, *given = key;
        while (*known && *known == (*given == '-' ? '_' : tolower((unsigned char)*given))) {
            known++;
            given++;
        }
        if (!*known && !*given && !config->specs[i].repeats)
            return (int)i;
    }
    return -1;
}

static bool parse_switch(const char *text, double *number)
{
    static const char *const words[] = {"0", "1", "no", "yes", "false", "true", "off", "on"};
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        *number = (double)(i % 2);
        if (strcasecmp(text, words[i]) == 0)
            return true;
    }
    return false;
}

/* A decimal comma is taken, except where it could mark thousands, as in 1,250. */
static bool parse_number(const char *text, double *number)
{
    char copy[64];
    if (strlen(text) >= sizeof copy)
        return false;
    TEXT_COPY(copy, text);
    char *comma = strchr(copy, ',');
    if (comma && (strlen(comma + 1) != 3 || text_after(copy, "0,")))
        *comma = '.';
    return text_to_double(copy, number);
}

static int check(const struct option_spec *spec, const char *text, double *number,
                 const char *place, struct error *err)
{
    *number = NAN;
    if (spec->type == OPTION_TEXT) {
        size_t most = spec->max > 0 ? (size_t)spec->max : CONFIG_MAX_TEXT;
        if (text[0] && strlen(text) <= most)
            return 0;
        return error_set(err, -EINVAL, "%s: %s must have 1 to %zu characters", place, spec->key,
                         most);
    }
    if (spec->type == OPTION_SWITCH) {
        if (parse_switch(text, number))
            return 0;
        return error_set(err, -EINVAL, "%s: %s must be yes or no, not \"%.60s\"", place, spec->key,
                         text);
    }
    if (parse_number(text, number) && *number >= spec->min && *number <= spec->max &&
        (spec->type == OPTION_NUMBER || *number == (double)(long long)*number))
        return 0;
    return error_set(err, -EINVAL, "%s: %s must be a %snumber from %.10g to %.10g, not \"%.60s\"",
                     place, spec->key, spec->type == OPTION_INTEGER ? "whole " : "", spec->min,
                     spec->max, text);
}

static char *copy_value(const struct option_spec *spec, const char *earlier, const char *text)
{
    char *joined;
    if (spec->repeats && earlier)
        return asprintf(&joined, "%s\n%s", earlier, text) < 0 ? NULL : joined;
    const char *home = getenv("HOME");
    bool at_home = spec->is_path && text[0] == '~' && (text[1] == '/' || !text[1]);
    if (!at_home || !home || !home[0])
        return strdup(text);
    return asprintf(&joined, "%s%s", home, text + 1) < 0 ? NULL : joined;
}

int config_set(struct config *config, size_t index, const char *text, enum origin origin,
               const char *place, struct error *err)
{
    struct setting *setting = &config->settings[index], fresh = {.origin = origin};
    int rc = check(&config->specs[index], text, &fresh.number, place, err);
    bool is_policy = config->specs[index].is_policy;
    bool is_sites = is_policy && origin == ORIGIN_SYSTEM_FILE;
    bool was_sites = is_policy && setting->origin == ORIGIN_SYSTEM_FILE;
    if (rc < 0 || (!is_sites && (was_sites || origin < setting->origin)))
        return rc;
    fresh.text = copy_value(&config->specs[index], setting->text, text);
    fresh.place = strdup(place);
    if (!fresh.text || !fresh.place) {
        free(fresh.text);
        free(fresh.place);
        return error_no_memory(err);
    }
    free(setting->text);
    free(setting->place);
    *setting = fresh;
    return 0;
}

const char *config_flag_name(const struct option_spec *spec, char name[CONFIG_NAME_BYTES])
{
    stpcpy(stpcpy(name, "--"), spec->key);
    for (char *at = name; (at = strchr(at, '_'));)
        *at = '-';
    return name;
}

const char *config_variable_name(const struct option_spec *spec, char name[CONFIG_NAME_BYTES])
{
    stpcpy(stpcpy(name, "JOBWATT_"), spec->key);
    for (char *at = name; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return name;
}

int config_read_surroundings(struct config *config, struct error *err)
{
    char path[PATH_MAX] = "";
    const char *base = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    if (base && base[0] == '/')
        snprintf(path, sizeof path, "%s/jobwatt/config.ini", base);
    else if (home && home[0])
        snprintf(path, sizeof path, "%s/.config/jobwatt/config.ini", home);

    int rc = config_read_file(config, "/etc/jobwatt/config.ini", ORIGIN_SYSTEM_FILE, err);
    if (rc == 0 && path[0])
        rc = config_read_file(config, path, ORIGIN_USER_FILE, err);
    if (rc == 0 && !config->daemon)
        rc = config_read_file(config, "./jobwatt.ini", ORIGIN_LOCAL_FILE, err);
    for (size_t i = 0; rc == 0 && i < config->count; i++) {
        char name[CONFIG_NAME_BYTES];
        const char *text = getenv(config_variable_name(&config->specs[i], name));
        if (text && text[0] && !config->specs[i].repeats)
            rc = config_set(config, i, text, ORIGIN_VARIABLE, name, err);
    }
    return rc;
}

struct flag_table {
    struct option *options;
    char (*names)[CONFIG_NAME_BYTES];
    char letters[64];
};

static void fill_flags(const struct config *config, unsigned command, struct flag_table *table)
{
    struct option *option = table->options;
    char *letter = strchr(table->letters, '\0');
    for (size_t i = 0; i < config->count; i++) {
        const struct option_spec *spec = &config->specs[i];
        if (!(spec->commands & command))
            continue;
        bool is_switch = spec->type == OPTION_SWITCH;
        *option++ = (struct option){config_flag_name(spec, table->names[i]) + 2,
                                    is_switch ? optional_argument : required_argument, NULL,
                                    FIRST_LONG_CODE + (int)i};
        if (spec->letter)
            *letter++ = spec->letter;
        if (spec->letter && !is_switch)
            *letter++ = ':';
    }
    *option = (struct option){"help", no_argument, NULL, 'h'};
}

static size_t flags_beginning(const struct flag_table *table, const char *word)
{
    size_t count = 0, length = strcspn(word + 2, "=");
    for (const struct option *option = table->options; option->name; option++)
        count += strncmp(option->name, word + 2, length) == 0;
    return count;
}

static int take_flag(struct config *config, const struct flag_table *table, int code, char **argv,
                     struct error *err)
{
    const char *joint = config->daemon ? "-" : " ",
               *name = config->daemon ? config->daemon : argv[0];
    if (code == ':')
        return error_set(err, -EINVAL, "%.60s needs a value", argv[optind - 1]);
    if (code == '?' && optopt > 0 && optopt < FIRST_LONG_CODE && optopt != 'h')
        return error_set(err, -EINVAL, "unknown option -%c; see jobwatt%s%s --help", optopt, joint,
                         name);
    if (code == '?')
        return error_set(err, -EINVAL, "%s option %.60s; see jobwatt%s%s --help",
                         flags_beginning(table, argv[optind - 1]) > 1 ? "ambiguous" : "unknown",
                         argv[optind - 1], joint, name);
    size_t index = 0;
    /* Another command may use the same letter. */
    while (code != FIRST_LONG_CODE + (int)index &&
           (code != config->specs[index].letter || !table->names[index][0]))
        index++;
    /* In "--name -- python x" the value was forgotten, or was an empty shell variable. */
    if (optarg && optarg == argv[optind - 1] && text_after(optarg, "--"))
        return error_set(err, -EINVAL, "%s needs a value", table->names[index]);
    return config_set(config, index, optarg ? optarg : "yes", ORIGIN_FLAG, table->names[index],
                      err);
}

int config_read_flags(struct config *config, unsigned command, bool operands_are_command, int argc,
                      char **argv, bool *help, struct error *err)
{
    struct flag_table table = {calloc(config->count + 2, sizeof *table.options),
                               calloc(config->count, sizeof *table.names), "+:h"};
    int rc = table.options && table.names ? 0 : error_no_memory(err);
    if (rc == 0)
        fill_flags(config, command, &table);
    const char *letters = table.letters + !operands_are_command;
    optind = 0;
    for (int code;
         rc == 0 && (code = getopt_long(argc, argv, letters, table.options, NULL)) != -1;) {
        if (code == 'h')
            *help = true;
        else
            rc = take_flag(config, &table, code, argv, err);
    }
    free(table.options);
    free(table.names);
    return rc < 0 ? rc : optind;
}
