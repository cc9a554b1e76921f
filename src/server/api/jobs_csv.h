/* A whole job list as a file for spreadsheets. */
#pragma once

#include "server/api/request.h"
#include "server/store/jobs/job_search.h"

/* Makes the answer. Needs request_rates. The search's cursor and limit are passed over. */
void jobs_csv_answer(struct request *request, struct job_search search);
