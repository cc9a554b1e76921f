#include "server/upkeep.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "report/columns.h"
#include "server/log.h"
#include "server/options.h"
#include "server/rates.h"
#include "server/store/curves/curves.h"
#include "server/store/factors.h"
#include "server/store/ingest/quarters.h"
#include "server/watched.h"

#define CURVES_PERIOD_S 300
#define FOLD_PERIOD_S 3600
#define FILES_PERIOD_S 10
#define AHEAD_DAYS 30

struct upkeep {
    const struct config *config;
    uint64_t pue_version, price_version;
};

static int64_t days_ago_s(const struct config *config, enum server_option option)
{
    double days = server_number(config, option);
    return isnan(days) ? 0 : time(NULL) - (int64_t)(days * DAY_S);
}

static int tend_curves(void *state, struct task_run *run, struct error *err)
{
    const struct config *config = ((const struct upkeep *)state)->config;
    int rc = 0;
    for (bool packs = true, more = true; rc == 0 && more && !*run->stopping;) {
        store_begin(run->store);
        packs = packs && store_pack_curves(run->store, time(NULL) - CURVE_LATE_POINTS_S);
        more = packs || store_drop_curves(run->store, days_ago_s(config, SERVER_KEEP_CURVES)) ||
               store_thin_curves(run->store, days_ago_s(config, SERVER_THIN_AFTER));
        rc = store_commit(run->store, err);
    }
    return rc;
}

static int fold_quarters(void *state, struct task_run *run, struct error *err)
{
    (void)state;
    struct folding folding = {0};
    int rc = 0;
    for (bool more = true; rc == 0 && more && !*run->stopping;) {
        store_begin(run->store);
        more = store_widen_sums(run->store) ||
               store_fold_quarters(run->store, time(NULL) - FOLD_PERIOD_S, &folding);
        rc = store_commit(run->store, err);
    }
    return rc;
}

/* It is read as prices of a kWh are: plain numbers near 1. */
static int read_pue(const struct config *config, const char *path, struct factor_series *file,
                    struct text_list *warnings, struct error *err)
{
    struct series_options options = {SERIES_PRICE, "pue", .unit = "/kWh",
                                     .date_order = server_text(config, SERVER_DATE_ORDER)};
    int rc = series_file_read(path, &options, file, warnings, err);
    if (rc < 0 && strstr(err->text, "--price"))
        return error_set(err, rc, "%s needs a column of times, and one of numbers named pue", path);
    for (size_t i = 0; rc == 0 && i < file->steps.count; i++) {
        double pue = file->steps.steps[i].value;
        if (pue < 1 || pue > 10)
            rc = error_set(err, -EINVAL, "%s has a PUE of %g; it must be from 1 to 10", path, pue);
    }
    return rc;
}

static int read_prices(const struct config *config, const char *path, struct factor_series *file,
                       struct text_list *warnings, struct error *err)
{
    struct series_options options = {SERIES_PRICE,
                                     server_text(config, SERVER_PRICE_COLUMN),
                                     server_text(config, SERVER_PRICE_TIME),
                                     server_text(config, SERVER_PRICE_UNIT),
                                     server_text(config, SERVER_PRICE_ZONE),
                                     server_text(config, SERVER_DATE_ORDER)};
    const char *currency = server_text(config, SERVER_CURRENCY), *code = series_currency(currency);
    int rc = series_file_read(path, &options, file, warnings, err);
    if (rc == 0 && file->currency[0] && strcmp(file->currency, code ? code : currency) != 0)
        return error_set(err, -EINVAL, "%s is in %s, but --currency is %s; nothing is converted",
                         path, file->currency, currency);
    return rc;
}

static int replace_history(struct store *store, const char *name, struct step_series *series,
                           struct error *err)
{
    watched_cut_off(series, AHEAD_DAYS);
    store_begin(store);
    store_clear_factors(store, name);
    store_put_factors(store, name, series, true);
    return store_commit(store, err);
}

static void log_first_hole(const char *path, const struct step_series *series)
{
    int64_t begin_ns = series->count ? series->steps[0].begin_ns : 0, end_ns;
    int64_t last_ns = series->count ? series->steps[series->count - 1].end_ns : 0;
    char when[UNITS_TEXT];
    if (step_series_next_hole(series, last_ns, &begin_ns, &end_ns))
        server_log("%s has gaps, the first at %s; the fixed value holds there", path,
                   time_for_programs(when, begin_ns));
}

static int follow(struct upkeep *upkeep, struct store *store, bool is_pue, struct error *err)
{
    const char *path = server_text(upkeep->config, is_pue ? SERVER_PUE_FILE : SERVER_PRICE_FILE);
    uint64_t now = path ? watched_version(path) : 0;
    uint64_t *then = is_pue ? &upkeep->pue_version : &upkeep->price_version;
    if (!path || (now && now == *then))
        return 0;
    struct factor_series file = {0};
    struct text_list warnings = {0};
    int rc = (is_pue ? read_pue : read_prices)(upkeep->config, path, &file, &warnings, err);
    if (rc == 0)
        rc = replace_history(store, is_pue ? PUE_HISTORY : PRICE_HISTORY, &file.steps, err);
    for (size_t i = 0; rc == 0 && i < warnings.count; i++)
        server_log("%s", warnings.items[i]);
    if (rc == 0) {
        log_first_hole(path, &file.steps);
        *then = now;
    }
    text_list_clear(&warnings);
    step_series_clear(&file.steps);
    return rc;
}

int upkeep_read_files(struct upkeep *upkeep, struct store *store, struct error *err)
{
    int pue_rc = follow(upkeep, store, true, err), price_rc = follow(upkeep, store, false, err);
    return price_rc < 0 ? price_rc : pue_rc;
}

static int tend_files(void *state, struct task_run *run, struct error *err)
{
    return upkeep_read_files(state, run->store, err);
}

int upkeep_create(struct site *site, struct upkeep **upkeep, struct error *err)
{
    const struct config *config = site->config;
    if (!(*upkeep = calloc(1, sizeof **upkeep)))
        return error_no_memory(err);
    (*upkeep)->config = config;
    int rc = site_add_task(site, &(struct task){"folding", FOLD_PERIOD_S, fold_quarters}, err);
    if (rc == 0)
        rc = site_add_task(site, &(struct task){"curves", CURVES_PERIOD_S, tend_curves, *upkeep},
                           err);
    if (rc == 0 && (server_text(config, SERVER_PUE_FILE) || server_text(config, SERVER_PRICE_FILE)))
        rc = site_add_task(site, &(struct task){"tariffs", FILES_PERIOD_S, tend_files, *upkeep},
                           err);
    return rc;
}

void upkeep_destroy(struct upkeep *upkeep)
{
    free(upkeep);
}
