/* The JSON report. Programs rely on its keys: add to them, and rename none. */
#include <errno.h>

#include "report/advice.h"
#include "report/columns.h"
#include "report/factors.h"
#include "report/json_build.h"
#include "report/net/run.h"
#include "report/profiling/run.h"
#include "report/regions.h"
#include "report/report.h"
#include "report/rounds.h"
#include "report/stacks.h"

#define SCHEMA 1

static void put_columns(json_object *object, const struct column *columns, const void *figures)
{
    for (const struct column *column = columns; column->key; column++) {
        if (!column->csv_only)
            (column->whole ? json_put_whole : json_put_number)(object, column->key,
                                                               column_value(column, figures));
    }
}

static void put_usage(json_object *object, const struct usage *usage)
{
    json_object *energy = json_put_object(object, "energy_j");
    json_object *basis = json_put_object(object, "basis");
    json_put_number(energy, "total", energy_joules(usage->total));
    for (int i = 0; i < COMPONENT_COUNT; i++) {
        json_put_number(energy, component_names[i], energy_joules(usage->components[i]));
        json_put_text(basis, component_names[i], basis_names[usage->components[i].basis]);
    }
    json_put_number(object, "wall_error_pct", usage->wall_error_pct);
    put_columns(object, usage_columns, usage);
}

static void put_gpus(json_object *object, const struct host_result *host)
{
    json_object *cards = json_put_array(object, "gpus"), *parts = NULL;
    for (size_t i = 0; i < host->gpu_count; i++) {
        const struct gpu_result *gpu = &host->gpus[i];
        const struct device *device = &gpu->device;
        bool is_card = device->kind == DEVICE_GPU;
        json_object *item = json_add_object(is_card ? cards : parts);
        json_put_text(item, "uuid", device->id);
        json_put_text(item, "name", device->name);
        json_put_text(item, "pci", device->pci);
        json_put_text(item, "model", device->model);
        json_put_number(item, "share", (double)device->share_num / device->share_den);
        json_put_text(item, "basis", basis_names[gpu->energy.basis]);
        put_columns(item, gpu_columns, gpu);
        json_put_whole(item, "mem_total_bytes",
                       device->mem_total_bytes ? (double)device->mem_total_bytes : NAN);
        if (is_card)
            parts = json_put_array(item, "parts");
    }
}

static void put_details(json_object *object, const struct host_result *host)
{
    json_object *sensors = json_put_array(object, "sensors");
    for (size_t i = 0; i < host->sensor_count; i++) {
        const struct sensor_result *sensor = &host->sensors[i];
        json_object *item = json_add_object(sensors);
        json_put_text(item, "source", sensor->source);
        json_put_text(item, "name", sensor->name);
        json_put_text(item, "kind", device_kind_names[sensor->kind]);
        json_put_bool(item, "counted", sensor->counted);
        json_put_number(item, "energy_j", energy_joules(sensor->energy));
        json_put_text(item, "basis", basis_names[sensor->energy.basis]);
        json_put_number(item, "temp_max_c", sensor->temp_max_c);
    }
    json_object *cores = json_put_array(object, "cores");
    for (size_t i = 0; i < host->core_count; i++) {
        const struct core_result *core = &host->cores[i];
        json_object *item = json_add_object(cores);
        json_put_whole(item, "cpu", core->number);
        json_put_number(item, "util_pct", core->util_pct);
        json_put_number(item, "frequency_mhz", core->frequency_mhz);
        json_put_number(item, "energy_j", core->energy_j);
    }
}

static void put_ranks(json_object *object, const struct host_result *host)
{
    json_object *ranks = json_put_array(object, "ranks");
    for (size_t i = 0; i < host->rank_count; i++) {
        const struct host_rank *rank = &host->ranks[i];
        json_object *item = json_add_object(ranks);
        json_put_whole(item, "rank", rank->rank);
        json_put_whole(item, "exit_status", rank->ended ? (double)rank->exit_status : NAN);
    }
}

static void put_gaps(json_object *object, const struct report_gaps *gaps)
{
    json_put_texts(object, "hosts", &gaps->absent_hosts);
    json_put_numbers(object, "ranks", &gaps->absent_ranks);
    json_put_numbers(object, "rounds", &gaps->absent_rounds);
    json_put_texts(object, "unfinished_hosts", &gaps->unfinished_hosts);
    json_put_numbers(object, "failed_ranks", &gaps->failed_ranks);
    json_put_numbers(object, "killed_ranks", &gaps->killed_ranks);
}

static void fill_host(json_object *item, size_t index, const void *hosts)
{
    static const char *const sharing_names[] = {NULL, "allocation", "others"};
    const struct host_result *host = (const struct host_result *)hosts + index;
    const struct host_info *info = &host->info;
    json_put_text(item, "name", info->name);
    json_put_whole(item, "round", host->round);
    json_put_bool(item, "complete", host->complete);
    put_ranks(item, host);
    put_usage(item, &host->usage);
    json_put_number(item, "node_energy_j", energy_joules(host->node));
    json_put_text(item, "shared", sharing_names[host->sharing]);
    json_put_number(item, "others_cpu_pct", host->others_cpu_pct);
    json_put_number(item, "cpu_idle_power_w", host->idle_w);
    json_put_text(item, "cpu_model", info->cpu_model);
    json_put_whole(item, "cpus", info->cpu_count ? (double)info->cpu_count : NAN);
    json_put_whole(item, "allocated_cpus",
                   info->allocated_cpus ? (double)info->allocated_cpus : NAN);
    put_gpus(item, host);
    net_put_host_json(host, item);
    profiling_put_host_json(host, item);
    put_details(item, host);
}

static void put_footprint(json_object *object, const struct footprint *footprint)
{
    json_put_number(object, "facility_energy_j", footprint->facility_j);
    json_put_number(object, "co2e_g", footprint->co2e_g);
    json_put_number(object, "cost", footprint->cost);
}

static void put_rounds(json_object *object, const struct report *report)
{
    struct round_means means = round_means_of(report);
    json_put_whole(object, "count", (double)report->round_count);
    json_put_whole(object, "planned",
                   report->planned_rounds ? (double)report->planned_rounds : NAN);
    json_put_whole(object, "counted", (double)means.runtime_s.count);
    json_put_spread(object, "runtime_s", &means.runtime_s);
    json_put_spread(object, "energy_j", &means.energy_j);
    json_put_spread(object, "power_w", &means.power_w);
    json_object *each = json_put_array(object, "each");
    for (size_t i = 0; i < report->round_count; i++) {
        const struct report_round *round = &report->rounds[i];
        json_object *item = json_add_object(each);
        json_put_whole(item, "round", round->number);
        json_put_bool(item, "complete", round->complete);
        json_put_bool(item, "failed", round->failed);
        json_put_bool(item, "counted", round->counted);
        put_usage(item, &round->usage);
    }
}

static int write_report(const struct report *report, bool one_line, FILE *out)
{
    char time[UNITS_TEXT];
    json_object *root = json_object_new_object();
    json_put_whole(root, "schema", SCHEMA);
    json_put_text(root, "app", report->app);
    json_put_text(root, "run_id", report->run_id);
    json_put_text(root, "command", report->command);
    json_put_bool(root, "complete", report->complete);
    json_put_whole(root, "exit_status", report->has_exit ? (double)report->exit_status : NAN);
    put_gaps(json_put_object(root, "missing"), &report->gaps);
    json_put_text(root, "start",
                  report->has_dates ? time_for_programs(time, report->from_unix_ns) : NULL);
    json_put_text(root, "end",
                  report->has_dates ? time_for_programs(time, report->to_unix_ns) : NULL);
    put_usage(root, &report->usage);
    put_footprint(root, &report->footprint);
    factors_put_json(report, json_put_object(root, "factors"));
    if (report->all_runs.runs) {
        json_object *all = json_put_object(root, "all_runs");
        json_put_whole(all, "runs", report->all_runs.runs);
        json_put_whole(all, "runs_without_energy", report->all_runs.runs_without_energy);
        json_put_whole(all, "runs_in_other_currency", report->all_runs.runs_in_other_currency);
        json_put_bool(all, "modelled", report->all_runs.modelled);
        put_footprint(all, &report->all_runs.footprint);
    } else {
        json_put(root, "all_runs", NULL);
    }
    put_rounds(json_put_object(root, "rounds"), report);
    bool fits = regions_put_json(report, root);
    net_put_run_json(report, root);
    fits &= profiling_put_run_json(report, root);
    if (report->stacks)
        fits &= stacks_put_json(report->stacks, json_put_object(root, "stacks"));
    else
        json_put(root, "stacks", NULL);
    if (!fits) {
        json_object_put(root);
        return -ENOMEM;
    }
    report_put_advice(report, root);
    json_put_texts(root, "warnings", &report->warnings);
    struct json_stream hosts = {"hosts", report->host_count, fill_host, report->hosts};
    json_print_streamed(root, &hosts, one_line, out);
    return 0;
}

int report_write_json(const struct report *report, FILE *out)
{
    return write_report(report, false, out);
}

int report_write_json_line(const struct report *report, FILE *out)
{
    return write_report(report, true, out);
}
