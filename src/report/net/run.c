#include "report/net/run.h"

void net_put_host_json(const struct host_result *host, json_object *object)
{
    (void)host;
    json_put_array(object, "nics");
}

void net_put_run_json(const struct report *report, json_object *root)
{
    (void)report;
    (void)root;
}

void net_print_run_text(const struct report *report, FILE *out)
{
    (void)report;
    (void)out;
}

void net_write_run_html(const struct report *report, FILE *out)
{
    (void)report;
    (void)out;
}
