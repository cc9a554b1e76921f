/* What the profilers found of a job: over all its hosts, and on a page of them. */
#include "report/profiling/json.h"
#include "server/api/job_hosts.h"
#include "server/api/routes.h"
#include "server/store/profiles.h"

#define USUAL_HOSTS 16
#define MOST_HOSTS 1000

static void read_host(const struct job_hosts *hosts, size_t host, struct profiling *profiling)
{
    for (const struct job_place *place = job_hosts_place(hosts, host); place;
         place = job_hosts_next_place(hosts, place))
        store_read_profiling(hosts->request->store, place->part, profiling);
}

static void explain_absence(const struct job *job, struct prof_summary *summary)
{
    for (int i = 0; i < PROFILER_COUNT; i++) {
        summary->statuses[i].state = PROFILER_NOT_SUPPORTED;
        TEXT_COPY(summary->statuses[i].reason,
                  job->origin == JOB_FROM_UPLOAD
                      ? "an uploaded run keeps its profile in its own report"
                      : "no agent reports this job");
    }
}

static void put_profile(const struct job_hosts *hosts, json_object *reply)
{
    size_t first;
    size_t end = request_page(hosts->request, hosts->count, USUAL_HOSTS, MOST_HOSTS, &first, reply);
    struct prof_summary summary = {0};
    json_object *list = json_object_new_array();
    for (size_t host = 0; !hosts->request->status && host < hosts->count; host++) {
        struct profiling profiling = {0};
        read_host(hosts, host, &profiling);
        prof_summary_add(&summary, &profiling);
        if (host >= first && host < end) {
            json_object *item = json_add_object(list);
            json_put_text(item, "name", job_hosts_place(hosts, host)->host);
            profiling_put_host(item, &profiling);
        }
        profiling_clear(&profiling);
    }
    prof_summary_end_round(&summary);
    if (summary.out_of_memory)
        request_no_memory(hosts->request);
    if (!hosts->place_count)
        explain_absence(&hosts->job, &summary);
    profiling_put_summary(reply, &summary);
    json_put(reply, "hosts", list);
    prof_summary_clear(&summary);
}

void handle_job_profile(struct request *request, json_object *reply)
{
    struct job_hosts hosts;
    if (job_hosts_open(&hosts, request))
        put_profile(&hosts, reply);
    job_hosts_clear(&hosts);
}
