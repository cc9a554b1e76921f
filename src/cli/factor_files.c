#include "cli/factor_files.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "cli/folder.h"
#include "format/series_copy.h"
#include "format/wall_model_file.h"

/* A recorded setting that no option has. */
#define MODEL_KEY "model.line"

static const char *const copy_names[SERIES_KINDS] = {"carbon.series", "price.series"};

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static int read_source(const struct factor_source *source, enum series_kind kind,
                       struct factor_series *file, struct text_list *warnings, struct error *err)
{
    struct series_options options = {
        kind,
        or_null(source->column),
        or_null(source->time_column),
        or_null(source->unit),
        or_null(source->zone),
        or_null(source->date_order),
    };
    return series_file_read(source->path, &options, file, warnings, err);
}

/* Reads it only to see that it can be, or what it says now. */
static int try_source(const struct factor_source *source, enum series_kind kind,
                      struct factor_series *file, struct error *err)
{
    struct text_list warnings = {0};
    int rc = read_source(source, kind, file, &warnings, err);
    text_list_clear(&warnings);
    return rc;
}

static bool is_special(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static int check_path(const char *path, struct error *err)
{
    char absolute[FACTOR_PATH_BYTES];
    if (!reckoning_absolute_path(path, absolute))
        return error_set(err, -ENAMETOOLONG,
                         "a recording cannot keep the path of %s: in full, it must be UTF-8 text "
                         "of under %d bytes",
                         path, FACTOR_PATH_BYTES);
    if (is_special(path))
        return error_set(err, -EINVAL,
                         "%s must be a plain file, since a run's reports read it again", path);
    return 0;
}

int factor_files_record(const struct reckoning *reckoning, struct run_info *info, struct error *err)
{
    int rc = 0;
    for (int kind = 0; rc == 0 && kind < SERIES_KINDS; kind++) {
        const struct factor_source *source = &reckoning->series[kind];
        struct factor_series file;
        if (source->path[0] && (rc = check_path(source->path, err)) == 0 &&
            (rc = try_source(source, kind, &file, err)) == 0)
            step_series_clear(&file.steps);
    }
    const char *path = reckoning->model.path;
    struct wall_model model;
    if (rc < 0 || !*path || (rc = check_path(path, err)) < 0 ||
        (rc = wall_model_read(path, &model, err)) < 0)
        return rc;
    char line[WALL_MODEL_LINE_BYTES];
    _Static_assert(sizeof info->settings->value >= sizeof line, "a model fits in a setting");
    wall_model_to_line(&model, line);
    run_info_add_setting(info, MODEL_KEY, line, 0);
    return 0;
}

int factor_files_keep(const char *folder, const struct report *report)
{
    const struct factors *factors = &report->factors;
    int rc = 0;
    for (int kind = 0; rc == 0 && kind < SERIES_KINDS; kind++) {
        const struct factor_series *series =
            kind == SERIES_CARBON ? &factors->carbon_series : &factors->price_series;
        if (!series->path[0])
            continue;
        struct series_copy copy = {*series, report->from_unix_ns, report->to_unix_ns};
        char *text = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&text, &length);
        if (out)
            series_copy_write(&copy, out);
        rc = out && fclose(out) == 0 ? folder_replace_file(folder, copy_names[kind], text, length)
                                     : -ENOMEM;
        free(text);
    }
    return rc;
}

static bool read_copy(const struct factor_reading *reading, enum series_kind kind,
                      struct series_copy *copy)
{
    if (!reading->path)
        return false;
    const char *slash = strrchr(reading->path, '/');
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - reading->path) : 0,
             reading->path, copy_names[kind]);
    int rc = is_special(path) ? -EINVAL : series_copy_read(path, copy);
    if (rc < 0 && rc != -ENOENT)
        text_list_addf(reading->warnings, "The run's copy of its %s file, %s, is unreadable.",
                       series_kind_names[kind], path);
    if (rc < 0)
        return false;
    /* A recording may have been moved in with another run's. */
    int64_t start_ns = reading->info->anchor_unix_ns;
    if (strcmp(copy->file.path, reading->reckoning->series[kind].path) == 0 &&
        start_ns <= copy->to_unix_ns && start_ns >= copy->from_unix_ns - 60 * NS_PER_S)
        return true;
    step_series_clear(&copy->file.steps);
    return false;
}

static void warn_of_change(const struct factor_reading *reading, const char *what, const char *path,
                           bool readable, const char *option)
{
    struct stat status;
    text_list_addf(reading->warnings,
                   "The %s file %s %s. This report uses what it held at the time of the run%s%s%s.",
                   what, path,
                   readable                  ? "has changed"
                   : stat(path, &status) < 0 ? "is gone"
                                             : "has changed, and cannot be read",
                   readable ? "; give " : "", readable ? option : "",
                   readable ? " to use what it holds now" : "");
}

static void check_copy(const struct factor_reading *reading, enum series_kind kind,
                       const struct series_copy *copy)
{
    const struct factor_source *source = &reading->reckoning->series[kind];
    struct factor_series now = {0};
    struct error err;
    bool readable = !is_special(source->path) && try_source(source, kind, &now, &err) == 0;
    if (!readable ||
        !step_series_agree(&copy->file.steps, &now.steps, copy->from_unix_ns, copy->to_unix_ns))
        warn_of_change(reading, series_kind_names[kind], source->path, readable,
                       kind == SERIES_CARBON ? "--carbon-file" : "--price-file");
    step_series_clear(&now.steps);
}

/* The run's own file, with the fixed value in its place if nothing is left of it. */
static void read_own(const struct factor_reading *reading, enum series_kind kind,
                     struct factor_series *file)
{
    const struct factor_source *source = &reading->reckoning->series[kind];
    struct series_copy copy;
    if (read_copy(reading, kind, &copy)) {
        *file = copy.file;
        if (reading->checks)
            check_copy(reading, kind, &copy);
        return;
    }
    struct error err = {"it is not a plain file"};
    struct stat status;
    if (is_special(source->path) || read_source(source, kind, file, reading->warnings, &err) < 0)
        text_list_addf(reading->warnings,
                       "The run's %s file is gone or spoilt, so the fixed value is used: %s.",
                       series_kind_names[kind], err.text);
    else if (reading->checks && stat(source->path, &status) == 0 &&
             status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec >
                 reading->info->anchor_unix_ns)
        text_list_addf(reading->warnings,
                       "The %s file %s has changed since the run began, and no copy is beside the "
                       "recording. This report uses what it holds now.",
                       series_kind_names[kind], source->path);
}

/* Prices in a stated currency are not relabelled as the default's. */
static void take_currency(const struct factor_reading *reading, const struct factor_series *file,
                          struct factors *factors)
{
    const char *stated = file->currency, *given = series_currency(factors->currency);
    if (!*stated || !given || strcmp(stated, given) == 0)
        return;
    bool dollars = (*stated == '$' && given[2] == 'D') || (*given == '$' && stated[2] == 'D');
    if (!reading->reckoning->currency_given)
        TEXT_COPY(factors->currency, stated);
    else if (!dollars)
        text_list_addf(reading->warnings,
                       "The prices in %s are in %s, and the currency is %s; nothing is converted.",
                       file->path, stated, factors->currency);
}

int factor_files_read_series(const struct factor_reading *reading, struct factors *factors,
                             struct error *err)
{
    for (int kind = 0; kind < SERIES_KINDS; kind++) {
        const struct factor_source *source = &reading->reckoning->series[kind];
        struct factor_series file = {0};
        int rc = 0;
        if (!source->path[0])
            continue;
        if (source->as_recorded)
            read_own(reading, kind, &file);
        else if ((rc = read_source(source, kind, &file, reading->warnings, err)) < 0)
            return rc;
        TEXT_COPY(file.path, source->path);
        *(kind == SERIES_CARBON ? &factors->carbon_series : &factors->price_series) = file;
        take_currency(reading, &file, factors);
    }
    return 0;
}

int factor_files_read_model(const struct factor_reading *reading, struct factors *factors,
                            struct error *err)
{
    const struct factor_source *source = &reading->reckoning->model;
    TEXT_COPY(factors->model_path, source->path);
    if (!source->as_recorded)
        return source->path[0] ? wall_model_read(source->path, &factors->model, err) : 0;
    const char *kept = run_info_setting(reading->info, MODEL_KEY);
    if (wall_model_from_line(kept, &factors->model, err) < 0) {
        text_list_addf(reading->warnings, "No wall model is applied: %s.", err->text);
        factors->model_path[0] = '\0';
    } else if (reading->checks) {
        struct wall_model now;
        char line[WALL_MODEL_LINE_BYTES] = "";
        if (!is_special(source->path) && wall_model_read(source->path, &now, err) == 0)
            wall_model_to_line(&now, line);
        if (strcmp(line, kept) != 0)
            warn_of_change(reading, "model", source->path, line[0], "--model");
    }
    return 0;
}
