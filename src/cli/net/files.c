#include "cli/net/files.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/textfile.h"
#include "cli/folder.h"
#include "cli/output.h"
#include "format/net/read.h"
#include "report/net/diff.h"
#include "source/net/cards.h"
#include "source/net/collect.h"

static int names_of_this_node(const char *sys, struct text_list *names)
{
    char path[PATH_MAX];
    struct cards cards = {0};
    struct text_list files = {0};
    int rc = folder_join(path, sys, "class/cxi") ? cards_find_cassini(path, &cards) : 0;
    if (rc == 0 && cards.count)
        sysroot_list(&sysroot_own, &files, "", "%s", cards.items[0].folder);
    for (size_t i = 0; rc == 0 && i < files.count; i++)
        rc =
            strcmp(files.items[i], "ALL-in-binary") == 0 ? 0 : text_list_add(names, files.items[i]);
    net_names_sort(names);
    text_list_clear(&files);
    cards_clear(&cards);
    return rc;
}

static int find_names(const char *dump, const struct config *config, struct text_list *names,
                      struct text_list *warnings, struct error *err)
{
    static const char *const neighbours[] = {"names.txt", "metrics.txt"};
    char copy[PATH_MAX], path[PATH_MAX];
    if (option_text(config, OPT_NAMES))
        return net_names_read(option_text(config, OPT_NAMES), names, err);
    snprintf(copy, sizeof copy, "%s", dump);
    const char *folder = dirname(copy);
    for (size_t i = 0; i < ARRAY_LENGTH(neighbours); i++) {
        if (folder_join(path, folder, neighbours[i]) && access(path, F_OK) == 0) {
            text_list_addf(warnings, "No --names was given, so the names are those of %s.", path);
            return net_names_read(path, names, err);
        }
    }
    if (names_of_this_node(option_text(config, OPT_SYSFS), names) < 0)
        return error_no_memory(err);
    if (!names->count)
        return error_set(err, -ENOENT,
                         "%s is a dump without names: give --names FILE, with the counters in the "
                         "dump's order, as \"ls /sys/class/cxi/cxi0/device/telemetry\" lists them "
                         "on its node, or as net-prof's metrics.txt does",
                         dump);
    text_list_addf(
        warnings,
        "No --names was given, so the names are this node's, in the order of a locale "
        "such as en_US. A dump made in the C locale has another order, and needs --names.");
    return 0;
}

static int read_dump(const char *text, const char *path, const struct config *config,
                     struct snapshot *snapshot, struct text_list *warnings, struct error *err)
{
    struct text_list names = {0};
    int rc = find_names(path, config, &names, warnings, err);
    if (rc == 0)
        rc = snapshot_from_dump(text, path, &names, snapshot, err);
    if (rc == 0 && snapshot->count > 10)
        text_list_addf(warnings,
                       "%s has lines for %zu NICs of %zu names each. If the node has fewer, names "
                       "are missing. If not, mind that they are numbered in the dump's order, and "
                       "a shell puts cxi10 before cxi2.",
                       path, snapshot->count, names.count);
    snapshot->from_dump = true;
    text_list_clear(&names);
    return rc;
}

int net_read_snapshot(const char *path, const struct config *config, struct snapshot *snapshot,
                      struct text_list *warnings, struct error *err)
{
    struct stat status;
    *snapshot = (struct snapshot){0};
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return collect_folder(path, snapshot, err);
    char *text;
    size_t length;
    int rc = textfile_read(path, NET_FILE_MOST_BYTES, &text, &length, err);
    if (rc < 0)
        return rc;
    char first = text[strspn(text, " \t\n")];
    if (first == '{' || first == '[')
        rc = snapshot_from_json(text, length, path, snapshot, err);
    else if (config && net_text_is_dump(text))
        rc = read_dump(text, path, config, snapshot, warnings, err);
    else if (first)
        rc = error_set(err, -EINVAL, "%s is no snapshot: neither JSON nor lines of VALUE@TIME",
                       path);
    else
        rc = error_set(err, -EINVAL, "%s is empty", path);
    free(text);
    return rc;
}

static int replace(const char *path, void (*write)(const void *, FILE *), const void *subject)
{
    char *text = NULL, folder[PATH_MAX];
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return -ENOMEM;
    write(subject, out);
    int rc = fclose(out) == 0 ? 0 : -ENOMEM;
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "%s", path);
    if (rc == 0)
        rc = folder_replace_file(dirname(folder), slash ? slash + 1 : path, text, length);
    free(text);
    return rc;
}

static int write_through(const char *path, void (*write)(const void *, FILE *), const void *subject)
{
    FILE *out = fopen(path, "we");
    if (out)
        write(subject, out);
    return output_close(out);
}

int net_write_file(const char *path, void (*write)(const void *subject, FILE *out),
                   const void *subject, struct error *err)
{
    if (!path || strcmp(path, "-") == 0) {
        write(subject, stdout);
        return 0;
    }
    /* A link, a pipe or a device must stay what it is. */
    struct stat status;
    bool special = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
    int rc = (special ? write_through : replace)(path, write, subject);
    return rc < 0 ? error_set(err, rc, "cannot write %s: %s", path, strerror(-rc)) : 0;
}

void net_write_snapshot(const void *snapshot, FILE *out)
{
    snapshot_write_json(snapshot, out);
}
