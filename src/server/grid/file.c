#include "server/grid/file.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "server/grid/history.h"
#include "server/log.h"
#include "server/store/factors.h"

#define AHEAD_DAYS 400

static uint64_t version_of(const char *path)
{
    struct stat status;
    char text[128];
    if (stat(path, &status) < 0)
        return 0;
    snprintf(text, sizeof text, "%lld %lld %lld.%ld %lld", (long long)status.st_ino,
             (long long)status.st_size, (long long)status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
             (long long)(time(NULL) / DAY_S));
    return text_hash(1, text) | 1;
}

/* A last value may hold for ever. */
static void cut_off(struct step_series *series, int64_t limit_ns)
{
    while (series->count && series->steps[series->count - 1].begin_ns >= limit_ns)
        series->count--;
    if (series->count && series->steps[series->count - 1].end_ns > limit_ns)
        series->steps[series->count - 1].end_ns = limit_ns;
}

int grid_file_load(struct grid_file *file, struct store *store, struct error *err)
{
    uint64_t version = version_of(file->path);
    if (version && version == file->version)
        return 0;
    struct factor_series series = {0};
    struct text_list warnings = {0};
    int rc = series_file_read(file->path, &file->options, &series, &warnings, err);
    for (size_t i = 0; i < warnings.count; i++)
        server_log("%s", warnings.items[i]);
    text_list_clear(&warnings);
    if (rc < 0)
        return rc;
    char source[2 * CONFIG_MAX_TEXT + 256];
    snprintf(source, sizeof source, "%s\n%s\n%s", file->path, series.column,
             file->options.zone ? file->options.zone : "");
    cut_off(&series.steps, (floor_to(time(NULL), DAY_S) + AHEAD_DAYS * DAY_S) * NS_PER_S);
    store_begin(store);
    history_claim(store, GRID_FILE_NAME, source);
    store_put_factors(store, GRID_FILE_NAME, &series.steps, true);
    step_series_clear(&series.steps);
    rc = store_commit(store, err);
    file->version = rc < 0 ? 0 : version;
    return rc;
}
