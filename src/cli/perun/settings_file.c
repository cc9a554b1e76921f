/*
 * Files for Python's configparser. Unlike jobwatt's own, they may hold keys of other releases, an
 * empty value means something, and an indented line continues the one before.
 */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/textfile.h"
#include "cli/perun/settings.h"

#define MOST_FILE_BYTES (1U << 20)

static int offer(struct perun_settings *settings, int key, const char *value, const char *place,
                 struct error *err)
{
    int rc = perun_settings_set(settings, key, value, place, err);
    if (rc == -EINVAL)
        text_list_addf(&settings->warnings, "%s; it is passed over", err->text);
    return rc == -EINVAL ? 0 : rc;
}

static char *bare_value(char *text)
{
    for (char *at = text; *at; at++) {
        if ((*at == ';' || *at == '#') && at > text && isspace((unsigned char)at[-1]))
            *at-- = '\0';
    }
    text = text_trim(text);
    size_t length = strlen(text);
    if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
        return text;
    text[length - 1] = '\0';
    return text + 1;
}

static int read_line(struct perun_settings *settings, char *line, const char *place,
                     struct error *err)
{
    if (!line[0] || strchr("[;#", line[0]))
        return 0;
    char *value = line + strcspn(line, "=:");
    if (*value)
        *value++ = '\0';
    int key = perun_key_find(text_trim(line));
    if (key >= 0)
        return offer(settings, key, bare_value(value), place, err);
    text_list_addf(&settings->warnings, "%s: unknown key \"%.60s\"; it is passed over", place,
                   line);
    return 0;
}

/* Cuts off the next line, with those that are indented further, and counts them. */
static char *next_entry(char **rest, int *lines)
{
    char *line = *rest, *end;
    size_t indent = strspn(line, " \t");
    bool has_value = !strchr("[;#\n", line[indent]);
    for (++*lines; (end = strchr(line, '\n')) && has_value && strspn(end + 1, " \t") > indent;
         ++*lines) {
        if (memchr(end + 1, '=', strcspn(end + 1, "\n")))
            break;
        *end = ' ';
    }
    return text_trim(strsep(rest, "\n"));
}

static int read_file(struct perun_settings *settings, const char *path, bool was_named,
                     struct error *err)
{
    struct stat status;
    char *text;
    size_t length;
    bool exists = stat(path, &status) == 0;
    if (was_named && !exists)
        text_list_addf(&settings->warnings, "cannot read %s: %s", path, strerror(errno));
    if (!exists || (!was_named && !S_ISREG(status.st_mode)))
        return 0;
    int rc = textfile_read(path, MOST_FILE_BYTES, &text, &length, err), lines = 0;
    if (rc < 0)
        return rc;
    for (char *space = text; (space = strstr(space, "\xc2\xa0"));)
        memset(space, ' ', 2);
    for (char *rest = text; rest && rc == 0;) {
        char place[PATH_MAX + 16];
        snprintf(place, sizeof place, "%s:%d", path, lines + 1);
        rc = read_line(settings, next_entry(&rest, &lines), place, err);
    }
    free(text);
    return rc;
}

static int read_variables(struct perun_settings *settings, struct error *err)
{
    int rc = 0;
    for (int key = 0; key < PERUN_KEYS && rc == 0; key++) {
        char name[64];
        snprintf(name, sizeof name, "PERUN_%s", perun_keys[key].key);
        for (char *at = name; *at; at++)
            *at = (char)toupper(*at);
        const char *value = getenv(name);
        rc = value ? offer(settings, key, value, name, err) : 0;
    }
    return rc;
}

int perun_settings_read(struct perun_settings *settings, const char *path, struct error *err)
{
    static const char usual[] = "./.perun.ini";
    char own[PATH_MAX];
    const char *home = getenv("HOME");
    snprintf(own, sizeof own, "%s/.config/perun.ini", home ? home : "");
    int rc = read_file(settings, own, false, err);
    if (rc == 0)
        rc = read_file(settings, path ? path : usual, path && strcmp(path, usual) != 0, err);
    return rc < 0 ? rc : read_variables(settings, err);
}
