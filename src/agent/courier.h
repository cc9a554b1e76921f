/* Sends the spool's messages to the server, on a thread of its own. */
#pragma once

#include "agent/spool.h"
#include "base/config.h"

struct courier;

/*
 * -EINVAL for an address that can never work. Make it before any thread that uses libcurl. The
 * configuration outlives it.
 */
int courier_create(const struct config *config, struct courier **result, struct error *err);
int courier_start(struct courier *courier, struct spool *spool, struct error *err);

/* There is a new message. */
void courier_wake(struct courier *courier);

/* Waits until nothing is left that could be sent now, or until the deadline. */
void courier_drain(struct courier *courier, int64_t deadline_ns);
