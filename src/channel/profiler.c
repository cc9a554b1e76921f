#include "channel/profiler.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/config.h"
#include "base/text.h"

#define SEPARATORS ", \t"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

const char *const profiler_names[] = {"gpu", "cpu", "stacks", "io", NULL};
const char *const profiler_state_names[] = {"not_asked",     "forbidden", "not_supported",
                                            "not_permitted", "on",        NULL};

static bool is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

static bool says_no(const char *text, size_t length)
{
    static const char *const words[] = {"none", "0", "no", "false", "off", NULL};
    const char *const *word = words;
    while (*word && !is_word(text, length, *word))
        word++;
    return *word;
}

static int parse_word(const char *text, size_t length, unsigned *set, struct error *err)
{
    unsigned named = is_word(text, length, "all") ? PROFILER_ALL : 0;
    for (unsigned i = 0; i < PROFILER_COUNT; i++)
        named |= (unsigned)is_word(text, length, profiler_names[i]) << i;
    *set |= named;
    if (named || says_no(text, length))
        return 0;
    return error_set(err, -EINVAL,
                     "\"%.*s\" is no profiler; there are gpu, cpu, stacks and io, or all or none",
                     length < 60 ? (int)length : 60, text);
}

int profiler_parse(const char *text, unsigned *set, struct error *err)
{
    int rc = 0;
    *set = 0;
    for (size_t length; *(text += strspn(text, SEPARATORS)); text += length) {
        length = strcspn(text, SEPARATORS);
        if (parse_word(text, length, set, rc < 0 ? NULL : err) < 0)
            rc = -EINVAL;
    }
    return rc;
}

/* A word with "=" begins a variable, and the words up to the next such are its profilers. */
static int parse_variables(const char *text, struct profiler_policy *policy, struct error *err)
{
    int rc = 0;
    for (size_t length; rc == 0 && *(text += strspn(text, SEPARATORS)); text += length) {
        size_t name_length = strspn(text, NAME_CHARACTERS), *count = &policy->variable_count;
        if (name_length && name_length < PROFILER_NAME_BYTES && text[name_length] == '=') {
            if (*count == PROFILER_MAX_VARIABLES)
                return error_set(err, -EINVAL, "at most %d variables", PROFILER_MAX_VARIABLES);
            snprintf(policy->variables[(*count)++].name, PROFILER_NAME_BYTES, "%.*s",
                     (int)name_length, text);
            text += name_length + 1;
        }
        if (!*count)
            return error_set(err, -EINVAL, "expected VARIABLE=PROFILERS, not \"%.60s\"", text);
        length = strcspn(text, SEPARATORS);
        rc = parse_word(text, length, &policy->variables[*count - 1].profilers, err);
    }
    return rc;
}

int profiler_policy_read(const struct config *config, size_t first, struct profiler_policy *policy,
                         struct error *err)
{
    const struct setting *forbid = &config->settings[first], *force = forbid + 1,
                         *variables = forbid + 2, *bad = NULL;
    *policy = (struct profiler_policy){0};
    if (forbid->text && profiler_parse(forbid->text, &policy->forbidden, err) < 0)
        bad = forbid;
    else if (force->text && profiler_parse(force->text, &policy->forced, err) < 0)
        bad = force;
    else if (variables->text && parse_variables(variables->text, policy, err) < 0)
        bad = variables;
    if (bad)
        return error_set(err, -EINVAL, "%s: %s", bad->place, err->text);
    /* Forbidding wins, but for a user's against the site's forcing. */
    if (!config->daemon && force->origin == ORIGIN_SYSTEM_FILE &&
        forbid->origin != ORIGIN_SYSTEM_FILE)
        policy->forbidden &= ~policy->forced;
    policy->forced &= ~policy->forbidden;
    return 0;
}

unsigned profiler_asked_by(const struct profiler_policy *policy, const char *entry)
{
    unsigned asked = 0;
    const char *value = text_after(entry, PROFILER_VARIABLE "=");
    if (value)
        profiler_parse(value, &asked, NULL);
    for (size_t i = 0; i < policy->variable_count; i++) {
        value = text_after(entry, policy->variables[i].name);
        if (value && *value == '=' && !says_no(value + 1, strlen(value + 1)))
            asked |= policy->variables[i].profilers;
    }
    return asked;
}

enum profiler_state profiler_state_of(int rc)
{
    return rc >= 0                         ? PROFILER_ON
           : rc == -EACCES || rc == -EPERM ? PROFILER_NOT_PERMITTED
                                           : PROFILER_NOT_SUPPORTED;
}
