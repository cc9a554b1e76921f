#include "server/commands.h"

#include <errno.h>
#include <stdlib.h>

#include "server/log.h"

int command_status(int rc, const struct error *err)
{
    if (rc >= 0)
        return EXIT_SUCCESS;
    server_log("%s", err->text);
    return rc == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}

int command_backup(const struct config *config, char **operands)
{
    struct error err;
    return command_status(store_backup(server_store_place(config), operands[0], &err), &err);
}
