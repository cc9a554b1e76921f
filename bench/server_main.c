/*
 * server-load BUILD_DIR [PART...] [nodes=N] [jobs=N] [seconds=N], in an empty folder. The parts are
 * history, summary, pace, rate, outage and growth; without any, all run. Exits 1 if a target is
 * missed, and 2 if a figure of the server's is wrong. docs/performance.md has the method.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "server/store/store.h"
#include "server_agents.h"
#include "server_parts.h"

#define DATA "data"
#define MOST_MIB 256
#define RATE_PUSHES 2
#define AT_ONCE_S 1
#define GROWTH_NODES 20
#define SIZES 3 /* a hundredth of the nodes, a tenth, and all */

enum part {
    PART_HISTORY = 1,
    PART_SUMMARY = 2,
    PART_PACE = 4,
    PART_RATE = 8,
    PART_OUTAGE = 16,
    PART_GROWTH = 32
};

static const char *const part_names[] = {"history", "summary", "pace", "rate", "outage", "growth"};

struct size {
    int nodes;
    double setbacks; /* messages refused or not answered, and nodes left behind */
    double messages_per_s, cores, mib, write_mb_per_s, stored_ms[2], asked_ms[ASK_COUNT + 1][2];
};

struct load {
    struct bench bench;
    unsigned parts;
    uint64_t nodes, jobs, seconds;
    int64_t midnight_s;
    struct size sizes[SIZES];
    struct growth growth;
    double job_bytes;
};

static void read_argument(struct load *load, const char *word)
{
    const char *const keys[] = {"nodes=", "jobs=", "seconds="};
    uint64_t *const values[] = {&load->nodes, &load->jobs, &load->seconds};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        if (text_after(word, keys[i]) && text_to_u64(text_after(word, keys[i]), values[i]))
            return;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(part_names); i++) {
        if (strcmp(word, part_names[i]) == 0) {
            load->parts |= 1U << i;
            return;
        }
    }
    give_up("\"%s\" is not a part, nor nodes=N, jobs=N or seconds=N", word);
}

static void remove_folder(const char *folder)
{
    run_program((const char *[]){"rm", "-rf", folder, NULL});
}

/* As at a site that has run for a year, the server has no old jobs left to give advice on. */
static void let_advice_finish(const struct load *load)
{
    struct server server;
    server_start(&server, &load->bench, DATA);
    for (bool is_pending = true; is_pending; usleep(100000)) {
        json_object *waste = server_get(&server, "waste");
        is_pending = json_object_get_boolean(json_at(waste, "pending"));
        json_object_put(waste);
    }
    server_stop(&server);
}

static struct history make_history(const struct load *load, uint64_t jobs)
{
    struct history history = {load->midnight_s, HISTORY_DAYS, (int)((jobs - 1) / HISTORY_DAYS + 1)};
    remove_folder(DATA);
    history_store(DATA, &history, 1);
    let_advice_finish(load);
    history_copy(DATA, &history);
    return history;
}

static struct summary_times time_summary(struct load *load, const struct history *history)
{
    struct server server;
    server_start(&server, &load->bench, DATA);
    struct summary_times times = summary_by_server(history, &server);
    json_object *status = server_get(&server, "status");
    load->job_bytes = json_object_get_double(json_at(status, "database_bytes")) / history->days /
                      history->jobs_a_day;
    json_object_put(status);
    server_stop(&server);
    return times;
}

/* Leaves the larger database for the load. */
static void measure_summary(struct load *load)
{
    struct history history = make_history(load, load->jobs / 10);
    struct summary_times fewer = time_summary(load, &history);
    history = make_history(load, load->jobs);
    struct summary_times ours = time_summary(load, &history), scan = summary_by_scan(&history);
    judge(&load->bench, "Project's 90 days by user, CPU / index scan", ours.by_user_ms,
          scan.by_user_ms, "ms", 0.1);
    judge(&load->bench, "  its total alone / the scan for that", ours.total_ms, scan.total_ms, "ms",
          0.1);
    judge(&load->bench, "  by user / among a tenth of the jobs", ours.by_user_ms, fewer.by_user_ms,
          "ms", 2);
}

static double peak_mib(const struct server *server)
{
    return server_figure(server, "status", "VmHWM:") / 1024;
}

static void take_percentiles(struct timings *timings, double ms[2])
{
    ms[0] = timings_percentile(timings, 50);
    ms[1] = timings_percentile(timings, 99);
}

static void measure_pace(const struct server *server, const struct fleet *fleet,
                         struct agents *agents, double seconds, struct size *size)
{
    struct people people;
    double written = -server_figure(server, "io", "write_bytes:");
    people_start(&people, server, fleet);
    struct traffic traffic = agents_pace(agents, seconds);
    people_stop(&people);
    written += server_figure(server, "io", "write_bytes:");
    *size = (struct size){fleet->nodes,
                          (double)(traffic.late + traffic.refused + traffic.failed),
                          (double)traffic.taken / seconds,
                          traffic.cpu_us / 1e6 / seconds,
                          peak_mib(server),
                          written / 1e6 / seconds};
    take_percentiles(&traffic.answers, size->stored_ms);
    for (int i = 0; i <= ASK_COUNT; i++)
        take_percentiles(i < ASK_COUNT ? &people.each[i] : &people.all, size->asked_ms[i]);
    people_clear(&people);
    free(traffic.answers.ms);
}

static void judge_pace(struct load *load, const struct server *server, const struct fleet *fleet,
                       struct agents *agents)
{
    struct bench *bench = &load->bench;
    struct size *size = &load->sizes[SIZES - 1];
    struct witness witness;
    char work[64];
    witness_start(&witness, bench, server);
    measure_pace(server, fleet, agents, (double)load->seconds, size);
    witness_wait(&witness);
    snprintf(work, sizeof work, "%d nodes and dashboards, CPU / one core", fleet->nodes);
    judge(bench, work, size->cores, 1, "", 1);
    judge(bench, "  refused, unanswered or behind / nodes", size->setbacks, fleet->nodes, "", 0);
    judge(bench, "  peak memory / 256 MiB", size->mib, MOST_MIB, "MiB", 1);
    judge(bench, "  a job's first figures / push period", witness.first_s, PUSH_TICKS * TICK_S, "s",
          1);
    judge(bench, "  its final ones / 1 s", witness.final_s, AT_ONCE_S, "s", 1);
    judge(bench, "  those of a job of 0.3 s / 1 s", witness.short_s, AT_ONCE_S, "s", 1);
}

static void judge_rate(struct load *load, const struct fleet *fleet, struct agents *agents)
{
    struct fleet same = *fleet;
    same.start_tick = agents_tick(agents) - PUSH_TICKS;
    struct traffic traffic = agents_hurry(agents, RATE_PUSHES);
    struct bare_cost all = bare_upserts(&same, RATE_PUSHES, true);
    struct bare_cost totals = bare_upserts(&same, RATE_PUSHES, false);
    double us = traffic.cpu_us / (double)traffic.taken;
    char work[64];
    snprintf(work, sizeof work, "Message of %.1f kB, CPU / its %.0f bare upserts",
             traffic.bytes / (double)traffic.taken / 1000, all.rows);
    judge(&load->bench, work, us, all.us, "us", 2);
    snprintf(work, sizeof work, "  the same / the %.0f that are not curves", totals.rows);
    judge(&load->bench, work, us, totals.us, "us", NAN);
    free(traffic.answers.ms);
}

static void judge_outage(struct load *load, const struct server *server, const struct fleet *fleet,
                         struct agents *agents)
{
    struct people people;
    people_start(&people, server, fleet);
    struct traffic traffic = agents_return(agents, (double)load->seconds / 2);
    people_stop(&people);
    double per_s = (double)traffic.taken / traffic.wall_s;
    double new_per_s = (double)fleet->nodes / (PUSH_TICKS * TICK_S);
    judge(&load->bench, "After an hour's outage, new messages / taken", new_per_s, per_s, "/s", 1);
    if (per_s > new_per_s)
        judge(&load->bench, "  catching up / that hour", 60 * new_per_s / (per_s - new_per_s), 60,
              "min", NAN);
    judge(&load->bench, "  peak memory / 256 MiB", peak_mib(server), MOST_MIB, "MiB", 1);
    judge(&load->bench, "  dashboards, median / 99th percentile",
          timings_percentile(&people.all, 50), timings_percentile(&people.all, 99), "ms", NAN);
    judge(&load->bench, "  told to wait / taken", (double)traffic.refused / 1000,
          (double)traffic.taken / 1000, "k", NAN);
    judge(&load->bench, "  not answered / taken", (double)traffic.failed / 1000,
          (double)traffic.taken / 1000, "k", NAN);
    judge(&load->bench, "  nodes still behind / all", (double)traffic.late, fleet->nodes, "", NAN);
    people_clear(&people);
    free(traffic.answers.ms);
}

/* Each size has a new server, and is a cluster of its own in the same database. */
static void run_fleet(struct load *load, size_t index, int nodes)
{
    struct server server;
    bool is_full = index == SIZES - 1;
    struct fleet fleet = {nodes, time(NULL) / TICK_S - PUSH_TICKS};
    snprintf(fleet.cluster, sizeof fleet.cluster, is_full ? FLEET_CLUSTER : "small%zu", index);
    server_start(&server, &load->bench, DATA);
    struct agents *agents = agents_create(&server, &fleet);
    free(agents_hurry(agents, 1).answers.ms);
    if (!is_full)
        measure_pace(&server, &fleet, agents, (double)load->seconds / 3, &load->sizes[index]);
    if (is_full && load->parts & PART_PACE)
        judge_pace(load, &server, &fleet, agents);
    if (is_full && load->parts & PART_RATE)
        judge_rate(load, &fleet, agents);
    if (is_full && load->parts & PART_OUTAGE)
        judge_outage(load, &server, &fleet, agents);
    agents_audit(agents);
    agents_destroy(agents);
    server_stop(&server);
}

static void print_row(const struct load *load, const char *title, size_t offset, bool is_pair)
{
    printf("| %s |", title);
    for (size_t i = 0; i < SIZES; i++) {
        const double *values = (const void *)((const char *)&load->sizes[i] + offset);
        printf(values[0] < 10 ? " %.2g" : " %.0f", values[0]);
        if (is_pair)
            printf(values[1] < 10 ? " / %.2g" : " / %.0f", values[1]);
        printf(" |");
    }
    putchar('\n');
}

#define ROW(title, member, is_pair) print_row(load, title, offsetof(struct size, member), is_pair)

static void print_sizes(const struct load *load)
{
    printf("\n| Nodes | %d | %d | %d |\n|---|---|---|---|\n", load->sizes[0].nodes,
           load->sizes[1].nodes, load->sizes[2].nodes);
    ROW("Messages a second", messages_per_s, false);
    ROW("Refused, unanswered or behind", setbacks, false);
    ROW("Cores, with the dashboards", cores, false);
    ROW("Peak memory, MiB", mib, false);
    ROW("Written to disk, MB/s", write_mb_per_s, false);
    ROW("A message is stored, ms (median / 99th percentile)", stored_ms, true);
    ROW("All questions, ms", asked_ms[ASK_COUNT], true);
    for (size_t i = 0; i < ASK_COUNT; i++)
        print_row(load, question_names[i], offsetof(struct size, asked_ms) + i * 2 * sizeof(double),
                  true);
}

static void print_growth(const struct load *load)
{
    const struct growth *growth = &load->growth;
    printf("\n| For each node and day | At first | Later |\n|---|---|---|\n"
           "| Curves, kB; later thinned | %.0f | %.0f |\n"
           "| Quarter hours, kB; later folded | %.0f | %.0f |\n"
           "| Jobs and sums, kB | %.0f | %.0f |\n"
           "| CPU to pack, fold and thin, ms | %.0f | |\n",
           growth->curves_kb, growth->thinned_kb, growth->unfolded_kb, growth->folded_kb,
           growth->rest_kb, growth->rest_kb, growth->upkeep_us / 1000);
    if (load->job_bytes > 0)
        printf("\nA job that only Slurm tells of takes %.0f bytes, with its part of the sums.\n",
               load->job_bytes);
}

int main(int argc, char **argv)
{
    static struct load load = {.nodes = 10000, .jobs = 10000000, .seconds = 60};
    if (argc < 2)
        give_up("usage: server-load BUILD_DIR [PART...] [nodes=N] [jobs=N] [seconds=N]");
    snprintf(load.bench.jobwatt, sizeof load.bench.jobwatt, "%s/bin/jobwatt", argv[1]);
    for (int i = 2; i < argc; i++)
        read_argument(&load, argv[i]);
    load.parts = load.parts ? load.parts : ~0U;
    if (!load.nodes || load.nodes > FLEET_MOST_NODES || !load.seconds ||
        (load.parts & PART_SUMMARY && (load.jobs < 2500000 || load.jobs > 100000000)))
        give_up("nodes must be 1 to %d, jobs 2.5 to 100 million, and seconds at least 1",
                FLEET_MOST_NODES);
    load.midnight_s = floor_to(time(NULL), DAY_S);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* as in the server */
    curl_global_init(CURL_GLOBAL_DEFAULT);
    if (load.parts & PART_HISTORY)
        history_check(&(struct history){load.midnight_s, 3, 1000});
    if (load.parts & PART_GROWTH) {
        int nodes = load.nodes < GROWTH_NODES ? (int)load.nodes : GROWTH_NODES;
        load.growth = measure_growth(
            &(struct fleet){nodes, (load.midnight_s - DAY_S) / TICK_S, FLEET_CLUSTER});
        judge(&load.bench, "Stored job curves, a sample / 2 B", load.growth.job_sample_bytes, 2,
              "B", 1);
    }
    if (load.parts & PART_SUMMARY)
        measure_summary(&load);
    for (size_t i = 0, divisor = 100; i < SIZES; i++, divisor /= 10) {
        if (load.parts & (i < SIZES - 1 ? PART_PACE : PART_PACE | PART_RATE | PART_OUTAGE))
            run_fleet(&load, i, (int)((load.nodes - 1) / divisor + 1));
    }
    if (load.parts & PART_PACE)
        print_sizes(&load);
    if (load.parts & PART_GROWTH)
        print_growth(&load);
    return load.bench.misses ? EXIT_FAILURE : EXIT_SUCCESS;
}
