#include "format/table/number_column.h"

#include <errno.h>

#define ENOUGH_CELLS 1000

struct evidence {
    size_t points, commas; /* cells that show their decimal mark beyond doubt */
    bool whole_hundreds;   /* 987, as would stand beside 1.234 if that were thousands */
    double largest_doubtful;
};

static void gather(const struct csv_table *table, size_t column, size_t rows,
                   struct evidence *found)
{
    for (size_t row = 0; row < rows && found->points + found->commas < ENOUGH_CELLS; row++) {
        struct number number;
        if (!number_scan(table_cell(table, row, column), &number) || *number.suffix == '.')
            continue;
        double value = number_value(&number);
        if (number.doubtful && value > found->largest_doubtful)
            found->largest_doubtful = value;
        found->points += !number.doubtful && number.mark == '.';
        found->commas += !number.doubtful && number.mark == ',';
        found->whole_hundreds |= !number.mark && value >= 100 && value < 1000;
    }
}

static char shown_mark(const struct evidence *found)
{
    if (!found->points == !found->commas)
        return 0;
    return found->points ? '.' : ',';
}

static int fail_mixed(const struct number_column *numbers, size_t row, struct error *err)
{
    const struct csv_table *table = numbers->table;
    return table_fail(table, row, err,
                      "column '%.60s' has both decimal points and decimal commas, as in '%.40s'; "
                      "use one throughout",
                      table->columns[numbers->column].name,
                      table_cell(table, row, numbers->column));
}

static int settle(struct number_column *numbers, size_t row, const struct number *doubtful,
                  struct error *err)
{
    const struct csv_table *table = numbers->table;
    struct evidence own = {0}, others = {0};
    gather(table, numbers->column, table->row_count, &own);
    if (own.points && own.commas)
        return fail_mixed(numbers, row, err);
    if ((numbers->mark = shown_mark(&own)))
        return 0;
    size_t rows = 1 + (size_t)20 * ENOUGH_CELLS / table->column_count;
    for (size_t i = 0; i < table->column_count; i++)
        gather(table, i, rows < table->row_count ? rows : table->row_count, &others);
    if ((numbers->mark = shown_mark(&others)))
        return 0;

    numbers->mark = doubtful->mark;
    /* Those who group with points separate with semicolons, or show it by rows under 1000. */
    bool looks_grouped = own.whole_hundreds && own.largest_doubtful < 20;
    if (doubtful->mark == '.' && table->separator != ';' && !looks_grouped)
        return 0;
    const char *cell = table_cell(table, row, numbers->column);
    const char *name = table->columns[numbers->column].name;
    if (numbers->presumed == doubtful->mark)
        return table_warn(numbers->warnings, err,
                          "Read each '%c' in the numbers of %s as a decimal mark, since thousands "
                          "would be too large.",
                          doubtful->mark, table->path);
    return table_fail(table, row, err,
                      "'%.40s' in column '%.60s' may be a decimal or thousands; save the file "
                      "without thousands marks, or with two or four decimals",
                      cell, name);
}

int number_column_get(struct number_column *numbers, size_t row, struct number *number,
                      struct error *err)
{
    if (!number_scan(table_cell(numbers->table, row, numbers->column), number))
        return 0;
    if (number->doubtful && !numbers->mark) {
        int rc = settle(numbers, row, number, err);
        if (rc < 0)
            return rc;
    }
    if (!numbers->mark || !number->mark || number->mark == numbers->mark)
        return 1;
    if (!number->doubtful)
        return fail_mixed(numbers, row, err);
    number->exponent += 3;
    return 1;
}

char number_column_presume(const struct csv_table *table, size_t column, double largest)
{
    for (size_t row = 0; row < table->row_count && row < ENOUGH_CELLS; row++) {
        struct number number;
        if (number_scan(table_cell(table, row, column), &number) && number.doubtful &&
            number_value(&number) * 1000 > largest)
            return number.mark;
    }
    return 0;
}
