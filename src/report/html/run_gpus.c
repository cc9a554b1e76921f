/* A row of small charts for each GPU or, where there are many, a heat map of each quantity. */
#include <ctype.h>

#include "base/array.h"
#include "report/html/run.h"
#include "report/text.h"

#define MOST_PANEL_ROWS 8
#define STEPS_IN_A_ROW 720

static const struct quantity {
    const char *title, *caption;
    struct html_unit unit;
    enum fold_kind kind;
    enum gpu_course course, low, high;
} quantities[] = {
    {"Utilisation", "Mean utilisation", {"%"}, FOLD_MEAN, GPU_UTIL, GPU_UTIL_LOW, GPU_UTIL_HIGH},
    {"Memory",
     "Highest memory in use by any process",
     {"B", PREFIX_BINARY},
     FOLD_HIGHEST,
     GPU_MEMORY,
     GPU_MEMORY_LOW,
     GPU_MEMORY},
    {"Temperature",
     "Highest temperature",
     {"°C"},
     FOLD_HIGHEST,
     GPU_TEMPERATURE,
     GPU_TEMPERATURE_LOW,
     GPU_TEMPERATURE},
    {"Power", "Mean power", {"W", PREFIX_SI}, FOLD_MEAN, GPU_POWER, GPU_POWER_LOW, GPU_POWER_HIGH},
};

#define QUANTITIES ARRAY_LENGTH(quantities)

/* The same for all GPUs, so that they can be compared. Its top is NAN if none has the quantity. */
static struct chart common_scale(const struct run_page *page, const struct quantity *quantity)
{
    struct chart chart = run_chart(page, quantity->title, quantity->unit);
    struct grid whole = grid_even(page->grid.span_s, 1);
    struct fold fold;
    lanes_fold(&page->gpus, ALL_LANES, quantity->course, &whole, FOLD_HIGHEST, &fold);
    chart.top = quantity->course == GPU_UTIL && fold.any ? 100 : fold.values[0];
    if (lanes_fold(&page->gpus, ALL_LANES, quantity->high, &whole, FOLD_HIGHEST, &fold))
        figure_raise(&chart.top, fold.values[0]);
    /* 0 °C is no more a floor than any other temperature. */
    if (quantity->course == GPU_TEMPERATURE &&
        lanes_fold(&page->gpus, ALL_LANES, GPU_TEMPERATURE_LOW, &whole, FOLD_LOWEST, &fold))
        chart.bottom = fold.values[0] < chart.top - 20 ? fold.values[0] : chart.top - 20;
    chart.edges_s = NULL;
    chart.small = true;
    chart.height_px = page->gpus.count > 2 ? 52 : 96;
    return chart;
}

static void draw_panel(const struct run_page *page, size_t gpu, const struct quantity *quantity,
                       const struct grid *grid, struct chart chart)
{
    struct fold values, low, high;
    struct chart_series series = {.values = values.values, .colour = COLOUR_RED};
    lanes_fold(&page->gpus, gpu, quantity->course, grid, quantity->kind, &values);
    if (lanes_fold(&page->gpus, gpu, quantity->low, grid, FOLD_LOWEST, &low))
        series.low = low.values;
    if (lanes_fold(&page->gpus, gpu, quantity->high, grid, FOLD_HIGHEST, &high))
        series.high = high.values;
    chart.count = grid->count;
    chart.series = &series;
    chart.series_count = 1;
    chart.bare = gpu + 1 < page->gpus.count;
    html_chart(page->out, &chart);
}

static void explain_panels(const struct run_page *page, const struct chart *charts)
{
    char lines[160] = "";
    for (size_t i = 0, used = 0; i < QUANTITIES; i++) {
        const char *caption = quantities[i].caption;
        if (!isnan(charts[i].top))
            used += (size_t)snprintf(lines + used, sizeof lines - used, "%s%c%s", used ? ", " : "",
                                     tolower(*caption), caption + 1);
    }
    html_figure_end(page->out, "%s: %s. Pale bands span all readings in a step.",
                    page->gpus.count > 1 ? "Each GPU, on the same scales" : "The GPU", lines);
}

static void draw_panels(const struct run_page *page)
{
    struct chart charts[QUANTITIES];
    size_t columns = 0;
    for (size_t i = 0; i < QUANTITIES; i++) {
        charts[i] = common_scale(page, &quantities[i]);
        columns += !isnan(charts[i].top);
    }
    if (!columns)
        return;
    if (page->gpus.count == 1 && columns == 4)
        columns = 2;
    struct grid grid = grid_even(page->grid.span_s, STEPS_IN_A_ROW / columns);
    html_figure_begin(page->out);
    for (size_t gpu = 0; gpu < page->gpus.count; gpu++) {
        fprintf(page->out, "<div class=\"panels\" style=\"--columns:%zu\"><h3>", columns);
        html_text(page->out, page->gpus.names.items[gpu]);
        fputs("</h3>\n", page->out);
        for (size_t i = 0; i < QUANTITIES; i++) {
            if (!isnan(charts[i].top))
                draw_panel(page, gpu, &quantities[i], &grid, charts[i]);
        }
        fputs("</div>\n", page->out);
    }
    explain_panels(page, charts);
}

static bool has_gpus(const struct report *report)
{
    for (size_t i = 0; i < report->host_count; i++) {
        if (report->hosts[i].gpu_count)
            return true;
    }
    return false;
}

void run_write_gpus(const struct run_page *page)
{
    if (!has_gpus(page->report))
        return;
    html_section_begin(page->out, page->gpus.count == 1 ? "GPU" : "GPUs");
    if (page->gpus.count <= MOST_PANEL_ROWS)
        draw_panels(page);
    for (size_t i = 0; page->gpus.count > MOST_PANEL_ROWS && i < QUANTITIES; i++) {
        const struct quantity *quantity = &quantities[i];
        run_draw_heat_map(page->out,
                          &(struct lane_view){&page->gpus, quantity->course, quantity->kind,
                                              quantity->title, quantity->unit},
                          "GPUs", quantity->caption);
    }
    text_print_gpus(page->report, MARKUP_HTML, page->out);
    html_section_end(page->out);
}
