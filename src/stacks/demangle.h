/* From a symbol to the name that its author would know. */
#pragma once

#include <stddef.h>

/* Leaves out parameters, versions, and the marks of a compiler's copies of a function. */
void demangle(const char *symbol, char *name, size_t size);
