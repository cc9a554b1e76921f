/* A Redfish service: logging in, fetching resources and following their links. */
#pragma once

#include <json-c/json.h>

#include "agent/bmc/bmc.h"
#include "agent/bmc/origin.h"

#define SERVICE_ROOT ((struct path){"/redfish/v1/"})
#define SERVICE_MAX_MEMBERS 1024

struct service;

/* Contacts nothing. */
int service_create(const struct bmc_context *context, struct service **result, struct error *err);
/* Logs out. */
void service_destroy(struct service *service);

/*
 * Logs in if need be. The caller puts *json. -ENOENT: the BMC lacks or withholds this resource.
 * -EREMOTEIO: it failed to produce it. Other errors concern the whole service.
 */
int service_get(struct service *service, const struct path *path, struct json_object **json,
                struct error *err);

/* Of an object with an @odata.id. -ENOENT if it is NULL or has none. */
int service_link(const struct service *service, struct json_object *link, struct path *path,
                 struct error *err);

/* Adds the members of a collection, from all its pages. The caller frees *members. */
int service_members(struct service *service, const struct path *collection, struct path **members,
                    size_t *count, struct error *err);

/* These take NULL and values of any type, as a BMC may send anything. */
struct json_object *json_member(struct json_object *object, const char *key);
const char *json_text(struct json_object *object, const char *key); /* "" if there is none */
size_t json_count(struct json_object *array);
