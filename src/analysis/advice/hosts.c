/* Advice on nodes that were unevenly loaded, and on cores and memory that were not used. */
#include <string.h>

#include "analysis/advice/rules.h"
#include "analysis/model.h"

/* Below this, the busiest node did not work either. */
#define WORKING_CPUS 0.5
/* A serial program's helper threads take a little more than one CPU. */
#define SERIAL_CPUS 1.1
/* One CPU too many may be a core's second thread, which cannot be given back. */
#define LEAST_SPARE_CPUS 2
#define LEAST_SPARE_BYTES (4 * GIB_BYTES)
/* A job that moves this much for each of its CPUs has them waiting for data. */
#define IO_BOUND_BYTES_PER_S 10e6
/* Sites hand out about this much with each CPU, and this many times a GPU's own with that. */
#define USUAL_BYTES_PER_CPU (4 * GIB_BYTES)
#define USUAL_PER_GPU_BYTE 2

static bool any_gpu_may_work(const struct review *review)
{
    bool works = review->unlisted_gpus;
    EACH_HOST (host, review) {
        EACH_GPU (gpu, host)
            works |= !review_gpu_is_idle(review, host, gpu);
    }
    return works;
}

/* Of its GPUs or its CPUs, from 0 to 1. */
static double load_of(const struct review *review, const struct host_evidence *host, bool by_gpus)
{
    /* Where the node's load stands in for the job's, it includes other jobs'. */
    if (!by_gpus)
        return figure_clamp(review_busy_cpus(review, host) / host->cpus, 0, 1);
    double sum = 0;
    EACH_GPU (gpu, host)
        sum += gpu->shared ? NAN : review_gpu_load(review, host, gpu);
    return host->gpu_count ? sum / (double)host->gpu_count : NAN;
}

/* A node that had nothing left to do, and was recorded no further, still waited for the rest. */
static double work_of(const struct review *review, const struct host_evidence *host, bool by_gpus)
{
    return load_of(review, host, by_gpus) * host->runtime_s / review->job->runtime_s;
}

static void claim_waiting(const struct review *review, struct advice *advice, bool by_gpus,
                          double top)
{
    EACH_HOST (host, review) {
        double part = load_of(review, host, by_gpus) / top;
        for (int i = 0; i < HOST_STOCKS; i++)
            stake_claim_rest(advice, &host->energy[i], part, CPU_IDLE_FRACTION);
        EACH_GPU (gpu, host)
            stake_claim_rest(advice, &gpu->energy, part, GPU_IDLE_FRACTION);
    }
}

bool rule_imbalance(struct review *review, struct advice *advice)
{
    bool by_gpus = any_gpu_may_work(review);
    const struct host_evidence *busiest = NULL, *idlest = NULL;
    double top = 0, least = 0, sum = 0, count = (double)review->job->host_count;
    EACH_HOST (host, review) {
        double work = work_of(review, host, by_gpus);
        sum += work;
        if (!busiest || work > top) {
            busiest = host;
            top = work;
        }
        if (!idlest || work < least) {
            idlest = host;
            least = work;
        }
    }
    if (!busiest || !(100 * (1 - sum / count / top) > review->limits->imbalance_pct) ||
        (!by_gpus && review_busy_cpus(review, busiest) < WORKING_CPUS))
        return false;
    SAY(advice->finding,
        "The %s of the job's %.0f nodes were unevenly busy: %s on %.60s, %s on %.60s, and %s on "
        "average.",
        by_gpus ? "GPUs" : "CPUs", count, SHOWN(units_percent, 100 * top), busiest->name,
        SHOWN(units_percent, 100 * least), idlest->name, SHOWN(units_percent, 100 * sum / count));
    double needed = whole_above(sum / top - 0.05);
    SAY(advice->remedy, "Check that tasks start on every node, and divide the work evenly");
    if (needed < count) {
        SAY(advice->remedy, "; it would fit on %.0f", needed);
        SAY(advice->option, "--nodes=%.0f", needed);
    }
    advice_end_remedy(review, advice, "");
    claim_waiting(review, advice, by_gpus, top);
    return true;
}

/* Where only the sum is known, the CPUs stand for the node, whose other parts rest no cheaper. */
static struct stock *cpu_stock(struct host_evidence *host)
{
    bool only_sum = isnan(host->energy[STOCK_CPU].joules) && !host->gpu_count;
    return &host->energy[only_sum ? STOCK_REST : STOCK_CPU];
}

static const char *of_each_node(const struct review *review)
{
    return review->job->host_count > 1 || review->job->averaged ? " on each node" : "";
}

bool rule_unused_cores(struct review *review, struct advice *advice)
{
    /* Cores come with GPUs, and mostly wait for them. */
    if (any_gpu_may_work(review) || review->job->scheduling == SCHEDULED_BY_NONE)
        return false;
    double busy = 0, held = 0;
    EACH_HOST (host, review) {
        if (!(100 * load_of(review, host, false) < review->limits->cores_pct) ||
            host->io_bytes > IO_BOUND_BYTES_PER_S * host->cpus * host->runtime_s)
            return false;
        if (review_busy_cpus(review, host) >= busy) {
            busy = review_busy_cpus(review, host);
            held = host->cpus;
        }
    }
    double needed = busy <= SERIAL_CPUS ? 1 : whole_above(HEADROOM * busy);
    if (held - needed < LEAST_SPARE_CPUS)
        return false;
    SAY(advice->finding, "The job kept %.1f of its %.0f CPUs busy on average%s.", busy, held,
        review->job->host_count > 1 ? ", on its busiest node" : of_each_node(review));
    SAY(advice->remedy, "Check the program's number of threads, or ask for %.0f%s", needed,
        of_each_node(review));
    SAY(advice->option, "--cpus-per-task=%.0f", needed);
    advice_end_remedy(review, advice, " with --ntasks-per-node=1");
    EACH_HOST (host, review)
        stake_claim_rest(advice, cpu_stock(host), load_of(review, host, false), CPU_IDLE_FRACTION);
    review->has_unused_cores = true;
    return true;
}

/* Others could not have used a whole node's memory, nor much of what goes with CPUs and GPUs. */
static bool holds_extra_memory(const struct review *review, const struct host_evidence *host)
{
    double for_gpus = 0;
    EACH_GPU (gpu, host) {
        if (!review_gpu_is_idle(review, host, gpu))
            figure_add(&for_gpus, USUAL_PER_GPU_BYTE * gpu->mem_total_bytes);
    }
    return !host->whole_node && !host->unlisted_gpus && host->mem_bytes > for_gpus &&
           !(host->mem_bytes <= USUAL_BYTES_PER_CPU * host->cpus);
}

bool rule_unused_memory(struct review *review, struct advice *advice)
{
    double peak = 0, held = 0;
    bool blocks_others = review->has_unused_cores;
    EACH_HOST (host, review) {
        if (!(100 * host->mem_peak_bytes / host->mem_bytes < review->limits->memory_pct))
            return false;
        blocks_others |= holds_extra_memory(review, host);
        if (host->mem_peak_bytes > peak) {
            peak = host->mem_peak_bytes;
            held = host->mem_bytes;
        }
    }
    double needed_gib = whole_above(HEADROOM * peak / GIB_BYTES);
    if (!review_saw_peaks(review) || !blocks_others ||
        held - needed_gib * GIB_BYTES < LEAST_SPARE_BYTES)
        return false;
    SAY(advice->finding, "The job used at most %s of its %s of memory%s.", SHOWN(units_bytes, peak),
        SHOWN(units_bytes, held), of_each_node(review));
    SAY(advice->remedy, "Ask for %.0f GiB, which leaves the rest to other jobs", needed_gib);
    SAY(advice->option, "--mem=%.0fG", needed_gib);
    advice_end_remedy(review, advice, "");
    EACH_HOST (host, review)
        stake_claim_rest(advice, &host->energy[STOCK_DRAM], host->mem_peak_bytes / host->mem_bytes,
                         DRAM_IDLE_FRACTION);
    return true;
}
