#include "format/log/rows.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "format/table/number.h"

/* The columns that tell a row's device; either may be NO_COLUMN. */
struct identity {
    size_t host, device;
};

static bool same_device(const struct csv_table *table, struct identity identity, size_t a, size_t b)
{
    return !strcmp(table_cell(table, a, identity.device), table_cell(table, b, identity.device)) &&
           !strcmp(table_cell(table, a, identity.host), table_cell(table, b, identity.host));
}

static bool has_identity(const struct csv_table *table, struct identity identity, size_t row)
{
    const char *device = table_cell(table, row, identity.device);
    return identity.device == NO_COLUMN || (*device && *device != '[');
}

/* -E2BIG if there are too many devices. */
static int split(const struct csv_table *table, const struct time_column *times,
                 struct identity identity, struct row_groups *groups)
{
    size_t at = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        if (times->ns[row] == NO_TIME || !has_identity(table, identity, row))
            continue;
        /* Devices take turns or come in blocks, so the search is short from the last found. */
        size_t tried = 0;
        for (; tried < groups->count; tried++, at = (at + 1) % groups->count) {
            if (same_device(table, identity, groups->items[at].rows[0].row, row))
                break;
        }
        if (tried == groups->count) {
            if (groups->count == LOG_MAX_DEVICES)
                return -E2BIG;
            at = groups->count;
            if (!ARRAY_ADD(groups->items, groups->count))
                return -ENOMEM;
        }
        struct timed_row *added = ARRAY_ADD(groups->items[at].rows, groups->items[at].count);
        if (!added)
            return -ENOMEM;
        *added = (struct timed_row){times->ns[row], row};
    }
    return 0;
}

/* Whether two groups cover the same time; ids of runs or of rows do not. */
static bool run_side_by_side(const struct row_groups *groups, size_t *row)
{
    int64_t from_ns[LOG_MAX_DEVICES], to_ns[LOG_MAX_DEVICES];
    for (size_t i = 0; i < groups->count; i++) {
        const struct row_group *group = &groups->items[i];
        from_ns[i] = INT64_MAX;
        to_ns[i] = INT64_MIN;
        for (size_t j = 0; j < group->count; j++) {
            from_ns[i] = group->rows[j].ns < from_ns[i] ? group->rows[j].ns : from_ns[i];
            to_ns[i] = group->rows[j].ns > to_ns[i] ? group->rows[j].ns : to_ns[i];
        }
        for (size_t j = 0; j < i; j++) {
            *row = group->rows[0].row;
            if (from_ns[i] < to_ns[j] && from_ns[j] < to_ns[i])
                return true;
        }
    }
    return false;
}

static size_t find_label(const struct csv_table *table, const struct power_columns *columns,
                         const char *names)
{
    size_t column = power_columns_find(table, names);
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i].column == column)
            return NO_COLUMN;
    }
    return column;
}

static struct identity find_identity(const struct csv_table *table,
                                     const struct power_columns *columns, bool *identified)
{
    static const char *const labels[] = {
        "uuid|gpu uuid",
        "pci bus id|gpu bus id",
        "gpu id|gpu index|gpu idx|gpu number|gpu",
        "device|device id|socket|sensor|meter|outlet|channel|domain|component",
        "index",
        "serial|minor number",
    };
    struct identity identity = {
        find_label(table, columns, "host|hostname|host name|node|nodename|node name|node id"),
        NO_COLUMN};
    for (size_t i = 0; i < ARRAY_LENGTH(labels) && identity.device == NO_COLUMN; i++)
        identity.device = find_label(table, columns, labels[i]);
    *identified = identity.device != NO_COLUMN;
    if (!*identified) /* two devices may have one name */
        identity.device = find_label(table, columns, "name|gpu name");
    return identity;
}

int log_rows_group(struct csv_table *table, const struct time_column *times,
                   const struct power_columns *columns, struct row_groups *groups,
                   struct error *err)
{
    bool identified, only_gpus = true;
    struct identity identity = find_identity(table, columns, &identified);
    for (size_t i = 0; i < columns->count; i++)
        only_gpus &= columns->items[i].kind == DEVICE_GPU;
    int rc = split(table, times, identity, groups);
    size_t row = 0;
    bool several = rc == 0 && run_side_by_side(groups, &row);
    if (several && !only_gpus) {
        bool by_host = strcmp(table_cell(table, row, identity.host),
                              table_cell(table, groups->items[0].rows[0].row, identity.host)) != 0;
        size_t column = by_host ? identity.host : identity.device;
        return table_fail(table, row, err,
                          "column '%.60s' names several meters, such as '%.60s'; give each a "
                          "column or a file of its own",
                          table->columns[column].name, table_cell(table, row, column));
    }
    /* An index that has no value twice numbers the rows. */
    if (several || (rc == 0 && columns->nvidia_smi && groups->count * 2 <= table->row_count)) {
        for (row = 0; row < table->row_count; row++) {
            if (times->ns[row] != NO_TIME && !has_identity(table, identity, row))
                table_skip(table, table->rows[row].line, "it does not say which GPU it is about");
        }
        groups->identified = identified;
        return 0;
    }
    if (rc == -E2BIG &&
        !words_are(
            &table->columns[identity.device == NO_COLUMN ? identity.host : identity.device].words,
            "index"))
        return error_set(err, rc, "%s names more devices than the limit of %d", table->path,
                         LOG_MAX_DEVICES);
    identified &= rc == 0 && groups->count == 1;
    log_rows_clear(groups);
    if (rc != -ENOMEM)
        rc = split(table, times, (struct identity){NO_COLUMN, NO_COLUMN}, groups);
    groups->identified = identified;
    return rc < 0 ? error_no_memory(err) : 0;
}

void log_rows_clear(struct row_groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        free(groups->items[i].rows);
    free(groups->items);
    *groups = (struct row_groups){0};
}
