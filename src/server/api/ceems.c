/* CEEMS's read routes, in its shapes, so that dashboards and scripts made for it keep working. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "analysis/footprint.h"
#include "base/clock.h"
#include "base/hostlist.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/api/summary.h"
#include "server/options.h"
#include "server/store/members.h"

#define MOST_UNITS 10000
#define MANAGER "slurm"
#define PAIR_BYTES (2 * STORE_NAME_BYTES)

static bool is_for_all(const struct request *request)
{
    return request->route->roles == ROLE_ADMIN;
}

/* Without /admin, an admin too gets only their own. */
static void read_filter(struct request *request, struct filter *filter)
{
    *filter = (struct filter){.viewer = is_for_all(request) ? NULL : request->caller.name};
    request_list(request, "cluster_id", true, &filter->clusters);
    request_list(request, "project", true, &filter->accounts);
    if (is_for_all(request))
        request_list(request, "user", true, &filter->names);
}

static void put_string(json_object *object, const char *key, const char *text)
{
    json_put(object, key, json_object_new_string(text));
}

/* What is unknown is left out. */
static void put_metric(json_object *object, const char *map_key, const char *key, double value)
{
    json_object *map = json_object_object_get(object, map_key);
    if (!isnan(value))
        json_object_object_add(map ? map : json_put_object(object, map_key), key,
                               json_object_new_double(value));
}

static void put_metrics(json_object *object, const struct rates *rates, const struct sum *sum,
                        double wall_s)
{
    const struct figures *figures = &sum->figures;
    double gpu_j = figures_joules(figures, COMPONENT_GPU);
    double host_j = figures_host_joules(figures);
    double pue = sum->impact.energy_j > 0 ? sum->impact.facility_j / sum->impact.energy_j : 1;
    double gpu_s = (double)figures_exact(figures, SUM_GPU_HELD_NS) / 1e9;
    const char *times = "total_time_seconds";
    put_metric(object, times, "walltime", wall_s);
    put_metric(object, times, "alloc_cputime", figures_real(figures, SUM_CPU_HELD_NS) / 1e9);
    put_metric(object, times, "alloc_cpumemtime", figures_real(figures, SUM_MEM_HELD_KIB_S) / 1024);
    put_metric(object, times, "alloc_gputime", gpu_s);
    put_metric(object, times, "alloc_gpumemtime", fmin(wall_s, gpu_s));
    put_metric(object, "avg_cpu_usage", "global", figures_use_pct(figures, SUM_CPU_USED_NS));
    put_metric(object, "avg_cpu_mem_usage", "global", figures_use_pct(figures, SUM_MEM_USED_KIB_S));
    put_metric(object, "avg_gpu_usage", "global", figures_use_pct(figures, SUM_GPU_USED_NS));
    put_metric(object, "avg_gpu_mem_usage", "global",
               figures_use_pct(figures, SUM_GPU_MEM_USED_KIB_S));
    /* CEEMS's energies include the PUE. */
    put_metric(object, "total_cpu_energy_usage_kwh", "total", pue * host_j / JOULES_PER_KWH);
    put_metric(object, "total_gpu_energy_usage_kwh", "total", pue * gpu_j / JOULES_PER_KWH);
    put_metric(object, "total_io_read_stats", "bytes_total", figures_real(figures, SUM_READ_BYTES));
    put_metric(object, "total_io_write_stats", "bytes_total",
               figures_real(figures, SUM_WRITE_BYTES));
    for (size_t i = 0; i < rates->provider_count; i++) {
        const char *name = rates->providers[i]->name;
        char key[64];
        snprintf(key, sizeof key, "%s_total",
                 strcmp(name, "country") == 0 ? "owid"
                 : strcmp(name, "fixed") == 0 ? "custom"

                 : strcmp(name, "watttime") == 0 ? "wt"
                                                 : name);
        put_metric(object, "total_cpu_emissions_gms", key,
                   isnan(host_j) ? NAN : sum->impact.carbon[i].host_g);
        put_metric(object, "total_gpu_emissions_gms", key,
                   isnan(gpu_j) ? NAN : sum->impact.carbon[i].gpu_g);
    }
}

struct listing {
    struct request *request;
    json_object *data;
    struct text_list fields;
    struct text_list users; /* usage is listed for these, and for all in their projects */
    json_object *projects;
    int64_t to_ms; /* units are chosen by their end; STORE_UNKNOWN for any */
    bool with_running;
};

static void keep_chosen_fields(const struct listing *listing)
{
    for (size_t i = 0; listing->fields.count && i < json_object_array_length(listing->data); i++) {
        json_object *chosen = json_object_new_object();
        json_object_object_foreach(json_object_array_get_idx(listing->data, i), key, value)
        {
            if (request_list_admits(&listing->fields, key))
                json_object_object_add(chosen, key, json_object_get(value));
        }
        json_object_array_put_idx(listing->data, i, chosen);
    }
}

static void put_moment(json_object *object, const char *key, const char *number_key,
                       int64_t unix_ms)
{
    char text[40] = "Unknown";
    struct tm fields;
    if (unix_ms >= 0 && localtime_r(&(time_t){unix_ms / 1000}, &fields)) {
        strftime(text, sizeof text, "%FT%T%z", &fields);
        shape_count(object, number_key, unix_ms);
    }
    put_string(object, key, text);
}

static void put_tags(json_object *unit, const struct job_facts *facts)
{
    json_object *held = json_put_object(unit, "allocation"), *tags = json_put_object(unit, "tags");
    shape_count(held, "nodes", facts->nodes);
    shape_count(held, "cpus", facts->cpus);
    shape_count(held, "mem", facts->mem_bytes);
    shape_count(held, "gpus", facts->gpus);
    shape_count(held, "billing", facts->billing);
    shape_count(tags, "uid", facts->uid);
    shape_count(tags, "gid", facts->gid);
    put_string(tags, "partition", facts->partition);
    put_string(tags, "qos", facts->qos);
    put_string(tags, "exit_code", facts->exit_code);
    put_string(tags, "nodelist", facts->node_list);
    put_string(tags, "workdir", facts->folder);
    struct text_list names = {0};
    struct bytes joined = {0};
    hostlist_expand(facts->node_list, &names);
    for (size_t i = 0; i < names.count; i++) {
        bytes_put(&joined, "|", i > 0);
        bytes_put(&joined, names.items[i], strlen(names.items[i]));
    }
    bytes_put_text(&joined, "");
    put_string(tags, "nodelistexp", joined.failed ? "" : (const char *)joined.data);
    bytes_clear(&joined);
    text_list_clear(&names);
}

static void list_unit(void *self, const struct job *job)
{
    const struct listing *listing = self;
    const struct job_facts *facts = &job->facts;
    if (listing->to_ms >= 0 &&
        (facts->end_ms < 0 ? !listing->with_running : facts->end_ms > listing->to_ms))
        return;
    int64_t runtime_s = job_runtime_ms(job) / 1000;
    char elapsed[48] = "";
    if (runtime_s >= DAY_S)
        snprintf(elapsed, sizeof elapsed, "%" PRId64 "-", runtime_s / DAY_S);
    snprintf(strchr(elapsed, '\0'), 16, "%02d:%02d:%02d", (int)(runtime_s / 3600 % 24),
             (int)(runtime_s / 60 % 60), (int)(runtime_s % 60));
    json_object *unit = json_add_object(listing->data);
    put_string(unit, "cluster_id", facts->cluster);
    put_string(unit, "resource_manager", MANAGER);
    put_string(unit, "uuid", facts->id);
    put_string(unit, "name", facts->name);
    put_string(unit, "project", facts->account);
    put_string(unit, "groupname", facts->group);
    put_string(unit, "username", facts->user);
    put_moment(unit, "created_at", "created_at_ts", facts->submit_ms);
    put_moment(unit, "started_at", "started_at_ts", facts->start_ms);
    put_moment(unit, "ended_at", "ended_at_ts", facts->end_ms);
    put_string(unit, "elapsed", elapsed);
    put_string(unit, "state", job_state(job));
    put_tags(unit, facts);
    struct sum sum = {job->figures, job_impact(listing->request, job)};
    put_metrics(unit, listing->request->rates, &sum, (double)runtime_s);
}

static int compare_units(const void *left, const void *right)
{
    int order = 0;
    for (const char *const *key = (const char *const[]){"cluster_id", "uuid", NULL}; *key && !order;
         key++)
        order = strcmp(
            json_object_get_string(json_object_object_get(*(json_object *const *)left, *key)),
            json_object_get_string(json_object_object_get(*(json_object *const *)right, *key)));
    return order;
}

void ceems_units(struct request *request, json_object *reply)
{
    struct job_search search = {.without_uploads = true, .limit = MOST_UNITS};
    struct listing listing = {request, json_put_array(reply, "data")};
    char next[JOB_CURSOR_BYTES] = "";
    read_filter(request, &search.filter);
    request_list(request, "uuid", true, &search.ids);
    request_list(request, "field", true, &listing.fields);
    if (!is_for_all(request) && text_list_add(&search.filter.names, request->caller.name) < 0)
        request_no_memory(request);
    listing.with_running = request_flag(request, "running");
    /* An end that is left out lies a day from the other. */
    search.from_ms = request_time_ms(request, "from", STORE_UNKNOWN);
    search.to_ms = request_time_ms(request, "to",
                                   search.from_ms < 0 ? clock_unix_ms() : search.from_ms + DAY_MS);
    search.from_ms = search.from_ms < 0 ? search.to_ms - DAY_MS : search.from_ms;
    if (search.ids.count)
        search.from_ms = search.to_ms = STORE_UNKNOWN;
    listing.to_ms = search.to_ms;
    if (request_rates(request, true))
        store_find_jobs(request->store, &search, list_unit, &listing, next);
    json_object_array_sort(listing.data, compare_units);
    keep_chosen_fields(&listing);
    if (next[0])
        json_object_array_add(json_put_array(reply, "warnings"),
                              json_object_new_string("only the latest 10,000 units are listed"));
    filter_clear(&search.filter);
    text_list_clear(&search.ids);
    text_list_clear(&listing.fields);
}

static void note_found(void *self, const struct job *job)
{
    (void)job;
    *(bool *)self = true;
}

void ceems_verify(struct request *request, json_object *reply)
{
    (void)reply;
    struct text_list ids = {0};
    struct job_search search = {
        .from_ms = STORE_UNKNOWN, .to_ms = STORE_UNKNOWN, .without_uploads = true, .limit = 1};
    read_filter(request, &search.filter);
    if (request->caller.role == ROLE_ADMIN)
        search.filter.viewer = NULL;
    request_list(request, "uuid", true, &ids);
    if (!ids.count)
        request_refuse(request, 400, "uuid is missing");
    for (size_t i = 0; i < ids.count; i++) {
        char next[JOB_CURSOR_BYTES];
        bool found = false;
        search.ids = (struct text_list){ids.items + i, 1};
        store_find_jobs(request->store, &search, note_found, &found, next);
        if (!found)
            request_refuse(request, 403, "there is no job %s that you may see", ids.items[i]);
    }
    filter_clear(&search.filter);
    text_list_clear(&ids);
}

static const char *pair_of(char key[PAIR_BYTES], const char *cluster, const char *name)
{
    snprintf(key, PAIR_BYTES, "%s\n%s", cluster, name);
    return key;
}

/* As the keys of an object. */
static json_object *projects_of(struct store *store, const struct text_list *users)
{
    json_object *projects = json_object_new_object();
    for (size_t i = 0; i < users->count; i++) {
        struct member *members;
        char key[PAIR_BYTES];
        for (size_t k = store_find_members(store, users->items[i], &members); k-- > 0;)
            json_object_object_add(projects, pair_of(key, members[k].cluster, members[k].account),
                                   NULL);
        free(members);
    }
    return projects;
}

static bool is_in_projects(json_object *projects, const struct subject *group)
{
    char key[PAIR_BYTES];
    return json_object_object_get_ex(projects, pair_of(key, group->cluster, group->account),
                                     NULL) ||
           json_object_object_get_ex(projects, pair_of(key, STORE_ANY_CLUSTER, group->account),
                                     NULL);
}

static void list_usage(void *self, const struct subject *group, size_t span, const struct sum *sum)
{
    (void)span;
    const struct listing *listing = self;
    if (listing->projects && !request_list_admits(&listing->users, group->name) &&
        !is_in_projects(listing->projects, group))
        return;
    json_object *usage = json_add_object(listing->data);
    put_string(usage, "cluster_id", group->cluster);
    put_string(usage, "resource_manager", MANAGER);
    shape_exact(usage, "num_units", figures_exact(&sum->figures, SUM_JOBS));
    put_string(usage, "project", group->account);
    put_string(usage, "groupname", "");
    put_string(usage, "username", group->name);
    put_metrics(usage, listing->request->rates, sum,
                (double)figures_exact(&sum->figures, SUM_WALL_NS) / 1e9);
}

void ceems_usage(struct request *request, json_object *reply)
{
    struct filter filter;
    int64_t edges_s[2] = {0, LAST_TIME_S};
    struct listing listing = {request, json_put_array(reply, "data")};
    read_filter(request, &filter);
    request_list(request, "field", true, &listing.fields);
    listing.users = filter.names;
    listing.projects = listing.users.count ? projects_of(request->store, &listing.users) : NULL;
    filter.names = (struct text_list){0};
    if (strstr(request->route->path, "/current"))
        summary_period(request, DAY_S, edges_s);
    if (request_rates(request, true))
        summary_read(request,
                     &(struct summary){SUBJECT_JOBS, &filter, BY_CLUSTER | BY_ACCOUNT | BY_NAME,
                                       edges_s, 1, list_usage, &listing});
    keep_chosen_fields(&listing);
    json_object_put(listing.projects);
    text_list_clear(&listing.users);
    filter_clear(&filter);
    text_list_clear(&listing.fields);
}

static void list_members(struct request *request, json_object *reply, bool by_user)
{
    struct filter filter;
    struct member *members;
    read_filter(request, &filter);
    size_t count = store_find_members(request->store, filter.viewer, &members);
    json_object *data = json_put_array(reply, "data"), *lists = json_object_new_object();
    for (size_t i = 0; i < count; i++) {
        const struct member *member = &members[i];
        if (!request_list_admits(&filter.clusters, member->cluster) ||
            !request_list_admits(&filter.accounts, member->account) ||
            (by_user && !request_list_admits(&filter.names, member->user)) ||
            (by_user && filter.viewer && strcmp(member->user, filter.viewer) != 0))
            continue;
        char key[PAIR_BYTES];
        pair_of(key, member->cluster, by_user ? member->user : member->account);
        json_object *list = json_object_object_get(lists, key);
        if (!list) {
            json_object *entry = json_add_object(data);
            put_string(entry, "cluster_id", member->cluster);
            put_string(entry, "resource_manager", MANAGER);
            put_string(entry, "name", by_user ? member->user : member->account);
            list = json_put_array(entry, by_user ? "projects" : "users");
            json_object_object_add(lists, key, json_object_get(list));
        }
        json_object_array_add(list,
                              json_object_new_string(by_user ? member->account : member->user));
    }
    json_object_put(lists);
    free(members);
    filter_clear(&filter);
}

/* CEEMS's load balancer and others learn from this who may see everything. */
static void list_admins(struct request *request, json_object *data)
{
    const char *admins = server_text(request->site->config, SERVER_ADMINS);
    for (const char *at = admins; at && *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
        json_object *entry = json_add_object(data);
        put_string(entry, "cluster_id", "all");
        json_put(entry, "name", json_object_new_string_len(at, (int)strcspn(at, ", ")));
    }
}

void ceems_users(struct request *request, json_object *reply)
{
    const char *role = request_text(request, "role");
    if (is_for_all(request) && role && strcmp(role, "admin") == 0)
        list_admins(request, json_put_array(reply, "data"));
    else
        list_members(request, reply, true);
}

void ceems_projects(struct request *request, json_object *reply)
{
    list_members(request, reply, false);
}

static void list_cluster(void *self, const struct subject *group, size_t span,
                         const struct sum *sum)
{
    (void)span;
    (void)sum;
    json_object *cluster = json_add_object(self);
    put_string(cluster, "id", group->cluster);
    put_string(cluster, "manager", MANAGER);
}

void ceems_clusters(struct request *request, json_object *reply)
{
    summary_read(request, &(struct summary){SUBJECT_JOBS, &(struct filter){0}, BY_CLUSTER,
                                            (int64_t[]){0, LAST_TIME_S}, 1, list_cluster,
                                            json_put_array(reply, "data")});
}
