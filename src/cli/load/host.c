/* One host in one round: its own recording, and then its annexes, into one analysis. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "cli/deadline.h"
#include "cli/load/loading.h"
#include "cli/load/relay.h"
#include "cli/net/load.h"
#include "cli/stacks/load.h"

struct host_reading {
    struct run_info info;
    struct host_analysis *analysis;
    struct relay relay;
    struct run_end end;
    bool complete;
    struct host_rank *ranks;
    size_t rank_count;
    struct text_list warnings;
};

static int note_outcome(struct host_reading *reading, const struct recording_outcome *outcome,
                        const char *name)
{
    reading->complete &= outcome->complete;
    if (outcome->gave_up)
        text_list_addf(&reading->warnings,
                       "%s is damaged for more than the limit of %d MiB; only what comes before "
                       "that is reported.",
                       name, RECORDING_MAX_DAMAGE_MIB);
    else if (outcome->damaged_places)
        text_list_addf(&reading->warnings,
                       "%s is damaged at byte %llu; what could be read is reported.", name,
                       (unsigned long long)outcome->first_damage_at);
    else if (!outcome->complete)
        text_list_addf(
            &reading->warnings,
            "The recording is incomplete: the job is still running, or jobwatt was killed. "
            "The figures go up to the last reading.");
    for (size_t i = 0; i < outcome->rank_count; i++) {
        const struct rank_info *rank = &outcome->ranks[i];
        struct host_rank *slot = NULL;
        for (size_t k = 0; !slot && k < reading->rank_count; k++)
            slot = reading->ranks[k].rank == rank->rank ? &reading->ranks[k] : NULL;
        if (!slot && !(slot = ARRAY_ADD(reading->ranks, reading->rank_count)))
            return -ENOMEM;
        if (!slot->ended)
            *slot = (struct host_rank){rank->rank, rank->ended, rank->exit_status};
    }
    return 0;
}

static int64_t offset_of(const struct run_info *info)
{
    return info->anchor_unix_ns - info->anchor_ns;
}

static int begin(struct loading *loading, struct host_reading *reading, const struct run_info *info,
                 const char *path, struct error *err)
{
    struct analysis_options options;
    reading->info = *info;
    int rc = loading_reckon(loading, info, path, &options, err);
    if (rc < 0)
        return rc;
    options.has_stacks = stacks_exist(path);
    options.traced |= options.has_stacks;
    reading->analysis = loading_begin_host(loading, &info->host, options, offset_of(info));
    if (!reading->analysis)
        return error_no_memory(err);
    reading->relay.to = host_analysis_sink(reading->analysis);
    return 0;
}

static int play(struct loading *loading, struct host_reading *reading,
                const struct listed_recording *listed, struct error *err)
{
    struct opened_recording opened;
    struct recording_outcome outcome;
    int rc = listed_open(listed, &opened, err);
    if (rc < 0)
        return rc;
    if (!reading->analysis)
        rc = begin(loading, reading, &opened.info, listed->path, err);
    if (rc == 0) {
        struct sink sink =
            listed->annex ? relay_annex_sink(&reading->relay) : relay_own_sink(&reading->relay);
        rc = recording_reader_replay(opened.reader, &sink, &outcome, err);
    }
    if (rc == 0 && !listed->annex)
        reading->end = outcome.end;
    if (rc == 0 && note_outcome(reading, &outcome, listed->path) < 0)
        rc = error_no_memory(err);
    listed_close(&opened);
    if (rc < 0 && !loading->refusal_rc)
        error_format(err, "%s: %s", listed->path, err->text);
    return rc < 0 ? rc : 0;
}

/* Hosts come in order of round. */
static struct round_plan *note_plan(struct loading *loading, const struct run_info *info)
{
    struct round_plan *plan = loading->plan_count ? &loading->plans[loading->plan_count - 1] : NULL;
    if (!plan || plan->round != info->round) {
        if (!(plan = ARRAY_ADD(loading->plans, loading->plan_count)))
            return NULL;
        plan->round = info->round;
    }
    if (info->launch.rank_count > plan->rank_count)
        plan->rank_count = info->launch.rank_count;
    if (!plan->hosts || !plan->hosts[0]) {
        free(plan->hosts);
        plan->hosts = strdup(info->launch.hosts);
    }
    if (info->round_count > loading->report->planned_rounds)
        loading->report->planned_rounds = info->round_count;
    return plan->hosts ? plan : NULL;
}

/* When one rank fails, launchers kill the rest: the first failure is the cause. */
static void note_exit(struct loading *loading, const struct host_reading *reading,
                      struct round_plan *plan)
{
    struct report *report = loading->report;
    struct run_end end = reading->end;
    if (end.exit_status == EXIT_UNKNOWN)
        end = (struct run_end){.known = false};
    for (size_t i = 0; i < reading->rank_count && !end.exit_status; i++)
        end.exit_status = reading->ranks[i].ended ? reading->ranks[i].exit_status : 0;
    loading->exit_unknown |= !end.known;
    plan->failed |= end.exit_status != 0;
    int64_t unix_ns = end.known ? end.time_ns + offset_of(&reading->info) : INT64_MAX;
    bool earlier = plan->round == loading->failure_round && unix_ns < loading->failure_unix_ns;
    if (end.exit_status && (!report->exit_status || earlier)) {
        report->exit_status = end.exit_status;
        report->signal = end.signal;
        loading->failure_round = plan->round;
        loading->failure_unix_ns = unix_ns;
        loading->hit_time_limit = deadline_was_hit(&reading->info, unix_ns);
    }
}

static void note_run(const struct loading *loading, const struct host_reading *reading)
{
    struct report *report = loading->report;
    if (report->host_count == 1) {
        TEXT_COPY(report->app, reading->info.app);
        TEXT_COPY(report->run_id, reading->info.run_id);
        TEXT_COPY(report->command, reading->info.command);
    }
}

static int finish(struct loading *loading, struct host_reading *reading, struct error *err)
{
    struct host_result *host =
        loading_end_host(loading, reading->analysis, offset_of(&reading->info));
    reading->analysis = NULL;
    struct round_plan *plan = host ? note_plan(loading, &reading->info) : NULL;
    if (!plan)
        return error_no_memory(err);
    note_run(loading, reading);
    note_exit(loading, reading, plan);
    host->round = reading->info.round;
    host->complete = reading->complete && !reading->relay.overflowed;
    loading->report->complete &= host->complete;
    host->ranks = reading->ranks;
    host->rank_count = reading->rank_count;
    reading->ranks = NULL;
    /* What is wrong with the recording comes first, since it may explain the rest. */
    for (size_t i = 0; i < host->warnings.count; i++)
        text_list_addf(&reading->warnings, "%s", host->warnings.items[i]);
    text_list_clear(&host->warnings);
    host->warnings = reading->warnings;
    reading->warnings = (struct text_list){0};
    if (reading->relay.overflowed)
        text_list_addf(&host->warnings,
                       "The ranks' GPUs came from more than %d sources; the rest are left out.",
                       MAX_SOURCES);
    return 0;
}

static int play_all(struct loading *loading, struct host_reading *reading,
                    const struct listed_recording *own, size_t annex_count, struct error *err)
{
    reading->complete = true;
    int rc = play(loading, reading, own, err);
    for (size_t i = 1; rc == 0 && i <= annex_count; i++) {
        int annex_rc = play(loading, reading, own + i, err);
        if (annex_rc == -ENOMEM) {
            rc = annex_rc;
        } else if (annex_rc < 0) {
            text_list_addf(&reading->warnings, "%s; some GPUs may be left out.", err->text);
            reading->complete = false;
        }
    }
    return rc;
}

int loading_add_host(struct loading *loading, const struct listed_recording *own,
                     size_t annex_count, struct error *err)
{
    struct host_reading reading = {0};
    int rc = play_all(loading, &reading, own, annex_count, err);
    if (rc == 0 && host_analysis_rewind(reading.analysis)) {
        /* The marks are those of the first pass, so a run that has ended since stays incomplete. */
        bool complete = reading.complete;
        reading.relay = (struct relay){.to = host_analysis_sink(reading.analysis)};
        rc = play_all(loading, &reading, own, annex_count, err);
        reading.complete &= complete;
    }
    if (rc == 0)
        rc = finish(loading, &reading, err);
    struct report *report = loading->report;
    if (rc == 0 &&
        net_load_snapshots(own->path, loading->request, &report->hosts[report->host_count - 1]) < 0)
        rc = error_no_memory(err);
    if (rc == 0 && stacks_load(own->path, loading->request, offset_of(&reading.info),
                               &report->hosts[report->host_count - 1], report) < 0)
        rc = error_no_memory(err);
    host_analysis_destroy(reading.analysis);
    free(reading.ranks);
    text_list_clear(&reading.warnings);
    return rc;
}
