/* The unit of a series, from an option, its column's name, its cells or a column of units. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "format/series/columns.h"
#include "format/table/number.h"

struct named_scale {
    const char *names;
    double scale;
};

static const struct named_scale energies_kwh[] = {
    {"kwh|k wh|kw h", 1}, {"mwh|m wh|mw h", 1e3}, {"gwh", 1e6}, {"wh", 1e-3},
    {"mj", 1 / 3.6},      {"gj", 1e3 / 3.6},      {0},
};

static const struct named_scale masses_g[] = {
    {"lb|lbs|pounds|lbco|lbsco|lbco\u2082|lbsco\u2082", 453.59237},
    {"kg|kgco|kgco\u2082|kgco\u2082e|kgco\u2082eq|kilograms", 1e3},
    {"t|tco|tco\u2082|tco\u2082e|tco\u2082eq|tonne|tonnes", 1e6},
    {"g|gr|gram|grams|gco|gco\u2082|gco\u2082e|gco\u2082eq|geq|gper", 1},
    {0},
};

static const struct named_scale hundredths[] = {
    {"c|ct|cts|cent|cents|eurocent|eurocents|centimes|p|pence|rp|rappen|ore|\u00f8re|\u00f6re|"
     "\u00a2|c\u20ac|\u20acct|\u20acc",
     0.01},
    {0},
};

static const struct {
    const char *code, *sign, *names;
} currencies[] = {
    {"EUR", "\u20ac", "eur|euro|euros|eurocent|eurocents"},
    {"GBP", "\u00a3", "gbp|pence|p kwh|p per kwh"},
    {"CHF", NULL, "chf|rp|rappen"},
    {"USD", NULL, "usd"},
    {"AUD", NULL, "aud"},
    {"CAD", NULL, "cad"},
    {"CNY", NULL, "cny"},
    {"CZK", NULL, "czk"},
    {"DKK", NULL, "dkk"},
    {"INR", "\u20b9", "inr"},
    {"JPY", NULL, "jpy|yen"},
    {"NOK", NULL, "nok"},
    {"PLN", NULL, "pln"},
    {"SEK", NULL, "sek"},
    {"$", "$", ""},
};

const char *series_currency(const char *text)
{
    struct words words;
    words_split(&words, text);
    for (size_t i = 0; i < ARRAY_LENGTH(currencies); i++) {
        if (words_have(&words, currencies[i].names) ||
            (currencies[i].sign && strstr(text, currencies[i].sign)))
            return currencies[i].code;
    }
    return NULL;
}

size_t series_sign_bytes(const char *cell)
{
    cell += *cell == '-';
    for (size_t i = 0; i < ARRAY_LENGTH(currencies); i++) {
        const char *rest = currencies[i].sign ? text_after(cell, currencies[i].sign) : NULL;
        if (rest)
            return (size_t)(rest - cell) + strspn(rest, " ");
    }
    return 0;
}

static double find_scale(const struct words *words, const struct named_scale *scales)
{
    while (scales->names && !words_have(words, scales->names))
        scales++;
    return scales->scale;
}

/* 0 if the text names no unit, and NAN if it names too little of one. */
static double scale_of(const char *text, enum series_kind kind)
{
    struct words words;
    words_split(&words, text);
    double kwh = find_scale(&words, energies_kwh);
    double amount = find_scale(&words, kind == SERIES_CARBON ? masses_g : hundredths);
    if (!kwh && !amount)
        return kind == SERIES_CARBON && words_have(&words, "moer") ? NAN : 0;
    /* Grams and cents go with a kWh; kilograms and pounds go with either. */
    if (kind == SERIES_CARBON && (kwh ? !amount && kwh != 1 : amount != 1))
        return NAN;
    return (amount ? amount : 1) / (kwh ? kwh : 1);
}

/* Accounts write -5 as (5) or 5-. */
static void mend_minus(char *cell)
{
    size_t length = strlen(cell);
    if (length < 2 || (*cell == '(' ? cell[length - 1] != ')' : cell[length - 1] != '-'))
        return;
    if (*cell != '(')
        memmove(cell + 1, cell, length - 1);
    else
        cell[length - 1] = '\0';
    *cell = '-';
}

/* Moves each currency sign out of its cell's way, and gives the first in `sign`. */
static void strip_signs(struct csv_table *table, size_t column, char sign[8])
{
    for (size_t row = 0; column != NO_COLUMN && row < table->row_count; row++) {
        if (column >= table->rows[row].cell_count)
            continue;
        uint32_t *offset = &table->cells[table->rows[row].first_cell + column];
        mend_minus(table->text + *offset);
        const char *cell = table_cell(table, row, column);
        size_t bytes = series_sign_bytes(cell);
        if (!bytes)
            continue;
        bool minus = *cell == '-';
        if (!sign[0])
            snprintf(sign, 8, "%.*s", (int)bytes, cell + minus);
        *offset += (uint32_t)bytes;
        if (minus)
            table->text[*offset] = '-';
    }
}

#define UNIT_TEXT 640

/* Adds what a row says of its unit to the text. False if it has no number. */
static bool add_row_unit(const struct csv_table *table, size_t row, size_t column,
                         char text[UNIT_TEXT])
{
    struct number number;
    if (!number_scan(table_cell(table, row, column), &number))
        return false;
    for (size_t i = 0; i < table->column_count; i++) {
        size_t used = strlen(text);
        if (i == column ||
            words_are(&table->columns[i].words, "unit|units|currency|einheit|unit of measure"))
            snprintf(text + used, UNIT_TEXT - used, " %.40s",
                     i == column ? number.suffix : table_cell(table, row, i));
    }
    return true;
}

static bool same_unit(const char *a, const char *b, enum series_kind kind)
{
    if (strcmp(a, b) == 0)
        return true;
    const char *left = series_currency(a), *right = series_currency(b);
    return scale_of(a, kind) == scale_of(b, kind) && (!left || !right || left == right);
}

static int gather_unit(const struct csv_table *table, size_t column, enum series_kind kind,
                       const char *sign, char text[UNIT_TEXT], struct error *err)
{
    char heading[UNIT_TEXT], other[UNIT_TEXT];
    snprintf(heading, sizeof heading, "%.120s %.60s %s", table->columns[column].name,
             table->columns[column].unit, sign);
    size_t first = SIZE_MAX, bytes = strlen(heading) + 1;
    memcpy(text, heading, bytes);
    for (size_t row = 0; row < table->row_count; row++) {
        memcpy(other, heading, bytes);
        if (!add_row_unit(table, row, column, other))
            continue;
        if (first == SIZE_MAX) {
            first = row;
            memcpy(text, other, UNIT_TEXT);
        } else if (!same_unit(text, other, kind)) {
            return table_fail(table, row, err, "'%.40s' has another unit than '%.40s' on line %u",
                              table_cell(table, row, column), table_cell(table, first, column),
                              table->rows[first].line);
        }
    }
    return 0;
}

int series_find_unit(struct csv_table *table, const struct series_options *options,
                     struct series_values *values, struct text_list *warnings, struct error *err)
{
    const char *kind = series_kind_names[options->kind];
    const char *name = table->columns[values->column].name;
    const char *examples =
        options->kind == SERIES_CARBON ? "g/kWh, kg/MWh or lbs/MWh" : "EUR/kWh, EUR/MWh or ct/kWh";
    char sign[8] = "", text[UNIT_TEXT];
    strip_signs(table, values->column, sign);
    strip_signs(table, values->spare, sign);
    int rc = gather_unit(table, values->column, options->kind, sign, text, err);
    if (rc < 0)
        return rc;
    double stated = scale_of(text, options->kind);
    double scale = options->unit ? scale_of(options->unit, options->kind) : stated;
    if (options->unit && !(scale > 0))
        return error_set(err, -EINVAL, "--%s-unit takes a unit such as %s, not '%.40s'", kind,
                         examples, options->unit);
    if (isnan(scale))
        return error_set(err, -EINVAL,
                         "%s:%u: the unit of column '%.60s' is unclear; give --%s-unit, such as %s",
                         table->path, table->header_line, name, kind, examples);
    values->unit_known = scale > 0;
    values->scale = scale > 0 ? scale : 1;
    double spare = values->spare == NO_COLUMN
                       ? 0
                       : scale_of(table->columns[values->spare].name, options->kind);
    if (spare && spare != stated)
        values->spare = NO_COLUMN;
    if (options->kind == SERIES_PRICE && options->unit)
        values->currency = series_currency(options->unit);
    if (options->kind == SERIES_PRICE && !values->currency)
        values->currency = series_currency(text);
    if (stated > 0 && stated != scale)
        return table_warn(warnings, err,
                          "Column '%.60s' of %s names another unit than --%s-unit, whose %.40s is "
                          "used.",
                          name, table->path, kind, options->unit);
    return 0;
}
