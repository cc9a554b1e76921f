#include "base/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "base/array.h"

static bool load(const char *soname, int binding, const struct symbol *symbols, size_t count,
                 void *calls)
{
    /* It is never closed: libraries leave threads and exit handlers behind. */
    void *library = dlopen(soname, binding | RTLD_LOCAL);
    for (size_t i = 0; library && i < count; i++) {
        const char *const *names = symbols[i].names;
        void *address = NULL;
        for (size_t n = 0; !address && n < ARRAY_LENGTH(symbols[i].names) && names[n]; n++)
            address = dlsym(library, names[n]);
        memcpy((char *)calls + symbols[i].offset, (const void *)&address, sizeof address);
    }
    return library != NULL;
}

bool library_load(const char *soname, const struct symbol *symbols, size_t count, void *calls)
{
    return load(soname, RTLD_LAZY, symbols, count, calls);
}

int library_require(const char *soname, const struct symbol *symbols, size_t count, size_t needed,
                    void *calls, struct error *err)
{
    /* A library that lacks a function of its own is refused now, and does not end us at a call. */
    if (!load(soname, RTLD_NOW, symbols, count, calls))
        return error_set(err, -ENOTSUP, "cannot load %s", dlerror());
    for (size_t i = 0; i < needed; i++) {
        void *address;
        memcpy((void *)&address, (const char *)calls + symbols[i].offset, sizeof address);
        if (!address)
            return error_set(err, -ENOTSUP, "%s is too old: it has no %s", soname,
                             symbols[i].names[0]);
    }
    return 0;
}
