#include "report/net/section.h"

#include <string.h>

#include "base/array.h"
#include "report/html/page.h"

#define ROOMY_LETTERS 12

static double traffic_of(const struct net_member *member)
{
    double bytes = 0;
    figure_add(&bytes, nic_amount(member->nic, METRIC_TX_BYTES));
    figure_add(&bytes, nic_amount(member->nic, METRIC_RX_BYTES));
    return bytes;
}

size_t net_longest_label(const struct net_view *view)
{
    size_t longest = 0;
    for (size_t i = 0; i < view->count; i++) {
        size_t length = strlen(view->members[i].label);
        longest = length > longest ? length : longest;
    }
    return longest;
}

struct net_shown net_choose_shown(const struct net_view *view)
{
    struct net_shown shown = {0};
    bool ranked = view->count > NET_MOST_SHOWN;
    for (const struct net_member *member = view->members; member < view->members + view->count;
         member++) {
        size_t place = shown.count < NET_MOST_SHOWN ? shown.count++ : NET_MOST_SHOWN;
        for (; ranked && place && traffic_of(shown.members[place - 1]) < traffic_of(member);
             place--) {
            if (place < NET_MOST_SHOWN)
                shown.members[place] = shown.members[place - 1];
        }
        if (place < NET_MOST_SHOWN)
            shown.members[place] = member;
    }
    return shown;
}

void net_write_verdicts(const struct net_view *view, enum markup markup, FILE *out)
{
    static const char *const marks[] = {"ok", "NOTE", "PROBLEM"};
    static const char *const styles[] = {"color:var(--soft)", "font-weight:600",
                                         "font-weight:600;color:var(--warn)"};
    struct net_verdict verdicts[NET_MOST_VERDICTS];
    size_t count = net_verdicts(view, verdicts);
    if (markup == MARKUP_HTML)
        fputs("<div class=\"table\"><table><tbody>\n", out);
    for (const struct net_verdict *verdict = verdicts; verdict < verdicts + count; verdict++) {
        if (markup == MARKUP_TEXT) {
            paragraph_print(out, 9, "%-8s %s: %s", marks[verdict->level], verdict->topic,
                            verdict->text);
            continue;
        }
        fprintf(out,
                "<tr><td style=\"text-align:left\"><b>%s</b><td style=\"text-align:left;%s\">%s"
                "<td class=\"l\">",
                verdict->topic, styles[verdict->level], net_level_names[verdict->level]);
        html_text(out, verdict->text);
    }
    if (markup == MARKUP_HTML)
        fputs("</table></div>\n", out);
}

static void write_pauses(const struct net_view *view, enum markup markup, FILE *out)
{
    struct table table =
        table_start((const char *[]){"Paused, at most", "Sending", "on", "Receiving", "on", NULL});
    char text[UNITS_TEXT];
    for (int tc = 0; tc < TRAFFIC_CLASSES; tc++) {
        double most[DIRECTIONS] = {0};
        const char *where[DIRECTIONS] = {"", ""};
        for (size_t i = 0; i < view->count * DIRECTIONS; i++) {
            const struct net_member *member = &view->members[i / DIRECTIONS];
            double share = nic_paused(member->nic, i % DIRECTIONS, tc);
            if (share > most[i % DIRECTIONS]) {
                most[i % DIRECTIONS] = share;
                where[i % DIRECTIONS] = member->label;
            }
        }
        if (most[SENT] + most[RECEIVED] == 0)
            continue;
        table_add(&table, "Traffic class %d", tc);
        for (int direction = 0; direction < DIRECTIONS; direction++) {
            table_add(&table, "%s", net_quantity(text, most[direction], NET_PERCENT));
            table_add(&table, "%s", where[direction]);
        }
    }
    markup_further_table(markup, &table, out);
}

static void write_nics(const struct net_view *view, enum markup markup, FILE *out)
{
    static const struct {
        enum net_measure measure;
        const char *heading;
    } columns[] = {{NET_TX_BYTES, "Sent"},      {NET_RX_BYTES, "Received"},
                   {NET_TX_RATE, "Rate out"},   {NET_RX_RATE, "Rate in"},
                   {NET_LINK_SHARE, "Of link"}, {NET_TX_PACKET_SIZE, "Packet"}};
    struct net_shown shown = net_choose_shown(view);
    /* Hosts' names differ in the middle, which a table that is too wide cuts out. */
    bool narrow = markup == MARKUP_TEXT && net_longest_label(view) > ROOMY_LETTERS;
    bool with_changed = view->has_counters && !narrow;
    size_t column_count = ARRAY_LENGTH(columns) - narrow;
    struct table table = {.columns = 1 + column_count + with_changed, .left_columns = 1};
    char text[UNITS_TEXT];
    table_add(&table, "NIC");
    for (size_t k = 0; k < column_count; k++)
        table_add(&table, "%s", columns[k].heading);
    if (with_changed)
        table_add(&table, "Changed");
    for (size_t i = 0; i < shown.count; i++) {
        const struct nic_result *nic = shown.members[i]->nic;
        table_add(&table, "%s%s", shown.members[i]->label, nic->link.down ? " (down)" : "");
        for (size_t k = 0; k < column_count; k++) {
            const struct net_measure_info *info = &net_measures[columns[k].measure];
            bool partial = info->combined <= NET_PER_SECOND && nic_is_partial(nic, info->metric);
            table_add(&table, "%s%s", partial ? ">" : "",
                      net_quantity(text, nic_measure(nic, columns[k].measure), info->unit));
        }
        if (with_changed)
            table_add(
                &table, "%s",
                net_quantity(text, nic->has_counters ? (double)nic->changed : NAN, NET_COUNT));
    }
    markup_break(markup, out);
    markup_table(markup, &table, 1, out);
    if (shown.count < view->count)
        markup_note(markup, out, "These are the busiest of %zu NICs; --format json has them all.",
                    view->count);
    write_pauses(view, markup, out);
}

static void write_sizes_text(const struct net_view *view, FILE *out)
{
    double packets[NIC_SIZE_BINS][DIRECTIONS], totals[DIRECTIONS] = {0};
    if (!net_view_sizes(view, packets))
        return;
    struct table table =
        table_start((const char *[]){"Packet bytes", "Sent", "Share", "Received", "Share", NULL});
    char text[UNITS_TEXT];
    for (int i = 0; i < NIC_SIZE_BINS * DIRECTIONS; i++)
        totals[i % DIRECTIONS] += packets[i / DIRECTIONS][i % DIRECTIONS];
    for (int bin = 0; bin < NIC_SIZE_BINS; bin++) {
        if (packets[bin][SENT] + packets[bin][RECEIVED] == 0)
            continue;
        table_add(&table, "%s", net_size_labels[bin]);
        for (int direction = 0; direction < DIRECTIONS; direction++) {
            double count = packets[bin][direction];
            table_add(&table, "%.0f", count);
            table_add(&table, "%s",
                      net_quantity(text, 100 * count / totals[direction], NET_PERCENT));
        }
    }
    fputc('\n', out);
    table_print(&table, out);
}

void net_write_details(const struct net_view *view, enum markup markup, FILE *out)
{
    if (markup == MARKUP_HTML && view->count > 1)
        net_draw_nics(view, out);
    write_nics(view, markup, out);
    (markup == MARKUP_HTML ? net_draw_sizes : write_sizes_text)(view, out);
    if (view->has_counters)
        net_write_counters(view, markup, out);
}
