#include "cli/commands.h"

int command_net_diff(const struct config *config, char **operands)
{
    (void)config;
    (void)operands;
    return complain(1, "not written yet");
}
