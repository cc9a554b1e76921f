#include "cli/net/load.h"

int net_load_snapshots(const char *recording_path, const struct load_request *request,
                       struct host_result *host)
{
    (void)recording_path;
    (void)request;
    (void)host;
    return 0;
}
