#include "server/log.h"

#include <stdio.h>

#include "base/text.h"

void server_log(const char *format, ...)
{
    struct error line;
    TEXT_FORMAT(line.text, format);
    fprintf(stderr, "jobwatt-server: %s\n", line.text);
}
