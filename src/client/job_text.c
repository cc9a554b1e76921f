#include "client/job_text.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "client/job_profile.h"
#include "client/job_stacks.h"
#include "client/sheet.h"
#include "format/json_value.h"

#define USUAL_ROWS 16

/* Each use has a cell of its own, which lasts to the end of the block. */
#define SHOW(name) field_show_named(FOR_JOBS, name, job, (char[CELL_BYTES]){0})

static void print_heading(json_object *job)
{
    bool is_running = !value_text(job, "end")[0];
    const char *name = value_text(job, "name");
    print_clean("Job %s%s%s%s: %s", SHOW("id"), name[0] ? " (" : "", name, name[0] ? ")" : "",
                SHOW("state"));
    print_clean("User %s, account %s, partition %s, cluster %s", SHOW("user"), SHOW("account"),
                SHOW("partition"), SHOW("cluster"));
    print_clean("From %s%s%s, %s%s; nodes %s, CPUs %s, GPUs %s", SHOW("start"),
                is_running ? "" : " to ", is_running ? "" : SHOW("end"), SHOW("elapsed"),
                is_running ? " so far" : "", SHOW("nodes"), SHOW("cpus"), SHOW("gpus"));
    putchar('\n');
}

static void print_energy(json_object *job)
{
    static const char *const parts[][3] = {{"CPU", "cpuenergy", "basis.cpu"},
                                           {"DRAM", "dramenergy", "basis.dram"},
                                           {"GPU", "gpuenergy", "basis.gpu"},
                                           {"Other", "otherenergy", "basis.other"}};
    if (isnan(value_number(job, "energy_j.total"))) {
        puts("Energy           not known: no agent has reported any, nor has the scheduler");
        return;
    }
    print_clean("Energy           %s, %s kWh (%s, from the %s)", SHOW("energy"), SHOW("kwh"),
                SHOW("basis"), value_text(job, "source"));
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        if (value_text(job, parts[i][2])[0])
            print_clean("  %-14s %s (%s)", parts[i][0], SHOW(parts[i][1]),
                        value_text(job, parts[i][2]));
    }
    print_clean("Mean power       %s", SHOW("power"));
    print_clean("Coverage         %s", SHOW("coverage"));
    double pue = value_number(job, "facility_energy_j") / value_number(job, "energy_j.total");
    if (pue > 1.0005)
        print_clean("Facility energy  %s, at a PUE of %.3g", SHOW("facility"), pue);
    print_clean("Carbon           %s CO2e (%s)", SHOW("co2e"), value_text(job, "provider_title"));
    print_clean("Cost             %s %s", SHOW("cost"), SHOW("currency"));
}

static void print_use(json_object *job)
{
    static const char *const lines[][3] = {
        {"CPU utilisation", "cpuutil", " of the allocated CPUs"},
        {"Peak memory", "mempeak", " on any one node"},
        {"GPU utilisation", "gpuutil", ""},
        {"Peak GPU memory", "gpumempeak", " on any one GPU"},
        {"Read from disks", "read", ""},
        {"Written to disks", "write", ""},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        const char *cell = SHOW(lines[i][1]);
        if (strcmp(cell, "-") != 0)
            print_clean("%-16s %s%s", lines[i][0], cell, lines[i][2]);
    }
}

static void print_table(json_object *rows, unsigned table, const char *columns, bool whole)
{
    struct sheet sheet;
    size_t count = value_count(rows, ""), shown = whole || count <= USUAL_ROWS ? count : USUAL_ROWS;
    sheet_start_fixed(&sheet, table, columns);
    for (size_t i = 0; i < shown; i++)
        sheet_add(&sheet, value_item(rows, "", i));
    fputs(count ? "\n" : "", stdout);
    sheet_print(&sheet);
    if (shown < count)
        printf("and %zu more, which --all shows\n", count - shown);
}

static json_object *list_gpus(json_object *job)
{
    json_object *gpus = json_object_new_array();
    for (size_t i = 0; i < value_count(job, "hosts"); i++) {
        json_object *host = value_item(job, "hosts", i);
        for (size_t k = 0; k < value_count(host, "gpus"); k++) {
            json_object *gpu = value_item(host, "gpus", k);
            if (!json_object_is_type(gpu, json_type_object))
                continue;
            json_object_object_add(gpu, "host", json_object_get(value_at(host, "name")));
            json_object_array_add(gpus, json_object_get(gpu));
        }
    }
    return gpus;
}

static void print_advice(json_object *job)
{
    fputs(value_count(job, "advice") ? "\n" : "", stdout);
    for (size_t i = 0; i < value_count(job, "advice"); i++)
        print_clean("Advice: %s", value_text(value_item(job, "advice", i), "text"));
}

static void print_remarks(json_object *job)
{
    size_t attempts = value_count(job, "attempts"), warnings = value_count(job, "warnings");
    const char *id = value_text(job, "id"), *mark = strpbrk(id, "_+");
    bool is_part = mark && !value_is_true(job, "self_reported");
    fputs(attempts > 1 || warnings || is_part ? "\n" : "", stdout);
    if (is_part)
        print_clean("This is one %s; jobwatt jobs -j %.*s lists all.",
                    *mark == '_' ? "task of an array" : "part of a heterogeneous job",
                    (int)(mark - id), id);
    for (size_t i = 0; i < warnings; i++)
        print_clean("Warning: %s", value_text(value_item(job, "warnings", i), ""));
    for (size_t i = 0; i < attempts; i++) {
        char start[CELL_BYTES];
        json_object *other = value_item(job, "attempts", i);
        if (value_number(other, "attempt") != value_number(job, "attempt"))
            print_clean("Also with this id: --attempt %.0f, %s, from %s on %s%s",
                        value_number(other, "attempt"), value_text(other, "state"),
                        field_show_named(FOR_JOBS, "start", other, start),
                        value_text(other, "cluster"),
                        value_is_true(other, "self_reported") ? ", self-reported" : "");
    }
}

void job_print(json_object *job, json_object *curves, bool whole)
{
    json_object *gpus = list_gpus(job);
    print_heading(job);
    print_energy(job);
    print_use(job);
    job_print_curves(curves);
    print_table(value_at(job, "hosts"), OF_HOSTS,
                "node,elapsed,energy,cpuutil,mempeak,gpuutil,gpumempeak", whole);
    print_table(gpus, OF_GPUS, "node,gpu,energy,power,util,mempeak,memtotal,temp", whole);
    print_table(value_at(job, "steps"), OF_STEPS,
                "step,name,elapsed,energy,totalcpu,mempeak,gpumempeak", whole);
    job_print_profile(job);
    job_print_stacks(job);
    print_advice(job);
    print_remarks(job);
    json_object_put(gpus);
}
