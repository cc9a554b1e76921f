/* The one host that Redfish requests go to, and paths on it. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct origin {
    char url[320]; /* https://host:port, without a default port or a final slash */
    bool tls;
};

/* Begins with a slash, so that origin and path together can name no other host. */
struct path {
    char text[256];
};

struct resource_id {
    char text[128];
};

/* Takes HOST or a URL; {host} stands for this machine's short name. Errors do not quote it. */
int origin_parse(const char *setting, struct origin *origin, struct error *err);

/* For a link or a redirect from the BMC. -EXDEV if it leads anywhere else. */
int origin_resolve(const struct origin *origin, const char *link, struct path *path,
                   struct error *err);

/* The last segment, which is a resource's Id. */
struct resource_id path_id(const struct path *path);
