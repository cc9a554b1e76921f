#include "cli/commands.h"

int command_repeat(const struct config *config, char **argv)
{
    (void)config;
    (void)argv;
    return complain(1, "not written yet");
}
