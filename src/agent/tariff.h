/*
 * The factors of the moment, for the summary in a job's output. With a server they are its, fetched
 * on a thread of their own so that no job waits for them.
 */
#pragma once

#include "agent/options.h"
#include "source/agent_link.h"

struct tariff;

/* -EINVAL for a usage error. The configuration outlives the tariff, which is never stopped. */
int tariff_create(const struct config *config, struct tariff **result, struct error *err);

/* The server is not asked before the first call of this. */
void tariff_want(struct tariff *tariff);

/* Adds nothing while the factors are unknown. */
void tariff_tell(struct tariff *tariff, struct link_packet *answer);
