#include "report/net/run.h"

#include <string.h>

#include "base/clock.h"
#include "report/html/chart.h"
#include "report/html/page.h"
#include "report/net/section.h"

#define CHART_STEPS 400
#define NOTABLE_LINK_PCT 10
#define WHOSE "NICs count for the whole node, so other jobs' and the system's traffic is included."

/* False if there is no NIC. */
static bool view_of(const struct report *report, struct net_view *view)
{
    if (net_view_make(report->hosts, report->host_count, report->usage.runtime_s, view) == 0 &&
        view->count)
        return true;
    net_view_clear(view);
    return false;
}

void net_put_host_json(const struct host_result *host, json_object *object)
{
    json_object *nics = json_put_array(object, "nics");
    for (size_t i = 0; host->network && i < host->network->count; i++)
        net_put_nic(json_add_object(nics), &host->network->nics[i]);
}

void net_put_run_json(const struct report *report, json_object *root)
{
    struct net_view view;
    if (view_of(report, &view))
        net_put_view(json_put_object(root, "network"), &view);
    else
        json_put(root, "network", NULL);
    net_view_clear(&view);
}

/* Problems; and where the job leant on the network, also its bandwidth and what is worth a note. */
static void print_findings(const struct net_view *view, FILE *out)
{
    struct net_verdict verdicts[NET_MOST_VERDICTS];
    bool any = false, busy = view->values[NET_LINK_SHARE] >= NOTABLE_LINK_PCT;
    for (size_t i = 0, count = net_verdicts(view, verdicts); i < count; i++) {
        bool told = verdicts[i].level >= (busy ? NET_NOTE : NET_PROBLEM) ||
                    (busy && strcmp(verdicts[i].key, "bandwidth") == 0);
        if (told)
            paragraph_print(out, 4, "  %s: %s", verdicts[i].topic, verdicts[i].text);
        any |= told;
    }
    if (any)
        fputs("  \"jobwatt report --all-counters\" shows each NIC.\n", out);
}

void net_print_run_text(const struct report *report, FILE *out)
{
    struct net_view view;
    char sent[NET_FLOW_TEXT], received[NET_FLOW_TEXT];
    if (!view_of(report, &view))
        return;
    if (!isnan(view.values[NET_TX_BYTES]) || !isnan(view.values[NET_RX_BYTES]))
        paragraph_print(out, 2, "Network traffic of the whole node%s: %s sent, %s received.",
                        report->host_count > report->round_count ? "s" : "",
                        net_flow(sent, &view, NET_TX_BYTES),
                        net_flow(received, &view, NET_RX_BYTES));
    if (view.has_counters || view.all_counters) {
        fputc('\n', out);
        net_write_verdicts(&view, MARKUP_TEXT, out);
        paragraph_print(out, 2, WHOSE);
        net_write_details(&view, MARKUP_TEXT, out);
        fputc('\n', out);
    } else {
        print_findings(&view, out);
    }
    net_view_clear(&view);
}

/* Spreads bytes, from one time to another as counted in the chart's steps, over those steps. */
static void spread_over(double *steps, double from, double to, double bytes)
{
    for (size_t step = (size_t)from; step < CHART_STEPS && (double)step < to && from < to; step++) {
        double overlap =
            figure_clamp(to, 0, (double)step + 1) - figure_clamp(from, (double)step, to);
        figure_add(&steps[step], bytes * overlap / (to - from));
    }
}

static void add_host(const struct host_result *host, double offset_s, double step_s,
                     double rates[DIRECTIONS][CHART_STEPS])
{
    const struct network_result *network = host->network;
    for (int direction = 0; network && direction < DIRECTIONS; direction++) {
        for (size_t i = 0; network->bytes[direction] && i < network->step_count; i++) {
            double from_s = (double)i * network->step_s;
            double to_s = figure_clamp(from_s + network->step_s, 0, host->usage.runtime_s);
            spread_over(rates[direction], (offset_s + from_s) / step_s, (offset_s + to_s) / step_s,
                        network->bytes[direction][i] / step_s);
        }
    }
}

static void draw_bandwidth(const struct report *report, FILE *out)
{
    const struct host_result *end = report->hosts + report->host_count;
    int64_t first_ns = INT64_MAX;
    double rates[DIRECTIONS][CHART_STEPS], span_s = 0;
    bool drawable = false;
    for (const struct host_result *host = report->hosts; host < end; host++) {
        first_ns = host->from_unix_ns < first_ns ? host->from_unix_ns : first_ns;
        drawable |= host->network && host->network->step_count;
    }
    for (const struct host_result *host = report->hosts; host < end; host++)
        figure_raise(&span_s, clock_seconds(host->from_unix_ns - first_ns) + host->usage.runtime_s);
    if (!drawable)
        return;
    for (size_t i = 0; i < CHART_STEPS; i++)
        rates[SENT][i] = rates[RECEIVED][i] = NAN;
    for (const struct host_result *host = report->hosts; host < end; host++)
        add_host(host, clock_seconds(host->from_unix_ns - first_ns), span_s / CHART_STEPS, rates);
    const struct chart_series series[DIRECTIONS] = {
        {"Sent", rates[SENT], .colour = COLOUR_BLUE},
        {"Received", rates[RECEIVED], .colour = COLOUR_YELLOW}};
    html_figure_begin(out);
    html_chart(out, &(struct chart){"Bandwidth", HTML_BYTES_PER_S, span_s, CHART_STEPS,
                                    .series = series, .series_count = DIRECTIONS});
    html_figure_end(out, "Bandwidth over time, of all the NICs together.");
}

void net_write_run_html(const struct report *report, FILE *out)
{
    struct net_view view;
    if (!view_of(report, &view))
        return;
    html_section_begin(out, "Network");
    net_write_verdicts(&view, MARKUP_HTML, out);
    html_note(out, WHOSE);
    draw_bandwidth(report, out);
    net_write_details(&view, MARKUP_HTML, out);
    html_section_end(out);
    net_view_clear(&view);
}
