#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

void error_format(struct error *err, const char *format, ...)
{
    if (!err)
        return;
    int saved = errno;
    char line[sizeof err->text]; /* an argument may be err->text itself */
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    text_copy(err->text, sizeof err->text, line);
    errno = saved;
}
