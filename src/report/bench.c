/* github-action-benchmark's customSmallerIsBetter. Names and units stay alike from run to run. */
#include <stdlib.h>

#include "report/json_build.h"
#include "report/rounds.h"

struct entry {
    const char *region; /* NULL for the whole run */
    const char *quantity, *unit;
    const struct spread *spread;
    bool modelled, interpolated;
};

static void add_entry(json_object *array, const struct report *report, struct entry entry)
{
    const struct spread *spread = entry.spread;
    char text[1024];
    if (!spread->count)
        return;
    json_object *object = json_add_object(array);
    snprintf(text, sizeof text, "%s%s%s - %s", report->app, entry.region ? " / " : "",
             entry.region ? entry.region : "", entry.quantity);
    json_put_text(object, "name", text);
    json_put_text(object, "unit", entry.unit);
    json_put_number(object, "value", spread->mean);
    if (spread->count > 1) {
        snprintf(text, sizeof text, "± %.6g", spread_deviation(spread));
        json_put_text(object, "range", text);
    }
    int length = snprintf(text, sizeof text, "1 round");
    if (spread->count > 1)
        length =
            snprintf(text, sizeof text, "mean of %llu rounds, from %.6g to %.6g %s",
                     (unsigned long long)spread->count, spread->least, spread->most, entry.unit);
    snprintf(text + length, sizeof text - (size_t)length, "%s%s%s%s",
             entry.modelled ? "; modelled" : "", entry.interpolated ? "; interpolated" : "",
             report->complete ? "" : "; the run is incomplete",
             report->exit_status ? "; the run failed" : "");
    json_put_text(object, "extra", text);
}

int report_write_bench(const struct report *report, FILE *out)
{
    struct region_means_list regions;
    int rc = region_means_of(report, &regions);
    if (rc < 0)
        return rc;
    json_object *array = json_object_new_array();
    struct round_means means = round_means_of(report);
    add_entry(array, report, (struct entry){NULL, "runtime", "s", &means.runtime_s});
    add_entry(array, report, (struct entry){NULL, "energy", "J", &means.energy_j, means.modelled});
    for (size_t i = 0; i < regions.count; i++) {
        const struct region_means *region = &regions.items[i];
        add_entry(array, report, (struct entry){region->name, "runtime", "s", &region->runtime_s});
        add_entry(array, report,
                  (struct entry){region->name, "energy", "J", &region->energy_j, region->modelled,
                                 region->interpolated});
    }
    region_means_clear(&regions);
    json_print(array, out);
    return 0;
}
