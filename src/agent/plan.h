/* What the options, and the node's own files, come to. */
#pragma once

#include "agent/bmc/bmc.h"
#include "agent/books/books.h"
#include "agent/options.h"

/* Its parts point into each other and into the configuration, so it stays where it is. */
struct plan {
    struct bmc_context context;
    struct books_settings books;
    struct wall_model wall_model;
    char gres_path[PATH_MAX];
};

/* -EINVAL for a usage error. */
int plan_make(const struct config *config, struct plan *plan, struct error *err);
