#include "report/profiling/run.h"

#include "report/profiling/json.h"
#include "report/profiling/print.h"

bool profiling_summarise(const struct report *report, struct prof_summary *summary)
{
    *summary = (struct prof_summary){0};
    for (size_t i = 0; i < report->round_count; i++) {
        for (size_t k = 0; k < report->rounds[i].host_count; k++)
            prof_summary_add(summary, &report->rounds[i].hosts[k].profiling);
        prof_summary_end_round(summary);
    }
    if (!summary->out_of_memory)
        return true;
    prof_summary_clear(summary);
    return false;
}

bool profiling_put_run_json(const struct report *report, json_object *root)
{
    if (!report->is_profiled) {
        json_put(root, "profile", NULL);
        return true;
    }
    struct prof_summary summary;
    if (!profiling_summarise(report, &summary))
        return false;
    profiling_put_summary(json_put_object(root, "profile"), &summary);
    prof_summary_clear(&summary);
    return true;
}

void profiling_put_host_json(const struct host_result *host, json_object *object)
{
    if (host->profiling.status_count)
        profiling_put_host(json_put_object(object, "profile"), &host->profiling);
    else
        json_put(object, "profile", NULL);
}

/* Returns how many there are, of which only the first are set. Rounds get only their mean. */
static size_t list_gpus(const struct report *report, struct prof_line lines[PROFILING_MOST_GPUS])
{
    size_t count = 0;
    for (size_t i = 0; report->round_count == 1 && i < report->host_count; i++) {
        const struct host_result *host = &report->hosts[i];
        for (size_t k = 0; k < host->profiling.row_count; k++) {
            const struct prof_row *row = &host->profiling.rows[k];
            if (row->subject != PROF_OF_GPU || count++ >= PROFILING_MOST_GPUS)
                continue;
            prof_line_of_row(&lines[count - 1], row);
            if (report->host_count > 1)
                snprintf(lines[count - 1].name, sizeof lines->name, "%.30s %s", host->info.name,
                         row->name);
        }
    }
    return count;
}

void profiling_print_run(const struct report *report, enum markup markup, FILE *out)
{
    if (!report->is_profiled)
        return;
    struct prof_summary summary;
    struct prof_line gpus[PROFILING_MOST_GPUS];
    if (profiling_summarise(report, &summary))
        profiling_print(&summary, gpus, list_gpus(report, gpus), markup, out);
    else
        markup_note(markup, out, "The profile is left out, for want of memory.");
    prof_summary_clear(&summary);
}
