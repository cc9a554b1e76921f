#include "server/api/shapes.h"

#include <string.h>
#include <time.h>

#include "server/options.h"

void shape_time(json_object *object, const char *key, int64_t unix_ms)
{
    char text[48] = "";
    struct tm fields;
    if (unix_ms >= 0 && gmtime_r(&(time_t){unix_ms / 1000}, &fields)) {
        size_t length = strftime(text, sizeof text, "%FT%T", &fields);
        if (unix_ms % 1000)
            snprintf(text + length, sizeof text - length, ".%03dZ", (int)(unix_ms % 1000));
        else
            snprintf(text + length, sizeof text - length, "Z");
    }
    json_put_text(object, key, text);
}

void shape_count(json_object *object, const char *key, int64_t count)
{
    json_put(object, key, count < 0 ? NULL : json_object_new_int64(count));
}

void shape_exact(json_object *object, const char *key, wide number)
{
    char text[48], *at = text + sizeof text;
    *--at = '\0';
    for (wide left = number < 0 ? -number : number; left || !*at; left /= 10)
        *--at = (char)('0' + left % 10);
    if (number < 0)
        *--at = '-';
    json_put(object, key, json_object_new_double_s((double)number, at));
}

void shape_figures(json_object *object, const struct figures *figures)
{
    static const char *const wait_keys[] = {"cpu_wait_s", "mem_wait_s", "io_wait_s"};
    json_object *energy = json_put_object(object, "energy_j");
    json_object *basis = json_put_object(object, "basis");
    bool has_energy = figures_basis(figures, PART_COUNT);
    json_put_number(energy, "total", figures_joules(figures, PART_COUNT));
    for (unsigned i = 0; i < COMPONENT_COUNT; i++) {
        json_put_number(energy, component_names[i], figures_joules(figures, i));
        json_put_text(basis, component_names[i], basis_names[figures_basis(figures, i)]);
    }
    json_put_text(object, "total_basis", basis_names[figures_basis(figures, PART_COUNT)]);
    json_put_number(object, "host_energy_j", figures_host_joules(figures));
    json_put_number(object, "unsplit_energy_j", figures_joules(figures, PART_UNSPLIT));
    json_put_number(object, "modelled_energy_j",
                    has_energy ? (double)figures_exact(figures, SUM_MODELLED_UJ) / 1e6 : NAN);
    json_put_number(object, "coverage", figures_ratio(figures, SUM_COVERED_NS, SUM_RUN_NS));
    json_put_number(object, "node_s", figures_real(figures, SUM_RUN_NS) / 1e9);
    json_put_number(object, "cpu_s", figures_real(figures, SUM_CPU_NS) / 1e9);
    json_put_number(object, "allocated_cpu_s", figures_real(figures, SUM_CPU_HELD_NS) / 1e9);
    json_put_number(object, "allocated_gpu_s", figures_real(figures, SUM_GPU_HELD_NS) / 1e9);
    json_put_number(object, "cpu_util_pct", figures_use_pct(figures, SUM_CPU_USED_NS));
    json_put_number(object, "mem_used_pct", figures_use_pct(figures, SUM_MEM_USED_KIB_S));
    json_put_number(object, "gpu_util_pct", figures_use_pct(figures, SUM_GPU_USED_NS));
    json_put_number(object, "gpu_mem_used_pct", figures_use_pct(figures, SUM_GPU_MEM_USED_KIB_S));
    json_put_whole(object, "read_bytes", figures_real(figures, SUM_READ_BYTES));
    json_put_whole(object, "write_bytes", figures_real(figures, SUM_WRITE_BYTES));
    for (unsigned i = 0; i < PRESSURE_COUNT; i++)
        json_put_number(object, wait_keys[i], figures_real(figures, SUM_WAIT_NS + i) / 1e9);
}

void shape_impact(json_object *object, const struct rates *rates, const struct figures *figures,
                  const struct impact *impact)
{
    double known = figures_basis(figures, PART_COUNT) ? 1 : NAN;
    double host_known = isnan(figures_host_joules(figures)) ? NAN : 1;
    double gpu_known = figures_basis(figures, COMPONENT_GPU) ? 1 : NAN;
    json_put_number(object, "facility_energy_j", known * impact->facility_j);
    json_put_number(object, "co2e_g", known * impact_co2e_g(impact, 0));
    json_put_number(object, "host_co2e_g", host_known * impact->carbon[0].host_g);
    json_put_number(object, "gpu_co2e_g", gpu_known * impact->carbon[0].gpu_g);
    json_put_number(object, "cost", known * impact->cost);
    json_put_text(object, "currency", server_text(rates->site->config, SERVER_CURRENCY));
    json_put_text(object, "provider", rates->providers[0]->name);
    json_put_text(object, "provider_title", rates->providers[0]->title);
    json_put_number(object, "provider_coverage",
                    impact->energy_j > 0 ? impact->carbon[0].known_j / impact->energy_j : NAN);
    json_object *each = json_put_object(object, "co2e_g_by_provider");
    for (size_t i = 0; i < rates->provider_count; i++)
        json_put_number(each, rates->providers[i]->name, known * impact_co2e_g(impact, i));
    if (rates->provider_count == 1)
        return;
    json_object *host = json_put_object(object, "host_co2e_g_by_provider");
    json_object *gpu = json_put_object(object, "gpu_co2e_g_by_provider");
    for (size_t i = 0; i < rates->provider_count; i++) {
        json_put_number(host, rates->providers[i]->name, host_known * impact->carbon[i].host_g);
        json_put_number(gpu, rates->providers[i]->name, gpu_known * impact->carbon[i].gpu_g);
    }
}
