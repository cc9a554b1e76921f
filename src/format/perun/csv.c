#include <errno.h>
#include <stdlib.h>

#include "base/csv_cell.h"
#include "format/perun/formats.h"

/* The cells that all of a sensor's rows share, each after a comma. The caller frees them. */
static char *shared_cells(const struct perun_item *const path[4], const struct perun_item *values)
{
    char *text = NULL, number[PERUN_NUMBER_BYTES];
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    for (size_t i = 0; i < 5; i++)
        csv_cell_append(out, i < 4 ? path[i]->name : perun_text(values, "unit", ""));
    fprintf(out, ",%s", perun_spell_real(number, perun_number(values, "mag"), false));
    fclose(out);
    return text;
}

static void write_sensor(struct perun_tree *tree, const struct perun_item *const path[4],
                         size_t *row, FILE *out)
{
    const struct perun_item *raw = perun_group(path[3], "raw_data");
    const struct perun_item *times = perun_find(raw, PERUN_DATASET, "timesteps");
    const struct perun_item *values = perun_find(raw, PERUN_DATASET, "values");
    if (!times || !values)
        return;
    char *cells = shared_cells(path, values), time[PERUN_NUMBER_BYTES], value[PERUN_NUMBER_BYTES];
    union perun_value *ts = perun_fetch(tree, times), *vs = perun_fetch(tree, values);
    if (!cells)
        tree->failure = -ENOMEM;
    for (size_t i = 0; cells && ts && vs && i < times->array.count && i < values->array.count; i++)
        fprintf(out, "%zu%s,%s,%s\n", (*row)++, cells, perun_spell(time, times->type, ts[i], true),
                isnan(perun_to_double(values->type, vs[i]))
                    ? ""
                    : perun_spell(value, values->type, vs[i], true));
    free(cells);
    free(ts);
    free(vs);
}

void perun_csv_write(struct perun_tree *tree, const struct perun_item *run, FILE *out)
{
    size_t row = 0;
    fputs(",run id,hostname,device_group,sensor,unit,magnitude,timestep,value\n", out);
    PERUN_EACH_NODE (round, run) {
        PERUN_EACH_NODE (host, round) {
            PERUN_EACH_NODE (devices, host) {
                PERUN_EACH_NODE (sensor, devices)
                    write_sensor(tree, (const struct perun_item *[]){round, host, devices, sensor},
                                 &row, out);
            }
        }
    }
}
