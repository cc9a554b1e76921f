/* CPU and DRAM energy for nodes that have no CPU meter. */
#include "analysis/model.h"

#include "analysis/inventory.h"

static struct energy modelled(const struct load *load, const double *series_uj)
{
    return (struct energy){(uint64_t)figure_clamp(load_sum(load, series_uj) + 0.5, 0, 1e18),
                           BASIS_MODELLED};
}

void model_apply(const struct inventory *inventory, struct load *load, struct host_result *result)
{
    struct energy *components = result->usage.components;
    if (!isnan(inventory->options->cpu_rated_w)) {
        result->info.cpu_rated_w = inventory->options->cpu_rated_w;
        TEXT_COPY(result->info.cpu_rated_origin, "configured");
    }
    if (!inventory->options->use_model || components[COMPONENT_CPU].basis ||
        !(load->has_busy || load->has_own) || inventory_gpu_covers_cpu(inventory))
        return;

    for (size_t i = 0; i < load->count; i++) {
        double util = load->capacity[i] > 0 ? load->busy[i] / load->capacity[i] : 0;
        double watts = model_cpu_w(result->info.cpu_rated_w, util);
        load->cpu_uj[i] = watts * load->span[i] * 1e-3;
    }
    components[COMPONENT_CPU] = modelled(load, load->cpu_uj);

    if (components[COMPONENT_DRAM].basis || !load->has_memory)
        return;
    for (size_t i = 0; i < load->count; i++)
        load->dram_uj[i] = DRAM_W_PER_BYTE * load->memory[i] * 1e-3;
    components[COMPONENT_DRAM] = modelled(load, load->dram_uj);
}
