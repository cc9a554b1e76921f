#include "server/grid/file.h"

#include <stdio.h>

#include "server/grid/history.h"
#include "server/log.h"
#include "server/store/factors.h"
#include "server/watched.h"

#define AHEAD_DAYS 400

int grid_file_load(struct grid_file *file, struct store *store, struct error *err)
{
    uint64_t version = watched_version(file->path);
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
    watched_cut_off(&series.steps, AHEAD_DAYS);
    store_begin(store);
    history_claim(store, GRID_FILE_NAME, source);
    store_put_factors(store, GRID_FILE_NAME, &series.steps, true);
    step_series_clear(&series.steps);
    rc = store_commit(store, err);
    file->version = rc < 0 ? 0 : version;
    return rc;
}
