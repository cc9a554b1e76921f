/* Requests to the server. */
#pragma once

#include "client/client.h"

#define QUERY_BYTES 16000

/* A path below /api/v1 with its parameters. Start it zeroed. */
struct query {
    char path[512]; /* as it is, not escaped */
    char parameters[QUERY_BYTES];
    bool too_long;
};

/* A value of NULL adds nothing. */
void query_add(struct query *query, const char *name, const char *value);
void query_add_number(struct query *query, const char *name, double value); /* nor does NAN */

/* Each value that the option was given. */
void query_add_option(struct query *query, const char *name, const struct client *client,
                      enum client_option option);

/* --from and --to. `usual_from` may be NULL. */
int query_add_period(struct query *query, struct client *client, const char *usual_from);

/* The provider, and the filters. Returns whether one of them takes the place of "only mine". */
bool query_add_filters(struct query *query, const struct client *client);

/* GET, or POST if there is a body. -EAGAIN if it may work later. The caller releases *reply. */
int link_ask(struct client *client, const struct query *query, const char *body,
             json_object **reply);

/* Gives each page in turn, until the last or a failure. */
typedef int page_fn(void *self, json_object *page);
int link_each_page(struct client *client, const struct query *query, page_fn *visit, void *self);

/* The first page, with the other pages' items added to its list. */
int link_gather(struct client *client, const struct query *query, const char *list,
                json_object **reply);

void link_close(struct client *client);
