#include "cli/perun/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sysroot.h"
#include "cli/commands.h"
#include "cli/folder.h"
#include "cli/naming.h"
#include "cli/output.h"
#include "cli/perun/convert.h"
#include "cli/perun/load.h"
#include "cli/perun/turn.h"
#include "format/perun/formats.h"
#include "format/perun/hdf5.h"

#define MOST_ATTEMPTS 5

struct document {
    struct perun_tree *tree;
    struct perun_item *root, *app, *run;
    bool is_named; /* the user has said which file it goes to */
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
    int rc = output_close(out);
    rc = rc < 0 ? rc : document->tree->failure;
    return rc < 0 ? cannot_write(path, rc, err) : 0;
}

static int commit(const struct turn *turn, const char *path, struct error *err)
{
    int rc = turn_commit(turn, path);
    return rc < 0 ? cannot_write(path, rc, err) : 0;
}

static bool has_run(const struct document *document, const struct perun_item *app,
                    const struct perun_item *run)
{
    const struct perun_item *same = perun_find_run(document->app, run->name);
    return same && is(app->name, document->app->name) &&
           is(perun_text(same, "execution_dt", ""), perun_text(run, "execution_dt", ""));
}

/* Whether replacing the file would lose something. If so, `what` says what. */
static bool find_loss(const struct document *document, const char *path, char *what, size_t size)
{
    struct perun_item *root, *app;
    if (!perun_is_whole(perun_kind_of(path)))
        return false;
    snprintf(what, size, "what it holds");
    if (perun_read_file(document->tree, path, "", &root, &app, NULL) < 0)
        return true;
    PERUN_EACH_NODE (run, app) {
        snprintf(what, size, "its run %s", run->name);
        if (!has_run(document, app, run))
            return true;
    }
    return false;
}

/* As "cp --backup=numbered" would name it. */
static bool keep_copy(const char *path, char copy[PATH_MAX])
{
    for (unsigned number = 1; snprintf(copy, PATH_MAX, "%s.~%u~", path, number) < PATH_MAX;
         number++) {
        if (link(path, copy) == 0)
            return true;
        if (errno != EEXIST)
            break;
    }
    return false;
}

/* A file with other runs is left alone, or if the user has named it, kept under another name. */
static int guard_runs(const struct document *document, const char *path, struct error *err)
{
    char what[320], copy[PATH_MAX];
    if (!find_loss(document, path, what, sizeof what))
        return 0;
    if (document->is_named && keep_copy(path, copy))
        return complain(0, "warning: the earlier %s is kept as %s, since %s would be lost", path,
                        copy, what);
    return error_set(err, -EEXIST, "%s is left as it is, since %s would be lost", path, what);
}

static int replace(const struct document *document, const char *format, const char *path,
                   struct error *err)
{
    struct turn turn;
    int rc = turn_take(&turn, path);
    if (rc < 0)
        return cannot_write(path, rc, err);
    rc = write_draft(document, format, turn.draft, path, err);
    if (rc == 0 && is(format, "hdf5"))
        rc = guard_runs(document, path, err);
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

/* The earlier runs are copied byte for byte, and only the new one and the totals are written. */
static int draft_addition(const struct document *document, const char *path, const char *draft,
                          struct error *err)
{
    struct perun_tree *tree = document->tree;
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    int rc = fd < 0 ? -errno : file_copy(path, fd);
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

static int convert(struct document *document, const struct text_list *places,
                   const struct report *report, struct error *err)
{
    int rc = perun_convert(document->tree, places, report, &(struct perun_settings){0},
                           &document->run, err);
    if (rc < 0)
        return rc;
    *document = document_of(document->tree, report->app, document->run);
    if (report->usage.total.basis == BASIS_MODELLED)
        complain(0, "warning: " PERUN_MODEL_NOTE);
    if (report->usage.wall.basis)
        complain(0, "warning: " PERUN_WALL_NOTE);
    return 0;
}

static int copy_tree(struct document *document, const char *path, const struct report *report,
                     struct error *err)
{
    int rc = perun_read_file(document->tree, path, NULL, &document->root, &document->app, err);
    if (rc == 0 && (report->windowed || report->repriced))
        complain(0,
                 "warning: %s is copied as it stands, without --from, --to or other factors; "
                 "they apply to the other formats",
                 path);
    return rc;
}

static int append_only(struct document *document, const char *path, struct error *err)
{
    return append_in_turn(document, &(struct perun_settings){.values[PERUN_FORMAT] = "hdf5"}, path,
                          err);
}

/* Whether the file is this application's, and has other runs but not this one. */
static bool lacks_run(const struct document *document, const char *path)
{
    struct document file = {document->tree};
    return document->run && perun_kind_of(path) == PERUN_IS_HDF5 &&
           perun_read_file(file.tree, path, "", &file.root, &file.app, NULL) == 0 &&
           !is_early(&file) && is(file.app->name, document->app->name) &&
           !perun_find_run(file.app, document->run->name);
}

static int write_named(struct document *document, const char *path, struct error *err)
{
    document->is_named = true;
    if (!lacks_run(document, path))
        return replace(document, "hdf5", path, err);
    int rc = append_only(document, path, err);
    return rc < 0 ? rc : complain(0, "run %s is added to those in %s", document->run->name, path);
}

int perun_write_hdf5(const struct text_list *places, const struct report *report, const char *path,
                     struct error *err)
{
    struct perun_tree tree;
    perun_tree_init(&tree, NULL);
    struct document document = {&tree};
    int rc = perun_hdf5_check(err);
    if (rc == 0)
        rc = perun_kind_of(places->items[0]) ? copy_tree(&document, places->items[0], report, err)
                                             : convert(&document, places, report, err);
    struct stat status;
    char real[PATH_MAX];
    if (rc == 0 && (!path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))))
        rc = perun_hdf5_pour(document.tree, document.root, path, err);
    else if (rc == 0)
        rc = write_named(&document, realpath(path, real) ? real : path, err);
    perun_tree_clear(&tree);
    return rc;
}

int perun_save_hdf5(char *folder, const struct report *report, const char *own_path,
                    const char *out, struct error *err)
{
    char path[PATH_MAX];
    struct perun_tree tree;
    perun_tree_init(&tree, folder);
    struct document document = {&tree};
    int rc = perun_hdf5_check(err);
    rc = rc < 0 ? rc : convert(&document, &(struct text_list){&folder, 1}, report, err);
    rc = rc < 0 ? rc : replace(&document, "hdf5", own_path, err);
    if (rc == 0 && (rc = name_file(path, out, document.app->name, NULL, "hdf5", err)) == 0)
        rc = append_only(&document, path, err);
    perun_tree_clear(&tree);
    return rc;
}
