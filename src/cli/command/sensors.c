/* Samples for a moment, as a run would, and says what each source gave or why it gave nothing. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/table.h"
#include "cli/commands.h"
#include "cli/sampling.h"
#include "report/columns.h"
#include "report/json_build.h"

#define OPEN_PATIENCE_NS (10 * NS_PER_S)
#define LOOK_NS (300 * NS_PER_MS)
#define INDENT 21

struct survey {
    struct sink analysis;
    struct catalog catalogs[MAX_SOURCES];
    struct host_result result;
};

static void on_source(void *self, unsigned source, const struct catalog *catalog)
{
    struct survey *survey = self;
    catalog_clear(&survey->catalogs[source]);
    catalog_copy(&survey->catalogs[source], catalog);
    survey->analysis.source(survey->analysis.self, source, catalog);
}

static void on_samples(void *self, int64_t time_ns, const struct sample *samples, size_t count)
{
    const struct survey *survey = self;
    survey->analysis.samples(survey->analysis.self, time_ns, samples, count);
}

static void on_start(void *self, int64_t time_ns)
{
    const struct survey *survey = self;
    survey->analysis.start(survey->analysis.self, time_ns);
}

static void on_stop(void *self, int64_t time_ns)
{
    const struct survey *survey = self;
    survey->analysis.stop(survey->analysis.self, time_ns);
}

static const struct sensor_result *
sensor_of(const struct survey *survey, const struct catalog *catalog, const struct device *device)
{
    for (size_t i = 0; i < survey->result.sensor_count; i++) {
        const struct sensor_result *sensor = &survey->result.sensors[i];
        if (strcmp(sensor->source, catalog->source) == 0 && strcmp(sensor->name, device->name) == 0)
            return sensor;
    }
    return NULL;
}

static double watts_of(const struct survey *survey, const struct sensor_result *sensor)
{
    return sensor ? energy_joules(sensor->energy) / survey->result.usage.runtime_s : NAN;
}

static void describe_link(const struct nic_link *link, char *text, size_t size)
{
    if (link->bits_per_s && !link->down)
        snprintf(text, size, "%g Gb/s", (double)link->bits_per_s / 1e9);
    else
        snprintf(text, size, link->down ? "link down" : "speed unknown");
}

static void print_device(const struct survey *survey, const struct catalog *catalog,
                         const struct device *device)
{
    const struct sensor_result *sensor = sensor_of(survey, catalog, device);
    char state[128] = "no reading", power[UNITS_TEXT];
    if (device->kind == DEVICE_GPU_PART)
        snprintf(state, sizeof state, "%u/%u of its card", device->share_num, device->share_den);
    else if (device->kind == DEVICE_NIC)
        describe_link(&device->link, state, sizeof state);
    else if (!device->share_num)
        snprintf(state, sizeof state, "not this job's");
    else if (sensor && sensor->energy.basis)
        snprintf(state, sizeof state, "%s (%s), %s%s", units_power(power, watts_of(survey, sensor)),
                 basis_names[sensor->energy.basis], sensor->counted ? "counted as " : "not counted",
                 sensor->counted ? device_kind_names[device->kind] : "");
    else if (sensor)
        snprintf(state, sizeof state, "%.0f C", sensor->temp_max_c);
    paragraph_print(stdout, INDENT + 2, "%*s%s: %s%s%s%s%s", INDENT, "", device->name, state,
                    device->model[0] ? "; " : "", device->model, device->id[0] ? "; " : "",
                    device->id);
}

static void print_source(const struct survey *survey, const struct source_ops *ops,
                         const struct catalog *catalog)
{
    paragraph_print(stdout, INDENT, "%-10s %-9s %s", ops->name, source_state_names[catalog->state],
                    ops->summary);
    size_t cores = 0;
    for (size_t i = 0; i < catalog->device_count; i++) {
        const struct device *device = &catalog->devices[i];
        cores += device->kind == DEVICE_CORE;
        if (device->kind != DEVICE_CORE && device->kind != DEVICE_SYSTEM &&
            device->kind != DEVICE_JOB)
            print_device(survey, catalog, device);
    }
    if (cores)
        printf("%*s%zu CPUs\n", INDENT, "", cores);
    if (catalog->reason[0])
        paragraph_print(stdout, INDENT + 2, "%*sWhy: %s.", INDENT, "", catalog->reason);
    if (catalog->remedy[0])
        paragraph_print(stdout, INDENT + 2, "%*sRemedy: %s.", INDENT, "", catalog->remedy);
    for (size_t i = 0; i < catalog->warnings.count; i++)
        paragraph_print(stdout, INDENT + 2, "%*sWarning: %s", INDENT, "",
                        catalog->warnings.items[i]);
}

static void print_text(const struct survey *survey)
{
    static const char *const labels[] = {"CPU", "DRAM", "GPU", "the rest of the node"};
    const struct host_result *result = &survey->result;
    const struct host_info *host = &result->info;
    paragraph_print(stdout, 2, "Sensors of %s: %u CPUs%s%s", host->name, host->cpu_count,
                    host->cpu_model[0] ? ", " : "", host->cpu_model);
    putchar('\n');
    for (size_t i = 0; source_list[i]; i++)
        print_source(survey, source_list[i], &survey->catalogs[i]);
    puts("\nWhat a run here would report:");
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        enum basis basis = result->usage.components[i].basis;
        printf("  energy of %s: %s\n", labels[i], basis ? basis_names[basis] : "none");
    }
    char rating[UNITS_TEXT];
    if (result->usage.total.basis == BASIS_MODELLED)
        paragraph_print(
            stdout, 0,
            "The model takes the processors' rated power as %s (%s); --rated-power sets it.",
            units_power(rating, host->cpu_rated_w), host->cpu_rated_origin);
}

static void print_json(const struct survey *survey)
{
    json_object *root = json_object_new_object();
    json_put_text(root, "host", survey->result.info.name);
    json_object *sources = json_put_array(root, "sources");
    for (size_t i = 0; source_list[i]; i++) {
        const struct catalog *catalog = &survey->catalogs[i];
        json_object *source = json_add_object(sources);
        json_put_text(source, "name", source_list[i]->name);
        json_put_text(source, "state", source_state_names[catalog->state]);
        json_put_text(source, "reason", catalog->reason);
        json_put_text(source, "remedy", catalog->remedy);
        json_object *devices = json_put_array(source, "devices");
        for (size_t d = 0; d < catalog->device_count; d++) {
            const struct device *device = &catalog->devices[d];
            const struct sensor_result *sensor = sensor_of(survey, catalog, device);
            json_object *item = json_add_object(devices);
            json_put_text(item, "name", device->name);
            json_put_text(item, "kind", device_kind_names[device->kind]);
            json_put_text(item, "id", device->id);
            json_put_bool(item, "counted",
                          device->kind == DEVICE_NIC || (sensor && sensor->counted));
            json_put_number(item, "power_w", watts_of(survey, sensor));
            json_put_number(item, "temp_c", sensor ? sensor->temp_max_c : NAN);
        }
    }
    json_print(root, stdout);
}

int command_sensors(const struct config *config, char **operands)
{
    (void)operands;
    bool json;
    struct sampling sampling;
    struct host_info host;
    struct reckoning reckoning;
    struct error err;
    if (!chosen_format_is_json(config, &json))
        return EXIT_USAGE;
    if (sampling_prepare_run(config, &sampling, &host, &reckoning, &err) < 0)
        return complain(EXIT_USAGE, "%s", err.text);
    setup_raise_file_limit();

    struct host_analysis *analysis = host_analysis_create(&host, &reckoning.analysis);
    struct survey survey = {.analysis = host_analysis_sink(analysis)};
    struct sampler *sampler;
    sampling.config.sink = (struct sink){&survey, on_source, on_samples, on_start, on_stop};
    if (!analysis || sampler_create(&sampling.config, &sampler, &err) < 0)
        _exit(complain(EXIT_FAILURE, "out of memory"));
    sampler_start(sampler, OPEN_PATIENCE_NS);
    struct timespec look = clock_timespec(LOOK_NS);
    nanosleep(&look, NULL);
    sampler_stop(sampler, clock_monotonic_ns(), 2 * NS_PER_S);
    if (host_analysis_finish(analysis, &survey.result) < 0)
        _exit(complain(EXIT_FAILURE, "out of memory"));
    (json ? print_json : print_text)(&survey);
    /* A source that has hung still uses this frame, and could hang an orderly exit too. */
    _exit(finish_output(EXIT_SUCCESS));
}
