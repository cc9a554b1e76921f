/* Every route, with who may use it. The table also makes the OpenAPI description. */
#pragma once

#include "server/api/request.h"

typedef void handler_fn(struct request *request, json_object *reply);

enum route_kind {
    ROUTE_OURS,
    ROUTE_CEEMS, /* has its envelope, and passes over parameters that it does not know */
    ROUTE_OPEN,  /* for anybody; reads no data, so it is answered at once */
    ROUTE_INGEST
};

struct route {
    const char *method, *path;
    enum route_kind kind;
    unsigned roles; /* 0 admits strangers */
    handler_fn *handle;
    const char *summary;
    const char *parameters; /* their names, with spaces between */
    const char *schema;     /* of the answer */
    size_t most_bytes;      /* of the body */
};

extern const struct route routes[]; /* end with one that has no method */

bool route_takes(const struct route *route, const char *word);

/* From the method, path and parameters, before the body is read. May refuse. */
void route_choose(struct request *request);

/* Refuses unless the caller's role is the route's. Within a transaction. Asks only once. */
void route_admit(struct request *request);

/* Makes the answer: by the handler, or from the refusal. */
void route_answer(struct request *request);

/* Refuses for a failure of auth or of the store. */
void route_refuse_for(struct request *request, int rc, const struct error *err);

handler_fn handle_health, handle_metrics, handle_openapi, handle_me, handle_providers,
    handle_status;
handler_fn handle_jobs, handle_job, handle_job_curves, handle_job_profile, handle_job_stacks,
    handle_usage, handle_upload, handle_members;
handler_fn handle_sign_in_link, handle_sign_in, handle_sign_out;
handler_fn handle_rates, handle_waste, handle_forecast;
handler_fn handle_jobs_csv, handle_job_bands, handle_job_network, handle_books;
handler_fn handle_nodes, handle_node_curves, handle_power, handle_audit;
handler_fn ceems_units, ceems_verify, ceems_usage, ceems_users, ceems_projects, ceems_clusters;
