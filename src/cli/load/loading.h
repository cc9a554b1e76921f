/* What the loaders of recordings and of logs share. */
#pragma once

#include "cli/load/list.h"
#include "cli/load/load.h"

struct span {
    bool known;
    int64_t first_unix_ns, last_unix_ns;
};

void span_widen(struct span *span, struct span other);

struct loading {
    const struct load_request *request;
    struct report *report;
    struct span span; /* whatever the window */
    struct round_plan *plans;
    size_t plan_count;
    bool exit_unknown; /* on some host */
    unsigned failure_round;
    int64_t failure_unix_ns;
    bool hit_time_limit; /* at that failure */

    bool reckoned; /* the first host has settled the report's factors */
    struct reckoning first;
    char first_host[256];
    struct factors host_factors; /* those, with the present host's wall model */
    int refusal_rc;              /* a file of factors is bad, and so for every host */
    struct error refusal;
};

/*
 * Gives the options for a host's analysis. The first call sets the report's factors, and reads
 * their files. info and path are a recording's, or NULL for samples from another program.
 */
int loading_reckon(struct loading *loading, const struct run_info *info, const char *path,
                   struct analysis_options *options, struct error *err);

/* offset_ns turns the samples' clock into Unix time. */
struct host_analysis *loading_begin_host(const struct loading *loading,
                                         const struct host_info *host,
                                         struct analysis_options options, int64_t offset_ns);

/* Destroys the analysis. NULL without memory. */
struct host_result *loading_end_host(struct loading *loading, struct host_analysis *analysis,
                                     int64_t offset_ns);

/* Adds a host from its own recording and the annexes that follow it. Call in order of round. */
int loading_add_host(struct loading *loading, const struct listed_recording *own,
                     size_t annex_count, struct error *err);

int loading_conclude(const struct loading *loading, struct error *err);
void loading_clear(struct loading *loading);
