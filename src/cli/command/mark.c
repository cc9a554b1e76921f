#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "region/region.h"

int command_mark(const struct config *config, char **operands)
{
    (void)config;
    bool begins = operands[0] && strcmp(operands[0], "begin") == 0;
    if (!operands[0] || !operands[1] || !(begins || strcmp(operands[0], "end") == 0))
        return complain(EXIT_USAGE, "expected begin or end, and a name: jobwatt mark begin setup");
    int rc = region_mark_shared(operands[1], begins);
    /* A script under "set -e" must not end for the sake of its measurement. */
    if (rc < 0)
        complain(0, "warning: the mark is lost, since its run has ended or is out of reach: %s",
                 strerror(-rc));
    return EXIT_SUCCESS;
}
