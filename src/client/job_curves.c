/* A job's curves over all its nodes and GPUs, a line each. */
#include <stdlib.h>
#include <string.h>

#include "analysis/figure.h"
#include "base/array.h"
#include "client/fields.h"
#include "client/job_text.h"
#include "format/json_value.h"

#define LEVELS 8
#define MOST_POINTS (JOB_CURVE_POINTS + 2)

static const struct line {
    const char *title, *of;
    enum {
        OF_ALL,
        OF_HOST,
        OF_DEVICES
    } whose;
    enum {
        ADDED,
        AVERAGED,
        HIGHEST
    } fold;
    enum field_kind kind;
    double scale;
} lines[] = {
    {"Power", "power", OF_ALL, ADDED, KIND_POWER, 1},
    {"Busy CPUs", "util", OF_HOST, ADDED, KIND_COUNT, 0.01},
    {"Memory", "memory", OF_HOST, HIGHEST, KIND_BYTES, 1},
    {"GPU use", "util", OF_DEVICES, AVERAGED, KIND_PERCENT, 1},
    {"GPU memory", "memory", OF_DEVICES, HIGHEST, KIND_BYTES, 1},
};

static double fold_point(const struct line *line, json_object *reply, size_t index)
{
    struct mean mean = {0};
    double highest = NAN;
    for (size_t i = 0; i < value_count(reply, "curves"); i++) {
        json_object *curve = value_item(reply, "curves", i);
        bool of_device = value_text(curve, "device")[0];
        if (strcmp(value_text(curve, "of"), line->of) != 0 ||
            (line->whose != OF_ALL && of_device != (line->whose == OF_DEVICES)))
            continue;
        double value = value_number(value_item(curve, "values", index), "") * line->scale;
        mean_add(&mean, value, 1);
        highest = fmax(highest, value);
    }
    return line->fold == HIGHEST || isnan(highest) ? highest
           : line->fold == ADDED                   ? mean.sum
                                                   : mean_value(mean);
}

static bool can_show_blocks(void)
{
    const char *all = getenv("LC_ALL"), *type = getenv("LC_CTYPE"), *language = getenv("LANG");
    const char *locale = all && *all ? all : type && *type ? type : language ? language : "";
    return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
}

void job_print_curves(json_object *reply)
{
    static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t count = value_count(value_item(reply, "curves", 0), "values");
    count = count < MOST_POINTS ? count : MOST_POINTS;
    fputs(count ? "\n" : "", stdout);
    for (const struct line *line = lines; line < lines + ARRAY_LENGTH(lines); line++) {
        double values[MOST_POINTS], top = NAN;
        char cell[CELL_BYTES];
        for (size_t i = 0; i < count; i++)
            top = fmax(top, values[i] = fold_point(line, reply, i));
        if (isnan(top))
            continue;
        top = line->kind == KIND_PERCENT ? 100 : line->kind == KIND_COUNT ? ceil(top) : top;
        printf("%-11s", line->title);
        for (size_t i = 0; i < count; i++) {
            int level = top > 0 && values[i] > 0
                            ? (int)figure_clamp(LEVELS * values[i] / top - 0.5, 0, LEVELS - 1)
                            : 0;
            if (isnan(values[i]) || !can_show_blocks())
                putchar(isnan(values[i]) ? ' ' : "_.:-=+*#"[level]);
            else
                fputs(blocks[level], stdout);
        }
        printf(" 0 to %s\n", field_show_number(line->kind, top, cell));
    }
}
