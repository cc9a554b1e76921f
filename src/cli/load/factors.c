/* The factors of a report. The first host settles them, but each host has its own wall model. */
#include <errno.h>
#include <string.h>

#include "cli/factor_files.h"
#include "cli/load/loading.h"

static bool is_repriced(const struct run_info *info, const struct reckoning *reckoning)
{
    struct reckoning recorded;
    struct error ignored;
    return reckoning_from_recording(info, NULL, &recorded, &ignored) == 0 &&
           (!reckoning_same_factors(&recorded, reckoning) ||
            recorded.model.as_recorded != reckoning->model.as_recorded ||
            (reckoning->model.path[0] && !reckoning->model.as_recorded));
}

static int settle(struct loading *loading, const struct factor_reading *reading, const char *host,
                  struct error *err)
{
    struct report *report = loading->report;
    loading->first = *reading->reckoning;
    TEXT_COPY(loading->first_host, host);
    report->factors = reading->reckoning->factors;
    report->repriced =
        reading->info && reading->checks && is_repriced(reading->info, &loading->first);
    return factor_files_read_series(reading, &report->factors, err);
}

/* A model that is given now is read once, since it may come through a pipe. */
static int choose_model(struct loading *loading, const struct factor_reading *reading,
                        struct error *err)
{
    const struct factor_source *source = &reading->reckoning->model;
    struct factors *shown = &loading->report->factors, *own = &loading->host_factors;
    *own = *shown;
    bool read_already = !source->as_recorded && !loading->first.model.as_recorded &&
                        shown->model_path[0] &&
                        strcmp(source->path, loading->first.model.path) == 0;
    int rc = read_already ? 0 : factor_files_read_model(reading, own, err);
    if (rc < 0 || !own->model_path[0])
        return rc;
    if (!shown->model_path[0])
        *shown = *own;
    loading->report->models_differ |=
        shown->model.constant_w != own->model.constant_w || shown->model.slope != own->model.slope;
    return 0;
}

int loading_reckon(struct loading *loading, const struct run_info *info, const char *path,
                   struct analysis_options *options, struct error *err)
{
    const struct load_request *request = loading->request;
    struct reckoning reckoning;
    int rc = info ? reckoning_from_recording(info, request->config, &reckoning, err)
                  : reckoning_from_config(request->config, &reckoning, err);
    if (rc < 0)
        return rc;
    *options = reckoning.analysis;
    options->traced = options->calibrating = request->calibrating;
    if (request->calibrating)
        return 0;
    if (loading->refusal_rc < 0)
        return error_set(err, loading->refusal_rc, "%s", loading->refusal.text);

    struct factor_reading reading = {&reckoning, info, request->just_run ? NULL : path,
                                     request->config != NULL, &loading->report->warnings};
    if (!loading->reckoned)
        rc = settle(loading, &reading, info ? info->host.name : "", err);
    else if (!reckoning_same_factors(&loading->first, &reckoning))
        text_list_addf(reading.warnings,
                       "The hosts were run with different factors; those of %s are used for all.",
                       loading->first_host);
    loading->reckoned = true;
    if (rc < 0 || (rc = choose_model(loading, &reading, err)) < 0) {
        loading->refusal = *err;
        return loading->refusal_rc = rc;
    }
    const struct factors *factors = options->factors = &loading->host_factors;
    options->traced = factors->carbon_series.steps.count || factors->price_series.steps.count;
    return 0;
}
