#include "source/source.h"

const char *source_getenv(const struct source_context *context, const char *name)
{
    for (char *const *entry = context->environment; entry && *entry; entry++) {
        const char *rest = text_after(*entry, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}
