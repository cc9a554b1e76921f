/* A report of a run's recordings, from one place or several. */
#include "cli/load/load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cli/folder.h"
#include "cli/load/loading.h"
#include "cli/stacks/load.h"
#include "report/advice.h"
#include "report/columns.h"

/* The hosts of a short parallel job may seem not to overlap, since their clocks differ. */
#define CLOCK_SKEW_NS (2 * NS_PER_S)

struct place {
    const char *path;
    char app[256], run_id[256];
    bool listed, parallel;
    struct span span;
};

struct gathering {
    struct loading loading;
    struct recording_list list;
    struct place *places;
    size_t place_count;
};

static int leave_out(struct report *report, int rc, const struct error *err)
{
    text_list_addf(&report->warnings, "%s; it is left out.", err->text);
    report->complete = false;
    return rc;
}

static int list_file(struct gathering *gathering, struct place *place, const char *path,
                     const struct recording_input *input, struct error *err)
{
    struct run_info info;
    int rc = recording_list_add(&gathering->list, path, input, (size_t)(place - gathering->places),
                                &info, err);
    if (rc < 0)
        return leave_out(gathering->loading.report, rc, err);
    if (!place->listed) {
        TEXT_COPY(place->app, info.app);
        TEXT_COPY(place->run_id, info.run_id);
        place->parallel = info.launch.rank_count > 1;
        place->listed = true;
    }
    return 0;
}

/* Fails if the place has nothing that can be read. */
static int list_place(struct gathering *gathering, struct place *place, const char *skipped,
                      struct error *err)
{
    struct text_list names;
    if (folder_list_recordings(place->path, &names) == -ENOTDIR && !skipped)
        return list_file(gathering, place, place->path, NULL, err);
    int rc = error_set(err, -ENOENT, "no recording is in %s", place->path);
    for (size_t i = 0; i < names.count && rc != -ENOMEM; i++) {
        char path[PATH_MAX];
        if (skipped && strcmp(names.items[i], skipped) == 0)
            continue;
        if (folder_join(path, place->path, names.items[i]))
            rc = list_file(gathering, place, path, NULL, err);
        else
            rc = leave_out(gathering->loading.report,
                           error_set(err, -ENAMETOOLONG, "cannot read %s: %s", names.items[i],
                                     strerror(ENAMETOOLONG)),
                           err);
    }
    text_list_clear(&names);
    return rc == -ENOMEM || !place->listed ? rc : 0;
}

static int check_names(const struct gathering *gathering, struct error *err)
{
    const struct place *first = gathering->places;
    for (const struct place *place = first + 1; place < first + gathering->place_count; place++) {
        if (strcmp(first->app, place->app) != 0)
            return error_set(err, -EINVAL,
                             "%s and %s are not one run: their applications are %s and %s",
                             first->path, place->path, first->app, place->app);
        if (strcmp(first->run_id, place->run_id) != 0)
            text_list_addf(&gathering->loading.report->warnings,
                           "The run ids %s and %s differ; they are taken as one run, since their "
                           "times overlap.",
                           first->run_id, place->run_id);
    }
    return 0;
}

static int compare_starts(const void *left, const void *right)
{
    const struct span *a = &((const struct place *)left)->span;
    const struct span *b = &((const struct place *)right)->span;
    return (a->first_unix_ns > b->first_unix_ns) - (a->first_unix_ns < b->first_unix_ns);
}

static int check_times(struct gathering *gathering, struct error *err)
{
    qsort(gathering->places, gathering->place_count, sizeof *gathering->places, compare_starts);
    const struct place *latest = NULL; /* to end, so far */
    for (size_t i = 0; i < gathering->place_count; i++) {
        const struct place *place = &gathering->places[i];
        if (!place->span.known)
            continue;
        bool one_job = latest && place->parallel && strcmp(place->run_id, latest->run_id) == 0;
        char ended[UNITS_TEXT], began[UNITS_TEXT];
        if (latest &&
            place->span.first_unix_ns - (one_job ? CLOCK_SKEW_NS : 0) > latest->span.last_unix_ns)
            return error_set(err, -EINVAL,
                             "%s and %s are not one run: their times do not overlap (one ended at "
                             "%s, the other began at %s); see jobwatt compare",
                             latest->path, place->path,
                             time_for_programs(ended, latest->span.last_unix_ns),
                             time_for_programs(began, place->span.first_unix_ns));
        if (!latest || place->span.last_unix_ns > latest->span.last_unix_ns)
            latest = place;
    }
    return 0;
}

static int add_hosts(struct gathering *gathering, struct error *err)
{
    struct loading *loading = &gathering->loading;
    struct span whole = {0};
    int rc = 0;
    recording_list_settle(&gathering->list, &loading->report->warnings);
    for (size_t i = 0; i < gathering->list.count && rc != -ENOMEM; i++) {
        const struct listed_recording *listed = &gathering->list.items[i];
        size_t annexes = listed->annex ? 0 : recording_list_annexes(&gathering->list, i);
        loading->span = (struct span){0};
        if (listed->annex)
            rc = error_set(err, -ENOENT, "%s is an annex to a recording of %s that is missing",
                           listed->path, listed->host);
        else
            rc = loading_add_host(loading, listed, annexes, err);
        if (rc < 0)
            leave_out(loading->report, rc, err);
        span_widen(&gathering->places[listed->place].span, loading->span);
        span_widen(&whole, loading->span);
        i += annexes;
    }
    loading->span = whole;
    return rc == -ENOMEM || !loading->report->host_count ? rc : 0;
}

/* Success is known only when everyone has been heard from. */
static void settle_exit(const struct loading *loading)
{
    struct report *report = loading->report;
    const struct report_gaps *gaps = &report->gaps;
    bool unheard = loading->exit_unknown || gaps->absent_hosts.count || gaps->absent_ranks.count ||
                   gaps->killed_ranks.count || gaps->absent_rounds.count;
    report->has_exit = report->exit_status || !unheard;
}

/* rc is how the listing went. Frees the gathering in any case. */
static int load_listed(struct gathering *gathering, int rc, struct error *err)
{
    struct loading *loading = &gathering->loading;
    if (rc == 0)
        rc = check_names(gathering, err);
    if (rc == 0)
        rc = add_hosts(gathering, err);
    if (rc == 0)
        rc = check_times(gathering, err);
    stacks_conclude(loading->report);
    if (rc == 0)
        rc = loading_conclude(loading, err);
    if (rc == 0)
        settle_exit(loading);
    if (rc == 0 && loading->reckoned &&
        report_advise(loading->report, &loading->first.advice, loading->hit_time_limit) < 0)
        rc = error_no_memory(err);
    loading_clear(loading);
    recording_list_clear(&gathering->list);
    return rc;
}

static struct gathering begin(struct place *places, size_t count,
                              const struct load_request *request, struct report *report)
{
    *report = (struct report){.complete = true};
    return (struct gathering){{request, report}, .places = places, .place_count = count};
}

int load_recording(const struct recording_input *input, const char *name,
                   const struct load_request *request, struct report *report, struct error *err)
{
    struct place place = {name};
    struct gathering gathering = begin(&place, 1, request, report);
    return load_listed(&gathering, list_file(&gathering, &place, name, input, err), err);
}

int load_run_with(const char *folder, const struct recording_input *own, const char *own_file_name,
                  const struct load_request *request, struct report *report, struct error *err)
{
    struct place place = {folder};
    struct gathering gathering = begin(&place, 1, request, report);
    bool has_folder = folder && folder[0];
    char path[PATH_MAX];
    bool joined = has_folder && folder_join(path, folder, own_file_name);
    int rc = list_file(&gathering, &place, joined ? path : own_file_name, own, err);
    if (rc != -ENOMEM && has_folder)
        rc = list_place(&gathering, &place, own_file_name, err);
    return load_listed(&gathering, rc, err);
}

int load_run(const char *folder, const struct load_request *request, struct report *report,
             struct error *err)
{
    struct place place = {folder};
    struct gathering gathering = begin(&place, 1, request, report);
    return load_listed(&gathering, list_place(&gathering, &place, NULL, err), err);
}

int load_merged(const struct text_list *paths, const struct load_request *request,
                struct report *report, struct error *err)
{
    struct place *places = calloc(paths->count, sizeof *places);
    struct gathering gathering = begin(places, paths->count, request, report);
    if (!places)
        return error_no_memory(err);
    int rc = 0;
    for (size_t i = 0; rc == 0 && i < paths->count; i++) {
        places[i].path = paths->items[i];
        rc = list_place(&gathering, &places[i], NULL, err);
    }
    rc = load_listed(&gathering, rc, err);
    free(places);
    return rc;
}
