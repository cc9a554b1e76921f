#include "source/gpu/symbols.h"

#include <dlfcn.h>
#include <string.h>

#include "base/array.h"

void *symbols_load(const char *soname, const struct symbol *symbols, size_t count, void *calls)
{
    /* Vendor libraries leave threads and exit handlers behind, so their code must stay mapped. */
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    for (size_t i = 0; library && i < count; i++) {
        const char *const *names = symbols[i].names;
        void *address = NULL;
        for (size_t n = 0; !address && n < ARRAY_LENGTH(symbols[i].names) && names[n]; n++)
            address = dlsym(library, names[n]);
        memcpy((char *)calls + symbols[i].offset, &address, sizeof address);
    }
    return library;
}
