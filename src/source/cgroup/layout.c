#include "source/cgroup/layout.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"

#define PLACEHOLDER "{job}"
#define SCOPE "slurmstepd.scope"
/* Deep enough for a slurmd in a container in a pod. */
#define MAX_DEPTH 7
#define MAX_VISITS 4096
#define MAX_PLACES 64

static bool is_folder(DIR *folder, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

void cgroup_each_child(const struct cgroup_mounts *mounts, enum hierarchy hierarchy,
                       const char *path, struct watches *watches, enum watch_purpose purpose,
                       cgroup_visitor *visit, void *self)
{
    char real[PATH_MAX];
    if (!mounts->folders[hierarchy] || sysroot_path(mounts->root, real, "/sys/fs/cgroup/%s%s",
                                                    mounts->folders[hierarchy], path) < 0)
        return;
    if (watches)
        watches_add(watches, real, purpose);
    DIR *folder = opendir(real);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.' || !is_folder(folder, entry))
            continue;
        struct cgroup_child child = {.name = entry->d_name, .inode = entry->d_ino};
        int length =
            snprintf(child.path, sizeof child.path, "%s%s%s", path, *path ? "/" : "", child.name);
        if (length < (int)sizeof child.path)
            visit(self, &child);
    }
    if (folder)
        closedir(folder);
}

int cgroup_parse_patterns(const char *text, struct text_list *patterns, struct error *err)
{
    while (text && *(text += strspn(text, ", /"))) {
        char pattern[CGROUP_PATH_BYTES];
        int length = (int)strcspn(text, ", ");
        snprintf(pattern, sizeof pattern, "%.*s", length, text);
        const char *place = strstr(pattern, PLACEHOLDER);
        if (length >= (int)sizeof pattern || !place || strchr(place, '/') || !strchr(pattern, '/'))
            return error_set(err, -EINVAL,
                             "\"%.100s\" must be a path whose last part holds " PLACEHOLDER
                             ", such as pbs_jobs.service/jobid/" PLACEHOLDER,
                             pattern);
        const char *inner = text_after(pattern, "sys/fs/cgroup/");
        if (text_list_add(patterns, inner && strchr(inner, '/') ? inner : pattern) < 0)
            return error_no_memory(err);
        text += length;
    }
    return 0;
}

/* The id is the shortest text that lets the rest match. */
static bool match_name(const char *pattern, const char *name, char id[CGROUP_ID_BYTES])
{
    const char *place = strstr(pattern, PLACEHOLDER), *after = place + strlen(PLACEHOLDER);
    char before[CGROUP_PATH_BYTES], start[NAME_MAX + 1];
    snprintf(before, sizeof before, "%.*s", (int)(place - pattern), pattern);
    for (size_t from = 0; name[from]; from++) {
        snprintf(start, sizeof start, "%.*s", (int)from, name);
        if (fnmatch(before, start, 0) != 0)
            continue;
        for (size_t length = 1; length < CGROUP_ID_BYTES && name[from + length - 1]; length++) {
            if (fnmatch(after, name + from + length, 0) == 0) {
                text_copy(id, length + 1, name + from);
                return true;
            }
        }
    }
    return false;
}

bool cgroup_name_is_job(const char *pattern, const char *name, char id[CGROUP_ID_BYTES])
{
    if (pattern)
        return match_name(pattern, name, id);
    const char *number = text_after(name, "job_");
    bool numbered = number && *number && !number[strspn(number, "0123456789")];
    text_copy(id, CGROUP_ID_BYTES, numbered ? number : "");
    return numbered || (name[0] == 's' && strlen(name) == 14 &&
                        strspn(name + 1, "0123456789ABCDEFGHJKMNPQRSTVWXYZ") == 13);
}

struct search {
    const struct cgroup_mounts *mounts;
    const struct text_list *patterns;
    struct watches *watches;
    enum hierarchy hierarchy;
    unsigned depth, limit, visits;
    struct cgroup_place *places;
    size_t count;
};

/* Whether it is Slurm's own group. `node` is what it says of its node: nothing, if it is alone. */
static bool is_slurms(const char *name, bool v1, char node[NAME_MAX + 1])
{
    int length = (int)strlen(name) - (int)strlen("_" SCOPE);
    const char *suffix = text_after(name, "slurm_");
    snprintf(node, NAME_MAX + 1, "%.*s",
             v1           ? NAME_MAX
             : length > 0 ? length
                          : 0,
             !v1      ? name
             : suffix ? suffix
                      : "");
    return v1 ? suffix || strcmp(name, "slurm") == 0 : fnmatch("*" SCOPE, name, 0) == 0;
}

static void add_place(struct search *search, const char *path, const char *pattern)
{
    for (size_t i = 0; i < search->count; i++) {
        const struct cgroup_place *known = &search->places[i];
        if (strcmp(known->path, path) == 0 && known->pattern == pattern &&
            !known->hierarchy == !search->hierarchy)
            return;
    }
    struct cgroup_place *place =
        search->count < MAX_PLACES ? ARRAY_ADD(search->places, search->count) : NULL;
    if (place) {
        *place = (struct cgroup_place){.hierarchy = search->hierarchy, .pattern = pattern};
        snprintf(place->path, sizeof place->path, "%s", path);
    }
}

/* Adds the path if a pattern's jobs are in it. True if some lie further down. */
static bool try_patterns(struct search *search, const char *path)
{
    bool leads_on = false;
    for (size_t i = 0; i < search->patterns->count; i++) {
        const char *pattern = search->patterns->items[i], *end = strchr(pattern, '/');
        for (unsigned depth = 1; end && depth < search->depth; depth++)
            end = strchr(end + 1, '/');
        char start[CGROUP_PATH_BYTES];
        snprintf(start, sizeof start, "%.*s", end ? (int)(end - pattern) : 0, pattern);
        if (!end || fnmatch(start, path, FNM_PATHNAME) != 0)
            continue;
        if (strchr(end + 1, '/'))
            leads_on = true;
        else
            add_place(search, path, end + 1);
    }
    return leads_on;
}

/* Users own what is below user.slice, and could make anything there look like a job. */
static bool may_hold_slurm(const struct search *search, const char *name)
{
    static const char *const others[] = {"cpu,*", "cpuacct*", "cpuset", "memory", "freezer",
                                         "blkio", "devices",  "pids",   "systemd"};
    for (size_t i = 0; search->depth == 1 && i < ARRAY_LENGTH(others); i++) {
        if (fnmatch(others[i], name, 0) == 0)
            return false;
    }
    return strcmp(name, "user.slice") != 0;
}

static void visit(void *self, const struct cgroup_child *child)
{
    struct search *search = self;
    char node[NAME_MAX + 1];
    if (++search->visits > MAX_VISITS)
        return;
    search->depth++;
    size_t before = search->count;
    bool leads_on = try_patterns(search, child->path);
    if (is_slurms(child->name, search->hierarchy != HIERARCHY_V2, node)) {
        add_place(search, child->path, NULL);
    } else if (leads_on || (search->count == before && search->depth < search->limit &&
                            may_hold_slurm(search, child->name))) {
        bool likely = leads_on || (search->depth <= 2 && fnmatch("*.slice", child->name, 0) == 0);
        cgroup_each_child(search->mounts, search->hierarchy, child->path,
                          likely ? search->watches : NULL, WATCH_SEARCH, visit, search);
    }
    search->depth--;
}

/* -1 if the place is named for another node, 1 if for this one, and else 0. */
static int kinship(const struct cgroup_place *place, const char *host)
{
    char node[NAME_MAX + 1];
    const char *slash = strrchr(place->path, '/');
    if (!is_slurms(slash ? slash + 1 : place->path, place->hierarchy != HIERARCHY_V2, node) ||
        !node[0])
        return 0;
    return strcmp(node, host) == 0 ? 1 : -1;
}

size_t cgroup_search(const struct cgroup_mounts *mounts, const struct text_list *patterns,
                     const char *host, struct watches *watches, struct cgroup_place **places)
{
    struct search search = {mounts, patterns, watches};
    /* The usual places come first, lest a crowded tree use up the visits. */
    for (search.limit = 2; search.limit <= MAX_DEPTH && !search.count;
         search.limit += MAX_DEPTH - 2) {
        for (search.hierarchy = 0; search.hierarchy < HIERARCHY_BLKIO; search.hierarchy++) {
            search.visits = 0;
            cgroup_each_child(mounts, search.hierarchy, "", watches, WATCH_SEARCH, visit, &search);
        }
    }
    bool has_own = false;
    for (size_t i = 0; i < search.count; i++)
        has_own |= kinship(&search.places[i], host) > 0;
    size_t kept = 0;
    for (size_t i = 0; i < search.count; i++) {
        if (!has_own || kinship(&search.places[i], host) >= 0)
            search.places[kept++] = search.places[i];
    }
    *places = search.places;
    return kept;
}
