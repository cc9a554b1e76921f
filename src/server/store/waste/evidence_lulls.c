/* A job's idle end, from its quarter hours, which outlast its curves. */
#include <stdlib.h>
#include <string.h>

#include "server/store/ingest/quarters.h"
#include "server/store/internal.h"
#include "server/store/jobs/job_search.h"
#include "server/store/waste/evidence.h"

/* In a last quarter shorter than this, the job's exit would look like work. */
#define SHORTEST_JUDGED_S 60.0

struct stretch {
    int64_t start_s;
    struct lull *of;
    struct lull rest; /* of no length if it worked */
};

struct walk {
    struct store *store;
    struct host_evidence *host;
    struct stretch *stretches;
    size_t count;
};

static struct lull rest_of_host(const struct figures *figures)
{
    struct lull rest = {0};
    double seconds = figures_real(figures, SUM_RUN_NS) / 1e9, io_bytes = NAN;
    double scale = fmin(1, seconds / SHORTEST_JUDGED_S);
    figure_add(&io_bytes, figures_real(figures, SUM_READ_BYTES));
    figure_add(&io_bytes, figures_real(figures, SUM_WRITE_BYTES));
    lull_follow_host(&rest, seconds, figures_host_joules(figures),
                     scale * figures_real(figures, SUM_CPU_NS) / 1e9, scale * io_bytes);
    return rest;
}

static struct lull rest_of_gpu(const struct figures *figures)
{
    struct lull rest = {0};
    bool watched = figures_ratio(figures, SUM_GPU_OF_NS, SUM_GPU_HELD_NS) >= EVIDENCE_COVERAGE;
    lull_follow_gpu(&rest, figures_real(figures, SUM_GPU_HELD_NS) / 1e9,
                    figures_joules(figures, COMPONENT_GPU),
                    watched ? figures_use_pct(figures, SUM_GPU_USED_NS) : NAN);
    return rest;
}

static void add_stretch(struct walk *walk, struct stretch stretch)
{
    struct stretch *slot = STORE_ADD(walk->store, walk->stretches, walk->count);
    if (slot)
        *slot = stretch;
}

static void add_quarter(void *self, int64_t start_s, struct items *items)
{
    struct walk *walk = self;
    struct host_evidence *host = walk->host;
    for (const struct item *item = items->items; item < items->items + items->count; item++) {
        const struct figures *figures = &item->figures;
        if (item->kind == ITEM_WHOLE && figures_exact(figures, SUM_RUN_NS))
            add_stretch(walk, (struct stretch){start_s, &host->lull, rest_of_host(figures)});
        for (size_t i = 0; item->kind == ITEM_GPU && i < host->gpu_count; i++) {
            if (strcmp(host->gpus[i].name, item->name) == 0 &&
                figures_exact(figures, SUM_GPU_HELD_NS))
                add_stretch(walk,
                            (struct stretch){start_s, &host->gpus[i].lull, rest_of_gpu(figures)});
        }
    }
}

/* Of two for one quarter, as after an agent's restart, work counts as the later. */
static int by_time(const void *left, const void *right)
{
    const struct stretch *a = left, *b = right;
    if (a->start_s != b->start_s)
        return a->start_s < b->start_s ? -1 : 1;
    return (a->rest.seconds < b->rest.seconds) - (a->rest.seconds > b->rest.seconds);
}

static void add_up(struct walk *walk)
{
    if (walk->count)
        qsort(walk->stretches, walk->count, sizeof *walk->stretches, by_time);
    for (size_t i = 0; i < walk->count; i++) {
        const struct stretch *stretch = &walk->stretches[i];
        lull_extend(stretch->of, stretch->rest.seconds > 0, stretch->rest);
    }
    free(walk->stretches);
}

static bool worked_to_the_end(const struct host_evidence *host, bool job_has_gpus)
{
    bool worked = !job_has_gpus && host->lull.seconds <= 0;
    for (size_t i = 0; i < host->gpu_count; i++)
        worked |= host->gpus[i].lull.seconds <= 0;
    return worked;
}

void evidence_find_lulls(struct store *store, int64_t job, const struct job_evidence *evidence)
{
    struct job_place *places;
    size_t count = store_find_job_places(store, job, &places), at = 0;
    bool has_gpus = false, may_have_tail = true;
    for (size_t i = 0; i < evidence->host_count; i++)
        has_gpus |= evidence->hosts[i]->gpu_count > 0;
    /* Both are in the order of the hosts' names. Most jobs need only the first read. */
    for (size_t i = 0; may_have_tail && i < evidence->host_count; i++) {
        struct walk walk = {store, evidence->hosts[i]};
        for (; at < count && strcmp(places[at].host, walk.host->name) == 0; at++)
            quarters_visit(store, places[at].node, places[at].part, add_quarter, &walk);
        add_up(&walk);
        may_have_tail = !worked_to_the_end(walk.host, has_gpus);
    }
    free(places);
}
