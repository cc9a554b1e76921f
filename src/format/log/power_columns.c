#include "format/log/power_columns.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "format/table/number.h"

static const char *const option_names[METERED_KINDS] = {"--cpu-columns", "--dram-columns",
                                                        "--gpu-columns", "--node-column"};

struct candidate {
    struct power_name name;
    bool counts, by_option;
};

struct choice {
    const struct csv_table *table;
    struct candidate *candidates; /* one for each column */
    const char *options[METERED_KINDS];
    struct text_list *warnings;
    struct error *err;
};

static bool is_open(const struct candidate *candidate, enum device_kind kind)
{
    return !candidate->by_option && candidate->name.kind == kind &&
           candidate->name.sign != POWER_NEVER;
}

size_t power_columns_find(const struct csv_table *table, const char *names)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (!words_are(&table->columns[i].words, names))
            continue;
        for (size_t row = 0; row < table->row_count; row++) {
            if (!number_is_missing(table_cell(table, row, i)))
                return i;
        }
    }
    return NO_COLUMN;
}

/* The column that says which GPU a row is about, or NO_COLUMN. */
static size_t find_gpu_id(const struct csv_table *table)
{
    size_t column = power_columns_find(table, "gpu id|gpu index|gpu idx|gpu uuid|gpu number");
    if (column != NO_COLUMN || (column = power_columns_find(table, "gpu")) == NO_COLUMN)
        return column;
    /* A plain "gpu" is watts, unless it holds names or counts up from 0. */
    bool zero = false;
    for (size_t row = 0; row < table->row_count; row++) {
        const char *cell = table_cell(table, row, column);
        struct number number;
        if (number_is_missing(cell))
            continue;
        if (!number_scan(cell, &number))
            return row ? NO_COLUMN : column;
        if (number.digits >= 16 || number.exponent || *number.suffix)
            return NO_COLUMN;
        zero |= !number.digits;
    }
    return zero ? column : NO_COLUMN;
}

static int take_named(struct choice *choice, enum device_kind kind, const char *name)
{
    const struct csv_table *table = choice->table;
    size_t column;
    int rc = table_find_column(table, name, option_names[kind], &column, choice->err);
    if (rc < 0)
        return rc;
    struct candidate *candidate = &choice->candidates[column];
    if (candidate->by_option || candidate->name.other_unit)
        return error_set(choice->err, -EINVAL, "column '%.60s' of %s (%s) %s",
                         table->columns[column].name, table->path, option_names[kind],
                         candidate->by_option ? "is already in use" : "is not in a unit of power");
    candidate->name.kind = kind;
    candidate->counts = candidate->by_option = true;
    return 0;
}

static int take_option(struct choice *choice, enum device_kind kind)
{
    const char *option = choice->options[kind];
    size_t column;
    if (!*option || strcmp(option, "none") == 0)
        return 0;
    if (kind == DEVICE_NODE || table_find_column(choice->table, option, "", &column, NULL) == 0)
        return take_named(choice, kind, option);
    char *list = strdup(option), *rest = list;
    int rc = list ? 0 : error_no_memory(choice->err);
    while (rc == 0 && rest)
        rc = take_named(choice, kind, text_trim(strsep(&rest, ",")));
    free(list);
    return rc;
}

/* Of nvidia-smi's many columns with "power" in their names, leaves one, as a GPU's. */
static bool recognise_nvidia_smi(struct choice *choice)
{
    static const char *const preferred[] = {"power draw|power draw w",
                                            "power draw instant|power draw instant w",
                                            "power draw average|power draw average w"};
    const struct csv_table *table = choice->table;
    bool dotted = false, neighbours = false;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct words *words = &table->columns[i].words;
        dotted |= words_begin(words, "power draw") && strchr(table->columns[i].name, '.');
        neighbours |= words_begin(words, "utilization gpu|temperature gpu|pstate");
    }
    size_t draw = NO_COLUMN;
    for (size_t i = 0; i < ARRAY_LENGTH(preferred) && draw == NO_COLUMN; i++)
        draw = power_columns_find(table, preferred[i]);
    /* Renamed to power_draw, it is still known by its neighbours. */
    if (!dotted && !(neighbours && draw != NO_COLUMN))
        return false;
    for (size_t i = 0; i < table->column_count; i++) {
        struct power_name *name = &choice->candidates[i].name;
        const struct words *words = &table->columns[i].words;
        if (i == draw || (draw == NO_COLUMN && words_are(words, preferred[0])))
            name->kind = DEVICE_GPU;
        else if (name->sign != POWER_STATED || strchr(table->columns[i].name, '.') ||
                 words_have(words, "power draw"))
            name->sign = POWER_NEVER;
    }
    return true;
}

static int fail_ambiguous(const struct choice *choice, enum device_kind kind, const char *doubt)
{
    char list[400] = "";
    for (size_t i = 0; i < choice->table->column_count; i++) {
        if (choice->candidates[i].counts && choice->candidates[i].name.kind == kind)
            table_list_column(choice->table, i, list, sizeof list);
    }
    return error_set(choice->err, -EINVAL, "%s:%u: columns %s are ambiguous: %s with %s%s",
                     choice->table->path, choice->table->header_line, list, doubt,
                     option_names[kind],
                     kind == DEVICE_NODE ? " (or none), and components with --cpu-columns, "
                                           "--dram-columns or --gpu-columns"
                                         : "");
}

/* Whether a column is the sum of the others of its kind, within 2% over the first rows. */
static bool is_their_sum(const struct choice *choice, size_t total)
{
    const struct csv_table *table = choice->table;
    const struct power_name *name = &choice->candidates[total].name;
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        count += choice->candidates[i].counts && choice->candidates[i].name.kind == name->kind;
    if (count == 2 && !name->total) /* two devices may well draw the same */
        return false;
    double whole = 0, parts = 0;
    for (size_t row = 0; row < table->row_count && row < 200; row++) {
        double row_whole = 0, row_parts = 0;
        bool complete = true;
        for (size_t i = 0; complete && i < table->column_count; i++) {
            const struct candidate *candidate = &choice->candidates[i];
            struct number number;
            if (!candidate->counts || candidate->name.kind != name->kind)
                continue;
            complete = number_scan(table_cell(table, row, i), &number);
            *(i == total ? &row_whole : &row_parts) +=
                number_value(&number) * candidate->name.unit_w;
        }
        whole += complete ? row_whole : 0;
        parts += complete ? row_parts : 0;
    }
    return whole > 0 && parts > whole * 0.98 && parts < whole * 1.02;
}

static int leave_out(struct choice *choice, size_t column, const char *why)
{
    struct candidate *candidate = &choice->candidates[column];
    candidate->counts = false;
    return table_warn(choice->warnings, choice->err,
                      "Left out column '%.60s' of %s, %s; %s chooses otherwise.",
                      choice->table->columns[column].name, choice->table->path, why,
                      option_names[candidate->name.kind]);
}

static int check_overlaps(struct choice *choice, enum device_kind kind)
{
    const struct csv_table *table = choice->table;
    for (size_t i = 0; i < table->column_count; i++) {
        struct candidate *one = &choice->candidates[i];
        for (size_t j = 0; one->counts && one->name.kind == kind && j < table->column_count; j++) {
            const struct candidate *other = &choice->candidates[j];
            if (j == i || !other->counts || other->name.kind != kind)
                continue;
            if (one->name.key.text[0] && !words_begin(&other->name.key, one->name.key.text))
                continue;
            if (other->name.total && !one->name.total &&
                !strcmp(other->name.key.text, one->name.key.text))
                continue; /* it is checked in its own turn */
            if (!is_their_sum(choice, i))
                return fail_ambiguous(choice, kind, "one may include another; list those to add");
            one->counts = false;
        }
    }
    return 0;
}

static int choose_components(struct choice *choice, enum device_kind kind, bool any_stated)
{
    size_t count = choice->table->column_count;
    bool stated = false, whole = false;
    for (size_t i = 0; i < count; i++) {
        struct candidate *candidate = &choice->candidates[i];
        if (!is_open(candidate, kind))
            continue;
        candidate->counts = true;
        stated |= candidate->name.sign == POWER_STATED && !candidate->name.rail;
        whole |= candidate->name.sign >= POWER_LIKELY && !candidate->name.rail;
    }
    int rc = 0;
    for (size_t i = 0; i < count && rc == 0; i++) {
        const struct power_name *name = &choice->candidates[i].name;
        if (!is_open(&choice->candidates[i], kind))
            continue;
        if (name->sign == POWER_UNKNOWN ? any_stated || whole
                                        : name->sign == POWER_LIKELY && stated)
            rc = leave_out(choice, i, "whose name does not say watts");
        else if (name->rail && whole)
            rc = leave_out(choice, i, "which seems to be part of another");
    }
    return rc < 0 ? rc : check_overlaps(choice, kind);
}

static int choose_node(struct choice *choice, bool alone)
{
    size_t count = choice->table->column_count, found = 0;
    enum power_sign best = alone ? POWER_UNKNOWN : POWER_LIKELY;
    for (size_t i = 0; i < count; i++) {
        const struct candidate *candidate = &choice->candidates[i];
        if (is_open(candidate, DEVICE_NODE) && !candidate->name.empty &&
            candidate->name.sign > best)
            best = candidate->name.sign;
    }
    for (size_t i = 0; i < count; i++) {
        struct candidate *candidate = &choice->candidates[i];
        if (is_open(candidate, DEVICE_NODE) && !candidate->name.empty &&
            candidate->name.sign == best) {
            candidate->counts = true;
            found++;
        }
    }
    return found < 2 ? 0 : fail_ambiguous(choice, DEVICE_NODE, "name the whole node's meter");
}

static int choose(struct choice *choice)
{
    const struct csv_table *table = choice->table;
    int rc = 0;
    for (enum device_kind kind = 0; kind < METERED_KINDS && rc == 0; kind++)
        rc = choice->options[kind] ? take_option(choice, kind) : 0;
    bool any_stated = false, alone = true;
    for (size_t i = 0; i < table->column_count; i++)
        any_stated |= choice->candidates[i].name.sign == POWER_STATED;
    for (enum device_kind kind = 0; kind < DEVICE_NODE && rc == 0; kind++)
        rc = choice->options[kind] ? 0 : choose_components(choice, kind, any_stated);
    for (size_t i = 0; i < table->column_count; i++)
        alone &= !choice->candidates[i].counts;
    return rc < 0 || choice->options[DEVICE_NODE] ? rc : choose_node(choice, alone);
}

static int list_chosen(const struct choice *choice, struct power_columns *columns)
{
    const struct csv_table *table = choice->table;
    char list[400] = "";
    size_t empty = NO_COLUMN;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct power_name *name = &choice->candidates[i].name;
        table_list_column(table, i, list, sizeof list);
        if (name->empty && name->sign == POWER_STATED)
            empty = i;
        if (!choice->candidates[i].counts)
            continue;
        if (name->unit_in_doubt && name->kind == DEVICE_NODE)
            return error_set(
                choice->err, -EINVAL,
                "%s:%u: the unit of column '%.60s' is ambiguous; write mW or megawatts",
                table->path, table->header_line, table->columns[i].name);
        if (name->sign == POWER_UNKNOWN && !choice->candidates[i].by_option &&
            table_warn(choice->warnings, choice->err, "Took column '%.60s' of %s to be watts.",
                       table->columns[i].name, table->path) < 0)
            return -ENOMEM;
        struct power_column *item = ARRAY_ADD(columns->items, columns->count);
        if (!item)
            return error_no_memory(choice->err);
        bool numbered = name->key.text[0] >= '0' && name->key.text[0] <= '9';
        *item =
            (struct power_column){i, name->kind, name->unit_w,
                                  name->kind != DEVICE_NODE && (numbered || columns->nvidia_smi)};
    }
    /* nvidia-smi lists every kind of power, whichever the card has. */
    if (columns->count && empty != NO_COLUMN && !choice->candidates[empty].counts &&
        !columns->nvidia_smi)
        return table_warn(choice->warnings, choice->err, "Column '%.60s' of %s has no readings.",
                          table->columns[empty].name, table->path);
    if (columns->count)
        return 0;
    if (empty != NO_COLUMN)
        return error_set(choice->err, -EINVAL, "column '%.60s' of %s has no readings",
                         table->columns[empty].name, table->path);
    return error_set(choice->err, -EINVAL,
                     "%s:%u: no column of watts among %s; name one with --node-column, "
                     "--cpu-columns, --dram-columns or --gpu-columns",
                     table->path, table->header_line, list);
}

int power_columns_choose(const struct csv_table *table, const struct time_column *times,
                         const struct power_log_options *options, struct power_columns *columns,
                         struct text_list *warnings, struct error *err)
{
    *columns = (struct power_columns){0};
    struct choice choice = {
        .table = table,
        .candidates = calloc(table->column_count, sizeof *choice.candidates),
        .options = {options->cpu_columns, options->dram_columns, options->gpu_columns,
                    options->node_column},
        .warnings = warnings,
        .err = err,
    };
    if (!choice.candidates)
        return error_no_memory(err);
    size_t gpu_id = find_gpu_id(table), others = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        struct power_name *name = &choice.candidates[i].name;
        power_name_read(table, i, name);
        choice.candidates[i].by_option = i == times->column || i == times->clock_column;
        others += i != gpu_id && name->sign >= POWER_LIKELY && name->kind != DEVICE_CPU &&
                  name->kind != DEVICE_DRAM;
    }
    columns->nvidia_smi = recognise_nvidia_smi(&choice);
    /* In "time,gpu,power", each row is about the GPU that it names. */
    for (size_t i = 0; gpu_id != NO_COLUMN && others && i < table->column_count; i++) {
        struct power_name *name = &choice.candidates[i].name;
        if (i == gpu_id)
            name->sign = POWER_NEVER;
        else if (name->kind == DEVICE_NODE && others == 1 &&
                 !words_have(&table->columns[i].words, "wall|node|system|total|pdu|bmc"))
            name->kind = DEVICE_GPU;
    }
    int rc = choose(&choice);
    if (rc == 0)
        rc = list_chosen(&choice, columns);
    free(choice.candidates);
    return rc;
}
