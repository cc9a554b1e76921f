/* Libraries that only some sites have or need are loaded when they are first used, and for good. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

struct symbol {
    size_t offset;        /* of the pointer in the struct */
    const char *names[3]; /* the first that exists is taken; with none the pointer is NULL */
};

/* Fills a struct of function pointers. False, with the reason in dlerror(), if it cannot load. */
bool library_load(const char *soname, const struct symbol *symbols, size_t count, void *calls);
/* Likewise, but fails with -ENOTSUP, also if one of the first `needed` functions is missing. */
int library_require(const char *soname, const struct symbol *symbols, size_t count, size_t needed,
                    void *calls, struct error *err);

/* A member of such a struct, where the library's header is at hand. */
#define LIBRARY_POINTER(name) __typeof__(name) *(name);
