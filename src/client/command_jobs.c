#include <ctype.h>
#include <string.h>

#include "analysis/figure.h"
#include "base/array.h"
#include "client/link.h"
#include "client/sheet.h"
#include "format/json_value.h"

#define USUAL "name,account,state,elapsed,energy,co2e,cost,cpuutil,gpuutil,gpumempeak"
#define EVERYTHING                                                                             \
    "id,cluster,user,account,partition,name,state,exitcode,start,end,elapsed,nodes,cpus,gpus," \
    "energy,cpuenergy,dramenergy,gpuenergy,otherenergy,basis,coverage,facility,co2e,provider," \
    "cost,"                                                                                    \
    "currency,cpuutil,memutil,gpuutil,mempeak,gpumempeak,source"

static void add_states(struct query *query, const char *states)
{
    static const char *const codes[][2] = {
        {"BF", "BOOT_FAIL"}, {"CA", "CANCELLED"}, {"CD", "COMPLETED"},      {"DL", "DEADLINE"},
        {"F", "FAILED"},     {"NF", "NODE_FAIL"}, {"OOM", "OUT_OF_MEMORY"}, {"PD", "PENDING"},
        {"PR", "PREEMPTED"}, {"R", "RUNNING"},    {"RQ", "REQUEUED"},       {"RS", "RESIZING"},
        {"S", "SUSPENDED"},  {"TO", "TIMEOUT"}};
    for (const char *at = states; at && *(at += strspn(at, ",\n")); at += strcspn(at, ",\n")) {
        char word[40];
        const char *state = word;
        snprintf(word, sizeof word, "%.*s", (int)strcspn(at, ",\n"), at);
        for (char *letter = word; *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
        for (size_t i = 0; i < ARRAY_LENGTH(codes); i++)
            state = strcmp(word, codes[i][0]) == 0 ? codes[i][1] : state;
        query_add(query, "state", state);
    }
}

struct listing {
    const struct client *client;
    struct sheet sheet;
    size_t count, uploads, doubtful, unknown;
    struct sheet_total total;
    json_object *last;
};

static void add_up(struct listing *listing, json_object *job)
{
    if (value_is_true(job, "self_reported")) {
        listing->uploads++;
        return;
    }
    listing->doubtful += value_count(job, "warnings") > 0;
    listing->unknown +=
        isnan(value_number(job, "energy_j.total")) && value_number(job, "runtime_s") > 0;
    figure_add(&listing->total.energy_j, value_number(job, "energy_j.total"));
    figure_add(&listing->total.facility_j, value_number(job, "facility_energy_j"));
    figure_add(&listing->total.co2e_g, value_number(job, "co2e_g"));
    figure_add(&listing->total.cost, value_number(job, "cost"));
    listing->total.is_modelled |= strcmp(value_text(job, "total_basis"), "modelled") == 0;
}

/* JSON and CSV are printed as they come, so that years of jobs need no memory. */
static int take_page(void *self, json_object *page)
{
    struct listing *listing = self;
    for (size_t i = 0; i < value_count(page, "jobs"); i++) {
        json_object *job = value_item(page, "jobs", i);
        if (listing->client->format == FORMAT_JSON)
            printf("%s\n%s", listing->count ? "," : "[",
                   json_object_to_json_string_ext(job, JSON_C_TO_STRING_NOSLASHESCAPE));
        else
            sheet_add(&listing->sheet, job);
        listing->count++;
        add_up(listing, job);
        json_object_put(listing->last);
        listing->last = json_object_get(job);
    }
    return 0;
}

static void print_total(const struct listing *listing)
{
    char what[64];
    size_t count = listing->count - listing->uploads;
    snprintf(what, sizeof what, "%zu %s", count,
             count == 1 ? "job, over its whole run" : "jobs, over their whole runs");
    putchar('\n');
    if (count)
        sheet_print_total(what, &listing->total, value_text(listing->last, "currency"));
    if (listing->uploads)
        print_clean("Self-reported, and in no total: %zu.", listing->uploads);
    if (listing->unknown)
        print_clean("With no known energy: %zu.", listing->unknown);
    if (listing->doubtful)
        print_clean("With warnings, which jobwatt job ID shows: %zu.", listing->doubtful);
    sheet_print_notes(&listing->sheet, listing->last);
}

int command_jobs(struct client *client, char **operands)
{
    (void)operands;
    struct query query = {"/jobs"};
    struct listing listing = {client, .total = {NAN, NAN, NAN, NAN}};
    const char *sort = client_text(client, OPT_SORT);
    bool any_time = client_is_on(client, OPT_ALL) || client_text(client, OPT_JOBS);
    bool anybody = query_add_filters(&query, client);
    bool is_long = client_is_on(client, OPT_LONG) || client->format == FORMAT_CSV;
    query_add(&query, "mine", anybody ? NULL : "true");
    query_add(&query, "hosts", client->format == FORMAT_JSON ? "true" : NULL);
    query_add(&query, "sort", sort + (sort[0] == '-'));
    query_add(&query, "order", sort[0] == '-' ? "desc" : "asc");
    query_add(&query, "limit", "500");
    query_add_option(&query, "name", client, OPT_NAME);
    add_states(&query, client->config->settings[OPT_STATES].text);
    int rc = sheet_start(&listing.sheet, client, FOR_JOBS,
                         is_long   ? EVERYTHING
                         : anybody ? "id,user," USUAL
                                   : "id," USUAL);
    if (rc != 0 || (rc = query_add_period(&query, client, any_time ? NULL : "today")) < 0)
        return rc < 0 ? rc : 0;
    rc = link_each_page(client, &query, take_page, &listing);
    if (rc == 0 && client->format == FORMAT_JSON)
        puts(listing.count ? "\n]" : "[]");
    else if (rc == 0)
        sheet_print(&listing.sheet);
    if (rc == 0 && client->format == FORMAT_TEXT && listing.sheet.has_header) {
        if (listing.count)
            print_total(&listing);
        else
            puts(any_time && anybody ? "No jobs."
                                     : "No jobs. --from, --users and --all look further.");
    }
    text_list_clear(&listing.sheet.cells);
    json_object_put(listing.last);
    return rc;
}
