#include "analysis/profile.h"

#include <stdlib.h>

#include "analysis/inventory.h"

int profile_describe(const struct inventory *inventory, const struct load *load,
                     const struct calls *calls, struct host_result *result)
{
    (void)inventory;
    (void)load;
    (void)calls;
    (void)result;
    return 0;
}

void profile_free(struct profile *profile)
{
    free(profile);
}
