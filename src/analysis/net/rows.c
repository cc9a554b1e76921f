/* Single counters, gathered over the NICs of a view. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/net/glossary.h"
#include "analysis/net/view.h"
#include "analysis/text_index.h"
#include "base/array.h"

const char *const net_size_labels[NIC_SIZE_BINS] = {
    "27",      "35",       "36-63",     "64",        "65-127",    "128-255",
    "256-511", "512-1023", "1024-2047", "2048-4095", "4096-8191", "8192+"};

bool net_view_sizes(const struct net_view *view, double packets[NIC_SIZE_BINS][DIRECTIONS])
{
    static const char *const suffixes[NIC_SIZE_BINS] = {
        "27",         "35",          "36_to_63",     "64",           "65_to_127",    "128_to_255",
        "256_to_511", "512_to_1023", "1024_to_2047", "2048_to_4095", "4096_to_8191", "8192_to_max"};
    double total = 0;
    for (int bin = 0; bin < NIC_SIZE_BINS; bin++) {
        for (int direction = 0; direction < DIRECTIONS; direction++) {
            char name[NIC_NAME_SIZE];
            snprintf(name, sizeof name, "hni_%s_ok_%s", direction == SENT ? "tx" : "rx",
                     suffixes[bin]);
            packets[bin][direction] = 0;
            for (size_t i = 0; i < view->count; i++) {
                const struct counter_change *change = nic_counter(view->members[i].nic, name);
                packets[bin][direction] += change ? (double)change->growth : 0;
            }
            total += packets[bin][direction];
        }
    }
    return total > 0;
}

static struct net_row *row_for(struct net_row **rows, size_t *count, struct text_index *names,
                               const char *name)
{
    size_t place = text_index_add(names, name);
    if (place == *count && ARRAY_ADD(*rows, *count))
        (*rows)[place].name = name;
    return place < *count ? &(*rows)[place] : NULL;
}

static int gather_rows(const struct net_view *view, struct net_row **rows, size_t *count,
                       struct text_index *names)
{
    for (const struct net_member *member = view->members; member < view->members + view->count;
         member++) {
        for (size_t i = 0; i < member->nic->counter_count; i++) {
            const struct counter_change *change = &member->nic->counters[i];
            bool is_gauge = change->kind == CHANGE_GAUGE;
            if (is_gauge ? change->before == change->after : !change->growth)
                continue;
            struct net_row *row = row_for(rows, count, names, change->name);
            if (!row)
                return -ENOMEM;
            row->is_gauge = is_gauge;
            row->total += (double)change->growth;
            if (!row->changed++ || (double)change->growth > row->most) {
                row->most = (double)change->growth;
                row->busiest = member;
            }
        }
    }
    return 0;
}

static int compare_rows(const void *left, const void *right)
{
    return strverscmp(((const struct net_row *)left)->name, ((const struct net_row *)right)->name);
}

int net_view_rows(const struct net_view *view, struct net_row **rows, size_t *count)
{
    struct text_index names = {0};
    *rows = NULL;
    *count = 0;
    int rc = gather_rows(view, rows, count, &names);
    if (*rows)
        qsort(*rows, *count, sizeof **rows, compare_rows);
    text_index_clear(&names);
    return rc;
}

size_t net_rows_movers(const struct net_row *rows, size_t count, struct net_row *movers,
                       size_t most)
{
    size_t kept = 0;
    for (const struct net_row *row = rows; row < rows + count; row++) {
        if (row->is_gauge || net_counter_is_background(row->name))
            continue;
        size_t place = kept < most ? kept++ : most;
        for (; place > 0 && movers[place - 1].total < row->total; place--) {
            if (place < most)
                movers[place] = movers[place - 1];
        }
        if (place < most)
            movers[place] = *row;
    }
    return kept;
}
