/* A job's advice, and the rankings of waste. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/advice.h"
#include "server/advice.h"
#include "server/api/routes.h"
#include "server/api/shapes.h"
#include "server/api/summary.h"
#include "server/options.h"
#include "server/store/waste/evidence.h"
#include "server/store/waste/waste.h"

#define USUAL_SPAN_S (INT64_C(90) * DAY_S)
#define USUAL_ROWS 1000
#define MOST_ROWS 5000
#define USUAL_WORST 10
#define MOST_WORST 100
#define ALL_KINDS ((1U << ADVICE_KINDS) - 1)

/* The subjects' groups, and one more. */
static const char *const group_names[] = {SUBJECT_GROUP_NAMES, "kind"};
#define BY_KIND (1U << SUBJECT_GROUPS)

static struct footprint footprint_of_impact(const struct impact *impact, double factor)
{
    return (struct footprint){factor * impact->facility_j, factor * impact_co2e_g(impact, 0),
                              factor * impact->cost};
}

void shape_job_advice(struct request *request, json_object *object, const struct job *job)
{
    struct advice_limits limits = site_advice_limits(request->site);
    struct advice_list list;
    store_advise(request->store, job, &limits, &list);
    struct impact impact = list.count ? job_impact(request, job) : (struct impact){0};
    struct advice_pricing pricing = {figures_joules(&job->figures, PART_COUNT),
                                     footprint_of_impact(&impact, 1),
                                     server_text(request->site->config, SERVER_CURRENCY)};
    advice_put_json(object, &list, &pricing);
}

struct stake {
    int64_t jobs;
    bool measured, modelled;
    double energy_j;
    struct footprint footprint;
};

static void stake_add(struct stake *sum, const struct stake *term)
{
    sum->jobs += term->jobs;
    sum->measured |= term->measured;
    sum->modelled |= term->modelled;
    sum->energy_j += term->energy_j;
    sum->footprint.facility_j += term->footprint.facility_j;
    sum->footprint.co2e_g += term->footprint.co2e_g;
    sum->footprint.cost += term->footprint.cost;
}

static void put_stake(json_object *object, const struct stake *stake)
{
    double known = stake->measured ? 1 : NAN;
    json_put_number(object, "energy_j", known * stake->energy_j);
    json_put_bool(object, "modelled", stake->modelled);
    json_put_number(object, "facility_energy_j", known * stake->footprint.facility_j);
    json_put_number(object, "co2e_g", known * stake->footprint.co2e_g);
    json_put_number(object, "cost", known * stake->footprint.cost);
}

/* Of one group: a stake for each kind, and then theirs together, in which a job counts once. */
struct tally {
    struct rates *rates;
    struct stake stakes[ADVICE_KINDS + 1];
};

static void add_energy(void *self, enum advice_kind kind, bool modelled,
                       const struct profile *profile)
{
    struct tally *tally = self;
    struct impact impact = {0};
    rates_apply(tally->rates, profile, &impact);
    struct stake stake = {0, true, modelled, impact.energy_j, footprint_of_impact(&impact, 1)};
    stake_add(&tally->stakes[kind], &stake);
    stake_add(&tally->stakes[ADVICE_KINDS], &stake);
}

static void add_jobs(void *self, unsigned kinds, unsigned measured, int64_t count)
{
    struct tally *tally = self;
    for (; kinds; kinds &= kinds - 1) {
        int kind = __builtin_ctz(kinds);
        stake_add(&tally->stakes[kind], &(struct stake){count, measured >> kind & 1});
    }
    stake_add(&tally->stakes[ADVICE_KINDS], &(struct stake){count, measured != 0});
}

struct row {
    const struct subject *group;
    int kind;
    struct stake stake;
};

struct ranking {
    unsigned grouping;
    struct subject *subjects;
    struct row *rows;
    size_t count;
    struct stake total;
};

static void add_rows(struct request *request, struct ranking *ranking, const struct subject *group,
                     const struct tally *tally)
{
    bool by_kind = ranking->grouping & BY_KIND;
    stake_add(&ranking->total, &tally->stakes[ADVICE_KINDS]);
    for (int kind = by_kind ? 0 : ADVICE_KINDS; kind < ADVICE_KINDS + !by_kind; kind++) {
        if (!tally->stakes[kind].jobs && !tally->stakes[kind].measured)
            continue;
        struct row *row = ARRAY_ADD(ranking->rows, ranking->count);
        if (row)
            *row = (struct row){group, kind, tally->stakes[kind]};
        else
            request_no_memory(request);
    }
}

static int by_energy(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    if (a->stake.energy_j != b->stake.energy_j)
        return a->stake.energy_j > b->stake.energy_j ? -1 : 1;
    return a->group != b->group ? (a->group < b->group ? -1 : 1) : a->kind - b->kind;
}

static void rank(struct request *request, const struct waste_query *query, struct ranking *ranking)
{
    size_t count =
        store_find_subjects(request->store, SUBJECT_JOBS, query->filter, &ranking->subjects);
    struct subject *subjects = ranking->subjects;
    struct tally tally = {request->rates};
    summary_group(subjects, count, ranking->grouping);
    for (size_t i = 0; i < count; i++) {
        store_read_waste(request->store, subjects[i].key, query,
                         &(struct waste_visitor){add_energy, add_jobs, &tally});
        if (i + 1 < count && summary_same_group(&subjects[i], &subjects[i + 1]))
            continue;
        add_rows(request, ranking, &subjects[i], &tally);
        tally = (struct tally){request->rates};
    }
    if (ranking->count)
        qsort(ranking->rows, ranking->count, sizeof *ranking->rows, by_energy);
    /* No waste is a stake of 0, and not an unknown one. */
    ranking->total.measured |= !ranking->total.jobs;
}

static void put_row(json_object *object, const struct row *row, unsigned grouping)
{
    summary_put_group(object, row->group, grouping);
    if (grouping & BY_KIND) {
        json_put_text(object, "kind", advice_kind_names[row->kind]);
        json_put_text(object, "title", advice_titles[row->kind]);
    }
    shape_count(object, "jobs", row->stake.jobs);
    put_stake(object, &row->stake);
}

struct listing {
    struct request *request;
    json_object *worst;
    const struct wasteful_job *wasteful;
};

static void put_job(void *self, const struct job *job)
{
    const struct listing *listing = self;
    const struct wasteful_job *wasteful = listing->wasteful;
    struct impact impact = job_impact(listing->request, job);
    double share = figure_clamp(wasteful->energy_j / impact.energy_j, 0, 1);
    json_object *object = json_add_object(listing->worst);
    json_put_text(object, "id", job_public_id(job));
    shape_count(object, "attempt", job->key);
    json_put_text(object, "cluster", job->facts.cluster);
    json_put_text(object, "user", job->facts.user);
    json_put_text(object, "account", job->facts.account);
    json_put_text(object, "partition", job->facts.partition);
    json_put_text(object, "name", job->facts.name);
    json_put_text(object, "state", job_state(job));
    shape_time(object, "end", job->facts.end_ms);
    json_object *kinds = json_put_array(object, "kinds");
    for (unsigned left = wasteful->kinds; left; left &= left - 1)
        json_object_array_add(kinds,
                              json_object_new_string(advice_kind_names[__builtin_ctz(left)]));
    json_put_number(object, "share", share);
    put_stake(object, &(struct stake){1, true, wasteful->modelled, wasteful->energy_j,
                                      footprint_of_impact(&impact, share)});
}

/* Each is looked up as any job is, since it may have changed hands since it was ranked. */
static void put_worst(struct request *request, const struct waste_query *query, size_t most,
                      json_object *worst)
{
    struct wasteful_job jobs[MOST_WORST];
    size_t count = store_find_wasteful_jobs(request->store, query, jobs, most);
    for (size_t i = 0; i < count; i++) {
        char next[JOB_CURSOR_BYTES] = "";
        struct job_search search = {*query->filter, .from_ms = STORE_UNKNOWN,
                                    .to_ms = STORE_UNKNOWN, .key = jobs[i].key, .limit = 1};
        store_find_jobs(request->store, &search, put_job,
                        &(struct listing){request, worst, &jobs[i]}, next);
    }
}

/* A bit for each of the names that the parameter lists. */
static unsigned read_set(struct request *request, const char *parameter, const char *const *names,
                         size_t count, unsigned usual)
{
    struct text_list given = {0};
    char known[256] = "";
    unsigned set = 0;
    for (size_t k = 0; k < count; k++)
        stpcpy(stpcpy(strchr(known, '\0'), k ? ", " : ""), names[k]);
    request_list(request, parameter, false, &given);
    for (size_t i = 0; i < given.count; i++) {
        size_t k = 0;
        while (k < count && strcmp(names[k], given.items[i]) != 0)
            k++;
        if (k == count)
            request_refuse(request, 400, "no %s \"%.60s\"; there are %s", parameter, given.items[i],
                           known);
        set |= 1U << k;
    }
    text_list_clear(&given);
    return set ? set : usual;
}

void handle_waste(struct request *request, json_object *reply)
{
    int64_t edges_s[2];
    struct filter filter;
    size_t first, worst = (size_t)request_number(request, "worst", USUAL_WORST, 0, MOST_WORST);
    struct ranking ranking = {
        read_set(request, "group", group_names, ARRAY_LENGTH(group_names), BY_KIND)};
    request_filter(request, &filter);
    summary_period(request, USUAL_SPAN_S, edges_s);
    struct waste_query query = {
        &filter, read_set(request, "kind", advice_kind_names, ADVICE_KINDS, ALL_KINDS), edges_s[0],
        edges_s[1]};
    if (request_rates(request, false)) {
        struct advice_limits limits = site_advice_limits(request->site);
        rank(request, &query, &ranking);
        shape_time(reply, "from", query.from_s * 1000);
        shape_time(reply, "to", query.to_s * 1000);
        json_put_text(reply, "currency", server_text(request->site->config, SERVER_CURRENCY));
        json_put_text(reply, "provider", request->rates->providers[0]->name);
        json_put_text(reply, "provider_title", request->rates->providers[0]->title);
        json_put_bool(reply, "pending", store_waste_is_pending(request->store, &limits));
        put_row(json_put_object(reply, "total"),
                &(struct row){&(struct subject){0}, 0, ranking.total}, 0);
        json_object *rows = json_put_array(reply, "rows");
        size_t end = request_page(request, ranking.count, USUAL_ROWS, MOST_ROWS, &first, reply);
        for (size_t i = first; i < end; i++)
            put_row(json_add_object(rows), &ranking.rows[i], ranking.grouping);
        put_worst(request, &query, first ? 0 : worst, json_put_array(reply, "worst"));
    }
    free(ranking.rows);
    free(ranking.subjects);
    filter_clear(&filter);
}
