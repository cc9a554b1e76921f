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
    struct store *store;
    struct error err;
    int rc = store_open(server_text(config, SERVER_DATA), &store, &err);
    if (rc == 0)
        rc = store_backup(store, operands[0], &err);
    store_close(store);
    return command_status(rc, &err);
}
