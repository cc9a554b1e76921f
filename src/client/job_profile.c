#include "client/job_profile.h"

#include <string.h>

#include "base/array.h"
#include "client/link.h"
#include "format/json_value.h"
#include "report/json_build.h"
#include "report/profiling/print.h"

int job_ask_profile(struct client *client, const char *id, json_object *job)
{
    struct query query = {""};
    json_object *reply = NULL;
    snprintf(query.path, sizeof query.path, "/jobs/%s/profile", id);
    query_add_number(&query, "attempt", value_number(job, "attempt"));
    query_add_option(&query, "node", client, OPT_NODES);
    query_add_number(&query, "limit", client->format == FORMAT_JSON ? 1000 : NAN);
    int rc = client->format == FORMAT_JSON ? link_gather(client, &query, "hosts", &reply)
                                           : link_ask(client, &query, NULL, &reply);
    json_put(job, "profile", rc == 0 ? json_object_get(reply) : NULL);
    json_object_put(reply);
    return rc == -EIO ? 0 : rc;
}

static void read_line(json_object *object, enum prof_subject subject, struct prof_line *line)
{
    *line = (struct prof_line){subject};
    TEXT_COPY(line->name, value_text(object, "name"));
    for (int i = 0; i < PROF_FIGURES; i++)
        line->values[i] = value_number(object, prof_figures[i].key);
}

static void add_line(struct prof_summary *summary, json_object *object, enum prof_subject subject)
{
    struct prof_line *line = object ? ARRAY_ADD(summary->lines, summary->line_count) : NULL;
    if (line)
        read_line(object, subject, line);
}

static size_t count_at(json_object *object, const char *key)
{
    double count = value_number(object, key);
    return count > 0 && count < 1e9 ? (size_t)count : 0;
}

static void read_summary(json_object *profile, struct prof_summary *summary)
{
    *summary = (struct prof_summary){.host_count = count_at(profile, "host_count")};
    for (int i = 0; i < PROFILER_COUNT; i++) {
        json_object *status = value_at(value_at(profile, "profilers"), profiler_names[i]);
        for (enum profiler_state state = 0; state < PROFILER_STATES; state++) {
            if (strcmp(value_text(status, "state"), profiler_state_names[state]) == 0)
                summary->statuses[i].state = state;
        }
        TEXT_COPY(summary->statuses[i].reason, value_text(status, "reason"));
        summary->hosts_on[i] = count_at(status, "hosts_on");
    }
    for (enum prof_subject subject = 0; subject < PROF_SUBJECTS; subject++)
        add_line(summary, value_at(profile, prof_subject_names[subject]), subject);
    for (size_t i = 0; i < value_count(profile, "mounts"); i++)
        add_line(summary, value_item(profile, "mounts", i), PROF_OF_MOUNT);
}

/* Returns how many there are, of which only the first are set; 0 if this page lacks some. */
static size_t list_gpus(json_object *profile, struct prof_line lines[PROFILING_MOST_GPUS])
{
    size_t count = 0, host_count = value_count(profile, "hosts");
    for (size_t i = 0; !value_text(profile, "next")[0] && i < host_count; i++) {
        json_object *host = value_item(profile, "hosts", i);
        for (size_t k = 0; k < value_count(host, "gpus") && count++ < PROFILING_MOST_GPUS; k++) {
            char name[sizeof lines->name];
            read_line(value_item(host, "gpus", k), PROF_OF_GPU, &lines[count - 1]);
            snprintf(name, sizeof name, "%.30s %s", value_text(host, "name"),
                     lines[count - 1].name);
            if (host_count > 1)
                TEXT_COPY(lines[count - 1].name, name);
        }
    }
    return count;
}

void job_print_profile(json_object *job)
{
    json_object *profile = value_at(job, "profile");
    struct prof_summary summary;
    struct prof_line gpus[PROFILING_MOST_GPUS];
    read_summary(profile, &summary);
    profiling_print(&summary, gpus, list_gpus(profile, gpus), MARKUP_TEXT, stdout);
    const char *before = "\n";
    for (enum profiler i = 0; summary.host_count && i < PROFILER_COUNT; i++) {
        char text[PROFILING_SENTENCE_BYTES];
        if (summary.statuses[i].state == PROFILER_ON || !summary.statuses[i].reason[0] ||
            !profiling_sentence(text, i, &summary.statuses[i]))
            continue;
        fputs(before, stdout);
        paragraph_print(stdout, 2, "%s", text);
        before = "";
    }
    prof_summary_clear(&summary);
}
