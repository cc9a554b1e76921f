/* Tables of single counters. */
#include <stdlib.h>
#include <string.h>

#include "analysis/net/glossary.h"
#include "report/html/page.h"
#include "report/net/section.h"

#define MOVERS 15
#define MEANING_BYTES 160
#define MOST_NIC_COLUMNS 8
#define NAME_WIDTH 38
#define TOTAL_WIDTH 15
#define WHERE_LETTERS 13 /* of a NIC's name, that fit in a line beside those */

struct listing {
    const struct net_view *view;
    enum markup markup;
    FILE *out;
    size_t longest_label;
};

static void write_heading(const struct listing *listing, const char *heading)
{
    if (listing->markup == MARKUP_TEXT) {
        fprintf(listing->out, "\n%s\n", heading);
        return;
    }
    fputs("<h3 style=\"margin-top:24px\">", listing->out);
    html_text(listing->out, heading);
    fputs("</h3>\n", listing->out);
}

static const char *explain(const struct net_entry *entry, char text[MEANING_BYTES])
{
    if (!entry->unit || strcasestr(entry->meaning, entry->unit))
        return entry->meaning;
    snprintf(text, MEANING_BYTES, "%s (%s)", entry->meaning, entry->unit);
    return text;
}

/* Rows that follow each other and mean the same share one explanation, below them. */
static void print_rows(const struct listing *listing, const struct net_row *rows, size_t count)
{
    bool tight = listing->view->count > 1 && listing->longest_label > WHERE_LETTERS;
    int name_width = tight ? 0 : NAME_WIDTH, total_width = tight ? 0 : TOTAL_WIDTH;
    for (const struct net_row *row = rows; row < rows + count; row++) {
        int letters = (int)strlen(row->name), digits = snprintf(NULL, 0, " %.0f", row->total);
        name_width = letters > name_width ? letters : name_width;
        total_width = digits > total_width ? digits : total_width;
    }
    for (const struct net_row *row = rows; row < rows + count; row++) {
        const struct net_entry *entry = net_entry_for(row->name);
        char where[160] = "";
        if (listing->view->count > 1 && row->changed == 1)
            snprintf(where, sizeof where, "all on %s", row->busiest->label);
        else if (listing->view->count > 1)
            snprintf(where, sizeof where, "%.0f%% on %s",
                     figure_clamp(100 * row->most / row->total, 0, 99), row->busiest->label);
        char line[320];
        snprintf(line, sizeof line, "%-*s %*.0f  %s", name_width, row->name, total_width,
                 row->total, where);
        paragraph_print(listing->out, 6, "  %s", text_trim(line));
        if (entry->meaning[0] && (row + 1 == rows + count || net_entry_for(row[1].name) != entry))
            paragraph_print(listing->out, 6, "      %s.", explain(entry, line));
    }
}

/* Where there is no room for a column for each NIC, a row names only its busiest. */
static bool is_crowded(const struct listing *listing)
{
    size_t count = listing->view->count;
    return count > MOST_NIC_COLUMNS ||
           (count > 1 &&
            count * listing->longest_label > (size_t)MOST_NIC_COLUMNS * NET_COLUMN_LETTERS);
}

static void put_cells(const struct listing *listing, const struct net_row *row)
{
    const struct net_view *view = listing->view;
    FILE *out = listing->out;
    fprintf(out, "<td>%.0f", row->total);
    if (is_crowded(listing)) {
        fprintf(out, "<td>%.0f<td>", row->most);
        html_text(out, row->busiest->label);
        return;
    }
    for (size_t i = 0; view->count > 1 && i < view->count; i++) {
        const struct counter_change *change = nic_counter(view->members[i].nic, row->name);
        if (change && change->kind == CHANGE_COUNTED)
            fprintf(out, "<td>%llu", (unsigned long long)change->growth);
        else
            fputs(change ? "<td>?" : "<td>", out);
    }
}

/* Not html_table, since a column of meanings would leave no room for the NICs. */
static void write_rows(const struct listing *listing, const struct net_row *rows, size_t count)
{
    const struct net_view *view = listing->view;
    FILE *out = listing->out;
    if (listing->markup == MARKUP_TEXT) {
        print_rows(listing, rows, count);
        return;
    }
    fputs("<div class=\"table\"><table><thead><tr><th class=\"l\">Counter<th>Total", out);
    if (is_crowded(listing))
        fputs("<th>Most<th>on", out);
    for (size_t i = 0; view->count > 1 && !is_crowded(listing) && i < view->count; i++) {
        fputs("<th>", out);
        html_text(out, view->members[i].label);
    }
    fputs("<tbody>\n", out);
    for (const struct net_row *row = rows; row < rows + count; row++) {
        char meaning[MEANING_BYTES];
        fputs("<tr><td class=\"l\" style=\"overflow-wrap:normal\">", out);
        html_text(out, row->name);
        fputs("<div class=\"note\">", out);
        html_text(out, explain(net_entry_for(row->name), meaning));
        fputs("</div>", out);
        put_cells(listing, row);
    }
    fputs("</table></div>\n", out);
}

static void write_group(const struct listing *listing, const struct net_group *group,
                        const struct net_row *rows, size_t count)
{
    char title[160];
    snprintf(title, sizeof title, "%s: %s", group->name, group->subject);
    if (listing->markup == MARKUP_TEXT) {
        fprintf(listing->out, "%s\n", title);
        write_rows(listing, rows, count);
    } else {
        html_details_begin(listing->out, title);
        write_rows(listing, rows, count);
        html_details_end(listing->out);
    }
}

static void write_groups(const struct listing *listing, const struct net_row *rows, size_t count,
                         struct net_row *chosen)
{
    bool has_cassini = false;
    for (size_t i = 0; i < listing->view->count; i++)
        has_cassini |= listing->view->members[i].nic->link.family == NIC_CASSINI;
    if (!has_cassini)
        return;
    write_heading(listing, "HPE's counter groups: what changed");
    char still[NET_GROUPS * 100] = "";
    for (int group = 0; group < NET_GROUPS; group++) {
        size_t members = 0;
        for (size_t i = 0; i < count; i++) {
            if (net_entry_for(rows[i].name)->groups >> group & 1)
                chosen[members++] = rows[i];
        }
        size_t used = strlen(still);
        if (members)
            write_group(listing, &net_groups[group], chosen, members);
        else
            snprintf(still + used, sizeof still - used, "%s%s (%s)", used ? ", " : "",
                     net_groups[group].name, net_groups[group].subject);
    }
    if (still[0])
        markup_note(listing->markup, listing->out, "No growth was seen in %s.", still);
}

static void write_movers(const struct listing *listing, const struct net_row *rows, size_t count)
{
    struct net_row movers[MOVERS];
    size_t mover_count = net_rows_movers(rows, count, movers, MOVERS), set_aside = 0;
    for (size_t i = 0; i < count; i++)
        set_aside += net_counter_is_background(rows[i].name);
    write_heading(listing, mover_count ? "Largest movers" : "Largest movers: none");
    if (mover_count && listing->markup == MARKUP_HTML)
        net_draw_movers(listing->view, movers, mover_count, listing->out);
    if (mover_count)
        write_rows(listing, movers, mover_count);
    if (set_aside)
        markup_note(listing->markup, listing->out,
                    "Set aside: %zu of the counters that run on an idle NIC too, such as idle "
                    "cycles.",
                    set_aside);
}

static void write_all(const struct listing *listing, const struct net_member *member)
{
    static const char *const kinds[] = {"", "gauge", "reset", "saturated"};
    struct table table = table_start((const char *[]){member->label, "Change", "", NULL});
    for (size_t i = 0; i < member->nic->counter_count; i++) {
        const struct counter_change *change = &member->nic->counters[i];
        if (change->before == change->after)
            continue;
        table_add(&table, "%s", change->name);
        if (change->kind == CHANGE_COUNTED)
            table_add(&table, "%llu", (unsigned long long)change->growth);
        else
            table_add(&table, "%lld -> %lld", (long long)change->before, (long long)change->after);
        table_add(&table, "%s", kinds[change->kind]);
    }
    if (listing->markup == MARKUP_HTML)
        html_details_begin(listing->out, member->label);
    markup_break(listing->markup, listing->out);
    markup_table(listing->markup, &table, 1, listing->out);
    if (listing->markup == MARKUP_HTML)
        html_details_end(listing->out);
}

void net_write_counters(const struct net_view *view, enum markup markup, FILE *out)
{
    const struct listing listing = {view, markup, out, net_longest_label(view)};
    struct net_row *rows, *chosen = NULL;
    size_t count;
    if (net_view_rows(view, &rows, &count) == 0 && (chosen = calloc(count + 1, sizeof *chosen))) {
        write_groups(&listing, rows, count, chosen);
        write_movers(&listing, rows, count);
    } else {
        markup_note(markup, out, "The counters are left out, for want of memory.");
    }
    free(chosen);
    free(rows);
    if (!view->all_counters) {
        markup_note(markup, out, "--all-counters lists every counter that changed.");
        return;
    }
    write_heading(&listing, "Every counter that changed");
    for (size_t i = 0; i < view->count; i++) {
        if (view->members[i].nic->changed)
            write_all(&listing, &view->members[i]);
    }
}
