/* What "cat /sys/class/cxi/cxi?/device/telemetry/..." prints: values, and no names. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/textfile.h"
#include "format/net/read.h"

#define BLANKS " \t\n"
#define STAMP_DECIMALS 9

static int add_name(char *line, const char *path, size_t number, struct text_list *names,
                    struct error *err)
{
    line = text_trim(line);
    char *name = line + strlen(line);
    while (name > line && !strchr(" \t/", name[-1]))
        name--;
    if (!name[0] || name[0] == '.' || line[0] == '#' || text_after(line, "total ") ||
        strcmp(name, "ALL-in-binary") == 0)
        return 0;
    if (name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] ||
        strlen(name) >= NIC_NAME_SIZE)
        return error_set(err, -EINVAL, "%s:%zu: \"%.80s\" is not a counter's name", path, number,
                         name);
    return text_list_add(names, name) < 0 ? error_no_memory(err) : 0;
}

int net_names_read(const char *path, struct text_list *names, struct error *err)
{
    char *text;
    size_t length, number = 0;
    int rc = textfile_read(path, 4U << 20, &text, &length, err);
    if (rc < 0)
        return rc;
    for (char *rest = text, *line; rc == 0 && (line = strsep(&rest, "\n"));)
        rc = add_name(line, path, ++number, names, err);
    free(text);
    if (rc == 0 && (!names->count || names->count > SNAPSHOT_MOST_COUNTERS))
        rc = error_set(err, -EINVAL, "%s has %zu names, and not from 1 to %d", path, names->count,
                       SNAPSHOT_MOST_COUNTERS);
    return rc;
}

static int compare_names(const void *left, const void *right)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    for (;; a++, b++) {
        a += strspn(a, "_");
        b += strspn(b, "_");
        if (*a != *b || !*a)
            return (unsigned char)*a - (unsigned char)*b;
    }
}

void net_names_sort(struct text_list *names)
{
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
}

bool net_text_is_dump(const char *text)
{
    uint64_t value;
    text += strspn(text, BLANKS);
    return text_scan_u64(&text, &value) && *text == '@';
}

/* The driver writes nine decimals and ends the line, so a last line with neither was cut. */
static bool is_cut(const char *line)
{
    const char *point = strchr(line, '.');
    return !strchr(line, '\n') && (!point || strspn(point + 1, "0123456789") < STAMP_DECIMALS);
}

int snapshot_from_dump(const char *text, const char *path, const struct text_list *names,
                       struct snapshot *snapshot, struct error *err)
{
    *snapshot = (struct snapshot){0};
    TEXT_COPY(snapshot->origin, path);
    struct snapshot_nic *nic = NULL;
    size_t values = 0, number = 1;
    for (;; values++) {
        for (; *text && strchr(BLANKS, *text); text++)
            number += *text == '\n';
        if (!*text)
            break;
        const char *line = text;
        uint64_t value;
        int64_t unix_ns;
        bool sound = nic_scan_stamped(&text, &value, &unix_ns) && value < INT64_MAX;
        text += strspn(text, " \t");
        if (*text != '\n' && is_cut(line))
            return error_set(err, -EINVAL, "%s is truncated: it stops within line %zu", path,
                             number);
        if (!sound || (*text && *text != '\n'))
            return error_set(err, -EINVAL, "%s:%zu: not of the form VALUE@TIME", path, number);
        if (values % names->count == 0) {
            char name[32];
            snprintf(name, sizeof name, "cxi%zu", values / names->count);
            nic = snapshot_nic(snapshot, name, NIC_CASSINI);
        }
        if (!nic || !snapshot_add(nic, names->items[values % names->count], value, unix_ns))
            return error_set(err, -EFBIG, "%s has lines for more than %d NICs of %zu names each",
                             path, SNAPSHOT_MOST_NICS, names->count);
    }
    if (values % names->count)
        return error_set(err, -EINVAL,
                         "%s is truncated, or the names are not its own: %zu lines are no "
                         "multiple of %zu names",
                         path, values, names->count);
    return snapshot_settle(snapshot, err);
}
