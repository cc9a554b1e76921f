/* A job's advice, the rankings of waste, and the forecast that jobwatt when goes by. */
#pragma once

#include "server/api/routes.h"
#include "server/store/jobs.h"

/* Needs request_rates. */
void shape_job_advice(struct request *request, json_object *object, const struct job *job);

handler_fn handle_waste, handle_forecast;
