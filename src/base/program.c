#include "base/program.h"

#include <string.h>
#include <unistd.h>

bool program_find_beside(const char *name, char path[PATH_MAX])
{
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX);
    char *slash = length > 0 ? memrchr(path, '/', (size_t)length) : NULL;
    size_t size = strlen(name) + 1;
    if (!slash || size >= (size_t)(path + PATH_MAX - slash))
        return false;
    memcpy(slash + 1, name, size);
    return access(path, F_OK) == 0;
}
