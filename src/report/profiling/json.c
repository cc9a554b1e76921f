#include "report/profiling/json.h"

static void fill_line(json_object *object, const struct prof_line *line)
{
    if (line->name[0]) {
        json_put_text(object, "name", line->name);
        json_put_text(object, line->subject == PROF_OF_GPU ? "uuid" : "type", line->label);
    }
    if (line->subject == PROF_OF_MOUNT)
        json_put_bool(object, "node_wide", true);
    json_put_number(object, "seconds", line->seconds);
    for (int i = 0; i < PROF_FIGURES; i++) {
        bool whole = prof_line_is_whole(line, i);
        if (prof_figure_applies(i, line->subject))
            (whole ? json_put_whole : json_put_number)(object, prof_figures[i].key,
                                                       line->values[i]);
    }
}

static void put_line(json_object *object, enum prof_subject subject, const struct prof_line *line)
{
    if (line)
        fill_line(json_put_object(object, prof_subject_names[subject]), line);
    else
        json_put(object, prof_subject_names[subject], NULL);
}

void profiling_put_summary(json_object *object, const struct prof_summary *summary)
{
    json_object *profilers = json_put_object(object, "profilers");
    for (int i = 0; i < PROFILER_COUNT; i++) {
        char variable[64];
        json_object *item = json_put_object(profilers, profiler_names[i]);
        snprintf(variable, sizeof variable, PROFILER_VARIABLE "=%s", profiler_names[i]);
        json_put_text(item, "state", profiler_state_names[summary->statuses[i].state]);
        json_put_text(item, "reason", summary->statuses[i].reason);
        json_put_text(item, "variable", variable);
        json_put_whole(item, "hosts_on", (double)summary->hosts_on[i]);
    }
    json_put_whole(object, "host_count", (double)summary->host_count);
    for (enum prof_subject subject = 0; subject < PROF_SUBJECTS; subject++) {
        if (subject != PROF_OF_MOUNT)
            put_line(object, subject, prof_summary_find(summary, subject));
    }
    json_object *mounts = json_put_array(object, "mounts");
    for (size_t i = 0; i < summary->line_count; i++) {
        if (summary->lines[i].subject == PROF_OF_MOUNT)
            fill_line(json_add_object(mounts), &summary->lines[i]);
    }
}

void profiling_put_host(json_object *object, const struct profiling *host)
{
    for (enum prof_subject subject = 0; subject < PROF_SUBJECTS; subject++) {
        json_object *list = subject == PROF_OF_GPU     ? json_put_array(object, "gpus")
                            : subject == PROF_OF_MOUNT ? json_put_array(object, "mounts")
                                                       : NULL;
        struct prof_line line, *found = NULL;
        for (size_t i = 0; i < host->row_count; i++) {
            if (host->rows[i].subject != subject)
                continue;
            prof_line_of_row(found = &line, &host->rows[i]);
            if (list)
                fill_line(json_add_object(list), &line);
        }
        if (!list)
            put_line(object, subject, found);
    }
}
