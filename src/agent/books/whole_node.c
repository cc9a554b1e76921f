/* What the node drew beyond its CPUs, DRAM and GPUs: by its meter, or else by a model. */
#include "agent/books/interval.h"
#include "agent/log.h"

/* Why the whole node's meter cannot be used, or NULL. */
static const char *hidden_part(const struct books *books)
{
    const struct hardware *hardware = &books->hardware;
    struct kind_draw cpu = hardware_draw_of(hardware, DEVICE_CPU, -1),
                     gpu = hardware_draw_of(hardware, DEVICE_GPU, -1);
    if (!hardware->gpu_covers_cpu && (!cpu.count || cpu.working < cpu.count))
        return "its CPUs are not all measured";
    bool unseen = gpu.working < gpu.count;
    for (size_t i = 0; i < hardware->feed_count; i++)
        unseen |= hardware->feeds[i].unseen & 1U << DEVICE_GPU;
    return unseen && books->settings->gpu_cover != GPUS_EXCLUDED ? "its GPUs are not all measured"
                                                                 : NULL;
}

static struct other_sample sample_other(const struct books *books, const struct interval *interval,
                                        const struct kind_draw *whole)
{
    const struct ledger_books *node = &books->now;
    struct other_sample sample = {
        .span_ns = interval->span_ns,
        .node_uj = whole->energy.uj,
        .host_uj = node->meter[COMPONENT_CPU].uj + node->meter[COMPONENT_DRAM].uj,
        .gpu_uj = node->meter[COMPONENT_GPU].uj,
        .timely = whole->timely && !node->gap_ns[COMPONENT_GPU] && !node->gap_ns[COMPONENT_CPU],
        .told = books->settings->gpu_cover,
    };
    EACH_INSTRUMENT (instrument, &books->hardware) {
        const struct draw *draw = &instrument->draw;
        enum device_kind kind = instrument->device.kind;
        if (!instrument->counted)
            continue;
        if (kind == DEVICE_NODE) {
            sample.meter = 1 + instrument->device.rank;
            if (!sample.told && instrument->device.rank == RANK_CRAY)
                sample.told = GPUS_INCLUDED;
        }
        *(kind == DEVICE_NODE  ? &sample.node_ahead_uj
          : kind == DEVICE_GPU ? &sample.gpu_ahead_uj
                               : &sample.host_ahead_uj) += draw->ahead_uj;
        sample.is_awaited |= draw->is_awaited && (draw->working || kind == DEVICE_NODE);
    }
    /* A counter tells of a silence later. Power readings are joined only over a short one. */
    bool heals = whole->energy.basis == BASIS_COUNTER ? !whole->working
                                                      : whole->working && sample.is_awaited;
    /* A first reading tells nothing of the time before it. */
    sample.is_lost = !whole->goes_on || (whole->gap_ns && !heals);
    return sample;
}

/* No figure if the meter cannot be used. */
static struct energy metered_other(struct books *books, const struct interval *interval,
                                   const struct kind_draw *whole)
{
    struct other_finder *finder = &books->lore.other;
    const struct ledger_books *total = &books->total;
    const char *hidden = hidden_part(books);
    if (hidden && whole->working)
        log_once("the whole node's meter is not in the totals, because %s", hidden);
    struct other_sample sample = sample_other(books, interval, whole);
    bool is_stuck = !whole->working && !sample.is_awaited;
    if (hidden || is_stuck) {
        finder->is_adrift = true;
        return (struct energy){0};
    }
    if (!finder->has_begun)
        other_resume(finder, total->meter[COMPONENT_OTHER].uj, total->run_ns);
    bool excluded = finder->excludes_gpus, is_guess = other_is_guess(finder, &sample);
    uint64_t uj = other_find(finder, &sample);
    if (!sample.told && finder->excludes_gpus != excluded)
        log_once("the whole node's meter seems to %s the GPUs; --meter-gpus settles that",
                 excluded ? "include" : "leave out");
    if (is_guess)
        books->now.gap_ns[COMPONENT_OTHER] = (uint64_t)interval->span_ns;
    return (struct energy){uj, is_guess && !uj ? BASIS_NONE : whole->energy.basis};
}

/* One file may be named for a whole site. An interval says little of the node's range of power. */
static void doubt_model(const struct books *books)
{
    struct node_kind node = {
        .cpu_modelled = books->now.meter[COMPONENT_CPU].basis == BASIS_MODELLED,
        .gpu_count = hardware_draw_of(&books->hardware, DEVICE_GPU, -1).count,
    };
    for (int i = 0; i < COMPONENT_OTHER; i++)
        node.parts |= (unsigned)(books->now.meter[i].basis != BASIS_NONE) << i;
    TEXT_COPY(node.cpu_model, books->settings->host.cpu_model);
    struct text_list doubts = {0};
    wall_model_doubt(books->settings->wall_model, &node, NAN, &doubts);
    for (size_t i = 0; i < doubts.count; i++)
        log_line("%s", doubts.items[i]);
    text_list_clear(&doubts);
}

static struct energy modelled_other(struct books *books, const struct interval *interval)
{
    const struct wall_model *model = books->settings->wall_model;
    double parts_j = 0, all_j = 0;
    for (int i = 0; i < COMPONENT_OTHER; i++) {
        if (model->node.parts >> i & 1 && !books->now.meter[i].basis) {
            log_once("the calibrated model is not used: it needs %s energy", component_names[i]);
            return (struct energy){0};
        }
        all_j += (double)books->now.meter[i].uj / 1e6;
        parts_j += model->node.parts >> i & 1 ? (double)books->now.meter[i].uj / 1e6 : 0;
    }
    if (!books->has_used_model)
        doubt_model(books);
    books->has_used_model = true;
    double other_j = wall_model_joules(model, parts_j, clock_seconds(interval->span_ns)) - all_j;
    return (struct energy){(uint64_t)figure_clamp(other_j * 1e6 + 0.5, 0, 1e18), BASIS_MODELLED};
}

ON_TICK struct energy whole_node_other(struct books *books, const struct interval *interval)
{
    struct kind_draw whole = hardware_draw_of(&books->hardware, DEVICE_NODE, -1);
    struct energy other = {0};
    const struct wall_model *model = books->settings->wall_model;
    uint64_t *gap_ns = &books->now.gap_ns[COMPONENT_OTHER];
    *gap_ns = whole.gap_ns;
    /* Over a reboot, nothing says for how long the node was even on. */
    if (whole.energy.basis && !books->was_down)
        other = metered_other(books, interval, &whole);
    else
        books->lore.other.is_adrift = true;
    if (!other.basis && model && !books->was_down &&
        (other = modelled_other(books, interval)).basis)
        *gap_ns = 0;
    /* What a node has had is missing, unless its meter was taken away. One may be late to start. */
    if (!other.basis && books->total.meter[COMPONENT_OTHER].basis &&
        (whole.count || model || interval->is_absence))
        *gap_ns = (uint64_t)interval->span_ns;
    return other;
}
