#include "report/text.h"

static struct table start_table(const struct column *columns, const char *first_heading)
{
    struct table table = {.left_columns = 1};
    for (int line = 0; line < 2; line++) {
        table_add(&table, "%s", line ? first_heading : "");
        table.columns = 1;
        for (const struct column *column = columns; column->key; column++) {
            if (column->format) {
                table_add(&table, "%s", column->heading[line]);
                table.columns++;
            }
        }
    }
    return table;
}

static void add_figures(struct table *table, const struct column *columns, const void *figures)
{
    char text[UNITS_TEXT];
    for (const struct column *column = columns; column->key; column++) {
        if (column->format)
            table_add(table, "%s%s", column_is_modelled(column, figures) ? "~" : "",
                      column->format(text, column_value(column, figures)));
    }
}

void text_print_hosts(const struct report *report, FILE *out)
{
    struct table table = start_table(usage_columns, "Host");
    for (size_t i = 0; i < report->host_count; i++) {
        table_add(&table, "%s", report->hosts[i].info.name);
        add_figures(&table, usage_columns, &report->hosts[i].usage);
    }
    table_add(&table, "All");
    add_figures(&table, usage_columns, &report->usage);
    table_print(&table, out);
}

static void add_gpu_name(struct table *table, const char *host, const struct device *device)
{
    char share[32] = "";
    if (device->kind == DEVICE_GPU && device->share_num != device->share_den)
        snprintf(share, sizeof share, " (%u/%u)", device->share_num, device->share_den);
    if (device->kind != DEVICE_GPU)
        table_add(table, "  %s", device->name);
    else if (host)
        table_add(table, "%s %s%s", host, device->name, share);
    else /* The start of a UUID is enough to find the card again. */
        table_add(table, "%s%s%.12s%s", device->name, device->id[0] ? " " : "", device->id, share);
}

void text_print_gpus(const struct report *report, FILE *out)
{
    struct table table = start_table(gpu_columns, "GPU");
    struct text_list models = {0};
    size_t heading_cells = table.cells.count;
    for (const struct host_result *host = report->hosts; host < report->hosts + report->host_count;
         host++) {
        for (size_t i = 0; i < host->gpu_count; i++) {
            const struct device *device = &host->gpus[i].device;
            add_gpu_name(&table, report->host_count > 1 ? host->info.name : NULL, device);
            add_figures(&table, gpu_columns, &host->gpus[i]);
            char size[UNITS_TEXT];
            if (device->kind == DEVICE_GPU && device->model[0])
                text_list_addf(
                    &models, "%s%s%s", device->model, device->mem_total_bytes ? ", " : "",
                    device->mem_total_bytes ? units_bytes(size, (double)device->mem_total_bytes)
                                            : "");
        }
    }
    if (table.cells.count > heading_cells) {
        fputc('\n', out);
        table_print(&table, out);
    }
    for (size_t i = 0; i < models.count; i++)
        paragraph_print(out, 2, "GPU model: %s", models.items[i]);
    text_list_clear(&table.cells);
    text_list_clear(&models);
}
