/* The thread that empties a host's pools. It sleeps until a process attaches to one. */
#pragma once

#include <pthread.h>

#include "channel/sink.h"

struct drain;

/* The sink is called with the mutex held. Both outlive the drain. */
struct drain *drain_create(const struct sink *sink, pthread_mutex_t *sink_mutex);

/* These are for one thread. The descriptor stays the caller's. */
int drain_add(struct drain *drain, int fd, unsigned rank);

/* Marks stay in their pools until this is called. */
void drain_start(struct drain *drain);

/* Finds pools whose processes could not reach the bell. */
void drain_watch(struct drain *drain);

/* Tells the thread to end, and does not wait. */
void drain_halt(struct drain *drain);

/* After drain_halt: passes on the last marks, closes the pools, and frees the drain. */
void drain_finish(struct drain *drain);
