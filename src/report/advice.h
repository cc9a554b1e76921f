/* Advice with its stakes in kWh, carbon and money, for reports and for the server's answers. */
#pragma once

#include "analysis/advice/advice.h"
#include "report/json_build.h"
#include "report/report.h"

/* A stake bears the job's footprint in proportion to its energy. */
struct advice_pricing {
    double energy_j;
    struct footprint footprint;
    const char *currency;
};

/* Adds the array "advice". The list may be NULL. */
void advice_put_json(json_object *object, const struct advice_list *list,
                     const struct advice_pricing *pricing);

/* Once the report is concluded and has its exit status. Fails only for want of memory. */
int report_advise(struct report *report, const struct advice_limits *limits, bool hit_time_limit);

void report_put_advice(const struct report *report, json_object *root);
void report_print_advice(const struct report *report, FILE *out);
void report_write_advice_html(const struct report *report, FILE *out);
