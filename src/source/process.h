/* The process source's search, for others that need it. */
#pragma once

#include "source/job.h"

/* The job's live processes. The caller frees the list. */
size_t process_list_job(const struct job_processes *job, pid_t **pids);
