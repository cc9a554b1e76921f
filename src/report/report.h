/* Everything that is said about one run, and the forms to say it in. */
#pragma once

#include <stdio.h>

#include "analysis/footprint.h"
#include "analysis/host.h"
#include "base/hostlist.h"

/* All of an application's runs in a folder, each with the factors that it was run with. */
struct app_totals {
    unsigned runs; /* 0 if there is no such folder */
    unsigned runs_without_energy;
    unsigned runs_in_other_currency; /* their cost is left out */
    bool modelled;
    struct footprint footprint;
};

/* A round that has recordings. */
struct report_round {
    unsigned number; /* from 0 */
    const struct host_result *hosts;
    size_t host_count;
    struct usage usage;
    bool complete, failed;
    bool counted; /* in the means over rounds */
};

/* What is lacking in any round. Rounds count from 0. */
struct report_gaps {
    struct text_list absent_hosts, unfinished_hosts;
    struct number_list absent_ranks, failed_ranks, killed_ranks, absent_rounds;
};

struct report {
    char app[256], run_id[256], command[2048];
    bool is_log;        /* a power log, not a run of ours */
    bool windowed;      /* --from or --to left some of it out */
    bool repriced;      /* the factors are not those that it was run with */
    bool models_differ; /* the hosts do not all have the wall model that the factors show */
    bool is_profiled;   /* some host was asked for a profiler */
    bool complete;
    bool all_hosts;   /* the text gives every row, however many */
    bool on_terminal; /* the text may draw */
    bool has_dates;
    int64_t from_unix_ns, to_unix_ns;
    bool has_exit;
    int exit_status, signal;

    struct host_result *hosts; /* by round, then by name */
    size_t host_count;
    struct report_round *rounds;
    size_t round_count;
    unsigned planned_rounds; /* 0 if unknown */
    struct report_gaps gaps;
    struct usage usage;
    struct factors factors;
    struct footprint footprint;
    struct app_totals all_runs;
    struct advice_list *advice; /* NULL if none was sought */
    struct stack_tree *stacks;  /* of all hosts and rounds; NULL if none were sampled */
    bool folds_by_energy;
    struct text_list warnings;
};

/* What the recordings say of a round as a whole: above all, who should have taken part. */
struct round_plan {
    unsigned round;
    unsigned rank_count; /* 0 if unknown */
    char *hosts;         /* as Slurm writes them; may be empty */
    bool failed;         /* the command did, on some host */
};

/*
 * Sums the hosts and rounds, works out the footprint, finds what the plans have and the hosts lack,
 * and gathers the hosts' warnings. Fails only for want of memory.
 */
int report_conclude(struct report *report, const struct round_plan *plans, size_t plan_count);

/* Whether rows have to say their round. */
static inline bool report_has_rounds(const struct report *report)
{
    return report->planned_rounds > 1 ||
           (report->round_count && report->rounds[report->round_count - 1].number > 0);
}

void report_clear(struct report *report);

struct report_format {
    const char *name, *file_name;
    int (*write)(const struct report *report, FILE *out); /* NULL for HDF5, which needs a path */
    enum detail detail;
    bool holds_warnings; /* else they are for the caller to tell */
    /* Optional: fails, saying why, if the report lacks what this format shows. */
    int (*check)(const struct report *report, struct error *err);
};

/* NULL if there is none of that name. */
const struct report_format *report_format_find(const char *name);
#define REPORT_FORMAT_NAMES "text, json, csv, html, hdf5, bench or folded"

/* -ENOMEM rather than a report that lacks a part. Text and HTML say what they leave out instead. */
int report_write_text(const struct report *report, FILE *out);
int report_write_json(const struct report *report, FILE *out);
int report_write_json_line(const struct report *report, FILE *out);
int report_write_csv(const struct report *report, FILE *out);
int report_write_html(const struct report *report, FILE *out);
int report_write_bench(const struct report *report, FILE *out);
