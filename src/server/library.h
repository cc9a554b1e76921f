/* Libraries that only some sites need are loaded by those sites, when they first do. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/* `calls` is a struct of one function pointer for each name. Those after `needed` may stay NULL. */
int library_load(const char *soname, const char *const *names, size_t count, size_t needed,
                 void *calls, struct error *err);

/* For a list of functions, given as a macro that applies its argument to each. */
#define LIBRARY_POINTER(name) __typeof__(name) *(name);
#define LIBRARY_NAME(name) #name,
