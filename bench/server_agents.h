/* The fleet's agents. Each sends its oldest message on a new connection, and backs off as ours do.
 */
#pragma once

#include "server_fleet.h"
#include "server_rig.h"

struct agents;

struct traffic {
    size_t taken, refused, failed; /* with 200; with 503 and Retry-After; otherwise */
    size_t late;                   /* agents that were over a push period behind at the end */
    double bytes, wall_s, cpu_us;  /* of those taken; the server's time */
    struct timings answers;        /* from the making of a message until it is taken */
};

struct agents *agents_create(const struct server *server, const struct fleet *fleet);
void agents_destroy(struct agents *agents);

/* How far the simulation has come. */
int64_t agents_tick(const struct agents *agents);

/* The next pushes of every node, as fast as they are taken, so that commits are full. */
struct traffic agents_hurry(struct agents *agents, int pushes);

/* In real time. */
struct traffic agents_pace(struct agents *agents, double seconds);

/* All come back within a few seconds, with an hour's messages. Ends when those are in, or in time.
 */
struct traffic agents_return(struct agents *agents, double most_seconds);

/* Gives up unless the server's audit balances, with just the energy that it has taken. */
void agents_audit(const struct agents *agents);
