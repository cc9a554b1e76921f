#include "analysis/footprint.h"

#include "analysis/host_parts.h"
#include "base/units.h"

/* A BMC may read well below the wall, but hardly above it. */
#define LEAST_WALL_TO_NODE 0.9
#define MOST_WALL_TO_NODE 1.35

struct host {
    const struct inventory *inventory;
    const struct load *load;
    struct host_result *result;
    const struct factors *factors;
    unsigned parts; /* the components that the job's energy starts from */
    double slope;
};

static double own_joules(const struct host *host, enum component component)
{
    const struct usage *usage = &host->result->usage;
    const struct load *load = host->load;
    double whole_j = parts_joules(usage, host->parts & 1U << component);
    if (!host->result->sharing || component == COMPONENT_GPU)
        return whole_j;
    bool is_cpu = component == COMPONENT_CPU;
    double binned_uj =
        component == COMPONENT_OTHER ? 0 : load_sum(load, is_cpu ? load->cpu_uj : load->dram_uj);
    if (binned_uj > 0)
        return whole_j * load_sum(load, is_cpu ? load->own_cpu_uj : load->own_dram_uj) / binned_uj;
    return whole_j * usage->held_node_s / usage->runtime_s;
}

static struct energy modelled(double joules)
{
    return (struct energy){(uint64_t)figure_clamp(joules * 1e6 + 0.5, 0, 1e19), BASIS_MODELLED};
}

static void compare_with_node_meter(struct host_result *result)
{
    double ratio = (double)result->usage.wall.uj / (double)result->node.uj;
    char wall[UNITS_TEXT], node[UNITS_TEXT];
    if (result->usage.components[COMPONENT_OTHER].basis &&
        (ratio < LEAST_WALL_TO_NODE || ratio > MOST_WALL_TO_NODE))
        text_list_addf(&result->warnings,
                       "The wall model gives %s, where the node's own meter saw %s. It may be "
                       "another kind of node's; --model none leaves it out.",
                       units_energy(wall, energy_joules(result->usage.wall)),
                       units_energy(node, energy_joules(result->node)));
}

/* The model stands in for all that the components' meters miss, so `other` is not added to it. */
static void apply_model(struct host *host)
{
    const struct wall_model *model = &host->factors->model;
    struct host_result *result = host->result;
    struct usage *usage = &result->usage;
    struct node_kind node = parts_node_kind(result);
    char parts[WALL_PARTS_TEXT];
    if (!(node.parts & model->node.parts)) {
        text_list_addf(&result->warnings,
                       "The wall model is not applied: it starts from readings (%s) that are "
                       "lacking here.",
                       wall_parts_text(parts, model->node.parts, ", "));
        return;
    }
    host->parts = model->node.parts;
    host->slope = model->slope;
    double parts_j = parts_joules(usage, host->parts), own_j = 0;
    for (int i = 0; i < COMPONENT_COUNT; i++)
        own_j += own_joules(host, i);
    usage->wall = modelled(wall_model_joules(model, parts_j, usage->runtime_s));
    usage->wall_error_pct = model->error_pct;
    usage->charged = result->sharing ? modelled(wall_model_joules(model, own_j, usage->held_node_s))
                                     : usage->wall;
    wall_model_doubt(model, &node, parts_j / usage->runtime_s, &result->warnings);
    compare_with_node_meter(result);
}

static void weigh(const struct host *host, double joules, progress_fn *progress, void *self)
{
    struct usage *usage = &host->result->usage;
    int64_t from_ns = host->result->from_unix_ns, to_ns = from_ns + host->inventory->runtime_ns;
    step_series_weigh(&host->factors->carbon_series.steps, from_ns, to_ns, joules, progress, self,
                      &usage->carbon);
    step_series_weigh(&host->factors->price_series.steps, from_ns, to_ns, joules, progress, self,
                      &usage->price);
}

struct on_curve {
    struct curve curve;
    int64_t offset_ns;
    size_t hint;
};

static double progress_on_curve(void *self, int64_t unix_ns)
{
    struct on_curve *on = self;
    return (double)curve_at(&on->curve, unix_ns - on->offset_ns, &on->hint).uj /
           (double)on->curve.knots[on->curve.knot_count - 1].uj;
}

/* Weighs an amount that came as these components' energy did. */
static int weigh_as_parts(const struct host *host, unsigned parts, double joules)
{
    if (joules <= 0)
        return 0;
    struct on_curve on = {.offset_ns = host->inventory->options->unix_offset_ns};
    int rc = parts_curve(host->inventory, host->load, host->result, parts, &on.curve);
    if (rc == 0)
        weigh(host, joules, progress_on_curve, &on);
    curve_clear(&on.curve);
    return rc;
}

struct in_bins {
    const struct load *load;
    const double *amounts;
    int64_t from_unix_ns;
};

static double progress_in_bins(void *self, int64_t unix_ns)
{
    const struct in_bins *in = self;
    const double *span = in->load->span;
    double left_ns = (double)(unix_ns - in->from_unix_ns), so_far = 0;
    for (size_t i = 0; i < in->load->count && left_ns > 0; i++) {
        so_far += in->amounts[i] * (left_ns < span[i] ? left_ns / span[i] : 1);
        left_ns -= span[i];
    }
    return so_far / load_sum(in->load, in->amounts);
}

/* The job's share of the CPUs and the memory changes over time, and is known by bins. */
static int weigh_share(const struct host *host)
{
    int rc = 0;
    for (int i = 0; rc == 0 && i < COMPONENT_COUNT; i++) {
        double joules = host->slope * own_joules(host, i);
        struct in_bins in = {host->load,
                             i == COMPONENT_CPU ? host->load->own_cpu_uj : host->load->own_dram_uj,
                             host->result->from_unix_ns};
        if (i <= COMPONENT_DRAM && load_sum(in.load, in.amounts) > 0)
            weigh(host, joules, progress_in_bins, &in);
        else
            rc = weigh_as_parts(host, 1U << i, joules);
    }
    return rc;
}

static int apply_series(const struct host *host)
{
    struct usage *usage = &host->result->usage;
    const struct factors *factors = host->factors;
    double steady_w = factors->overhead_w + (usage->wall.basis ? factors->model.constant_w : 0);
    weigh(host, steady_w * usage->held_node_s, NULL, NULL);
    if (host->result->sharing)
        return weigh_share(host);
    return weigh_as_parts(host, host->parts, host->slope * parts_joules(usage, host->parts));
}

int footprint_describe(const struct inventory *inventory, const struct load *load,
                       struct host_result *result)
{
    const struct factors *factors = inventory->options->factors;
    if (!inventory->runtime_ns)
        return 0;
    if (inventory->options->calibrating)
        return parts_track(inventory, load, result);
    if (!factors)
        return 0;
    struct host host = {inventory, load, result, factors, (1U << COMPONENT_COUNT) - 1, 1};
    if (factors->model_path[0])
        apply_model(&host);
    return factors->carbon_series.steps.count || factors->price_series.steps.count
               ? apply_series(&host)
               : 0;
}

static double job_joules(const struct usage *usage, const struct factors *factors)
{
    return energy_joules(usage->charged) + factors->overhead_w * usage->held_node_s;
}

struct footprint footprint_of(const struct usage *usage, const struct factors *factors)
{
    double joules = job_joules(usage, factors), pue = factors->pue;
    return (struct footprint){
        pue * joules,
        pue * weighing_total(usage->carbon, joules, factors->carbon_g_per_kwh) / JOULES_PER_KWH,
        pue * weighing_total(usage->price, joules, factors->price_per_kwh) / JOULES_PER_KWH,
    };
}

double footprint_coverage(const struct usage *usage, const struct factors *factors,
                          struct weighing weighing)
{
    double joules = job_joules(usage, factors);
    return 1 - weighing_total((struct weighing){weighing.covered, 0}, joules, 1) / joules;
}
