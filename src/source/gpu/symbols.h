/* Fills a struct of function pointers from a vendor's library. */
#pragma once

#include <stddef.h>

struct symbol {
    size_t offset;        /* of the pointer in the struct */
    const char *names[3]; /* the first that exists is taken; with none the pointer is NULL */
};

/* NULL on failure, with the reason in dlerror(). Release with dlclose. */
void *symbols_load(const char *soname, const struct symbol *symbols, size_t count, void *calls);
