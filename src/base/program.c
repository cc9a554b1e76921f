#include "base/program.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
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

bool program_find_newest(const char *pattern, char path[PATH_MAX])
{
    char whole[3 * PATH_MAX], *end = whole;
    if (!program_find_beside("", path))
        return false;
    for (const char *at = path; *at; *end++ = *at++) {
        if (strchr("*?[\\", *at))
            *end++ = '\\';
    }
    snprintf(end, PATH_MAX, "%s", pattern);
    glob_t matches;
    if (glob(whole, 0, NULL, &matches) != 0)
        return false;
    bool found = false;
    time_t newest = 0;
    for (char **match = matches.gl_pathv; *match; match++) {
        struct stat status;
        if (stat(*match, &status) < 0 || (found && status.st_mtime < newest))
            continue;
        snprintf(path, PATH_MAX, "%s", *match);
        newest = status.st_mtime;
        found = true;
    }
    globfree(&matches);
    return found;
}
