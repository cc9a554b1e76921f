#include "cli/load/loading.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "report/columns.h"

void span_widen(struct span *span, struct span other)
{
    if (!other.known)
        return;
    if (!span->known || other.first_unix_ns < span->first_unix_ns)
        span->first_unix_ns = other.first_unix_ns;
    if (!span->known || other.last_unix_ns > span->last_unix_ns)
        span->last_unix_ns = other.last_unix_ns;
    span->known = true;
}

static int64_t to_host_clock(int64_t unix_ns, int64_t offset_ns)
{
    int64_t time_ns;
    if (unix_ns == INT64_MIN || unix_ns == INT64_MAX ||
        __builtin_sub_overflow(unix_ns, offset_ns, &time_ns))
        return unix_ns;
    return time_ns;
}

struct host_analysis *loading_begin_host(const struct loading *loading,
                                         const struct host_info *host,
                                         struct analysis_options options, int64_t offset_ns)
{
    options.from_ns = to_host_clock(loading->request->from_unix_ns, offset_ns);
    options.to_ns = to_host_clock(loading->request->to_unix_ns, offset_ns);
    options.unix_offset_ns = offset_ns;
    options.detail = loading->request->detail;
    options.earlier_hosts = loading->report->host_count;
    return host_analysis_create(host, &options);
}

struct host_result *loading_end_host(struct loading *loading, struct host_analysis *analysis,
                                     int64_t offset_ns)
{
    int64_t start_ns, end_ns;
    if (host_analysis_span(analysis, &start_ns, &end_ns))
        span_widen(&loading->span, (struct span){true, start_ns + offset_ns, end_ns + offset_ns});
    struct host_result *host = ARRAY_ADD(loading->report->hosts, loading->report->host_count);
    int rc = host ? host_analysis_finish(analysis, host) : -ENOMEM;
    host_analysis_destroy(analysis);
    return rc == 0 ? host : NULL;
}

int loading_conclude(const struct loading *loading, struct error *err)
{
    const struct load_request *request = loading->request;
    struct report *report = loading->report;
    bool cut_head = request->from_unix_ns > loading->span.first_unix_ns;
    bool cut_tail = request->to_unix_ns < loading->span.last_unix_ns;
    report->windowed = loading->span.known && (cut_head || cut_tail);
    report->has_dates = loading->span.known;
    report->from_unix_ns = cut_head ? request->from_unix_ns : loading->span.first_unix_ns;
    report->to_unix_ns = cut_tail ? request->to_unix_ns : loading->span.last_unix_ns;
    char first[UNITS_TEXT], last[UNITS_TEXT];
    if (report->windowed && report->from_unix_ns >= report->to_unix_ns)
        return error_set(err, -ERANGE,
                         "--from and --to leave nothing: the readings go from %s to %s",
                         time_for_programs(first, loading->span.first_unix_ns),
                         time_for_programs(last, loading->span.last_unix_ns));
    report->all_hosts = request->config && option_is_on(request->config, OPT_ALL_HOSTS);
    return report_conclude(report, loading->plans, loading->plan_count) < 0 ? error_no_memory(err)
                                                                            : 0;
}

void loading_clear(struct loading *loading)
{
    for (size_t i = 0; i < loading->plan_count; i++)
        free(loading->plans[i].hosts);
    free(loading->plans);
}
