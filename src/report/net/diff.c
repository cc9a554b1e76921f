#include "report/net/diff.h"

#include "analysis/net/glossary.h"
#include "base/csv_cell.h"
#include "report/columns.h"
#include "report/html/page.h"
#include "report/net/section.h"

#define WHOSE "NICs count for the whole node, whichever job the traffic was for."

static const char *host_of(const struct net_report *report)
{
    return report->before->host[0] ? report->before->host : report->after->host;
}

static const char *time_of(const struct snapshot *snapshot, char text[UNITS_TEXT])
{
    return snapshot->nics[0].unix_ns ? time_for_programs(text, snapshot->nics[0].unix_ns) : "";
}

static const char *describe(const struct snapshot *snapshot, char *text, size_t size)
{
    char time[UNITS_TEXT];
    const char *when = time_of(snapshot, time);
    if (when[0])
        snprintf(text, size, "%s, taken %.10s %.8s UTC", snapshot->origin, when, when + 11);
    else
        snprintf(text, size, "%s", snapshot->origin);
    return text;
}

static const char *title_of(const struct net_report *report, char *text, size_t size)
{
    const struct net_view *view = report->view;
    char duration[UNITS_TEXT];
    snprintf(text, size, "%zu NIC%s%s%s%s%s", view->count, view->count == 1 ? "" : "s",
             host_of(report)[0] ? " of " : "", host_of(report), view->seconds > 0 ? ", over " : "",
             view->seconds > 0 ? units_duration(duration, view->seconds) : "");
    return text;
}

static size_t changed_in(const struct net_view *view)
{
    size_t changed = 0;
    for (size_t i = 0; i < view->count; i++)
        changed += view->members[i].nic->changed;
    return changed;
}

void net_diff_write_text(const struct net_report *report, FILE *out)
{
    char text[640];
    size_t changed = changed_in(report->view);
    paragraph_print(out, 2, "jobwatt net diff: %s; %zu item%s changed",
                    title_of(report, text, sizeof text), changed, changed == 1 ? "" : "s");
    paragraph_print(out, 2, "Before: %s", describe(report->before, text, sizeof text));
    paragraph_print(out, 2, "After: %s", describe(report->after, text, sizeof text));
    for (size_t i = 0; i < report->warnings->count; i++)
        paragraph_print(out, 2, "Warning: %s", report->warnings->items[i]);
    fputc('\n', out);
    net_write_verdicts(report->view, MARKUP_TEXT, out);
    paragraph_print(out, 2, WHOSE);
    net_write_details(report->view, MARKUP_TEXT, out);
}

void net_diff_write_html(const struct net_report *report, FILE *out)
{
    static const enum net_measure headlines[] = {NET_TX_BYTES, NET_RX_BYTES, NET_TX_RATE,
                                                 NET_RX_RATE, NET_LINK_SHARE};
    const struct net_view *view = report->view;
    char title[400], subtitle[1400], before[640], after[640], text[320];
    snprintf(title, sizeof title, "Network: %s", title_of(report, text, sizeof text));
    snprintf(subtitle, sizeof subtitle, "From %s, to %s.",
             describe(report->before, before, sizeof before),
             describe(report->after, after, sizeof after));
    html_page_begin(out, title, subtitle);
    html_tiles_begin(out);
    for (size_t i = 0; i < sizeof headlines / sizeof *headlines; i++) {
        const struct net_measure_info *info = &net_measures[headlines[i]];
        html_tile(out, info->label, net_quantity(text, view->values[headlines[i]], info->unit),
                  view->at_least[headlines[i]] ? "at least" : NULL);
    }
    html_tile(out, "Items changed", net_quantity(text, (double)changed_in(view), NET_COUNT), NULL);
    html_tiles_end(out);
    html_callout(out, "Warnings", report->warnings);
    html_section_begin(out, "Verdicts");
    net_write_verdicts(view, MARKUP_HTML, out);
    html_note(out, WHOSE);
    html_section_end(out);
    html_section_begin(out, "Traffic and counters");
    net_write_details(view, MARKUP_HTML, out);
    html_section_end(out);
    html_page_end(out);
}

static void put_snapshot(json_object *object, const struct snapshot *snapshot)
{
    char time[UNITS_TEXT];
    json_put_text(object, "path", snapshot->origin);
    json_put_text(object, "time", time_of(snapshot, time));
}

void net_diff_write_json(const struct net_report *report, FILE *out)
{
    const struct net_view *view = report->view;
    json_object *root = json_object_new_object();
    json_put_whole(root, "net_diff", 1);
    json_put_text(root, "host", host_of(report));
    put_snapshot(json_put_object(root, "before"), report->before);
    put_snapshot(json_put_object(root, "after"), report->after);
    json_put_number(root, "elapsed_s", view->seconds);
    json_put_whole(root, "changed", (double)changed_in(view));
    net_put_view(json_put_object(root, "network"), view);
    json_put_texts(root, "warnings", report->warnings);
    json_object *nics = json_put_array(root, "nics");
    for (size_t i = 0; i < view->count; i++)
        net_put_nic(json_add_object(nics), view->members[i].nic);
    json_print(root, out);
}

static void put_counter_row(const struct nic_result *nic, const struct counter_change *change,
                            FILE *out)
{
    static const char *const kinds[] = {"counter", "gauge", "reset", "saturated"};
    const struct net_entry *entry = net_entry_for(change->name);
    csv_cell_write(out, nic->name);
    csv_cell_append(out, change->name);
    fprintf(out, ",%s,", kinds[change->kind]);
    if (change->kind == CHANGE_COUNTED)
        fprintf(out, "%llu", (unsigned long long)change->growth);
    fprintf(out, ",%lld,%lld", (long long)change->before, (long long)change->after);
    csv_cell_append(out, entry->unit ? entry->unit : "");
    fputc(',', out);
    for (int group = 0; group < NET_GROUPS; group++) {
        if (entry->groups >> group & 1)
            fprintf(out, "%s%s", entry->groups & ((1U << group) - 1) ? " " : "",
                    net_groups[group].name);
    }
    csv_cell_append(out, entry->meaning);
    fputc('\n', out);
}

void net_diff_write_csv(const struct net_report *report, FILE *out)
{
    char text[UNITS_TEXT];
    fputs("nic,counter,kind,delta,before,after,unit,groups,description\n", out);
    for (size_t i = 0; i < report->view->count; i++) {
        const struct nic_result *nic = report->view->members[i].nic;
        if (nic->seconds > 0) {
            csv_cell_write(out, nic->name);
            fprintf(out, ",elapsed_s,figure,%s,,,,,Time between the snapshots\n",
                    number_for_programs(text, nic->seconds, false));
        }
        for (int measure = 0; measure < NET_MEASURES; measure++) {
            const struct net_measure_info *info = &net_measures[measure];
            double value = nic_measure(nic, measure);
            if (!isfinite(value))
                continue;
            csv_cell_write(out, nic->name);
            fprintf(out, ",%s,figure,%s,,,,,%s\n", info->key,
                    number_for_programs(text, value, info->combined == NET_SUM), info->label);
        }
        for (size_t k = 0; k < nic->counter_count; k++)
            put_counter_row(nic, &nic->counters[k], out);
    }
}
