/* The profilers' part of a run's report. Without a profiler, JSON gets nulls and the rest nothing.
 */
#pragma once

#include "report/json_build.h"
#include "report/markup.h"
#include "report/report.h"

/* Clear the summary. Both give false without memory. */
bool profiling_summarise(const struct report *report, struct prof_summary *summary);
bool profiling_put_run_json(const struct report *report, json_object *root);

void profiling_put_host_json(const struct host_result *host, json_object *object);
void profiling_print_run(const struct report *report, enum markup markup, FILE *out);
void profiling_write_html(const struct report *report, FILE *out);
