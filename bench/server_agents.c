#include "server_agents.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>

#include "ledger/backoff.h"

#define TICK_NS (TICK_S * NS_PER_S)
#define HURRIED_AT_ONCE 512
#define STARTS_AT_ONCE 128 /* then the open ones get their turn */
#define SPARE_DESCRIPTORS 64
#define POLL_MS 2

struct agent {
    int64_t sent_tick, due_ns, made_ns, pause_ns, retry_after_ns;
    char *text; /* the next message, once it is made */
    uint64_t meter_uj, jobs_uj;
    bool is_sending;
};

struct agents {
    const struct server *server;
    struct fleet fleet;
    char url[96];
    CURLM *multi;
    int64_t tick; /* how far the simulation has come */
    uint64_t meter_uj, jobs_uj;
    struct agent items[];
};

struct plan {
    int64_t now_tick, last_tick; /* messages after the first wait for their time */
    double most_seconds;
    int most_at_once;
    bool is_spread;
    int64_t start_ns;
};

struct agents *agents_create(const struct server *server, const struct fleet *fleet)
{
    struct agents *agents = calloc(1, sizeof *agents + (size_t)fleet->nodes * sizeof(struct agent));
    if (!agents || !(agents->multi = curl_multi_init()))
        give_up("out of memory");
    agents->server = server;
    agents->fleet = *fleet;
    agents->tick = fleet->start_tick;
    snprintf(agents->url, sizeof agents->url, "%s" LEDGER_INGEST_PATH, server->url);
    for (int i = 0; i < fleet->nodes; i++)
        agents->items[i] = (struct agent){fleet->start_tick, .pause_ns = BACKOFF_FIRST_NS};
    return agents;
}

void agents_destroy(struct agents *agents)
{
    for (int i = 0; i < agents->fleet.nodes; i++)
        free(agents->items[i].text);
    curl_multi_cleanup(agents->multi);
    free(agents);
}

int64_t agents_tick(const struct agents *agents)
{
    return agents->tick;
}

static size_t take_header(char *bytes, size_t size, size_t count, void *self)
{
    static const char name[] = "Retry-After:";
    if (size * count > strlen(name) && strncasecmp(bytes, name, strlen(name)) == 0)
        ((struct agent *)self)->retry_after_ns = strtol(bytes + strlen(name), NULL, 10) * NS_PER_S;
    return size * count;
}

static void make_message(struct agents *agents, int node)
{
    static struct fleet_message made;
    struct agent *agent = &agents->items[node];
    if (agent->text)
        return;
    fleet_write(&agents->fleet, node, agent->sent_tick, &made);
    if (!(agent->text = schema_write_text(&ledger_message_schema, &made.message)))
        give_up("out of memory");
    agent->meter_uj = made.meter_uj;
    agent->jobs_uj = made.jobs_uj;
}

static void start_sending(struct agents *agents, int node)
{
    struct agent *agent = &agents->items[node];
    make_message(agents, node);
    agent->made_ns = agent->made_ns ? agent->made_ns : clock_monotonic_ns();
    CURL *handle = new_request(agents->url, agents->server->as_agent);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, agent->text);
    curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, 1L);
    curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, 1L);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, agent);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, agent);
    curl_multi_add_handle(agents->multi, handle);
    agent->retry_after_ns = 0;
    agent->is_sending = true;
}

/* Returns whether the plan has another message for it. */
static bool schedule(struct agents *agents, const struct plan *plan, int node)
{
    struct agent *agent = &agents->items[node];
    int64_t tick = fleet_next_tick(&agents->fleet, node, agent->sent_tick);
    int64_t ahead = tick > plan->now_tick ? tick - plan->now_tick - 1 : 0;
    int64_t phase_ns = plan->is_spread ? (int64_t)(mix((uint64_t)node, 3) % TICK_NS) : 0;
    agent->due_ns =
        tick > plan->last_tick ? INT64_MAX : plan->start_ns + ahead * TICK_NS + phase_ns;
    return tick <= plan->last_tick;
}

/* Returns whether the agent is done. */
static bool end_sending(struct agents *agents, const struct plan *plan, CURL *handle,
                        struct traffic *traffic)
{
    struct agent *agent;
    long status = 0;
    curl_easy_getinfo(handle, CURLINFO_PRIVATE, &agent);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    curl_multi_remove_handle(agents->multi, handle);
    curl_easy_cleanup(handle);
    int node = (int)(agent - agents->items);
    agent->is_sending = false;
    if (status != 200) {
        if (status && (status != 503 || !agent->retry_after_ns))
            give_up("a message got %ld, without Retry-After", status);
        ++*(status ? &traffic->refused : &traffic->failed);
        uint16_t chance = (uint16_t)mix((uint64_t)node, traffic->refused + traffic->failed);
        agent->due_ns =
            clock_monotonic_ns() +
            backoff_wait_ns(&agent->pause_ns, PUSH_TICKS * TICK_NS, agent->retry_after_ns, chance);
        return false;
    }
    traffic->taken++;
    traffic->bytes += (double)strlen(agent->text);
    timings_add(&traffic->answers, agent->made_ns);
    agents->meter_uj += agent->meter_uj;
    agents->jobs_uj += agent->jobs_uj;
    free(agent->text);
    *agent = (struct agent){fleet_next_tick(&agents->fleet, node, agent->sent_tick),
                            .pause_ns = BACKOFF_FIRST_NS};
    return !schedule(agents, plan, node);
}

static struct traffic run(struct agents *agents, struct plan plan)
{
    struct traffic traffic = {.cpu_us = -program_cpu_us(agents->server->pid)};
    int count = agents->fleet.nodes, left = 0, sending = 0, at = 0, unused;
    int *order = fleet_shuffle(&agents->fleet, (uint64_t)agents->tick);
    plan.start_ns = clock_monotonic_ns();
    for (int node = 0; node < count; node++)
        left += schedule(agents, &plan, node);
    for (int64_t now_ns = plan.start_ns; left; now_ns = clock_monotonic_ns()) {
        bool is_over = clock_seconds(now_ns - plan.start_ns) > plan.most_seconds;
        if (is_over && !sending)
            break;
        int starts = 0;
        for (int looks = 0;
             !is_over && looks < count && starts < STARTS_AT_ONCE && sending < plan.most_at_once;
             looks++, at = (at + 1) % count) {
            const struct agent *agent = &agents->items[order[at]];
            if (agent->is_sending || agent->due_ns > now_ns)
                continue;
            start_sending(agents, order[at]);
            starts++;
            sending++;
        }
        if (!starts)
            curl_multi_wait(agents->multi, &(struct curl_waitfd){.fd = -1}, 1, POLL_MS, NULL);
        curl_multi_perform(agents->multi, &unused);
        for (CURLMsg *done; (done = curl_multi_info_read(agents->multi, &unused)); sending--)
            left -= end_sending(agents, &plan, done->easy_handle, &traffic);
    }
    for (int node = 0; node < count; node++)
        traffic.late += agents->items[node].sent_tick + PUSH_TICKS <= plan.last_tick;
    agents->tick = plan.last_tick;
    traffic.wall_s = clock_seconds(clock_monotonic_ns() - plan.start_ns);
    traffic.cpu_us += program_cpu_us(agents->server->pid);
    free(order);
    return traffic;
}

static int most_connections(void)
{
    struct rlimit limit = {1024, 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max < 2 * FLEET_MOST_NODES ? limit.rlim_max : 2 * FLEET_MOST_NODES;
    setrlimit(RLIMIT_NOFILE, &limit);
    return (int)limit.rlim_cur - SPARE_DESCRIPTORS;
}

struct traffic agents_hurry(struct agents *agents, int pushes)
{
    int64_t last_tick = agents->tick + pushes * PUSH_TICKS;
    return run(agents, (struct plan){last_tick, last_tick, 600, HURRIED_AT_ONCE});
}

struct traffic agents_pace(struct agents *agents, double seconds)
{
    return run(agents, (struct plan){agents->tick, agents->tick + (int64_t)seconds / TICK_S,
                                     seconds + TICK_S, most_connections(), true});
}

struct traffic agents_return(struct agents *agents, double most_seconds)
{
    int64_t last_tick = agents->tick + HOUR_TICKS;
    /* So that their making does not slow the first rush. */
    for (int node = 0; node < agents->fleet.nodes; node++)
        make_message(agents, node);
    return run(agents, (struct plan){last_tick, last_tick, most_seconds, most_connections(), true});
}

void agents_audit(const struct agents *agents)
{
    json_object *audit = server_get(agents->server, "audit?cluster=%s", agents->fleet.cluster);
    json_object *nodes = json_at(audit, "nodes");
    uint64_t meter_uj = (uint64_t)json_object_get_int64(json_at(audit, "clusters.0.meter_uj"));
    uint64_t jobs_uj = (uint64_t)json_object_get_int64(json_at(audit, "clusters.0.charged_uj"));
    if (meter_uj != agents->meter_uj || jobs_uj != agents->jobs_uj || !meter_uj)
        give_up("the audit has %" PRIu64 " uJ, and %" PRIu64 " in jobs; the server took %" PRIu64
                " and %" PRIu64,
                meter_uj, jobs_uj, agents->meter_uj, agents->jobs_uj);
    for (size_t i = 0; i < json_object_array_length(nodes); i++) {
        json_object *node = json_object_array_get_idx(nodes, i);
        if (!json_object_get_boolean(json_at(node, "balanced")))
            give_up("the audit does not balance: %s", json_object_get_string(node));
    }
    json_object_put(audit);
}
