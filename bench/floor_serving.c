/*
 * The least that an exporter can cost: floor-serving ADDR:PORT PERIOD_NS TICKS FILE... is the
 * floor, and answers every request with one fixed line, through libmicrohttpd as the agent sets it
 * up.
 */
#include <microhttpd.h>

#include "base/listen.h"
#include "floor.h"

static mhd_result serve(void *page, struct MHD_Connection *connection, const char *url,
                        const char *method, const char *version, const char *upload,
                        size_t *upload_size, void **request)
{
    (void)url, (void)method, (void)version, (void)upload, (void)upload_size;
    if (*request)
        return MHD_queue_response(connection, MHD_HTTP_OK, page);
    *request = page; /* an answer at the first call would close the connection */
    return MHD_YES;
}

int main(int argc, char **argv)
{
    static char line[] = "up 1\n";
    struct listen_address address;
    struct error err;
    if (argc < 2 || listen_parse(&address, argv[1], &err) < 0)
        return 2;
    int fd = listen_open(&address, 1, &err);
    void *page = MHD_create_response_from_buffer(sizeof line - 1, line, MHD_RESPMEM_PERSISTENT);
    if (fd < 0 || !page ||
        !MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_TURBO |
                              MHD_USE_SUPPRESS_DATE_NO_CLOCK,
                          0, NULL, NULL, serve, page, MHD_OPTION_LISTEN_SOCKET, fd,
                          MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)8 << 10, MHD_OPTION_END))
        return 1;
    return read_on_deadlines(argc - 1, argv + 1);
}
