/* The JSON of figures and of jobs. Programs rely on its keys: add to them, and rename none. */
#pragma once

#include "server/api/request.h"
#include "server/store/jobs/job_search.h"

/* STORE_UNKNOWN becomes null. */
void shape_time(json_object *object, const char *key, int64_t unix_ms);
void shape_count(json_object *object, const char *key, int64_t count);
/* With all its digits. */
void shape_exact(json_object *object, const char *key, wide number);

/* Energy with its basis, utilisation, and I/O. */
void shape_figures(json_object *object, const struct figures *figures);
void shape_impact(json_object *object, const struct rates *rates, const struct figures *figures,
                  const struct impact *impact);

const char *job_state(const struct job *job);
struct impact job_impact(struct request *request, const struct job *job);

/* The part of the job's nodes and time that agents saw. */
double job_seen_part(const struct job *job);

/* Each needs request_rates. The second adds hosts and steps; the third, the last minutes' figures.
 */
void shape_job(struct request *request, json_object *object, const struct job *job);
void shape_job_parts(struct request *request, json_object *object, const struct job *job);
void shape_job_recent(struct request *request, json_object *object, const struct job *job);
void shape_job_advice(struct request *request, json_object *object, const struct job *job);

/* The attempt that the path and parameters name. False after a refusal. `attempts` may be NULL. */
bool find_attempt(struct request *request, struct job *job, json_object *attempts);
