/* A page of jobs in any order, also by a figure that has to be worked out for each. */
#pragma once

#include "server/api/request.h"
#include "server/store/jobs/job_search.h"

/* As store_find_jobs, but it may refuse. The request must have its rates. */
void job_list_page(struct request *request, const struct job_search *search, job_fn *visit,
                   void *self, char next[JOB_CURSOR_BYTES]);
