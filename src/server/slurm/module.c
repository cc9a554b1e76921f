/* Job details and membership from Slurm. */
#include <stdlib.h>

#include "server/log.h"
#include "server/module.h"

const struct module slurm_module = {0};

int command_import_sacct(const struct module_setup *setup, char **operands)
{
    (void)setup;
    server_log("cannot read %s: this build has no reader for sacct", operands[0]);
    return EXIT_FAILURE;
}
