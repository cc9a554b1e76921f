/* Rows of two devices, sorted into one series, would give their mean where their sum is due. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "format/log/rows.h"

#define SAMPLE_ROWS 4096
#define MOST_GPUS 64

static int compare_rows(const void *a, const void *b)
{
    const struct timed_row *left = a, *right = b;
    if (left->ns != right->ns)
        return left->ns < right->ns ? -1 : 1;
    return (left->row > right->row) - (left->row < right->row);
}

static bool same_power(const struct log_order *order, size_t a, size_t b)
{
    for (size_t i = 0; i < order->columns->count; i++) {
        const double *values = order->values->items[i].values;
        if (islessgreater(values[a], values[b]))
            return false;
    }
    return true;
}

/* Steps against the way that most of the file goes. */
struct disorder {
    size_t count, row;
    int64_t step_ns; /* of the first */
    bool needs_sorting;
};

static struct disorder find_disorder(const struct row_group *group)
{
    struct disorder back = {0}, forth = {0};
    for (size_t i = 1; i < group->count; i++) {
        int64_t step_ns = group->rows[i].ns - group->rows[i - 1].ns;
        struct disorder *way = step_ns < 0 ? &back : &forth;
        if (step_ns && !way->count++) {
            way->row = group->rows[i].row;
            way->step_ns = llabs(step_ns);
        }
    }
    back.needs_sorting = forth.needs_sorting = back.count > 0;
    return back.count <= forth.count ? back : forth;
}

struct repeats {
    size_t count, differing; /* rows with the time of the one before; those with other watts */
    size_t row, times;
    size_t usual, usual_times; /* how many rows most times have, and how many times have so many */
};

static struct repeats find_repeats(const struct log_order *order, const struct row_group *group)
{
    struct repeats repeats = {0};
    size_t sizes[LOG_MAX_DEVICES + 1] = {0};
    for (size_t i = 0, end; i < group->count; i = end) {
        for (end = i + 1; end < group->count && group->rows[end].ns == group->rows[i].ns; end++) {
            bool differs = !same_power(order, group->rows[i].row, group->rows[end].row);
            if (!repeats.count++ || (differs && !repeats.differing))
                repeats.row = group->rows[end].row;
            repeats.differing += differs;
        }
        size_t size = end - i < LOG_MAX_DEVICES ? end - i : LOG_MAX_DEVICES;
        if (++sizes[size] > repeats.usual_times) {
            repeats.usual = size;
            repeats.usual_times = sizes[size];
        }
        repeats.times++;
    }
    return repeats;
}

/* nvidia-smi asks its GPUs one just after another, then sleeps. Gives the rows per burst, or 0. */
static size_t find_bursts(const struct row_group *group)
{
    const struct timed_row *rows = group->rows;
    size_t count = group->count < SAMPLE_ROWS ? group->count : SAMPLE_ROWS;
    for (size_t size = 2; size <= MOST_GPUS && size * 2 <= count; size++) {
        size_t bursts = 0, quick = 0;
        for (size_t i = 0; i + size <= count; i++) {
            int64_t inside_ns = 0;
            for (size_t j = i + 1; j < i + size; j++) {
                if (rows[j].ns - rows[j - 1].ns > inside_ns)
                    inside_ns = rows[j].ns - rows[j - 1].ns;
            }
            if (inside_ns > 250 * NS_PER_MS ||
                (i && rows[i].ns - rows[i - 1].ns <= 2 * inside_ns) ||
                (i + size < count && rows[i + size].ns - rows[i + size - 1].ns <= 2 * inside_ns))
                continue;
            bursts++;
            quick += inside_ns <= 10 * NS_PER_MS;
        }
        if ((bursts >= 3 || quick >= 2) && (bursts + 1) * size * 10 > count * 8)
            return size;
    }
    return 0;
}

/* Whether each row is far more like the one some rows back than like its neighbour. */
static bool takes_turns(const struct log_order *order, const struct row_group *group)
{
    const double *values = order->values->items[0].values;
    size_t count = group->count < SAMPLE_ROWS ? group->count : SAMPLE_ROWS;
    double neighbours = 0;
    for (size_t lag = 1; lag <= 8 && lag * 4 <= count; lag++) {
        double distance = 0;
        for (size_t i = lag; i < count; i++) {
            double step = fabs(values[group->rows[i].row] - values[group->rows[i - lag].row]);
            distance += isnan(step) ? 0 : step / (double)(count - lag);
        }
        if (lag == 1)
            neighbours = distance;
        else if (distance * 5 < neighbours)
            return true;
    }
    return false;
}

/* In a file that is otherwise in order, how many sorted rows alternate between distant lines. */
static size_t count_overlap(const struct log_order *order, const struct row_group *group,
                            size_t group_rows_apart)
{
    size_t count = 0;
    for (size_t i = 1; i < group->count; i++) {
        const struct timed_row *a = &group->rows[i - 1], *b = &group->rows[i];
        size_t apart = a->row > b->row ? a->row - b->row : b->row - a->row;
        count += apart > group_rows_apart && (a->ns != b->ns || !same_power(order, a->row, b->row));
    }
    return count;
}

static int check_overlap(const struct log_order *order, const struct row_group *group,
                         const struct disorder *disorder, const struct repeats *repeats,
                         struct error *err)
{
    const struct csv_table *table = order->table;
    if (!disorder->count || disorder->count * 10 > group->count)
        return 0;
    const char *cell = table_cell(table, disorder->row, order->times->column);
    bool overlap = count_overlap(order, group, 2 * table->row_count / group->count) >
                   4 * disorder->count + repeats->count - repeats->differing;
    /* The hour less one interval, and not from the log's end back to its start. */
    int64_t span_ns = group->rows[group->count - 1].ns - group->rows[0].ns;
    int64_t interval_ns = span_ns / (int64_t)repeats->times + NS_PER_S;
    if (order->times->local && disorder->count == 1 && disorder->step_ns <= HOUR_NS &&
        HOUR_NS - disorder->step_ns <= 2 * interval_ns && (overlap || repeats->count > 1))
        return table_fail(table, disorder->row, err,
                          "the time goes back an hour, to '%.60s'; if clocks changed then, set TZ "
                          "to the log's time zone",
                          cell);
    if (!overlap)
        return 0;
    if (repeats->differing > disorder->count)
        return table_fail(table, disorder->row, err,
                          "the time starts again at '%.60s', with other readings; give each run "
                          "or device a file of its own",
                          cell);
    return table_warn(order->warnings, err,
                      "From line %u, %s covers the same time again; if those rows are another "
                      "run or device, the energy is too low.",
                      table->rows[disorder->row].line, table->path);
}

static int check_one_device(const struct log_order *order, const struct row_group *group,
                            const struct repeats *repeats, struct error *err)
{
    const struct csv_table *table = order->table;
    const struct power_columns *columns = order->columns;
    bool gpu = columns->count == 1 && columns->items[0].kind == DEVICE_GPU;
    bool copies = repeats->count && !repeats->differing && !columns->nvidia_smi;
    size_t burst = gpu && !copies ? find_bursts(group) : 0;
    if (burst)
        return table_fail(table, group->rows[1].row, err,
                          "the rows come %zu at a time, as from %zu GPUs, and no column tells them "
                          "apart; add index or uuid to the columns logged",
                          burst, burst);
    if (repeats->differing && repeats->usual > 1 && repeats->usual_times * 10 >= repeats->times * 9)
        return table_fail(table, repeats->row, err,
                          "'%.60s' and the other times have %zu rows each, which may be as many "
                          "devices; give each a column, or write fractions of seconds",
                          table_cell(table, repeats->row, order->times->column), repeats->usual);
    if (!columns->nvidia_smi || !takes_turns(order, group))
        return 0;
    return table_warn(order->warnings, err,
                      "The rows of %s take turns, as if from several GPUs; if so, the energy is "
                      "too low: add index or uuid to the columns logged.",
                      table->path);
}

int log_order_rows(const struct log_order *order, struct row_group *group, struct error *err)
{
    struct disorder disorder = find_disorder(group);
    if (disorder.needs_sorting)
        qsort(group->rows, group->count, sizeof *group->rows, compare_rows);
    struct repeats repeats = find_repeats(order, group);
    if (repeats.times < 2)
        return 0;
    int rc = check_overlap(order, group, &disorder, &repeats, err);
    if (rc == 0 && !order->identified)
        rc = check_one_device(order, group, &repeats, err);
    /* A few plain copies change nothing; many could be two devices under the same load. */
    if (rc < 0 || (!repeats.differing && (order->identified || repeats.count * 3 < repeats.times)))
        return rc;
    return table_warn(order->warnings, err,
                      "Averaged %zu row%s of %s with others of the same time, the first on line "
                      "%u; if they are other devices, the energy is too low.",
                      repeats.count, repeats.count == 1 ? "" : "s", order->table->path,
                      order->table->rows[repeats.row].line);
}
