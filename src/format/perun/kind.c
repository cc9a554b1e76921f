#include "format/perun/kind.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/sysroot.h"
#include "base/text.h"

#define START_BYTES 4096

/* This drops byte-order marks, the zeros of UTF-16, and what differs in spellings of a name. */
static void squeeze(const unsigned char *bytes, size_t count, char *text)
{
    for (size_t i = 0; i < count; i++) {
        if (bytes[i] > ' ' && bytes[i] < 0x7f && bytes[i] != '_' && bytes[i] != '-')
            *text++ = (char)tolower(bytes[i]);
    }
    *text = '\0';
}

enum perun_kind perun_kind_of(const char *path)
{
    unsigned char bytes[START_BYTES] = {0};
    char text[START_BYTES + 1];
    int fd = sysroot_open_path(path);
    if (fd < 0)
        return PERUN_IS_NONE;
    ssize_t count = pread(fd, bytes, sizeof bytes, 0);
    close(fd);
    squeeze(bytes, count > 0 ? (size_t)count : 0, text);
    if (memcmp(bytes, "\211HDF\r\n\032\n", 8) == 0)
        return PERUN_IS_HDF5;
    if (bytes[0] == 0x80 && strstr(text, "perun.datamodel"))
        return PERUN_IS_PICKLE;
    if (text[0] == '{' && strstr(text, "\"id\":") && strstr(text, "\"metadata\":{"))
        return PERUN_IS_JSON;
    if (text_after(text, "[{\"name\":") && strstr(text, "\"unit\":") && strstr(text, "\"value\":"))
        return PERUN_IS_BENCH;
    if (text_after(text, "perunreport") && strstr(text, "appname:"))
        return PERUN_IS_TEXT;
    bool has_columns =
        strstr(text, "devicegroup") && strstr(text, "magnitude") && strstr(text, "timestep");
    return has_columns ? PERUN_IS_CSV : PERUN_IS_NONE;
}
