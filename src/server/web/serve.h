/* The dashboards' files hold no data, so they are open to anybody. */
#pragma once

#include "server/api/routes.h"

/* The route of all the files, if the path is that of one; else NULL. */
const struct route *web_route(const char *path);
