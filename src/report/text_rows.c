#include "report/text_rows.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/array.h"

#define MOST_OUTLIERS 5
/*
 * An outlier is far from the median both for the scatter of the rest (3.5 standard deviations of a
 * normal distribution, in median absolute deviations) and for its size.
 */
#define OUTLIER_DEVIATIONS 5.2
#define OUTLIER_FRACTION 0.1

enum {
    LEAST,
    MEDIAN,
    MOST,
    SUMMARY_ROWS
};

struct summary {
    double values[SUMMARY_ROWS];
    bool modelled;
};

void rows_add(struct rows *rows, const void *figures, const char *format, ...)
{
    char label[512];
    va_list args;
    va_start(args, format);
    vsnprintf(label, sizeof label, format, args);
    va_end(args);
    const void **slot = ARRAY_ADD(rows->figures, rows->count);
    if (slot && text_list_add(&rows->labels, label) == 0)
        *slot = figures;
    else if (slot)
        rows->count--;
}

static struct table start_table(const struct column *columns, const char *const heading[2])
{
    struct table table = {.left_columns = 1};
    for (int line = 0; line < 2; line++) {
        table_add(&table, "%s", heading[line]);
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

static void add_cell(struct table *table, const struct column *column, double value, bool modelled)
{
    char text[UNITS_TEXT];
    table_add(table, "%s%s", modelled ? "~" : "", column->format(text, value));
}

static void add_row(struct table *table, const struct column *columns, const char *label,
                    const void *figures)
{
    table_add(table, "%s", label);
    for (const struct column *column = columns; column->key; column++) {
        if (column->format)
            add_cell(table, column, column_value(column, figures),
                     column_is_modelled(column, figures));
    }
}

static int compare_values(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Sorts them. */
static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_values);
    return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

/* Raises the oddness of each row that stands out in this column, to at most 1. */
static struct summary summarise(const struct rows *rows, const struct column *column,
                                double *values, double *oddness)
{
    struct summary summary = {{NAN, NAN, NAN}};
    size_t known = 0;
    for (size_t i = 0; i < rows->count; i++) {
        values[known] = column_value(column, rows->figures[i]);
        known += !isnan(values[known]);
        summary.modelled |= column_is_modelled(column, rows->figures[i]);
    }
    if (!known)
        return summary;
    double median = summary.values[MEDIAN] = median_of(values, known);
    summary.values[LEAST] = values[0];
    summary.values[MOST] = values[known - 1];

    for (size_t i = 0; i < known; i++)
        values[i] = fabs(values[i] - median);
    double usual = median_of(values, known);
    for (size_t i = 0; column->finds_outliers && i < rows->count; i++) {
        double value = column_value(column, rows->figures[i]), distance = fabs(value - median);
        if (isnan(value) && 2 * known > rows->count)
            oddness[i] = 1;
        else if (distance > OUTLIER_DEVIATIONS * usual &&
                 distance > OUTLIER_FRACTION * fabs(median))
            figure_raise(&oddness[i], distance / (distance + fabs(median)));
    }
    return summary;
}

/* Returns the number of outliers, shown or not. scratch has two zeroed values for each row. */
static size_t add_summary(struct table *table, const struct rows *rows, double *scratch)
{
    static const char *const labels[SUMMARY_ROWS] = {"Least", "Median", "Most"};
    struct summary summaries[TABLE_MAX_COLUMNS] = {0};
    const struct column *shown[TABLE_MAX_COLUMNS];
    double *oddness = scratch + rows->count;
    size_t count = 0, outliers = 0;
    for (const struct column *column = rows->columns; column->key; column++) {
        if (column->format) {
            shown[count] = column;
            summaries[count++] = summarise(rows, column, scratch, oddness);
        }
    }
    for (int line = 0; line < SUMMARY_ROWS; line++) {
        table_add(table, "%s", labels[line]);
        for (size_t i = 0; i < count; i++)
            add_cell(table, shown[i], summaries[i].values[line], summaries[i].modelled);
    }
    for (size_t i = 0; i < rows->count; i++)
        outliers += oddness[i] > 0;
    for (size_t n = 0; n < outliers && n < MOST_OUTLIERS; n++) {
        size_t oddest = 0;
        for (size_t i = 1; i < rows->count; i++)
            oddest = oddness[i] > oddness[oddest] ? i : oddest;
        add_row(table, rows->columns, rows->labels.items[oddest], rows->figures[oddest]);
        oddness[oddest] = 0;
    }
    return outliers;
}

static void explain_summary(const struct rows *rows, const char *noun, size_t outliers, FILE *out)
{
    char odd[96] = "none stands out";
    if (outliers > MOST_OUTLIERS)
        snprintf(odd, sizeof odd, "%d of %zu outliers are named", MOST_OUTLIERS, outliers);
    else if (outliers)
        snprintf(odd, sizeof odd, "outliers are named");
    markup_note(rows->markup, out, "Of %zu %s, %s; \"jobwatt report --all-hosts\" lists all.",
                rows->count, noun, odd);
}

void rows_print(struct rows *rows, const char *const heading[2], const void *all, size_t most,
                const char *noun, FILE *out)
{
    struct table table = start_table(rows->columns, heading);
    double *scratch = rows->count > most ? calloc(2 * rows->count, sizeof *scratch) : NULL;
    size_t outliers = scratch ? add_summary(&table, rows, scratch) : 0;
    for (size_t i = 0; !scratch && i < rows->count; i++)
        add_row(&table, rows->columns, rows->labels.items[i], rows->figures[i]);
    if (all)
        add_row(&table, rows->columns, "All", all);
    markup_table(rows->markup, &table, 2, out);
    if (scratch)
        explain_summary(rows, noun, outliers, out);
    free(scratch);
    free(rows->figures);
    text_list_clear(&rows->labels);
}
