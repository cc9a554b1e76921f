#include "cli/perun/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sysroot.h"
#include "cli/commands.h"
#include "cli/folder.h"
#include "cli/naming.h"
#include "cli/perun/convert.h"
#include "cli/perun/load.h"
#include "cli/perun/turn.h"
#include "format/perun/formats.h"
#include "format/perun/hdf5.h"

#define MOST_ATTEMPTS 5

struct document {
    struct perun_tree *tree;
    struct perun_item *root, *app, *run;
};

static bool is(const char *format, const char *name)
{
    return strcmp(format, name) == 0;
}

/* Before 0.4, a file had no application of its own. */
static bool is_early(const struct document *document)
{
    return !document->app || document->app != perun_first(document->root, PERUN_GROUP);
}

static int cannot_write(const char *path, int rc, struct error *err)
{
    return error_set(err, rc, "cannot write %s: %s", path, strerror(-rc));
}

/* With no id, the file is the application's. */
static int name_file(char path[PATH_MAX], const char *folder, const char *app, const char *id,
                     const char *format, struct error *err)
{
    char app_part[NAMING_FILE_BYTES], id_part[NAMING_FILE_BYTES] = "", name[2 * NAME_MAX];
    naming_file(app, app_part);
    if (id)
        naming_file(id, id_part);
    snprintf(name, sizeof name, "%s%s%s.%s", app_part, id ? "_" : "", id_part,
             is(format, "text")    ? "txt"
             : is(format, "bench") ? "json"
                                   : format);
    return folder_join(path, folder, name) ? 0 : cannot_write(name, -ENAMETOOLONG, err);
}

static int write_draft(const struct document *document, const char *format, const char *draft,
                       const char *path, struct error *err)
{
    if (is(format, "hdf5")) {
        int rc = perun_hdf5_write(document->tree, document->root, draft, err);
        const char *cause = rc < 0 ? strstr(err->text, "/draft: ") : NULL;
        return cause ? error_set(err, rc, "cannot write %s%s", path, cause + 6) : rc;
    }
    FILE *out = fopen(draft, "we");
    if (!out)
        return cannot_write(path, -errno, err);
    if (is(format, "json"))
        perun_json_write(document->tree, document->app, out);
    else if (is(format, "csv"))
        perun_csv_write(document->tree, document->run, out);
    else
        (is(format, "bench") ? perun_bench_write : perun_text_write)(document->app, document->run,
                                                                     out);
    bool failed = ferror(out);
    int rc = fclose(out) != 0 || failed ? errno ? -errno : -EIO : document->tree->failure;
    return rc < 0 ? cannot_write(path, rc, err) : 0;
}

static int commit(const struct turn *turn, const char *path, struct error *err)
{
    int rc = turn_commit(turn, path);
    return rc < 0 ? cannot_write(path, rc, err) : 0;
}

/* Replacing a file must not lose runs that only it has. */
static int check_nothing_is_lost(const struct document *document, const char *path,
                                 struct error *err)
{
    struct perun_item *root, *app;
    if (!perun_is_file(path) || perun_read_file(document->tree, path, "", &root, &app, NULL) < 0 ||
        !is(app->name, document->app->name))
        return 0;
    PERUN_EACH_NODE (run, app) {
        if (!perun_find_run(document->app, run->name))
            return error_set(err, -EEXIST, "%s is left as it is, since its run %s would be lost",
                             path, run->name);
    }
    return 0;
}

static int replace(const struct document *document, const char *format, const char *path,
                   struct error *err)
{
    struct turn turn;
    int rc = turn_take(&turn, path);
    if (rc < 0)
        return cannot_write(path, rc, err);
    if (is(format, "hdf5"))
        rc = check_nothing_is_lost(document, path, err);
    rc = rc < 0 ? rc : write_draft(document, format, turn.draft, path, err);
    rc = rc < 0 ? rc : commit(&turn, path, err);
    turn_give_up(&turn);
    return rc;
}

static int write_beside(const struct document *document, const char *folder, const char *format,
                        struct error *err)
{
    char path[PATH_MAX];
    bool has_all_runs = is(format, "json") || is(format, "hdf5");
    int rc = name_file(path, folder, document->app->name, has_all_runs ? NULL : document->run->name,
                       format, err);
    return rc < 0 ? rc : replace(document, format, path, err);
}

static struct document document_of(struct perun_tree *tree, const char *app,
                                   const struct perun_item *run)
{
    struct document document = {tree,
                                perun_add_file(tree, app, perun_text(run, "execution_dt", ""))};
    document.app = document.root->first;
    document.run = perun_append_run(tree, document.app, run);
    return document;
}

static int copy_into(const char *path, int to)
{
    char bytes[1 << 16];
    int from = sysroot_open_path(path), rc = from < 0 ? from : 0;
    for (ssize_t count; rc == 0 && (count = read(from, bytes, sizeof bytes));) {
        rc = count < 0 ? -errno : 0;
        for (ssize_t done = 0, written; rc == 0 && done < count; done += written)
            rc = (written = write(to, bytes + done, (size_t)(count - done))) < 0 ? -errno : 0;
    }
    if (from >= 0)
        close(from);
    return rc;
}

/* The earlier runs are copied byte for byte, and only the new one and the totals are written. */
static int draft_addition(const struct document *document, const char *path, const char *draft,
                          struct error *err)
{
    struct perun_tree *tree = document->tree;
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int rc = fd < 0 ? -errno : copy_into(path, fd);
    if (fd >= 0 && close(fd) < 0 && rc == 0)
        rc = -errno;
    if (rc < 0)
        return cannot_write(path, rc, err);
    struct perun_item *root = perun_add(tree, NULL, PERUN_GROUP, "/");
    struct perun_item *app = perun_add(tree, root, PERUN_GROUP, document->app->name);
    PERUN_EACH (attribute, document->app, PERUN_ATTRIBUTE)
        perun_adopt(tree, app, attribute);
    perun_adopt(tree, app, perun_group(document->app, "metrics"));
    perun_adopt(tree, perun_add(tree, app, PERUN_GROUP, "nodes"), document->run);
    return perun_hdf5_merge(tree, root, draft, err);
}

/* On success the document has all of the file's runs: in outline, unless `whole`. */
static int append(struct document *document, const struct turn *turn, const char *path, bool whole,
                  struct error *err)
{
    struct document all = {document->tree};
    int rc;
    if (access(path, F_OK) < 0 && errno == ENOENT) {
        rc = write_draft(document, "hdf5", turn->draft, path, err);
        return rc < 0 ? rc : commit(turn, path, err);
    }
    if ((rc = perun_read_file(all.tree, path, whole ? NULL : "", &all.root, &all.app, err)) < 0)
        return rc;
    if (is_early(&all))
        return error_set(err, -EINVAL, "%s is from before perun 0.4, and takes no more runs", path);
    all.run = perun_append_run(all.tree, all.app, document->run);
    if ((rc = draft_addition(&all, path, turn->draft, err)) == 0 &&
        (rc = commit(turn, path, err)) == 0)
        *document = all;
    return rc;
}

/* The other format is written in the same turn, so that JSON too ends up with every run. */
static int append_in_turn(struct document *document, const struct perun_settings *settings,
                          const char *path, struct error *err)
{
    const char *format = perun_setting(settings, PERUN_FORMAT);
    for (int attempt = 1;; attempt++) {
        struct turn turn;
        int rc = turn_take(&turn, path);
        if (rc < 0)
            return cannot_write(path, rc, err);
        rc = append(document, &turn, path, is(format, "json"), err);
        bool was_lost = access(turn.own, F_OK) < 0;
        if (rc == 0 && !is(format, "hdf5") &&
            write_beside(document, perun_setting(settings, PERUN_DATA_OUT), format, err) < 0)
            perun_log(settings, PERUN_LOG_ERROR, "%s", err->text);
        turn_give_up(&turn);
        if (rc == 0 || !was_lost || attempt == MOST_ATTEMPTS)
            return rc;
    }
}

/* The application's file stays as it is, and this run gets files of its own. */
static void store_apart(const struct document *document, const struct perun_settings *settings)
{
    const char *format = perun_setting(settings, PERUN_FORMAT);
    const char *formats[] = {perun_hdf5_check(NULL) == 0 ? "hdf5" : NULL,
                             is(format, "hdf5") ? "text" : format};
    for (size_t i = 0; i < 2; i++) {
        char path[PATH_MAX];
        struct error err;
        if (!formats[i])
            continue;
        if (name_file(path, perun_setting(settings, PERUN_DATA_OUT), document->app->name,
                      document->run->name, formats[i], &err) < 0 ||
            replace(document, formats[i], path, &err) < 0)
            perun_log(settings, PERUN_LOG_ERROR, "%s", err.text);
        else
            perun_log(settings, PERUN_LOG_ERROR, "this run alone is in %s", path);
    }
}

void perun_store_run(struct perun_tree *tree, const struct perun_item *run,
                     const struct perun_settings *settings, struct perun_names *names)
{
    struct document document = document_of(tree, names->app, run);
    char path[PATH_MAX];
    struct error err;
    if (name_file(path, perun_setting(settings, PERUN_DATA_OUT), document.app->name, NULL, "hdf5",
                  &err) < 0 ||
        append_in_turn(&document, settings, path, &err) < 0) {
        perun_log(settings, PERUN_LOG_ERROR, "%s", err.text);
        store_apart(&document, settings);
    } else {
        perun_log(settings, PERUN_LOG_INFO, "run %s is saved in %s", document.run->name, path);
    }
    TEXT_COPY(names->id, document.run->name);
}

int perun_export(const char *path, const char *format, const char *id, struct error *err)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(path) - path), path);
    struct perun_tree tree;
    perun_tree_init(&tree, folder);
    struct document document = {&tree};
    int rc = perun_read_file(&tree, path, is(format, "json") || is(format, "hdf5") ? NULL : id,
                             &document.root, &document.app, err);
    rc = rc < 0 ? rc : perun_choose_run(document.app, id, path, &document.run, err);
    if (rc == 0 && is(format, "json") && is_early(&document))
        rc =
            error_set(err, -ENOTSUP, "%s is from before perun 0.4; export it as csv or text", path);
    rc = rc < 0 ? rc : write_beside(&document, folder, format, err);
    perun_tree_clear(&tree);
    return rc;
}

/* libhdf5 has to seek, so what is not a plain file gets a finished copy. */
static int write_stream(const struct document *document, const char *path, struct error *err)
{
    const char *folder = getenv("TMPDIR");
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s/jobwatt-XXXXXX", folder ? folder : "/tmp");
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return cannot_write(draft, -errno, err);
    close(fd);
    int rc = perun_hdf5_write(document->tree, document->root, draft, err);
    fd = rc < 0 ? -1 : path ? open(path, O_WRONLY | O_CLOEXEC) : dup(STDOUT_FILENO);
    if (rc == 0 && (rc = fd < 0 ? -errno : copy_into(draft, fd)) < 0)
        cannot_write(path ? path : "to standard output", rc, err);
    if (fd >= 0)
        close(fd);
    unlink(draft);
    return rc;
}

int perun_write_hdf5(const struct text_list *places, const struct report *report, const char *path,
                     struct error *err)
{
    struct perun_tree tree;
    perun_tree_init(&tree, NULL);
    struct document document = {&tree};
    int rc = perun_hdf5_check(err);
    if (rc == 0 && perun_is_file(places->items[0]))
        rc = perun_read_file(&tree, places->items[0], NULL, &document.root, &document.app, err);
    else if (rc == 0 && (rc = perun_convert(&tree, places, report, &(struct perun_settings){0},
                                            &document.run, err)) == 0)
        document = document_of(&tree, report->app, document.run);
    struct stat status;
    char real[PATH_MAX];
    if (rc == 0 && (!path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))))
        rc = write_stream(&document, path, err);
    else if (rc == 0)
        rc = replace(&document, "hdf5", realpath(path, real) ? real : path, err);
    if (rc == 0 && report->usage.total.basis == BASIS_MODELLED)
        complain(0, "warning: " PERUN_MODEL_NOTE);
    perun_tree_clear(&tree);
    return rc;
}
