/* The network's part of a run's report. */
#pragma once

#include "report/json_build.h"
#include "report/report.h"

/* The host's "nics", and whatever else it has on the network. */
void net_put_host_json(const struct host_result *host, json_object *object);
void net_put_run_json(const struct report *report, json_object *root);
void net_print_run_text(const struct report *report, FILE *out);
void net_write_run_html(const struct report *report, FILE *out);
