/* Everything that is said about one run, and the forms to say it in. */
#pragma once

#include <stdio.h>

#include "analysis/footprint.h"

/* All of an application's runs in a folder, each with the factors that it was run with. */
struct app_totals {
    unsigned runs; /* 0 if there is no such folder */
    unsigned runs_without_energy;
    unsigned runs_in_other_currency; /* their cost is left out */
    bool modelled;
    struct footprint footprint;
};

struct report {
    char app[256], run_id[256], command[2048];
    bool is_log;   /* a power log, not a run of ours */
    bool windowed; /* --from or --to left some of it out */
    bool repriced; /* the factors are not those that it was run with */
    bool complete;
    bool has_dates;
    int64_t from_unix_ns, to_unix_ns;
    bool has_exit;
    int exit_status, signal;

    struct host_result *hosts; /* by round, then by name */
    size_t host_count;
    struct usage usage;
    struct factors factors;
    struct footprint footprint;
    struct app_totals all_runs;
    struct text_list warnings;
};

/* Sums the hosts, works out the footprint and gathers the hosts' warnings. */
void report_conclude(struct report *report);
void report_clear(struct report *report);

struct report_format {
    const char *name, *file_name;
    void (*write)(const struct report *report, FILE *out);
};

/* NULL if there is none of that name. */
const struct report_format *report_format_find(const char *name);
#define REPORT_FORMAT_NAMES "text, json or csv"

void report_write_text(const struct report *report, FILE *out);
void report_write_json(const struct report *report, FILE *out);
void report_write_csv(const struct report *report, FILE *out);
