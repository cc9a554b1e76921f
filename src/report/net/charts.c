#include <stdlib.h>
#include <string.h>

#include "report/html/page.h"
#include "report/html/rows.h"
#include "report/net/section.h"

#define MOST_ROWS 16
#define MOVERS_OF_ONE 10

static const struct bar_part directions[DIRECTIONS] = {{"Sent", COLOUR_BLUE},
                                                       {"Received", COLOUR_YELLOW}};

void net_draw_nics(const struct net_view *view, FILE *out)
{
    struct net_shown shown = net_choose_shown(view);
    const char *names[NET_MOST_SHOWN];
    double bytes[NET_MOST_SHOWN * DIRECTIONS];
    for (size_t i = 0; i < shown.count; i++) {
        names[i] = shown.members[i]->label;
        bytes[i * DIRECTIONS + SENT] = nic_amount(shown.members[i]->nic, METRIC_TX_BYTES);
        bytes[i * DIRECTIONS + RECEIVED] = nic_amount(shown.members[i]->nic, METRIC_RX_BYTES);
    }
    html_figure_begin(out);
    html_bars(out, &(struct bar_chart){"Traffic", HTML_BYTES, shown.count, names, directions,
                                       DIRECTIONS, bytes});
    html_figure_end(out, "Traffic of %s.",
                    shown.count < view->count ? "the busiest NICs" : "each NIC");
}

void net_draw_sizes(const struct net_view *view, FILE *out)
{
    double packets[NIC_SIZE_BINS][DIRECTIONS], values[NIC_SIZE_BINS * DIRECTIONS];
    char labels[NIC_SIZE_BINS][16];
    const char *names[NIC_SIZE_BINS];
    if (!net_view_sizes(view, packets))
        return;
    size_t count = 0;
    for (int bin = 0; bin < NIC_SIZE_BINS; bin++) {
        if (!count && packets[bin][SENT] + packets[bin][RECEIVED] == 0)
            continue;
        snprintf(labels[bin], sizeof labels[bin], "%s B", net_size_labels[bin]);
        memcpy(&values[count * DIRECTIONS], packets[bin], sizeof packets[bin]);
        names[count++] = labels[bin];
    }
    html_figure_begin(out);
    html_bars(out, &(struct bar_chart){"Packets", HTML_COUNT, count, names, directions, DIRECTIONS,
                                       values});
    html_figure_end(out, "Packet sizes. Acknowledgements are among the smallest.");
}

static double part_of_most(const struct nic_result *nic, const struct net_row *row)
{
    const struct counter_change *change = nic_counter(nic, row->name);
    return change && change->growth ? 100 * (double)change->growth / row->most : NAN;
}

static void draw_heat_map(const struct net_shown *shown, const struct net_row *movers, size_t count,
                          FILE *out)
{
    const char *names[MOST_ROWS], *columns[NET_MOST_SHOWN];
    char numbers[NET_MOST_SHOWN][24];
    double values[MOST_ROWS * NET_MOST_SHOWN];
    bool numbered = false;
    for (size_t i = 0; i < shown->count; i++)
        numbered |= strlen(shown->members[i]->label) > NET_COLUMN_LETTERS;
    for (size_t i = 0; i < shown->count; i++) {
        snprintf(numbers[i], sizeof numbers[i], "%zu", i + 1);
        columns[i] = numbered ? numbers[i] : shown->members[i]->label;
    }
    for (size_t row = 0; row < count; row++) {
        names[row] = movers[row].name;
        for (size_t i = 0; i < shown->count; i++)
            values[row * shown->count + i] = part_of_most(shown->members[i]->nic, &movers[row]);
    }
    html_figure_begin(out);
    html_heat_map(out, &(struct heat_map){"Growth, of the row's largest", HTML_PERCENT, count,
                                          shown->count, names, values, .column_names = columns});
    html_figure_end(out, "The largest movers by NIC. A blank cell did not grow, or is not known.");
    if (!numbered)
        return;
    fputs("<p class=\"key note\">", out);
    for (size_t i = 0; i < shown->count; i++) {
        fprintf(out, "<span><b>%zu</b> ", i + 1);
        html_text(out, shown->members[i]->label);
        fputs("</span>", out);
    }
    fputs("</p>\n", out);
}

static void draw_own_movers(const struct net_member *member, FILE *out)
{
    struct net_member alone = *member;
    struct net_row *rows, movers[MOVERS_OF_ONE];
    size_t count;
    const char *names[MOVERS_OF_ONE];
    double values[MOVERS_OF_ONE];
    int rc = net_view_rows(&(struct net_view){&alone, 1}, &rows, &count);
    count = rc < 0 ? 0 : net_rows_movers(rows, count, movers, MOVERS_OF_ONE);
    free(rows);
    for (size_t i = 0; i < count; i++) {
        names[i] = movers[i].name;
        values[i] = movers[i].total;
    }
    if (!count)
        return;
    html_figure_begin(out);
    html_bars(out, &(struct bar_chart){"Growth", HTML_COUNT, count, names,
                                       &(struct bar_part){NULL, COLOUR_TEAL}, 1, values});
    html_figure_end(out, "The largest movers of %s, each in its own unit.", member->label);
}

void net_draw_movers(const struct net_view *view, const struct net_row *movers, size_t count,
                     FILE *out)
{
    struct net_shown shown = net_choose_shown(view);
    draw_heat_map(&shown, movers, count < MOST_ROWS ? count : MOST_ROWS, out);
    html_details_begin(out, "Each NIC's own largest movers");
    for (size_t i = 0; i < shown.count; i++)
        draw_own_movers(shown.members[i], out);
    html_details_end(out);
}
