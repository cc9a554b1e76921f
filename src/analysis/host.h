/* Turns one host's stream of samples into its figures, in bounded memory unless it has regions. */
#pragma once

#include "analysis/result.h"
#include "channel/sink.h"

/* How much of the run's course over time a report shows. */
enum detail {
    DETAIL_NONE,
    DETAIL_OUTLINE, /* the total power, for one line of text */
    DETAIL_FULL,    /* all that the charts need */
};

struct factors;

struct analysis_options {
    int64_t from_ns, to_ns; /* on the samples' clock; INT64_MIN and INT64_MAX for the whole run */
    bool use_model;
    bool whole_node;        /* charge the job all of the node, whoever else used it */
    bool staggered;         /* sources begin and end up to a period apart, as in a log */
    double cpu_rated_w;     /* for the model; NAN to take the host's */
    double socket_idle_w;   /* NAN to learn it */
    int64_t unix_offset_ns; /* turns the samples' clock into Unix time */
    enum detail detail;
    size_t earlier_hosts;          /* in the same report; among many, each keeps less detail */
    bool traced;                   /* keep every reading, so that a curve can be built */
    bool calibrating;              /* give the result its power tracks; needs `traced` */
    bool has_stacks;               /* give the result the track that weighs them; needs `traced` */
    const struct factors *factors; /* outlive the analysis; may be NULL */
};

struct host_analysis;

struct host_analysis *host_analysis_create(const struct host_info *host,
                                           const struct analysis_options *options);
void host_analysis_destroy(struct host_analysis *analysis);

struct sink host_analysis_sink(struct host_analysis *analysis);

/*
 * Regions need every reading, which a run without them should not pay to keep. So call this after
 * feeding the sink. If it is true, there were marks: get the sink anew and feed it the same again,
 * annexes included. It is never true twice. Without the second pass, regions have no energy.
 */
bool host_analysis_rewind(struct host_analysis *analysis);

/* When the run began, and when it stopped or was last sampled. False if it never began. */
bool host_analysis_span(const struct host_analysis *analysis, int64_t *start_ns, int64_t *end_ns);

/* Call it once, and clear the result in any case. Fails only for want of memory. */
int host_analysis_finish(struct host_analysis *analysis, struct host_result *result);
