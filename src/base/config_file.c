/* INI files, through inih. */
#include <errno.h>
#include <ini.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/config.h"
#include "base/text.h"
#include "base/textfile.h"

#define MAX_FILE_BYTES (1U << 20)

struct parse {
    struct config *config;
    const char *path;
    enum origin origin;
    char *rest;
    char *line; /* all of the line that inih has the start of */
    int line_number;
    int failure;
    struct error *err;
};

static void blank_no_break_spaces(char *text)
{
    while ((text = strstr(text, "\xc2\xa0")))
        memset(text, ' ', 2);
}

/*
 * inih's line buffer is fixed when it is built, often at 200 bytes, and it rejects a key with no
 * value. So it gets each line only as far as the "=", and the value is taken from the whole line.
 */
static char *next_line(char *buffer, int size, void *user)
{
    struct parse *parse = user;
    if (!parse->rest || parse->failure)
        return NULL;
    parse->line = text_trim(strsep(&parse->rest, "\n"));
    parse->line_number++;
    bool is_key = parse->line[0] && !strchr("[;#", parse->line[0]);
    size_t length = strcspn(parse->line, is_key ? "=:;#" : "");
    snprintf(buffer, (size_t)size, "%.*s%s\n", length < 100 ? (int)length : 100, parse->line,
             is_key ? "=" : "");
    return buffer;
}

/* The first like the opening one that only a comment follows; NULL if the value is not quoted. */
static char *closing_quote(char *value)
{
    if (*value != '"' && *value != '\'')
        return NULL;
    char *quote = strchr(value + 1, *value);
    while (quote && !strchr(";#", quote[1 + strspn(quote + 1, " \t")]))
        quote = strchr(quote + 1, *value);
    return quote;
}

static const char *value_of(char *line)
{
    char *value = line + strcspn(line, "=:;#");
    if (*value != '=' && *value != ':')
        return "";
    value++;
    char *start = value + strspn(value, " \t");
    char *quote = closing_quote(start);
    if (quote) {
        *quote = '\0';
        return start + 1;
    }
    for (char *at = value; *at; at++) {
        if ((*at == ';' || *at == '#') && (at[-1] == ' ' || at[-1] == '\t')) {
            *at = '\0';
            break;
        }
    }
    return text_trim(value);
}

static int set_value(const struct parse *parse, size_t index, const char *value, const char *place)
{
    char path[2 * PATH_MAX];
    const char *slash = strrchr(parse->path, '/');
    if (parse->config->specs[index].is_input && slash && !strchr("/~", value[0]) &&
        parse->origin != ORIGIN_LOCAL_FILE && strcmp(value, CONFIG_NO_INPUT) != 0) {
        snprintf(path, sizeof path, "%.*s/%s", (int)(slash - parse->path), parse->path, value);
        value = path;
    }
    return config_set(parse->config, index, value, parse->origin, place, parse->err);
}

/* Sections only group keys for the reader, but for the daemons'. */
static int on_key(void *user, const char *section, const char *key, const char *unused)
{
    (void)unused;
    struct parse *parse = user;
    char place[PATH_MAX + 16];
    snprintf(place, sizeof place, "%s:%d", parse->path, parse->line_number);
    int index = config_find(parse->config, key);
    const char *value = value_of(parse->line);
    const char *daemon = parse->config->daemon;
    bool for_daemon = strcasecmp(section, "agent") == 0 || strcasecmp(section, "server") == 0;
    if (for_daemon ? !daemon || strcasecmp(section, daemon) != 0 : daemon && index < 0)
        return 1;
    if (index < 0 && parse->config->key_advice)
        parse->failure = error_set(parse->err, -EINVAL, "%s: unknown key \"%s\"; %s", place, key,
                                   parse->config->key_advice);
    else if (index < 0)
        parse->failure = error_set(parse->err, -EINVAL,
                                   "%s: unknown key \"%s\"; the keys are in jobwatt%s%s --help",
                                   place, key, daemon ? "-" : " ", daemon ? daemon : "config");
    else if (value[0] && parse->config->specs[index].personal && parse->origin == ORIGIN_LOCAL_FILE)
        parse->failure = error_set(
            parse->err, -EINVAL, "%s: %s cannot be set here, since folders are shared", place, key);
    else if (value[0])
        parse->failure = set_value(parse, (size_t)index, value, place);
    return parse->failure == 0;
}

int config_read_file(struct config *config, const char *path, enum origin origin, struct error *err)
{
    struct stat status;
    /* Opening one would hold the job up for ever. */
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return error_set(err, -ESPIPE, "cannot read %s: it is a pipe, not a file", path);
    char *text;
    size_t length;
    int rc = textfile_read(path, MAX_FILE_BYTES, &text, &length, err);
    /* Under sudo or su, HOME may be a folder that cannot even be looked into. */
    if (rc == -ENOENT || rc == -ENOTDIR || (rc == -EACCES && access(path, F_OK) < 0))
        return 0;
    if (rc < 0)
        return rc;
    blank_no_break_spaces(text);
    struct parse parse = {config, path, origin, text, .err = err};
    int bad_line = ini_parse_stream(next_line, &parse, on_key, &parse);
    free(text);
    if (bad_line && !parse.failure)
        return error_set(err, -EINVAL, "%s:%d: expected \"key = value\" or \"[section]\"", path,
                         bad_line);
    return parse.failure;
}
