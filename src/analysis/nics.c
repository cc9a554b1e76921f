#include "analysis/nics.h"

#include <stdlib.h>

#include "analysis/inventory.h"

int nics_describe(const struct inventory *inventory, struct host_result *result)
{
    (void)inventory;
    (void)result;
    return 0;
}

void network_result_free(struct network_result *network)
{
    free(network);
}
