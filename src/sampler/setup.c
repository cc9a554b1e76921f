#include "sampler/setup.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static int unknown_source(const struct source_ops *const *sources, const struct setting *setting,
                          const char *name, size_t length, struct error *err)
{
    char known[512] = "";
    for (size_t i = 0, used = 0; sources[i] && used < sizeof known; i++)
        used += (size_t)snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "",
                                 sources[i]->name);
    return error_set(err, -EINVAL, "%s: unknown source \"%.*s\"; there are %s", setting->place,
                     length < 60 ? (int)length : 60, name, known);
}

int setup_parse_sources(const struct source_ops *const *sources, const struct setting *setting,
                        uint64_t *mask, struct error *err)
{
    static const char separators[] = ", \t";
    if (!setting->text)
        return 0;
    *mask = 0;
    for (const char *name = setting->text; *(name += strspn(name, separators));) {
        size_t length = strcspn(name, separators), i = 0;
        while (sources[i] &&
               (strncasecmp(name, sources[i]->name, length) != 0 || sources[i]->name[length]))
            i++;
        if (!sources[i])
            return unknown_source(sources, setting, name, length, err);
        *mask |= UINT64_C(1) << i;
        name += length;
    }
    return 0;
}

/* A mistyped root would look like a node with no meters. */
int setup_check_root(const struct setting *setting, struct error *err)
{
    struct stat status;
    if (setting->origin == ORIGIN_DEFAULT ||
        (stat(setting->text, &status) == 0 && S_ISDIR(status.st_mode)))
        return 0;
    return error_set(err, -EINVAL, "%s: %s is not a folder", setting->place, setting->text);
}

void setup_name_host(const char *given, struct host_info *host)
{
    char name[sizeof host->name] = "";
    if (!given && gethostname(name, sizeof name - 1) == 0)
        name[strcspn(name, ".")] = '\0';
    TEXT_COPY(host->name, given ? given : name[0] ? name : "localhost");
}

void setup_raise_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}
