#include "server/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

int library_load(const char *soname, const char *const *names, size_t count, size_t needed,
                 void *calls, struct error *err)
{
    void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return error_set(err, -ENOTSUP, "cannot load %s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, names[i]);
        if (!address && i < needed)
            return error_set(err, -ENOTSUP, "%s is too old: it has no %s", soname, names[i]);
        memcpy((char *)calls + i * sizeof address, (const void *)&address, sizeof address);
    }
    return 0;
}
