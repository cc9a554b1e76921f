#include "cli/output.h"

#include <errno.h>
#include <sys/stat.h>

bool output_is_input(const char *output, const char *input)
{
    struct stat a, b;
    return output && input && stat(output, &a) == 0 && S_ISREG(a.st_mode) && stat(input, &b) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int output_close(FILE *out)
{
    bool failed = !out || ferror(out);
    failed |= out && fclose(out) != 0;
    return !failed ? 0 : errno ? -errno : -EIO;
}
