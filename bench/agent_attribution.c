/*
 * agent-attribution FOLDER: on a simulated shared node whose true shares are known, how far each
 * job's CPU, DRAM and other energy is off, by jobwatt's rule, by CEEMS's and by CPU time alone.
 */
#include "../tests/rig/shared_node.h"

#define PERIOD_NS (5 * NS_PER_S)
#define TICKS 2880
#define MAX_JOBS TICKS

enum method {
    JOBWATT,
    CEEMS,
    CPU_TIME,
    METHODS
};

struct score {
    double estimates_j[SIM_CPUS][METHODS];
    double errors[METHODS][MAX_JOBS];
    size_t count;
};

/* CEEMS's recording rule for a BMC that includes the GPUs, with RAPL's package and DRAM present. */
static void estimate(struct score *score, const struct sim *sim, const uint64_t *before_uj)
{
    double parts_j[SIM_METERS], busy = sim->system_load, jobs = 0;
    for (int i = 0; i < SIM_METERS; i++)
        parts_j[i] = (double)(sim->energy_uj[i] - before_uj[i]) / 1e6;
    double cpu_j = parts_j[SIM_SOCKET] + parts_j[SIM_SOCKET + 1], dram_j = parts_j[SIM_DRAM];
    double host_j = cpu_j + dram_j + SIM_OTHER_W * clock_seconds(PERIOD_NS);
    for (const struct sim_job *job = sim->jobs; job < sim->jobs + SIM_CPUS; job++) {
        busy += job->id ? job->load * job->cpus : 0;
        jobs += job->id != 0;
    }
    for (int i = 0; i < SIM_CPUS; i++) {
        const struct sim_job *job = &sim->jobs[i];
        if (!job->id)
            continue;
        double by_time = job->load * job->cpus / busy, by_memory = job->memory_gb / sim->used_gb;
        score->estimates_j[i][CEEMS] +=
            0.9 * host_j * (cpu_j * by_time + dram_j * by_memory) / (cpu_j + dram_j) +
            0.1 * host_j / jobs;
        score->estimates_j[i][CPU_TIME] += host_j * by_time;
    }
}

static void end_job(struct score *score, struct sim *sim, int place)
{
    struct sim_job *job = &sim->jobs[place];
    double *estimates_j = score->estimates_j[place];
    estimates_j[JOBWATT] = sim_host_j(sim_booked(sim, job->id));
    for (int method = 0; method < METHODS; method++) {
        score->errors[method][score->count] =
            100 * fabs(estimates_j[method] / job->true_host_j - 1);
        estimates_j[method] = 0;
    }
    score->count++;
    sim_end(sim, job);
}

static int compare(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

/* Jobs last a quarter of an hour on average. False if jobwatt's median is not the least. */
static bool simulate(const char *folder, const char *title, double arrivals, unsigned quiet_ticks)
{
    static struct score score;
    static struct sim sim;
    uint64_t seed = UINT64_C(0x9E3779B97F4A7C15), before_uj[SIM_METERS];
    memset(&score, 0, sizeof score);
    sim_create(&sim, folder, PERIOD_NS);
    sim.has_node_meter = true;
    sim.system_load = 0.1;
    sim_start_agent(&sim, NULL);
    for (unsigned tick = 0; tick < TICKS; tick++) {
        for (int i = 0; i < SIM_CPUS; i++) {
            if (sim.jobs[i].id && sim_random(&seed) < 1.0 / 180)
                end_job(&score, &sim, i);
        }
        struct sim_job job = sim_random_job(&sim, &seed, tick + 1);
        if (job.id && tick >= quiet_ticks && (!tick || sim_random(&seed) < arrivals))
            sim_begin(&sim, job);
        /* The reading that a Prolog or an Epilog causes. */
        if (sim.books->notices || !tick) {
            sim_advance(&sim, 1);
            sim_tick(&sim);
        }
        memcpy(before_uj, sim.energy_uj, sizeof before_uj);
        sim_advance(&sim, PERIOD_NS);
        sim_tick(&sim);
        estimate(&score, &sim, before_uj);
    }
    sim_destroy(&sim);
    printf("  %-30s %4zu", title, score.count);
    for (int method = 0; method < METHODS; method++) {
        qsort(score.errors[method], score.count, sizeof(double), compare);
        printf(" %6.1f %6.1f", score.errors[method][score.count / 2],
               score.errors[method][score.count * 9 / 10]);
    }
    putchar('\n');
    size_t middle = score.count / 2;
    return score.errors[JOBWATT][middle] < score.errors[CEEMS][middle] &&
           score.errors[JOBWATT][middle] < score.errors[CPU_TIME][middle];
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    printf("%-32s %4s %13s %13s %13s\n", "Simulated: % off, median and 90th", "jobs", "jobwatt",
           "CEEMS", "CPU time");
    bool best = simulate(argv[1], "A few jobs at a time", 0.03, 12);
    best &= simulate(argv[1], "A full node", 1, 12);
    best &= simulate(argv[1], "A full node, never seen quiet", 1, 0);
    return !best;
}
