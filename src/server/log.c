#include "server/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

void server_log(const char *format, ...)
{
    struct error raw, line;
    va_list args;
    va_start(args, format);
    vsnprintf(raw.text, sizeof raw.text, format, args);
    va_end(args);
    TEXT_COPY(line.text, raw.text);
    fprintf(stderr, "jobwatt-server: %s\n", line.text);
}
