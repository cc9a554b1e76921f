#include "report/report.h"

void report_write_html(const struct report *report, FILE *out)
{
    (void)report;
    (void)out;
}
