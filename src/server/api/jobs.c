#include <string.h>

#include "base/clock.h"
#include "server/api/job_list.h"
#include "server/api/jobs_csv.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"

#define USUAL_JOBS 100
#define MOST_JOBS 1000
#define MOST_ATTEMPTS 100
#define MOST_LONG_LISTS 2 /* with exports; the other threads stay free for other questions */
#define LONG_LIST_S 10
#define SHORT_LIST_S 1
#define EXPORT_S 120

struct listing {
    struct request *request;
    json_object *jobs;
    bool with_hosts, with_recent;
};

static void list_job(void *self, const struct job *job)
{
    const struct listing *listing = self;
    json_object *object = json_add_object(listing->jobs);
    shape_job(listing->request, object, job);
    if (listing->with_hosts)
        shape_job_parts(listing->request, object, job);
    if (listing->with_recent)
        shape_job_recent(listing->request, object, job);
}

static struct job_search read_search(struct request *request)
{
    static const char *const orders[] = {"desc", "asc", NULL};
    struct job_search search = {
        .with_tasks = true,
        .text = request_text(request, "search"),
        .from_ms = request_time_ms(request, "from", STORE_UNKNOWN),
        .to_ms = request_time_ms(request, "to", STORE_UNKNOWN),
        .only_running = request_flag(request, "running"),
        .sort = request_choice(request, "sort", job_sort_names),
        .ascending = request_choice(request, "order", orders),
        .after = request_text(request, "cursor"),
        .limit = (size_t)request_number(request, "limit", USUAL_JOBS, 1, MOST_JOBS),
    };
    request_filter(request, &search.filter);
    request_list(request, "job", false, &search.ids);
    request_list(request, "state", false, &search.states);
    request_list(request, "name", true, &search.job_names);
    if (search.after && search.after[strspn(search.after, "0123456789")] != ':')
        request_refuse(request, 400, "cursor must be the \"next\" of an earlier answer");
    if (search.to_ms >= 0 && search.from_ms >= search.to_ms)
        request_refuse(request, 400, "from must come before to");
    if (search.only_running && search.from_ms < 0)
        search.from_ms = clock_unix_ms();
    return search;
}

static void clear_search(struct job_search *search)
{
    filter_clear(&search->filter);
    text_list_clear(&search->ids);
    text_list_clear(&search->states);
    text_list_clear(&search->job_names);
}

void handle_jobs(struct request *request, json_object *reply)
{
    struct job_search search = read_search(request);
    struct listing listing = {request, json_put_array(reply, "jobs"),
                              request_flag(request, "hosts"), request_flag(request, "recent")};
    char next[JOB_CURSOR_BYTES] = "";
    bool is_crowded = request->counters->lists++ + request->counters->exports >= MOST_LONG_LISTS;
    request->counters->lists -= is_crowded;
    store_limit_search(request->store, is_crowded ? SHORT_LIST_S : LONG_LIST_S, is_crowded);
    if (request_rates(request, request_flag(request, "all_providers")))
        job_list_page(request, &search, list_job, &listing, next);
    request->counters->lists -= !is_crowded;
    json_put_text(reply, "next", next);
    clear_search(&search);
}

void handle_jobs_csv(struct request *request, json_object *reply)
{
    (void)reply;
    struct job_search search = read_search(request);
    store_limit_search(request->store, EXPORT_S, false);
    if (request_rates(request, request_flag(request, "all_providers")))
        jobs_csv_answer(request, search);
    clear_search(&search);
}

struct choosing {
    struct job *chosen;
    json_object *attempts;
};

/* They come latest first. What a user uploaded never hides a job of the scheduler's. */
static void choose(void *self, const struct job *job)
{
    const struct choosing *choosing = self;
    if (!choosing->chosen->key ||
        (choosing->chosen->origin == JOB_FROM_UPLOAD && job->origin != JOB_FROM_UPLOAD))
        *choosing->chosen = *job;
    if (!choosing->attempts)
        return;
    json_object *object = json_add_object(choosing->attempts);
    shape_count(object, "attempt", job->key);
    json_put_text(object, "cluster", job->facts.cluster);
    json_put_text(object, "state", job_state(job));
    shape_time(object, "start", job->facts.start_ms);
    json_put_bool(object, "self_reported", job->origin == JOB_FROM_UPLOAD);
}

/* Another's job gets the same answer as one that does not exist. */
bool find_attempt(struct request *request, struct job *job, json_object *attempts)
{
    char *id = request->id, next[JOB_CURSOR_BYTES] = "";
    struct job_search search = {
        .ids = {&id, 1}, .from_ms = STORE_UNKNOWN, .to_ms = STORE_UNKNOWN, .limit = MOST_ATTEMPTS};
    int64_t key = request_number(request, "attempt", 0, 1, INT64_MAX);
    request_filter(request, &search.filter);
    job->key = 0;
    if (!request->status)
        store_find_jobs(request->store, &search, choose, &(struct choosing){job, attempts}, next);
    search.key = key;
    search.without_uploads = !key;
    /* Of many uploads, such as one for each step, the scheduler's job may be beyond the list. */
    if (!request->status && (key || (next[0] && job->origin == JOB_FROM_UPLOAD))) {
        job->key = key ? 0 : job->key;
        store_find_jobs(request->store, &search, choose, &(struct choosing){job, NULL}, next);
    }
    if (!job->key)
        request_refuse(request, 404, "there is no job %s%s%s", id, key ? " with that attempt" : "",
                       search.filter.viewer ? " that you may see" : "");
    filter_clear(&search.filter);
    return !request->status;
}

void handle_job(struct request *request, json_object *reply)
{
    struct job job;
    json_object *attempts = json_object_new_array();
    if (find_attempt(request, &job, attempts) &&
        request_rates(request, request_flag(request, "all_providers"))) {
        shape_job(request, reply, &job);
        shape_job_parts(request, reply, &job);
        shape_job_advice(request, reply, &job);
    }
    json_put(reply, "attempts", attempts);
}
